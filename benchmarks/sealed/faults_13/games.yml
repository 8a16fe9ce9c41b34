# A mobile game studio: upper-case SQL, subqueries and incremental models. The cases are model-labelled.
builds: [5, 6]
config: |
  models:
    games:
      +materialized: table
      base: {+materialized: view}
sources:
  telemetry: {loaded_at_field: _synced_at}
  store: {loaded_at_field: _synced_at}
  ads: {loaded_at_field: _synced_at}
tables:
  telemetry.installs: >
    select i as player_id, nth(i, ['ios', 'android']) as platform, pick(i, ['US', 'DE', 'JP', 'BR']) as country,
    $day + to_minutes(rnd(i, 'i', 300)) as installed_at, $at as _synced_at from ids($n, 20)
  telemetry.sessions: >
    select i as session_id, 1 + rnd(i, 'p', $n * 20) as player_id, moment($day, i) as started_at, 90 + rnd(i, 'd', 1200) as duration,
    nth(i, ['4.1.0', '4.1.2', '4.1.2']) as app_version, 'b$ymd' as batch_id, $at as _synced_at from ids($n, 60)
  telemetry.attempts: >
    select i as attempt_id, 1 + (i - 1) // 2 as session_id, 1 + rnd(i, 'l', 12) as level_no, pick(i, ['win', 'win', 'lose']) as outcome,
    moment($day, 1 + (i - 1) // 2) + interval 30 second as played_at, 'b$ymd' as batch_id, $at as _synced_at from ids($n, 120)
  store.purchases: >
    select 'T' || token(i) as transaction_id, 1 + rnd(i, 'pp', $n * 20) as player_id, nth(i, ['gems_s', 'gems_m', 'pass', 'no_ads']) as sku,
    nth(i, [199, 499, 999, 299]) as price_cents, if(i % 5 = 0, 'pending', 'settled') as status, moment($day, i) as purchased_at,
    $at as _synced_at from ids($n, 20)
  store.wallets: >
    select i as player_id, 50 as gems, $day + interval 6 hour as updated_at, $at as _synced_at from ids($n, 20)
  ads.spend: >
    select $day as spend_date, nth(i, ['search', 'social', 'video']) as network, 40.0 + rnd(i, 'c', 40) as cost_usd,
    4 + rnd(i, 'n', 5) as installs, 'spend_$ymd.csv' as file_name, $at as _synced_at from ids($n, 3)
updates: >
  update store.purchases set status = 'settled', _synced_at = $at where status = 'pending' and purchased_at < $day;
  update store.wallets set gems = gems + 25, updated_at = $day + interval 21 hour, _synced_at = $at where player_id % 7 = $n % 7
files:
  seeds/products.csv: "sku,product_type\ngems_s,currency\ngems_m,currency\npass,subscription\nno_ads,unlock\n"
  snapshots/wallet_history.sql: |
    {% snapshot wallet_history %}
    {{ config(unique_key='player_id', strategy='timestamp', updated_at='updated_at') }}
    SELECT player_id, gems, updated_at FROM @store.wallets
    {% endsnapshot %}
  models/base/base_installs.sql: |
    SELECT i.player_id, i.platform, UPPER(i.country) AS country, i.installed_at::DATE AS install_date
    FROM @telemetry.installs i
  models/base/base_sessions.sql: |
    SELECT s.session_id, s.player_id, s.started_at, s.duration AS duration_s, s.app_version, s._synced_at
    FROM @telemetry.sessions s
  models/base/base_purchases.sql: |
    SELECT p.transaction_id, p.player_id, p.sku, p.price_cents / 100.0 AS price_usd, p.status, p.purchased_at, p._synced_at
    FROM @store.purchases p
  models/core/f_sessions.sql: |
    {{ config(materialized='incremental', unique_key='session_id', incremental_strategy='delete+insert') }}
    SELECT s.session_id, s.player_id, s.started_at, s.duration_s
    FROM @base_sessions s
    {% if is_incremental() %}
    WHERE s.started_at > (SELECT MAX(started_at) FROM {{ this }})
    {% endif %}
  models/core/f_attempts.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    SELECT a.attempt_id, a.session_id, a.level_no, a.played_at, a._synced_at,
           CASE a.outcome WHEN 'win' THEN 1 WHEN 'lose' THEN 0 END AS is_win
    FROM @telemetry.attempts a
    {% if is_incremental() %}
    WHERE a._synced_at > (SELECT MAX(_synced_at) FROM {{ this }})
    {% endif %}
  models/core/f_purchases.sql: |
    {{ config(materialized='incremental', unique_key='transaction_id', incremental_strategy='delete+insert') }}
    SELECT p.transaction_id, p.player_id, p.sku, c.product_type, p.price_usd, p.status, p.purchased_at, p._synced_at
    FROM @base_purchases p
    LEFT JOIN @products c ON c.sku = p.sku
    {% if is_incremental() %}
    WHERE p._synced_at > (SELECT MAX(_synced_at) FROM {{ this }})
    {% endif %}
  models/core/d_players.sql: |
    SELECT i.player_id, i.platform, i.country, i.install_date, w.gems,
           COALESCE(s.sessions, 0) AS sessions, COALESCE(p.spend_usd, 0) AS spend_usd
    FROM @base_installs i
    LEFT JOIN @wallet_history w ON w.player_id = i.player_id AND w.dbt_valid_to IS NULL
    LEFT JOIN (SELECT player_id, COUNT(*) AS sessions FROM @f_sessions GROUP BY 1) s ON s.player_id = i.player_id
    LEFT JOIN (
        SELECT player_id, SUM(price_usd) AS spend_usd FROM @f_purchases WHERE status = 'settled' GROUP BY 1
    ) p ON p.player_id = i.player_id
  models/reports/r_engagement.sql: |
    SELECT s.started_at::DATE AS play_date, COUNT(DISTINCT s.player_id) AS dau, AVG(s.duration_s) / 60 AS avg_minutes
    FROM @f_sessions s
    GROUP BY ALL
  models/reports/r_levels.sql: |
    SELECT a.level_no, COUNT(*) AS attempts, SUM(a.is_win) / COUNT(*) AS win_rate
    FROM @f_attempts a
    GROUP BY 1
  models/reports/r_acquisition.sql: |
    SELECT a.spend_date, a.network, a.cost_usd, a.installs, ROUND(a.cost_usd / NULLIF(a.installs, 0), 2) AS cost_per_install
    FROM @ads.spend a
  tests/no_session_is_lost.sql: |
    SELECT b.session_id
    FROM @base_sessions b
    WHERE NOT EXISTS (SELECT 1 FROM @f_sessions f WHERE f.session_id = b.session_id)
tests:
  f_attempts: {attempt_id: [unique], is_win: [not_null]}
  f_purchases: {transaction_id: [unique], player_id: [not_null]}
  d_players: {player_id: [unique]}
  r_engagement: {avg_minutes: [{range: [1, 60]}]}
  r_acquisition: {_: [{key: [spend_date, network]}], cost_per_install: [{range: [0, 50]}]}
cases:
  Phones that were offline upload sessions of two days ago:
    steps:
      - >
        insert into telemetry.sessions select 9000 + i, 3 + i, moment($day - 2, i), 200 + 40 * i, '4.1.2', 'b$ymd', $at from ids(1, 7)
    red: no_session_is_lost
    expect: [{is: f_sessions / logic configuration / late-rows-behind-watermark wrong-watermark-column, trigger: telemetry.sessions}]
  A phone with its clock a year ahead moves the watermark, and the next day is skipped:
    steps:
      - update telemetry.sessions set started_at = started_at + interval 1 year where session_id = 377
      - build
      - load
    red: no_session_is_lost
    expect:
      - is:
          - f_sessions / logic data / future-watermark
          - telemetry.sessions / data / future-watermark bad-value-in-source
  A commit adds a lookback to a model that appends:
    steps:
      - commit: Reread a day of attempts to catch slow syncs
        edit: {f_attempts: ["> (SELECT MAX(_synced_at) FROM", "> (SELECT MAX(_synced_at) - INTERVAL 1 DAY FROM"]}
    red: f_attempts.attempt_id
    expect: [f_attempts / logic configuration / code-change watermark-overlap missing-unique-key]
  A commit makes purchases append, though pending ones are sent again when they settle:
    steps:
      - commit: Speed up the purchases model
        edit: {f_purchases: ["unique_key='transaction_id', incremental_strategy='delete+insert'", "incremental_strategy='append'"]}
    red: f_purchases.transaction_id
    expect: [f_purchases / logic configuration / code-change missing-unique-key merge-setting]
  A new release of the app reports durations in milliseconds:
    steps:
      - update telemetry.sessions set duration = duration * 1000, app_version = '4.2.0' where _synced_at = $at and app_version = '4.1.2'
    red: r_engagement.avg_minutes
    expect: [telemetry.sessions / data / unit-change]
  A new outcome falls through a CASE:
    steps: ["update telemetry.attempts set outcome = 'quit' where _synced_at = $at and outcome = 'lose' and attempt_id % 3 = 0"]
    red: f_attempts.is_win
    expect:
      - either:
          - f_attempts / logic / unhandled-case
          - telemetry.attempts / data / bad-value-in-source
  The sync writes three new wallets twice, and the snapshot keeps both copies current:
    steps: ["insert into store.wallets select * from store.wallets where player_id in (123, 128, 135)"]
    red: d_players.player_id
    expect: [store.wallets / data / duplicate-in-source duplicate-lookup-row redelivered-batch]
  A commit adds a column to an incremental model that ignores new columns, and a report reads it:
    steps:
      - commit: Split engagement by app version
        edit:
          f_sessions: [s.duration_s, "s.duration_s, s.app_version"]
          r_engagement: ["AS play_date,", "AS play_date, s.app_version,"]
    red: r_engagement
    expect: [f_sessions / logic configuration dependency / outdated-table code-change merge-setting bad-configuration schema-change]
  With no run on record, some purchases arrive without a player, beside an innocent commit:
    record: false
    steps:
      - update store.purchases set player_id = null where purchased_at >= $day and sku = 'pass'
      - {commit: Round prices to cents, edit: {base_purchases: [p.price_cents / 100.0, "ROUND(p.price_cents / 100.0, 2)"]}}
    red: f_purchases.player_id
    expect: [store.purchases / data / null-in-source]
  A commit misspells a column, and the ad networks restate a day in a second file:
    steps:
      - >
        insert into ads.spend select * replace (cost_usd - 1.5 as cost_usd, 'spend_20250307_v2.csv' as file_name, $at as _synced_at)
        from ads.spend where file_name = 'spend_20250307.csv'
      - {commit: Count the sessions that reach each level, edit: {r_levels: ["AS attempts,", "AS attempts, COUNT(DISTINCT a.sesion_id) AS sessions,"]}}
    red: r_levels r_acquisition
    expect:
      - r_levels / logic / code-change sql-error
      - ads.spend / data / redelivered-batch duplicate-in-source
  A commit puts a product in the seed with a comma in its unquoted type:
    steps:
      - {commit: Add the starter bundle, edit: {products: ["no_ads,unlock\n", "no_ads,unlock\nstarter,bundle, limited\n"]}}
    red: products
    expect: [products / data logic configuration / code-change compilation-error unparsable-value bad-value-in-source sql-error schema-change]
