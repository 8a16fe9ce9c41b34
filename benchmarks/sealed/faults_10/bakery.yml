# A wholesale bakery. Terse DuckDB SQL with using, qualify and group by all, an ephemeral model and a contract.
builds: [9, 10]
config: |
  vars: {vat_rate: 0.2}
  models: {+materialized: table}
sources:
  erp: {loaded_at_field: synced_at}
  plant: {loaded_at_field: synced_at}
tables:
  erp.customers: >
    select i as customer_id, code(nth(i, ['Cafe ', 'Hotel ', 'School ']), i) as name, nth(i, ['north', 'south', 'centre', 'coast']) as route,
    nth(i, [0.00, 0.05, 0.10]) as discount, $at as synced_at from range(1, 21 + $n) t(i) where $n = 1 or i = 20 + $n
  erp.products: >
    select *, 'products_$ymd.csv' as file_name, $at as synced_at
    from (values ('SOUR', 'Sourdough loaf', 'bread', 2.60), ('TIN', 'White tin loaf', 'bread', 1.40), ('BAG', 'Baguette', 'bread', 1.10),
    ('CROI', 'Croissant', 'pastry', 0.70), ('PAIN', 'Pain au chocolat', 'pastry', 0.85), ('BRWN', 'Brownie', 'cake', 1.20)) p(sku, name, family, list_price)
    where $n = 1
  erp.orders: >
    select i as order_id, 1 as revision, 1 + rnd(i, 'customer', 20 + $n) as customer_id, nth(i, ['edi', 'portal', 'phone']) as channel,
    $day as delivery_date, 'confirmed' as status, moment($day - 1, i) as changed_at, 'orders_' || channel || '_$ymd.csv' as file_name, $at as synced_at
    from ids($n, 24)
  erp.order_lines: >
    select order_id * 10 + k as line_id, order_id, nth(order_id + k, ['SOUR', 'TIN', 'BAG', 'CROI', 'PAIN', 'BRWN']) as sku,
    6 * (1 + rnd(order_id, k, 8)) as qty, 'lines_' || channel || '_$ymd.csv' as file_name, $at as synced_at
    from erp.orders, range(1, 5) t(k) where delivery_date = $day and revision = 1 and k <= 2 + rnd(order_id, 'lines', 3)
  plant.bakes: >
    select i as bake_id, nth(i, ['SOUR', 'TIN', 'BAG', 'CROI', 'PAIN', 'BRWN']) as sku, 'oven' || (1 + i // 6 % 3) as oven, $day as baked_on,
    110 + rnd(i, 'units', 40) as units, rnd(i, 'rejects', 8) as rejects, (units * (0.3 + rnd(i, 'dough', 40) / 1000))::decimal(12, 2) as dough_kg,
    oven || '_$ymd.log' as file_name, $at as synced_at from ids($n, 18)
  plant.drops: >
    select 'D' || order_id as drop_id, order_id, 'van' || (1 + customer_id % 4) as van,
    $day + to_minutes(270 + rnd(order_id, 'drop', 200)) as dropped_at, 'vans_$ymd.json' as file_name, $at as synced_at
    from erp.orders where delivery_date = $day and revision = 1 and order_id % 8 > 0
updates: >
  insert into erp.orders select * replace (2 as revision, 'collected' as status, changed_at + interval 40 minute as changed_at)
  from erp.orders where delivery_date = $day and order_id % 8 = 0
files:
  seeds/recipes.csv: |
    sku,flour_g,butter_g
    SOUR,480,0
    TIN,450,15
    BAG,210,0
    CROI,38,21
    PAIN,40,22
    BRWN,12,25
  models/clean/customers.sql: |
    select customer_id, trim(name) as customer, route, discount from @erp.customers
  models/clean/products.sql: |
    {{ config(materialized='ephemeral') }}
    select sku, name as product, family, list_price from @erp.products
  models/clean/orders.sql: |
    -- The ERP sends a row for each revision of an order.
    select order_id, customer_id, channel, delivery_date, status
    from @erp.orders
    qualify rank() over (partition by order_id order by changed_at desc) = 1
  models/clean/bakes.sql: |
    select bake_id, sku, oven, baked_on, units, units - rejects as good_units, dough_kg
    from @plant.bakes
  models/clean/drops.sql: |
    select drop_id, order_id, van, dropped_at, dropped_at::time <= time '07:00' as on_time
    from @plant.drops
  models/sales/sales_lines.sql: |
    select l.line_id, order_id, customer_id, o.delivery_date, sku, p.family, l.qty,
      round(l.qty * p.list_price * (1 - c.discount), 2) as net, l.synced_at
    from @erp.order_lines l
    left join @orders o using (order_id)
    left join @customers c using (customer_id)
    left join @products p using (sku)
  models/sales/invoices.sql: |
    with totals as (
      select order_id, customer_id, delivery_date, sum(net) as net,
        coalesce(sum(net) filter (where family = 'cake'), 0) * {{ var('vat_rate') }} as vat
      from @sales_lines
      group by all
    )
    select order_id::int as order_id, customer_id::int as customer_id, delivery_date,
      net::decimal(12, 2) as net, vat::decimal(12, 2) as vat, (net + vat)::decimal(12, 2) as gross
    from totals
  models/sales/daily_sales.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='delivery_date') }}
    select delivery_date, sum(net) as net,
      {%- for family in ['bread', 'pastry', 'cake'] %}
      sum(if(family = '{{ family }}', qty, 0)) as {{ family }}_units,
      {%- endfor %}
      max(synced_at) as synced_at
    from @sales_lines
    {% if is_incremental() %}where synced_at > (select max(synced_at) from {{ this }}){% endif %}
    group by all
  models/ops/fulfilment.sql: |
    select order_id, o.delivery_date, o.status, c.route, d.van, d.on_time
    from @orders o
    left join @customers c using (customer_id)
    left join @drops d using (order_id)
  models/ops/ingredient_use.sql: |
    select baked_on, sku, sum(b.units * r.flour_g) / 1000 as flour_kg, sum(b.units * r.butter_g) / 1000 as butter_kg
    from @bakes b
    left join @recipes r using (sku)
    group by all
  models/ops/oven_yield.sql: |
    select baked_on, oven, sum(good_units) / sum(units) as yield_rate, sum(dough_kg) / sum(units) as kg_per_unit
    from @bakes
    group by all
  tests/daily_sales_add_up.sql: |
    select delivery_date, d.net, l.net as net_of_lines
    from @daily_sales d
    full join (select delivery_date, sum(net) as net from @sales_lines group by all) l using (delivery_date)
    where d.net is distinct from l.net
tests:
  erp.orders:
    _: [{key: [order_id, revision]}]
    revision: [{set: {description: "Rises with each change. The highest is current."}}]
  customers: {customer_id: [unique]}
  orders: {order_id: [unique], customer_id: [not_null]}
  bakes: {bake_id: [unique]}
  sales_lines: {line_id: [unique], net: [not_null]}
  invoices:
    _: [{set: {config: {contract: {enforced: true}}}}]
    order_id: [{set: {data_type: integer}}, unique]
    customer_id: [{set: {data_type: integer}}]
    delivery_date: [{set: {data_type: date}}]
    net: [{set: {data_type: "decimal(12, 2)"}}]
    vat: [{set: {data_type: "decimal(12, 2)"}}]
    gross: [{set: {data_type: "decimal(12, 2)"}}, {range: [0, 1000]}]
  fulfilment: {_: [{rows_of: "@orders"}]}
  ingredient_use: {flour_kg: [not_null]}
  oven_yield: {yield_rate: [{range: [0.8, 1]}], kg_per_unit: [{range: [0.05, 1]}]}
cases:
  The ERP sends a product again with a new price, beside a harmless commit to the join's model:
    steps:
      - insert into erp.products values ('CROI', 'Croissant', 'pastry', 0.75, 'products_$ymd.csv', $at)
      - commit: Carry the order's channel to its lines
        edit: {sales_lines: ["o.delivery_date,", "o.delivery_date, o.channel,"]}
    red: sales_lines.line_id
    expect: [erp.products / data / duplicate-lookup-row duplicate-in-source redelivered-batch]
  A filter on the outer-joined drops loses the orders that are collected:
    steps:
      - commit: Leave the workshop's van out of fulfilment
        edit: {fulfilment: ["d using (order_id)", "d using (order_id)\nwhere d.van <> 'workshop'"]}
    red: fulfilment
    expect: [fulfilment / logic / code-change rows-dropped]
  The EDI file gives every quantity as negative:
    steps: ["update erp.order_lines set qty = -qty where file_name = 'lines_edi_$ymd.csv'"]
    red: invoices.gross
    expect: [erp.order_lines / data / sign-flip bad-value-in-source]
  Lines added late to earlier orders replace the totals of their whole day:
    steps:
      - >
        insert into erp.order_lines select order_id * 10 + 5, order_id, nth(order_id + 5, ['SOUR', 'TIN', 'BAG', 'CROI', 'PAIN', 'BRWN']), 12, 'lines_phone_$ymd.csv', $at
        from erp.orders where delivery_date = $day - 2 and channel = 'phone' and order_id % 2 = 1
    red: daily_sales_add_up
    expect: [{is: daily_sales / logic configuration / partial-increment merge-setting wrong-grain, trigger: erp.order_lines}]
  A commit adds a column that the contract does not have:
    steps:
      - commit: Give invoices a due date
        edit: {invoices: ["::int as customer_id, delivery_date,", "::int as customer_id, delivery_date, delivery_date + 30 as due_date,"]}
    red: invoices
    expect: [invoices / logic / contract-violation code-change]
  A new loaf is listed and baked, and the recipes lack it:
    steps:
      - insert into erp.products values ('RYE', 'Rye loaf', 'bread', 2.80, 'products_$ymd.csv', $at)
      - insert into plant.bakes values (901, 'RYE', 'oven1', $day, 120, 4, 38.4, 'oven1_$ymd.log', $at), (902, 'RYE', 'oven2', $day, 115, 2, 36.9, 'oven2_$ymd.log', $at)
    red: ingredient_use.flour_kg
    expect: [{is: recipes / data logic / missing-parent missing-data unhandled-case, trigger: plant.bakes}]
  The vans' loader dies while it swaps its table in:
    steps: [alter table plant.drops rename to drops__old]
    red: drops
    expect: [plant.drops / dependency / missing-relation]
  Two revisions of an order share a timestamp, and rank keeps both:
    steps:
      - >
        insert into erp.orders select * replace (2 as revision, 'amended' as status)
        from erp.orders where delivery_date = $day and channel = 'edi' and order_id % 4 = 1
    red: orders.order_id
    expect: [{is: orders / logic / wrong-grain wrong-expression unhandled-case, trigger: erp.orders}]
  With no run on record, one oven logs its dough in grams, and phone orders lose their customer:
    record: false
    steps:
      - update plant.bakes set dough_kg = dough_kg * 1000 where file_name = 'oven2_$ymd.log'
      - update erp.orders set customer_id = null where file_name = 'orders_phone_$ymd.csv' and order_id % 2 = 1
    red: oven_yield.kg_per_unit orders.customer_id
    expect:
      - plant.bakes / data / unit-change
      - erp.orders / data / null-in-source
  With no run on record, an uncommitted edit blanks discounts of zero, which prices are worked out from:
    record: false
    steps:
      - edit: {customers: ["route, discount", "route, nullif(discount, 0) as discount"]}
    red: sales_lines.net
    expect: [customers / logic / code-change wrong-expression]
