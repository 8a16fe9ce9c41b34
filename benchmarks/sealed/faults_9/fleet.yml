# A car-sharing fleet: bronze, silver and gold layers over a change log, with incremental merges.
builds: [7, 8]
config: |
  vars: {restate_days: 3}
  models:
    fleet:
      bronze: {+materialized: view}
      silver: {+materialized: incremental, +incremental_strategy: merge, +on_schema_change: append_new_columns}
      gold: {+materialized: table}
sources:
  cdc: {loaded_at_field: _ingested_at}
  telematics: {loaded_at_field: _ingested_at}
  ops: {loaded_at_field: _ingested_at}
tables:
  ops.stations: >
    select i as station_id, code('Station ', i) as station_name, nth(i, ['Leipzig', 'Dresden', 'Halle']) as city,
    4 + rnd(i, 'bays', 6) as bays, 'stations_$ymd.csv' as file_name, $at as _ingested_at from ids($n, 6) where $n = 1
  ops.tariffs: >
    select *, $at as _ingested_at from (values
    (1, 'small', date '2024-01-01', date '2025-01-01', 8, 22), (2, 'small', date '2025-01-01', date '9999-12-31', 9, 24),
    (3, 'estate', date '2024-01-01', date '2025-01-01', 10, 26), (4, 'estate', date '2025-01-01', date '9999-12-31', 11, 28),
    (5, 'van', date '2024-01-01', date '2025-01-01', 13, 31), (6, 'van', date '2025-01-01', date '9999-12-31', 14, 33))
    t(tariff_id, vehicle_class, valid_from, valid_to, cents_per_minute, cents_per_km) where $n = 1
  cdc.vehicles_log: >
    with changes as (
      select i::int as i, 'r' as op from range(1, 22) t(i) where $n = 1
      union all select 20 + $n, 'c' where $n > 1
      union all select i - 2, 'u' from ids($n, 2) where $n > 1)
    select $n * 10000 + i as lsn, op, i as vehicle_id,
    json_object('plate', code('L-CS ', i), 'vehicle_class', nth(i, ['small', 'estate', 'van']),
      'fuel', pick(i, ['petrol', 'electric']), 'home_station_id', 1 + rnd(i + $n, 'home', 6)) as after,
    $day + to_minutes(240 + i) as committed_at, 'vehicles-$ymd' as _batch_id, $at as _ingested_at from changes
  cdc.rentals_log: >
    with born as (select i::int as i, ((i - 1) // 30 + 1)::int as load from range(greatest($n * 30 - 59, 1), $n * 30 + 1) t(i)),
    rentals as (select *, moment($day - ($n - load), i) as started_at, i % 10 = 0 as overnight from born),
    changes as (
      select i, load, 'c' as op, 'active' as status, started_at, null::timestamp as ended_at from rentals where load = $n
      union all
      select i, load, 'u', 'completed', started_at,
      case when overnight then $day + to_minutes(300 + rnd(i, 'back', 50)) else started_at + to_minutes(15 + rnd(i, 'min', 90)) end
      from rentals where load + overnight::int = $n)
    select $n * 10000 + 1000 + 8 * row_number() over (order by coalesce(ended_at, started_at), i) as lsn, op, i as rental_id,
    1 + rnd(i, 'member', 80) as member_id, case when i % 15 = 1 then 20 + load else 1 + rnd(i, 'car', 20) end as vehicle_id,
    1 + rnd(i, 'station', 6) as station_id, status, started_at, ended_at, coalesce(ended_at, started_at) as committed_at,
    'rentals-$ymd' as _batch_id, $at as _ingested_at from changes
  telematics.trips: >
    select token(concat('leg', rental_id, '-', leg)) as trip_id, rental_id, nth(vehicle_id, ['boxa', 'boxa', 'boxb', 'boxa']) as box_vendor,
    round(2 + rnd(rental_id * 2 + leg, 'km', 380) / 10, 1)::double as distance_km, (20 + rnd(rental_id + leg, 'fuel', 80))::varchar as fuel_level,
    ended_at - to_minutes(7 * (leg - 1)) as recorded_at, concat(box_vendor, '_$ymd.jsonl') as file_name, $at as _ingested_at
    from cdc.rentals_log, (values (1), (2)) legs(leg)
    where _ingested_at = $at and status = 'completed' and (leg = 1 or rental_id % 3 = 0)
files:
  macros/cdc.sql: |
    {% macro latest_change(key) -%}
    qualify row_number() over (partition by {{ key }} order by lsn desc) = 1
    {%- endmacro %}

    {% macro past_high_water_mark(column) -%}
    {% if is_incremental() %}where {{ column }} > (select max({{ column }}) from {{ this }}){% endif %}
    {%- endmacro %}
  models/bronze/brz_vehicles_log.sql: |
    select
        lsn,
        op,
        vehicle_id,
        after ->> 'plate' as plate,
        after ->> 'vehicle_class' as vehicle_class,
        (after ->> 'home_station_id')::int as home_station_id,
        committed_at,
        _batch_id,
        _ingested_at
    from @cdc.vehicles_log
  models/bronze/brz_rentals_log.sql: |
    select * replace (lower(status) as status)
    from @cdc.rentals_log
  models/bronze/brz_trips.sql: |
    select
        trip_id,
        rental_id,
        box_vendor,
        distance_km,
        recorded_at,
        file_name,
        _ingested_at
    from @telematics.trips
  models/silver/slv_vehicles.sql: |
    {{ config(unique_key='vehicle_id') }}
    select vehicle_id, plate, vehicle_class, home_station_id, lsn, committed_at as changed_at, _batch_id
    from @brz_vehicles_log
    {{ past_high_water_mark('lsn') }}
    {{ latest_change('vehicle_id') }}
  models/silver/slv_rentals.sql: |
    {{ config(unique_key='rental_id') }}
    with changes as (
        select * from @brz_rentals_log
        {{ past_high_water_mark('lsn') }}
    )
    select * exclude (op, committed_at), op = 'd' as is_deleted, committed_at as changed_at
    from changes
    {{ latest_change('rental_id') }}
  models/silver/slv_trips.sql: |
    {{ config(unique_key='trip_id') }}
    select * from @brz_trips
    {{ past_high_water_mark('recorded_at') }}
    qualify row_number() over (partition by trip_id order by _ingested_at desc) = 1
  models/gold/gld_rental_charges.sql: |
    with driven as (
        select rental_id, sum(distance_km) as distance_km, count(*) as legs
        from @slv_trips
        group by all
    )
    select
        r.rental_id,
        r.member_id,
        v.vehicle_class,
        r.started_at::date as rental_date,
        date_diff('minute', r.started_at, r.ended_at) as minutes,
        coalesce(d.distance_km, 0) as distance_km,
        round((minutes * t.cents_per_minute + coalesce(d.distance_km, 0) * t.cents_per_km) / 100, 2) as charge_eur
    from @slv_rentals as r
    left join @slv_vehicles as v using (vehicle_id)
    left join driven as d using (rental_id)
    left join @ops.tariffs as t
        on t.vehicle_class = v.vehicle_class
        and r.started_at::date between t.valid_from and t.valid_to
    where r.status = 'completed' and not r.is_deleted
  models/gold/gld_station_daily.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['station_id', 'rental_date']) }}
    select
        station_id,
        started_at::date as rental_date,
        count(*) as rentals,
        count(*) filter (where status = 'completed') as completed_rentals,
        max(_ingested_at) as last_ingested_at
    from @slv_rentals
    where not is_deleted
    {% if is_incremental() %}
        and started_at::date >= (select max(rental_date) - {{ var('restate_days') }} from {{ this }})
    {% endif %}
    group by all
  models/gold/gld_vehicle_utilisation.sql: |
    with usage as (
        select vehicle_id, count(*) as rentals, sum(date_diff('minute', started_at, ended_at)) as minutes_rented
        from @slv_rentals
        where status = 'completed' and not is_deleted
        group by all
    ),
    period as (
        select date_diff('minute', min(started_at), max(changed_at)) as minutes_open from @slv_rentals
    )
    select
        v.vehicle_id,
        v.plate,
        coalesce(u.rentals, 0) as rentals,
        coalesce(u.minutes_rented, 0) / p.minutes_open as utilisation
    from @slv_vehicles as v
    left join usage as u using (vehicle_id)
    cross join period as p
  models/gold/gld_station_capacity.sql: |
    select s.station_id, s.station_name, s.city, s.bays, count(v.vehicle_id) as vehicles
    from @ops.stations as s
    left join @slv_vehicles as v on v.home_station_id = s.station_id
    group by all
  tests/every_trip_reaches_silver.sql: |
    select b.trip_id, b.recorded_at
    from @brz_trips as b
    anti join @slv_trips as s using (trip_id)
  tests/station_days_add_up.sql: |
    with gold as (select rental_date, sum(rentals) as rentals from @gld_station_daily group by all),
    silver as (select started_at::date as rental_date, count(*) as rentals from @slv_rentals where not is_deleted group by all)
    select rental_date, gold.rentals as in_gold, silver.rentals as in_silver
    from gold full join silver using (rental_date)
    where gold.rentals is distinct from silver.rentals
tests:
  cdc.vehicles_log:
    op: [{in: [r, c, u, d]}]
    after: [{set: {description: "The row after the change. Null when op is d."}}]
  ops.tariffs:
    valid_to: [{set: {description: "Exclusive: the first day of the next tariff."}}]
  telematics.trips:
    fuel_level: [{set: {description: "Whole percent of tank or battery, 0 to 100."}}]
  slv_vehicles: {vehicle_id: [unique], vehicle_class: [not_null]}
  slv_rentals: {rental_id: [unique], vehicle_id: [{to: slv_vehicles.vehicle_id, severity: warn}]}
  gld_rental_charges: {rental_id: [unique], charge_eur: [not_null, {range: [0, 600]}]}
  gld_vehicle_utilisation: {utilisation: [{range: [0, 1]}]}
  gld_station_capacity: {station_id: [unique]}
cases:
  Boxes that had no signal upload legs of earlier days, and silver filters on the time of the trip:
    steps:
      - >
        insert into telematics.trips select token('late' || trip_id), rental_id, box_vendor, 6.5, fuel_level,
        recorded_at - interval 4 minute, box_vendor || '_$ymd.jsonl', $at from telematics.trips where rental_id in (184, 197, 202, 215)
    red: every_trip_reaches_silver
    expect: [{is: slv_trips / logic configuration / late-rows-behind-watermark wrong-watermark-column, trigger: telematics.trips}]
  The fleet app renames a field of the change payload, on the day that bronze unpacks one more:
    steps:
      - update cdc.vehicles_log set after = replace(after::varchar, '"vehicle_class"', '"category"')::json where _ingested_at = $at
      - commit: Unpack the fuel type
        edit: {brz_vehicles_log: ["as plate,", "as plate,\n    after ->> 'fuel' as fuel,"]}
    red: slv_vehicles.vehicle_class
    expect: [cdc.vehicles_log / data / schema-change null-in-source]
  A commit restates station days from newly ingested rentals only, so overnight returns replace their whole day:
    steps:
      - commit: Only read rentals that changed
        edit:
          gld_station_daily:
            - "started_at::date >= (select max(rental_date) - {{ var('restate_days') }} from"
            - "_ingested_at > (select max(last_ingested_at) from"
    red: station_days_add_up
    expect: [gld_station_daily / logic / partial-increment code-change wrong-watermark-column]
  A new tariff starts, and the join takes the exclusive end of the old one as inclusive:
    steps:
      - update ops.tariffs set valid_to = $day, _ingested_at = $at where tariff_id = 2
      - insert into ops.tariffs values (7, 'small', $day, date '9999-12-31', 10, 25, $at)
    red: gld_rental_charges.rental_id
    expect: [{is: gld_rental_charges / logic / join-fan-out date-boundary, trigger: ops.tariffs}]
  New firmware of one vendor reports metres, with no run on record:
    record: false
    steps: ["update telematics.trips set distance_km = distance_km * 1000 where file_name = 'boxb_$ymd.jsonl'"]
    red: gld_rental_charges.charge_eur
    expect: [telematics.trips / data / unit-change]
  A box with a wrong clock moves the high water mark years ahead, and the next night reads nothing:
    steps:
      - update telematics.trips set recorded_at = recorded_at + interval 19 year where rental_id = 254
      - build
      - load
    red: every_trip_reaches_silver
    expect:
      - is: [slv_trips / logic data / future-watermark, telematics.trips / data / future-watermark bad-value-in-source]
  A sound commit types the fuel level, and tonight one vendor sends words in it:
    steps:
      - update telematics.trips set fuel_level = 'ERR' where file_name = 'boxb_$ymd.jsonl' and rental_id % 2 = 0
      - commit: Keep the fuel level for the refuelling rota
        edit: {brz_trips: ["distance_km,", "distance_km,\n    fuel_level::int as fuel_pct,"]}
    red: slv_trips
    expect: [{is: telematics.trips / data / unparsable-value bad-value-in-source, trigger: commit}]
  The vehicles connector is down for a night, while a new car is already rented:
    steps: ["delete from cdc.vehicles_log where _ingested_at = $at"]
    red: slv_rentals.vehicle_id gld_rental_charges.charge_eur
    expect: [cdc.vehicles_log / data / late-data missing-data missing-parent]
  A commit makes rentals append, between two harmless ones, so returns sit beside their open rentals:
    steps:
      - commit: Count a rental's legs in the charges
        edit: {gld_rental_charges: ["r.member_id,", "r.member_id,\n    d.legs,"]}
      - commit: Skip the merge, since the batch is already deduplicated
        edit: {slv_rentals: ["unique_key='rental_id'", "unique_key='rental_id', incremental_strategy='append'"]}
      - commit: Trim the status
        edit: {brz_rentals_log: ["lower(status)", "lower(trim(status))"]}
    red: slv_rentals.rental_id
    expect: [slv_rentals / logic configuration / merge-setting missing-unique-key code-change]
  The first car is sold, and silver merges its delete event as a row of nulls:
    steps: ["insert into cdc.vehicles_log values ($n * 10000 + 500, 'd', 22, null, $day + interval 15 hour, 'vehicles-$ymd', $at)"]
    red: slv_vehicles.vehicle_class
    expect: [{is: slv_vehicles brz_vehicles_log / logic / unhandled-case wrong-expression, trigger: cdc.vehicles_log}]
  A station is sent again with more bays, and a commit divides seconds by minutes:
    steps:
      - insert into ops.stations select station_id, station_name, city, bays + 3, 'stations_$ymd.csv', $at from ops.stations where station_id = 4
      - commit: Stop rounding short rentals down
        edit: {gld_vehicle_utilisation: ["sum(date_diff('minute', started_at, ended_at))", "sum(epoch(ended_at - started_at))"]}
    red: gld_station_capacity.station_id gld_vehicle_utilisation.utilisation
    expect:
      - ops.stations / data / duplicate-in-source duplicate-lookup-row redelivered-batch
      - gld_vehicle_utilisation / logic / code-change wrong-expression
