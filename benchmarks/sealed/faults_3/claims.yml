config: |
  vars: {large_loss: 4000}
  models:
    claims:
      +materialized: view
      marts: {+materialized: table}
sources: {core: {loaded_at_field: etl_ts}, bordereau: {loaded_at_field: etl_ts}}
tables:
  core.policy: >
    select code('P', i) as pol_no, pick(i, ['MOTOR', 'HOME']) as lob, 1 + i % 4 as broker_id, $day - 200 as incept_dt, $day + 165 as expiry_dt,
    pick(i, [100, 250]) as excess_amt, 'POL_$ymd.dat' as file_name, $at as etl_ts from ids($n, 8)
  core.broker: select i as broker_id, code('Broker ', i) as broker_nm, (5 + i)::varchar as commission_pct, 'BRK_$ymd.dat' as file_name, $at as etl_ts from ids($n, 4) where $n = 1
  core.claim: >
    select code('CL', i) as clm_no, code('P', 1 + rnd(i, 'p', $n * 8)) as pol_no, $day - 1 - rnd(i, 'l', 9)::int as loss_dt, $day as report_dt,
    pick(i, ['FIRE', 'THEFT', 'WATER']) as peril, (600 + rnd(i, 'r', 5000))::decimal(12, 2) as reserve_amt, 'CLM_$ymd.dat' as file_name, $at as etl_ts from ids($n, 10)
  core.payment: >
    select i as pay_id, code('CL', i) as clm_no, 'INDEMNITY' as pay_type, (100 + rnd(i, 'y', 200))::decimal(12, 2) as pay_amt, 'PAY_$ymd.dat' as file_name, $at as etl_ts from ids($n, 10)
    union all select 5000 + i, code('CL', i), 'FEE', 45, 'PAY_$ymd.dat', $at from ids($n, 10) where i % 3 = 0
  bordereau.claim: >
    select code('DA', i) as clm_no, code('P', 1 + rnd(i, 'q', $n * 8)) as pol_no, $day - 4 as loss_dt, $day as report_dt, 'THEFT' as peril,
    (500 + rnd(i, 'b', 900))::decimal(12, 2) as reserve_amt, 'BDX_$ymd.csv' as file_name, $at as etl_ts from ids($n, 3)
files:
  seeds/peril_groups.csv: "peril,peril_group\nFIRE,property\nWATER,property\nTHEFT,crime\n"
  models/all_claims.sql: |
    select clm_no, pol_no, loss_dt, report_dt, peril, reserve_amt from @core.claim
    union all
    select clm_no, pol_no, loss_dt, report_dt, peril, reserve_amt from @bordereau.claim
  models/paid.sql: |
    select clm_no,
        sum(case when pay_type = 'INDEMNITY' then pay_amt else 0 end) as indemnity,
        sum(case when pay_type = 'FEE' then pay_amt else 0 end) as fees
    from @core.payment group by clm_no
  models/marts/claim_wide.sql: |
    with s1 as (select t.* from @all_claims t),
    s2 as (
        select t.*, p.lob, p.broker_id, p.incept_dt, p.expiry_dt, p.excess_amt
        from s1 t left join @core.policy p on p.pol_no = t.pol_no
    ),
    s3 as (select t.*, g.peril_group from s2 t left join @peril_groups g on g.peril = t.peril),
    s4 as (
        select t.*, coalesce(y.indemnity, 0) as indemnity, coalesce(y.fees, 0) as fees
        from s3 t left join @paid y on y.clm_no = t.clm_no
    ),
    s5 as (select t.*, report_dt - loss_dt as report_lag, reserve_amt - excess_amt - indemnity as outstanding from s4 t),
    s6 as (
        select t.*,
            case when reserve_amt < 1000 then 'small'
                 when reserve_amt >= 1000 and reserve_amt < {{ var('large_loss') }} then 'medium'
                 when reserve_amt > {{ var('large_loss') }} then 'large' end as size_band
        from s5 t
    )
    select t.* from s6 t
  models/marts/policy_summary.sql: |
    select p.pol_no, p.lob, (select count(*) from @all_claims c where c.pol_no = p.pol_no) as claim_count
    from @core.policy p
  tests/payments_are_all_counted.sql: |
    {{ config(fail_calc='coalesce(max(abs(gap)), 0)::int', error_if='>10', warn_if='>10') }}
    select (select sum(pay_amt) from @core.payment) - (select sum(indemnity + fees) from @claim_wide) as gap
tests:
  core.payment: {pay_id: [unique], pay_type: [{in: [INDEMNITY, FEE, RECOVERY]}]}
  claim_wide:
    clm_no: [unique]
    lob: [not_null]
    size_band: [not_null]
    report_lag: [{range: [0, 90]}]
    peril_group: [{test: not_null, where: "report_dt >= '2025-03-05'"}]
  policy_summary: {pol_no: [unique]}
cases:
  A reserve falls exactly on the bound between two bands:
    steps: ["update core.claim set reserve_amt = 4000 where clm_no = 'CL0064'"]
    red: claim_wide.size_band
    expect: [{is: claim_wide / logic / unhandled-case wrong-expression, trigger: core.claim}]
  The first recoveries, a type that the source's test lists, fall out of the pivot:
    record: false
    steps: ["insert into core.payment values (9001, 'CL0012', 'RECOVERY', -180, 'PAY_$ymd.dat', $at), (9002, 'CL0031', 'RECOVERY', -75, 'PAY_$ymd.dat', $at)"]
    red: payments_are_all_counted
    expect: [{is: paid / logic / unhandled-case rows-dropped wrong-expression, trigger: core.payment}]
  A policy file repeats two old policies, which fails the claims, the payments and the summary:
    steps: ["insert into core.policy select * replace ('POL_$ymd.dat' as file_name, $at as etl_ts) from core.policy where pol_no in ('P0002', 'P0005')"]
    red: claim_wide.clm_no policy_summary.pol_no payments_are_all_counted
    expect: [core.policy / data / duplicate-lookup-row duplicate-in-source redelivered-batch]
  A partner's file has day and month swapped in its loss dates, and a harmless var changes:
    steps:
      - update bordereau.claim set loss_dt = make_date(2025, day(loss_dt), month(loss_dt)) where etl_ts = $at
      - {commit: Raise the bound of a large loss, edit: {dbt_project: ["4000", "4500"]}}
    red: claim_wide.report_lag
    expect: [bordereau.claim / data / bad-value-in-source time-shift]
  Claims arrive for policies of the day's file, which was cut short:
    steps:
      - update core.claim set pol_no = 'P005' || (3 + rnd(clm_no, 'z', 4)) where clm_no in ('CL0062', 'CL0066', 'CL0069')
      - delete from core.policy where pol_no > 'P0051'
    red: claim_wide.lob
    expect: [core.policy / data dependency / missing-parent late-data missing-data]
  A commit narrows the policy join to one line of business:
    steps: [{commit: Take the excess from motor policies, edit: {claim_wide: ["p.pol_no = t.pol_no", "p.pol_no = t.pol_no and p.lob = 'MOTOR'"]}}]
    red: claim_wide.lob
    expect: [claim_wide / logic / code-change join-mismatch]
  A commit adds a union branch that repeats thefts, beside an old claim with a peril outside the test's where:
    steps:
      - update core.claim set peril = 'UNK' where clm_no = 'CL0004'
      - commit: Include thefts referred to the partner
        edit: {all_claims: ["from @bordereau.claim", "from @bordereau.claim\nunion all\nselect clm_no, pol_no, loss_dt, report_dt, peril, reserve_amt from @core.claim where peril = 'THEFT' and reserve_amt > 3000"]}
    red: claim_wide.clm_no payments_are_all_counted
    expect: [all_claims / logic / code-change union-overlap]
  A sound commit reads the commission as a number, and that day a new broker's has a percent sign:
    steps:
      - insert into core.broker values (5, 'Broker 0005', '7.5%', 'BRK_$ymd.dat', $at)
      - update core.policy set broker_id = 5 where pol_no in ('P0052', 'P0055')
      - commit: Add the broker's commission
        edit: {policy_summary: ["p.lob,", "p.lob, try_cast(b.commission_pct as decimal(4, 1)) as commission,", "policy p", "policy p\njoin @core.broker b on b.broker_id = p.broker_id"]}
        tests: {policy_summary: {commission: [not_null]}}
    red: policy_summary.commission
    expect: [{is: core.broker / data / unparsable-value bad-value-in-source, trigger: commit}]
  A commit removes a peril from the seed, while a partner's claim has no reserve:
    steps:
      - update bordereau.claim set reserve_amt = null where clm_no = 'DA0020'
      - {commit: Tidy the peril groups, edit: {peril_groups: ["WATER,property\n", ""]}}
    red: claim_wide.peril_group claim_wide.size_band
    expect: [peril_groups / logic data / code-change missing-parent missing-data, bordereau.claim / data / null-in-source]
  A commit adds a column to one branch of the union only:
    record: false
    steps: [{commit: Keep the file of each claim, edit: {all_claims: ["reserve_amt from @core.claim", "reserve_amt, file_name from @core.claim"]}}]
    red: all_claims
    expect: [all_claims / logic / sql-error code-change]
  A commit takes the total paid in a subquery that returns a row for each payment:
    steps: [{commit: Show what was paid on each policy, edit: {policy_summary: ["as claim_count", "as claim_count,\n    (select y.pay_amt from @core.payment y join @core.claim c using (clm_no) where c.pol_no = p.pol_no) as paid_amt"]}}]
    red: policy_summary
    expect: [policy_summary / logic / sql-error code-change join-fan-out wrong-grain wrong-expression]
