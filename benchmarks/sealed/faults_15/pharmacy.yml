# An online pharmacy: staging views, chains of CTEs, lower case. The cases are model-labelled.
config: |
  models:
    pharmacy:
      staging: {+materialized: view}
      intermediate: {+materialized: ephemeral}
      marts: {+materialized: table}
sources: {raw: {loaded_at_field: loaded_at}}
tables:
  raw.patients: >
    select i as id, nth(i, ['LON', 'MID', 'NTH', 'SCO', 'WAL']) as region_code, i % 7 <> 0 as accepts_marketing,
    moment($day, i) as registered_at, 'patients_$ymd.csv' as file_name, $at as loaded_at from ids($n, 12)
  raw.products: >
    select i as id, code('Medicine ', i) as name, nth(i, ['POM', 'P', 'GSL']) as legal_class,
    'products_$ymd.csv' as file_name, $at as loaded_at from ids($n, 24) where $n = 1
  raw.orders: >
    select i as id, 1 + rnd(i, 'patient', $n * 12) as patient_id, pick(i, ['web', 'web', 'app', 'phone']) as channel,
    pick(i, ['dispensed', 'dispensed', 'dispensed', 'checking', 'on_hold']) as status, moment($day, i) as ordered_at,
    'orders_$ymd.csv' as file_name, $at as loaded_at from ids($n, 40)
  raw.order_lines: >
    select i as id, (i + 1) // 2 as order_id, 1 + rnd(i, 'product', 24) as product_id, 1 + rnd(i, 'q', 3) as packs,
    400 + rnd(i, 'p', 2600) as pack_price_pence, 'lines_$ymd.csv' as file_name, $at as loaded_at from ids($n, 80)
  raw.payments: >
    select 'pay_' || token(i) as id, i as order_id, pick(i, ['card', 'card', 'wallet']) as method,
    round(((1 + rnd(2 * i, 'q', 3)) * (400 + rnd(2 * i, 'p', 2600))
    + (1 + rnd(2 * i - 1, 'q', 3)) * (400 + rnd(2 * i - 1, 'p', 2600))) / 100, 2)::decimal(12, 2) as amount,
    'payments_$ymd.json' as file_name, $at as loaded_at from ids($n, 40)
  raw.shipments: >
    select code('SH', i) as id, i as order_id, pick(i, ['post', 'courier']) as carrier, token(i + 9000) as tracking_no,
    (80 + rnd(i, 'g', 850))::varchar as weight_g, 'shipments_$ymd.csv' as file_name, $at as loaded_at
    from ids($n, 40) where i % 5 <> 0
files:
  seeds/regions.csv: |
    region_code,region_name,hub
    LON,London,Croydon
    MID,Midlands,Leicester
    NTH,North,Leeds
    SCO,Scotland,Leeds
    WAL,Wales,Leicester
  models/staging/stg_patients.sql: |
    with source as (select * from @raw.patients)
    select id as patient_id, region_code, accepts_marketing, registered_at
    from source
  models/staging/stg_products.sql: |
    with source as (select * from @raw.products)
    select id as product_id, name as product_name, legal_class = 'POM' as needs_prescription
    from source
  models/staging/stg_orders.sql: |
    with source as (select * from @raw.orders),
    renamed as (
        select id as order_id, patient_id, channel, status, ordered_at, cast(ordered_at as date) as order_date
        from source
    )
    select * from renamed
  models/staging/stg_order_lines.sql: |
    with source as (select * from @raw.order_lines),
    renamed as (
        select
            id as line_id,
            order_id,
            product_id,
            packs,
            cast(packs * pack_price_pence / 100 as decimal(12, 2)) as line_total,
            loaded_at
        from source
    )
    select * from renamed
  models/staging/stg_payments.sql: |
    with source as (select * from @raw.payments)
    select id as payment_id, order_id, method as payment_method, amount as amount_paid
    from source
  models/staging/stg_shipments.sql: |
    with source as (select * from @raw.shipments)
    select id as shipment_id, order_id, carrier, tracking_no, cast(weight_g as integer) as weight_grams
    from source
  models/intermediate/int_order_totals.sql: |
    select order_id, count(*) as line_count, sum(line_total) as goods_total
    from @stg_order_lines
    group by order_id
  models/marts/dim_patients.sql: |
    with patients as (select * from @stg_patients),
    regions as (select * from @regions),
    final as (
        select patients.patient_id, patients.registered_at, regions.region_name, regions.hub
        from patients
        left join regions on patients.region_code = regions.region_code
    )
    select * from final
  models/marts/fct_orders.sql: |
    with orders as (select * from @stg_orders),
    totals as (select * from @int_order_totals),
    payments as (select * from @stg_payments),
    final as (
        select
            orders.order_id,
            orders.patient_id,
            orders.order_date,
            orders.channel,
            orders.status,
            totals.goods_total,
            payments.amount_paid
        from orders
        left join totals on orders.order_id = totals.order_id
        left join payments on orders.order_id = payments.order_id
    )
    select * from final
  models/marts/fct_dispensed_lines.sql: |
    {{ config(materialized='incremental', unique_key='line_id', incremental_strategy='delete+insert') }}
    with lines as (
        select * from @stg_order_lines
        {% if is_incremental() %}
        where loaded_at >= (select max(loaded_at) from {{ this }})
        {% endif %}
    ),
    products as (select * from @stg_products)
    select lines.*, products.product_name, products.needs_prescription
    from lines
    left join products on lines.product_id = products.product_id
  models/marts/fct_shipments.sql: |
    with shipments as (select * from @stg_shipments)
    select
        shipment_id,
        order_id,
        carrier,
        tracking_no,
        case when weight_grams <= 750 then 'large_letter' else 'parcel' end as postage_band
    from shipments
  models/marts/rpt_daily_sales.sql: |
    with orders as (select * from @fct_orders)
    select order_date, channel, count(*) as orders, sum(goods_total) as sales
    from orders
    group by 1, 2
  tests/orders_are_paid_in_full.sql: |
    select order_id, max(goods_total) as goods_total, sum(amount_paid) as amount_paid
    from @fct_orders
    group by order_id
    having abs(max(goods_total) - sum(amount_paid)) > 0.01
tests:
  stg_orders: {order_id: [unique], patient_id: [not_null], status: [{in: [dispensed, checking, on_hold, cancelled]}]}
  stg_payments: {payment_id: [unique]}
  dim_patients: {patient_id: [unique], region_name: [not_null]}
  fct_orders: {order_id: [unique], goods_total: [not_null], patient_id: [{to: dim_patients.patient_id}]}
  fct_dispensed_lines: {line_id: [unique], product_name: [not_null]}
  fct_shipments: {shipment_id: [unique], postage_band: [not_null]}
cases:
  The export of the day before is sent again under a new name:
    steps:
      - >
        insert into raw.orders select * replace ('orders_20250308_retry.csv' as file_name, $at + interval 20 minute as loaded_at)
        from raw.orders where file_name = 'orders_20250308.csv'
    red: stg_orders.order_id
    expect: [raw.orders / data / redelivered-batch duplicate-in-source]
  Wallet payments arrive in pence:
    steps: ["update raw.payments set amount = amount * 100 where method = 'wallet' and loaded_at = $at"]
    red: orders_are_paid_in_full
    expect: [raw.payments / data / unit-change]
  The file of order lines is cut short:
    steps: ["delete from raw.order_lines where id > 504"]
    red: fct_orders.goods_total
    expect: [raw.order_lines / data / missing-data late-data missing-parent]
  A commit joins the lines to the orders to flag bulk packs:
    steps:
      - commit: Flag orders with several packs of one medicine
        edit:
          fct_orders:
            - "final as ("
            - "lines as (select * from @stg_order_lines),\nfinal as ("
            - "orders.status,"
            - "orders.status,\n        lines.packs > 1 as has_bulk_line,"
            - "left join payments"
            - "left join lines on orders.order_id = lines.order_id\n    left join payments"
    red: fct_orders.order_id orders_are_paid_in_full
    expect: [fct_orders / logic / code-change join-fan-out wrong-grain]
  Gift cards start, and an order can have two payments that add up to its total:
    steps:
      - update raw.payments set amount = amount - 5 where order_id in (244, 251, 263, 277)
      - >
        insert into raw.payments select * replace ('pay_' || token(order_id + 5000) as id, 'gift_card' as method, 5 as amount)
        from raw.payments where order_id in (244, 251, 263, 277)
    red: fct_orders.order_id
    expect: [{is: fct_orders / logic / join-fan-out wrong-grain, trigger: raw.payments}]
  The carrier feed renames a column:
    steps: [alter table raw.shipments rename tracking_no to tracking_number]
    red: stg_shipments
    expect: [raw.shipments / data / schema-change]
  App orders lose their patient, on the day of a harmless commit to the same model:
    steps:
      - update raw.orders set patient_id = null where channel = 'app' and loaded_at = $at
      - commit: Add the hour of the order
        edit: {stg_orders: ["as order_date", "as order_date,\n        hour(ordered_at) as order_hour"]}
    red: stg_orders.patient_id
    expect: [raw.orders / data / null-in-source]
  A status arrives in capitals, with no run on record:
    record: false
    steps: ["update raw.orders set status = 'DISPENSED' where status = 'dispensed' and channel <> 'web' and loaded_at = $at"]
    red: stg_orders.status
    expect: [raw.orders / data / bad-value-in-source]
  A commit switches to append and keeps the inclusive watermark:
    steps:
      - commit: Append dispensed lines, which never change
        edit: {fct_dispensed_lines: ["unique_key='line_id', incremental_strategy='delete+insert'", "incremental_strategy='append'"]}
    red: fct_dispensed_lines.line_id
    expect: [fct_dispensed_lines / logic configuration / code-change watermark-overlap missing-unique-key merge-setting]
  A region gets a new hub in the seed, and its old row stays:
    steps:
      - {commit: Serve Scotland from Livingston, edit: {regions: ["WAL,", "SCO,Scotland,Livingston\nWAL,"]}}
    red: dim_patients.patient_id
    expect: [regions / data logic configuration / duplicate-lookup-row duplicate-in-source code-change]
  Weights arrive with their unit, and a commit drops patients who refuse marketing:
    steps:
      - update raw.shipments set weight_g = weight_g || ' g' where carrier = 'courier' and loaded_at = $at
      - commit: Respect marketing opt-outs
        edit: {stg_patients: ["from source", "from source\nwhere accepts_marketing"]}
    red: fct_shipments fct_orders.patient_id
    expect:
      - raw.shipments / data / unparsable-value bad-value-in-source
      - stg_patients / logic / code-change rows-dropped
