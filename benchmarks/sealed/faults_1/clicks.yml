builds: [4, 5, 6]
config: |
  vars: {session_gap_minutes: 30}
  models: {+materialized: table}
sources: {tracker: {loaded_at_field: collected_at}}
tables:
  tracker.events: >
    select token(i) as event_id, code('d', 1 + ((i - 1) // 4) % 20) as device_id,
    nth(i - 1, ['page_view', 'page_view', 'add_to_cart', 'purchase']) as event_name,
    moment($day, (i - 1) // 4) + to_minutes((i - 1) % 4 * 3) as event_at, pick((i - 1) // 4, ['google', 'newsletter', 'direct']) as utm_source,
    case when i % 4 = 0 then (10 + rnd(i, 'v', 90))::varchar end as order_value, $n as batch_id, $at as collected_at from ids($n, 32)
  tracker.identities: >
    select i as identity_id, code('d', i) as device_id, code('u', 1 + i // 2) as user_id, moment($day, i) as identified_at, $at as collected_at
    from ids($n, 2)
files:
  seeds/channels.csv: "utm_source,channel\ngoogle,search\nbing,search\nnewsletter,email\ndirect,direct\n"
  models/stg_events.sql: |
    {{ config(materialized='view') }}
    select * replace (try_cast(order_value as decimal(10, 2)) as order_value)
    from @tracker.events
    qualify row_number() over (partition by event_id order by collected_at) = 1
  models/events_sessionised.sql: |
    with gaps as (
        select e.*, date_diff('minute', lag(event_at) over (partition by device_id order by event_at, event_id), event_at) as idle
        from @stg_events e
    ),
    numbered as (
        select g.*, sum(case when idle is null or idle > {{ var('session_gap_minutes') }} then 1 else 0 end)
            over (partition by device_id order by event_at, event_id) as session_number
        from gaps g
    )
    select n.*, device_id || '-' || session_number as session_id from numbered n
  models/sessions.sql: |
    with landing as (
        select session_id, device_id, utm_source from @events_sessionised
        qualify row_number() over (partition by session_id order by event_at) = 1
    ),
    totals as (
        select session_id, min(event_at) as started_at, max(event_at) as ended_at, count(*) as events
        from @events_sessionised group by session_id
    ),
    people as (
        select device_id, user_id from @tracker.identities
        qualify row_number() over (partition by device_id order by identified_at desc) = 1
    )
    select t.*, l.device_id, p.user_id, c.channel, date_diff('minute', started_at, ended_at) as minutes
    from totals t
    join landing l using (session_id)
    left join people p using (device_id)
    left join @channels c using (utm_source)
  models/purchases.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='event_id') }}
    select event_id, device_id, event_at, order_value, collected_at
    from @stg_events
    where event_name = 'purchase'
    {% if is_incremental() %} and collected_at > (select max(collected_at) from {{ this }}) {% endif %}
  models/device_totals.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='device_id') }}
    select device_id, count(*) as events, min(event_at) as first_seen_at, max(collected_at) as collected_at
    from @stg_events
    {% if is_incremental() %}
    where device_id in (select device_id from @stg_events where collected_at > (select max(collected_at) from {{ this }}))
    {% endif %}
    group by device_id
  models/daily_events.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['day', 'utm_source']) }}
    select cast(event_at as date) as day, utm_source, count(*) as events
    from @stg_events
    {% if is_incremental() %} where cast(event_at as date) >= (select max(day) - 1 from {{ this }}) {% endif %}
    group by all
  tests/device_totals_add_up.sql: |
    select * from (select sum(events) as counted from @device_totals), (select count(*) as collected from @stg_events)
    where counted != collected
tests:
  tracker.events: {utm_source: [{set: {description: Null when the visitor has declined tracking.}}]}
  tracker.identities: {identity_id: [unique]}
  sessions: {session_id: [unique], channel: [{test: mostly_filled, at_least: 0.9}], minutes: [{range: [0, 240]}]}
  purchases: {event_id: [unique], order_value: [not_null, {range: [0, 1000]}]}
  daily_events: {_: [{key: [day, utm_source]}]}
cases:
  Two purchases carry a decimal comma, beside resent events that staging removes:
    steps:
      - update tracker.events set order_value = order_value || ',50' where event_id in (token(200), token(212))
      - insert into tracker.events select * replace ($n as batch_id, $at as collected_at) from tracker.events where batch_id = 5 and event_name = 'page_view'
    red: purchases.order_value
    expect: [tracker.events / data / unparsable-value bad-value-in-source]
  The day's purchases arrive with negative values:
    record: false
    steps: ["update tracker.events set order_value = '-' || order_value where batch_id = $n"]
    red: purchases.order_value
    expect: [tracker.events / data / sign-flip bad-value-in-source]
  A commit gives the session gap in seconds to a var that counts minutes:
    steps: [{commit: Match the tracker's session timeout, edit: {dbt_project: ["minutes: 30", "minutes: 3600"]}}]
    red: sessions.minutes
    expect: [events_sessionised / logic configuration / code-change bad-configuration wrong-expression]
  The landing event is picked with rank, and a visit's first two events share a second:
    from_start: {edit: {sessions: ["row_number() over (partition by session_id", "rank() over (partition by session_id"]}}
    steps: ["insert into tracker.events select * replace (token(9001) as event_id, 'add_to_cart' as event_name) from tracker.events where event_id = token(197)"]
    red: sessions.session_id
    expect: [{is: sessions / logic / join-fan-out wrong-grain wrong-expression, trigger: tracker.events}]
  A commit makes the increment count new events only, which overwrites lifetime totals:
    steps:
      - commit: Scan only new events
        edit: {device_totals: ["where device_id in (select device_id from @stg_events where collected_at > (select max(collected_at) from {{ this }}))", "where collected_at > (select max(collected_at) from {{ this }})"]}
    red: device_totals_add_up
    expect: [device_totals / logic configuration / *]
  Visitors who decline tracking have a null source, which the delete never matches:
    steps: ["update tracker.events set utm_source = null where event_id in (token(201), token(202), token(203), token(204))", build, load]
    red: daily_events
    expect: [{is: daily_events / logic configuration / *, trigger: tracker.events}]
  A commit turns the merge into an append with a lookback:
    steps:
      - commit: Append purchases, which never change
        edit: {purchases: ["'merge', unique_key='event_id'", "'append'", "max(collected_at) from", "max(collected_at) - interval 2 hour from"]}
    red: purchases.event_id
    expect: [purchases / logic configuration / *]
  A bug that multiplied values ran for one night and was reverted, and a new test finds its rows:
    from_start: {tests: {purchases: {order_value: [not_null]}}}
    steps:
      - {commit: Store order values in cents, edit: {purchases: ["order_value,", "order_value * 100 as order_value,"]}}
      - build
      - load
      - {commit: Store order values in euros again, edit: {purchases: ["order_value * 100 as order_value,", "order_value,"]}, tests: {purchases: {order_value: [not_null, {range: [0, 1000]}]}}}
    red: purchases.order_value
    expect: [purchases / logic configuration / *]
  A commit joins every identity of a device, while a purchase arrives with no value:
    steps:
      - insert into tracker.identities values (900, 'd0003', 'u0077', $day + interval 9 hour, $at)
      - build
      - load
      - update tracker.events set order_value = null where event_id = token(240)
      - {commit: Simplify the identity lookup, edit: {sessions: ["    qualify row_number() over (partition by device_id order by identified_at desc) = 1\n", ""]}}
    red: sessions.session_id purchases.order_value
    expect: [sessions / logic / code-change join-fan-out, tracker.events / data / null-in-source]
  The identities table is dropped:
    steps: [drop table tracker.identities]
    red: tracker.identities.identity_id
    expect: [tracker.identities / dependency data / missing-relation]
