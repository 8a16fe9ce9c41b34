# An online course platform: one activity stream, made by unions and read with window functions.
builds: [9]
config: |
  vars: {session_gap_minutes: 30}
  models:
    courses:
      +materialized: table
      activities: {+materialized: view}
sources:
  app: {loaded_at_field: _fivetran_synced}
  lms: {loaded_at_field: _fivetran_synced}
  web: {loaded_at_field: loaded_at}
  mobile: {loaded_at_field: loaded_at}
tables:
  app.courses: >
    select code('crs_', i) as id, nth(i, ['SQL', 'Drawing', 'Spanish', 'Statistics', 'Guitar']) as title,
    $at as _fivetran_synced from ids($n, 5) where $n = 1
  app.users: >
    select code('usr_', i) as id, pick(i, ['US', 'IN', 'BR', 'JP']) as country, $day + to_minutes(rnd(i, 'signup', 200)) as created_at,
    $at as _fivetran_synced from ids($n, 10)
  app.enrollments: >
    select i as id, code('usr_', i) as user_id, code('crs_', 1 + i % 5) as course_id, pick(i, ['audit', 'paid', 'paid']) as track,
    $day + to_minutes(210 + rnd(i, 'enrol', 120)) as created_at, $at as _fivetran_synced from ids($n, 10)
  web.identifies: >
    select token('id' || i) as message_id, token('browser' || i) as anonymous_id, code('usr_', i) as user_id,
    $day + to_minutes(205) as sent_at, $at as loaded_at from ids($n, 10)
    union all
    select token('again' || i), token('browser' || (i - 10)), code('usr_', i - 10), moment($day, i), $at from ids($n, 10) where $n > 1 and i % 3 = 0
  web.lesson_watched: >
    with views as (select i, $n * 10 - rnd(i // 2, 'who', least($n * 10, 30)) as learner from ids($n, 36))
    select token('web' || i) as message_id, token('browser' || learner) as anonymous_id, code('crs_', 1 + learner % 5) as course_id,
    code('lesson_', 1 + rnd(i, 'lesson', 12)) as lesson_id, 60 + rnd(i, 'seconds', 500) as seconds_watched,
    moment($day, i // 2) + to_minutes(i % 2 * 11) as sent_at, sent_at + to_seconds(1 + rnd(i, 'lag', 4)) as received_at, $at as loaded_at from views
  mobile.lesson_watched: >
    with views as (select i, $n * 10 - rnd(i, 'phone', least($n * 10, 30)) as learner from ids($n, 20))
    select token('app' || i) as message_id, code('usr_', learner) as user_id, code('crs_', 1 + learner % 5) as course_id,
    code('lesson_', 1 + rnd(i, 'clip', 12)) as lesson_id, (60 + rnd(i, 'ms', 500)) * 1000 as ms_watched, nth(i, ['ios', 'android']) as os,
    moment($day, 'app' || i) as sent_at, sent_at + to_seconds(1 + rnd(i, 'lag', 20)) as received_at, $at as loaded_at from views
  lms.quiz_attempts: >
    with attempts as (select i, $n * 10 - rnd(i, 'sitter', least($n * 10, 30)) as learner from ids($n, 14))
    select i as id, code('usr_', learner) as user_id, code('crs_', 1 + learner % 5) as course_id, code('quiz_', 1 + rnd(i, 'quiz', 4)) as quiz_id,
    6 + rnd(i, 'score', 15) as score, 20 as max_score, moment($day, 'quiz' || i) as submitted_at, $at as _fivetran_synced from attempts
files:
  macros/activity_id.sql: |
    {% macro activity_id(system, id) -%}
    md5('{{ system }}:' || cast({{ id }} as varchar))
    {%- endmacro %}
  models/activities/identity_map.sql: |
    {{ config(materialized='ephemeral') }}
    select distinct anonymous_id, user_id
    from @web.identifies
  models/activities/act_enrolled.sql: |
    select
      {{ activity_id('enrollment', 'id') }} as activity_id,
      created_at as ts,
      user_id as customer,
      'enrolled' as activity,
      course_id,
      track as feature_1,
      cast(null as double) as measure,
      _fivetran_synced as received_at
    from @app.enrollments
  models/activities/act_watched_lesson.sql: |
    with web as (
      select e.message_id, e.sent_at, ids.user_id, e.course_id, e.lesson_id, e.seconds_watched, e.received_at
      from @web.lesson_watched e
      left join @identity_map ids on ids.anonymous_id = e.anonymous_id
    ),
    mobile as (
      select message_id, sent_at, user_id, course_id, lesson_id, ms_watched / 1000, received_at
      from @mobile.lesson_watched
    )
    select
      {{ activity_id('tracker', 'message_id') }} as activity_id,
      sent_at as ts,
      user_id as customer,
      'watched_lesson' as activity,
      course_id,
      lesson_id as feature_1,
      seconds_watched as measure,
      received_at
    from (select * from web union all select * from mobile) events
  models/activities/act_submitted_quiz.sql: |
    select
      {{ activity_id('quiz', 'id') }} as activity_id,
      submitted_at as ts,
      user_id as customer,
      'submitted_quiz' as activity,
      course_id,
      quiz_id as feature_1,
      100.0 * score / max_score as measure,
      _fivetran_synced as received_at
    from @lms.quiz_attempts
  models/stream/activity_stream.sql: |
    {% set activities = [ref('act_enrolled'), ref('act_watched_lesson'), ref('act_submitted_quiz')] %}
    with unioned as (
      {% for activity in activities %}
      select * from {{ activity }}
      {% if not loop.last %}union all{% endif %}
      {% endfor %}
    )
    select
      *,
      rank() over same_activity as activity_occurrence,
      lead(ts) over same_activity as activity_repeated_at
    from unioned
    window same_activity as (partition by customer, activity order by ts)
  models/datasets/study_sessions.sql: |
    with gaps as (
      select customer, ts, activity_id, activity, measure,
        lag(ts) over (partition by customer order by ts, activity_id) as previous_ts
      from @activity_stream
      where activity <> 'enrolled'
    ),
    numbered as (
      select *,
        sum(case when previous_ts is null or ts > previous_ts + interval {{ var('session_gap_minutes') }} minute then 1 else 0 end)
          over (partition by customer order by ts, activity_id rows unbounded preceding) as session_number
      from gaps
    )
    select
      customer || '-' || session_number as session_id,
      customer,
      min(ts) as started_at,
      date_diff('minute', min(ts), max(ts)) as minutes,
      sum(case when activity = 'watched_lesson' then measure end) as seconds_watched
    from numbered
    group by customer, session_number
  models/datasets/enrollment_funnel.sql: |
    select
      cohort.activity_id as enrollment_key,
      cohort.customer,
      cohort.course_id,
      cohort.ts as enrolled_at,
      min(case when later.activity = 'watched_lesson' then later.ts end) as first_watched_at,
      max(case when later.activity = 'submitted_quiz' then later.measure end) as best_quiz_pct
    from @activity_stream cohort
    left join @activity_stream later
      on later.customer = cohort.customer
      and later.course_id = cohort.course_id
      and later.ts > cohort.ts
    where cohort.activity = 'enrolled'
    group by 1, 2, 3, 4
  models/datasets/learners.sql: |
    with latest as (
      select customer, activity, ts,
        min(ts) over (partition by customer) as first_seen_at,
        row_number() over (partition by customer order by ts desc, activity_id) as recency
      from @activity_stream
    )
    select latest.customer, users.country, latest.first_seen_at, latest.activity as last_activity, latest.ts as last_seen_at
    from latest
    left join @app.users users on users.id = latest.customer
    where latest.recency = 1
  models/datasets/course_scorecard.sql: |
    select
      f.course_id,
      c.title,
      count(*) as enrollments,
      count(f.first_watched_at) / count(*) as activation_rate,
      dense_rank() over (order by count(*) desc) as popularity
    from @enrollment_funnel f
    left join @app.courses c on c.id = f.course_id
    group by 1, 2
  tests/one_first_occurrence.sql: |
    select customer, activity, count(*) as firsts
    from @activity_stream
    where activity_occurrence = 1 and activity = 'enrolled'
    group by 1, 2
    having count(*) > 1
tests:
  app.enrollments: {user_id: [{to: app.users.id, severity: warn}]}
  web.identifies:
    anonymous_id: [{set: {description: "A browser. Everyone who signs in on it is identified with it."}}]
  activity_stream:
    _: [{holds: ts <= received_at + interval 5 minute}]
    activity_id: [unique]
    customer: [{to: app.users.id, severity: warn}]
    course_id: [{to: app.courses.id}]
  study_sessions: {session_id: [unique], minutes: [{range: [0, 240]}]}
  enrollment_funnel: {_: [{rows_of: "@act_enrolled"}], best_quiz_pct: [{range: [0, 100]}]}
  learners: {customer: [unique], country: [not_null]}
  course_scorecard: {activation_rate: [{range: [0, 1]}]}
cases:
  A commit adds passed quizzes as an activity, with the ids that the attempts already have:
    steps:
      - commit: Add the passed_quiz activity
        add:
          models/activities/act_passed_quiz.sql: |
            select
              {{ activity_id('quiz', 'id') }} as activity_id,
              submitted_at as ts,
              user_id as customer,
              'passed_quiz' as activity,
              course_id,
              quiz_id as feature_1,
              100.0 * score / max_score as measure,
              _fivetran_synced as received_at
            from @lms.quiz_attempts
            where score >= 0.8 * max_score
        edit: {activity_stream: ["ref('act_submitted_quiz')]", "ref('act_submitted_quiz'), ref('act_passed_quiz')]"]}
    red: activity_stream.activity_id
    expect: [activity_stream act_passed_quiz / logic / union-overlap code-change wrong-expression]
  The users table misses its sync, which three tests see:
    steps: ["delete from app.users where _fivetran_synced = $at"]
    red: app.enrollments.user_id activity_stream.customer learners.country
    expect: [app.users / data / late-data missing-data missing-parent]
  A second learner signs in on a family's browser, and the identity map gives its views to both:
    steps: ["insert into web.identifies values (token('family'), token('browser' || 78), 'usr_0093', $day + interval 19 hour, $at)"]
    red: activity_stream.activity_id
    expect: [{is: identity_map act_watched_lesson / logic / join-fan-out wrong-grain, trigger: web.identifies}]
  The quiz vendor renames a column, on the day of a harmless commit to the model that reads it:
    steps:
      - alter table lms.quiz_attempts rename column max_score to points_possible
      - {commit: Lower the case of quiz ids, edit: {act_submitted_quiz: [quiz_id as, lower(quiz_id) as]}}
    red: act_submitted_quiz
    expect: [lms.quiz_attempts / data / schema-change]
  A commit filters the joined side of the funnel, which loses learners who never began:
    record: false
    steps:
      - commit: Only scan the activities that the funnel uses
        edit: {enrollment_funnel: ["= 'enrolled'", "= 'enrolled'\n  and later.activity in ('watched_lesson', 'submitted_quiz')"]}
    red: enrollment_funnel
    expect: [enrollment_funnel / logic / rows-dropped code-change]
  An Android release stamps events nine hours ahead, beside a harmless change to the stream:
    steps:
      - update mobile.lesson_watched set sent_at = sent_at + interval 9 hour where os = 'android' and loaded_at = $at
      - commit: Add the previous occurrence to the stream
        edit: {activity_stream: ["  lead(ts)", "  lag(ts) over same_activity as activity_previous_at,\n  lead(ts)"]}
    red: activity_stream
    expect: [mobile.lesson_watched / data / time-shift bad-value-in-source]
  A commit reorders the columns of one activity, and the stream unions them by position:
    steps:
      - commit: Put the quiz before its course
        edit: {act_submitted_quiz: ["  course_id,\n  quiz_id as feature_1,", "  quiz_id as feature_1,\n  course_id,"]}
    red: activity_stream.course_id
    expect:
      - is: [act_submitted_quiz / logic / code-change wrong-expression schema-change, activity_stream / logic / wrong-expression code-change]
  The first bundles enrol a learner in two courses at once, and rank calls both the first:
    steps:
      - >
        insert into app.enrollments select id + 5000, user_id, code('crs_', 1 + (id + 1) % 5), track, created_at, $at
        from app.enrollments where id in (92, 97)
    red: one_first_occurrence
    expect: [{is: activity_stream / logic / wrong-expression wrong-grain unhandled-case, trigger: app.enrollments}]
  A var is renamed in the project file but not in the model that reads it:
    steps: [{commit: Name the session timeout as the product does, edit: {dbt_project: [session_gap_minutes, session_timeout_minutes]}}]
    red: study_sessions
    expect: [study_sessions / configuration logic / bad-configuration compilation-error code-change]
  A few quiz scores arrive above their maximum, and a commit finds gaps across all learners:
    steps:
      - update lms.quiz_attempts set score = 999 where _fivetran_synced = $at and id % 5 = 0
      - commit: Order events once for the session gaps
        edit: {study_sessions: ["lag(ts) over (partition by customer order by", "lag(ts) over (order by"]}
    red: enrollment_funnel.best_quiz_pct study_sessions.minutes
    expect:
      - lms.quiz_attempts / data / bad-value-in-source
      - study_sessions / logic / code-change wrong-expression wrong-grain
