# A salmon farm. Leading commas, USING and GROUP BY ALL, with a snapshot and an incremental aggregate.
config: |
  models:
    salmon:
      +materialized: table
      clean: {+materialized: view}
sources:
  farm: {loaded_at_field: received_at}
  barge: {loaded_at_field: received_at}
tables:
  farm.pens: >
    select i as pen_id, nth(i, ['North Sound', 'Outer Skerry']) as site, 'smolt' as stage, 90000 + rnd(i, 's', 40) * 1000 as fish_stocked,
    moment($day, i) as updated_at, $at as received_at from ids($n, 8) where $n = 1
  farm.mortalities: >
    select i as count_id, 1 + i % 8 as pen_id, $day as counted_on, 5 + rnd(i, 'm', 40) as dead_fish,
    'morts_$ymd.csv' as file_name, $at as received_at from ids($n, 8)
  farm.harvests: >
    select i as harvest_id, 1 + i % 8 as pen_id, $day as harvested_on, 1000 + rnd(i, 'h', 500) as fish,
    (1000 + rnd(i, 'h', 500)) * (4.6 + rnd(i, 'w', 9) / 10) as live_weight_kg, 'plant_$ymd.csv' as file_name, $at as received_at from ids($n, 6)
  barge.feedings: >
    select i as feeding_id, 1 + i % 8 as pen_id, moment($day, i) as fed_at, pick(i, ['P6', 'P9']) as pellet, 200 + rnd(i, 'k', 150) as feed_kg,
    'feed_$ymd.csv' as file_name, $at as received_at from ids($n, 24)
  barge.readings: >
    select i as reading_id, 1 + i % 8 as pen_id, moment($day, i) as read_at, 6 + rnd(i, 't', 25) / 10 as water_c, 85 + rnd(i, 'o', 12) as oxygen_pct,
    'probes_$ymd.json' as file_name, $at as received_at from ids($n, 32)
files:
  seeds/feed_prices.csv: |
    pellet,valid_from,valid_to,price_per_kg
    P6,2025-01-01,2025-12-31,1.62
    P9,2025-01-01,2025-03-09,1.48
    P9,2025-03-09,2025-12-31,1.55
  snapshots/pen_history.sql: |
    {% snapshot pen_history %}
    {{ config(unique_key='pen_id', strategy='timestamp', updated_at='updated_at') }}
    select pen_id, site, stage, fish_stocked, updated_at from @farm.pens
    {% endsnapshot %}
  models/clean/feedings.sql: |
    select feeding_id
         , pen_id
         , fed_at::date as fed_on
         , pellet
         , feed_kg
         , received_at
      from @barge.feedings
  models/clean/mortalities.sql: |
    select count_id
         , pen_id
         , counted_on
         , dead_fish
      from @farm.mortalities
  models/production/pens.sql: |
    select pen_id
         , site
         , stage
         , fish_stocked
      from @pen_history
     where dbt_valid_to is null
  models/production/daily_feed.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['pen_id', 'fed_on']) }}
    select pen_id
         , fed_on
         , sum(feed_kg) as feed_kg
         , max(received_at) as received_at
      from @feedings
    {% if is_incremental() %}
     where received_at > (select max(received_at) from {{ this }})
    {% endif %}
     group by all
  models/production/daily_water.sql: |
    select pen_id
         , read_at::date as read_on
         , avg(water_c) as water_c
         , min(oxygen_pct) as lowest_oxygen_pct
      from @barge.readings
     group by all
  models/production/pen_days.sql: |
    select feed.pen_id
         , feed.fed_on as farm_day
         , feed.feed_kg
         , water.water_c
         , coalesce(losses.dead_fish, 0) as dead_fish
      from @daily_feed as feed
      left join @daily_water as water
        on water.pen_id = feed.pen_id and water.read_on = feed.fed_on
      left join (select pen_id, counted_on, sum(dead_fish) as dead_fish from @mortalities group by all) as losses
        on losses.pen_id = feed.pen_id and losses.counted_on = feed.fed_on
  models/production/feed_costs.sql: |
    select feeding_id
         , pen_id
         , fed_on
         , feed_kg * price_per_kg as cost
      from @feedings as fed
      left join @feed_prices as prices
        on prices.pellet = fed.pellet and fed.fed_on >= prices.valid_from and fed.fed_on < prices.valid_to
  models/production/harvest_yield.sql: |
    select harvest_id
         , pen_id
         , site
         , harvested_on
         , live_weight_kg / fish as kg_per_fish
      from @farm.harvests
      join @pens using (pen_id)
  tests/daily_feed_adds_up.sql: |
    select pen_id, fed_on, fed.feed_kg as fed_kg, daily.feed_kg as reported_kg
      from (select pen_id, fed_on, sum(feed_kg) as feed_kg from @feedings group by all) as fed
      left join @daily_feed as daily using (pen_id, fed_on)
     where fed.feed_kg is distinct from daily.feed_kg
  tests/pens_are_current.sql: |
    select pen_id, register.stage as registered, pens.stage as reported
      from @farm.pens as register
      join @pens as pens using (pen_id)
     where register.stage <> pens.stage
tests:
  mortalities: {count_id: [unique]}
  pens: {pen_id: [unique]}
  pen_days: {water_c: [not_null, {range: [0, 22]}], dead_fish: [{range: [0, 2000]}]}
  feed_costs: {feeding_id: [unique], cost: [not_null]}
  harvest_yield: {kg_per_fish: [{range: [2, 9]}]}
cases:
  Two pens change stage in the register, and their time of update stays as it was:
    steps: ["update farm.pens set stage = 'grower', received_at = $at where pen_id in (3, 6)"]
    red: pens_are_current
    expect: [farm.pens pen_history / data logic configuration / snapshot-updated-at]
  The day's counts of dead fish come as negative stock movements:
    steps: [update farm.mortalities set dead_fish = -dead_fish where received_at = $at]
    red: pen_days.dead_fish
    expect: [farm.mortalities / data / sign-flip]
  A failed probe reports -999, beside a harmless commit to the model that averages it:
    steps:
      - update barge.readings set water_c = -999 where received_at = $at and pen_id = 5 and reading_id > 200
      - {commit: Count the readings, edit: {daily_water: ["as lowest_oxygen_pct", "as lowest_oxygen_pct\n     , count(*) as readings"]}}
    red: pen_days.water_c
    expect: [barge.readings / data / bad-value-in-source]
  Yesterday's last feedings come with today's file, and replace the totals of their days:
    steps:
      - insert into barge.feedings select 900 + range, 2 + range, $day - 1 + interval '21 hours 50 minutes', 'P6', 230 + range * 15, 'feed_$ymd.csv', $at from range(3)
    red: daily_feed_adds_up
    expect: [{is: daily_feed / logic configuration / partial-increment, trigger: barge.feedings}]
  A commit joins prices with between, so the day on which a price changes has two:
    steps:
      - commit: Shorten the price join
        edit: {feed_costs: ["fed.fed_on >= prices.valid_from and fed.fed_on < prices.valid_to", "fed.fed_on between prices.valid_from and prices.valid_to"]}
    red: feed_costs.feeding_id
    expect: [feed_costs / logic / code-change date-boundary join-fan-out]
  One site's probes send nothing for the day:
    steps: [delete from barge.readings where received_at = $at and pen_id % 2 = 0]
    red: pen_days.water_c
    expect: [barge.readings / data / missing-data late-data missing-parent]
  A commit adds a column to an incremental model that ignores new columns, and reads it below:
    steps:
      - commit: Count the meals of each day
        edit:
          daily_feed: ["as feed_kg", "as feed_kg\n     , count(*) as meals"]
          pen_days: [", feed.feed_kg", ", feed.feed_kg\n     , feed.meals"]
    red: pen_days
    expect: [daily_feed / logic configuration / outdated-table code-change bad-configuration merge-setting schema-change]
  The plant reports weights in grams, and an old file of counts is loaded again, with no run on record:
    record: false
    steps:
      - update farm.harvests set live_weight_kg = live_weight_kg * 1000 where received_at = $at
      - insert into farm.mortalities select * replace ($at as received_at) from farm.mortalities where counted_on = $day - 2
    red: harvest_yield.kg_per_fish mortalities.count_id
    expect:
      - farm.harvests / data / unit-change
      - farm.mortalities / data / redelivered-batch duplicate-in-source
  A feed code arrives in lower case with a trailing space, and finds no price:
    steps: ["update barge.feedings set pellet = lower(pellet) || ' ' where received_at = $at and pen_id % 2 = 1"]
    red: feed_costs.cost
    expect: [barge.feedings / data / bad-value-in-source]
  A model has always read every version of the snapshot, and two pens change for the first time:
    from_start: {edit: {pens: ["\n where dbt_valid_to is null", ""]}}
    steps:
      - update farm.pens set fish_stocked = fish_stocked - 1500, updated_at = $day + interval 15 hour, received_at = $at where pen_id in (2, 7)
    red: pens.pen_id
    expect: [{is: pens / logic / * -snapshot-damaged -overlapping-runs -code-change -outdated-table, trigger: farm.pens}]
