builds: [4, 5, 6]
config: |
  models:
    freight:
      +materialized: table
      base: {+materialized: ephemeral}
sources: {tms: {loaded_at_field: landed_at, meta: {rca: {source_ref: [file_name]}}}, edi: {loaded_at_field: landed_at}}
tables:
  tms.consignments: >
    select code('CN', i) as consignment_no, pick(i, ['HAM', 'RTM', 'ANR']) as depot, (40 + rnd(i, 'w', 700))::double as weight_kg, $day + to_minutes(360 + rnd(i, 'b', 120)) as booked_at,
    'tms_$ymd.csv' as file_name, $at as landed_at from ids($n, 10)
  tms.fuel_rates: >
    select $day::timestamp as effective_at, (0.10 + rnd($n, 'f', 5) / 100)::decimal(5, 3) as surcharge, 'fuel_$ymd.csv' as file_name, $at as landed_at where $n % 3 = 1
  tms.depots: >
    select d as depot, c as country, 'depots_$ymd.csv' as file_name, $at as landed_at from (values ('HAM', 'DE'), ('RTM', 'NL'), ('ANR', 'BE')) v(d, c) where $n = 1
  edi.scans: >
    select i * 10 + s as scan_id, code('CN', i) as consignment_no, ['PU', 'HUB', 'DL'][s] as scan_code, $day + to_minutes(330 + s * 190 + rnd(i, s, 50)) as scanned_at,
    nth(i, ['nordfracht', 'translow']) as carrier, nth(i, ['nordfracht', 'translow']) || '_$ymd.edi' as file_name, $at as landed_at from ids($n, 10), range(1, 4) r(s)
files:
  seeds/weight_breaks.csv: "from_kg,to_kg,price_per_kg\n0,100,1.10\n100,500,0.85\n500,1000,0.60\n"
  models/base/base_scans.sql: select scan_id, consignment_no, scan_code, scanned_at, carrier, landed_at from @edi.scans
  models/milestones.sql: |
    select consignment_no,
        min(scanned_at) filter (where scan_code = 'PU') as picked_up_at,
        max(scanned_at) filter (where scan_code = 'DL') as delivered_at
    from @base_scans
    group by consignment_no
  models/journeys.sql: |
    select c.consignment_no, c.depot, c.booked_at, m.picked_up_at, m.delivered_at
    from @tms.consignments c
    left join @milestones m on m.consignment_no = c.consignment_no
  models/priced.sql: |
    select c.consignment_no, c.weight_kg, round(c.weight_kg * w.price_per_kg * (1 + f.surcharge), 2) as price
    from @tms.consignments c
    asof left join @tms.fuel_rates f on c.booked_at >= f.effective_at
    left join @weight_breaks w on c.weight_kg >= w.from_kg and c.weight_kg < w.to_kg
  models/scan_log.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    select s.*, row_number() over (partition by consignment_no order by scanned_at) as step_no
    from @base_scans s
    {% if is_incremental() %} where landed_at > (select max(landed_at) from {{ this }}) {% endif %}
  models/depot_days.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['depot', 'booked_on']) }}
    with bookings as (select *, cast(booked_at as date) as booked_on from @tms.consignments)
    select depot, booked_on, count(*) as consignments, max(landed_at) as landed_at
    from bookings
    {% if is_incremental() %}
    where (depot, booked_on) in (select depot, booked_on from bookings where landed_at > (select max(landed_at) from {{ this }}))
    {% endif %}
    group by depot, booked_on
  tests/depot_days_count_every_booking.sql: |
    select booked_on, counted, booked
    from (select booked_on, sum(consignments) as counted from @depot_days group by 1) a
    full join (select cast(booked_at as date) as booked_on, count(*) as booked from @tms.consignments group by 1) b using (booked_on)
    where counted is distinct from booked
tests:
  tms.consignments: {_: [{set: {description: One row for each consignment. A rebooking updates it in place.}}]}
  edi.scans: {scan_code: [{in: [PU, HUB, DL, POD]}]}
  milestones: {consignment_no: [{to: tms.consignments.consignment_no}]}
  journeys: {consignment_no: [unique], _: [{holds: picked_up_at >= booked_at}], picked_up_at: [{test: not_null, error_if: ">1", warn_if: ">1"}]}
  priced: {consignment_no: [unique], price: [not_null, {range: [1, 2000]}]}
  scan_log: {scan_id: [unique], _: [{key: [consignment_no, step_no]}]}
cases:
  One carrier's file has its times five hours early:
    steps: ["update edi.scans set scanned_at = scanned_at - interval 5 hour where file_name = 'translow_$ymd.edi'"]
    red: journeys
    expect: [edi.scans / data / time-shift bad-value-in-source]
  One carrier's file never arrives:
    record: false
    steps: ["delete from edi.scans where file_name = 'nordfracht_$ymd.edi'"]
    red: journeys.picked_up_at
    expect: [edi.scans / data dependency / missing-data late-data missing-parent]
  The day's weights come in grams, beside one missed pickup scan that the threshold allows:
    steps: ["update tms.consignments set weight_kg = weight_kg * 1000 where landed_at = $at", "delete from edi.scans where scan_id = 631"]
    red: priced.price
    expect: [tms.consignments / data / unit-change bad-value-in-source]
  The day's booking file is loaded twice, which fails two models:
    steps: ["insert into tms.consignments select * replace ('tms_$ymd (1).csv' as file_name, $at + interval 9 minute as landed_at) from tms.consignments where landed_at = $at"]
    red: journeys.consignment_no priced.consignment_no
    expect: [tms.consignments / data / redelivered-batch duplicate-in-source]
  Proofs of delivery come a day later, and the window numbers only the new rows:
    steps: ["insert into edi.scans select scan_id + 1, consignment_no, 'POD', $day + interval 9 hour, carrier, carrier || '_$ymd.edi', $at from edi.scans where scan_id in (523, 553, 583)"]
    red: scan_log
    expect: [{is: scan_log / logic configuration / *, trigger: edi.scans}]
  A depot's only consignment of a day is rebooked to a later day, and its old group stays:
    steps:
      - insert into tms.consignments values ('CN0900', 'BRE', 120, $day + interval 6 hour, 'tms_$ymd.csv', $at)
      - build
      - load
      - update tms.consignments set booked_at = booked_at + interval 1 day, file_name = 'tms_$ymd.csv', landed_at = $at where consignment_no = 'CN0900'
    red: depot_days_count_every_booking
    expect: [{is: depot_days / logic configuration / *, trigger: tms.consignments}]
  A commit turns the as-of join into an ordinary one:
    steps: [{commit: Use standard SQL for the fuel rate, edit: {priced: [asof left join, left join]}}]
    red: priced.consignment_no
    expect: [priced / logic / code-change join-fan-out]
  A commit strips the prefix from one side of a key, in an ephemeral model:
    steps: [{commit: Store consignment numbers without their prefix, edit: {base_scans: ["scan_id, consignment_no,", "scan_id, substr(consignment_no, 3) as consignment_no,"]}}]
    red: milestones.consignment_no
    expect: [base_scans / logic / code-change wrong-expression join-mismatch]
  A consignment weighs a little more than the last break, either a slip or a gap in the tariff:
    steps: ["update tms.consignments set weight_kg = 1040 where consignment_no = 'CN0066'"]
    red: priced.price
    expect:
      - either:
          - tms.consignments / data / bad-value-in-source
          - weight_breaks priced / data logic configuration / join-mismatch missing-parent unhandled-case missing-data
  A sound commit adds the depot's country, and that day a depot is listed a second time:
    record: false
    steps:
      - insert into tms.depots values ('RTM', 'NLD', 'depots_$ymd.csv', $at)
      - commit: Add the country to journeys
        edit: {journeys: ["c.depot,", "c.depot, d.country,", "consignments c", "consignments c\nleft join @tms.depots d on d.depot = c.depot"]}
    red: journeys.consignment_no
    expect: [{is: tms.depots / data / duplicate-lookup-row duplicate-in-source redelivered-batch, trigger: commit}]
  The carriers' feed renames its time column, which two models read through an ephemeral one:
    steps: [alter table edi.scans rename scanned_at to event_time]
    red: milestones scan_log
    expect: [edi.scans / data dependency / schema-change]
