builds: [66, 67]
config: |
  vars: {commission: 0.2}
  models: {+materialized: table}
sources: {ops: {loaded_at_field: ingested_at, meta: {rca: {source_ref: [object_key]}}}}
tables:
  ops.trips: >
    select i as trip_id, moment($day, i) as ended_at, pick(i, ['lisbon', 'lisbon', 'porto', 'madrid', 'madrid']) as city, pick(i, ['economy', 'economy', 'comfort', 'van']) as product,
    1 + rnd(i, 'r', 12000) as rider_id, pick(i, ['card', 'cash', 'business']) as payment, pick(i, ['completed', 'completed', 'completed', 'cancelled']) as outcome,
    2 + rnd(i, 'd', 900) / 100 as distance_km, (round(3 + distance_km * (1 + rnd(i, 'f', 40) / 100), 2))::decimal(12, 2) as fare,
    city || '/$ymd.parquet' as object_key, $at as ingested_at from draws($day, 't$salt', 900, [0.8, 0.85, 0.9, 1, 1.4, 1.5, 1])
  ops.products: >
    select p as product, c as vehicle_class, 'products/$ymd.parquet' as object_key, $at as ingested_at
    from (values ('economy', 'car'), ('comfort', 'car'), ('van', 'van')) v(p, c) where $n = 1
files:
  macros/net_of_tax.sql: "{% macro net_of_tax(amount) %}{{ amount }} / 1.06{% endmacro %}"
  models/trips.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='object_key') }}
    select t.trip_id, t.ended_at::date as trip_date, t.city, t.product, p.vehicle_class, t.rider_id, t.payment, t.outcome,
        t.distance_km, {{ net_of_tax('t.fare') }} as net_fare, t.object_key, t.ingested_at
    from @ops.trips t
    join @ops.products p on p.product = t.product
    {% if is_incremental() %} where t.ingested_at > (select max(ingested_at) from {{ this }}) {% endif %}
  models/city_days.sql: |
    with completed as (select * from @trips where outcome = 'completed')
    select trip_date, city, count(*) as trips, sum(net_fare) as fares, sum(distance_km) as km,
        sum(net_fare) * {{ var('commission') }} as take
    from completed
    group by trip_date, city
tests:
  trips: {trip_id: [not_null], outcome: [not_null]}
  city_days: {_: [{key: [trip_date, city]}]}
questions:
  fares: {model: city_days, metric: sum(fares), where: "trip_date = '$d0'", detail: [trips, "sum(net_fare) filter (where outcome = 'completed')"]}
  per_km: {model: city_days, metric: sum(fares) / sum(km), where: "trip_date = '$d0'", detail: [trips, sum(net_fare) / sum(distance_km)]}
  riders: {model: trips, metric: count(distinct rider_id), where: "trip_date = '$d0'"}
  volume: {model: trips, metric: count(*), where: "trip_date = '$d0'", against: "trip_date = '$d7'"}
  fare: {model: trips, metric: avg(net_fare), where: "trip_date = '$d0'", against: "trip_date = '$d1'"}
  march_take: {model: city_days, metric: sum(take), where: "trip_date < '2025-04-01'", since: $d1}
cases:
  Porto's file never lands, on the day of a harmless commit:
    ask: riders
    steps:
      - delete from ops.trips where object_key = 'porto/$ymd.parquet'
      - {commit: Count riders, edit: {city_days: ["as trips,", "as trips, count(distinct rider_id) as riders,"]}}
    verdict: fault
    percent: [-28, -13]
    segment: [{city: porto}]
    expect: [ops.trips / data / missing-data late-data]
  Porto reports distances in metres:
    {ask: per_km, steps: ["update ops.trips set distance_km = distance_km * 1000 where object_key = 'porto/$ymd.parquet'"], verdict: fault, percent: [-100, -98],
     segment: [{city: porto}], expect: [ops.trips / data / unit-change]}
  A rail strike brings more business trips in every city:
    {ask: volume, steps: [{more: ops.trips, where: "payment = 'business'"}], verdict: real_change, percent: [22, 45], segment: [{payment: business}]}
  Madrid's file is uploaded again with new trip ids:
    ask: volume
    record: false
    steps: ["insert into ops.trips select * replace (token(trip_id) as trip_id, 'madrid/$ymd-1.parquet' as object_key, $at + interval 15 minute as ingested_at) from ops.trips where object_key = 'madrid/$ymd.parquet'"]
    with: {by: [city, product, payment]}
    verdict: fault
    percent: [28, 52]
    segment: [{city: madrid}]
    expect: [ops.trips / data / redelivered-batch duplicate-in-source]
  Lisbon spells its products with a capital, and the inner join loses them:
    {ask: fares, steps: ["update ops.trips set product = upper(left(product, 1)) || substr(product, 2) where object_key = 'lisbon/$ymd.parquet'"], verdict: fault, percent: [-50, -30],
     segment: [{city: lisbon}], expect: [ops.trips / data / bad-value-in-source distribution-shift]}
  An ordinary Friday's fares:
    {ask: fares, verdict: usual, percent: [-6, 6]}
  The products table gets a second row for vans:
    {ask: fares, steps: ["insert into ops.products values ('van', 'van', 'products/$ymd.parquet', $at)"], verdict: fault, percent: [16, 36], segment: [{product: van}, {vehicle_class: van}],
     expect: [ops.products / data / duplicate-lookup-row duplicate-in-source redelivered-batch]}
  A commit mistypes the tax in a macro, which only new rows get:
    {ask: fare, steps: [{commit: Update the tax rate, edit: {net_of_tax: ["1.06", "1.6"]}}], verdict: fault, percent: [-38, -30], expect: [trips net_of_tax / logic / code-change wrong-expression]}
  Comfort fares rise by about half, each by its own amount:
    {ask: fare, steps: ["update ops.trips set fare = fare * (1.35 + rnd(trip_id, 'u', 50) / 100) where ingested_at = $at and product = 'comfort'"], verdict: real_change, percent: [9, 21],
     segment: [{product: comfort}]}
  A commit changes the commission for all of history:
    {ask: march_take, steps: [{commit: Set the new commission, edit: {dbt_project: ["0.2", "0.25"]}}], verdict: fault, percent: [24.9, 25.1], expect: [city_days / logic / code-change bad-configuration]}
  The incremental fact is left out of the night's build:
    {ask: fares, flags: --exclude trips, record: false, verdict: fault, percent: [-100, -100], expect: [trips / logic / *]}
  Lisbon's file is cut short in the morning:
    {ask: fares, steps: ["delete from ops.trips where object_key = 'lisbon/$ymd.parquet' and hour(ended_at) >= 10"], verdict: fault, percent: [-40, -20], segment: [{city: lisbon}],
     expect: [ops.trips / data / missing-data late-data]}
  March is as it was, though a new day has come:
    {ask: march_take, verdict: usual, percent: [-0.001, 0.001]}
  Riders of vans stay away after a ban in the centres:
    {ask: riders, steps: ["delete from ops.trips where ingested_at = $at and product = 'van' and rnd(trip_id, 'h', 100) < 75"], verdict: real_change, percent: [-26, -12], segment: [{product: van}]}
