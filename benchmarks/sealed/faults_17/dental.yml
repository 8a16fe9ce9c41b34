builds: [5, 6]
config: |
  models: {+materialized: table, dental: {intermediate: {+materialized: ephemeral}}}
sources: {admin: {loaded_at_field: received_at}, edi: {loaded_at_field: received_at}}
tables:
  admin.members: >
    select code('M', i) as member_no, pick(i, ['basic', 'plus']) as plan_code,
    strftime(date '1960-01-01' + rnd(i, 'b', 18000)::int, '%Y-%m-%d') as birth_date,
    'enrol_$ymd.csv' as file_name, $at as received_at from ids($n, 20)
  admin.dentists: >
    select 7000 + i as dentist_id, pick(i, ['in', 'in', 'out']) as network, 'roster_$ymd.csv' as file_name, $at as received_at from ids($n, 4)
  edi.claims: >
    select i as claim_id, code('M', 1 + rnd(i, 'm', $n * 20)) as member_no, 7001 + rnd(i, 'd', $n * 4) as dentist_id,
    $day - rnd(i, 'lag', 4)::int as service_date, pick(i, ['D0120', 'D1110', 'D2391', 'D2740']) as procedure_code,
    (80 + rnd(i, 'a', 400))::decimal(12, 2) as billed, nth(i, ['north', 'south']) || '_$ymd.837' as file_name, $at as received_at from ids($n, 50)
  edi.payments: >
    select i as payment_id, i as claim_id, ((80 + rnd(i, 'a', 400)) * 0.5)::decimal(12, 2) as paid, $day as paid_on,
    'remit_$ymd.835' as file_name, $at as received_at from ids($n, 50) where i % 5 > 0
files:
  seeds/procedures.csv: "procedure_code,benefit_class\nD0120,preventive\nD1110,preventive\nD2391,basic\nD2740,major\n"
  seeds/benefits.csv: "plan_code,benefit_class,coverage\nbasic,preventive,1.0\nbasic,basic,0.7\nbasic,major,0.5\nplus,preventive,1.0\nplus,basic,0.8\nplus,major,0.6\n"
  models/staging/stg_members.sql: select member_no, plan_code, birth_date::date as birth_date from @admin.members
  models/staging/stg_dentists.sql: select dentist_id, network = 'in' as in_network from @admin.dentists
  models/staging/stg_claims.sql: |
    select claim_id, member_no, dentist_id, service_date, procedure_code, billed, received_at
    from @edi.claims
    qualify row_number() over (partition by claim_id order by received_at desc) = 1
  models/staging/stg_payments.sql: select payment_id, claim_id, paid, paid_on from @edi.payments
  models/intermediate/int_covered_claims.sql: |
    select claim_id, member_no, dentist_id, service_date, billed, plan_code, benefit_class, coverage
    from @stg_claims
    left join @stg_members using (member_no)
    left join @procedures using (procedure_code)
    left join @benefits using (plan_code, benefit_class)
  models/marts/claim_costs.sql: |
    select claim_id, member_no, dentist_id, service_date, benefit_class, billed,
      (billed * coverage)::decimal(12, 2) as plan_share
    from @int_covered_claims
  models/marts/claim_balances.sql: |
    select claim_id, billed, coalesce(paid, 0) as paid, billed - coalesce(paid, 0) as balance
    from @stg_claims
    left join @stg_payments using (claim_id)
  models/marts/claim_ledger.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['claim_id', 'service_date']) }}
    select claim_id, dentist_id, service_date, billed, received_at
    from @stg_claims
    {% if is_incremental() %}
    where received_at > (select max(received_at) from {{ this }})
    {% endif %}
  models/marts/dentist_summary.sql: |
    select dentist_id, in_network, count(*) as claims, sum(plan_share) as plan_share
    from @claim_costs
    join @stg_dentists using (dentist_id)
    group by all
  tests/each_clearing_house_sends_daily.sql: |
    select received_at::date as received_on, count(*) as claims
    from @stg_claims
    group by all
    having count(*) < 35
tests:
  stg_members: {member_no: [unique, not_null]}
  claim_costs: {claim_id: [unique], plan_share: [not_null]}
  claim_balances: {claim_id: [unique], balance: [{range: [0, 5000]}]}
  claim_ledger: {claim_id: [unique]}
  dentist_summary: {dentist_id: [unique]}
cases:
  Three claims are paid in a second instalment:
    steps: ["insert into edi.payments values (9001, 11, 20, $day, 'remit_$ymd.835', $at), (9002, 62, 15, $day, 'remit_$ymd.835', $at), (9003, 143, 25, $day, 'remit_$ymd.835', $at)"]
    red: claim_balances.claim_id
    expect: [{is: claim_balances / logic / join-fan-out wrong-grain, trigger: edi.payments}]
  Corrected claims change a date that is part of the ledger's key:
    steps:
      - insert into edi.claims select * replace (service_date - 1 as service_date, 'north_$ymd.837' as file_name, $at as received_at) from edi.claims where claim_id in (102, 156, 210)
    red: claim_ledger.claim_id
    expect: [{is: claim_ledger / logic configuration / * -outdated-table -late-rows-behind-watermark -watermark-gap, trigger: edi.claims}]
  Birth dates arrive in the American order, with no run on record:
    record: false
    steps: ["update admin.members set birth_date = strftime(birth_date::date, '%m/%d/%Y') where received_at = $at"]
    red: stg_members
    expect: [admin.members / data / unparsable-value bad-value-in-source]
  One clearing house sends procedure codes in lower case, beside an innocent commit:
    steps:
      - update edi.claims set procedure_code = lower(procedure_code) where file_name = 'south_$ymd.837'
      - {commit: Show the plan on claim costs, edit: {claim_costs: ["benefit_class, billed", "plan_code, benefit_class, billed"]}}
    red: claim_costs.plan_share
    expect:
      - is:
          - edi.claims / data / bad-value-in-source
  A seed edit adds a new rate and keeps the old one:
    steps: [{commit: Raise major cover on the plus plan, edit: {benefits: ["plus,major,0.6", "plus,major,0.6\nplus,major,0.65"]}}]
    red: claim_costs.claim_id
    expect: [benefits / data logic / duplicate-lookup-row duplicate-in-source code-change]
  One clearing house's file does not arrive:
    steps: ["delete from edi.claims where file_name = 'north_$ymd.837'"]
    red: each_clearing_house_sends_daily
    expect: [edi.claims / data / missing-data late-data]
  Remittances arrive in cents:
    steps: ["update edi.payments set paid = paid * 100 where received_at = $at"]
    red: claim_balances.balance
    expect: [edi.payments / data / unit-change]
  A commit joins benefits by class alone, and a later one is innocent:
    steps:
      - commit: Spell out the benefit join
        edit: {int_covered_claims: ["billed, plan_code,", "billed, m.plan_code,", "@stg_members using", "@stg_members m using", "using (plan_code, benefit_class)", "using (benefit_class)"]}
      - {commit: Add billed amounts by dentist, edit: {dentist_summary: ["as claims,", "as claims, sum(billed) as billed,"]}}
    red: claim_costs.claim_id
    expect: [int_covered_claims / logic / code-change join-fan-out]
  The enrolment file is loaded twice, and the payments lose a column:
    steps:
      - insert into admin.members select * replace (received_at + interval 25 minute as received_at) from admin.members where received_at = $at
      - alter table edi.payments drop column paid_on
    red: stg_members.member_no stg_payments
    expect:
      - admin.members / data / redelivered-batch duplicate-in-source
      - edi.payments / data / schema-change
  An uncommitted edit narrows a decimal until it overflows:
    steps: [{edit: {claim_costs: ["decimal(12, 2)", "decimal(4, 2)"]}}]
    red: claim_costs
    expect: [claim_costs / logic / code-change code-error sql-error wrong-expression]
