# A grocery chain's loyalty scheme, kept by finance: seeds, a snapshot, a contract and reconciliations.
builds: [6, 8]
config: |
  vars: {pence_per_point: 0.5}
  models:
    grocery:
      +materialized: table
      staging: {+materialized: view}
sources:
  pos: {loaded_at_field: loaded_at}
  crm: {loaded_at_field: loaded_at}
  engine: {loaded_at_field: loaded_at}
  erp: {loaded_at_field: loaded_at}
tables:
  crm.members: >
    select i::int as member_id, code('6340', i) as card_number, pick(i, ['BLUE', 'BLUE', 'SILVER', 'GOLD']) as tier,
    $day + interval 1 hour as updated_at, $at as loaded_at
    from range(case when $n = 1 then 1 else 35 + 3 * $n end, 38 + 3 * $n) t(i)
  pos.receipts: >
    select 100000 + i as receipt_no, 101 + i % 4 as store_id, $day as business_date, moment($day, i) as sold_at,
    case when i % 5 > 0 then code('6340', 1 + rnd(i, 'card', 37 + 3 * $n)) end as card_number,
    (350 + rnd(i, 'basket', 9000))::int as gross_pence, (rnd(i, 'promo', 4) * 50)::int as discount_pence,
    concat('S', store_id, '_$ymd.dat') as file_name, $at as loaded_at from ids($n, 48)
  pos.z_reports: >
    select store_id, business_date, count(*)::int as receipt_count, sum(gross_pence)::bigint as takings_pence, $at as loaded_at
    from pos.receipts where business_date = $day group by all order by 1
  engine.points_entries: >
    with earned as (
      select r.*, m.member_id, r.gross_pence // 100 * (case m.tier when 'BLUE' then 1 when 'SILVER' then 2 else 3 end) as points
      from pos.receipts r join crm.members m using (card_number) where r.business_date = $day)
    select 'E' || receipt_no as entry_id, member_id, 'EARN' as entry_type, points::int as points, receipt_no, sold_at as posted_at,
    'points_$ymd' as batch_id, $at as loaded_at from earned
    union all
    select 'R' || receipt_no, member_id, 'REDEEM', (10 + rnd(receipt_no, 'spend', 5) * 10)::int, receipt_no, sold_at, 'points_$ymd', $at
    from earned where receipt_no % 4 = 1
  erp.gl_lines: >
    select concat('LOY-$ymd-', entry_type) as journal_line, $day as posting_date, 2410 as account,
    (case when entry_type = 'REDEEM' then sum(points) * 0.005 else 0 end)::decimal(14, 3) as debit,
    (case when entry_type = 'EARN' then sum(points) * 0.005 else 0 end)::decimal(14, 3) as credit,
    'gl_$ymd.csv' as file_name, $at as loaded_at
    from engine.points_entries where loaded_at = $at group by entry_type order by 1
updates: >
  update crm.members set tier = 'SILVER', updated_at = $day + interval 23 hour, loaded_at = $at
  where $n >= 6 and tier = 'BLUE' and member_id % 9 = $n % 9
files:
  seeds/stores.csv: |
    store_id,store_name,region
    101,High Street,NORTH
    102,Canal Road,NORTH
    103,Market Square,SOUTH
    104,Harbour,WEST
  seeds/tier_rates.csv: |
    tier,points_per_pound
    BLUE,1
    SILVER,2
    GOLD,3
  seeds/entry_types.csv: |
    entry_type,direction,movement
    EARN,1,ISSUED
    REDEEM,-1,REDEEMED
    EXPIRE,-1,BREAKAGE
  macros/whole_pounds.sql: |
    {% macro whole_pounds(pence) -%}
    CAST(FLOOR({{ pence }} / 100.0) AS INTEGER)
    {%- endmacro %}
  snapshots/snap_members.sql: |
    {% snapshot snap_members %}
    {{ config(unique_key='member_id', strategy='timestamp', updated_at='updated_at') }}
    SELECT member_id, card_number, tier, updated_at FROM @crm.members
    {% endsnapshot %}
  models/staging/stg_receipts.sql: |
    SELECT receipt_no
         , store_id
         , business_date
         , sold_at
         , NULLIF(TRIM(card_number), '') AS card_number
         , gross_pence
         , discount_pence
         , file_name
      FROM @pos.receipts
  models/staging/stg_points_entries.sql: |
    SELECT entry_id
         , member_id
         , UPPER(entry_type) AS entry_type
         , points
         , receipt_no
         , CAST(posted_at AS DATE) AS posting_date
         , batch_id
      FROM @engine.points_entries
  models/finance/fct_sales.sql: |
    SELECT R.receipt_no
         , R.store_id
         , S.region
         , R.business_date
         , R.card_number IS NOT NULL AS is_member_sale
         , CAST(R.gross_pence / 100.0 AS DECIMAL(12, 2)) AS gross_gbp
         , CAST(R.gross_pence / 120.0 AS DECIMAL(12, 2)) AS revenue_gbp
      FROM @stg_receipts R
     INNER JOIN @stores S
        ON S.store_id = R.store_id
  models/finance/fct_points_due.sql: |
    SELECT R.receipt_no
         , R.business_date
         , M.member_id
         , M.tier
         , {{ whole_pounds('R.gross_pence') }} * T.points_per_pound AS points_due
      FROM @stg_receipts R
     INNER JOIN @snap_members M
        ON M.card_number = R.card_number
       AND R.sold_at >= M.dbt_valid_from
       AND R.sold_at < COALESCE(M.dbt_valid_to, TIMESTAMP '9999-12-31')
      LEFT JOIN @tier_rates T
        ON T.tier = M.tier
  models/finance/fct_points_ledger.sql: |
    SELECT E.entry_id
         , E.member_id
         , E.posting_date
         , T.movement
         , E.points * T.direction AS signed_points
         , CAST(E.points * T.direction * {{ var('pence_per_point') }} / 100 AS DECIMAL(14, 3)) AS liability_gbp
      FROM @stg_points_entries E
      LEFT JOIN @entry_types T
        ON T.entry_type = E.entry_type
  models/finance/dim_members.sql: |
    SELECT member_id, card_number, tier, dbt_valid_from AS tier_since
      FROM @snap_members
     WHERE dbt_valid_to IS NULL
  models/reports/rpt_liability_rollforward.sql: |
    WITH movements AS (
        SELECT posting_date
             , SUM(CASE WHEN movement = 'ISSUED' THEN liability_gbp ELSE 0 END) AS issued_gbp
             , SUM(CASE WHEN movement <> 'ISSUED' THEN liability_gbp ELSE 0 END) AS released_gbp
          FROM @fct_points_ledger
         GROUP BY 1
    )
    SELECT posting_date
         , issued_gbp
         , released_gbp
         , SUM(issued_gbp + released_gbp) OVER (ORDER BY posting_date) AS closing_gbp
      FROM movements
  models/reports/rpt_region_sales.sql: |
    {{ config(contract={'enforced': true}) }}
    SELECT region
         , business_date
         , COUNT(*) AS receipts
         , SUM(revenue_gbp) AS revenue_gbp
      FROM @fct_sales
     GROUP BY 1, 2
  tests/rec_sales_to_z_reports.sql: |
    WITH books AS (
        SELECT store_id, business_date, SUM(gross_gbp) AS gross_gbp FROM @fct_sales GROUP BY 1, 2
    )
    SELECT Z.store_id, Z.business_date, Z.takings_pence / 100.0 AS per_till, B.gross_gbp AS per_books
      FROM @pos.z_reports Z
      LEFT JOIN books B
        ON B.store_id = Z.store_id AND B.business_date = Z.business_date
     WHERE ABS(Z.takings_pence / 100.0 - COALESCE(B.gross_gbp, 0)) > 0.01
  tests/rec_liability_to_gl.sql: |
    SELECT posting_date, SUM(amount) AS difference
      FROM (SELECT posting_date, issued_gbp + released_gbp AS amount FROM @rpt_liability_rollforward
            UNION ALL
            SELECT posting_date, debit - credit FROM @erp.gl_lines WHERE account = 2410) sides
     GROUP BY 1
    HAVING ABS(SUM(amount)) > 0.01
  tests/rec_points_due_to_engine.sql: |
    WITH due AS (
        SELECT receipt_no, SUM(points_due) AS points FROM @fct_points_due GROUP BY 1
    )
    SELECT D.receipt_no, D.points AS points_due, E.points AS points_issued
      FROM due D
     INNER JOIN @stg_points_entries E
        ON E.receipt_no = D.receipt_no AND E.entry_type = 'EARN'
     WHERE D.points <> E.points
  tests/rec_tiers_to_crm.sql: |
    SELECT member_id, tier FROM @crm.members
    EXCEPT
    SELECT member_id, tier FROM @dim_members
tests:
  pos.receipts:
    discount_pence: [{set: {description: "Promotions funded by the chain. Always sent, and 0 without one."}}]
  engine.points_entries:
    points: [{set: {description: "Always positive. The entry type gives the direction."}}]
  stores: {region: [{in: [NORTH, SOUTH, WEST], severity: warn}]}
  fct_sales: {receipt_no: [unique], revenue_gbp: [not_null]}
  fct_points_due: {receipt_no: [unique]}
  fct_points_ledger: {movement: [not_null]}
  dim_members: {member_id: [unique]}
  rpt_region_sales:
    region: [{set: {data_type: varchar}}]
    business_date: [{set: {data_type: date}}]
    receipts: [{set: {data_type: bigint}}]
    revenue_gbp: [{set: {data_type: "decimal(38, 2)"}}]
cases:
  The points engine starts to send redemptions as negative numbers:
    steps: ["update engine.points_entries set points = -points where entry_type = 'REDEEM' and loaded_at = $at"]
    red: rec_liability_to_gl
    expect: [engine.points_entries / data / sign-flip]
  A macro is tidied and now rounds pounds, where the scheme drops the pence:
    steps:
      - commit: Drop a needless FLOOR before the cast
        edit: {whole_pounds: ["FLOOR({{ pence }} / 100.0)", "{{ pence }} / 100.0"]}
      - commit: Show the store beside the points due
        edit: {fct_points_due: [", R.business_date", ", R.store_id\n     , R.business_date"]}
    red: rec_points_due_to_engine
    expect: [whole_pounds fct_points_due / logic / code-change wrong-expression]
  A store polls again and yesterday's file lands twice, which four tests see:
    steps:
      - >
        insert into pos.receipts select * replace ('S103_$ymd.retry.dat' as file_name, $at as loaded_at)
        from pos.receipts where store_id = 103 and business_date = $day - 1
    red: fct_sales.receipt_no fct_points_due.receipt_no rec_sales_to_z_reports rec_points_due_to_engine
    expect: [pos.receipts / data / redelivered-batch duplicate-in-source]
  A bulk upgrade in the CRM leaves updated_at alone, so the snapshot never sees it:
    steps: ["update crm.members set tier = 'GOLD', loaded_at = $at where tier = 'SILVER' and member_id <= 20 and updated_at < $day - 3"]
    red: rec_tiers_to_crm
    expect: [crm.members snap_members / data configuration logic / snapshot-updated-at]
  A new store opens before it is in the seed, and the inner join loses its sales:
    steps:
      - >
        insert into pos.receipts select 200000 + i, 105, $day, moment($day, i), null, 350 + rnd(i, 'new', 9000), 0, 'S105_$ymd.dat', $at
        from ids(1, 9)
      - insert into pos.z_reports select store_id, business_date, count(*), sum(gross_pence), $at from pos.receipts where store_id = 105 group by all
    red: rec_sales_to_z_reports
    expect:
      - either: [stores / data configuration logic / missing-parent missing-data, fct_sales / logic / rows-dropped join-mismatch unhandled-case]
  A commit stops rounding revenue, and the contract of a report below it breaks:
    steps:
      - commit: Keep revenue unrounded until it is summed
        edit: {fct_sales: ["CAST(R.gross_pence / 120.0 AS DECIMAL(12, 2))", "R.gross_pence / 120.0"]}
    red: rpt_region_sales
    expect: [fct_sales / logic / code-change contract-violation schema-change wrong-expression]
  One store's file is cut off in the afternoon, on the day that another store is renamed:
    steps:
      - delete from pos.receipts where file_name = 'S102_$ymd.dat' and sold_at > $day + interval 12 hour
      - {commit: Rename the harbour store, edit: {stores: ["104,Harbour,", "104,Harbourside,"]}}
    red: rec_sales_to_z_reports
    expect: [pos.receipts / data / missing-data late-data]
  Two runs of the snapshot overlap, and both write the night's new versions:
    steps:
      - >
        insert into analytics.snap_members select * from analytics.snap_members
        where dbt_valid_to is null and dbt_valid_from >= $day - 1
    red: dim_members.member_id fct_points_due.receipt_no rec_points_due_to_engine
    expect: [snap_members / concurrency data / overlapping-runs snapshot-damaged concurrent-write]
  A sound commit nets promotions off revenue, and tonight one store sends none of the amounts:
    steps:
      - update pos.receipts set discount_pence = null where file_name = 'S101_$ymd.dat'
      - commit: Report revenue net of promotions
        edit: {fct_sales: ["R.gross_pence / 120.0", "(R.gross_pence - R.discount_pence) / 120.0"]}
    red: fct_sales.revenue_gbp
    expect: [{is: pos.receipts / data / null-in-source, trigger: commit}]
  Next month's gold rate is added to a seed that has no dates, with no run on record:
    record: false
    steps: [{commit: Add the gold rate for April, edit: {tier_rates: ["GOLD,3", "GOLD,3\nGOLD,4"]}}]
    red: fct_points_due.receipt_no rec_points_due_to_engine
    expect: [tier_rates / data logic configuration / duplicate-lookup-row duplicate-in-source code-change]
  The ledger's export repeats a journal, and a commit joins tiers by day:
    steps:
      - insert into erp.gl_lines select * replace ('gl_$ymd.csv' as file_name, $at as loaded_at) from erp.gl_lines where posting_date = $day - 2
      - commit: Match tiers on the business date
        edit:
          fct_points_due:
            - "R.sold_at >= M.dbt_valid_from\n   AND R.sold_at < COALESCE(M.dbt_valid_to, TIMESTAMP '9999-12-31')"
            - "R.business_date BETWEEN CAST(M.dbt_valid_from AS DATE) AND COALESCE(CAST(M.dbt_valid_to AS DATE), DATE '9999-12-31')"
    red: rec_liability_to_gl fct_points_due.receipt_no rec_points_due_to_engine
    expect:
      - erp.gl_lines / data / redelivered-batch duplicate-in-source
      - fct_points_due / logic / code-change join-fan-out date-boundary
