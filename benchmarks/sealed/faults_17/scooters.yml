builds: [5, 6]
config: |
  models: {+materialized: table, scooters: {staging: {+materialized: view}}}
sources: {fleet: {loaded_at_field: loaded_at}, app: {loaded_at_field: loaded_at}}
tables:
  fleet.vehicles: >
    select i as vehicle_id, pick(i, ['LIS', 'OPO', 'MAD']) as city_code, pick(i, ['s2', 's3']) as hardware,
    'vehicles_$ymd.csv' as file_name, $at as loaded_at from ids($n, 6)
  fleet.pings: >
    select i as ping_id, 1 + rnd(i, 'v', $n * 6) as vehicle_id, moment($day, i) as pinged_at, (10 + rnd(i, 'b', 90))::varchar as battery,
    'pings_$ymd.json' as file_name, $at as loaded_at from ids($n, 80)
  app.riders: >
    select i as rider_id, pick(i, ['casual', 'pass']) as plan, moment($day, i) as signed_up_at,
    'riders_$ymd.csv' as file_name, $at as loaded_at from ids($n, 15)
  app.rides: >
    select i as ride_id, 1 + rnd(i, 'r', $n * 15) as rider_id, 1 + rnd(i, 'v', $n * 6) as vehicle_id, moment($day, i) as started_at,
    moment($day, i) + to_minutes(4 + rnd(i, 'm', 30)) as ended_at, 600 + rnd(i, 'd', 4000) as distance_m,
    pick(i, ['completed', 'completed', 'completed', 'auto_ended']) as status,
    'rides_${ymd}_' || nth(i, ['a', 'b']) || '.csv' as file_name, $at as loaded_at from ids($n, 60)
  app.charges: >
    select i as charge_id, i as ride_id, 200 + rnd(i, 'c', 700) as amount_cents, 'fare' as kind,
    'charges_$ymd.csv' as file_name, $at as loaded_at from ids($n, 60)
files:
  seeds/cities.csv: "city_code,city_name,vat_rate\nLIS,Lisbon,0.23\nOPO,Porto,0.23\nMAD,Madrid,0.21\n"
  macros/to_euros.sql: "{% macro to_euros(column) %}round({{ column }} / 100.0, 2){% endmacro %}"
  models/staging/stg_vehicles.sql: |
    with source as (select * from @fleet.vehicles)
    select vehicle_id, city_code, hardware from source
  models/staging/stg_pings.sql: |
    with source as (select * from @fleet.pings)
    select ping_id, vehicle_id, pinged_at, cast(battery as integer) as battery_percent, loaded_at from source
  models/staging/stg_riders.sql: |
    with source as (select * from @app.riders)
    select rider_id, plan, signed_up_at from source
  models/staging/stg_rides.sql: |
    with source as (select * from @app.rides),
    renamed as (
        select ride_id, rider_id, vehicle_id, started_at, ended_at, status,
            distance_m / 1000.0 as distance_km,
            date_diff('minute', started_at, ended_at) as minutes,
            loaded_at
        from source
    )
    select * from renamed
  models/staging/stg_charges.sql: |
    with source as (select * from @app.charges)
    select charge_id, ride_id, kind, {{ to_euros('amount_cents') }} as amount from source
  models/marts/dim_vehicles.sql: |
    with vehicles as (select * from @stg_vehicles),
    cities as (select * from @cities)
    select vehicles.vehicle_id, vehicles.hardware, vehicles.city_code, cities.city_name
    from vehicles
    left join cities on vehicles.city_code = cities.city_code
  models/marts/fct_rides.sql: |
    with rides as (select * from @stg_rides),
    vehicles as (select * from @dim_vehicles),
    paid as (select ride_id, sum(amount) as revenue from @stg_charges group by ride_id)
    select rides.ride_id, rides.rider_id, rides.started_at, rides.status, rides.distance_km, rides.minutes,
        vehicles.city_name, paid.revenue
    from rides
    left join vehicles on rides.vehicle_id = vehicles.vehicle_id
    left join paid on rides.ride_id = paid.ride_id
  models/marts/fct_pings.sql: |
    {{ config(materialized='incremental', unique_key='ping_id') }}
    select * from @stg_pings
    {% if is_incremental() %}
    where pinged_at > (select max(pinged_at) from {{ this }})
    {% endif %}
  models/marts/vehicle_status.sql: |
    with latest as (select vehicle_id, max(pinged_at) as pinged_at from @fct_pings group by vehicle_id)
    select pings.vehicle_id, pings.pinged_at, pings.battery_percent
    from @fct_pings as pings
    inner join latest on pings.vehicle_id = latest.vehicle_id and pings.pinged_at = latest.pinged_at
  models/marts/city_days.sql: |
    select city_name, cast(started_at as date) as ride_date, count(*) as rides, sum(revenue) as revenue
    from @fct_rides
    group by 1, 2
tests:
  dim_vehicles: {vehicle_id: [unique], city_name: [not_null]}
  fct_rides:
    ride_id: [unique]
    rider_id: [{to: stg_riders.rider_id}]
    distance_km: [not_null]
    revenue: [{range: [0, 60]}]
    minutes: [{range: [0, 180]}]
  fct_pings: {_: [{rows_of: '@stg_pings'}]}
  vehicle_status: {vehicle_id: [unique]}
  city_days: {_: [{key: [city_name, ride_date]}]}
cases:
  One of yesterday's ride files is sent again:
    steps:
      - insert into app.rides select * replace ('rides_20250308_b_retry.csv' as file_name, $at as loaded_at) from app.rides where file_name = 'rides_20250308_b.csv'
    red: fct_rides.ride_id
    expect: [app.rides / data / redelivered-batch duplicate-in-source]
  The rider file is cut short:
    steps: ["delete from app.riders where loaded_at = $at and rider_id > 93"]
    red: fct_rides.rider_id
    expect: [app.riders / data / missing-parent missing-data late-data]
  New firmware reports the battery with a percent sign:
    steps: ["update fleet.pings set battery = battery || '%' where loaded_at = $at and vehicle_id % 4 = 0"]
    red: fct_pings
    expect: [fleet.pings / data / unparsable-value bad-value-in-source]
  Scooters that were offline upload older pings:
    steps: ["insert into fleet.pings select 9000 + range, 3 + range % 2, $day - 2 + to_minutes(600 + range * 20), '41', 'pings_$ymd.json', $at from range(9)"]
    red: fct_pings
    expect: [{is: fct_pings / logic / late-rows-behind-watermark wrong-watermark-column, trigger: fleet.pings}]
  A commit drops the division from the money macro:
    steps:
      - {commit: Return decimals for money, edit: {to_euros: ["round({{ column }} / 100.0, 2)", "cast({{ column }} as decimal(12, 2))"]}}
      - {commit: Add distance to the city report, edit: {city_days: ["as rides,", "as rides, sum(distance_km) as distance_km,"]}}
    red: fct_rides.revenue
    expect: [to_euros stg_charges / logic / code-change wrong-expression unit-change]
  Vehicles arrive for a city that the seed lacks:
    steps: ["update fleet.vehicles set city_code = 'VLC' where vehicle_id > 39"]
    red: dim_vehicles.city_name
    expect:
      - either:
          - cities / data logic / missing-parent missing-data unhandled-case
          - fleet.vehicles / data / bad-value-in-source missing-parent
  One ride file has no distances, beside an innocent commit:
    steps:
      - update app.rides set distance_m = null where file_name = 'rides_${ymd}_a.csv'
      - {commit: Add the hardware to rides, edit: {fct_rides: ["vehicles.city_name,", "vehicles.city_name, vehicles.hardware,"]}}
    red: fct_rides.distance_km
    expect: [app.rides / data / null-in-source]
  Two pings of one scooter share their latest second:
    steps: ["insert into fleet.pings values (9001, 7, $day + interval 23 hour, '35', 'pings_$ymd.json', $at), (9002, 7, $day + interval 23 hour, '34', 'pings_$ymd.json', $at)"]
    red: vehicle_status.vehicle_id
    expect: [{is: vehicle_status / logic / join-fan-out wrong-grain, trigger: fleet.pings}]
  A commit groups the city report by status too, with no run on record:
    record: false
    steps:
      - {commit: Show how rides end, edit: {city_days: ["as ride_date,", "as ride_date, status,", "group by 1, 2", "group by 1, 2, 3"]}}
    red: city_days
    expect: [city_days / logic / code-change wrong-grain]
  Ride starts are sent an hour ahead:
    steps: ["update app.rides set started_at = started_at + interval 1 hour where loaded_at = $at"]
    red: fct_rides.minutes
    expect: [app.rides / data / time-shift bad-value-in-source]
  The app renames the plan column:
    steps: [alter table app.riders rename column plan to plan_type]
    red: stg_riders
    expect: [app.riders / data / schema-change]
