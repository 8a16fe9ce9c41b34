# A recruiting pipeline in the style of a Fivetran package: soft deletes, history tables, many small models.
builds: [5, 6]
config: |
  models:
    recruiting:
      +materialized: table
      staging: {+materialized: view}
      intermediate: {+materialized: ephemeral}
sources:
  ats: {loaded_at_field: _fivetran_synced}
tables:
  ats.job_history: >
    select i as id, pick(i, ['Engineer', 'Analyst', 'Designer', 'Account Executive']) as name, pick(i, ['Product', 'Sales', 'Finance']) as department,
    'open' as status, $day + interval 5 hour as _fivetran_start, timestamp '9999-12-31' as _fivetran_end, true as _fivetran_active,
    $at as _fivetran_synced from ids($n, 3)
  ats.hiring_team: >
    select i as job_id, base + rnd(i, role, 4) as user_id, role, false as _fivetran_deleted, $at as _fivetran_synced
    from ids($n, 3), (values ('recruiter', 100), ('hiring_manager', 200)) roles(role, base)
  ats.candidate: >
    select i as id, token(i) || '@example.com' as email, pick(i, ['DE', 'NL', 'PL', 'ES']) as country, moment($day, i) - interval 4 minute as created_at,
    false as _fivetran_deleted, $at as _fivetran_synced from ids($n, 20)
  ats.application: >
    select i as id, i as candidate_id, 1 + rnd(i, 'job', $n * 3) as job_id, pick(i, ['careers_page', 'job_board', 'referral', 'agency']) as source_name,
    'active' as status, moment($day, i) as applied_at, false as _fivetran_deleted, $at as _fivetran_synced from ids($n, 20)
  ats.application_history: >
    select id as application_id, ['review', 'screen', 'onsite', 'offer'][1 + age] as new_stage,
    if(age = 0, applied_at, moment($day, id * 7 + age)) as updated_at, $at as _fivetran_synced
    from (select *, $day - applied_at::date as age from ats.application) where age = 0 or (age = 1 and id % 2 = 0) or (age in (2, 3) and id % 4 = 0)
  ats.scorecard: >
    select id * 10 + seat as id, id as application_id, 300 + seat as interviewer_id,
    pick(id * 10 + seat, ['definitely_not', 'no', 'yes', 'strong_yes']) as overall_recommendation, moment($day, id + seat) as submitted_at,
    false as _fivetran_deleted, $at as _fivetran_synced from ats.application, (values (1), (2)) seats(seat) where applied_at::date = $day - 2 and id % 4 = 0
  ats.offer: >
    select 5000 + id as id, id as application_id, 1 as version, 'sent' as status, 50000 + 1000 * rnd(id, 'pay', 40) as salary,
    moment($day, id * 7 + 3) as sent_at, null::timestamp as resolved_at, moment($day, id * 7 + 3) as updated_at,
    false as _fivetran_deleted, $at as _fivetran_synced from ats.application where applied_at::date = $day - 3 and id % 4 = 0
updates: |
  update ats.offer set status = if(application_id % 12 = 0, 'rejected', 'accepted'), resolved_at = moment($day, id), updated_at = moment($day, id),
    _fivetran_synced = $at where sent_at::date = $day - 1;
  update ats.application set status = 'hired', _fivetran_synced = $at
    where status = 'active' and id in (select application_id from ats.offer where status = 'accepted');
  update ats.application set status = 'rejected', _fivetran_synced = $at where applied_at::date = $day - 2 and id % 2 = 1;
  update ats.application set _fivetran_deleted = true, _fivetran_synced = $at where applied_at::date = $day - 1 and id % 20 = 7;
  update ats.candidate set _fivetran_deleted = true, _fivetran_synced = $at
    where not _fivetran_deleted and id in (select candidate_id from ats.application where _fivetran_deleted);
  update ats.job_history set _fivetran_active = false, _fivetran_end = $day + interval 12 hour - interval 1 millisecond, _fivetran_synced = $at
    where id = ($n - 2) * 3;
  insert into ats.job_history select id, 'Senior ' || name, department, status, $day + interval 12 hour, timestamp '9999-12-31', true, $at
    from ats.job_history where id = ($n - 2) * 3;
  update ats.hiring_team set _fivetran_deleted = true, _fivetran_synced = $at where job_id = ($n - 1) * 3 - 1 and role = 'recruiter';
  insert into ats.hiring_team select ($n - 1) * 3 - 1, 110, 'recruiter', false, $at where $n > 1
files:
  macros/fill_staging_columns.sql: |
    {# Selects each expected column, or a typed null where the connector does not sync it. #}
    {% macro fill_staging_columns(relation, expected) %}
        {%- set present = adapter.get_columns_in_relation(relation) | map(attribute='name') | map('lower') | list -%}
        {%- for name, datatype in expected.items() %}
            {% if name in present %}{{ name }}{% else %}cast(null as {{ datatype }}) as {{ name }}{% endif %}{{ ',' if not loop.last }}
        {%- endfor %}
    {% endmacro %}
  macros/surrogate_key.sql: |
    {% macro surrogate_key(fields) -%}
        md5({% for field in fields %}coalesce(cast({{ field }} as varchar), '_null_'){{ " || '-' || " if not loop.last }}{% endfor %})
    {%- endmacro %}
  models/staging/stg_ats__application.sql: |
    with base as (
        select * from @ats.application
    ),

    fields as (
        select
            {{ fill_staging_columns(source('ats', 'application'), {
                'id': 'integer', 'candidate_id': 'integer', 'job_id': 'bigint', 'source_name': 'varchar', 'status': 'varchar',
                'applied_at': 'timestamp', 'prospect': 'boolean', '_fivetran_deleted': 'boolean', '_fivetran_synced': 'timestamp'}) }}
        from base
    ),

    final as (
        select
            id as application_id,
            candidate_id,
            job_id,
            source_name,
            status,
            applied_at,
            coalesce(prospect, false) as is_prospect,
            _fivetran_synced
        from fields
        where not coalesce(_fivetran_deleted, false)
    )

    select * from final
  models/staging/stg_ats__candidate.sql: |
    with base as (
        select * from @ats.candidate
    ),

    fields as (
        select
            {{ fill_staging_columns(source('ats', 'candidate'), {
                'id': 'integer', 'email': 'varchar', 'country': 'varchar', 'created_at': 'timestamp', '_fivetran_deleted': 'boolean'}) }}
        from base
    ),

    final as (
        select
            id as candidate_id,
            lower(email) as email,
            country,
            created_at
        from fields
        where not coalesce(_fivetran_deleted, false)
    )

    select * from final
  models/staging/stg_ats__job.sql: |
    select
        id as job_id,
        name as job_title,
        department,
        status as job_status,
        _fivetran_start as version_started_at
    from @ats.job_history
    where coalesce(_fivetran_active, true)
  models/staging/stg_ats__hiring_team.sql: |
    select
        job_id,
        user_id,
        role
    from @ats.hiring_team
    where not coalesce(_fivetran_deleted, false)
  models/staging/stg_ats__application_history.sql: |
    select
        application_id,
        new_stage as stage_name,
        cast(updated_at as timestamp) as entered_at,
        _fivetran_synced
    from @ats.application_history
  models/staging/stg_ats__scorecard.sql: |
    select
        id as scorecard_id,
        application_id,
        interviewer_id,
        overall_recommendation,
        case overall_recommendation
            when 'definitely_not' then 1
            when 'no' then 2
            when 'yes' then 4
            when 'strong_yes' then 5
        end as score,
        submitted_at
    from @ats.scorecard
    where not coalesce(_fivetran_deleted, false)
  models/staging/stg_ats__offer.sql: |
    select
        id as offer_id,
        application_id,
        version,
        status as offer_status,
        salary,
        sent_at,
        resolved_at,
        updated_at
    from @ats.offer
    where not coalesce(_fivetran_deleted, false)
  models/intermediate/int_ats__job_recruiter.sql: |
    select job_id, user_id as recruiter_id
    from @stg_ats__hiring_team
    where role = 'recruiter'
  models/intermediate/int_ats__job_info.sql: |
    with job as (
        select * from @stg_ats__job
    ),

    recruiter as (
        select * from @int_ats__job_recruiter
    )

    select job.job_id, job.job_title, job.department, job.job_status, recruiter.recruiter_id
    from job
    left join recruiter on job.job_id = recruiter.job_id
  models/intermediate/int_ats__application_offer.sql: |
    select application_id, offer_status, salary, sent_at as offer_sent_at, resolved_at as offer_resolved_at
    from @stg_ats__offer
    where offer_status != 'deprecated'
  models/intermediate/int_ats__application_scores.sql: |
    select application_id, count(*) as count_scorecards, avg(score) as average_score
    from @stg_ats__scorecard
    group by application_id
  models/intermediate/int_ats__latest_stage.sql: |
    with ranked as (
        select *, row_number() over (partition by application_id order by entered_at desc) as recency
        from @stg_ats__application_history
    )

    select application_id, stage_name as current_stage
    from ranked
    where recency = 1
  models/intermediate/int_ats__job_applications.sql: |
    select
        job_id,
        count(*) as count_applications,
        sum(case when status = 'hired' then 1 else 0 end) as count_hires
    from @stg_ats__application
    where not is_prospect
    group by job_id
  models/ats__application_enhanced.sql: |
    with application as (
        select * from @stg_ats__application
    ),

    candidate as (
        select * from @stg_ats__candidate
    ),

    job as (
        select * from @int_ats__job_info
    ),

    offer as (
        select * from @int_ats__application_offer
    ),

    scores as (
        select * from @int_ats__application_scores
    ),

    latest_stage as (
        select * from @int_ats__latest_stage
    ),

    final as (
        select
            application.*,
            candidate.country as candidate_country,
            candidate.created_at as candidate_created_at,
            job.job_title,
            job.department,
            job.recruiter_id,
            latest_stage.current_stage,
            coalesce(scores.count_scorecards, 0) as count_scorecards,
            scores.average_score,
            offer.offer_status,
            offer.salary
        from application
        left join candidate on application.candidate_id = candidate.candidate_id
        left join job on application.job_id = job.job_id
        left join offer on application.application_id = offer.application_id
        left join scores on application.application_id = scores.application_id
        left join latest_stage on application.application_id = latest_stage.application_id
    )

    select * from final
  models/ats__job_enhanced.sql: |
    with job as (
        select * from @int_ats__job_info
    ),

    applications as (
        select * from @int_ats__job_applications
    )

    select
        job.*,
        coalesce(applications.count_applications, 0) as count_applications,
        coalesce(applications.count_hires, 0) as count_hires
    from job
    left join applications on job.job_id = applications.job_id
  models/ats__stage_history.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='stage_visit_id') }}

    with history as (
        select * from @stg_ats__application_history
        {% if is_incremental() %}
        where application_id in (
            select application_id from @stg_ats__application_history
            where _fivetran_synced > (select max(_fivetran_synced) from {{ this }})
        )
        {% endif %}
    ),

    visits as (
        select *, lead(entered_at) over (partition by application_id order by entered_at) as left_at
        from history
    )

    select
        {{ surrogate_key(['visits.application_id', 'visits.entered_at']) }} as stage_visit_id,
        visits.application_id,
        application.applied_at,
        visits.stage_name,
        visits.entered_at,
        visits.left_at,
        visits.left_at is null as is_current,
        visits._fivetran_synced
    from visits
    inner join @stg_ats__application as application on visits.application_id = application.application_id
  models/ats__recruitment_funnel.sql: |
    select
        application.department,
        history.stage_name,
        count(distinct history.application_id) as count_reached
    from @ats__stage_history as history
    inner join @ats__application_enhanced as application on history.application_id = application.application_id
    group by application.department, history.stage_name
  snapshots/ats__offer_snapshot.sql: |
    {% snapshot ats__offer_snapshot %}
    {{ config(unique_key='offer_id', strategy='timestamp', updated_at='updated_at') }}
    select * from @stg_ats__offer
    {% endsnapshot %}
  tests/consistency_offer_snapshot.sql: |
    select offer.offer_id, offer.salary, latest.salary as snapshot_salary
    from @stg_ats__offer as offer
    left join @ats__offer_snapshot as latest on offer.offer_id = latest.offer_id and latest.dbt_valid_to is null
    where offer.offer_status is distinct from latest.offer_status or offer.salary is distinct from latest.salary
tests:
  ats.application:
    source_name: [{set: {description: Where the application came from., data_type: varchar}}]
  ats.candidate:
    email: [{set: {config: {tags: [pii]}}}]
  ats.scorecard:
    overall_recommendation: [{in: [definitely_not, "no", mixed, "yes", strong_yes]}]
  ats.offer:
    _: [{set: {description: One row for each version of an offer to an application.}}, {key: [application_id, version]}]
  stg_ats__application:
    application_id: [unique]
    candidate_id: [{to: stg_ats__candidate.candidate_id, severity: warn}]
  stg_ats__scorecard:
    score: [not_null]
  ats__application_enhanced:
    application_id: [unique]
    source_name: [not_null]
    candidate_created_at: [not_null]
  ats__job_enhanced:
    job_id: [unique]
  ats__stage_history:
    _: [{holds: entered_at >= applied_at}]
    application_id: [{test: unique, where: is_current}]
cases:
  A history sync adds new versions of two jobs and leaves the old ones active:
    steps:
      - >
        insert into ats.job_history select id, name, department, 'on_hold', $day + interval 15 hour, timestamp '9999-12-31', true, $at
        from ats.job_history where id in (1, 4)
    red: ats__job_enhanced.job_id ats__application_enhanced.application_id
    expect: [ats.job_history / data / duplicate-in-source duplicate-lookup-row]
  Staging starts to keep removed team members, and the model below still takes them as current:
    steps:
      - commit: Keep past team members for the workload report
        edit: {stg_ats__hiring_team: ["    role\n", "    role,\n    _fivetran_deleted as is_removed\n", "where not coalesce(_fivetran_deleted, false)", ""]}
      - commit: Count rejections for each job
        edit: {int_ats__job_applications: ["as count_applications,\n", "as count_applications,\n    sum(case when status = 'rejected' then 1 else 0 end) as count_rejections,\n"]}
    red: ats__job_enhanced.job_id ats__application_enhanced.application_id
    expect: [stg_ats__hiring_team / logic / code-change join-fan-out wrong-grain]
  Three candidates are soft-deleted while their applications stay:
    steps: ["update ats.candidate set _fivetran_deleted = true, _fivetran_synced = $at where id in (13, 35, 51)"]
    red: stg_ats__application.candidate_id ats__application_enhanced.candidate_created_at
    expect:
      - either:
          - stg_ats__candidate stg_ats__application / logic / rows-dropped missing-parent join-mismatch
          - ats.candidate ats.application / data / missing-parent missing-data bad-value-in-source
  The connector renames a column, and the staging macro quietly fills it with nulls:
    steps: [alter table ats.application rename column source_name to source_public_name]
    red: ats__application_enhanced.source_name
    expect: [ats.application / data / schema-change]
  A candidate who turned an offer down gets a second version, and the mart expects one:
    steps:
      - >
        insert into ats.offer select 9000 + application_id, application_id, 2, 'sent', salary + 6000, moment($day, id), null, moment($day, id), false, $at
        from ats.offer where application_id in (12, 24)
    red: ats__application_enhanced.application_id
    expect: [{is: int_ats__application_offer ats__application_enhanced / logic / join-fan-out wrong-grain, trigger: ats.offer}]
  A faster increment reads only new history rows, so earlier stages are never closed:
    steps:
      - commit: Scan the history once
        edit:
          ats__stage_history:
            - "where application_id in (\n        select application_id from @stg_ats__application_history\n        where _fivetran_synced > (select max(_fivetran_synced) from {{ this }})\n    )"
            - where _fivetran_synced > (select max(_fivetran_synced) from {{ this }})
    red: ats__stage_history.application_id
    expect: [ats__stage_history / logic / partial-increment code-change]
  A bulk edit changes salaries without moving updated_at, so the snapshot misses it:
    steps:
      - update ats.offer set salary = salary + 2500, _fivetran_synced = $at where status = 'accepted' and resolved_at < $day - 1
    red: consistency_offer_snapshot
    expect:
      - is:
          - ats.offer / data / snapshot-updated-at
          - ats__offer_snapshot / data logic configuration / snapshot-updated-at
  The candidate table stops syncing at noon, with no run on record and a harmless commit to its staging model:
    record: false
    steps:
      - delete from ats.candidate where created_at >= $day + interval 12 hour
      - commit: Trim email addresses
        edit: {stg_ats__candidate: [lower(email), lower(trim(email))]}
    red: stg_ats__application.candidate_id ats__application_enhanced.candidate_created_at
    expect: [ats.candidate / data dependency / missing-parent missing-data late-data]
  A column is renamed in staging, and an ephemeral model below two marts still asks for the old name:
    steps:
      - commit: Match the names in the upstream package
        edit: {stg_ats__job: [name as job_title, name as job_name]}
      - commit: Add the best score
        edit: {int_ats__application_scores: [avg(score) as average_score, "avg(score) as average_score, max(score) as best_score"]}
    red: ats__job_enhanced ats__application_enhanced
    expect: [stg_ats__job int_ats__job_info / logic / code-change sql-error]
  The first mixed recommendations have no score, and the same sync brings stage times in Pacific time:
    steps:
      - update ats.scorecard set overall_recommendation = 'mixed' where _fivetran_synced = $at and id % 3 = 0
      - update ats.application_history set updated_at = updated_at - interval 8 hour where _fivetran_synced = $at
    red: stg_ats__scorecard.score ats__stage_history
    expect:
      - {is: stg_ats__scorecard / logic / unhandled-case, trigger: ats.scorecard}
      - ats.application_history / data / time-shift
  A sound new measure meets offers that were resolved at the epoch:
    steps:
      - update ats.offer set resolved_at = timestamp '1970-01-01' where resolved_at >= $day and application_id % 8 = 0
      - commit: Measure the days that a candidate takes to decide
        edit: {ats__application_enhanced: ["offer.offer_status,\n", "offer.offer_status,\n        date_diff('day', offer.offer_sent_at, offer.offer_resolved_at) as days_to_decide,\n"]}
        tests: {ats__application_enhanced: {days_to_decide: [{range: [0, 60]}]}}
    red: ats__application_enhanced.days_to_decide
    expect: [{is: ats.offer / data / bad-value-in-source, trigger: commit}]
