# Subscriptions and usage of a B2B software company. Import CTEs, lower case, a macro for money.
config: |
  models:
    saas:
      staging: {+materialized: view}
      marts: {+materialized: table}
builds: [9, 10]
sources:
  crm: {loaded_at_field: _fivetran_synced}
  billing: {loaded_at_field: loaded_at}
  product: {loaded_at_field: loaded_at}
tables:
  crm.accounts: >
    select code('ACC', i) as id, code('Customer ', i) as name, pick(i, ['smb', 'mid_market', 'enterprise']) as segment,
    pick(i, ['US', 'DE', 'GB', 'FR']) as billing_country, false as is_deleted, $day + interval 5 hour as created_date,
    $at as _fivetran_synced from ids($n, 8)
  billing.subscriptions: >
    select code('sub_', i) as id, code('ACC', i) as account_id, pick(i, ['team', 'business', 'scale']) as plan_code,
    'active' as status, 5 + rnd(i, 'seats', 60) as seats, moment($day, i) as started_at, moment($day, i) as updated_at,
    $at as loaded_at from ids($n, 8)
  billing.invoices: >
    select code('in_', i) as id, code('sub_', 1 + rnd(i, 'sub', $n * 8)) as subscription_id,
    pick(i, ['USD', 'USD', 'EUR', 'GBP']) as currency, 40000 + rnd(i, 'total', 160000) as total_cents,
    moment($day, i) as issued_at, 'invoices_$ymd.csv' as file_name, $at as loaded_at from ids($n, 24)
  billing.payments: >
    select 'py_' || token(id) as id, id as invoice_id, total_cents as amount_cents, pick(id, ['card', 'ach', 'wire']) as method,
    issued_at + interval 40 minute as paid_at, 'payments_$ymd.csv' as file_name, $at as loaded_at
    from billing.invoices where loaded_at = $at and right(id, 4)::int % 4 <> 0
  product.workspaces: >
    select i as id, code('ACC', ($n - 1) * 8 + 1 + (i - 1) % 10 % 8) as account_id, pick(i, ['us-east', 'eu-west']) as region,
    $day + interval 5 hour as created_at, $at as loaded_at from ids($n, 10)
  product.usage_events: >
    select token(i) as event_id, 1 + rnd(i, 'workspace', $n * 10) as workspace_id,
    pick(i, ['api_call', 'build_minute', 'storage_gb']) as meter, 1 + rnd(i, 'quantity', 200) as quantity,
    moment($day, i) as occurred_at, 'usage-$ymd-' || (i % 3) as batch_id, $at as loaded_at from ids($n, 150)
updates: >
  update billing.subscriptions set seats = seats + 5, updated_at = moment($day, id), loaded_at = $at
  where started_at < $day and rnd(id, 'upsell$n', 12) = 0;
  update billing.subscriptions set status = 'canceled', updated_at = moment($day, id), loaded_at = $at
  where started_at < $day and status = 'active' and rnd(id, 'churn$n', 50) = 0
files:
  seeds/plans.csv: |
    plan_code,plan_name,seat_price_usd
    team,Team,12
    business,Business,24
    scale,Scale,45
  seeds/fx_rates.csv: |
    currency,usd_rate
    USD,1.00
    EUR,1.08
    GBP,1.27
  macros/from_cents.sql: |
    {% macro from_cents(column) -%}
        cast({{ column }} / 100.0 as decimal(14, 2))
    {%- endmacro %}
  snapshots/subscriptions_snapshot.sql: |
    {% snapshot subscriptions_snapshot %}
    {{ config(unique_key='subscription_id', strategy='timestamp', updated_at='updated_at') }}
    select * from @stg_subscriptions
    {% endsnapshot %}
  models/staging/stg_accounts.sql: |
    with source as (
        select * from @crm.accounts
    ),

    renamed as (
        select
            id as account_id,
            name as account_name,
            segment,
            billing_country,
            created_date as created_at
        from source
        where not is_deleted
    )

    select * from renamed
  models/staging/stg_subscriptions.sql: |
    with source as (
        select * from @billing.subscriptions
    ),

    renamed as (
        select
            id as subscription_id,
            account_id,
            plan_code,
            status,
            seats,
            started_at,
            updated_at
        from source
    )

    select * from renamed
  models/staging/stg_invoices.sql: |
    with source as (
        select * from @billing.invoices
    ),

    renamed as (
        select
            id as invoice_id,
            subscription_id,
            currency,
            {{ from_cents('total_cents') }} as total,
            cast(issued_at as date) as issued_on
        from source
    )

    select * from renamed
  models/staging/stg_payments.sql: |
    with source as (
        select * from @billing.payments
    ),

    renamed as (
        select
            id as payment_id,
            invoice_id,
            {{ from_cents('amount_cents') }} as amount,
            method,
            paid_at
        from source
    )

    select * from renamed
  models/staging/stg_workspaces.sql: |
    select id as workspace_id, account_id, region, created_at
    from @product.workspaces
  models/staging/stg_usage_events.sql: |
    select event_id, workspace_id, meter, quantity, occurred_at, loaded_at
    from @product.usage_events
    where quantity > 0
  models/marts/fct_usage_events.sql: |
    {{ config(materialized='incremental', unique_key='event_id') }}

    with events as (
        select * from @stg_usage_events
        {% if is_incremental() %}
        where occurred_at > (select max(occurred_at) from {{ this }})
        {% endif %}
    ),

    workspaces as (
        select * from @stg_workspaces
    )

    select
        events.event_id,
        workspaces.account_id,
        events.workspace_id,
        events.meter,
        events.quantity,
        events.occurred_at
    from events
    left join workspaces on events.workspace_id = workspaces.workspace_id
  models/marts/usage_by_account_day.sql: |
    with events as (
        select * from @fct_usage_events
    )

    select
        account_id,
        cast(occurred_at as date) as usage_date,
        {% for meter in ['api_call', 'build_minute', 'storage_gb'] -%}
        sum(case when meter = '{{ meter }}' then quantity else 0 end) as {{ meter }}_quantity,
        {% endfor -%}
        count(*) as events
    from events
    group by 1, 2
  models/marts/fct_invoices.sql: |
    with invoices as (
        select * from @stg_invoices
    ),

    payments as (
        select * from @stg_payments
    ),

    rates as (
        select * from @fx_rates
    ),

    final as (
        select
            invoices.invoice_id,
            invoices.subscription_id,
            invoices.issued_on,
            invoices.currency,
            invoices.total,
            round(invoices.total * rates.usd_rate, 2) as total_usd,
            coalesce(payments.amount, 0) as paid,
            payments.paid_at
        from invoices
        left join payments on invoices.invoice_id = payments.invoice_id
        left join rates on invoices.currency = rates.currency
    )

    select * from final
  models/marts/dim_subscriptions.sql: |
    with subscriptions as (
        select * from @subscriptions_snapshot
        where dbt_valid_to is null
    ),

    plans as (
        select * from @plans
    )

    select
        subscriptions.subscription_id,
        subscriptions.account_id,
        subscriptions.status,
        subscriptions.seats,
        plans.plan_name,
        case when subscriptions.status = 'active' then subscriptions.seats * plans.seat_price_usd else 0 end as mrr_usd
    from subscriptions
    left join plans on subscriptions.plan_code = plans.plan_code
  models/marts/dim_accounts.sql: |
    with accounts as (
        select * from @stg_accounts
    ),

    revenue as (
        select account_id, sum(mrr_usd) as mrr_usd
        from @dim_subscriptions
        group by 1
    )

    select
        accounts.account_id,
        accounts.account_name,
        accounts.segment,
        coalesce(revenue.mrr_usd, 0) as mrr_usd
    from accounts
    left join revenue on accounts.account_id = revenue.account_id
  models/marts/mrr_by_segment.sql: |
    select
        segment,
        count(*) filter (where mrr_usd > 0) as paying_accounts,
        sum(mrr_usd) as mrr_usd
    from @dim_accounts
    group by 1
  tests/assert_every_event_is_metered.sql: |
    select events.event_id
    from @stg_usage_events as events
    left join @fct_usage_events as metered on events.event_id = metered.event_id
    where metered.event_id is null
  tests/assert_status_matches_billing.sql: |
    select billing.subscription_id, billing.status, marts.status as status_in_marts
    from @stg_subscriptions as billing
    inner join @dim_subscriptions as marts on billing.subscription_id = marts.subscription_id
    where billing.status <> marts.status
  tests/assert_invoices_tie_to_billing.sql: |
    select billing.id, billing.total_cents, marts.total
    from @billing.invoices as billing
    inner join @fct_invoices as marts on billing.id = marts.invoice_id
    where abs(marts.total * 100 - billing.total_cents) >= 1
tests:
  billing.payments: {id: [unique]}
  stg_accounts: {account_id: [unique]}
  stg_subscriptions: {subscription_id: [unique], status: [{in: [active, past_due, canceled]}]}
  stg_usage_events: {event_id: [unique]}
  fct_usage_events: {account_id: [not_null]}
  usage_by_account_day: {_: [{key: [account_id, usage_date]}]}
  fct_invoices:
    _: [{holds: paid <= total}]
    invoice_id: [unique]
    total_usd: [not_null, {range: [50, 100000]}]
  dim_subscriptions: {subscription_id: [unique], account_id: [not_null]}
  dim_accounts: {account_id: [unique]}
cases:
  The collector replays one of yesterday's usage batches, on the day of a harmless commit:
    steps:
      - >
        insert into product.usage_events select * replace (batch_id || '-retry' as batch_id, $at as loaded_at)
        from product.usage_events where batch_id = 'usage-20250312-1'
      - commit: Give usage events a date
        edit: {stg_usage_events: ["occurred_at, loaded_at", "occurred_at, cast(occurred_at as date) as occurred_on, loaded_at"]}
    red: stg_usage_events.event_id
    expect: [product.usage_events / data / redelivered-batch duplicate-in-source]
  The invoice export holds whole units where it held cents:
    steps: ["update billing.invoices set total_cents = total_cents // 100 where loaded_at = $at"]
    red: fct_invoices fct_invoices.total_usd
    expect: [billing.invoices / data / unit-change]
  The CRM renames a field:
    steps: [alter table crm.accounts rename column segment to market_segment_c]
    red: stg_accounts
    expect: [crm.accounts / data / schema-change]
  A commit takes the hosting region from workspaces, of which some accounts have two:
    steps:
      - commit: Show where each account is hosted
        edit:
          dim_accounts:
            - "accounts.segment,"
            - "accounts.segment,\n    workspaces.region,"
            - "from accounts\n"
            - "from accounts\nleft join @stg_workspaces as workspaces on accounts.account_id = workspaces.account_id\n"
    red: dim_accounts.account_id
    expect: [dim_accounts / logic / code-change join-fan-out]
  Three open invoices are paid in two instalments each, and the mart assumes one payment:
    steps:
      - >
        insert into billing.payments
        select 'py_' || token(id || part), id, if(part = 1, total_cents * 2 // 5, total_cents - total_cents * 2 // 5), 'wire',
        $day + to_hours(6 + 4 * part), 'payments_$ymd.csv', $at
        from billing.invoices, (values (1), (2)) as parts(part) where id in ('in_0152', 'in_0188', 'in_0204')
    red: fct_invoices.invoice_id
    expect: [{is: fct_invoices / logic / join-fan-out wrong-grain, trigger: billing.payments}]
  A self-hosted agent uploads two days of buffered usage, behind the watermark:
    steps:
      - >
        insert into product.usage_events
        select token(90000 + i), 17, 'build_minute', 1 + rnd(i, 'quantity', 200), moment($day - 2 - i % 2, i), 'usage-$ymd-0', $at
        from ids(1, 14)
    red: assert_every_event_is_metered
    expect:
      - is: fct_usage_events / logic / late-rows-behind-watermark wrong-watermark-column
        trigger: product.usage_events
  A dunning job changes statuses without touching updated_at, so the snapshot misses them:
    steps:
      - >
        update billing.subscriptions set status = 'past_due', loaded_at = $at
        where status = 'active' and updated_at < $day and rnd(id, 'dunning', 12) = 0
    red: assert_status_matches_billing
    expect: [billing.subscriptions subscriptions_snapshot / data logic configuration / snapshot-updated-at]
  A new price is added to the seed, and the old row stays:
    steps:
      - {commit: Raise the price of Business, edit: {plans: ["scale,Scale,45", "scale,Scale,45\nbusiness,Business,28"]}}
    red: dim_subscriptions.subscription_id
    expect: [plans / data logic configuration / duplicate-lookup-row duplicate-in-source code-change]
  The money macro starts to drop the cents, a harmless commit follows, and no run is on record:
    record: false
    steps:
      - {commit: Keep floats out of money, edit: {from_cents: ["/ 100.0", "// 100"]}}
      - commit: Add the month of each invoice
        edit: {fct_invoices: ["invoices.issued_on,", "invoices.issued_on,\n        date_trunc('month', invoices.issued_on) as issued_month,"]}
    red: assert_invoices_tie_to_billing
    expect: [from_cents stg_invoices / logic / code-change wrong-expression]
  The first invoices in Swiss francs have no rate in the seed:
    steps: ["update billing.invoices set currency = 'CHF' where id in ('in_0245', 'in_0251', 'in_0260')"]
    red: fct_invoices.total_usd
    expect:
      - is:
          - fx_rates / data logic configuration / missing-parent missing-data
          - fct_invoices / logic / unhandled-case
        trigger: billing.invoices
  New subscriptions come without an account, and a commit leaves a column out of a group by:
    steps:
      - update billing.subscriptions set account_id = null where id in ('sub_0082', 'sub_0085', 'sub_0086')
      - commit: Show the workspace in daily usage
        edit: {usage_by_account_day: ["as usage_date,", "as usage_date,\n    workspace_id,"]}
    red: dim_subscriptions.account_id usage_by_account_day
    expect:
      - billing.subscriptions / data / null-in-source
      - usage_by_account_day / logic / sql-error code-change
