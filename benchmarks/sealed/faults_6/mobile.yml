builds: [5, 6]
config: |
  models: {+materialized: table}
  seeds: {mobile: {dial_plan: {+column_types: {prefix: varchar}}}}
sources: {bss: {loaded_at_field: ingested_at}, net: {loaded_at_field: ingested_at}}
tables:
  bss.subscribers: >
    select i as sub_id, code('44770090', i) as msisdn, nth(i, ['payg', 'bundle']) as plan, $day::timestamp as changed_at,
    'subs_$ymd.csv' as file_name, $at as ingested_at from ids($n, 5)
  bss.topups: >
    select i as topup_id, (1 + rnd(i, 's', $n * 5))::int as sub_id, pick(i, [5, 10, 20]) as amount, 'topups_$ymd.csv' as file_name, $at as ingested_at from ids($n, 8)
  net.calls: >
    select token(i) as call_id, nth(i, ['MSC1', 'MSC2']) as switch_id, $n as file_seq, code('44770090', 1 + rnd(i, 'a', $n * 5)) as caller,
    code(pick(i, ['44207946', '44770091', '3319900']), i) as called, moment($day, i) as started_at, (5 + rnd(i, 'd', 900))::int as seconds,
    nth(i, ['MSC1', 'MSC2']) || '_$ymd.cdr' as file_name, $at as ingested_at from ids($n, 16)
  net.data_records: >
    select i as session_id, 1 as part, (1000 + rnd(i, 'b', 90000))::int as kilobytes, 'PGW_$ymd.cdr' as file_name, $at as ingested_at from ids($n, 6)
    union all select i, 2, (1000 + rnd(i, 'c', 90000))::int, 'PGW_$ymd.cdr', $at from ids($n - 1, 6) where i % 2 = 0 and $n > 1
updates: update bss.subscribers set plan = 'contract', changed_at = $day + interval 12 hour, ingested_at = $at where sub_id = $n
files:
  seeds/dial_plan.csv: "prefix,zone,pence_per_minute\n44,national,3\n447,mobile,8\n33,europe,19\n"
  macros/marks.sql: |
    {% macro stored_mark(column, otherwise) %}
        {%- if execute and is_incremental() -%}
            {{ return(run_query('select max(' ~ column ~ ') from ' ~ this).columns[0][0]) }}
        {%- endif -%}
        {{ return(otherwise) }}
    {% endmacro %}
  snapshots/subscriber_history.sql: |
    {% snapshot subscriber_history %}
    {{ config(unique_key='sub_id', strategy='timestamp', updated_at='changed_at', hard_deletes='invalidate') }}
    select sub_id, msisdn, plan, changed_at from @bss.subscribers
    {% endsnapshot %}
  models/active_lines.sql: |
    {{ config(alias='dim_line') }}
    select sub_id, msisdn, plan from @subscriber_history where dbt_valid_to is null
  models/rated_calls.sql: |
    {{ config(materialized='incremental', incremental_strategy='append', alias='fct_call') }}
    with arrived (call_id, file_seq, caller, called, started_at, minutes) as (
        select call_id, file_seq, caller, called, started_at, ceil(seconds / 60.0)
        from @net.calls
        where file_seq > {{ var('replay_after', stored_mark('file_seq', 0)) }}
    )
    select
        arrived.*,
        {%- for column in ['zone', 'pence_per_minute'] %}
        coalesce({% for digits in [3, 2] %}p{{ digits }}.{{ column }}{{ ', ' if not loop.last }}{% endfor %}) as {{ column }},
        {%- endfor %}
        minutes * coalesce(p3.pence_per_minute, p2.pence_per_minute) as pence
    from arrived
    {%- for digits in [3, 2] %}
    left join @dial_plan as p{{ digits }} on p{{ digits }}.prefix = left(arrived.called, {{ digits }})
    {%- endfor %}
  models/billed_calls.sql: |
    with holders (sub_id, msisdn) as (select distinct sub_id, msisdn from @subscriber_history)
    select calls.call_id, holders.sub_id, calls.started_at, calls.pence
    from @rated_calls as calls
    left join holders on holders.msisdn = calls.caller
  models/wallets.sql: |
    {{ config(materialized='incremental', unique_key='sub_id') }}
    with credits (sub_id, amount, ingested_at) as (
        select sub_id, amount, ingested_at from @bss.topups
        where ingested_at > timestamp '{{ stored_mark("ingested_at", "2000-01-01") }}'
        {% if is_incremental() %} union all select sub_id, credited, ingested_at from {{ this }} {% endif %}
    )
    select sub_id, sum(amount)::int as credited, max(ingested_at) as ingested_at from credits group by 1
  models/data_usage.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['session_id', 'part']) }}
    select session_id, part, kilobytes / 1024.0 as megabytes, ingested_at
    from @net.data_records
    where ingested_at > timestamp '{{ stored_mark("ingested_at", "2000-01-01") }}'
  tests/every_call_is_rated.sql: select call_id from @net.calls as c where not exists (select 1 from @rated_calls as r where r.call_id = c.call_id)
  tests/wallets_match_topups.sql: |
    select w.sub_id, w.credited, t.paid
    from @wallets as w
    join (select sub_id, sum(amount) as paid from @bss.topups group by 1) as t on t.sub_id = w.sub_id
    where w.credited <> t.paid
tests:
  bss.topups: {topup_id: [unique]}
  active_lines: {msisdn: [unique]}
  rated_calls: {call_id: [unique], zone: [not_null]}
  billed_calls: {call_id: [unique]}
  wallets: {sub_id: [{to: active_lines.sub_id}]}
  data_usage: {_: [{rows_of: "@net.data_records"}], megabytes: [not_null]}
cases:
  A third switch goes live and numbers its files from one, below the watermark that all switches share:
    steps:
      - >
        insert into net.calls select * replace (token(call_id) as call_id, 'MSC3' as switch_id, 1 as file_seq, started_at + interval 47 minute as started_at,
        seconds + 31 as seconds, called[:-5] || '09' || called[-2:] as called, 'MSC3_$ymd.cdr' as file_name) from net.calls where file_name = 'MSC1_$ymd.cdr'
    red: every_call_is_rated
    expect: [{is: rated_calls stored_mark / logic configuration / wrong-watermark-column late-rows-behind-watermark, trigger: net.calls}]
  A closed line's number goes to a new subscriber, and calls are joined to everyone who ever held it:
    steps:
      - insert into bss.subscribers values (800, '447700900800', 'payg', $day, 'subs_$ymd.csv', $at)
      - insert into net.calls values (token(800), 'MSC1', $n, '447700900800', '442079460800', $day + interval 10 hour, 75, 'MSC1_$ymd.cdr', $at)
      - build
      - load
      - delete from bss.subscribers where sub_id = 800
      - insert into bss.subscribers values (801, '447700900800', 'bundle', $day, 'subs_$ymd.csv', $at)
    red: billed_calls.call_id
    expect: [{is: billed_calls / logic / join-fan-out wrong-grain, trigger: bss.subscribers}]
  Two old top-ups are corrected in place, and the running total adds them a second time:
    steps: ["update bss.topups set amount = if(amount = 10, 20, 10), file_name = 'topups_$ymd.csv', ingested_at = $at where topup_id in (12, 29)"]
    red: wallets_match_topups
    expect: [{is: wallets / logic configuration / watermark-overlap partial-increment wrong-expression unhandled-case wrong-watermark-column missing-unique-key, trigger: bss.topups}]
  A commit shortens the increment's key, so that a session's second part deletes its first:
    steps: [{commit: Key data usage by session, edit: {data_usage: ["['session_id', 'part']", "'session_id'"]}}]
    red: data_usage
    expect: [data_usage / logic configuration / code-change merge-setting partial-increment rows-dropped wrong-grain bad-configuration]
  A commit changes how the snapshot records deletes, and its table lacks the column for that:
    steps: [{commit: Keep a row for each closed line, edit: {subscriber_history: [invalidate, new_record]}}]
    red: subscriber_history
    expect: [subscriber_history / logic configuration / code-change bad-configuration compilation-error sql-error outdated-table]
  One switch starts to write home numbers without the country code:
    record: false
    steps: ["update net.calls set called = '0' || called[3:] where file_name = 'MSC2_$ymd.cdr' and called like '44%'"]
    red: rated_calls.zone
    expect: [net.calls / data / bad-value-in-source]
  A replay is started with a var, on a model that only appends:
    flags: --vars {"replay_after":4}
    red: rated_calls.call_id
    expect: [rated_calls / logic configuration / watermark-overlap missing-unique-key bad-configuration code-change]
  The subscriber extract leaves out one plan, so the snapshot closes lines that have credit, on the day of a harmless commit:
    steps:
      - delete from bss.subscribers where plan = 'bundle'
      - {commit: Show since when a line has its plan, edit: {active_lines: ["plan from", "plan, dbt_valid_from as plan_since from"]}}
    red: wallets.sub_id
    expect: [bss.subscribers / data dependency / missing-data missing-parent]
  A spreadsheet puts a plus before a prefix of the seed, while the gateway sends three records without a volume:
    steps:
      - update net.data_records set kilobytes = null where session_id in (38, 39, 41)
      - {commit: Lower the price of calls to France, edit: {dial_plan: ["33,europe,19", "+33,europe,15"]}}
    red: rated_calls.zone data_usage.megabytes
    expect: [dial_plan / data logic / code-change bad-value-in-source join-mismatch missing-parent, net.data_records / data / null-in-source]
  A sound commit adds the hour of each call with a test, and that day a switch sends two calls with no start:
    steps:
      - update net.calls set started_at = null where call_id in (token(100), token(106))
      - commit: Add the hour, for off-peak prices
        edit: {billed_calls: ["calls.pence", "calls.pence, extract(hour from calls.started_at) as start_hour"]}
        tests: {billed_calls: {start_hour: [not_null]}}
    red: billed_calls.start_hour
    expect: [{is: net.calls / data / null-in-source, trigger: commit}]
