# A staffing agency: macros, vars, Jinja loops, leading commas and a contract. The cases are model-labelled.
config: |
  vars: {burden_rate: 0.14}
  models:
    staffing:
      +materialized: table
      clean: {+materialized: view}
sources: {ats: {loaded_at_field: _loaded_at}, time: {loaded_at_field: _loaded_at}}
tables:
  ats.clients: >
    select code('C', i) as client_code, code('Client ', i) as client_name, nth(i, ['logistics', 'care', 'catering']) as sector,
    nth(i, [14, 30, 45, 30]) as terms_days, 'clients/$ymd.parquet' as _file, $at as _loaded_at from ids($n, 3)
  ats.workers: >
    select i as worker_id, pick(i, ['Leeds', 'York', 'Hull']) as branch, strftime($day - rnd(i, 'checked', 20)::int, '%Y-%m-%d') as vetted_on,
    'workers/$ymd.parquet' as _file, $at as _loaded_at from ids($n, 10)
  ats.placements: >
    select i as placement_id, i as worker_id, code('C', 1 + rnd(i, 'client', $n * 3)) as client_code, nth(i, ['A', 'B', 'C']) as grade,
    (13 + rnd(i, 'pay', 500) / 100)::decimal(8, 2) as pay_rate, $day as starts_on,
    'placements/$ymd.parquet' as _file, $at as _loaded_at from ids($n, 10)
  time.app_shifts: >
    select code('S', i) as shift_ref, 1 + rnd(i, 'placement', $n * 10) as placement_id, $day as worked_on,
    make_time(6 + rnd(i, 'in', 4), 0, 0) as clock_in, make_time(14 + rnd(i, 'out', 4), 30, 0) as clock_out, 30 as break_minutes,
    'app/$ymd.json' as _file, $at as _loaded_at from ids($n, 36)
  time.paper_shifts: >
    select code('S', 5000 + i) as shift_ref, 1 + rnd(i, 'paper', $n * 10) as placement_id, $day as worked_on,
    make_time(7 + rnd(i, 'in', 3), 0, 0) as clock_in, make_time(15 + rnd(i, 'out', 3), 0, 0) as clock_out, 45 as break_minutes,
    'paper/$ymd.csv' as _file, $at as _loaded_at from ids($n, 12)
files:
  seeds/rate_card.csv: |
    grade,valid_from,valid_to,bill_rate
    A,2025-01-01,2025-12-31,24.50
    B,2025-01-01,2025-12-31,26.00
    C,2025-01-01,2025-12-31,29.75
  macros/paid_hours.sql: |
    {% macro paid_hours(clock_in, clock_out, break_minutes) -%}
    round((date_diff('minute', {{ clock_in }}, {{ clock_out }}) - {{ break_minutes }}) / 60, 2)
    {%- endmacro %}
  macros/money.sql: |
    {% macro money(amount) -%}
    cast({{ amount }} as decimal(14, 2))
    {%- endmacro %}
  models/clean/clients.sql: |
    select client_code
         , trim(client_name) as client_name
         , sector
         , terms_days
      from @ats.clients
  models/clean/workers.sql: |
    select worker_id
         , branch
         , cast(vetted_on as date) as vetted_on
      from @ats.workers
  models/clean/placements.sql: |
    select placement_id
         , worker_id
         , client_code
         , grade
         , pay_rate
         , starts_on
      from @ats.placements
  models/clean/shifts.sql: |
    {% for feed in ['app', 'paper'] %}
    select shift_ref
         , '{{ feed }}' as feed
         , placement_id
         , worked_on
         , {{ paid_hours('clock_in', 'clock_out', 'break_minutes') }} as hours
      from {{ source('time', feed ~ '_shifts') }}
    {% if not loop.last %}union all{% endif %}
    {% endfor %}
  models/finance/shift_charges.sql: |
    select sh.shift_ref
         , sh.worked_on
         , pl.worker_id
         , pl.client_code
         , sh.hours
         , {{ money('sh.hours * pl.pay_rate') }} as pay
         , {{ money('sh.hours * rc.bill_rate') }} as charge
      from @shifts as sh
      join @placements as pl using (placement_id)
      left join @rate_card as rc
        on rc.grade = pl.grade
       and sh.worked_on between rc.valid_from and rc.valid_to
  models/finance/weekly_invoices.sql: |
    select client_code
         , cast(date_trunc('week', sc.worked_on) as date) as week_start
         , cl.client_name
         , cl.terms_days
         , {{ money('sum(sc.charge)') }} as net_amount
      from @shift_charges as sc
      left join @clients as cl using (client_code)
     group by all
  models/finance/payroll.sql: |
    {{ config(contract={'enforced': true}) }}
    select worker_id
         , cast(date_trunc('week', worked_on) as date) as week_start
         , {{ money('sum(pay)') }} as gross_pay
      from @shift_charges
     group by all
  models/finance/client_margins.sql: |
    select client_code
         , sum(charge) as revenue
         , sum(pay) * (1 + {{ var('burden_rate') }}) as cost
         , 1 - cost / revenue as margin
      from @shift_charges
     group by all
  models/operations/worker_roster.sql: |
    select wo.worker_id
         , wo.branch
         , wo.vetted_on
         , wo.vetted_on + 365 as recheck_on
         , pl.client_code as current_client
      from @workers as wo
      left join @placements as pl using (worker_id)
    qualify row_number() over (partition by wo.worker_id order by pl.starts_on desc, pl.placement_id desc) = 1
  models/operations/branch_headcount.sql: |
    select branch
         , count(*) as workers
         , count(current_client) as placed
      from @worker_roster
     group by all
tests:
  ats.placements: {placement_id: [unique]}
  shifts: {shift_ref: [unique], hours: [{range: [0.5, 14]}]}
  shift_charges: {_: [{rows_of: "@shifts"}], shift_ref: [unique], charge: [not_null]}
  weekly_invoices: {_: [{key: [client_code, week_start]}], client_name: [not_null]}
  payroll:
    worker_id: [{set: {data_type: integer}}]
    week_start: [{set: {data_type: date}}]
    gross_pay: [{set: {data_type: "decimal(14, 2)"}}, not_null]
  client_margins: {margin: [{range: [0, 0.7]}]}
  worker_roster: {worker_id: [unique]}
cases:
  The first night shifts end after midnight, on the day of an unrelated commit:
    steps:
      - update time.app_shifts set clock_in = time '22:00', clock_out = time '06:00' where _loaded_at = $at and placement_id % 6 = 0
      - commit: Count workers without a placement
        edit: {branch_headcount: ["as placed", "as placed\n     , count(*) - count(current_client) as on_bench"]}
    red: shifts.hours
    expect:
      - {is: shifts paid_hours / logic / unhandled-case wrong-expression date-boundary, trigger: time.app_shifts}
  A commit counts seconds in the macro and still divides by sixty:
    steps:
      - {commit: Pay to the second, edit: {paid_hours: ["'minute'", "'second'", "- {{ break_minutes }})", "- 60 * {{ break_minutes }})"]}}
    red: shifts.hours
    expect: [shifts paid_hours / logic / code-change wrong-expression]
  A new rate starts on the day that the old one ends:
    steps:
      - commit: Raise the rate of grade B
        edit: {rate_card: ["B,2025-01-01,2025-12-31,26.00", "B,2025-01-01,2025-03-09,26.00\nB,2025-03-09,2025-12-31,27.25"]}
    red: shift_charges shift_charges.shift_ref
    expect: [rate_card / data logic configuration / duplicate-lookup-row duplicate-in-source code-change date-boundary]
  Dates of vetting arrive day first:
    steps: ["update ats.workers set vetted_on = strftime(vetted_on::date, '%d/%m/%Y') where _loaded_at = $at"]
    red: worker_roster
    expect: [ats.workers / data / unparsable-value bad-value-in-source]
  A var is set as a percentage where a fraction is read:
    steps:
      - {commit: Raise the employer burden to 15 percent, edit: {dbt_project: ["burden_rate: 0.14", "burden_rate: 15"]}}
    red: client_margins.margin
    expect: [client_margins / logic configuration / code-change bad-configuration]
  Client codes on new placements arrive in lower case, with no run on record:
    record: false
    steps: ["update ats.placements set client_code = lower(client_code) where _loaded_at = $at"]
    red: weekly_invoices.client_name
    expect: [ats.placements / data / bad-value-in-source missing-parent]
  A commit adds a column that the contract lacks:
    steps:
      - {commit: Show hours on the payroll, edit: {payroll: ["as gross_pay", "as gross_pay\n     , sum(hours) as hours"]}}
    red: payroll
    expect: [payroll / logic / contract-violation code-change]
  The paper feed leaves the break empty, beside a harmless commit to a macro:
    steps:
      - update time.paper_shifts set break_minutes = null where _loaded_at = $at
      - {commit: Round money before the cast, edit: {money: ["cast({{ amount }} as", "cast(round({{ amount }}, 2) as"]}}
    red: shift_charges.charge
    expect: [time.paper_shifts / data / null-in-source]
  A client's new terms arrive as a second row:
    steps:
      - >
        insert into ats.clients select * replace (60 as terms_days, 'clients/$ymd.parquet' as _file, $at as _loaded_at)
        from ats.clients where client_code = 'C0002'
    red: weekly_invoices
    expect: [ats.clients / data / duplicate-lookup-row duplicate-in-source]
  The loader drops the table of workers, and one app file is loaded twice:
    steps:
      - drop table ats.workers
      - insert into time.app_shifts select * replace ($at + interval 35 minute as _loaded_at) from time.app_shifts where _loaded_at = $at
    red: workers shifts.shift_ref
    expect:
      - ats.workers / dependency / missing-relation
      - time.app_shifts / data / redelivered-batch duplicate-in-source
