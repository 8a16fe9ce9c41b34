builds: [1, 5, 6]
config: |
  models: {+materialized: table}
sources: {hris: {loaded_at_field: _airbyte_extracted_at}, clock: {loaded_at_field: imported_at, meta: {rca: {source_ref: [import_id]}}}}
tables:
  hris.employees: >
    select i as employee_id, pick(i, ['OPS', 'ENG', 'FIN']) as department_code, 1 + rnd(i, 'g', 4) as grade, $day - 20 as hired_on,
    ($day - 20)::timestamp as updated_at, $at as _airbyte_extracted_at from ids($n, 20) where $n = 1
  hris.departments: >
    select c as department_code, n as department_name, k as cost_centre, $at as _airbyte_extracted_at
    from (values ('OPS', 'Operations', 10), ('ENG', 'Engineering', 20), ('FIN', 'Finance', 30)) v(c, n, k) where $n = 1
  clock.shifts: >
    select i as shift_id, 1 + i % 20 as employee_id, $day + to_minutes(420 + rnd(i, 's', 120)) as clock_in, $day + to_minutes(930 + rnd(i, 'e', 120)) as clock_out,
    30 as break_minutes, 'imp-$ymd' as import_id, $at as imported_at from ids($n, 16)
updates: >
  update hris.employees set grade = grade % 4 + 1, updated_at = $day + interval 5 hour, _airbyte_extracted_at = $at where $n > 1 and employee_id = $n * 2
files:
  packages.yml: "packages:\n  - local: ../dbt-rca"
  seeds/pay_bands.csv: "min_grade,max_grade,hourly_rate\n1,2,18\n3,3,24\n4,5,31\n"
  snapshots/employee_history.sql: |
    {% snapshot employee_history %}
    {{ config(unique_key='employee_id', strategy='timestamp', updated_at='updated_at') }}
    select employee_id, department_code, grade, hired_on, updated_at from @hris.employees
    {% endsnapshot %}
  models/dim_employee.sql: |
    SELECT H.dbt_scd_id AS employee_sk, H.employee_id, H.grade, D.department_name,
           H.dbt_valid_from AS valid_from,
           COALESCE(H.dbt_valid_to, TIMESTAMP '9999-12-31') AS valid_to,
           H.dbt_valid_to IS NULL AS is_current
    FROM @employee_history H
    LEFT JOIN @hris.departments D ON D.department_code = H.department_code
  models/stg_shifts.sql: |
    SELECT shift_id, employee_id, clock_in,
           (DATE_DIFF('minute', clock_in, clock_out) - break_minutes) / 60.0 AS hours
    FROM @clock.shifts
  models/fct_labour.sql: |
    SELECT S.shift_id, S.hours, E.employee_sk, E.department_name, S.hours * B.hourly_rate AS cost
    FROM @stg_shifts S
    LEFT JOIN @dim_employee E
           ON E.employee_id = S.employee_id AND S.clock_in >= E.valid_from AND S.clock_in < E.valid_to
    LEFT JOIN @pay_bands B ON E.grade BETWEEN B.min_grade AND B.max_grade
  models/headcount.sql: |
    {{ config(contract={'enforced': true}) }}
    SELECT department_name, COUNT(*) AS employees FROM @dim_employee WHERE is_current GROUP BY 1
tests:
  hris.employees: {grade: [{range: [1, 5]}]}
  dim_employee: {employee_id: [{test: unique, where: is_current}], department_name: [not_null]}
  stg_shifts: {hours: [{range: [0, 14]}, {test: not_null, error_if: ">3", warn_if: ">3"}]}
  fct_labour:
    _: [{test: dbt_rca.reconciliation, upstream: "ref('stg_shifts')", sum_columns: [hours]}]
    shift_id: [unique]
    cost: [{test: not_null, where: hours is not null}]
  headcount: {department_name: [{set: {data_type: varchar}}], employees: [{set: {data_type: bigint}}]}
cases:
  The range join includes both ends, and a promotion takes effect at the minute of a clock-in:
    from_start: {edit: {fct_labour: ["S.clock_in >= E.valid_from AND S.clock_in < E.valid_to", "S.clock_in BETWEEN E.valid_from AND E.valid_to"]}}
    steps: ["update hris.employees set grade = 5, updated_at = (select clock_in from clock.shifts where shift_id = 100), _airbyte_extracted_at = $at where employee_id = 1"]
    red: fct_labour fct_labour.shift_id
    expect: [{is: fct_labour / logic / join-fan-out date-boundary, trigger: hris.employees}]
  The HR feed holds an employee twice with different grades, which damages the snapshot:
    steps: ["insert into hris.employees select * replace (grade + 1 as grade, updated_at + interval 1 hour as updated_at) from hris.employees where employee_id = 14"]
    red: dim_employee.employee_id
    expect: [hris.employees / data / duplicate-in-source]
  The snapshot is keyed by employee and department, and a transfer leaves two current rows:
    record: false
    from_start: {edit: {employee_history: ["unique_key='employee_id'", "unique_key=['employee_id', 'department_code']"]}, tests: {hris.employees: {employee_id: [unique]}}}
    steps: ["update hris.employees set department_code = case department_code when 'ENG' then 'OPS' else 'ENG' end, updated_at = $day + interval 5 hour, _airbyte_extracted_at = $at where employee_id in (3, 9)"]
    red: dim_employee.employee_id
    expect: [{is: employee_history / logic configuration / *, trigger: hris.employees}]
  One import swaps clock-in and clock-out for a terminal, beside two open shifts that the threshold allows:
    steps:
      - update clock.shifts set clock_in = clock_out, clock_out = clock_in where shift_id in (99, 103, 107, 111)
      - update clock.shifts set clock_out = null where shift_id in (98, 104)
    red: stg_shifts.hours
    expect: [clock.shifts / data / bad-value-in-source sign-flip time-shift]
  An import gives breaks in seconds:
    steps: ["update clock.shifts set break_minutes = break_minutes * 60 where imported_at = $at"]
    red: stg_shifts.hours
    expect: [clock.shifts / data / unit-change bad-value-in-source]
  A commit keeps only shifts of an employee's current version:
    steps: [{commit: Cost shifts for current staff only, edit: {fct_labour: [AND B.max_grade, "AND B.max_grade\nWHERE E.is_current"]}}]
    red: fct_labour
    expect: [fct_labour / logic / code-change rows-dropped]
  A commit makes two pay bands overlap:
    record: false
    steps: [{commit: Move grade 3 to the top band, edit: {pay_bands: ["4,5,31", "3,5,31"]}}]
    red: fct_labour fct_labour.shift_id
    expect: [pay_bands / data logic / code-change duplicate-lookup-row duplicate-in-source bad-value-in-source join-fan-out]
  A commit changes the type of a column under contract:
    steps: [{commit: Count part-time staff by half, edit: {headcount: ["COUNT(*)", "SUM(CASE WHEN grade = 1 THEN 0.5 ELSE 1 END)"]}}]
    red: headcount
    expect: [headcount / logic / contract-violation code-change]
  A department's code is padded in the feed of one transfer:
    steps: ["update hris.employees set department_code = 'eng ', updated_at = $day + interval 5 hour, _airbyte_extracted_at = $at where employee_id = 7"]
    red: dim_employee.department_name
    expect: [hris.employees / data / bad-value-in-source]
  A shift predates its employee's first version, so either the shift or the hire date is wrong:
    steps:
      - insert into hris.employees values (21, 'OPS', 2, $day, $day::timestamp, $at)
      - insert into clock.shifts values (113, 21, $day - 1 + interval 8 hour, $day - 1 + interval 16 hour, 30, 'imp-$ymd', $at)
    red: fct_labour.cost
    expect:
      - either:
          - clock.shifts / data / bad-value-in-source missing-parent time-shift
          - hris.employees / data / bad-value-in-source late-data missing-parent snapshot-updated-at
          - fct_labour dim_employee / logic / join-mismatch date-boundary
  The clock's export turns breaks into text with a unit:
    steps: ["alter table clock.shifts alter break_minutes type varchar using break_minutes || ' min'"]
    red: stg_shifts
    expect: [clock.shifts / data dependency / schema-change unparsable-value]
