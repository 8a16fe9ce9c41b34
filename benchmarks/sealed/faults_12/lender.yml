# A consumer lender. Lower-case SQL with import CTEs; staging views and mart tables.
builds: [9, 10]
config: |
  models:
    lender:
      +materialized: table
      staging: {+materialized: view}
      intermediate: {+materialized: ephemeral}
sources:
  origination: {loaded_at_field: loaded_at}
  bureau: {loaded_at_field: loaded_at}
  servicing: {loaded_at_field: loaded_at}
tables:
  origination.applicants: >
    select i as applicant_id, token(i) || '@example.com' as email,
    pick(i, ['employed', 'employed', 'self_employed', 'retired']) as employment,
    28000 + 500 * rnd(i, 'income', 160) as annual_income, $at as loaded_at from ids($n, 12)
  origination.applications: >
    select i as application_id, i as applicant_id, pick(i, ['web', 'app', 'branch', 'broker']) as channel,
    case when i % 4 = 0 then 'declined' else 'approved' end as decision,
    moment($day, i) as submitted_at, $at as loaded_at from ids($n, 12)
  bureau.scores: >
    select i * 10 + pull as report_id, i as applicant_id, (580 + rnd(i * 10 + pull, 'score', 240))::int as score,
    moment($day, i) + to_minutes(pull * 20) as pulled_at, 'scores_$ymd.csv' as file_name, $at as loaded_at
    from ids($n, 12), range(2) pulls(pull) where pull = 0 or i % 5 = 0
  servicing.loans: >
    select code('LN', i) as loan_id, i as application_id, pick(i, ['PERSONAL', 'AUTO', 'CONSOLIDATION']) as product_code,
    400000 + 25000 * rnd(i, 'principal', 60) as principal_cents, ((69 + rnd(i, 'apr', 180)) / 1000)::decimal(8, 4) as apr,
    pick(i, [24, 36, 48, 60]) as term_months, 'current' as status, $day as funded_on,
    moment($day, i) + interval 1 hour as updated_at, $at as loaded_at from ids($n, 12) where i % 4 <> 0
  servicing.repayments: >
    select i as payment_id, code('LN', 4 * rnd(i, 'loan', $n * 3) + 1 + rnd(i, 'slot', 3)) as loan_id,
    4000 + rnd(i, 'amount', 14000) as amount_cents, pick(i, ['ach', 'ach', 'card', 'check']) as method,
    moment($day, i) as paid_at, 'repayments_$ymd.csv' as file_name, $at as loaded_at from ids($n, 40)
updates: >
  update servicing.loans set status = 'delinquent', updated_at = $day + interval 23 hour, loaded_at = $at
  where status = 'current' and funded_on < $day - 2 and rnd(application_id, 'arrears$n', 30) = 0
files:
  seeds/loan_products.csv: |
    product_code,product_name,is_secured
    PERSONAL,Personal loan,false
    AUTO,Car loan,true
    CONSOLIDATION,Debt consolidation,false
  macros/cents_to_dollars.sql: |
    {% macro cents_to_dollars(column) -%}
        cast({{ column }} / 100.0 as decimal(14, 2))
    {%- endmacro %}
  models/staging/stg_applicants.sql: |
    with source as (
        select * from @origination.applicants
    )

    select
        applicant_id,
        lower(email) as email,
        employment,
        annual_income,
        loaded_at
    from source
  models/staging/stg_applications.sql: |
    with source as (
        select * from @origination.applications
    )

    select
        application_id,
        applicant_id,
        channel,
        decision,
        submitted_at
    from source
  models/staging/stg_credit_scores.sql: |
    with source as (
        select * from @bureau.scores
    )

    select
        report_id,
        applicant_id,
        score as credit_score,
        pulled_at
    from source
  models/staging/stg_loans.sql: |
    with source as (
        select * from @servicing.loans
    ),

    renamed as (
        select
            loan_id,
            application_id,
            product_code,
            {{ cents_to_dollars('principal_cents') }} as principal,
            apr,
            term_months,
            status,
            funded_on,
            updated_at
        from source
    )

    select * from renamed
  models/staging/stg_repayments.sql: |
    with source as (
        select * from @servicing.repayments
    ),

    renamed as (
        select
            payment_id,
            loan_id,
            {{ cents_to_dollars('amount_cents') }} as amount,
            method,
            paid_at,
            loaded_at
        from source
    )

    select * from renamed
  models/intermediate/int_latest_scores.sql: |
    with ranked as (
        select
            *,
            row_number() over (partition by applicant_id order by pulled_at desc) as recency
        from @stg_credit_scores
    )

    select applicant_id, credit_score, pulled_at
    from ranked
    where recency = 1
  snapshots/loans_history.sql: |
    {% snapshot loans_history %}
    {{ config(unique_key='loan_id', strategy='timestamp', updated_at='updated_at') }}
    select loan_id, status, apr, updated_at from @stg_loans
    {% endsnapshot %}
  models/marts/fct_applications.sql: |
    with applications as (
        select * from @stg_applications
    ),

    applicants as (
        select * from @stg_applicants
    ),

    scores as (
        select * from @int_latest_scores
    ),

    final as (
        select
            applications.application_id,
            applications.channel,
            applications.decision,
            applications.submitted_at,
            applicants.annual_income,
            scores.credit_score,
            case
                when scores.credit_score between 300 and 619 then 'subprime'
                when scores.credit_score between 620 and 679 then 'near_prime'
                when scores.credit_score between 680 and 759 then 'prime'
                when scores.credit_score >= 760 and scores.credit_score < 850 then 'super_prime'
            end as risk_band
        from applications
        inner join applicants on applications.applicant_id = applicants.applicant_id
        left join scores on applications.applicant_id = scores.applicant_id
    )

    select * from final
  models/marts/fct_repayments.sql: |
    {{ config(materialized='incremental', unique_key='payment_id') }}

    with repayments as (
        select * from @stg_repayments
        {% if is_incremental() %}
        where paid_at > (select max(paid_at) from {{ this }})
        {% endif %}
    )

    select payment_id, loan_id, amount, method, paid_at, cast(paid_at as date) as paid_on
    from repayments
  models/marts/fct_loan_balances.sql: |
    with loans as (
        select * from @stg_loans
    ),

    products as (
        select * from @loan_products
    ),

    repaid as (
        select loan_id, sum(amount) as repaid_to_date
        from @fct_repayments
        group by 1
    ),

    final as (
        select
            loans.loan_id,
            products.product_name,
            loans.status,
            loans.funded_on,
            loans.principal,
            loans.principal - coalesce(repaid.repaid_to_date, 0) as balance
        from loans
        left join products on loans.product_code = products.product_code
        left join repaid on loans.loan_id = repaid.loan_id
    )

    select * from final
  models/marts/rpt_daily_collections.sql: |
    with repayments as (
        select * from @fct_repayments
    )

    select paid_on, method, count(*) as payments, sum(amount) as collected
    from repayments
    group by 1, 2
  models/marts/rpt_approval_rates.sql: |
    with applications as (
        select * from @fct_applications
    )

    select
        risk_band,
        count(*) as applications,
        avg(case when decision = 'approved' then 1.0 else 0.0 end) as approval_rate
    from applications
    group by 1
  tests/collections_match_the_servicer.sql: |
    with ours as (
        select paid_on, sum(collected) as collected from @rpt_daily_collections group by 1
    ),

    theirs as (
        select cast(paid_at as date) as paid_on, sum(amount_cents) / 100.0 as collected
        from @servicing.repayments
        group by 1
    )

    select theirs.paid_on, theirs.collected as servicer_total, ours.collected as our_total
    from theirs
    left join ours on theirs.paid_on = ours.paid_on
    where abs(theirs.collected - coalesce(ours.collected, 0)) > 0.01
  tests/history_has_the_current_status.sql: |
    select loans.loan_id, loans.status, history.status as recorded_status
    from @stg_loans as loans
    inner join @loans_history as history
        on loans.loan_id = history.loan_id and history.dbt_valid_to is null
    where loans.status <> history.status
tests:
  stg_applicants: {applicant_id: [unique], email: [{set: {config: {tags: [pii]}}}]}
  stg_credit_scores: {credit_score: [{range: [300, 850]}]}
  stg_loans: {loan_id: [unique], apr: [{range: [0, 0.36]}], status: [{in: [current, delinquent, paid_off, charged_off]}]}
  stg_repayments: {payment_id: [unique], loan_id: [{to: stg_loans.loan_id}]}
  fct_applications: {application_id: [unique], annual_income: [not_null], risk_band: [not_null]}
  fct_loan_balances: {_: [{rows_of: "@stg_loans"}], product_name: [not_null]}
cases:
  The servicer sends Tuesday's repayments again under a new file name:
    steps:
      - >
        insert into servicing.repayments select * replace ('repayments_20250311_resend.csv' as file_name,
        $at + interval 25 minute as loaded_at) from servicing.repayments where file_name = 'repayments_20250311.csv'
    red: stg_repayments.payment_id
    expect: [servicing.repayments / data / redelivered-batch duplicate-in-source]
  New loans carry their APR as a percentage, on the day of a harmless commit to the same model:
    steps:
      - update servicing.loans set apr = apr * 100 where funded_on = $day
      - commit: Add the month of funding
        edit: {stg_loans: ["funded_on,", "funded_on,\n        date_trunc('month', funded_on) as funding_month,"]}
    red: stg_loans.apr
    expect: [servicing.loans / data / unit-change bad-value-in-source]
  Checks from the lockbox are posted with the day they were received, behind the watermark:
    steps:
      - >
        insert into servicing.repayments select 9000 + i, code('LN', 4 * i + 1), 6500 + 731 * i, 'check',
        moment($day - 3, i), 'repayments_$ymd.csv', $at from ids(1, 6)
    red: collections_match_the_servicer
    expect:
      - {is: fct_repayments / logic / late-rows-behind-watermark wrong-watermark-column, trigger: servicing.repayments}
  A commit ranks credit reports within each pull, so applicants with two pulls keep both:
    steps:
      - commit: Break ties between credit reports
        edit:
          int_latest_scores: ["partition by applicant_id order by pulled_at desc", "partition by applicant_id, pulled_at order by report_id desc"]
      - commit: Count approvals
        edit: {rpt_approval_rates: ["count(*) as applications,", "count(*) as applications,\n    count_if(decision = 'approved') as approvals,"]}
    red: fct_applications.application_id
    expect: [int_latest_scores / logic / code-change wrong-grain join-fan-out]
  The first perfect score of 850 is valid and falls in no risk band:
    steps: ["update bureau.scores set score = 850 where applicant_id = 123"]
    red: fct_applications.risk_band
    expect: [{is: fct_applications / logic / unhandled-case wrong-expression, trigger: bureau.scores}]
  The bureau renames its score column:
    steps: ["alter table bureau.scores rename column score to fico_score"]
    red: stg_credit_scores
    expect: [bureau.scores / data / schema-change]
  The day's new loans never arrive, while their first repayments do:
    record: false
    steps: ["delete from servicing.loans where loaded_at = $at and funded_on = $day"]
    red: stg_repayments.loan_id
    expect: [servicing.loans / data / missing-parent missing-data late-data]
  A commit makes the money macro divide as integers, and new repayments lose their cents:
    steps:
      - {commit: Keep floating point out of money, edit: {cents_to_dollars: ["/ 100.0", "// 100"]}}
    red: collections_match_the_servicer
    expect: [cents_to_dollars stg_repayments / logic / code-change wrong-expression]
  A bulk charge-off changes the status of loans and leaves updated_at as it was:
    steps:
      - update servicing.loans set status = 'charged_off', loaded_at = $at where status = 'delinquent' and updated_at < $day - 2
    red: history_has_the_current_status
    expect:
      - is: [servicing.loans / data / snapshot-updated-at, loans_history / data logic configuration / snapshot-updated-at]
  Some applicants arrive with no income, and a commit turns the join to repayments into an inner join:
    steps:
      - update origination.applicants set annual_income = null where loaded_at = $at and applicant_id % 3 = 0
      - commit: Simplify the balance
        edit: {fct_loan_balances: ["left join repaid", "inner join repaid", "coalesce(repaid.repaid_to_date, 0)", "repaid.repaid_to_date"]}
    red: fct_applications.annual_income fct_loan_balances
    expect:
      - origination.applicants / data / null-in-source
      - fct_loan_balances / logic / code-change rows-dropped
  A commit to the seed changes a product's code, which loans still use:
    steps:
      - commit: Use the new product names
        edit: {loan_products: ["AUTO,Car loan", "VEHICLE,Vehicle loan"]}
    red: fct_loan_balances.product_name
    expect: [loan_products / data logic configuration / code-change missing-parent join-mismatch bad-value-in-source missing-data]
