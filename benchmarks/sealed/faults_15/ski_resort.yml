# A ski resort: upper case, short aliases, subqueries, incremental facts and a snapshot. The cases are model-labelled.
config: |
  models: {+materialized: table}
sources: {ticketing: {loaded_at_field: synced_at}, mountain: {loaded_at_field: synced_at}}
tables:
  ticketing.guests: >
    select i as guest_id, pick(i, ['adult', 'adult', 'child', 'senior']) as age_band, 'standard' as tier,
    moment($day, i) as updated_at, 'crm-$ymd' as batch_id, $at as synced_at from ids($n, 15)
  ticketing.passes: >
    select i as pass_id, 1 + rnd(i, 'guest', $n * 15) as guest_id, nth(i, ['DAY', 'DAY', 'HALF', 'WEEK']) as product_code,
    (nth(i, [68, 68, 45, 320]) - rnd(i, 'off', 10))::decimal(10, 2) as price, nth(i, ['web', 'desk', 'kiosk']) as outlet,
    $day + interval 7 hour + to_minutes(rnd(i, 'sold', 60)) as sold_at, 'pos-$ymd' as batch_id, $at as synced_at from ids($n, 30)
  ticketing.rentals: >
    select i as rental_id, 1 + rnd(i, 'renter', $n * 15) as guest_id, pick(i, ['skis', 'board', 'boots']) as item,
    $day as out_on, $day + (1 + rnd(i, 'days', 5))::int as due_on, (25 + rnd(i, 'fee', 90))::decimal(10, 2) as fee,
    'shop-$ymd' as batch_id, $at as synced_at from ids($n, 20)
  mountain.lifts: >
    select i as lift_id, code('Lift ', i) as lift_name, nth(i, ['chair', 'gondola', 'drag']) as lift_type,
    'lifts-$ymd' as batch_id, $at as synced_at from ids($n, 6) where $n = 1
  mountain.scans: >
    select i as scan_id, $n * 30 - rnd(i, 'pass', 30) as pass_id, 1 + i % 6 as lift_id,
    $day + interval '8 hours 30 minutes' + to_seconds(rnd(i, 'scan', 28000)) as scanned_at,
    'gates-$ymd' as batch_id, $at as synced_at from ids($n, 180)
  mountain.lift_logs: >
    select i as log_id, 1 + i % 6 as lift_id, $day as log_date, 400 + rnd(i, 'open', 80) as minutes_open, 'open' as state,
    'ops-$ymd' as batch_id, $at as synced_at from ids($n, 6)
files:
  seeds/pass_products.csv: |
    product_code,product_name,valid_days
    DAY,Day pass,1
    HALF,Half day,1
    WEEK,Six days,6
  snapshots/guest_history.sql: |
    {% snapshot guest_history %}
    {{ config(unique_key='guest_id', strategy='timestamp', updated_at='updated_at') }}
    SELECT guest_id, age_band, tier, updated_at FROM @ticketing.guests
    {% endsnapshot %}
  models/base/base_scans.sql: |
    {{ config(materialized='view') }}
    SELECT s.scan_id, s.pass_id, s.lift_id, s.scanned_at, CAST(s.scanned_at AS DATE) AS ski_date, s.synced_at
    FROM @mountain.scans s
  models/base/base_passes.sql: |
    {{ config(materialized='view') }}
    SELECT p.pass_id, p.guest_id, UPPER(p.product_code) AS product_code, p.price, p.outlet, p.sold_at
    FROM @ticketing.passes p
  models/core/d_guest.sql: |
    SELECT h.guest_id, h.age_band, h.tier
    FROM @guest_history h
    WHERE h.dbt_valid_to IS NULL
  models/core/d_lift.sql: |
    SELECT l.lift_id, l.lift_name, l.lift_type
    FROM @mountain.lifts l
  models/core/f_pass_sale.sql: |
    SELECT p.pass_id, p.guest_id, p.outlet, CAST(p.sold_at AS DATE) AS sale_date, p.price, pp.product_name, pp.valid_days
    FROM @base_passes p
    LEFT OUTER JOIN @pass_products pp ON pp.product_code = p.product_code
  models/core/f_ride.sql: |
    {{ config(materialized='incremental', unique_key='scan_id') }}
    SELECT s.scan_id, s.pass_id, s.lift_id, s.ski_date, s.scanned_at
    FROM @base_scans s
    {% if is_incremental() %}
    WHERE s.scanned_at > (SELECT MAX(t.scanned_at) FROM {{ this }} t)
    {% endif %}
  models/core/f_rental.sql: |
    {{ config(materialized='incremental') }}
    SELECT r.rental_id, r.guest_id, r.item, r.out_on, r.due_on, r.fee, r.synced_at
    FROM @ticketing.rentals r
    {% if is_incremental() %}
    WHERE r.synced_at > (SELECT MAX(t.synced_at) FROM {{ this }} t)
    {% endif %}
  models/reports/r_lift_day.sql: |
    SELECT g.log_date, g.lift_id, l.lift_name, g.state, COALESCE(x.rides, 0) AS rides,
           COALESCE(x.rides, 0) * 60 // g.minutes_open AS rides_per_hour
    FROM @mountain.lift_logs g
    INNER JOIN @d_lift l ON l.lift_id = g.lift_id
    LEFT OUTER JOIN (
        SELECT r.ski_date, r.lift_id, COUNT(*) AS rides FROM @f_ride r GROUP BY r.ski_date, r.lift_id
    ) x ON x.lift_id = g.lift_id AND x.ski_date = g.log_date
  models/reports/r_revenue_day.sql: |
    SELECT u.revenue_date, u.stream, SUM(u.amount) AS revenue
    FROM (
        SELECT s.sale_date AS revenue_date, 'passes' AS stream, s.price AS amount FROM @f_pass_sale s
        UNION ALL
        SELECT r.out_on, 'rentals', r.fee FROM @f_rental r
    ) u
    GROUP BY u.revenue_date, u.stream
  models/reports/r_guest_spend.sql: |
    SELECT g.guest_id, g.tier,
           (SELECT COALESCE(SUM(s.price), 0) FROM @f_pass_sale s WHERE s.guest_id = g.guest_id) AS pass_spend
    FROM @d_guest g
  tests/every_scan_is_a_ride.sql: |
    SELECT s.scan_id FROM @base_scans s WHERE NOT EXISTS (SELECT 1 FROM @f_ride r WHERE r.scan_id = s.scan_id)
  tests/rides_are_in_opening_hours.sql: |
    SELECT r.scan_id, r.scanned_at FROM @f_ride r WHERE EXTRACT(HOUR FROM r.scanned_at) NOT BETWEEN 8 AND 16
  tests/guests_have_their_current_tier.sql: |
    SELECT d.guest_id, d.tier, g.tier AS crm_tier
    FROM @d_guest d INNER JOIN @ticketing.guests g ON g.guest_id = d.guest_id
    WHERE d.tier <> g.tier
  tests/revenue_ties_to_sales.sql: |
    SELECT a.reported, b.sold
    FROM (SELECT SUM(revenue) AS reported FROM @r_revenue_day WHERE stream = 'passes') a
    CROSS JOIN (SELECT SUM(price) AS sold FROM @f_pass_sale) b
    WHERE a.reported <> b.sold
tests:
  d_guest: {guest_id: [unique]}
  f_pass_sale: {pass_id: [unique], product_name: [not_null], price: [{range: [0, 1500]}]}
  f_ride: {scan_id: [unique], pass_id: [{to: base_passes.pass_id}]}
  f_rental: {rental_id: [unique]}
  r_lift_day: {_: [{key: [log_date, lift_id]}], rides_per_hour: [not_null]}
cases:
  A gate that was offline uploads the scans of two days ago:
    steps:
      - >
        insert into mountain.scans select * replace (scan_id + 50000 as scan_id, scanned_at + interval 47 second as scanned_at,
        'gates-$ymd' as batch_id, $at as synced_at) from mountain.scans where lift_id = 4 and scanned_at::date = $day - 2
    red: every_scan_is_a_ride
    expect:
      - {is: f_ride / logic configuration data / late-rows-behind-watermark wrong-watermark-column, trigger: mountain.scans}
  The gates send their times seven hours ahead:
    steps: ["update mountain.scans set scanned_at = scanned_at + interval 7 hour where synced_at = $at"]
    red: rides_are_in_opening_hours
    expect: [mountain.scans / data / time-shift]
  Rentals are extended in place, and the model only appends:
    steps: ["update ticketing.rentals set due_on = due_on + 2, fee = fee + 30, batch_id = 'shop-$ymd', synced_at = $at where rental_id in (104, 109, 117)"]
    red: f_rental.rental_id
    expect: [{is: f_rental / logic configuration / missing-unique-key merge-setting, trigger: ticketing.rentals}]
  Wind closes a lift for a whole day, and the report divides by its minutes:
    steps:
      - update mountain.lift_logs set minutes_open = 0, state = 'wind_hold' where lift_id = 2 and log_date = $day
      - delete from mountain.scans where lift_id = 2 and synced_at = $at
    red: r_lift_day
    expect:
      - is:
          - r_lift_day / logic data / unhandled-case wrong-expression division-by-zero
          - mountain.lift_logs / data / division-by-zero
  A new product is on sale before the seed lists it:
    steps: ["update ticketing.passes set product_code = 'SPRING', price = 54 where synced_at = $at and pass_id % 4 = 1"]
    red: f_pass_sale.product_name
    expect:
      - either:
          - pass_products / data logic configuration / missing-parent missing-data unhandled-case
          - ticketing.passes / data / missing-parent bad-value-in-source
  The CRM changes tiers and leaves the time of the update alone:
    steps: ["update ticketing.guests set tier = 'summit', batch_id = 'crm-$ymd', synced_at = $at where guest_id % 9 = 0 and guest_id <= 90"]
    red: guests_have_their_current_tier
    expect: [ticketing.guests guest_history / data configuration logic / snapshot-updated-at]
  A commit turns UNION ALL into UNION, with no run on record:
    record: false
    steps:
      - {commit: Guard revenue against repeated rows, edit: {r_revenue_day: [UNION ALL, UNION]}}
      - {commit: Add the age band to guest spend, edit: {r_guest_spend: ["g.tier,", "g.tier, g.age_band,"]}}
    red: revenue_ties_to_sales
    expect: [r_revenue_day / logic / code-change rows-dropped]
  The day's pass sales do not arrive, while their scans do:
    steps: ["delete from ticketing.passes where synced_at = $at"]
    red: f_ride.pass_id
    expect: [ticketing.passes / data / missing-data late-data missing-parent]
  A commit renames a column and misses a model that reads it:
    steps:
      - {commit: Call the outlet a sales channel, edit: {base_passes: ["p.outlet,", "p.outlet AS sales_channel,"]}}
    red: f_pass_sale
    expect: [base_passes / logic / code-change schema-change sql-error]
  Kiosk prices arrive negative, and the list of lifts is loaded again:
    steps:
      - update ticketing.passes set price = -price where outlet = 'kiosk' and synced_at = $at
      - insert into mountain.lifts select * replace ('lifts-$ymd' as batch_id, $at as synced_at) from mountain.lifts
    red: f_pass_sale.price r_lift_day
    expect:
      - ticketing.passes / data / sign-flip bad-value-in-source
      - mountain.lifts / data / redelivered-batch duplicate-lookup-row duplicate-in-source
  One scan dated next year moves the watermark, and the next day is skipped:
    steps:
      - update mountain.scans set scanned_at = scanned_at + interval 1 year where scan_id = 1200
      - build
      - load
    red: every_scan_is_a_ride
    expect:
      - is:
          - f_ride / logic data configuration / future-watermark
          - mountain.scans / data / future-watermark bad-value-in-source
