# A group of veterinary clinics. Upper-case SQL with short aliases and subqueries; every model is a table.
builds: [9, 10]
config: |
  models: {+materialized: table}
sources:
  pms: {loaded_at_field: synced_at}
  legacy: {loaded_at_field: synced_at}
  lab: {loaded_at_field: synced_at}
tables:
  pms.clinics: >
    select i as clinic_id, nth(i, ['Millbrook', 'Harbour Road', 'Eastgate', 'Oakfield', 'Riverside']) as clinic_name,
    nth(i, ['North', 'South']) as region, $at as synced_at from ids($n, 5) where $n = 1
  pms.patients: >
    select i as patient_id, 1 + i % 4 as home_clinic_id, pick(i, ['dog', 'dog', 'cat', 'cat', 'rabbit']) as species,
    (2 + rnd(i, 'weight', 280) / 10)::decimal(6, 2) as weight_kg, $day - (90 + rnd(i, 'age', 4000))::int as born_on,
    $at as synced_at from ids($n, 16)
  pms.appointments: >
    select 1000 + i as appointment_id, 1 + rnd(i, 'patient', $n * 16) as patient_id, 1 + i % 4 as clinic_id,
    10 * (1 + i % 4) + rnd(i, 'vet', 2) as vet_id, pick(i, ['consult', 'consult', 'vaccination', 'surgery']) as visit_type,
    $day + to_minutes(480 + 15 * rnd(i, 'slot', 36)) as checked_in_at,
    $day + to_minutes(495 + 15 * rnd(i, 'slot', 36) + rnd(i, 'length', 40)) as checked_out_at,
    $at as synced_at from ids($n, 30)
  pms.invoice_lines: >
    select i as line_id, 1000 + (i + 1) // 2 as appointment_id, nth(i, ['CONS', 'VACC', 'MEDS', 'DENT', 'FOOD']) as item_code,
    1 + rnd(i, 'quantity', 3) as quantity, (12 + rnd(i, 'price', 9000) / 100)::decimal(10, 2) as unit_price,
    'billing_$ymd' as batch_id, $at as synced_at from ids($n, 60)
  legacy.visits: >
    select 900 + i as visit_no, 1 + rnd(i, 'animal', $n * 16) as animal_no, 50 + i % 2 as vet_no,
    $day + to_minutes(540 + 50 * (i % 8)) as seen_at, 15 + 5 * rnd(i, 'minutes', 4) as minutes,
    $at as synced_at from ids($n, 8)
  lab.results: >
    select i as result_id, 1000 + 2 * i as appointment_id, pick(i, ['glucose', 'urea', 'potassium']) as analyte,
    (3 + rnd(i, 'value', 60) / 10)::decimal(5, 1)::varchar as result_value, 'lab_$ymd.csv' as file_name,
    $at as synced_at from ids($n, 15)
files:
  seeds/billing_items.csv: |
    item_code,category
    CONS,Professional fees
    VACC,Preventive care
    MEDS,Pharmacy
    DENT,Professional fees
    FOOD,Retail
  models/base/base_patients.sql: |
    SELECT p.patient_id,
           p.home_clinic_id,
           LOWER(TRIM(p.species)) AS species,
           p.weight_kg,
           p.born_on
      FROM @pms.patients p
  models/base/base_appointments.sql: |
    SELECT a.appointment_id,
           a.patient_id,
           a.clinic_id,
           a.vet_id,
           a.visit_type,
           a.checked_in_at,
           DATE_DIFF('minute', a.checked_in_at, a.checked_out_at) AS duration_minutes
      FROM @pms.appointments a
  models/base/base_legacy_visits.sql: |
    -- Millbrook still runs its own practice system, which numbers its own visits.
    SELECT v.visit_no,
           v.animal_no AS patient_id,
           5 AS clinic_id,
           v.vet_no AS vet_id,
           v.seen_at,
           v.minutes
      FROM @legacy.visits v
  models/base/base_invoice_lines.sql: |
    SELECT l.line_id,
           l.appointment_id,
           l.item_code,
           l.quantity,
           l.quantity * l.unit_price AS line_total,
           l.synced_at
      FROM @pms.invoice_lines l
  models/base/base_lab_results.sql: |
    SELECT r.result_id,
           r.appointment_id,
           r.analyte,
           CAST(r.result_value AS DECIMAL(8, 2)) AS mmol_per_litre
      FROM @lab.results r
  models/core/all_visits.sql: |
    SELECT appointment_id AS visit_id, patient_id, clinic_id, vet_id, visit_type,
           checked_in_at AS started_at, duration_minutes
      FROM @base_appointments
     UNION ALL
    SELECT visit_no, patient_id, clinic_id, vet_id, 'consult', seen_at, minutes
      FROM @base_legacy_visits
  models/core/dim_patients.sql: |
    SELECT p.patient_id,
           p.species,
           p.weight_kg,
           v.last_seen_at
      FROM @base_patients p
      LEFT JOIN (SELECT patient_id, MAX(started_at) AS last_seen_at
                   FROM @all_visits
                  GROUP BY patient_id) v
        ON v.patient_id = p.patient_id
  models/core/fct_charges.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    SELECT l.line_id,
           l.appointment_id,
           i.category,
           l.line_total,
           l.synced_at
      FROM @base_invoice_lines l
      LEFT JOIN @billing_items i
        ON i.item_code = l.item_code
    {% if is_incremental() %}
     WHERE l.synced_at > (SELECT MAX(synced_at) FROM {{ this }})
    {% endif %}
  models/core/fct_visits.sql: |
    SELECT v.visit_id,
           v.patient_id,
           c.clinic_name,
           c.region,
           CAST(v.started_at AS DATE) AS visit_date,
           v.duration_minutes,
           COALESCE(b.billed, 0) AS billed
      FROM @all_visits v
      JOIN @pms.clinics c
        ON c.clinic_id = v.clinic_id
      LEFT JOIN (SELECT appointment_id, SUM(line_total) AS billed
                   FROM @fct_charges
                  GROUP BY appointment_id) b
        ON b.appointment_id = v.visit_id
  models/reports/vet_workload.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert',
              unique_key=['visit_date', 'clinic_id', 'vet_id']) }}
    SELECT CAST(v.started_at AS DATE) AS visit_date,
           v.clinic_id,
           v.vet_id,
           COUNT(*) AS visits,
           SUM(v.duration_minutes) AS minutes
      FROM @all_visits v
    {% if is_incremental() %}
     WHERE CAST(v.started_at AS DATE) >= (SELECT MAX(visit_date) - 2 FROM {{ this }})
    {% endif %}
     GROUP BY 1, 2, 3
  models/reports/clinic_revenue.sql: |
    SELECT f.visit_date,
           f.clinic_name,
           COUNT(*) AS visits,
           SUM(f.billed) AS revenue
      FROM @fct_visits f
     GROUP BY f.visit_date, f.clinic_name
  models/reports/lab_follow_ups.sql: |
    SELECT r.result_id,
           a.patient_id,
           a.vet_id,
           r.analyte,
           r.mmol_per_litre
      FROM @base_lab_results r
      JOIN @base_appointments a
        ON a.appointment_id = r.appointment_id
     WHERE r.mmol_per_litre > (SELECT 1.3 * AVG(o.mmol_per_litre)
                                 FROM @base_lab_results o
                                WHERE o.analyte = r.analyte)
tests:
  pms.appointments:
    _: [{holds: "vet_id IS NOT NULL OR visit_type = 'nurse'"}]
    vet_id: [{set: {description: Null when a nurse sees the patient alone.}}]
  base_appointments: {appointment_id: [unique]}
  base_legacy_visits: {visit_no: [unique]}
  base_lab_results: {result_id: [unique]}
  all_visits: {visit_id: [unique]}
  dim_patients:
    _: [{set: {config: {contract: {enforced: true}}}}]
    patient_id: [{set: {data_type: integer}}, unique]
    species: [{set: {data_type: varchar}}, {in: [dog, cat, rabbit]}]
    weight_kg: [{set: {data_type: "decimal(6, 2)"}}]
    last_seen_at: [{set: {data_type: timestamp}}]
  fct_charges: {line_id: [unique], category: [not_null]}
  fct_visits: {visit_id: [unique], patient_id: [not_null], duration_minutes: [{range: [1, 480]}]}
  vet_workload: {_: [{key: [visit_date, clinic_id, vet_id]}]}
  clinic_revenue: {revenue: [{range: [0, 20000]}]}
cases:
  Two clinics start to send canine and feline for dog and cat:
    steps:
      - >
        update pms.patients set species = case species when 'dog' then 'Canine' else 'Feline' end
        where synced_at = $at and home_clinic_id in (2, 3) and species <> 'rabbit'
    red: dim_patients.species
    expect: [pms.patients / data / bad-value-in-source]
  The laboratory's file has decimal commas:
    steps: ["update lab.results set result_value = replace(result_value, '.', ',') where synced_at = $at"]
    red: base_lab_results
    expect: [lab.results / data / unparsable-value bad-value-in-source]
  A clinic that changes region gets a second row:
    steps: ["insert into pms.clinics values (3, 'Oakfield', 'Central', $at)"]
    red: fct_visits.visit_id
    expect: [pms.clinics / data / duplicate-lookup-row duplicate-in-source]
  After a busy day the old system's visit numbers reach those of the new one:
    steps:
      - >
        insert into legacy.visits select 988 + i, 1 + rnd(i, 'drive', 160), 50 + i % 2,
        $day + to_minutes(545 + 25 * i), 15, $at from ids(1, 18)
    red: all_visits.visit_id
    expect: [{is: all_visits / logic / union-overlap wrong-expression wrong-grain, trigger: legacy.visits}]
  A commit gives a model that appends a lookback of one day:
    steps:
      - commit: Pick up invoice lines that sync late
        edit: {fct_charges: ["SELECT MAX(synced_at) FROM", "SELECT MAX(synced_at) - INTERVAL 1 DAY FROM"]}
    red: fct_charges.line_id
    expect: [fct_charges / logic configuration / code-change watermark-overlap missing-unique-key]
  A commit retypes the weight above a model with a contract:
    steps:
      - commit: Round weights to a tenth of a kilogram
        edit: {base_patients: ["p.weight_kg,", "ROUND(CAST(p.weight_kg AS DOUBLE), 1) AS weight_kg,"]}
    red: dim_patients
    expect: [base_patients / logic / code-change contract-violation schema-change]
  The day's check-out times are five hours early, and a harmless commit touches the model that fails:
    steps:
      - update pms.appointments set checked_out_at = checked_out_at - interval 5 hour where synced_at = $at
      - {commit: Show the type of visit, edit: {fct_visits: ["v.patient_id,", "v.patient_id,\n       v.visit_type,"]}}
    red: fct_visits.duration_minutes
    expect: [pms.appointments / data / time-shift bad-value-in-source]
  A commit renames a column that a union below still reads:
    record: false
    steps:
      - commit: Name the length of a visit alike in both systems
        edit: {base_legacy_visits: ["v.minutes", "v.minutes AS duration_minutes"]}
    red: all_visits
    expect: [base_legacy_visits all_visits / logic / code-change code-error sql-error schema-change]
  The clinics start to sell a new item, which the seed does not list:
    steps: ["update pms.invoice_lines set item_code = 'PHYS' where synced_at = $at and line_id % 12 = 0"]
    red: fct_charges.category
    expect:
      - either:
          - billing_items / data logic configuration / missing-parent missing-data unhandled-case
          - pms.invoice_lines / data / missing-parent bad-value-in-source
  The laboratory's table is dropped, and some appointments arrive with no patient:
    steps:
      - drop table lab.results
      - update pms.appointments set patient_id = null where synced_at = $at and clinic_id = 2
    red: base_lab_results fct_visits.patient_id
    expect:
      - lab.results / dependency / missing-relation
      - pms.appointments / data / null-in-source
  Nurse visits have no vet, so their rows never match the key and are added again the next night:
    steps:
      - >
        insert into pms.appointments select 5000 + i, 7 * i, 1 + i % 2, null, 'nurse',
        $day + to_hours(9 + i), $day + to_hours(9 + i) + interval 20 minute, $at from ids(1, 4)
      - build
      - load
    red: vet_workload
    expect: [{is: vet_workload / logic configuration / null-unique-key, trigger: pms.appointments}]
