# A hospital's admissions, as a Kimball star: hashed surrogate keys, a type-2 dimension and an unknown member.
builds: [5, 6]
config: |
  models:
    hospital:
      staging: {+materialized: view}
      star: {+materialized: table}
sources:
  ehr: {loaded_at_field: _loaded_at}
  revenue: {loaded_at_field: _loaded_at, meta: {rca: {source_ref: [extract_file]}}}
tables:
  ehr.patients: >
    select i as patient_id, code('MRN', i) as mrn, date '1940-01-01' + rnd(i, 'born', 28000)::int as birth_date,
    pick(i, ['MCR', 'MCD', 'COM', 'SELF']) as payer_code, $day + interval 5 hour as updated_at, $at as _loaded_at
    from ids($n, 12)
  ehr.wards: >
    select nth(i, ['3N', '3S', '4N', 'ICU', 'CCU', 'MAT']) as ward_code,
    nth(i, ['Medicine', 'Medicine', 'Surgery', 'Critical care', 'Critical care', 'Maternity']) as service_line,
    20 + 2 * i as staffed_beds, $at as _loaded_at
    from ids($n, 6) where $n = 1
  ehr.encounters: >
    select i as encounter_id, nth(i, ['MAIN', 'MAIN', 'WEST']) as facility_code,
    (case when i % 20 < 12 then ($n - 1) * 12 + 1 + i % 20 else 1 + rnd(i, 'patient', $n * 12) end)::int as patient_id,
    pick(i, ['3N', '3S', '4N', 'ICU', 'CCU', 'MAT']) as ward_code, pick(i, ['1', '1', '2', '3']) as admit_type,
    moment($day, i) as admitted_at, null::timestamp as discharged_at, null::varchar as disposition,
    'ADT-$ymd' as batch_id, $at as _loaded_at
    from ids($n, 20)
  ehr.diagnoses: >
    select i as diagnosis_id, (i + 1) // 2 as encounter_id, pick(i, ['I21.4', 'J18.9', 'A41.9', 'N17.9', 'E11.9', 'I50.9']) as icd10_code,
    nth(i, ['SECONDARY', 'PRINCIPAL']) as diagnosis_role, $at as _loaded_at
    from ids($n, 40)
  revenue.charges: >
    select i as charge_id, greatest(1, $n * 20 - rnd(i, 'stay', 30))::int as encounter_id, $day as posted_on,
    pick(i, ['0120', '0250', '0300', '0360']) as revenue_code, 1 + rnd(i, 'units', 3) as units,
    (40 + rnd(i, 'price', 60000) / 100)::decimal(12, 2) as unit_price, 'CHG_$ymd.txt' as extract_file, $at as _loaded_at
    from ids($n, 50)
updates: >
  update ehr.encounters set discharged_at = moment($day, encounter_id + 7), batch_id = 'ADT-$ymd', _loaded_at = $at,
  disposition = pick(encounter_id, ['HOME', 'HOME', 'SNF', 'REHAB'])
  where discharged_at is null and admitted_at::date + 1 + rnd(encounter_id, 'stay', 3)::int <= $day;
  update ehr.patients set payer_code = case payer_code when 'MCR' then 'COM' else 'MCR' end, updated_at = desk.seen_at, _loaded_at = $at
  from (select patient_id as id, min(admitted_at) as seen_at from ehr.encounters
  where admitted_at >= $day and patient_id <= ($n - 1) * 12 and encounter_id % 2 = 0 group by 1) as desk
  where patient_id = desk.id
files:
  macros/surrogate_key.sql: |
    {% macro surrogate_key(fields) -%}
    md5({% for field in fields %}coalesce(cast({{ field }} as varchar), ''){% if not loop.last %} || '-' || {% endif %}{% endfor %})
    {%- endmacro %}
  macros/date_key.sql: |
    {% macro date_key(moment) -%}
    cast(strftime({{ moment }}, '%Y%m%d') as integer)
    {%- endmacro %}
  snapshots/snap_patient.sql: |
    {% snapshot snap_patient %}
    {{ config(unique_key='patient_id', strategy='timestamp', updated_at='updated_at') }}
    select patient_id, mrn, birth_date, payer_code, updated_at from @ehr.patients
    {% endsnapshot %}
  models/staging/stg_encounter.sql: |
    select
        encounter_id as encounter_nk,
        facility_code,
        patient_id as patient_nk,
        ward_code as ward_nk,
        admit_type as admit_type_code,
        admitted_at,
        discharged_at,
        disposition as discharge_disposition,
        _loaded_at
    from @ehr.encounters
  models/staging/stg_charge.sql: |
    select
        charge_id as charge_nk,
        encounter_id as encounter_nk,
        posted_on,
        revenue_code,
        units * unit_price as charge_amount,
        _loaded_at
    from @revenue.charges
  models/star/dim_patient.sql: |
    with versions as (
        select
            snap.*,
            row_number() over (partition by patient_id order by dbt_valid_from) as version_number
        from @snap_patient as snap
    )

    select
        {{ surrogate_key(['patient_id', 'dbt_valid_from']) }} as patient_key,
        patient_id as patient_nk,
        mrn,
        birth_date,
        payer_code,
        case when version_number = 1 then timestamp '1900-01-01' else dbt_valid_from end as row_effective_at,
        coalesce(dbt_valid_to, timestamp '9999-12-31') as row_expires_at,
        dbt_valid_to is null as is_current
    from versions
  models/star/dim_ward.sql: |
    select {{ surrogate_key(['ward_code']) }} as ward_key, ward_code as ward_nk, service_line, staffed_beds
    from @ehr.wards

    union all

    select '-1', 'UNKNOWN', 'Unknown', 0
  models/star/dim_date.sql: |
    select
        {{ date_key('calendar_day') }} as date_key,
        cast(calendar_day as date) as calendar_date,
        isodow(calendar_day) > 5 as is_weekend
    from generate_series(timestamp '2025-01-01', timestamp '2025-12-31', interval 1 day) as spine (calendar_day)
  models/star/fact_admission.sql: |
    select
        {{ surrogate_key(['encounter.facility_code', 'encounter.encounter_nk']) }} as admission_key,
        patient.patient_key,
        coalesce(ward.ward_key, '-1') as ward_key,
        {{ date_key('encounter.admitted_at') }} as admit_date_key,
        {{ date_key('encounter.discharged_at') }} as discharge_date_key,
        encounter.encounter_nk,
        case encounter.admit_type_code
            when '1' then 'Emergency'
            when '2' then 'Urgent'
            when '3' then 'Elective'
        end as admission_type,
        encounter.discharge_disposition,
        date_diff('day', encounter.admitted_at, encounter.discharged_at) as length_of_stay_days,
        1 as admission_count
    from @stg_encounter as encounter
    left join @dim_patient as patient
        on patient.patient_nk = encounter.patient_nk
        and encounter.admitted_at >= patient.row_effective_at and encounter.admitted_at < patient.row_expires_at
    left join @dim_ward as ward
        on ward.ward_nk = encounter.ward_nk
  models/star/fact_charge.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}

    select
        {{ surrogate_key(['charge.charge_nk']) }} as charge_key,
        {{ surrogate_key(['encounter.facility_code', 'encounter.encounter_nk']) }} as admission_key,
        {{ date_key('charge.posted_on') }} as posted_date_key,
        charge.revenue_code,
        charge.charge_amount,
        charge._loaded_at
    from @stg_charge as charge
    inner join @stg_encounter as encounter
        on encounter.encounter_nk = charge.encounter_nk
    {% if is_incremental() %}
    where charge._loaded_at > (select max(_loaded_at) from {{ this }})
    {% endif %}
  models/star/agg_ward_day.sql: |
    select
        calendar.calendar_date,
        ward.ward_nk,
        ward.service_line,
        sum(fact.admission_count) as admissions,
        avg(fact.length_of_stay_days) as average_stay_days
    from @fact_admission as fact
    inner join @dim_ward as ward on ward.ward_key = fact.ward_key
    inner join @dim_date as calendar on calendar.date_key = fact.admit_date_key
    group by 1, 2, 3
  tests/current_payer_matches_registration.sql: |
    select registered.patient_id, registered.payer_code, patient.payer_code as warehouse_payer_code
    from @ehr.patients as registered
    inner join @dim_patient as patient
        on patient.patient_nk = registered.patient_id and patient.is_current
    where patient.payer_code <> registered.payer_code
tests:
  ehr.encounters:
    admit_type:
      - set: {description: "UB-04 priority of admission: 1 emergency, 2 urgent, 3 elective, 4 newborn, 5 trauma"}
      - in: ['1', '2', '3', '4', '5']
  ehr.patients: {mrn: [{set: {tags: [pii]}}]}
  stg_encounter: {_: [{holds: admitted_at <= _loaded_at}]}
  dim_patient: {patient_key: [unique], patient_nk: [{test: unique, where: is_current}]}
  fact_admission:
    _: [{rows_of: "@stg_encounter"}, {holds: ward_key <> '-1'}]
    admission_key: [unique]
    patient_key: [not_null]
    admission_type: [not_null]
    length_of_stay_days: [{range: [0, 120]}]
  fact_charge:
    charge_key: [unique]
    admission_key: [{to: fact_admission.admission_key}]
    charge_amount: [not_null]
cases:
  Billing sends an earlier day's charge file again, on the day of a harmless commit to the fact:
    steps:
      - >
        insert into revenue.charges select * replace ('CHG_20250307_RERUN.txt' as extract_file, $at + interval 9 minute as _loaded_at)
        from revenue.charges where extract_file = 'CHG_20250307.txt'
      - commit: Pad revenue codes to four digits
        edit: {fact_charge: ["charge.revenue_code,", "lpad(charge.revenue_code, 4, '0') as revenue_code,"]}
    red: fact_charge.charge_key
    expect: [revenue.charges / data / redelivered-batch duplicate-in-source]
  A tidy-up makes the type-2 lookup inclusive at both ends, and payers change at the moment of admission:
    steps:
      - commit: Simplify the patient lookup
        edit:
          fact_admission:
            - encounter.admitted_at >= patient.row_effective_at and encounter.admitted_at < patient.row_expires_at
            - encounter.admitted_at between patient.row_effective_at and patient.row_expires_at
      - commit: Add the month to the calendar
        edit: {dim_date: ["as calendar_date,", "as calendar_date,\n    monthname(calendar_day) as month_name,"]}
    red: fact_admission fact_admission.admission_key
    expect: [fact_admission / logic / code-change join-fan-out date-boundary]
  The key macro gets a new separator, and the incremental fact keeps the old hashes:
    steps:
      - commit: Separate key parts with a pipe, since codes may hold a dash
        edit: {surrogate_key: ["'-'", "'|'"]}
    red: fact_charge.admission_key
    expect:
      - is:
          - surrogate_key / logic / code-change
          - fact_charge / logic configuration / code-change outdated-table join-mismatch
  The registration feed delivers nothing, while admissions of the new patients arrive:
    steps:
      - delete from ehr.patients where patient_id > 72
      - >
        update ehr.patients set payer_code = kept.payer_code, updated_at = kept.updated_at,
        _loaded_at = kept.updated_at::date + interval 26 hour
        from analytics.snap_patient as kept where kept.patient_id = patients.patient_id and kept.dbt_valid_to is null
    red: fact_admission.patient_key
    expect: [ehr.patients / data dependency / missing-data late-data missing-parent]
  The first newborns are admitted, with a documented type that the fact has no branch for:
    steps:
      - update ehr.encounters set admit_type = '4', ward_code = 'MAT' where encounter_id in (123, 127, 130)
      - update ehr.patients set birth_date = $day where patient_id in (76, 80, 83)
    red: fact_admission.admission_type
    expect: [{is: fact_admission / logic / unhandled-case, trigger: ehr.encounters}]
  An eligibility script rewrites payers without touching updated_at, so the snapshot misses them:
    steps:
      - update ehr.patients set payer_code = 'MCD', _loaded_at = $at where payer_code = 'SELF' and updated_at < $day - 1
    red: current_payer_matches_registration
    expect:
      - is:
          - ehr.patients / data / snapshot-updated-at
          - snap_patient / data logic configuration / snapshot-updated-at
  The interface engine is upgraded and sends the day's times in UTC, eight hours ahead:
    steps:
      - update ehr.encounters set discharged_at = discharged_at + interval 8 hour where discharged_at >= $day
      - update ehr.encounters set admitted_at = admitted_at + interval 8 hour where admitted_at >= $day
    red: stg_encounter
    expect: [ehr.encounters / data / time-shift]
  A sound join to the principal diagnosis meets stays that were coded with two:
    steps:
      - commit: Add the principal diagnosis to admissions
        edit:
          fact_admission:
            - encounter.discharge_disposition,
            - "encounter.discharge_disposition,\n    diagnosis.icd10_code as principal_diagnosis_code,"
            - on ward.ward_nk = encounter.ward_nk
            - |-
              on ward.ward_nk = encounter.ward_nk
              left join @ehr.diagnoses as diagnosis
                  on diagnosis.encounter_id = encounter.encounter_nk and diagnosis.diagnosis_role = 'PRINCIPAL'
        tests: {ehr.diagnoses: {diagnosis_role: [{set: {description: A stay has exactly one PRINCIPAL diagnosis}}]}}
      - update ehr.diagnoses set diagnosis_role = 'PRINCIPAL' where encounter_id in (124, 131, 138)
    red: fact_admission fact_admission.admission_key
    expect: [{is: ehr.diagnoses / data / duplicate-lookup-row duplicate-in-source bad-value-in-source, trigger: commit}]
  The vendor renames a column, on the day of a harmless commit to the model that reads it:
    steps:
      - alter table ehr.encounters rename column disposition to disch_disp_code
      - commit: Keep the batch on staged encounters
        edit: {stg_encounter: ["    _loaded_at", "    batch_id,\n    _loaded_at"]}
    red: stg_encounter
    expect: [ehr.encounters / data / schema-change]
  Two faults. Pharmacy charges arrive without a price, and a commit swaps the ends of the stay:
    steps:
      - update revenue.charges set unit_price = null where _loaded_at = $at and revenue_code = '0250'
      - commit: Count a stay in calendar days
        edit:
          fact_admission:
            - date_diff('day', encounter.admitted_at, encounter.discharged_at)
            - cast(encounter.admitted_at as date) - cast(encounter.discharged_at as date)
    red: fact_charge.charge_amount fact_admission.length_of_stay_days
    expect:
      - revenue.charges / data / null-in-source
      - fact_admission / logic / code-change wrong-expression sign-flip
  A retry overlapped last night's snapshot, and both runs wrote the new versions:
    steps:
      - >
        insert into analytics.snap_patient select * from analytics.snap_patient
        where dbt_valid_from::date = $day - 1
        and patient_id not in (select patient_id from ehr.patients where updated_at >= $day)
    red: dim_patient.patient_key dim_patient.patient_nk
    expect: [snap_patient / concurrency data / overlapping-runs snapshot-damaged concurrent-write]
