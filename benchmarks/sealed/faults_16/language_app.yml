# A language-learning app. DuckDB's own dialect with leading commas, JSON events and an ephemeral model.
config: |
  models:
    language_app:
      +materialized: table
      base: {+materialized: view}
sources: {app: {loaded_at_field: synced_at}, stores: {loaded_at_field: synced_at}}
tables:
  app.learners: >
    select i as learner_id, 'learner' || i || '@example.com' as email, pick(i, ['es', 'fr', 'ja']) as course,
    $day + interval 5 hour as joined_at, 'sync_$ymd' as batch_id, $at as synced_at from ids($n, 12)
  app.lessons: >
    select i as lesson_id, nth(i, ['listening', 'reading', 'grammar']) as skill, 10 as questions,
    'sync_$ymd' as batch_id, $at as synced_at from ids($n, 15) where $n = 1
  app.events: >
    select token(i) as event_id, 1 + rnd(i, 'u', $n * 12) as learner_id, 1 + rnd(i, 'l', 15) as lesson_id,
    nth(i, ['ios', 'android', 'web']) as platform, moment($day, i) as happened_at,
    '{"correct": ' || (3 + rnd(i, 'c', 8)) || ', "seconds": ' || (90 + rnd(i, 's', 300)) || '}' as payload,
    platform || '_$ymd' as batch_id, $at as synced_at from ids($n, 75)
  stores.apple_sales: >
    select 1000 + i as sale_id, 1 + rnd(i, 'a', $n * 12) as learner_id, pick(i, ['monthly', 'annual']) as plan,
    if(plan = 'annual', 59.99, 9.99) as price, $day as sold_on, 'apple_$ymd.tsv' as file_name, $at as synced_at from ids($n, 6)
  stores.web_sales: >
    select 963 + i as sale_id, 1 + rnd(i, 'w', $n * 12) as learner_id, pick(i + 500, ['monthly', 'annual']) as plan,
    if(plan = 'annual', 5999, 999) as price_cents, $day as sold_on, 'web_$ymd.csv' as file_name, $at as synced_at from ids($n, 4)
files:
  models/base/base_learners.sql: |
    select learner_id
         , lower(email) as email
         , course
         , joined_at
    from @app.learners
    qualify row_number() over (partition by learner_id order by synced_at desc) = 1
  models/base/base_events.sql: |
    select event_id
         , learner_id
         , lesson_id
         , platform
         , happened_at
         , (payload ->> '$.correct')::int as correct
         , (payload ->> '$.seconds')::int as seconds
    from @app.events
  models/base/base_sales.sql: |
    {{ config(materialized='ephemeral') }}
    select sale_id, 'apple' as store, learner_id, plan, price, sold_on from @stores.apple_sales
    union all
    select sale_id, 'web' as store, learner_id, plan, price_cents / 100 as price, sold_on from @stores.web_sales
  models/core/learners.sql: |
    select learner_id
         , email
         , course
         , joined_at::date as joined_on
    from @base_learners
  models/core/attempts.sql: |
    select e.event_id
         , e.learner_id
         , e.platform
         , e.happened_at
         , e.seconds
         , l.skill
         , e.correct / l.questions as score
    from @base_events e
    left join @app.lessons l using (lesson_id)
  models/core/sales.sql: |
    select sale_id
         , store
         , learner_id
         , plan
         , price
         , sold_on
         , case plan when 'monthly' then 1 when 'annual' then 12 end as months
    from @base_sales
  models/reports/learner_days.sql: |
    select learner_id
         , happened_at::date as active_on
         , count(*) as lessons_done
         , sum(seconds) / 60 as minutes
         , avg(score) as mean_score
    from @attempts
    group by all
  models/reports/course_activity.sql: |
    select l.course
         , d.active_on
         , count(*) as active_learners
         , sum(d.minutes) as minutes
    from @learner_days d
    join @learners l using (learner_id)
    group by all
  models/reports/monthly_revenue.sql: |
    select store
         , date_trunc('month', sold_on) as sale_month
         , sum(price / months) as recurring_revenue
    from @sales
    group by all
tests:
  learners: {learner_id: [unique], email: [not_null]}
  attempts:
    event_id: [unique]
    learner_id: [{to: learners.learner_id}]
    score: [not_null, {range: [0, 1]}]
    seconds: [{range: [0, 3600]}]
  sales: {sale_id: [unique], months: [not_null]}
  learner_days: {_: [{key: [learner_id, active_on]}]}
  course_activity: {_: [{key: [course, active_on]}]}
cases:
  An Android release renames a field in the payload:
    steps: ["update app.events set payload = replace(payload, 'correct', 'correctAnswers') where batch_id = 'android_$ymd'"]
    red: attempts.score
    expect: [app.events / data / schema-change null-in-source bad-value-in-source]
  The day's sync of learners never lands:
    steps: ["delete from app.learners where synced_at = $at"]
    red: attempts.learner_id
    expect: [app.learners / data / late-data missing-data missing-parent]
  The web shop's own sale numbers grow into the range of Apple's:
    steps: [load, load, load]
    red: sales.sale_id
    expect: [base_sales sales / logic / union-overlap wrong-grain]
  A quarterly plan goes on sale in both stores, and the case does not list it:
    steps:
      - update stores.apple_sales set plan = 'quarterly', price = 24.99 where synced_at = $at and sale_id % 3 = 0
      - update stores.web_sales set plan = 'quarterly', price_cents = 2499 where synced_at = $at and sale_id % 4 = 0
    red: sales.months
    expect: [sales / logic / unhandled-case]
  An iOS release reports milliseconds, with no run on record and a harmless commit:
    record: false
    steps:
      - >
        update app.events set payload = '{"correct": ' || (payload ->> 'correct') || ', "seconds": ' || (payload ->> 'seconds') || '000}'
        where batch_id = 'ios_$ymd'
      - {commit: Keep the lesson on each attempt, edit: {attempts: [", l.skill", ", e.lesson_id\n     , l.skill"]}}
    red: attempts.seconds
    expect: [app.events / data / unit-change]
  A commit adds the platform to a model that groups by all:
    steps:
      - {commit: Show the platform of each day's activity, edit: {learner_days: [", count(*)", ", platform\n     , count(*)"]}}
    red: learner_days
    expect: [learner_days / logic / code-change wrong-grain]
  A commit renames a base column that a model below still reads:
    steps:
      - {commit: Name the duration's unit, edit: {base_events: ["as seconds", "as duration_seconds"]}}
    red: attempts
    expect: [base_events / logic / code-change]
  The web client retries some events:
    steps:
      - insert into app.events select * from app.events where batch_id = 'web_$ymd' order by event_id limit 4
    red: attempts.event_id
    expect: [app.events / data / duplicate-in-source redelivered-batch]
  A commit ranks with ties, and later a sync repeats learners that row_number would have dropped:
    steps:
      - {commit: Use rank for the latest learner row, edit: {base_learners: ["row_number()", "rank()"]}}
      - insert into app.learners select * from app.learners where synced_at = $at and learner_id % 4 = 0
    red: learners.learner_id
    expect:
      - either:
          - base_learners / logic / code-change wrong-grain
          - app.learners / data / duplicate-in-source redelivered-batch
  The loader drops the table of lessons and fails before it is rebuilt:
    steps: [drop table app.lessons]
    red: attempts
    expect: [app.lessons / dependency / missing-relation]
