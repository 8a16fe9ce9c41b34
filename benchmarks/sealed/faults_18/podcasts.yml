# A podcast advertising network. Upper-case SQL with short aliases and subqueries.
builds: [5, 6]
config: |
  models:
    podcasts: {+materialized: table}
sources:
  adserver: {loaded_at_field: synced_at}
  sales: {loaded_at_field: synced_at}
  hosting: {loaded_at_field: synced_at}
tables:
  hosting.shows: >
    select i as show_id, code('Show ', i) as title, nth(i, ['news', 'comedy', 'sport']) as genre, 55 + i % 3 * 5 as creator_share_pct,
    'b$ymd' as batch_id, $at as synced_at from ids($n, 6) where $n = 1
  hosting.episodes: >
    select i as episode_id, 1 + i % 6 as show_id, $day + interval 5 hour as published_at, 'b$ymd' as batch_id, $at as synced_at from ids($n, 4)
  sales.direct_orders: >
    select i as order_id, pick(i, ['mattresses', 'meal kits', 'insurance']) as industry, (18 + rnd(i, 'c', 14)) || '.50' as cpm,
    $day as booked_on, 'b$ymd' as batch_id, $at as synced_at from ids($n, 3)
  sales.marketplace_deals: >
    select 1000 + i as deal_id, pick(i, ['retail', 'travel']) as vertical, (8 + rnd(i, 'c', 6))::decimal(8, 2) as floor_cpm,
    $day as opened_on, 'b$ymd' as batch_id, $at as synced_at from ids($n, 2)
  adserver.impressions: >
    select token(i) as impression_id, case when i % 4 = 0 then 1001 + rnd(i, 'd', $n * 2) else 1 + rnd(i, 'o', $n * 3) end as campaign_id,
    1 + rnd(i, 'e', $n * 4) as episode_id, pick(i, ['pre', 'mid', 'post']) as slot, moment($day, i) as served_at,
    'b$ymd' as batch_id, $at as synced_at from ids($n, 60)
files:
  macros/share_of.sql: |
    {% macro share_of(amount, percent) -%}
    {{ amount }} * {{ percent }} / 100.0
    {%- endmacro %}
  models/base/base_impressions.sql: |
    {{ config(materialized='view') }}
    SELECT i.impression_id, i.campaign_id, i.episode_id, UPPER(i.slot) AS slot, i.served_at, i.synced_at
    FROM @adserver.impressions i
  models/base/base_orders.sql: |
    SELECT o.order_id, o.industry, CAST(o.cpm AS DECIMAL(8, 2)) AS cpm, o.booked_on
    FROM @sales.direct_orders o
  models/base/base_shows.sql: |
    SELECT s.show_id, s.title, s.genre, s.creator_share_pct
    FROM @hosting.shows s
  models/core/campaigns.sql: |
    SELECT o.order_id AS campaign_id, 'DIRECT' AS sold_as, o.industry, o.cpm
    FROM @base_orders o
    UNION ALL
    SELECT d.deal_id, 'MARKETPLACE', d.vertical, d.floor_cpm
    FROM @sales.marketplace_deals d
  models/core/episodes.sql: |
    SELECT e.episode_id, e.show_id, e.published_at, s.title AS show_title, s.creator_share_pct
    FROM @hosting.episodes e
    LEFT JOIN @base_shows s ON s.show_id = e.show_id
  models/core/ad_plays.sql: |
    {{ config(materialized='incremental') }}
    SELECT b.impression_id, b.campaign_id, b.episode_id, b.slot, b.served_at, b.synced_at
    FROM @base_impressions b
    {% if is_incremental() %}
    WHERE b.served_at > (SELECT MAX(t.served_at) FROM {{ this }} t)
    {% endif %}
  models/finance/play_revenue.sql: |
    SELECT x.*, {{ share_of('x.gross', 'x.creator_share_pct') }} AS creator_payout
    FROM (
        SELECT p.impression_id, p.campaign_id, p.slot, CAST(p.served_at AS DATE) AS served_on,
               e.show_id, e.creator_share_pct, c.sold_as, c.cpm / 1000 AS gross
        FROM @ad_plays p
        LEFT JOIN @campaigns c ON c.campaign_id = p.campaign_id
        LEFT JOIN @episodes e ON e.episode_id = p.episode_id
    ) x
  models/finance/show_days.sql: |
    SELECT r.show_id, r.served_on, COUNT(*) AS plays, SUM(r.gross) AS gross, SUM(r.creator_payout) AS creator_payout
    FROM @play_revenue r
    GROUP BY r.show_id, r.served_on
  models/finance/campaign_delivery.sql: |
    SELECT c.campaign_id, c.sold_as, COALESCE(d.plays, 0) AS plays, COALESCE(d.spend, 0) AS spend
    FROM @campaigns c
    LEFT JOIN (
        SELECT r.campaign_id, COUNT(*) AS plays, SUM(r.gross) AS spend FROM @play_revenue r GROUP BY r.campaign_id
    ) d ON d.campaign_id = c.campaign_id
  tests/every_impression_is_a_play.sql: |
    SELECT b.impression_id, b.served_at
    FROM @base_impressions b
    WHERE NOT EXISTS (SELECT 1 FROM @ad_plays p WHERE p.impression_id = b.impression_id)
tests:
  campaigns: {campaign_id: [unique]}
  episodes: {episode_id: [unique]}
  ad_plays: {impression_id: [unique], _: [{holds: served_at <= synced_at}]}
  play_revenue: {gross: [not_null]}
  show_days: {_: [{key: [show_id, served_on]}, {holds: creator_payout <= gross}]}
cases:
  Players that were offline report plays of two days ago, which the filter on the time of serving skips:
    steps:
      - insert into adserver.impressions select token(9000 + range), 2 + range % 5, 1 + range, 'mid', moment($day - 2, range), 'b$ymd', $at from range(7)
    red: every_impression_is_a_play
    expect: [{is: ad_plays / logic configuration / late-rows-behind-watermark wrong-watermark-column, trigger: adserver.impressions}]
  A price is typed with its currency:
    steps: ["update sales.direct_orders set cpm = 'USD 24.50' where order_id = 20"]
    red: base_orders
    expect: [sales.direct_orders / data / unparsable-value bad-value-in-source]
  A commit adds a lookback to a model that only appends:
    steps:
      - {commit: Look back six hours for late plays, edit: {ad_plays: ["MAX(t.served_at)", "MAX(t.served_at) - INTERVAL 6 HOUR"]}}
    red: ad_plays.impression_id
    expect: [ad_plays / logic configuration / code-change watermark-overlap missing-unique-key]
  A renamed show is added beside its old row, on the day of a harmless commit to the model that joins it:
    steps:
      - insert into hosting.shows select * replace ('Show 0003 Daily' as title, 'b$ymd' as batch_id, $at as synced_at) from hosting.shows where show_id = 3
      - {commit: Add the genre to episodes, edit: {episodes: ["s.title AS show_title,", "s.title AS show_title, s.genre,"]}}
    red: episodes.episode_id
    expect: [hosting.shows / data / duplicate-lookup-row duplicate-in-source]
  The ad server stamps a day's plays eight hours ahead:
    steps: [update adserver.impressions set served_at = served_at + interval 8 hour where synced_at = $at]
    red: ad_plays
    expect: [adserver.impressions / data / time-shift]
  A commit makes a macro take fractions, while its caller still passes percentages:
    steps:
      - {commit: Take shares as fractions, edit: {share_of: [" / 100.0", ""]}}
    red: show_days
    expect: [share_of play_revenue / logic / code-change wrong-expression]
  A commit adds a column to the grouping and changes the grain, with no run on record:
    record: false
    steps:
      - commit: Show how the plays were sold
        edit: {show_days: ["SELECT r.show_id, r.served_on,", "SELECT r.show_id, r.served_on, r.sold_as,", "GROUP BY r.show_id, r.served_on", "GROUP BY r.show_id, r.served_on, r.sold_as"]}
      - {commit: Add the industry to delivery, edit: {campaign_delivery: ["c.sold_as,", "c.sold_as, c.industry,"]}}
    red: show_days
    expect: [show_days / logic / code-change wrong-grain]
  The loader drops a table and does not create it again:
    steps: [drop table sales.marketplace_deals]
    red: campaigns
    expect: [sales.marketplace_deals / dependency / missing-relation]
  New marketplace deals come without a price, with no run on record:
    record: false
    steps:
      - update sales.marketplace_deals set floor_cpm = null where synced_at = $at
      - update adserver.impressions set campaign_id = 1013 + episode_id % 2 where synced_at = $at and campaign_id > 1008
    red: play_revenue.gross
    expect: [sales.marketplace_deals / data / null-in-source]
  A commit adds sponsorships to the union, whose numbers are also those of direct orders:
    steps:
      - commit: Add the host-read sponsorships
        add:
          seeds/sponsorships.csv: "sponsorship_id,industry,cpm\n1,coffee,35.0\n2,software,40.0\n3,banking,38.0\n4,books,30.0\n"
        edit: {campaigns: ["FROM @sales.marketplace_deals d", "FROM @sales.marketplace_deals d\nUNION ALL\nSELECT h.sponsorship_id, 'HOST_READ', h.industry, h.cpm\nFROM @sponsorships h"]}
    red: campaigns.campaign_id
    expect: [campaigns / logic / code-change union-overlap]
  A batch of impressions is sent twice, and a price has a decimal comma:
    steps:
      - insert into adserver.impressions select * replace ('b${ymd}r' as batch_id, synced_at + interval 1 hour as synced_at) from adserver.impressions where synced_at = $at
      - update sales.direct_orders set cpm = replace(cpm, '.', ',') where order_id in (19, 21)
    red: ad_plays.impression_id base_orders
    expect:
      - adserver.impressions / data / redelivered-batch duplicate-in-source
      - sales.direct_orders / data / unparsable-value bad-value-in-source
