# A payroll system, ported from a legacy warehouse: upper case, derived tables, correlated subqueries and comma joins.
builds: [6]
config: |
  models: {+materialized: table}
sources:
  HR: {loaded_at_field: LOAD_DTTM}
  TL: {loaded_at_field: LOAD_DTTM}
  BEN: {}
tables:
  HR.EMP_MSTR: >
    select code('E', i) as EMPLID, nth(i, ['0110', '0120', '0340', '0510']) as DEPTID, 'A' as EMPL_STATUS,
    date '2019-01-07' + rnd(i, 'hire', 2000)::int as HIRE_DT, $at as LOAD_DTTM from ids($n, 30) where $n = 1
  HR.DEPT_TBL: >
    select nth(i, ['0110', '0120', '0340', '0510']) as DEPTID, nth(i, ['ASSEMBLY', 'PAINT', 'SHIPPING', 'FACILITIES']) as DESCR,
    nth(i, ['610100', '610200', '620100', '640100']) as GL_ACCT, $at as LOAD_DTTM from ids($n, 4) where $n = 1
  HR.COMP_RATE: >
    select code('E', i) as EMPLID, EFFDT, 0 as EFFSEQ, (17 + rnd(i, 'rate', 1500) / 100 + RAISE_AMT)::decimal(9, 2) as HRLY_RT, $at as LOAD_DTTM
    from ids($n, 30), (values (date '2024-01-01', 0), (date '2025-01-01', 0.75)) as years (EFFDT, RAISE_AMT) where $n = 1
  HR.BANK_ACCT: >
    select code('E', i) as EMPLID, code('TKN', i * 7) as ACCT_TOKEN, 'A' as ACCT_STATUS, $at as LOAD_DTTM from ids($n, 30) where $n = 1
  HR.PAY_HOLD: >
    select $n as HOLD_ID, code('E', $n * 4) as EMPLID, 'AUDIT' as HOLD_RSN, $at as LOAD_DTTM where $n in (1, 3, 5)
  TL.TIME_CARD: >
    select i as CARD_ID, code('E', 1 + i % 30) as EMPLID, $day as WORK_DT, nth(i % 30 + 1, ['0110', '0120', '0340', '0510']) as CHRG_DEPTID,
    $day + to_minutes(420 + rnd(i, 'in', 60)) as IN_DTTM, $day + to_minutes(900 + rnd(i, 'out', 90)) as OUT_DTTM,
    pick(i, [30, 30, 45]) as BREAK_LEN, nth(i, ['CLK1', 'CLK2', 'CLK3']) as CLOCK_ID, 'TL$ymd.DAT' as FILE_NAME, $at as LOAD_DTTM
    from ids($n, 30) where (i % 30 + $n) % 7 > 1
  BEN.DED_TRAN: >
    select i as TRAN_ID, code('E', 1 + i % 24) as EMPLID, $day as TRAN_DT, pick(i, ['MED', 'DEN', '401K']) as DED_CD,
    (6 + rnd(i, 'ded', 2400) / 100)::decimal(9, 2) as DED_AMT, 'BN$ymd' as BATCH_ID from ids($n, 12)
files:
  models/WRK_TIME.sql: |
    SELECT T.CARD_ID
         , T.EMPLID
         , T.WORK_DT
         , T.CHRG_DEPTID
         , CAST((T.OUT_MIN - T.IN_MIN - T.BREAK_LEN) / 60.0 AS DECIMAL(9,2)) AS PAID_HRS
      FROM (SELECT C.CARD_ID, C.EMPLID, C.WORK_DT, C.CHRG_DEPTID, C.BREAK_LEN
                 , EXTRACT(HOUR FROM C.IN_DTTM) * 60 + EXTRACT(MINUTE FROM C.IN_DTTM) AS IN_MIN
                 , EXTRACT(HOUR FROM C.OUT_DTTM) * 60 + EXTRACT(MINUTE FROM C.OUT_DTTM) AS OUT_MIN
              FROM @TL.TIME_CARD C) T
  models/WRK_EARN.sql: |
    SELECT T.CARD_ID
         , T.EMPLID
         , T.WORK_DT
         , T.CHRG_DEPTID
         , T.PAID_HRS
         , ROUND(T.PAID_HRS * R.HRLY_RT, 2) AS EARN_AMT
      FROM @WRK_TIME T
         , @HR.COMP_RATE R
     WHERE R.EMPLID = T.EMPLID
       AND R.EFFDT = (SELECT MAX(R1.EFFDT)
                        FROM @HR.COMP_RATE R1
                       WHERE R1.EMPLID = R.EMPLID
                         AND R1.EFFDT <= T.WORK_DT)
  models/WRK_DED.sql: |
    SELECT D.EMPLID
         , SUM(CASE WHEN D.DED_CD = '401K' THEN D.DED_AMT ELSE 0 END) AS RETIRE_AMT
         , SUM(D.DED_AMT) AS DED_AMT
         , MAX(D.TRAN_DT) AS LAST_TRAN_DT
      FROM @BEN.DED_TRAN D
     GROUP BY D.EMPLID
  models/PAY_REGISTER.sql: |
    /* PERIOD TO DATE, ONE ROW PER EMPLOYEE */
    SELECT X.EMPLID
         , X.DEPTID
         , X.GROSS_AMT
         , X.TAX_AMT
         , X.DED_AMT
         , X.GROSS_AMT - X.TAX_AMT - X.DED_AMT AS NET_AMT
      FROM (SELECT E.EMPLID
                 , E.DEPTID
                 , G.GROSS_AMT
                 , ROUND((G.GROSS_AMT - COALESCE(D.RETIRE_AMT, 0)) * 0.1965, 2) AS TAX_AMT
                 , COALESCE(D.DED_AMT, 0) AS DED_AMT
              FROM @HR.EMP_MSTR E
              JOIN (SELECT EMPLID, SUM(EARN_AMT) AS GROSS_AMT
                      FROM @WRK_EARN
                     GROUP BY EMPLID) G
                ON G.EMPLID = E.EMPLID
              LEFT OUTER JOIN @WRK_DED D
                ON D.EMPLID = E.EMPLID
             WHERE E.EMPL_STATUS IN ('A', 'L')) X
  models/ACH_EXTRACT.sql: |
    SELECT P.EMPLID
         , (SELECT B.ACCT_TOKEN
              FROM @HR.BANK_ACCT B
             WHERE B.EMPLID = P.EMPLID
               AND B.ACCT_STATUS = 'A') AS ACCT_TOKEN
         , P.NET_AMT
      FROM @PAY_REGISTER P
     WHERE P.EMPLID NOT IN (SELECT H.EMPLID FROM @HR.PAY_HOLD H)
  models/LABOR_DIST.sql: |
    SELECT L.WORK_DT
         , L.CHRG_DEPTID
         , (SELECT MAX(D.GL_ACCT) FROM @HR.DEPT_TBL D WHERE D.DEPTID = L.CHRG_DEPTID) AS GL_ACCT
         , L.EARN_AMT
      FROM (SELECT WORK_DT, CHRG_DEPTID, SUM(EARN_AMT) AS EARN_AMT
              FROM @WRK_EARN
             GROUP BY WORK_DT, CHRG_DEPTID) L
  models/GL_JRNL.sql: |
    SELECT GL_ACCT, 'DR' AS DR_CR, SUM(EARN_AMT) AS JRNL_AMT FROM @LABOR_DIST GROUP BY GL_ACCT
    UNION ALL
    SELECT '210100', 'CR', SUM(NET_AMT) FROM @PAY_REGISTER
    UNION ALL
    SELECT '220100', 'CR', SUM(TAX_AMT) FROM @PAY_REGISTER
    UNION ALL
    SELECT '230100', 'CR', SUM(DED_AMT) FROM @PAY_REGISTER
  tests/CTL_JRNL_BALANCES.sql: |
    SELECT Z.DR_AMT, Z.CR_AMT
      FROM (SELECT SUM(CASE WHEN DR_CR = 'DR' THEN JRNL_AMT ELSE 0 END) AS DR_AMT
                 , SUM(CASE WHEN DR_CR = 'CR' THEN JRNL_AMT ELSE 0 END) AS CR_AMT
              FROM @GL_JRNL) Z
     WHERE ABS(Z.DR_AMT - Z.CR_AMT) > 0.005
  tests/CTL_ALL_PAID.sql: |
    SELECT P.EMPLID
      FROM @PAY_REGISTER P
     WHERE NOT EXISTS (SELECT 1 FROM @ACH_EXTRACT A WHERE A.EMPLID = P.EMPLID)
       AND NOT EXISTS (SELECT 1 FROM @HR.PAY_HOLD H WHERE H.EMPLID = P.EMPLID)
tests:
  HR.COMP_RATE: {_: [{key: [EMPLID, EFFDT, EFFSEQ]}], EFFSEQ: [{set: {description: Orders the changes of one day. The highest is in force}}]}
  HR.BANK_ACCT: {ACCT_STATUS: [{set: {description: A is active and I inactive. An employee has one active account}}]}
  TL.TIME_CARD: {_: [{holds: OUT_DTTM > IN_DTTM}]}
  WRK_TIME: {PAID_HRS: [{range: [0, 16]}]}
  WRK_EARN: {CARD_ID: [unique], _: [{rows_of: "@WRK_TIME"}]}
  WRK_DED: {DED_AMT: [{range: [0, 1000]}], RETIRE_AMT: [{range: [0, 1000]}]}
  PAY_REGISTER: {EMPLID: [unique], NET_AMT: [{range: [0, 5000]}]}
  ACH_EXTRACT: {ACCT_TOKEN: [not_null]}
  LABOR_DIST: {GL_ACCT: [not_null]}
cases:
  Two raises are corrected on their effective date with a higher sequence, which the subquery ignores:
    steps:
      - >
        insert into HR.COMP_RATE select EMPLID, EFFDT, 1, HRLY_RT + 0.5, $at from HR.COMP_RATE
        where EMPLID in ('E0007', 'E0019') and EFFDT = date '2025-01-01'
    red: WRK_EARN WRK_EARN.CARD_ID
    expect: [{is: WRK_EARN / logic / join-fan-out wrong-grain, trigger: HR.COMP_RATE}]
  A hold is saved without an employee, and NOT IN then pays nobody:
    steps: ["insert into HR.PAY_HOLD values (7, null, 'AUDIT', $at)"]
    red: CTL_ALL_PAID
    expect:
      - either:
          - HR.PAY_HOLD / data / null-in-source
          - ACH_EXTRACT / logic / rows-dropped wrong-expression
  The benefits carrier starts to send deductions as negative amounts:
    steps: ["update BEN.DED_TRAN set DED_AMT = -DED_AMT where TRAN_DT = $day"]
    red: WRK_DED.RETIRE_AMT
    expect: [BEN.DED_TRAN / data / sign-flip]
  An employee's new bank account arrives while the old one stays active, and a scalar subquery fails:
    steps: ["insert into HR.BANK_ACCT values ('E0011', 'TKN0904', 'A', $at)"]
    red: ACH_EXTRACT
    expect: [HR.BANK_ACCT / data / duplicate-lookup-row duplicate-in-source]
  The second of three commits filters the outer-joined table, which drops staff without deductions. No run is on record:
    record: false
    steps:
      - commit: CR-2210 Add hours to the labor distribution
        edit: {LABOR_DIST: ["     , L.EARN_AMT", "     , L.PAID_HRS\n     , L.EARN_AMT", "SUM(EARN_AMT) AS", "SUM(PAID_HRS) AS PAID_HRS, SUM(EARN_AMT) AS"]}
      - commit: CR-2214 Ignore deductions of earlier years
        edit: {PAY_REGISTER: ["IN ('A', 'L')) X", "IN ('A', 'L')\n           AND D.LAST_TRAN_DT >= DATE '2025-01-01') X"]}
      - commit: CR-2215 New withholding rate
        edit: {PAY_REGISTER: ["0.1965", "0.1985"]}
    red: CTL_JRNL_BALANCES
    expect: [PAY_REGISTER / logic / code-change rows-dropped]
  The day's time file passes through a spreadsheet, and departments lose their leading zero:
    steps: ["update TL.TIME_CARD set CHRG_DEPTID = ltrim(CHRG_DEPTID, '0') where LOAD_DTTM = $at"]
    red: LABOR_DIST.GL_ACCT
    expect: [TL.TIME_CARD / data / bad-value-in-source]
  The benefits load renames its table aside and dies before it makes the new one:
    steps: [alter table BEN.DED_TRAN rename to DED_TRAN_BKP]
    red: WRK_DED
    expect: [BEN.DED_TRAN / dependency / missing-relation]
  The first night shift is worked, and hours are reckoned from the time of day alone:
    steps:
      - >
        update TL.TIME_CARD set IN_DTTM = IN_DTTM + interval 10 hour, OUT_DTTM = OUT_DTTM + interval 9 hour
        where LOAD_DTTM = $at and CHRG_DEPTID = '0340'
      - commit: CR-2221 Carry the clock
        edit: {WRK_TIME: ["     , T.CHRG_DEPTID", "     , T.CHRG_DEPTID\n     , T.CLOCK_ID", "C.BREAK_LEN", "C.BREAK_LEN, C.CLOCK_ID"]}
    red: WRK_TIME.PAID_HRS
    expect: [{is: WRK_TIME / logic / wrong-expression date-boundary, trigger: TL.TIME_CARD}]
  A sound commit adds years of service with a test, and a conversion has left placeholder hire dates:
    steps:
      - update HR.EMP_MSTR set HIRE_DT = date '1900-01-01', LOAD_DTTM = $at where EMPLID in ('E0005', 'E0022')
      - commit: CR-2230 Show years of service on the register
        edit:
          PAY_REGISTER:
            - "     , X.DEPTID"
            - "     , X.DEPTID\n     , 2025 - EXTRACT(YEAR FROM X.HIRE_DT) AS SVC_YRS"
            - ", E.DEPTID"
            - ", E.DEPTID\n             , E.HIRE_DT"
        tests: {PAY_REGISTER: {SVC_YRS: [{range: [0, 60]}]}}
    red: PAY_REGISTER.SVC_YRS
    expect: [{is: HR.EMP_MSTR / data / bad-value-in-source, trigger: commit}]
  Two faults. One clock reports breaks in seconds, and an edit that is not committed misspells a column:
    steps:
      - update TL.TIME_CARD set BREAK_LEN = BREAK_LEN * 60 where LOAD_DTTM = $at and CLOCK_ID = 'CLK2'
      - edit: {WRK_DED: ["     , SUM(D.DED_AMT) AS", "     , SUM(CASE WHEN D.DED_CODE = 'MED' THEN D.DED_AMT ELSE 0 END) AS MED_AMT\n     , SUM(D.DED_AMT) AS"]}
    red: WRK_TIME.PAID_HRS WRK_DED
    expect:
      - TL.TIME_CARD / data / unit-change
      - WRK_DED / logic / sql-error code-change
