# A water utility's meters and bills. Upper-case SQL with subqueries, two incremental models and a snapshot.
builds: [5, 6]
config: |
  models: {+materialized: table}
  vars: {sewer_share: 0.9}
sources: {ami: {loaded_at_field: _loaded_at}, cis: {loaded_at_field: _loaded_at}}
tables:
  cis.accounts: >
    select i as account_id, nth(i, ['DOM', 'DOM', 'COM']) as tariff_code, pick(i, ['Hill', 'River', 'Town']) as district,
    $day + interval 1 hour as updated_at, 'acc-$ymd' as batch_id, $at as _loaded_at from ids($n, 40) where $n = 1
  ami.meters: >
    select code('W', i) as meter_id, i as account_id, pick(i, [15, 20, 25]) as bore_mm,
    'met-$ymd' as batch_id, $at as _loaded_at from ids($n, 40) where $n = 1
  ami.readings: >
    select i as reading_id, code('W', 1 + i % 40) as meter_id, moment($day, i) as read_at, 200 + rnd(i, 'l', 400) as litres,
    'gw' || (1 + i % 4) || '-$ymd' as batch_id, $at as _loaded_at from ids($n, 40)
  cis.payments: >
    select i as payment_id, 1 + rnd(i, 'a', 40) as account_id, (15 + rnd(i, 'p', 60))::decimal(10, 2) as amount,
    pick(i, ['debit', 'card']) as method, moment($day, i) as paid_at, 'pay-$ymd' as batch_id, $at as _loaded_at from ids($n, 15)
  ami.district_flows: >
    select i as flow_id, nth(i, ['Hill', 'River', 'Town']) as district, $day as flow_date, 14000 + rnd(i, 'f', 2000) as supplied_litres,
    'flow-$ymd' as batch_id, $at as _loaded_at from ids($n, 3)
updates: >
  update cis.accounts set district = nth(account_id + $n, ['Hill', 'River', 'Town']), updated_at = $day + interval 12 hour,
  batch_id = 'acc-$ymd', _loaded_at = $at where account_id = $n * 3
files:
  seeds/tariffs.csv: "tariff_code,price_per_m3\nDOM,1.85\nCOM,2.40\n"
  snapshots/account_history.sql: |
    {% snapshot account_history %}
    {{ config(unique_key='account_id', strategy='timestamp', updated_at='updated_at') }}
    SELECT account_id, tariff_code, district, updated_at FROM @cis.accounts
    {% endsnapshot %}
  models/d_account.sql: |
    SELECT h.account_id, h.tariff_code, h.district
    FROM @account_history h
    WHERE h.dbt_valid_to IS NULL
  models/d_meter.sql: |
    SELECT m.meter_id, m.account_id, m.bore_mm, a.tariff_code, a.district
    FROM @ami.meters m
    LEFT JOIN @d_account a ON a.account_id = m.account_id
  models/f_reading.sql: |
    {{ config(materialized='incremental', unique_key='reading_id', incremental_strategy='delete+insert') }}
    SELECT r.reading_id, r.meter_id, r.read_at, r.litres, r._loaded_at
    FROM @ami.readings r
    {% if is_incremental() %}
    WHERE r.read_at > (SELECT MAX(read_at) FROM {{ this }})
    {% endif %}
  models/f_payment.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    SELECT p.payment_id, p.account_id, p.amount, p.method, p.paid_at, p._loaded_at
    FROM @cis.payments p
    {% if is_incremental() %}
    WHERE p._loaded_at > (SELECT MAX(_loaded_at) FROM {{ this }})
    {% endif %}
  models/f_usage.sql: |
    SELECT u.meter_id, u.usage_date, m.account_id, m.district, m.tariff_code, u.litres
    FROM (
        SELECT meter_id, CAST(read_at AS DATE) AS usage_date, SUM(litres) AS litres
        FROM @f_reading
        GROUP BY 1, 2
    ) u
    LEFT JOIN @d_meter m ON m.meter_id = u.meter_id
  models/f_charge.sql: |
    SELECT u.meter_id, u.usage_date, u.account_id,
           ROUND(u.litres / 1000.0 * t.price_per_m3, 2) AS water_charge,
           ROUND(u.litres / 1000.0 * t.price_per_m3 * {{ var('sewer_share') }}, 2) AS sewer_charge
    FROM @f_usage u
    LEFT JOIN @tariffs t ON t.tariff_code = u.tariff_code
  models/r_balance.sql: |
    SELECT a.account_id, COALESCE(c.charged, 0) AS charged, COALESCE(p.paid, 0) AS paid
    FROM @d_account a
    LEFT JOIN (SELECT account_id, SUM(water_charge + sewer_charge) AS charged FROM @f_charge GROUP BY 1) c
           ON c.account_id = a.account_id
    LEFT JOIN (SELECT account_id, SUM(amount) AS paid FROM @f_payment GROUP BY 1) p
           ON p.account_id = a.account_id
  models/r_leakage.sql: |
    SELECT f.district, f.flow_date, f.supplied_litres, u.metered_litres,
           1 - u.metered_litres * 1.0 / NULLIF(f.supplied_litres, 0) AS loss_share
    FROM @ami.district_flows f
    LEFT JOIN (SELECT district, usage_date, SUM(litres) AS metered_litres FROM @f_usage GROUP BY 1, 2) u
           ON u.district = f.district AND u.usage_date = f.flow_date
  tests/every_reading_is_loaded.sql: |
    SELECT s.reading_id
    FROM @ami.readings s
    WHERE NOT EXISTS (SELECT 1 FROM @f_reading r WHERE r.reading_id = s.reading_id)
tests:
  d_account: {account_id: [unique]}
  d_meter: {meter_id: [unique]}
  f_reading: {reading_id: [unique]}
  f_payment: {payment_id: [unique], amount: [{range: [0, 1000]}]}
  f_usage: {account_id: [not_null]}
  f_charge: {water_charge: [not_null], _: [{holds: sewer_charge <= water_charge}]}
  r_leakage: {loss_share: [{range: [0, 1]}]}
cases:
  A gateway comes back and uploads valid readings of two days ago:
    steps:
      - insert into ami.readings select 9000 + range, code('W', 4 * range), $day - 2 + interval 23 hour, 40 + range, 'gw1-$ymd', $at from range(1, 9)
    red: every_reading_is_loaded
    expect: [{is: f_reading / logic configuration / late-rows-behind-watermark wrong-watermark-column, trigger: ami.readings}]
  A commit adds a lookback to a model that only appends:
    steps:
      - {commit: Look back a day for slow bank files, edit: {f_payment: ["MAX(_loaded_at)", "MAX(_loaded_at) - INTERVAL 1 DAY"]}}
    red: f_payment.payment_id
    expect: [f_payment / logic configuration / code-change watermark-overlap missing-unique-key]
  Card payments arrive as negative amounts:
    steps: ["update cis.payments set amount = -amount where method = 'card' and _loaded_at = $at"]
    red: f_payment.amount
    expect: [cis.payments / data / sign-flip bad-value-in-source]
  A meter's clock jumps a year, and the next run skips every reading:
    steps:
      - update ami.readings set read_at = read_at + interval 1 year where reading_id = $n * 40 - 7
      - build
      - load
    red: every_reading_is_loaded
    expect:
      - is:
          - f_reading / logic data configuration / future-watermark
          - ami.readings / data / future-watermark bad-value-in-source
  Accounts move to a new social tariff that the seed lacks:
    steps:
      - update cis.accounts set tariff_code = 'SOC', updated_at = $day + interval 14 hour, batch_id = 'acc-$ymd', _loaded_at = $at where account_id in (4, 13, 22, 31)
    red: f_charge.water_charge
    expect:
      - either:
          - tariffs / data logic configuration / missing-parent missing-data unhandled-case
          - cis.accounts / data / bad-value-in-source missing-parent
  A var is set as a percentage where a share is meant:
    steps:
      - {commit: Raise the sewer share to 95 percent, edit: {dbt_project: ["sewer_share: 0.9", "sewer_share: 95"]}}
    red: f_charge
    expect: [f_charge / logic configuration / code-change bad-configuration]
  The meter register's export repeats ten meters, beside a harmless commit:
    steps:
      - insert into ami.meters select * replace ('met-$ymd' as batch_id, $at as _loaded_at) from ami.meters where account_id <= 10
      - {commit: Flag large meters, edit: {d_meter: ["m.bore_mm,", "m.bore_mm, m.bore_mm >= 25 AS is_large,"]}}
    red: d_meter.meter_id
    expect: [ami.meters / data / redelivered-batch duplicate-in-source duplicate-lookup-row]
  The district flows arrive in cubic metres:
    steps: ["update ami.district_flows set supplied_litres = round(supplied_litres / 1000) where _loaded_at = $at"]
    red: r_leakage.loss_share
    expect: [ami.district_flows / data / unit-change]
  A commit keeps only domestic accounts in a shared dimension, with no run on record:
    record: false
    steps:
      - {commit: Limit the accounts to households, edit: {d_account: ["IS NULL", "IS NULL\n  AND h.tariff_code = 'DOM'"]}}
    red: f_charge.water_charge
    expect: [d_account / logic / code-change rows-dropped]
  A manual fix reopens a closed version in the snapshot:
    steps:
      - update analytics.account_history set dbt_valid_to = null where account_id = 18
    red: d_account.account_id
    expect: [account_history / data logic concurrency / snapshot-damaged overlapping-runs]
  The payments are sent twice while one gateway leaves out its meter ids:
    steps:
      - insert into cis.payments select * replace ('pay-$ymd-2' as batch_id, $at + interval 40 minute as _loaded_at) from cis.payments where _loaded_at = $at
      - update ami.readings set meter_id = null where batch_id = 'gw3-$ymd'
    red: f_payment.payment_id f_usage.account_id
    expect:
      - cis.payments / data / redelivered-batch duplicate-in-source
      - ami.readings / data / null-in-source
