config: |
  models:
    dairy:
      +materialized: table
      views: {+materialized: view}
sources: {coop: {loaded_at_field: load_ts}, lab: {loaded_at_field: load_ts}}
tables:
  coop.farms: >
    select code('F', i) as farm_no, nth(i, ['ORG', 'STD', 'STD', 'STD']) as scheme, nth(i, ['NORTH', 'SOUTH']) as route_cd,
    'FARMS_$ymd.txt' as file_name, $at as load_ts from ids($n, 12) where $n = 1
  coop.tankers: select 'T' || i as tanker_cd, 10000 + 2000 * i as capacity, 'FLEET_$ymd.txt' as file_name, $at as load_ts from ids($n, 3) where $n = 1
  coop.collections: >
    select i as ticket_no, code('F', 1 + (i - 1) % 12) as farm_no, 'T' || (1 + i % 3) as tanker_cd, $day as collected_on, (800 + rnd(i, 'l', 1500))::int as litres,
    (2 + rnd(i, 't', 30) / 10)::decimal(4, 1) as temp_c, 'T' || (1 + i % 3) || '_$ymd.txt' as file_name, $at as load_ts from ids($n, 12)
  coop.intakes: >
    select tanker_cd, $day as weighed_on, (sum(litres) - rnd(concat(tanker_cd, $n), 'w', 20))::int as litres_in, 'WEIGH_$ymd.txt' as file_name, $at as load_ts
    from coop.collections where collected_on = $day group by tanker_cd order by tanker_cd
  coop.rejections: select $n as reject_no, 'TICKET' as extent, $n * 12 - 3 as ticket_no, 'T1' as tanker_cd, $day as rejected_on, 'REJ_$ymd.txt' as file_name, $at as load_ts
  lab.samples: >
    select i as sample_no, i as ticket_no, 1 as test_seq, $day as tested_on, (3.6 + rnd(i, 'f', 90) / 100)::decimal(4, 2) as fat_pct,
    (90 + rnd(i, 'c', 200))::varchar as cell_count, 'LAB_$ymd.csv' as file_name, $at as load_ts from ids($n, 12)
    union all select 5000 + i, i - 12, 2, $day, 4.05, '140', 'LAB_$ymd.csv', $at from ids($n, 12) where i % 6 = 0 and $n > 1
files:
  seeds/milk_prices.csv: |
    scheme,valid_from,valid_to,pence
    STD,2025-02-24,2025-03-04,41
    ORG,2025-02-24,2025-03-04,54
    STD,2025-03-05,2025-03-09,42
    ORG,2025-03-05,2025-03-09,55
  models/views/v_accepted.sql: |
    SELECT C.TICKET_NO, C.FARM_NO, C.TANKER_CD, C.COLLECTED_ON, C.LITRES, C.TEMP_C
      FROM @coop.collections C
     WHERE C.TICKET_NO NOT IN (SELECT R.TICKET_NO FROM @coop.rejections R)
  models/views/v_last_sample.sql: |
    /* A retest replaces the result before it: one row per ticket. */
    SELECT S.TICKET_NO, S.FAT_PCT, CAST(S.CELL_COUNT AS INTEGER) CELLS
      FROM @lab.samples S
     WHERE NOT EXISTS (SELECT 1 FROM @lab.samples L WHERE L.TICKET_NO = S.TICKET_NO AND L.TESTED_ON > S.TESTED_ON)
  models/milk_statement.sql: |
    SELECT X.TICKET_NO, X.FARM_NO, X.COLLECTED_ON, X.LITRES, X.TEMP_C, Q.FAT_PCT, Q.CELLS,
           X.LITRES * (X.PENCE - CASE WHEN Q.CELLS > 250 THEN 2 ELSE 0 END) / 100 POUNDS
      FROM (SELECT A.*, P.PENCE
              FROM @v_accepted A, @coop.farms F, @milk_prices P
             WHERE F.FARM_NO = A.FARM_NO
               AND P.SCHEME = F.SCHEME
               AND A.COLLECTED_ON BETWEEN P.VALID_FROM AND P.VALID_TO) X
      LEFT OUTER JOIN @v_last_sample Q ON Q.TICKET_NO = X.TICKET_NO
  models/route_totals.sql: |
    SELECT A.COLLECTED_ON, CASE WHEN GROUPING(F.ROUTE_CD) = 1 THEN 'ALL' ELSE F.ROUTE_CD END ROUTE, SUM(A.LITRES) LITRES
      FROM @v_accepted A, @coop.farms F
     WHERE F.FARM_NO = A.FARM_NO
     GROUP BY A.COLLECTED_ON, ROLLUP (F.ROUTE_CD)
  models/tanker_balance.sql: |
    SELECT D.TANKER_CD, D.COLLECTED_ON, D.LITRES, W.LITRES_IN, D.LITRES - W.LITRES_IN LOSS
      FROM (SELECT TANKER_CD, COLLECTED_ON, SUM(LITRES) LITRES FROM @coop.collections GROUP BY 1, 2) D
     INNER JOIN @coop.intakes W ON W.TANKER_CD = D.TANKER_CD AND W.WEIGHED_ON = D.COLLECTED_ON
  tests/good_milk_is_paid.sql: |
    SELECT C.TICKET_NO
      FROM @coop.collections C
     WHERE NOT EXISTS (SELECT 1 FROM @milk_statement M WHERE M.TICKET_NO = C.TICKET_NO)
       AND NOT EXISTS (SELECT 1 FROM @coop.rejections R WHERE R.TICKET_NO = C.TICKET_NO)
       AND NOT EXISTS (SELECT 1 FROM @coop.rejections R WHERE R.EXTENT = 'TANKER' AND R.TANKER_CD = C.TANKER_CD AND R.REJECTED_ON = C.COLLECTED_ON)
tests:
  coop.rejections: {_: [{holds: "(extent = 'TANKER') = (ticket_no is null)"}]}
  lab.samples: {_: [{key: [ticket_no, test_seq]}]}
  milk_statement: {ticket_no: [unique], fat_pct: [not_null], temp_c: [{range: [0, 8]}]}
  route_totals: {_: [{key: [collected_on, route]}]}
  tanker_balance: {loss: [{range: [-50, 50]}]}
cases:
  A whole tanker is rejected, which rightly names no ticket, and NOT IN then keeps nothing:
    steps: ["insert into coop.rejections values (90, 'TANKER', null, 'T2', $day, 'REJ_$ymd.txt', $at)"]
    red: good_milk_is_paid
    expect: [{is: v_accepted / logic / rows-dropped wrong-expression unhandled-case, trigger: coop.rejections}]
  Two samples are retested on the day of their first test, and the latest is picked by date:
    steps: ["insert into lab.samples values (9001, 74, 2, $day, 3.95, '180', 'LAB_$ymd.csv', $at), (9002, 79, 2, $day, 4.21, '122', 'LAB_$ymd.csv', $at)"]
    red: milk_statement.ticket_no
    expect: [{is: [v_last_sample / logic / wrong-grain wrong-expression join-fan-out, milk_statement / logic / join-fan-out], trigger: lab.samples}]
  The lab reports one count as below its limit of detection:
    steps: ["update lab.samples set cell_count = '<10' where sample_no = 77"]
    red: milk_statement
    expect: [lab.samples / data / unparsable-value bad-value-in-source]
  One tanker's new probe reads Fahrenheit, on the day of a harmless commit to the statement:
    steps:
      - update coop.collections set temp_c = temp_c * 1.8 + 32 where file_name = 'T3_$ymd.txt'
      - {commit: Raise the penalty for high cell counts, edit: {milk_statement: [THEN 2, THEN 3]}}
    red: milk_statement.temp_c
    expect: [coop.collections / data / bad-value-in-source unit-change distribution-shift]
  Nobody adds the next period to the price seed:
    steps: [load]
    red: good_milk_is_paid
    expect: [milk_prices / data configuration dependency logic / missing-parent missing-data late-data join-mismatch]
  A commit rewrites the comma joins and loses the condition on the scheme:
    record: false
    steps:
      - commit: Use explicit joins
        edit:
          milk_statement:
            - "A, @coop.farms F, @milk_prices P"
            - A
            - WHERE F.FARM_NO
            - " JOIN @coop.farms F ON F.FARM_NO"
            - AND P.SCHEME = F.SCHEME
            - JOIN @milk_prices P
            - AND A.COLLECTED_ON
            - " ON A.COLLECTED_ON"
    red: milk_statement.ticket_no
    expect: [milk_statement / logic / code-change join-fan-out]
  A driver's handheld uploads the round of two days ago again, which fails the statement and the balance:
    steps: ["insert into coop.collections select * replace ('T2_$ymd.1.txt' as file_name, $at as load_ts) from coop.collections where tanker_cd = 'T2' and collected_on = $day - 2"]
    red: milk_statement.ticket_no tanker_balance.loss
    expect: [coop.collections / data / redelivered-batch duplicate-in-source]
  A commit adds a level to the rollup without selecting it, while a farm's scheme is blanked:
    steps:
      - update coop.farms set scheme = null, file_name = 'FARMS_$ymd.txt', load_ts = $at where farm_no = 'F0007'
      - {commit: Subtotal by tanker, edit: {route_totals: ["ROLLUP (F.ROUTE_CD)", "ROLLUP (F.ROUTE_CD, A.TANKER_CD)"]}}
    red: route_totals good_milk_is_paid
    expect: [route_totals / logic / code-change wrong-grain, coop.farms / data / null-in-source bad-value-in-source]
  A round and its weighing differ by 180 litres, and either figure may be mistyped:
    steps: ["update coop.intakes set litres_in = litres_in - 180 where tanker_cd = 'T2' and weighed_on = $day"]
    red: tanker_balance.loss
    expect:
      - either: [coop.intakes / data / bad-value-in-source, coop.collections / data / bad-value-in-source]
  A sound commit adds the tanker's capacity, and that day a hired tanker is not in the register:
    steps:
      - update coop.collections set tanker_cd = 'T4', file_name = 'T4_$ymd.txt' where file_name = 'T3_$ymd.txt'
      - update coop.intakes set tanker_cd = 'T4' where tanker_cd = 'T3' and weighed_on = $day
      - commit: Show how full each tanker ran
        edit: {tanker_balance: [" LOSS", " LOSS, K.CAPACITY", "= D.COLLECTED_ON", "= D.COLLECTED_ON\n  LEFT OUTER JOIN @coop.tankers K ON K.TANKER_CD = D.TANKER_CD"]}
        tests: {tanker_balance: {capacity: [not_null]}}
    red: tanker_balance.capacity
    expect: [{is: coop.tankers / data dependency / missing-parent late-data missing-data, trigger: commit}]
  The lab's file ends after its first five lines:
    record: false
    steps: ["delete from lab.samples where load_ts = $at and sample_no > 77"]
    red: milk_statement.fat_pct
    expect: [lab.samples / data dependency / missing-data missing-parent late-data]
