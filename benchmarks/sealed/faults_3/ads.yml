config: |
  vars:
    platforms: [search, social]
    lookback_days: 2
  models:
    ads:
      +materialized: table
      intermediate: {+materialized: ephemeral}
builds: [4, 6]
sources:
  search: {loaded_at_field: _fivetran_synced}
  social: {loaded_at_field: _fivetran_synced}
tables:
  search.campaign_history: >
    select 100 + i as id, 'search_' || nth(i, ['de', 'fr']) || '_' || i as name, 'ENABLED' as status, $day::timestamp as updated_at, $at as _fivetran_synced
    from range(1, 6) r(i) where $n = 1 or i = $n
  search.stats: >
    select $day as date, 100 + i as campaign_id, d as device, 900 + rnd(i || d, $n, 600) as impressions, 20 + rnd(i || d, -$n, 50) as clicks,
    (20 + rnd(d || i, $n, 40)) * 1000000 as cost_micros, $at as _fivetran_synced from range(1, 6) r(i), (values ('mobile'), ('desktop')) v(d)
  social.campaigns: >
    select 200 + i as id, 'social_' || nth(i, ['de', 'fr']) || '_' || i as name, $at as _fivetran_synced from range(1, 5) r(i) where $n = 1
  social.insights: >
    select strftime($day, '%Y-%m-%d') as date_start, 200 + i as campaign_id, 2000 + rnd(i, $n, 900) as impressions, 30 + rnd(i, -$n, 40) as link_clicks,
    (30 + rnd(-i, $n, 3000) / 100)::decimal(14, 2) as spend, $at as _fivetran_synced from range(1, 5) r(i)
files:
  seeds/markets.csv: "market_code,market\nde,Germany\nfr,France\n"
  macros/from_micros.sql: "{% macro from_micros(column) %}({{ column }} / 1000000.0){% endmacro %}"
  models/intermediate/search_campaigns.sql: |
    with history as (
        select *, row_number() over (partition by id order by updated_at desc) = 1 as is_most_recent_record
        from @search.campaign_history
    )
    select id as campaign_id, name as campaign_name from history where is_most_recent_record
  models/intermediate/search_report.sql: |
    select date as date_day, campaign_id, campaign_name,
        sum(impressions) as impressions, sum(clicks) as clicks, sum({{ from_micros('cost_micros') }}) as spend
    from @search.stats
    left join @search_campaigns using (campaign_id)
    group by 1, 2, 3
  models/intermediate/social_report.sql: |
    select cast(i.date_start as date) as date_day, i.campaign_id, c.name as campaign_name,
        i.impressions, i.link_clicks as clicks, i.spend
    from @social.insights i
    left join @social.campaigns c on c.id = i.campaign_id
  models/intermediate/unioned.sql: |
    {% for platform in var('platforms') %}
    select '{{ platform }}' as platform, * from {{ ref(platform ~ '_report') }}
    {% if not loop.last %}union all{% endif %}
    {% endfor %}
  models/campaign_report.sql: |
    with base as (select * from @unioned),
    named as (select b.*, split_part(campaign_name, '_', 2) as market_code from base b),
    placed as (select n.*, m.market from named n left join @markets m using (market_code))
    select md5(concat_ws('-', date_day, campaign_id)) as report_key, p.* from placed p
  models/platform_days.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['platform', 'date_day']) }}
    select platform, date_day, sum(spend) as spend, sum(clicks) as clicks, sum(impressions) as impressions
    from @unioned
    {% if is_incremental() %}
    where date_day >= (select max(date_day) from {{ this }}) - {{ var('lookback_days') }}
    {% endif %}
    group by 1, 2
  tests/search_spend_is_complete.sql: |
    select date_day, spend, billed
    from @platform_days
    join (select date as date_day, sum(cost_micros) / 1e6 as billed from @search.stats group by 1) using (date_day)
    where platform = 'search' and abs(spend - billed) > 0.01
tests:
  search.stats: {_: [{key: [date, campaign_id, device]}, {set: {description: The platform restates up to 30 days as it removes invalid clicks.}}]}
  social.campaigns: {id: [unique]}
  campaign_report:
    _: [{holds: clicks <= impressions}]
    report_key: [unique]
    market: [not_null]
    spend: [{range: [0, 400]}]
  platform_days: {_: [{key: [platform, date_day]}], spend: [{range: [0, 2000]}]}
cases:
  The social platform starts to report spend in cents, which fails two models:
    steps: ["update social.insights set spend = spend * 100 where _fivetran_synced = $at"]
    red: campaign_report.spend platform_days.spend
    expect: [social.insights / data / unit-change bad-value-in-source]
  A day of social insights is synced a second time:
    record: false
    steps: ["insert into social.insights select * replace ($at as _fivetran_synced) from social.insights where date_start = '2025-03-05'"]
    red: campaign_report.report_key
    expect: [social.insights / data / redelivered-batch duplicate-in-source]
  The platform restates a day that is older than the lookback:
    steps: ["update search.stats set cost_micros = cost_micros - 2000000, clicks = clicks - 2, _fivetran_synced = $at where date = $day - 5 and device = 'mobile'"]
    red: search_spend_is_complete
    expect: [{is: platform_days / logic configuration / *, trigger: search.stats}]
  A new social campaign has the id of a search campaign, and the key leaves the platform out:
    steps:
      - insert into social.campaigns values (103, 'social_de_spring', $at)
      - insert into social.insights values (strftime($day, '%Y-%m-%d'), 103, 2100, 44, 38.20, $at)
    red: campaign_report.report_key
    expect: [{is: campaign_report unioned / logic / wrong-expression union-overlap, trigger: social.insights}]
  A commit reorders the columns of one branch of the union:
    steps: [{commit: List social metrics as the platform does, edit: {social_report: ["i.impressions, i.link_clicks as clicks", "i.link_clicks as clicks, i.impressions"]}}]
    red: campaign_report
    expect: [social_report unioned / logic / code-change wrong-expression]
  A commit drops three zeros from the macro that converts micros:
    record: false
    steps: [{commit: Simplify the conversion, edit: {from_micros: ["1000000.0", "1e3"]}}]
    red: campaign_report.spend platform_days.spend search_spend_is_complete
    expect: [search_report from_micros / logic / code-change wrong-expression]
  One day's social rows have another date format:
    steps: ["update social.insights set date_start = strftime($day, '%d/%m/%Y') where _fivetran_synced = $at"]
    red: campaign_report platform_days
    expect: [social.insights / data / unparsable-value bad-value-in-source]
  The latest campaign row is picked per name, and a campaign is renamed:
    from_start: {edit: {search_report: ["group by 1, 2, 3", "group by all"], search_campaigns: ["partition by id", "partition by id, name"]}}
    steps: ["insert into search.campaign_history values (102, 'search_de_brand', 'ENABLED', $day + interval 9 hour, $at)"]
    red: campaign_report.report_key search_spend_is_complete
    expect: [{is: search_campaigns search_report / logic / wrong-grain join-fan-out, trigger: search.campaign_history}]
  A campaign's name gives a market that the seed lacks, a new market or a slip:
    steps:
      - insert into social.campaigns values (205, 'social_be_5', $at)
      - insert into social.insights values (strftime($day, '%Y-%m-%d'), 205, 2100, 44, 38.20, $at)
    red: campaign_report.market
    expect:
      - either: [markets / data logic configuration / missing-parent late-data missing-data unhandled-case, social.campaigns / data / bad-value-in-source missing-parent]
  A commit puts spend into the key of the increment, and yesterday is restated:
    steps:
      - {commit: Key platform days by all that they report, edit: {platform_days: ["'date_day']", "'date_day', 'spend']"]}}
      - build
      - load
      - update social.insights set spend = spend - 1.5, _fivetran_synced = $at where date_start = strftime($day - 1, '%Y-%m-%d')
    red: platform_days
    expect: [platform_days / logic configuration / *]
  The connector drops the column of link clicks, on the day of a harmless commit to its reader:
    steps:
      - alter table social.insights drop column link_clicks
      - {commit: Trim campaign names, edit: {social_report: ["c.name as", "trim(c.name) as"]}}
    red: campaign_report platform_days
    expect: [social.insights / data dependency / schema-change]
