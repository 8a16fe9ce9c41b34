# A container terminal. Leading commas, Jinja loops, and DuckDB's qualify, group by all and JSON.
builds: [5, 6]
config: |
  vars: {free_days: 3}
  models:
    terminal:
      clean: {+materialized: view}
      ops: {+materialized: table}
sources:
  tos: {loaded_at_field: ingested_at}
  gate: {loaded_at_field: ingested_at}
tables:
  tos.vessel_calls: >
    select i as call_id, code('IMO900', 1 + i % 40) as imo, nth(i, ['B1', 'B2', 'B3']) as berth,
    $day + interval 3 hour + to_minutes(rnd(i, 'berthed', 60)) as berthed_at, $day + interval 20 hour + to_minutes(rnd(i, 'sailed', 120)) as sailed_at,
    1 as revision, $at as ingested_at from ids($n, 3)
  tos.crane_moves: >
    select i as move_id, ($n - 1) * 3 + 1 + i % 3 as call_id, code('TCKU300', i) as container_no, nth(i, ['QC1', 'QC2', 'QC3']) as crane,
    pick(i, ['22G1', '42G1', '45G1', '45R1']) as iso_type, 4000 + rnd(i, 'kg', 24000) as gross_kg,
    $day + interval 5 hour + to_minutes(rnd(i, 'moved', 600)) as moved_at,
    nth(i, ['QC1', 'QC2', 'QC3']) || '_$ymd' as batch_id, $at as ingested_at from ids($n, 90)
  gate.messages: >
    select i as message_id,
    json_object('container', code('TCKU300', i), 'haulier', code('H', 1 + rnd(i, 'haulier', 8)), 'lane', 1 + i % 4)::varchar as payload,
    $day + interval 16 hour + to_minutes(rnd(i, 'gate', 400)) as passed_at, 'gate_$ymd.jsonl' as file_name, $at as ingested_at
    from ids($n, 90) where i % 5 < 3
  tos.rail_loadings: >
    select i as loading_id, code('TCKU300', i) as container_no, 'T$ymd' as train, $day + interval 21 hour as departed_at, $at as ingested_at
    from ids($n, 90) where i % 5 = 3
  tos.hauliers: >
    select code('H', i) as haulier_code, 'standard' as account, $day + interval 9 hour as updated_at, $at as ingested_at from ids($n, 8) where $n = 1
files:
  seeds/iso_types.csv: |
    iso_type,teu,is_reefer
    22G1,1,false
    42G1,2,false
    45G1,2,false
    45R1,2,true
  snapshots/haulier_versions.sql: |
    {% snapshot haulier_versions %}
    {{ config(unique_key='haulier_code', strategy='timestamp', updated_at='updated_at') }}
    select haulier_code, account, updated_at from @tos.hauliers
    {% endsnapshot %}
  models/clean/calls.sql: |
    select call_id
         , imo
         , berth
         , berthed_at
         , sailed_at
    from @tos.vessel_calls
    qualify row_number() over (partition by call_id order by revision desc) = 1
  models/clean/gate_outs.sql: |
    select message_id
    {%- for field, name in [('container', 'container_no'), ('haulier', 'haulier_code')] %}
         , json_extract_string(payload, '$.{{ field }}') as {{ name }}
    {%- endfor %}
         , passed_at
    from @gate.messages
  models/clean/rail_outs.sql: |
    select loading_id
         , container_no
         , train
         , departed_at
    from @tos.rail_loadings
  models/ops/moves.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='move_id') }}
    select move_id
         , call_id
         , container_no
         , crane
         , iso_type
         , gross_kg / 1000 as tonnes
         , moved_at
         , ingested_at
    from @tos.crane_moves
    {% if is_incremental() %}
    where ingested_at > (select max(ingested_at) from {{ this }})
    {% endif %}
  models/ops/crane_days.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['crane', 'work_date']) }}
    select crane
         , moved_at::date as work_date
         , count(*) as lifts
         , max(ingested_at) as ingested_at
    from @moves
    {% if is_incremental() %}
    where ingested_at > (select max(ingested_at) from {{ this }})
    {% endif %}
    group by all
  models/ops/call_moves.sql: |
    select m.move_id
         , m.call_id
         , c.berth
         , c.berthed_at
         , c.sailed_at
         , m.moved_at
         , m.tonnes
         , t.teu
    from @moves as m
    join @calls as c using (call_id)
    left join @iso_types as t using (iso_type)
  models/ops/berth_throughput.sql: |
    select berthed_at::date as call_date
    {%- for berth in ['B1', 'B2', 'B3'] %}
         , sum(teu) filter (where berth = '{{ berth }}') as teu_{{ berth | lower }}
    {%- endfor %}
         , sum(teu) as teu
    from @call_moves
    group by all
  models/ops/departures.sql: |
    select container_no, 'road' as left_by, passed_at as left_at from @gate_outs
    union all
    select container_no, 'rail' as left_by, departed_at as left_at from @rail_outs
  models/ops/storage_charges.sql: |
    with stays as (
        select m.move_id
             , m.container_no
             , date_diff('day', m.moved_at, d.left_at) as days_in_yard
        from @moves as m
        join @departures as d using (container_no)
    )
    select *
         , greatest(days_in_yard - {{ var('free_days') }}, 0) * 45 as charge
    from stays
  models/ops/truck_visits.sql: |
    select g.message_id
         , g.container_no
         , g.passed_at
         , h.account
    from @gate_outs as g
    left join @haulier_versions as h
           on h.haulier_code = g.haulier_code
          and g.passed_at >= h.dbt_valid_from
  tests/lifts_add_up.sql: |
    select *
    from (select crane, moved_at::date as work_date, count(*) as moves from @moves group by all)
    left join @crane_days using (crane, work_date)
    where lifts is distinct from moves
tests:
  tos.crane_moves: {move_id: [unique]}
  gate_outs: {container_no: [not_null]}
  moves: {_: [{rows_of: "@tos.crane_moves"}]}
  call_moves: {move_id: [unique], teu: [not_null], _: [{holds: moved_at between berthed_at and sailed_at}]}
  berth_throughput: {_: [{holds: "teu = coalesce(teu_b1, 0) + coalesce(teu_b2, 0) + coalesce(teu_b3, 0)"}]}
  storage_charges: {move_id: [unique]}
  truck_visits: {message_id: [unique]}
cases:
  The gate's software renames a JSON field in the afternoon, with no run on record:
    record: false
    steps:
      - >
        update gate.messages set payload = replace(payload, '"container"', '"containerNo"')
        where passed_at >= $day + interval 18 hour
    red: gate_outs.container_no
    expect: [gate.messages / data / schema-change null-in-source bad-value-in-source]
  One crane's clock is eight hours ahead after a reset:
    steps: ["update tos.crane_moves set moved_at = moved_at + interval 8 hour where batch_id = 'QC2_$ymd'"]
    red: call_moves
    expect: [tos.crane_moves / data / time-shift bad-value-in-source]
  Late moves replace the whole count of their crane's day:
    steps:
      - >
        insert into tos.crane_moves select 9000 + i, 13, code('TCKU400', i), 'QC1', '42G1', 12000 + i * 700,
        $day - 2 + interval 15 hour + to_minutes(i * 3), 'QC1_$ymd', $at from ids(1, 4)
    red: lifts_add_up
    expect: [{is: crane_days / logic configuration / partial-increment merge-setting wrong-grain, trigger: tos.crane_moves}]
  A haulier's account changes for the first time, and the join to its history has no end date:
    steps:
      - update tos.hauliers set account = 'priority', updated_at = $day + interval 10 hour, ingested_at = $at where haulier_code = 'H0003'
    red: truck_visits.message_id
    expect: [{is: truck_visits / logic / join-fan-out, trigger: tos.hauliers}]
  A commit ranks revisions by a column on which they tie, and two calls are revised:
    steps:
      - >
        insert into tos.vessel_calls select * replace (2 as revision, sailed_at + interval 25 minute as sailed_at, $at as ingested_at)
        from tos.vessel_calls where call_id in (16, 17)
      - commit: Keep the latest berthing of a call
        edit: {calls: ["row_number() over (partition by call_id order by revision desc)", "rank() over (partition by call_id order by berthed_at desc)"]}
    red: call_moves.move_id
    expect: [calls / logic / code-change wrong-grain wrong-expression]
  A fourth berth opens, and the report lists three:
    steps: ["update tos.vessel_calls set berth = 'B4' where call_id = 20"]
    red: berth_throughput
    expect:
      - either:
          - berth_throughput / logic / unhandled-case wrong-expression rows-dropped
          - tos.vessel_calls / data / bad-value-in-source
  One crane sends its container types in lower case, beside a harmless edit of the seed:
    steps:
      - update tos.crane_moves set iso_type = lower(iso_type) where batch_id = 'QC3_$ymd'
      - {commit: Add the 20-foot reefer, edit: {iso_types: ["42G1,", "22R1,1,true\n42G1,"]}}
    red: call_moves.teu
    expect: [tos.crane_moves / data / bad-value-in-source]
  A load stamped a year ahead makes the next run skip every move:
    steps:
      - update tos.crane_moves set ingested_at = ingested_at + interval 1 year where batch_id = 'QC1_$ymd'
      - build
      - load
    red: moves
    expect:
      - is:
          - moves / logic data / future-watermark
          - tos.crane_moves / data / future-watermark bad-value-in-source
  A commit adds a var under one name and reads it under another:
    steps:
      - commit: Make the daily storage rate a var
        edit:
          dbt_project: ["free_days: 3", "free_days: 3, storage_rate: 45"]
          storage_charges: ["* 45", "* {{ var('daily_storage_rate') }}"]
    red: storage_charges
    expect: [storage_charges / configuration logic / bad-configuration compilation-error code-change]
  A gate message is cut off in the middle:
    steps: ["update gate.messages set payload = left(payload, 19) where message_id = 601"]
    red: gate_outs.container_no
    expect: [gate.messages / data / unparsable-value bad-value-in-source]
