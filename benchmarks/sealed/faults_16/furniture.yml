# A furniture retailer's deliveries and returns. Lower-case SQL in CTEs, with staging views.
config: |
  models:
    furniture:
      staging: {+materialized: view}
      marts: {+materialized: table}
sources: {shop: {loaded_at_field: loaded_at}, fleet: {loaded_at_field: loaded_at}}
tables:
  shop.products: >
    select code('F', i) as sku, nth(i, ['sofa', 'bed', 'table', 'wardrobe']) as category,
    12 + rnd(i, 'kg', 70) as weight_kg, 'catalogue_$ymd.csv' as file_name, $at as loaded_at from ids($n, 20) where $n = 1
  shop.orders: >
    select i as order_id, 1 + rnd(i, 'c', 500) as customer_id, moment($day, i) as ordered_at,
    pick(i, ['LS', 'M', 'B', 'NE']) as postcode_area, pick(i, ['web', 'store', 'phone']) as channel,
    'orders_$ymd.csv' as file_name, $at as loaded_at from ids($n, 30)
  shop.order_lines: >
    select i as line_id, (i + 1) // 2 as order_id, code('F', 1 + rnd(i, 's', 20)) as sku, 1 + rnd(i, 'q', 3) as quantity,
    (200 + rnd(i, 'p', 700))::decimal(12, 2) as unit_price, 'lines_$ymd.csv' as file_name, $at as loaded_at from ids($n, 60)
  shop.returns: >
    select i as return_id, i * 10 as line_id, pick(i, ['damaged', 'wrong_size', 'changed_mind']) as reason,
    (40 + rnd(i, 'r', 150))::decimal(12, 2) as refund_amount, $day as returned_on,
    'returns_$ymd.csv' as file_name, $at as loaded_at from ids($n, 6)
  fleet.deliveries: >
    select i as delivery_id, i as order_id, nth(i, ['northhaul', 'twoman']) as carrier,
    pick(i, ['delivered', 'delivered', 'delivered', 'refused']) as status, $day as delivered_on,
    (20 + rnd(i, 'f', 40)) || '.50' as fee, carrier || '_$ymd.csv' as file_name, $at as loaded_at from ids($n, 30)
files:
  seeds/delivery_zones.csv: "postcode_area,depot\nLS,Leeds\nM,Manchester\nB,Birmingham\nNE,Leeds\n"
  macros/net_of_vat.sql: |
    {% macro net_of_vat(amount) %}round({{ amount }} / 1.2, 2){% endmacro %}
  models/staging/stg_products.sql: |
    with source as (select * from @shop.products)
    select sku, category, weight_kg from source
  models/staging/stg_orders.sql: |
    with source as (select * from @shop.orders)
    select order_id, customer_id, ordered_at, upper(postcode_area) as postcode_area, channel from source
  models/staging/stg_order_lines.sql: |
    with source as (select * from @shop.order_lines)
    select line_id, order_id, sku, quantity, unit_price, quantity * unit_price as gross_amount from source
  models/staging/stg_returns.sql: |
    with source as (select * from @shop.returns)
    select return_id, line_id, reason, refund_amount, returned_on from source
  models/staging/stg_deliveries.sql: |
    with source as (select * from @fleet.deliveries)
    select delivery_id, order_id, carrier, status, delivered_on, cast(fee as decimal(10, 2)) as fee from source
  models/marts/fct_order_lines.sql: |
    with lines as (select * from @stg_order_lines),
    products as (select * from @stg_products),
    returned as (select * from @stg_returns)
    select
        lines.line_id,
        lines.order_id,
        products.category,
        lines.quantity * products.weight_kg as weight_kg,
        lines.gross_amount,
        {{ net_of_vat('lines.gross_amount') }} as net_amount,
        coalesce(returned.refund_amount, 0) as refund_amount
    from lines
    left join products on lines.sku = products.sku
    left join returned on lines.line_id = returned.line_id
  models/marts/fct_orders.sql: |
    with orders as (select * from @stg_orders),
    totals as (
        select order_id, sum(gross_amount) as gross_amount, sum(weight_kg) as weight_kg
        from @fct_order_lines
        group by order_id
    )
    select orders.order_id, orders.customer_id, orders.postcode_area, orders.channel, totals.gross_amount, totals.weight_kg
    from orders
    left join totals on orders.order_id = totals.order_id
  models/marts/fct_deliveries.sql: |
    with deliveries as (select * from @stg_deliveries),
    orders as (select * from @fct_orders),
    zones as (select * from @delivery_zones)
    select
        deliveries.delivery_id,
        deliveries.carrier,
        deliveries.status,
        deliveries.delivered_on,
        deliveries.fee,
        orders.weight_kg,
        zones.depot
    from deliveries
    inner join orders on deliveries.order_id = orders.order_id
    left join zones on orders.postcode_area = zones.postcode_area
  models/marts/depot_days.sql: |
    with deliveries as (select * from @fct_deliveries)
    select depot, delivered_on, count(*) as drops, sum(fee) as fees, sum(weight_kg) as weight_kg
    from deliveries
    group by depot, delivered_on
  models/marts/return_reasons.sql: |
    with returned as (select * from @stg_returns)
    select reason, count(*) as return_count, sum(refund_amount) as refunded
    from returned
    group by reason
tests:
  stg_orders: {order_id: [unique]}
  stg_returns: {return_id: [unique]}
  fct_order_lines: {line_id: [unique], _: [{holds: net_amount <= gross_amount}]}
  fct_orders: {customer_id: [not_null], gross_amount: [not_null, {range: [0, 12000]}]}
  fct_deliveries: {delivery_id: [unique], depot: [not_null], status: [{in: [delivered, refused]}]}
  return_reasons: {refunded: [not_null]}
cases:
  A carrier sends yesterday's file again under a new name:
    steps:
      - >
        insert into fleet.deliveries select * replace ('twoman_' || '$ymd' || '_retry.csv' as file_name, $at as loaded_at)
        from fleet.deliveries where carrier = 'twoman' and delivered_on = $day - 1
    red: fct_deliveries.delivery_id
    expect: [fleet.deliveries / data / redelivered-batch duplicate-in-source]
  The day's prices arrive in pence, beside a harmless commit:
    steps:
      - update shop.order_lines set unit_price = unit_price * 100 where loaded_at = $at
      - {commit: Add the order time to the orders mart, edit: {fct_orders: ["orders.channel,", "orders.channel, orders.ordered_at,"]}}
    red: fct_orders.gross_amount
    expect: [shop.order_lines / data / unit-change]
  The file of order lines is cut off after a third:
    steps: ["delete from shop.order_lines where line_id > $n * 60 - 40"]
    red: fct_orders.gross_amount
    expect: [shop.order_lines / data / missing-data missing-parent late-data]
  A line is refunded in two parts, and the join expects one return a line:
    steps:
      - insert into shop.returns values (901, 120, 'damaged', 25, $day, 'returns_$ymd.csv', $at), (902, 250, 'damaged', 30, $day, 'returns_$ymd.csv', $at)
    red: fct_order_lines.line_id
    expect:
      - either:
          - fct_order_lines / logic / join-fan-out wrong-grain
          - shop.returns / data / duplicate-lookup-row duplicate-in-source
  A tidied macro multiplies by the tax rate instead of dividing:
    steps:
      - {commit: Take the VAT rate from a var, edit: {net_of_vat: ["/ 1.2", "* (1 + {{ var('vat_rate', 0.2) }})"]}}
    red: fct_order_lines
    expect: [net_of_vat fct_order_lines / logic / code-change wrong-expression]
  An area moves to a new depot, and its old row stays in the seed:
    steps:
      - {commit: Open the Newcastle depot, edit: {delivery_zones: ["NE,Leeds\n", "NE,Leeds\nNE,Newcastle\n"]}}
    red: fct_deliveries.delivery_id
    expect: [delivery_zones / data logic configuration / duplicate-lookup-row duplicate-in-source code-change]
  One carrier writes its fees with a currency sign:
    steps: ["update fleet.deliveries set fee = '£' || fee where carrier = 'northhaul' and loaded_at = $at"]
    red: fct_deliveries
    expect: [fleet.deliveries / data / unparsable-value bad-value-in-source]
  Store orders lose their customer, with no run on record:
    record: false
    steps: ["update shop.orders set customer_id = null where channel = 'store' and loaded_at = $at"]
    red: fct_orders.customer_id
    expect: [shop.orders / data / null-in-source]
  A commit splits the order totals by category, and a harmless one follows:
    steps:
      - commit: Show the category of an order
        edit:
          fct_orders: ["select order_id, sum", "select order_id, category, sum", "group by order_id", "group by order_id, category", "totals.weight_kg", "totals.weight_kg, totals.category"]
      - {commit: Add the mean refund, edit: {return_reasons: ["as refunded", "as refunded, avg(refund_amount) as mean_refund"]}}
    red: fct_deliveries.delivery_id
    expect: [fct_orders / logic / code-change join-fan-out wrong-grain]
  The shop renames a column of its returns:
    steps: [alter table shop.returns rename column reason to reason_code]
    red: stg_returns
    expect: [shop.returns / data / schema-change]
  A carrier respells a status on the day that a commit breaks the returns report:
    steps:
      - update fleet.deliveries set status = 'DELIVERED' where status = 'delivered' and carrier = 'twoman' and loaded_at = $at
      - {commit: Report returns by day, edit: {return_reasons: ["select reason,", "select reason, returned_on,"]}}
    red: fct_deliveries.status return_reasons
    expect:
      - fleet.deliveries / data / bad-value-in-source
      - return_reasons / logic / code-change sql-error code-error
