builds: [5, 6]
sources: {raw: {loaded_at_field: loaded_at}}
tables:
  raw.tickets: select i as id, moment($day, i) as opened_at, 'open' as state, $at as loaded_at from ids($n, 8)
  raw.parcels: select i as id, 100 + rnd(i, 'g', 900) as grams, pick(i, ['dhl', 'ups']) as carrier, $at as loaded_at from ids($n, 8)
  raw.clicks: >
    select i as click_id, (i - 1) // 4 as visit_id, $day + to_hours(8 + (i - 1) % 16 // 4 * 3) + to_minutes((i - 1) % 4 * 5) as clicked_at,
    $at as loaded_at from ids($n, 16)
  raw.sales: select i as sale_id, $day as sold_on, 5 + rnd(i, 'a', 90) as amount, $at as loaded_at from ids($n, 8)
files:
  models/tickets.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='id',
              incremental_predicates=["opened_at >= date '2025-03-06'"]) }}
    select * from @raw.tickets
    {% if is_incremental() %} where loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}
  models/parcels.sql: |
    {{ config(materialized='incremental', unique_key='id', on_schema_change='append_new_columns') }}
    select id, grams, loaded_at from @raw.parcels
    {% if is_incremental() %} where loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}
  models/visits.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='visit_id') }}
    select visit_id, min(clicked_at) as started_at, max(clicked_at) as ended_at, count(*) as clicks
    from @raw.clicks
    {% if is_incremental() %}
    where clicked_at >= (select max(ended_at) - interval 90 minute from {{ this }})
    {% endif %}
    group by visit_id
  models/sales.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='sold_on') }}
    select * from @raw.sales
    {% if is_incremental() %} where loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}
  tests/no_click_before_its_visit.sql: select c.* from @raw.clicks c join @visits v using (visit_id) where c.clicked_at < v.started_at
  tests/every_sale_is_kept.sql: select sale_id from @raw.sales where sale_id not in (select sale_id from @sales)
tests:
  tickets: {id: [unique]}
  parcels: {id: [unique]}
  visits: {visit_id: [unique]}
cases:
  Report 1. A predicate hides three updated old tickets from the delete:
    steps: ["update raw.tickets set state = 'closed', loaded_at = $at where id in (2, 5, 11)"]
    red: tickets.id
    expect: [tickets / logic configuration / * -outdated-table]
  Report 2. A new column is not filled for old rows:
    steps:
      - {commit: Add the carrier, edit: {parcels: ["grams,", "grams, carrier,"]}, tests: {parcels: {carrier: [not_null]}}}
    red: parcels.carrier
    expect: [parcels / logic configuration / *]
  Report 3. The edge of the lookback falls inside a visit:
    steps:
      - insert into raw.clicks values (900, 900, $day + interval '18 hours 37 minutes', $at)
      - build
      - load
    red: no_click_before_its_visit
    expect: [visits / logic configuration / * -late-rows-behind-watermark -wrong-watermark-column -watermark-gap]
  Report 4. Two late rows replace their whole day:
    steps: ["insert into raw.sales values (901, $day - 4, 20, $at), (902, $day - 4, 35, $at)"]
    red: every_sale_is_kept
    expect: [{is: sales / logic configuration / * -late-rows-behind-watermark -watermark-gap, trigger: raw.sales}]
