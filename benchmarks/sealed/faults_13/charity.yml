# A charity's fundraising: staging views, import CTEs and full rebuilds. The cases are model-labelled.
config: |
  models:
    charity:
      +materialized: table
      staging: {+materialized: view}
sources:
  crm: {loaded_at_field: loaded_at}
  payments: {loaded_at_field: loaded_at}
  postroom: {loaded_at_field: loaded_at}
tables:
  crm.supporters: >
    select i as supporter_id, token(i) || '@example.org' as email, pick(i, ['North', 'Midlands', 'London', 'Wales']) as region,
    rnd(i, 'optin', 3) > 0 as may_email, moment($day, i) as created_at, $at as loaded_at from ids($n, 15)
  crm.campaigns: >
    select i as campaign_id, nth(i, ['Winter shelter', 'Spring appeal', 'Fun run', 'Food parcels', 'Radio appeal', 'Youth club']) as title,
    nth(i, ['GEN', 'HOUSING', 'FOOD']) as fund_code, 5000 * i as target_gbp, $at as loaded_at from ids($n, 6) where $n = 1
  crm.declarations: >
    select i as declaration_id, i as supporter_id, $day - 365 as starts_on, null::date as ends_on, $at as loaded_at
    from ids($n, 15) where i % 3 > 0
  payments.donations: >
    select i as donation_id, 1 + rnd(i, 's', $n * 15) as supporter_id, 1 + rnd(i, 'c', 6) as campaign_id,
    500 * (2 + rnd(i, 'a', 19)) as amount_minor, pick(i, ['GBP', 'GBP', 'GBP', 'GBP', 'EUR', 'USD']) as currency,
    nth(i, ['web', 'app', 'web', 'phone']) as channel, moment($day, i) as donated_at,
    'donations_$ymd.csv' as file_name, $at as loaded_at from ids($n, 48)
  payments.refunds: >
    select i as refund_id, ($n - 1) * 48 + 5 + (i - 1) % 4 // 2 * 9 + (i % 4 = 0)::int as donation_id, 100 + 50 * rnd(i, 'r', 5) as amount_minor,
    $day + interval 23 hour as refunded_at, 'refunds_$ymd.csv' as file_name, $at as loaded_at from ids($n, 4)
  postroom.cheques: >
    select i as cheque_id, 1 + rnd(i, 'cs', $n * 15) as supporter_id, 1 + rnd(i, 'cc', 6) as campaign_id,
    (10 + 5 * rnd(i, 'ca', 60)) || '.00' as amount, $day as banked_on, 'PAYIN-$ymd' as batch_id, $at as loaded_at from ids($n, 8)
files:
  seeds/exchange_rates.csv: "currency,gbp_rate\nGBP,1.0\nEUR,0.84\nUSD,0.78\n"
  seeds/funds.csv: "fund_code,fund_name,is_restricted\nGEN,General fund,false\nHOUSING,Housing support,true\nFOOD,Food banks,true\n"
  models/staging/stg_supporters.sql: |
    with source as (
        select * from @crm.supporters
    )

    select supporter_id, lower(trim(email)) as email, region, may_email, created_at
    from source
  models/staging/stg_campaigns.sql: |
    with source as (
        select * from @crm.campaigns
    )

    select campaign_id, title as campaign_name, fund_code, target_gbp
    from source
  models/staging/stg_declarations.sql: |
    with source as (
        select * from @crm.declarations
    )

    select declaration_id, supporter_id, starts_on, ends_on
    from source
  models/staging/stg_donations.sql: |
    with source as (
        select * from @payments.donations
    ),

    renamed as (
        select
            donation_id,
            supporter_id,
            campaign_id,
            amount_minor / 100.0 as amount,
            currency,
            channel,
            cast(donated_at as date) as given_on
        from source
    )

    select * from renamed
  models/staging/stg_refunds.sql: |
    with source as (
        select * from @payments.refunds
    )

    select refund_id, donation_id, amount_minor / 100.0 as refund_amount, refunded_at
    from source
  models/staging/stg_cheques.sql: |
    with source as (
        select * from @postroom.cheques
    )

    select cheque_id, supporter_id, campaign_id, cast(amount as decimal(12, 2)) as amount, banked_on
    from source
  models/intermediate/int_gifts.sql: |
    with donations as (
        select * from @stg_donations
    ),

    refunds as (
        select donation_id, sum(refund_amount) as refund_amount
        from @stg_refunds
        group by donation_id
    ),

    online as (
        select
            'D' || donations.donation_id as gift_id,
            donations.supporter_id,
            donations.campaign_id,
            donations.channel,
            donations.given_on,
            donations.currency,
            donations.amount,
            coalesce(refunds.refund_amount, 0) as refunded
        from donations
        left join refunds on donations.donation_id = refunds.donation_id
    ),

    postal as (
        select 'C' || cheque_id as gift_id, supporter_id, campaign_id, 'post' as channel, banked_on as given_on,
            'GBP' as currency, amount, 0 as refunded
        from @stg_cheques
    )

    select * from online
    union all
    select * from postal
  models/marts/dim_campaigns.sql: |
    with campaigns as (
        select * from @stg_campaigns
    ),

    funds as (
        select * from @funds
    )

    select campaigns.campaign_id, campaigns.campaign_name, campaigns.target_gbp, funds.fund_name, funds.is_restricted
    from campaigns
    left join funds on campaigns.fund_code = funds.fund_code
  models/marts/fct_gifts.sql: |
    with gifts as (
        select * from @int_gifts
    ),

    rates as (
        select * from @exchange_rates
    ),

    final as (
        select
            gifts.gift_id,
            gifts.supporter_id,
            gifts.campaign_id,
            gifts.channel,
            gifts.given_on,
            round(gifts.amount * rates.gbp_rate, 2) as gross_gbp,
            round((gifts.amount - gifts.refunded) * rates.gbp_rate, 2) as net_gbp
        from gifts
        left join rates on gifts.currency = rates.currency
    )

    select * from final
  models/marts/gift_aid_claims.sql: |
    with gifts as (
        select * from @fct_gifts
    ),

    declarations as (
        select * from @stg_declarations
    )

    select gifts.gift_id, gifts.supporter_id, declarations.declaration_id, round(gifts.net_gbp * 0.25, 2) as claim_gbp
    from gifts
    inner join declarations
        on gifts.supporter_id = declarations.supporter_id
        and gifts.given_on >= declarations.starts_on
  models/marts/dim_supporters.sql: |
    with giving as (
        select supporter_id, count(*) as gifts, sum(net_gbp) as lifetime_gbp, max(given_on) as last_gift_on
        from @fct_gifts
        group by supporter_id
    )

    select
        supporters.supporter_id,
        supporters.email,
        supporters.region,
        supporters.may_email,
        coalesce(giving.gifts, 0) as gifts,
        coalesce(giving.lifetime_gbp, 0) as lifetime_gbp,
        giving.last_gift_on
    from @stg_supporters as supporters
    left join giving on supporters.supporter_id = giving.supporter_id
  models/marts/campaign_income.sql: |
    with income as (
        select campaign_id, count(*) as gifts, sum(net_gbp) as raised_gbp
        from @fct_gifts
        group by campaign_id
    )

    select campaigns.campaign_id, campaigns.campaign_name, campaigns.fund_name, income.gifts, income.raised_gbp,
        round(100 * income.raised_gbp / campaigns.target_gbp, 1) as percent_of_target
    from @dim_campaigns as campaigns
    left join income on campaigns.campaign_id = income.campaign_id
tests:
  dim_campaigns: {campaign_id: [unique], fund_name: [not_null]}
  fct_gifts:
    _: [{holds: net_gbp <= gross_gbp}]
    gift_id: [unique]
    supporter_id: [{to: stg_supporters.supporter_id}]
    campaign_id: [not_null]
    gross_gbp: [not_null, {range: [1, 2500]}]
  gift_aid_claims: {gift_id: [unique]}
  dim_supporters: {supporter_id: [unique], region: [{in: [North, Midlands, London, Wales]}]}
cases:
  The payment provider sends yesterday's file again with today's:
    steps:
      - >
        insert into payments.donations select * replace ('donations_20250308_retry.csv' as file_name, $at as loaded_at)
        from payments.donations where file_name = 'donations_20250308.csv'
    red: fct_gifts.gift_id
    expect: [payments.donations / data / redelivered-batch duplicate-in-source]
  The post room keys two large cheques with a thousands separator:
    steps: ["update postroom.cheques set amount = if(cheque_id = 51, '1,250.00', '2,000.00') where cheque_id in (51, 54)"]
    red: int_gifts
    expect: [postroom.cheques / data / unparsable-value bad-value-in-source]
  App donations lose their campaign, on the day of an innocent commit to the same model:
    steps:
      - update payments.donations set campaign_id = null where loaded_at = $at and channel = 'app'
      - commit: Add the month of each gift
        edit: {fct_gifts: ["gifts.given_on,", "gifts.given_on,\n        date_trunc('month', gifts.given_on) as given_month,"]}
    red: fct_gifts.campaign_id
    expect: [payments.donations / data / null-in-source]
  The first Canadian donations meet a seed of rates without their currency:
    steps: ["update payments.donations set currency = 'CAD' where donation_id in (293, 305, 317, 329)"]
    red: fct_gifts.gross_gbp
    expect:
      - either:
          - exchange_rates / data logic configuration / missing-parent missing-data unhandled-case
          - payments.donations / data / bad-value-in-source missing-parent
          - fct_gifts / logic / unhandled-case
  A commit that adds the refund time joins refunds without summing them first:
    steps:
      - commit: Show when a gift was refunded
        edit:
          int_gifts:
            - "select donation_id, sum(refund_amount) as refund_amount\n    from @stg_refunds\n    group by donation_id"
            - "select donation_id, refund_amount, refunded_at\n    from @stg_refunds"
            - "refund_amount, 0) as refunded"
            - "refund_amount, 0) as refunded,\n        refunds.refunded_at"
            - "amount, 0 as refunded"
            - "amount, 0 as refunded, null as refunded_at"
    red: fct_gifts.gift_id
    expect: [int_gifts / logic / code-change join-fan-out wrong-grain]
  Supporters renew their declarations, and the join never looks at the end date:
    steps:
      - >
        create temp table renewed as select distinct supporter_id from payments.donations
        where loaded_at = $at and supporter_id % 3 > 0 and supporter_id < 80 order by 1 limit 4;
        update crm.declarations set ends_on = $day - 1, loaded_at = $at where supporter_id in (from renewed);
        insert into crm.declarations select 1000 + supporter_id, supporter_id, $day, null, $at from renewed
    red: gift_aid_claims.gift_id
    expect: [{is: gift_aid_claims / logic / join-fan-out join-mismatch wrong-grain, trigger: crm.declarations}]
  The export of supporters does not arrive, while their gifts do:
    steps: [delete from crm.supporters where loaded_at = $at]
    red: fct_gifts.supporter_id
    expect: [crm.supporters / data / late-data missing-data missing-parent]
  The CRM renames the consent column:
    steps: [alter table crm.supporters rename may_email to email_consent]
    red: stg_supporters
    expect: [crm.supporters / data / schema-change]
  A fund is renamed in the seed by adding a line, and the old line stays:
    steps:
      - {commit: Use the new name of the food fund, edit: {funds: ["FOOD,Food banks,true\n", "FOOD,Food banks,true\nFOOD,Community pantries,true\n"]}}
    red: dim_campaigns.campaign_id
    expect: [funds / data logic configuration / duplicate-lookup-row duplicate-in-source code-change]
  Refunds arrive negative, and the CRM blanks a campaign's fund:
    steps:
      - update payments.refunds set amount_minor = -amount_minor where loaded_at = $at
      - update crm.campaigns set fund_code = null, loaded_at = $at where campaign_id = 4
    red: fct_gifts dim_campaigns.fund_name
    expect:
      - payments.refunds / data / sign-flip bad-value-in-source
      - crm.campaigns / data / null-in-source
  With no run on record, a cast to decimal drops the division by 100, and an innocent commit follows:
    record: false
    steps:
      - {commit: Keep donation amounts as decimals, edit: {stg_donations: [amount_minor / 100.0, "cast(amount_minor as decimal(12, 2))"]}}
      - {commit: Show the target beside the income, edit: {campaign_income: ["income.gifts,", "campaigns.target_gbp, income.gifts,"]}}
    red: fct_gifts.gross_gbp
    expect: [stg_donations / logic / code-change wrong-expression]
