builds: [5, 6]
config: |
  models: {+materialized: table}
  vars: {wholesale_discount: 0.25}
sources: {erp: {loaded_at_field: _synced_at}, shop: {loaded_at_field: _synced_at}}
tables:
  erp.products: >
    select code('SKU', i) as sku, nth(i, ['Huila', 'Sidamo', 'Cerrado']) as coffee, 18 + i as list_price,
    'p$n' as batch_id, $at as _synced_at from ids($n, 8) where $n = 1
  erp.cafes: >
    select i as cafe_id, code('Cafe ', i) as cafe_name, pick(i, ['net14', 'net30']) as terms, moment($day, i) as updated_at,
    'c$n' as batch_id, $at as _synced_at from ids($n, 4)
  erp.order_lines: >
    select i as line_id, 1 + rnd(i, 'c', $n * 4) as cafe_id, code('SKU', 1 + rnd(i, 's', 8)) as sku, 2 + rnd(i, 'q', 12) as bags,
    $day as ordered_on, 'l$n' as batch_id, $at as _synced_at from ids($n, 40)
  erp.roasts: >
    select i as roast_id, $day as roasted_on, (30 + rnd(i, 'g', 5))::double as green_kg, (25 + rnd(i, 'g', 5))::double as roasted_kg,
    'r$n' as batch_id, $at as _synced_at from ids($n, 12)
  shop.subscriptions: >
    select i as subscription_id, pick(i, ['weekly', 'monthly']) as cadence, pick(i, ['active', 'active', 'paused', 'cancelled']) as status,
    's$n' as batch_id, $at as _synced_at from ids($n, 20)
  shop.shipments: >
    select 5000 + i as shipment_id, 1 + rnd(i, 'u', $n * 20) as subscription_id, code('SKU', 1 + rnd(i, 's', 8)) as sku,
    1 + rnd(i, 'q', 3) as bags, (18 + rnd(i, 'p', 30))::double as charged, $day as shipped_on,
    'h$n' as batch_id, $at as _synced_at from ids($n, 40)
files:
  seeds/payment_terms.csv: "terms,days_to_pay\nnet14,14\nnet30,30\nnet60,60\n"
  snapshots/cafe_history.sql: |
    {% snapshot cafe_history %}
    {{ config(unique_key='cafe_id', strategy='timestamp', updated_at='updated_at') }}
    SELECT cafe_id, cafe_name, terms, updated_at FROM @erp.cafes
    {% endsnapshot %}
  models/base/products.sql: SELECT p.sku, p.coffee, p.list_price FROM @erp.products p
  models/base/subscriptions.sql: |
    SELECT s.subscription_id
         , s.cadence
         , s.status
         , CASE s.cadence WHEN 'weekly' THEN 52 WHEN 'monthly' THEN 12 END AS boxes_a_year
      FROM @shop.subscriptions s
  models/base/shipments.sql: |
    {{ config(materialized='incremental') }}
    SELECT h.shipment_id, h.subscription_id, h.sku, h.bags, h.charged, h.shipped_on, h._synced_at
      FROM @shop.shipments h
    {% if is_incremental() %}
     WHERE h._synced_at > (SELECT MAX(_synced_at) FROM {{ this }})
    {% endif %}
  models/base/roasts.sql: |
    SELECT r.roast_id, r.roasted_on, r.green_kg, r.roasted_kg
         , r.roasted_kg / r.green_kg AS roast_yield
      FROM @erp.roasts r
  models/core/cafes.sql: |
    SELECT c.cafe_id, c.cafe_name, c.terms, t.days_to_pay
      FROM @cafe_history c
      LEFT JOIN @payment_terms t ON t.terms = c.terms
     WHERE c.dbt_valid_to IS NULL
  models/core/wholesale_lines.sql: |
    SELECT l.line_id, l.cafe_id, l.sku, l.bags, l.ordered_on
         , l.bags * p.list_price * (1 - {{ var('wholesale_discount') }}) AS net_amount
      FROM @erp.order_lines l
      LEFT JOIN @products p ON p.sku = l.sku
  models/core/sales.sql: |
    SELECT 'W' || w.line_id AS sale_id, 'wholesale' AS channel, w.sku, w.ordered_on AS sold_on, w.net_amount AS amount
      FROM @wholesale_lines w
     UNION ALL
    SELECT 'S' || h.shipment_id, 'subscription', h.sku, h.shipped_on, h.charged
      FROM @shipments h
  models/reports/daily_sales.sql: |
    SELECT s.sold_on, s.channel, SUM(s.amount) AS amount
      FROM @sales s
     GROUP BY s.sold_on, s.channel
  models/reports/subscriber_value.sql: |
    SELECT s.subscription_id, s.status, COALESCE(x.spent, 0) AS spent
      FROM @subscriptions s
      LEFT JOIN (SELECT subscription_id, SUM(charged) AS spent FROM @shipments GROUP BY subscription_id) x
        ON x.subscription_id = s.subscription_id
tests:
  subscriptions: {subscription_id: [unique], status: [{in: [active, paused, cancelled]}], boxes_a_year: [not_null]}
  roasts: {roast_yield: [{range: [0.7, 0.95]}]}
  cafes: {cafe_id: [unique], days_to_pay: [not_null]}
  wholesale_lines: {line_id: [unique], net_amount: [not_null]}
  sales: {sale_id: [unique], amount: [{range: [0, 1000]}]}
  subscriber_value: {_: [{rows_of: '@subscriptions'}]}
cases:
  The roaster's scale reports roasted weight in grams:
    steps: ["update erp.roasts set roasted_kg = roasted_kg * 1000 where _synced_at = $at"]
    red: roasts.roast_yield
    expect: [erp.roasts / data / unit-change]
  A price change adds a second row for one product:
    steps: ["insert into erp.products values ('SKU0003', 'Huila', 23, 'p$n', $at)"]
    red: wholesale_lines.line_id
    expect: [erp.products / data / duplicate-lookup-row duplicate-in-source]
  The shop spells cancelled with one l:
    steps: ["update shop.subscriptions set status = 'canceled' where status = 'cancelled' and _synced_at = $at"]
    red: subscriptions.status
    expect: [shop.subscriptions / data / bad-value-in-source]
  The shop starts to sell a fortnightly box:
    steps: ["update shop.subscriptions set cadence = 'fortnightly' where _synced_at = $at and subscription_id % 4 = 0"]
    red: subscriptions.boxes_a_year
    expect: [{is: subscriptions / logic / unhandled-case, trigger: shop.subscriptions}]
  A commit adds a lookback to a model that appends:
    steps:
      - {commit: Look back a day for slow syncs, edit: {shipments: ["> (SELECT MAX(_synced_at)", ">= (SELECT MAX(_synced_at) - INTERVAL 1 DAY"]}}
    red: sales.sale_id
    expect: [shipments / logic configuration / code-change watermark-overlap missing-unique-key]
  A commit drops the filter for current rows on the day that two cafes change terms:
    steps:
      - {commit: Simplify the cafe list, edit: {cafes: ["\n WHERE c.dbt_valid_to IS NULL", ""]}}
      - update erp.cafes set terms = 'net60', updated_at = $day + interval 15 hour, batch_id = 'c$n', _synced_at = $at where cafe_id in (3, 8)
    red: cafes.cafe_id
    expect: [cafes / logic / code-change wrong-grain]
  The discount is set as a percentage:
    steps: [{commit: Raise the wholesale discount, edit: {dbt_project: ["0.25", "30"]}}]
    red: sales.amount
    expect: [wholesale_lines / logic configuration / code-change bad-configuration]
  A seed edit removes terms that are still in use:
    steps: [{commit: Retire the 14 day terms, edit: {payment_terms: ["net14,14\n", ""]}}]
    red: cafes.days_to_pay
    expect: [payment_terms / data logic / code-change missing-parent missing-data]
  Charges arrive negative, with no run on record:
    record: false
    steps: ["update shop.shipments set charged = -charged where _synced_at = $at"]
    red: sales.amount
    expect: [shop.shipments / data / sign-flip]
  Order lines lose their quantity, and a commit filters out subscribers:
    steps:
      - update erp.order_lines set bags = null where _synced_at = $at and line_id % 7 = 0
      - {commit: Join spend directly, edit: {subscriber_value: [LEFT JOIN, JOIN]}}
    red: wholesale_lines.net_amount subscriber_value
    expect:
      - erp.order_lines / data / null-in-source
      - subscriber_value / logic / code-change rows-dropped
  A commit renames a column that a later model reads:
    steps: [{commit: Call the list price a bag price, edit: {products: [p.list_price, p.list_price AS bag_price]}}]
    red: wholesale_lines
    expect: [products / logic / code-change code-error schema-change]
