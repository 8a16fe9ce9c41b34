builds: [4, 5, 6]
flags: --event-time-start $first --event-time-end $end
config: |
  vars: {spine_start: '2025-03-03', spine_days: 30}
  models: {+materialized: table}
sources: {grid: {loaded_at_field: received_at}}
tables:
  grid.meters: select i as meter_id, 1 + i % 3 as site_id, nth(i, ['flat', 'night']) as tariff, $at as received_at from ids($n, 8) where $n = 1
  grid.sites: >
    select i as site_id, code('Site ', i) as site_name, nth(i, ['north', 'south']) as zone, 'sites_$ymd.csv' as file_name, $at as received_at from ids($n, 3) where $n = 1
  grid.readings: >
    select i as reading_id, 1 + i % 8 as meter_id, $day + to_hours(3 + (i - 1) % 24 // 8 * 8) as read_at, (2 + rnd(i, 'k', 60) / 10)::double as kwh,
    'A' as quality, 'gw_$ymd' as batch_id, $at as received_at from ids($n, 24)
files:
  seeds/tariffs.csv: "tariff,from_hour,to_hour,price\nflat,0,24,0.30\nnight,0,6,0.18\nnight,6,24,0.34\n"
  models/stg_readings.sql: |
    {{ config(materialized='view', event_time='read_at') }}
    select reading_id, meter_id, read_at, kwh, quality, received_at from @grid.readings
  models/readings.sql: |
    {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='read_at', batch_size='day', begin='2025-03-03') }}
    select reading_id, meter_id, read_at, kwh from @stg_readings
  models/calendar.sql: |
    select cast(date '{{ var("spine_start") }}' + to_days(cast(n as int)) as date) as day
    from range({{ var('spine_days') }}) as t(n)
  models/meter_days.sql: |
    with spine as (
        select m.meter_id, m.site_id, c.day
        from @grid.meters m cross join @calendar c
        where c.day <= (select max(read_at) from @stg_readings)
    ),
    used as (
        select meter_id, cast(read_at as date) as day, sum(kwh) as kwh, count(*) as readings
        from @stg_readings group by 1, 2
    )
    select s.meter_id, s.site_id, s.day, u.kwh, coalesce(u.readings, 0) as readings
    from spine s
    left join used u on u.meter_id = s.meter_id and u.day = s.day
  models/charges.sql: |
    select r.reading_id, m.site_id, r.kwh * t.price as charge
    from @stg_readings r
    join @grid.meters m on m.meter_id = r.meter_id
    left join @tariffs t on t.tariff = m.tariff and hour(r.read_at) >= t.from_hour and hour(r.read_at) < t.to_hour
  models/latest_reading.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='meter_id') }}
    select meter_id, read_at, kwh, received_at
    from @stg_readings
    {% if is_incremental() %} where received_at > (select max(received_at) from {{ this }}) {% endif %}
    qualify row_number() over (partition by meter_id order by read_at desc) = 1
  tests/latest_reading_is_latest.sql: |
    select l.meter_id from @latest_reading l
    where exists (select 1 from @stg_readings r where r.meter_id = l.meter_id and r.read_at > l.read_at)
  tests/days_hold_all_usage.sql: |
    select sum(kwh) as kwh from @meter_days
    having abs(sum(kwh) - (select sum(kwh) from @stg_readings)) > 0.01
tests:
  grid.readings: {reading_id: [unique], _: [{set: {description: A gateway that was offline sends its readings when it is back.}}]}
  grid.sites: {site_id: [{set: {description: The primary key.}}]}
  readings: {_: [{rows_of: "@stg_readings"}], kwh: [{range: [0, 100]}]}
  meter_days: {_: [{key: [meter_id, day]}], readings: [{range: [1, 6]}]}
  charges: {reading_id: [unique], charge: [not_null]}
cases:
  Readings of three days ago arrive, behind the batches that the run processes:
    steps: ["insert into grid.readings select 900 + i, i, $day - 3 + interval 15 hour, 3.5, 'A', 'gw_$ymd', $at from range(1, 4) r(i)"]
    red: readings
    expect: [{is: readings / logic configuration / *, trigger: grid.readings}]
  A meter's backlog comes alone in a later load, and the merge overwrites its newer reading:
    steps:
      - build
      - insert into grid.readings values (900, 5, $day + interval 15 hour, 4.1, 'A', 'gw_backlog', $at + interval 6 hour)
    red: latest_reading_is_latest
    expect: [{is: latest_reading / logic configuration / *, trigger: grid.readings}]
  The calendar has a fixed length, and the readings pass its end:
    record: false
    from_start: {edit: {dbt_project: ["spine_days: 30", "spine_days: 6"]}}
    red: days_hold_all_usage
    expect: [calendar meter_days / logic configuration / rows-dropped date-boundary bad-configuration join-mismatch]
  Two meters send the sentinel 65535:
    steps: ["update grid.readings set kwh = 65535 where reading_id in (150, 163)"]
    red: readings.kwh
    expect: [grid.readings / data / bad-value-in-source]
  One site's meters send nothing for the day:
    steps: ["delete from grid.readings where received_at = $at and meter_id % 3 = 1"]
    red: meter_days.readings
    expect: [grid.readings / data dependency / missing-data late-data missing-parent]
  A commit excludes the first hour of each tariff window, between two harmless commits:
    from_start: {edit: {tariffs: ["night,0,6,0.18\nnight,6,24", "night,0,11,0.18\nnight,11,24"]}}
    steps:
      - {commit: Extend the calendar, edit: {dbt_project: ["spine_days: 30", "spine_days: 60"]}}
      - {commit: Align tariff windows with billing, edit: {charges: [">= t.from_hour", "> t.from_hour"]}}
      - {commit: Round charges, edit: {charges: ["r.kwh * t.price", "round(r.kwh * t.price, 4)"]}}
    red: charges.charge
    expect: [charges / logic / code-change join-mismatch date-boundary]
  A sound commit joins sites to the spine, and that day the sites file is sent again:
    steps:
      - insert into grid.sites select * replace ('sites_$ymd.csv' as file_name, $at as received_at) from grid.sites where site_id = 2
      - commit: Add the zone to each meter's day
        edit: {meter_days: ["s.site_id, s.day", "s.site_id, z.zone, s.day", "from spine s", "from spine s\njoin @grid.sites z on z.site_id = s.site_id"]}
    red: meter_days days_hold_all_usage
    expect: [{is: grid.sites / data / duplicate-lookup-row duplicate-in-source redelivered-batch, trigger: commit}]
  Usage is grouped by quality too, and a meter sends its first estimated reading:
    from_start: {edit: {meter_days: ["group by 1, 2", "group by 1, 2, quality"]}, tests: {grid.readings: {quality: [{in: [A, E]}]}}}
    steps: ["update grid.readings set quality = 'E' where reading_id in (147, 166)"]
    red: meter_days
    expect: [{is: meter_days / logic / wrong-grain join-fan-out, trigger: grid.readings}]
  A commit adds a column to an incremental model that fails on schema changes:
    from_start: {edit: {latest_reading: ["unique_key='meter_id'", "unique_key='meter_id', on_schema_change='fail'"]}}
    steps: [{commit: Keep the quality of the latest reading, edit: {latest_reading: ["kwh, received_at", "kwh, quality, received_at"]}}]
    red: latest_reading
    expect: [latest_reading / logic configuration / * schema-change]
  A commit shortens the spine by a day, while a meter loses its tariff:
    steps:
      - update grid.meters set tariff = null, received_at = $at where meter_id = 6
      - {commit: Leave out the unfinished day, edit: {meter_days: ["c.day <= (select max(read_at)", "c.day < (select cast(max(read_at) as date)"]}}
    red: days_hold_all_usage charges.charge
    expect: [meter_days / logic / code-change date-boundary rows-dropped, grid.meters / data / null-in-source]
