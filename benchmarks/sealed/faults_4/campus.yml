builds: [4, 5, 6]
config: |
  vars: {pass_mark: 50, counted_states: [enrolled, completed]}
  models: {+materialized: table}
sources: {sis: {loaded_at_field: _dlt_loaded_at}, lms: {loaded_at_field: _dlt_loaded_at}}
tables:
  sis.students: >
    select i as student_id, code('s', i) as login, pick(i, ['BSC', 'MSC']) as programme, '$ymd.01' as _dlt_load_id, $at as _dlt_loaded_at from ids($n, 6)
  sis.courses: >
    select code('CS', i) as course_code, '2025S' as term, nth(i, [5, 10]) as credits, '$ymd.01' as _dlt_load_id, $at as _dlt_loaded_at from ids($n, 5) where $n = 1
  sis.enrolments: >
    select i as enrolment_id, (i + 1) // 2 as student_id, code('CS', 1 + i % 5) as course_code, '2025S' as term, 'enrolled' as state,
    moment($day, i) as changed_at, '$ymd.01' as _dlt_load_id, $at as _dlt_loaded_at from ids($n, 12)
  lms.submissions: >
    select i as submission_id, i as enrolment_id, 1 as attempt,
    json_object('points', 8 + rnd(i, 'p', 13), 'out_of', 20, 'marker', pick(i, ['auto', 'tutor']))::varchar as result,
    moment($day, -i) as marked_at, '$ymd.02' as _dlt_load_id, $at as _dlt_loaded_at from ids($n, 12)
files:
  seeds/grade_scale.csv: "grade,low,high\nF,0,49\nC,50,64\nB,65,79\nA,80,100\n"
  macros/quoted.sql: |
    {% macro quoted(values) %}{% for v in values %}'{{ v }}'{{ ', ' if not loop.last }}{% endfor %}{% endmacro %}
  models/marks.sql: |
    {{ config(materialized='view') }}
    with parsed as (
        select submission_id, enrolment_id, attempt, marked_at,
            cast(result ->> '$.points' as double) as points,
            cast(result ->> '$.out_of' as double) as out_of
        from @lms.submissions
    )
    select *, 100 * points / out_of as percent from parsed
  models/enrolments.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='enrolment_id') }}
    select enrolment_id, student_id, course_code, term, state, changed_at
    from @sis.enrolments
    where state is not null
    {% if is_incremental() %} and changed_at > (select max(changed_at) from {{ this }}) {% endif %}
  models/results.sql: |
    with best as (
        select enrolment_id, max(percent) as percent from @marks group by enrolment_id
    )
    select e.enrolment_id, e.student_id, e.course_code, c.credits, b.percent, g.grade, b.percent >= {{ var('pass_mark') }} as passed
    from @enrolments e
    join @sis.courses c on c.course_code = e.course_code
    left join best b on b.enrolment_id = e.enrolment_id
    left join @grade_scale g on b.percent between g.low and g.high
    where e.state in ({{ quoted(var('counted_states')) }})
  models/students.sql: |
    select student_id, login, programme from @sis.students
  tests/enrolments_match_the_register.sql: |
    select s.enrolment_id from @sis.enrolments s
    left join @enrolments e on e.enrolment_id = s.enrolment_id
    where e.state is distinct from s.state
tests:
  sis.enrolments: {enrolment_id: [unique], state: [{in: [enrolled, completed, withdrawn]}]}
  sis.courses: {_: [{key: [course_code, term]}]}
  marks: {percent: [not_null, {range: [0, 100]}]}
  enrolments: {enrolment_id: [unique]}
  results: {enrolment_id: [unique], grade: [{test: not_null, where: percent is not null}], student_id: [{to: students.student_id}]}
  students: {login: [unique], programme: [{in: [BSC, MSC]}]}
cases:
  A course is listed for the next term, and the join leaves the term out:
    steps: ["insert into sis.courses values ('CS0002', '2025W', 5, '$ymd.01', $at), ('CS0004', '2025W', 5, '$ymd.01', $at)"]
    red: results.enrolment_id
    expect: [{is: results / logic / join-fan-out, trigger: sis.courses}]
  A paper is marked out of 40 for the first time, and its percentage falls between two whole bounds:
    record: false
    steps: ["update lms.submissions set result = json_object('points', 31.75, 'out_of', 40, 'marker', 'tutor') where submission_id = 80"]
    red: results.grade
    expect: [{is: results grade_scale marks / logic configuration / join-mismatch unhandled-case wrong-expression, trigger: lms.submissions}]
  The day's payloads name the points differently:
    steps: ["update lms.submissions set result = replace(result, 'points', 'score') where _dlt_loaded_at = $at"]
    red: marks.percent
    expect: [lms.submissions / data / schema-change bad-value-in-source null-in-source unparsable-value]
  One payload is cut off in the middle:
    steps: ["update lms.submissions set result = left(result, 18) where submission_id = 77"]
    red: marks.percent
    expect: [lms.submissions / data / unparsable-value bad-value-in-source]
  One enrolment is dated years ahead, and the increments after it read nothing:
    steps: ["update sis.enrolments set changed_at = changed_at + interval 10 year where enrolment_id = 79", build, load]
    red: enrolments_match_the_register
    expect:
      - is: [sis.enrolments / data / future-watermark bad-value-in-source time-shift, enrolments / logic configuration / future-watermark]
  A commit filters withdrawals out of the increment, so a withdrawal never replaces its old row:
    steps:
      - commit: Leave withdrawals out
        edit:
          enrolments: ["state is not null", "state != 'withdrawn'"]
          enrolments_match_the_register: ["from s.state", "from nullif(s.state, 'withdrawn')"]
      - build
      - load
      - update sis.enrolments set state = 'withdrawn', changed_at = $day + interval 12 hour, _dlt_loaded_at = $at, _dlt_load_id = '$ymd.01' where enrolment_id in (9, 30)
    red: enrolments_match_the_register
    expect: [enrolments / logic configuration / *]
  A commit keeps only one programme's students, beside a new student with a blank login:
    steps:
      - update sis.students set login = '' where student_id = 40
      - {commit: Limit students to undergraduates, edit: {students: ["@sis.students", "@sis.students where programme = 'BSC'"]}}
    red: results.student_id
    expect: [students / logic / code-change rows-dropped]
  A student is registered again under a new id with the same login, on the day of a harmless commit:
    steps:
      - insert into sis.students values (900, 's0011', 'MSC', '$ymd.01', $at)
      - {commit: Lower logins, edit: {students: ["login,", "lower(login) as login,"]}}
    red: students.login
    expect: [{is: sis.students / data / duplicate-in-source}]
  A commit renames a var in the project file but not in the model:
    steps: [{commit: Name the pass mark's unit, edit: {dbt_project: [pass_mark, pass_percent]}}]
    red: results
    expect: [results / logic configuration / code-change bad-configuration compilation-error]
  A commit swaps the sides of a ratio, while a student arrives with an unknown programme:
    record: false
    steps:
      - update sis.students set programme = 'N/A' where student_id = 39
      - {commit: Guard the percentage against zero, edit: {marks: ["100 * points / out_of", "100 * out_of / nullif(points, 0)"]}}
    red: marks.percent students.programme
    expect: [marks / logic / code-change wrong-expression, sis.students / data / bad-value-in-source]
  A sound commit reads the marker, and that day two payloads have a garbled one:
    steps:
      - update lms.submissions set result = json_object('points', 12, 'out_of', 20, 'marker', '??') where submission_id in (75, 82)
      - commit: Say who marked each paper
        edit: {marks: ["attempt, marked_at,", "attempt, marked_at, result ->> '$.marker' as marker,"]}
        tests: {marks: {marker: [{in: [auto, tutor]}]}}
    red: marks.marker
    expect: [{is: lms.submissions / data / bad-value-in-source, trigger: commit}]
