# A regional bus company. Leading commas, with DuckDB's qualify, using and group by all.
builds: [9, 10]
config: |
  vars: {first_service_date: '2025-03-01'}
  models:
    buses:
      +materialized: table
      clean: {+materialized: view}
sources:
  schedule: {loaded_at_field: _loaded_at}
  fleet: {loaded_at_field: _loaded_at}
  ticketing: {loaded_at_field: _loaded_at}
tables:
  schedule.routes: >
    select 'R' || i as route_id, nth(i, ['Coast', 'Airport', 'Valley', 'Hospital', 'University', 'Market']) as route_name,
    $at as _loaded_at from ids($n, 6) where $n = 1
  schedule.trips: >
    select code('T', i) as trip_id, 'R' || (1 + i % 6) as route_id, $day as service_date, code('BUS', 1 + i % 8) as vehicle_id,
    printf('%02d:%02d:00', 6 + i % 24 * 2 // 3, 5 * rnd(i, 'minute', 12)) as departure_time,
    'trips_$ymd.txt' as file_name, $at as _loaded_at from ids($n, 24)
  fleet.vehicles: >
    select code('BUS', i) as vehicle_id, nth(i, ['north', 'south']) as depot, pick(i, [41, 53, 72]) as seats,
    timestamp '2025-01-06 00:00:00' as updated_at, $at as _loaded_at from ids($n, 8) where $n = 1
  fleet.trip_logs: >
    select i as log_id, code('T', i) as trip_id,
    $day + to_minutes(60 * (6 + i % 24 * 2 // 3) + 5 * rnd(i, 'minute', 12) + rnd(i, 'delay', 14) - 1) as departed_at,
    (12 + 4 * (i % 6) + rnd(i, 'distance', 20) / 10)::double as distance, $at as _loaded_at from ids($n, 24)
  ticketing.taps: >
    select i as tap_id, code('T', t) as trip_id, pick(i, ['ADULT', 'ADULT', 'CHILD', 'SENIOR', 'DAY']) as fare_code,
    $day + to_minutes(60 * (6 + t % 24 * 2 // 3) + 5 * rnd(t, 'minute', 12) + 13 + rnd(i, 'boarding', 20)) as tapped_at,
    'taps_' || nth(1 + t % 8, ['north', 'south']) || '_$ymd.csv' as file_name, $at as _loaded_at
    from (select i, (i + 5) // 6 as t from ids($n, 144))
files:
  seeds/fares.csv: |
    fare_code,fare_name,price
    ADULT,Adult single,2.50
    CHILD,Child single,1.25
    SENIOR,Concession,0.00
    DAY,Day ticket,5.50
  snapshots/vehicle_history.sql: |
    {% snapshot vehicle_history %}
    {{ config(unique_key='vehicle_id', strategy='timestamp', updated_at='updated_at') }}
    select vehicle_id, depot, seats, updated_at from @fleet.vehicles
    {% endsnapshot %}
  models/clean/routes.sql: |
    select
        route_id
      , route_name
    from @schedule.routes
    qualify row_number() over (partition by route_id order by _loaded_at desc) = 1
  models/clean/trips.sql: |
    {{ config(materialized='table') }}
    select
        trip_id
      , route_id
      , vehicle_id
      , service_date
      , service_date + departure_time::time as due_at
    from @schedule.trips
    where service_date >= '{{ var("first_service_date") }}'::date
  models/clean/trip_logs.sql: |
    select
        trip_id
      , departed_at
      , distance as km
    from @fleet.trip_logs
    qualify row_number() over (partition by trip_id order by log_id desc) = 1
  models/clean/taps.sql: |
    select
        tap_id
      , trip_id
      , upper(fare_code) as fare_code
      , tapped_at
    from @ticketing.taps
  models/facts/boardings.sql: |
    {{ config(materialized='incremental', unique_key='tap_id') }}
    select
        tap_id
      , trip_id
      , fare_code
      , tapped_at
    from @taps
    {% if is_incremental() -%}
    where tapped_at > (select max(tapped_at) - interval 3 hour from {{ this }})
    {%- endif %}
  models/facts/boarding_fares.sql: |
    select
        b.tap_id
      , b.trip_id
      , f.fare_name
      , f.price
    from @boardings as b
    left join @fares as f using (fare_code)
  models/facts/trips_run.sql: |
    select
        t.trip_id
      , t.service_date
      , r.route_name
      , v.depot
      , v.seats
      , l.km
      , date_diff('minute', t.due_at, l.departed_at) as minutes_late
    from @trips as t
    left join @routes as r using (route_id)
    left join @trip_logs as l using (trip_id)
    left join @vehicle_history as v
      on v.vehicle_id = t.vehicle_id
      and t.service_date between v.dbt_valid_from and coalesce(v.dbt_valid_to, '9999-12-31')
  models/reporting/punctuality.sql: |
    select
        service_date
      , route_name
      , count(*) as trips
      , count(*) filter (where minutes_late between -1 and 5) / count(*) as on_time_share
    from @trips_run
    group by all
  models/reporting/depot_days.sql: |
    with takings as (
        select
            trip_id
          , count(*) as passengers
          , sum(price) as revenue
        from @boarding_fares
        group by all
    )
    select
        t.service_date
      , t.depot
      , sum(t.km) as km
      , coalesce(sum(k.passengers), 0) as passengers
      , coalesce(sum(k.revenue), 0) as revenue
    from @trips_run as t
    left join takings as k using (trip_id)
    group by all
tests:
  schedule.trips:
    _: [{holds: "regexp_full_match(departure_time, '([01][0-9]|2[0-7]):[0-5][0-9]:[0-5][0-9]')"}]
    departure_time: [{set: {description: "As in GTFS, a trip after midnight keeps its service day, with an hour from 24 to 27."}}]
  trips: {trip_id: [unique]}
  taps: {tap_id: [unique]}
  boardings: {_: [{rows_of: "@taps"}]}
  boarding_fares: {tap_id: [unique], price: [not_null], trip_id: [{to: trips.trip_id}]}
  trips_run: {trip_id: [unique], route_name: [not_null], km: [{range: [1, 120]}], minutes_late: [{range: [-5, 90]}]}
  punctuality: {on_time_share: [{range: [0, 1]}]}
  depot_days: {_: [{holds: passengers > 0}]}
cases:
  The first night bus leaves at an hour past 24, which the feed allows and the cast does not:
    steps:
      - insert into schedule.trips values ('T9001', 'R1', $day, 'BUS0003', '24:20:00', 'trips_$ymd.txt', $at)
      - insert into fleet.trip_logs values (9001, 'T9001', $day + interval '24 hours 23 minutes', 12.6, $at)
    red: trips
    expect: [{is: trips / logic / unhandled-case wrong-expression unparsable-value, trigger: schedule.trips}]
  The south depot's file of taps does not arrive:
    steps: ["delete from ticketing.taps where file_name = 'taps_south_$ymd.csv'"]
    red: depot_days
    expect: [ticketing.taps / data / missing-data late-data]
  One validator's clock is years ahead, and the next night's taps fall behind the watermark:
    steps:
      - update ticketing.taps set tapped_at = tapped_at + interval 19 year where tap_id in (1501, 1502)
      - build
      - load
    red: boardings
    expect:
      - is: [ticketing.taps / data / future-watermark bad-value-in-source, boardings / logic data / future-watermark]
  A commit adds the new child fare to the seed and leaves the old one in:
    steps:
      - {commit: Raise the child fare, edit: {fares: ["DAY,Day ticket,5.50", "DAY,Day ticket,5.50\nCHILD,Child single,1.40"]}}
    red: boarding_fares.tap_id
    expect: [fares / data logic / duplicate-lookup-row duplicate-in-source code-change]
  A commit moves a var that cuts off old trips, whose boardings stay:
    steps:
      - {commit: Report from the start of the spring timetable, edit: {dbt_project: ["2025-03-01", "2025-03-06"]}}
    red: boarding_fares.trip_id
    expect: [trips / logic configuration / code-change rows-dropped bad-configuration]
  A bus changes depot at midnight, and a join with between matches both of its versions:
    steps: ["update fleet.vehicles set depot = 'north', updated_at = $day, _loaded_at = $at where vehicle_id = 'BUS0005'"]
    red: trips_run.trip_id
    expect: [{is: trips_run / logic / join-fan-out date-boundary join-mismatch, trigger: fleet.vehicles}]
  The telematics feed switches from kilometres to metres:
    record: false
    steps: ["update fleet.trip_logs set distance = round(distance * 1000) where _loaded_at = $at"]
    red: trips_run.km
    expect: [fleet.trip_logs / data / unit-change bad-value-in-source]
  A commit rewrites the delay as a subtraction the wrong way round, and a harmless one follows:
    steps:
      - commit: Keep the seconds of a delay
        edit: {trips_run: ["date_diff('minute', t.due_at, l.departed_at)", "epoch(t.due_at - l.departed_at) / 60"]}
      - commit: Trim route names
        edit: {routes: [", route_name", ", trim(route_name) as route_name"]}
    red: trips_run.minutes_late
    expect: [trips_run / logic / code-change wrong-expression sign-flip]
  A commit adds a hook that writes to an audit table that production does not have:
    steps:
      - commit: Log each refresh of the regulator's report
        edit:
          punctuality: ["select\n", "{{ config(post_hook=\"insert into analytics.refresh_log values ('punctuality', now())\") }}\nselect\n"]
    red: punctuality
    expect: [punctuality / logic dependency configuration / hook-failure code-change missing-relation]
  A validator uploads some taps twice, and trips run on a route that the routes file lacks:
    steps:
      - insert into ticketing.taps select * from ticketing.taps where _loaded_at = $at and trip_id in ('T0250', 'T0258')
      - update schedule.trips set route_id = 'R7' where _loaded_at = $at and trip_id in ('T0246', 'T0252', 'T0264')
    red: taps.tap_id trips_run.route_name
    expect:
      - ticketing.taps / data / duplicate-in-source redelivered-batch
      - either:
          - schedule.routes / data / missing-parent missing-data late-data
          - schedule.trips / data / missing-parent bad-value-in-source
