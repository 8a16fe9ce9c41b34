builds: [64, 65]
config: |
  vars: {complete_share: 0.7}
  models: {+materialized: table}
sources: {player: {loaded_at_field: received_at}}
tables:
  player.plays: >
    select i as play_id, moment($day, i) as started_at, pick(i, ['tv', 'tv', 'ios', 'android', 'browser']) as platform, 1 + rnd(i, 'v', 5000) as viewer_id,
    pick(i, ['free', 'basic', 'premium']) as plan, code('T', 1 + rnd(i, 't', 12)) as title_code,
    (300 + rnd(i, 's', 2400)) * case plan when 'free' then 0.4 else 1 end as seconds_watched,
    platform || '-$ymd' as batch_id, $at as received_at from draws($day, 'p$salt', 900, [0.9, 0.85, 0.9, 0.95, 1.2, 1.4, 1.35])
  player.titles: >
    select code('T', i) as title_code, nth(i, ['drama', 'comedy', 'sport']) as genre, 2700 as runtime_seconds, 'catalogue-$ymd' as batch_id, $at as received_at
    from ids($n, 12) where $n = 1
files:
  models/int_plays.sql: |
    {{ config(materialized='ephemeral') }}
    with p as (select * from @player.plays),
    titled as (
        select p.*, coalesce(t.genre, 'unknown') as genre, t.runtime_seconds
        from p left join @player.titles t using (title_code)
    )
    select t.*, cast(started_at as date) as play_date, seconds_watched / 60.0 as minutes from titled t
  models/fct_plays.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    select play_id, play_date, platform, viewer_id, plan, title_code, genre, minutes, received_at,
        case when seconds_watched >= runtime_seconds * {{ var('complete_share') }} then 1 else 0 end as completed
    from @int_plays
    {% if is_incremental() %} where received_at > (select max(received_at) from {{ this }}) {% endif %}
  models/genre_days.sql: |
    select play_date, genre, count(*) as plays, sum(minutes) as minutes, sum(completed) as completions
    from @fct_plays group by 1, 2
tests:
  fct_plays: {play_id: [not_null], platform: [{in: [tv, ios, android, browser]}]}
  genre_days: {_: [{key: [play_date, genre]}]}
questions:
  minutes: {model: genre_days, metric: sum(minutes), where: "play_date = '$d0'", detail: [fct_plays, sum(minutes)]}
  viewers: {model: fct_plays, metric: count(distinct viewer_id), where: "play_date = '$d0'"}
  length: {model: fct_plays, metric: avg(minutes), where: "play_date = '$d0'", against: "play_date between '$d7' and '$d1'"}
  completion: {model: genre_days, metric: sum(completions) / sum(plays), where: "play_date = '$d0'", detail: [fct_plays, avg(completed)]}
  drama: {model: genre_days, metric: sum(plays), where: "play_date = '$d0' and genre = 'drama'", against: "play_date = '$d7' and genre = 'drama'"}
  old_day: {model: genre_days, metric: sum(plays), where: "play_date = '$d10'", since: $d1}
cases:
  Android reports milliseconds:
    {ask: length, steps: ["update player.plays set seconds_watched = seconds_watched * 1000 where batch_id = 'android-$ymd'"], verdict: fault, percent: [15000, 25000],
     segment: [{platform: android}], expect: [player.plays / data / unit-change]}
  A campaign brings free viewers, who watch less, so only the mix changes:
    {ask: length, steps: [{more: player.plays, where: "plan = 'free'", times: 3}], with: {by: [plan, platform, genre]}, verdict: real_change, percent: [-32, -18], segment: [{plan: free}]}
  The television batch is missing:
    {ask: viewers, record: false, steps: ["delete from player.plays where batch_id = 'tv-$ymd'"], verdict: fault, percent: [-46, -30], segment: [{platform: tv}],
     expect: [player.plays / data / missing-data late-data]}
  The television batch is delivered twice:
    {ask: minutes, steps: ["insert into player.plays select * replace (batch_id || '-r' as batch_id, $at + interval 20 minute as received_at) from player.plays where batch_id = 'tv-$ymd'"],
     verdict: fault, percent: [28, 52], expect: [player.plays / data / redelivered-batch duplicate-in-source]}
  The television app sends title codes in lower case, which fall to the default genre:
    {ask: drama, steps: ["update player.plays set title_code = lower(title_code) where batch_id = 'tv-$ymd'"], verdict: fault, percent: [-55, -25],
     expect: [player.plays / data / bad-value-in-source]}
  Nothing happens to the length of a play:
    {ask: length, record: false, verdict: usual real_change, percent: [-3, 3]}
  The catalogue lists its sport titles again, and new plays are doubled:
    ask: minutes
    steps: ["insert into player.titles select * replace ('catalogue-$ymd' as batch_id, $at as received_at) from player.titles where genre = 'sport'"]
    verdict: fault
    percent: [22, 45]
    segment: [{genre: sport}]
    expect: [player.titles / data / duplicate-lookup-row redelivered-batch duplicate-in-source]
  A commit raises the share that counts as complete:
    {ask: completion, steps: [{commit: Tighten completion, edit: {dbt_project: ["0.7", "0.95"]}}], verdict: fault, percent: [-92, -70],
     expect: [fct_plays / logic / code-change bad-configuration]}
  A final draws a crowd to one title:
    {ask: minutes, steps: [{more: player.plays, where: "title_code = 'T0005'", times: 5}], verdict: real_change, percent: [28, 58], segment: [{title_code: T0005}]}
  An old day's batches are replayed under new ids:
    ask: old_day
    steps: ["insert into player.plays select * replace (token(play_id) as play_id, 'replay-$ymd' as batch_id, $at as received_at) from player.plays where started_at::date = $day - 10 and platform in ('ios', 'android')"]
    verdict: fault
    percent: [32, 48]
    expect: [player.plays / data / redelivered-batch duplicate-in-source]
  A commit keeps only plays of a quarter of an hour, on a day with a few resent rows:
    ask: viewers
    steps:
      - insert into player.plays from player.plays where received_at = $at order by play_id limit 3
      - {commit: Ignore previews, edit: {int_plays: ["from @player.plays", "from @player.plays where seconds_watched >= 900"]}}
    verdict: fault
    percent: [-52, -32]
    expect: [int_plays / logic / code-change rows-dropped]
  Every batch of the day ends at five in the afternoon:
    {ask: minutes, with: {against: "play_date = '$d7'"}, steps: ["delete from player.plays where received_at = $at and hour(started_at) >= 17"], verdict: fault, percent: [-42, -20],
     expect: [player.plays / data / missing-data late-data]}
  The minutes are as usual, though four rows are sent twice:
    {ask: minutes, steps: ["insert into player.plays from player.plays where batch_id = 'browser-$ymd' order by play_id limit 4"], verdict: usual, percent: [-5, 5]}
  Premium viewers watch far less often after a price rise, on every platform and at every hour:
    {ask: minutes, steps: ["delete from player.plays where received_at = $at and plan = 'premium' and rnd(play_id, 'h', 100) < 60"], verdict: real_change, percent: [-32, -15],
     segment: [{plan: premium}]}
