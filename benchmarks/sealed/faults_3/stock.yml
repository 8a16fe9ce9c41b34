builds: [4, 5, 6]
config: |
  models: {+materialized: table}
sources: {wms: {loaded_at_field: _ingested_at, meta: {rca: {source_ref: [_topic_batch]}}}}
tables:
  wms.item_changes: >
    select $n * 100 + i as lsn, case when $n = 1 then 'c' else 'u' end as op, code('SKU-', i) as sku, nth(i, ['tools', 'garden', 'paint']) as category,
    nth(i, [1, 6, 12]) as pack_size, (3 + rnd(i, $n, 900) / 100)::decimal(10, 2) as unit_cost, $n as _topic_batch, $at as _ingested_at
    from range(1, 13) r(i) where $n = 1 or i % 5 = $n % 5
  wms.movements: >
    select i as movement_id, code('SKU-', 1 + i % 12) as sku, nth(i, ['A1', 'B2']) as bin_code, case when (i - 1) % 24 < 12 then 'receipt' else 'pick' end as kind,
    case when (i - 1) % 24 < 12 then 20 + rnd(i, 'q', 10) else 5 + rnd(i, 'q', 10) end as quantity, $day + to_minutes(400 + (i - 1) % 24 * 25) as moved_at,
    $n as _topic_batch, $at as _ingested_at from ids($n, 24)
  wms.bins: >
    select b as bin_code, z as zone, 1 as _topic_batch, $at as _ingested_at from (values ('A1', 'ambient'), ('B2', 'outdoor'), ('C3', 'ambient')) v(b, z) where $n = 1
files:
  packages.yml: "packages:\n  - local: ../dbt-rca"
  models/items.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='sku') }}
    select distinct on (sku) sku, category, pack_size, unit_cost, op = 'd' as is_deleted, lsn
    from @wms.item_changes
    {% if is_incremental() %} where lsn > (select max(lsn) from {{ this }}) {% endif %}
    order by sku, lsn desc
  models/moves.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    select movement_id, sku, bin_code, moved_at, _ingested_at,
        quantity * case kind when 'receipt' then 1 when 'pick' then -1 end as delta
    from @wms.movements
    {% if is_incremental() %} where _ingested_at > (select max(_ingested_at) from {{ this }}) {% endif %}
  models/on_hand.sql: |
    select sku, bin_code, sum(delta) as units from @moves group by sku, bin_code
  models/valuation.sql: |
    select h.sku, h.bin_code, h.units, i.category, h.units * i.unit_cost as stock_value
    from @on_hand h
    left join (select * from @items where not is_deleted) i on i.sku = h.sku
  snapshots/item_costs.sql: |
    {% snapshot item_costs %}
    {{ config(unique_key='sku', strategy='check', check_cols=['unit_cost', 'category']) }}
    select sku, category, pack_size, unit_cost from @items
    {% endsnapshot %}
  tests/snapshot_is_current.sql: |
    select sku, category, pack_size, unit_cost from @items
    except
    select sku, category, pack_size, unit_cost from @item_costs where dbt_valid_to is null
  tests/items_follow_the_log.sql: |
    select l.sku
    from (select sku, arg_max(unit_cost, lsn) as unit_cost from @wms.item_changes group by sku) l
    left join @items i on i.sku = l.sku
    where i.unit_cost is distinct from l.unit_cost
tests:
  wms.item_changes: {lsn: [unique], op: [{in: [c, u, d]}]}
  wms.movements: {kind: [{in: [receipt, pick, return]}]}
  items: {sku: [unique], category: [{in: [tools, garden, paint]}]}
  moves: {_: [{test: dbt_rca.duplicates, key: movement_id}, {rows_of: "@wms.movements"}], delta: [not_null]}
  on_hand: {units: [{range: [0, 1000]}]}
  valuation: {_: [{key: [sku, bin_code]}], stock_value: [{test: not_null, limit: 5}]}
cases:
  The consumer rewinds and replays the tail of the previous batch:
    steps: ["insert into wms.movements select * replace ($n as _topic_batch, $at as _ingested_at) from wms.movements where movement_id between 138 and 144"]
    red: moves
    expect: [wms.movements / data / redelivered-batch duplicate-in-source]
  A scanner puts a barcode in the quantity of one pick:
    record: false
    steps: ["update wms.movements set quantity = 40123455 where movement_id = 160"]
    red: on_hand.units
    expect: [wms.movements / data / bad-value-in-source]
  The first returns, a kind that the source's test lists, get no sign:
    steps: ["update wms.movements set kind = 'return' where movement_id in (158, 161, 167)"]
    red: moves.delta
    expect: [{is: moves / logic / unhandled-case, trigger: wms.movements}]
  The snapshot does not watch the pack size, and a supplier changes it:
    steps: ["insert into wms.item_changes select * replace (790 as lsn, 'u' as op, 24 as pack_size, $n as _topic_batch, $at as _ingested_at) from wms.item_changes where lsn = 404"]
    red: snapshot_is_current
    expect: [{is: item_costs / logic configuration / *, trigger: wms.item_changes}]
  A commit lists the columns that the merge updates, and forgets the cost:
    steps: [{commit: Update only what changes, edit: {items: ["unique_key='sku'", "unique_key='sku', merge_update_columns=['category', 'pack_size', 'is_deleted', 'lsn']"]}}]
    red: items_follow_the_log
    expect: [items / logic configuration / *]
  A build runs in the middle of a load, and the rest of it has the same load time:
    steps:
      - create table wms.held as from wms.movements where movement_id > 160; delete from wms.movements where movement_id > 160
      - build
      - insert into wms.movements from wms.held; drop table wms.held
      - load
    red: moves
    expect: [moves / logic configuration / *]
  A commit joins the bins a second time, by zone:
    steps:
      - commit: Value stock by zone
        edit: {valuation: ["i.category,", "i.category, z.zone,", "on i.sku = h.sku", "on i.sku = h.sku\nleft join @wms.bins b on b.bin_code = h.bin_code\nleft join @wms.bins z on z.zone = b.zone"]}
    red: valuation
    expect: [valuation / logic / code-change join-fan-out]
  A sound commit adds the zone with a test, and that day a receipt names no bin:
    steps:
      - update wms.movements set bin_code = null where movement_id = 150
      - commit: Add the zone to the valuation
        edit: {valuation: ["i.category,", "i.category, b.zone,", "on i.sku = h.sku", "on i.sku = h.sku\nleft join @wms.bins b on b.bin_code = h.bin_code"]}
        tests: {valuation: {zone: [not_null]}}
    red: valuation.zone
    expect: [{is: wms.movements / data / null-in-source, trigger: commit}]
  An item's category arrives as a code, while the day's receipts come negative:
    steps:
      - update wms.item_changes set category = 'CAT_07' where lsn = 707
      - update wms.movements set quantity = -quantity where _topic_batch = $n and kind = 'receipt'
    from_start: {tests: {moves: {delta: [not_null, {range: [-19, 100]}]}}}
    red: items.category moves.delta
    expect: [wms.item_changes / data / bad-value-in-source, wms.movements / data / sign-flip bad-value-in-source]
  A scanner sends codes in lower case, beside a bin that is listed twice and read by nothing:
    steps:
      - update wms.movements set sku = lower(sku) where movement_id in (147, 151)
      - insert into wms.bins values ('C3', 'ambient', $n, $at)
    red: valuation.stock_value
    expect: [wms.movements / data / bad-value-in-source]
