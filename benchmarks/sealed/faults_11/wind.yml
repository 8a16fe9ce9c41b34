# A wind farm operator. Terse DuckDB SQL with `using`, `group by all` and vars, and the package's checks.
config: |
  vars: {grid_loss: 0.02}
  models:
    wind:
      +materialized: table
      clean: {+materialized: view}
builds: [20, 21]
flags: --vars {"rca_now":"${end}T03:00:00"}
sources:
  scada: {loaded_at_field: landed_at, meta: {rca: {source_ref: [file_name]}}}
  assets: {loaded_at_field: landed_at}
  market: {loaded_at_field: landed_at, meta: {rca: {source_ref: [file_name]}}}
tables:
  assets.turbines: >
    select code('WT', i) as turbine, nth(i, ['moor', 'ridge', 'coast']) as farm, nth(i, ['M3000', 'M3600', 'M4200']) as model,
    'fw-4.0' as firmware, timestamp '2025-01-15 09:00' as changed_at, $at as landed_at from ids($n, 9) where $n = 1
  assets.work_orders: >
    select code('WO', i) as work_order, nth(i, ['moor', 'ridge', 'coast']) as farm,
    if(i % 5 = 0, null, code('WT', 1 + (i - 1) % 9)) as turbine, pick(i, ['inspection', 'service', 'repair']) as kind,
    'open' as state, 300 + rnd(i, 'cost', 4000) as cost_eur, moment($day, i) as raised_at, $at as landed_at from ids($n, 6)
  scada.readings: >
    select turbine, farm, $day + to_hours(range) as read_at,
    round(4 + rnd(concat($n, farm, range), 'wind', 700) / 100 + rnd(concat($n, turbine, range), 'gust', 100) / 100, 2) as wind_ms,
    round(1.6 * wind_ms ** 3, 1) as power_kw, farm || '_$ymd.parquet' as file_name, $at as landed_at
    from assets.turbines, range(24)
  scada.alarms: >
    select i as alarm_id, code('WT', 1 + rnd(i, 'turbine', 9)) as turbine, pick(i, [101, 214, 305, 412]) as alarm_code,
    moment($day, i) as raised_at, raised_at + to_minutes(5 + rnd(i, 'length', 90)) as cleared_at,
    'alarms_$ymd.csv' as file_name, $at as landed_at from ids($n, 14)
  market.meters: >
    select farm, read_at as hour_start, round(sum(power_kw) / 1000 * 0.99, 3) as export_mwh,
    'meters_$ymd.csv' as file_name, $at as landed_at from scada.readings where landed_at = $at group by farm, read_at order by all
  market.prices: >
    select $day + to_hours(range) as hour_start, round(45 + rnd(concat($n, ':', range), 'price', 6000) / 100, 2) as eur_per_mwh,
    'day_ahead_$ymd.csv' as file_name, $at as landed_at from range(24)
updates: >
  update assets.work_orders set state = 'done', landed_at = $at where state = 'open' and turbine is not null and raised_at < $day - 1;
  update assets.turbines set firmware = 'fw-4.' || (1 + ($n - 1) // 9), changed_at = $day + interval 11 hour, landed_at = $at
  where turbine = code('WT', 1 + $n % 9)
files:
  packages.yml: |
    packages:
      - local: ../dbt-rca
  seeds/turbine_models.csv: |
    model,rated_kw,rotor_m
    M3000,3000,112
    M3600,3600,126
    M4200,4200,136
  seeds/alarm_codes.csv: |
    alarm_code,component,stops_turbine
    101,pitch,true
    214,gearbox,true
    305,yaw,false
    412,converter,true
  snapshots/turbine_history.sql: |
    {% snapshot turbine_history %}
    {{ config(unique_key='turbine', strategy='timestamp', updated_at='changed_at') }}
    select * exclude (landed_at) from @assets.turbines
    {% endsnapshot %}
  models/clean/readings.sql: |
    select turbine, read_at, wind_ms, greatest(power_kw, 0) / 1000 as mwh, landed_at
    from @scada.readings
    qualify row_number() over (partition by turbine, read_at order by landed_at desc) = 1
  models/clean/alarms.sql: |
    select alarm_id, turbine, alarm_code, raised_at, date_diff('minute', raised_at, cleared_at) as minutes
    from @scada.alarms
  models/clean/exports.sql: |
    select farm, hour_start, export_mwh from @market.meters
  models/clean/prices.sql: |
    select hour_start, eur_per_mwh::decimal(8, 2) as eur_per_mwh from @market.prices
  models/fleet/turbines.sql: |
    select turbine, farm, model, firmware, rated_kw / 1000 as rated_mw
    from @turbine_history left join @turbine_models using (model)
    where dbt_valid_to is null
  models/fleet/turbine_hours.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['turbine', 'read_at']) }}
    select * exclude (landed_at) from @readings
    {% if is_incremental() %} where read_at > (select max(read_at) - interval 6 hour from {{ this }}) {% endif %}
  models/fleet/turbine_days.sql: |
    select turbine, farm, read_at::date as day, sum(mwh) as mwh, avg(wind_ms) as wind_ms, sum(mwh) / sum(rated_mw) as capacity_factor
    from @turbine_hours join @turbines using (turbine)
    group by all
  models/fleet/stops.sql: |
    select alarm_id, turbine, component, raised_at::date as day, minutes
    from @alarms join @alarm_codes using (alarm_code)
    where stops_turbine
  models/fleet/availability.sql: |
    with down as (select turbine, day, sum(minutes) as minutes from @stops group by all)
    select turbine, day, mwh, 1 - coalesce(minutes, 0) / 1440 as available
    from @turbine_days left join down using (turbine, day)
  models/money/revenue_hours.sql: |
    select farm, hour_start, export_mwh * (1 - {{ var('grid_loss') }}) as settled_mwh, eur_per_mwh,
      round(settled_mwh * eur_per_mwh, 2) as revenue_eur
    from @exports left join @prices using (hour_start)
  models/money/jobs.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key=['work_order', 'turbine']) }}
    select work_order, farm, turbine, kind, state, cost_eur, raised_at::date as day, landed_at,
      case when kind in ('inspection', 'service') then 'planned' when kind = 'repair' then 'unplanned' end as budget
    from @assets.work_orders
    {% if is_incremental() %} where landed_at > (select max(landed_at) from {{ this }}) {% endif %}
  models/money/farm_margin.sql: |
    with earned as (select farm, hour_start::date as day, sum(revenue_eur) as revenue_eur from @revenue_hours group by all),
    spent as (select farm, day, sum(cost_eur) as cost_eur from @jobs group by all)
    select farm, day, revenue_eur, revenue_eur - coalesce(cost_eur, 0) as margin_eur
    from earned left join spent using (farm, day)
tests:
  scada.readings: {_: [{test: dbt_rca.row_count, timestamp_column: read_at, group_by: farm}]}
  assets.turbines: {turbine: [unique]}
  assets.work_orders: {work_order: [unique], kind: [{in: [inspection, service, repair, retrofit]}]}
  turbines: {turbine: [unique], rated_mw: [not_null]}
  turbine_hours:
    _: [{test: dbt_rca.incremental_watermark, upstream: "ref('readings')", watermark_column: read_at, lookback: 6 hours}]
  turbine_days: {wind_ms: [{range: [0, 40]}], capacity_factor: [{range: [0, 1]}]}
  stops: {alarm_id: [unique]}
  availability: {available: [{range: [0, 1]}]}
  revenue_hours: {_: [{key: [farm, hour_start]}], settled_mwh: [{range: [0, 15]}], revenue_eur: [not_null]}
  jobs: {work_order: [unique], budget: [not_null]}
cases:
  One farm's link goes down at seven, so its file is short, on the day of a harmless commit:
    steps:
      - delete from scada.readings where file_name = 'ridge_$ymd.parquet' and hour(read_at) >= 7
      - {commit: Keep the day's strongest wind, edit: {turbine_days: ["avg(wind_ms) as wind_ms,", "avg(wind_ms) as wind_ms, max(wind_ms) as peak_ms,"]}}
    red: scada.readings
    expect: [scada.readings / data / missing-data late-data]
  The exchange stamps a day's prices in local time, an hour ahead:
    steps: ["update market.prices set hour_start = hour_start + interval 1 hour where landed_at = $at"]
    red: revenue_hours.revenue_eur
    expect: [market.prices / data / time-shift missing-parent]
  A controller dates one reading ten years ahead, and the next run skips every row:
    steps:
      - >
        update scada.readings set read_at = read_at + interval 10 year
        where turbine = 'WT0004' and read_at = $day + interval 13 hour
      - {build: --exclude-resource-type test}
      - load
    red: turbine_hours
    expect:
      - is:
          - scada.readings / data / future-watermark bad-value-in-source
          - turbine_hours / logic data / future-watermark
  An iced anemometer reports -9999, and no run is on record:
    record: false
    steps: ["update scada.readings set wind_ms = -9999 where turbine = 'WT0007' and landed_at = $at and hour(read_at) between 2 and 5"]
    red: turbine_days.wind_ms
    expect: [scada.readings / data / bad-value-in-source]
  A var that holds a fraction is given a percentage:
    steps:
      - {commit: Use this year's grid loss, edit: {dbt_project: ["grid_loss: 0.02", "grid_loss: 2.3"]}}
    red: revenue_hours.settled_mwh
    expect: [revenue_hours / logic configuration / code-change bad-configuration]
  The first retrofits, a kind that the source declares, meet a case without a branch for them:
    steps: ["update assets.work_orders set kind = 'retrofit' where work_order in ('WO0128', 'WO0131')"]
    red: jobs.budget
    expect: [{is: jobs / logic / unhandled-case, trigger: assets.work_orders}]
  The loader moves the meter table aside and fails before it makes the new one:
    steps: [alter table market.meters rename to meters_previous]
    red: exports
    expect: [market.meters / dependency / missing-relation]
  A second run that overlapped the last one wrote its snapshot version again:
    steps:
      - >
        insert into analytics.turbine_history
        select * from analytics.turbine_history where dbt_valid_from = (select max(dbt_valid_from) from analytics.turbine_history)
    red: turbines.turbine
    expect: [turbine_history / concurrency data logic / overlapping-runs snapshot-damaged]
  Site jobs, which have no turbine, are closed for the first time, and the merge key never matches them:
    steps: ["update assets.work_orders set state = 'done', landed_at = $at where turbine is null and raised_at < $day - 14"]
    red: jobs.work_order
    expect: [{is: jobs / logic configuration / null-unique-key, trigger: assets.work_orders}]
  A seed's rating loses a digit, and the day's alarms are delivered twice:
    steps:
      - {commit: Record the uprated M3600, edit: {turbine_models: ["M3600,3600", "M3600,375"]}}
      - insert into scada.alarms select * replace ('alarms_$ymd (1).csv' as file_name) from scada.alarms where landed_at = $at
    red: turbine_days.capacity_factor stops.alarm_id
    expect:
      - turbine_models / data logic configuration / code-change bad-value-in-source unit-change
      - scada.alarms / data / redelivered-batch duplicate-in-source
