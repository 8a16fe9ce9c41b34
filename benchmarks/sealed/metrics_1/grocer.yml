builds: [70]
config: |
  models: {+materialized: table}
sources: {shop: {loaded_at_field: loaded_at, meta: {rca: {source_ref: [file_name]}}}}
tables:
  shop.orders: >
    select i as order_id, moment($day, i) as ordered_at, pick(i, ['web', 'web', 'app', 'app', 'phone']) as channel,
    pick(i, ['DE', 'DE', 'SE', 'PL']) as country, 1 + rnd(i, 'c', 9000) as customer_id, pick(i, ['card', 'wallet', 'invoice']) as payment,
    pick(i, ['paid', 'paid', 'paid', 'paid', 'paid', 'paid', 'paid', 'cancelled']) as status,
    (2000 + rnd(i, 'a', 6000)) * case country when 'SE' then 11 when 'PL' then 4 else 1 end as amount_minor,
    channel || '_$ymd.csv' as file_name, $at as loaded_at from draws($day, 'o$salt', 800, [1, 0.9, 0.9, 1, 1.3, 1.5, 0.6])
  shop.rates: >
    select $day as day, c as country, r * (1 + rnd($n, c, 10) / 1000) as to_eur, 'rates_$ymd.csv' as file_name, $at as loaded_at
    from (values ('DE', 1.0), ('SE', 0.09), ('PL', 0.24)) v(c, r)
files:
  models/stg_orders.sql: |
    {{ config(materialized='view') }}
    select order_id, cast(ordered_at as date) as day, channel, country, customer_id, payment, amount_minor / 100.0 as amount
    from @shop.orders
    where status = 'paid'
  models/orders.sql: |
    select o.*, o.amount * r.to_eur as revenue
    from @stg_orders o
    join @shop.rates r on r.day = o.day and r.country = o.country
  models/daily_sales.sql: |
    select day, country, count(*) as orders, sum(revenue) as revenue from @orders group by day, country
tests:
  orders: {order_id: [not_null], revenue: [not_null]}
  daily_sales: {_: [{key: [day, country]}]}
questions:
  revenue: {model: daily_sales, metric: sum(revenue), where: "day = '$d0'", detail: [orders, sum(revenue)]}
  orders: {model: orders, metric: count(*), where: "day = '$d0'"}
  buyers: {model: orders, metric: count(distinct customer_id), where: "day = '$d0'", against: "day = '$d7'"}
  basket: {model: daily_sales, metric: sum(revenue) / sum(orders), where: "day = '$d0'", detail: [orders, avg(revenue)]}
  april: {model: daily_sales, metric: sum(revenue), where: "day between '2025-04-01' and '2025-04-30'", since: last-report, detail: [orders, sum(revenue)]}
  closed_week: {model: orders, metric: count(*), where: "day between '$d14' and '$d8'", since: $d1}
cases:
  The app's file never arrives:
    {ask: revenue, steps: ["delete from shop.orders where file_name = 'app_$ymd.csv'"], verdict: fault, percent: [-50, -30], segment: [{channel: app}],
     expect: [shop.orders / data / missing-data late-data]}
  A promotion in Poland brings more orders in every channel:
    {ask: revenue, steps: [{more: shop.orders, where: "country = 'PL'", times: 2}], verdict: real_change, percent: [35, 65], segment: [{country: PL}]}
  The web file stops at noon:
    {ask: orders, record: false, steps: ["delete from shop.orders where file_name = 'web_$ymd.csv' and hour(ordered_at) >= 12"], verdict: fault, percent: [-35, -17],
     segment: [{channel: web}], expect: [shop.orders / data / missing-data late-data]}
  The app sends whole units where it sent hundredths:
    {ask: basket, steps: ["update shop.orders set amount_minor = amount_minor // 100 where file_name = 'app_$ymd.csv'"], verdict: fault, percent: [-48, -32],
     segment: [{channel: app}], expect: [shop.orders / data / unit-change]}
  An ordinary Monday, lower than the Saturday before:
    {ask: revenue, verdict: usual, percent: [-6, 6]}
  The web file is sent again under new order ids:
    ask: revenue
    steps: ["insert into shop.orders select * replace (token(order_id) as order_id, 'web_${ymd}_2.csv' as file_name, $at + interval 40 minute as loaded_at) from shop.orders where file_name = 'web_$ymd.csv'"]
    verdict: fault
    percent: [30, 52]
    expect: [shop.orders / data / redelivered-batch duplicate-in-source]
  The app spells its status in capitals, and the filter drops it:
    {ask: buyers, steps: ["update shop.orders set status = upper(status) where file_name = 'app_$ymd.csv'"], verdict: fault, percent: [-50, -30], segment: [{channel: app}],
     expect: [shop.orders / data / bad-value-in-source distribution-shift]}
  The day's rates lack Germany, and the inner join loses it:
    {ask: revenue, steps: ["delete from shop.rates where day = $day and country = 'DE'"], verdict: fault, percent: [-60, -42], segment: [{country: DE}],
     expect: [shop.rates / data / missing-data missing-parent late-data]}
  Baskets paid by invoice grow by two thirds, each by its own amount:
    {ask: basket, steps: ["update shop.orders set amount_minor = amount_minor * (1.3 + rnd(order_id, 'u', 70) / 100) where loaded_at = $at and payment = 'invoice'"],
     verdict: real_change, percent: [14, 30], segment: [{payment: invoice}]}
  A commit leaves out orders paid by invoice:
    {ask: april, steps: [{commit: Count settled orders only, edit: {stg_orders: ["status = 'paid'", "status = 'paid' and payment != 'invoice'"]}}],
     verdict: fault, percent: [-38, -28], segment: [{payment: invoice}], expect: [stg_orders / logic / code-change rows-dropped]}
  A week of Swedish rates is loaded a second time:
    ask: closed_week
    record: false
    steps: ["insert into shop.rates select * replace ('rates_backfill.csv' as file_name, $at as loaded_at) from shop.rates where country = 'SE' and day between $day - 14 and $day - 8"]
    verdict: fault
    percent: [20, 30]
    segment: [{country: SE}]
    expect: [shop.rates / data / duplicate-lookup-row redelivered-batch duplicate-in-source]
  A commit only tidies the SQL, and April is as it was:
    {ask: april, steps: [{commit: Use using, edit: {orders: ["on r.day = o.day and r.country = o.country", "using (day, country)"]}}], verdict: usual, percent: [-0.001, 0.001]}
  The orders table is left out of the night's build:
    {ask: revenue, flags: --exclude orders, verdict: fault, percent: [-100, -100], expect: [orders / logic / *]}
  Sweden has a holiday, on the day of a harmless commit:
    ask: buyers
    steps:
      - delete from shop.orders where loaded_at = $at and country = 'SE' and rnd(order_id, 'h', 100) < 80
      - {commit: Add the number of buyers, edit: {daily_sales: ["as orders,", "as orders, count(distinct customer_id) as buyers,"]}}
    with: {by: [country, payment]}
    verdict: real_change
    percent: [-30, -12]
    segment: [{country: SE}]
