# A newspaper's digital subscriptions. Lower-case SQL with import CTEs, staging views and marts.
builds: [5, 6]
config: |
  models:
    newspaper:
      staging: {+materialized: view}
      marts: {+materialized: table}
sources:
  billing: {loaded_at_field: loaded_at}
  web: {loaded_at_field: loaded_at}
tables:
  billing.subscriptions: >
    select i as subscription_id, code('R', i) as reader_id, pick(i, ['digital', 'digital_plus', 'student']) as plan_code,
    pick(i, ['GB', 'GB', 'IE', 'FR']) as country, pick(i, ['web', 'web', 'app', 'phone']) as channel, 'active' as status,
    moment($day, i) as started_at, moment($day, i) as updated_at, $at as loaded_at from ids($n, 30)
  billing.payments: >
    select i as payment_id, i as subscription_id, pick(i, [599, 999, 1499, 1999]) as amount_pence,
    nth(i, ['card', 'paypal', 'card', 'debit']) as provider, moment($day, i) + interval 5 minute as paid_at,
    nth(i, ['card', 'paypal', 'card', 'debit']) || '_$ymd.csv' as file_name, $at as loaded_at from ids($n, 30)
  billing.refunds: >
    select i as refund_id, i * 10 - 3 as payment_id, 100 + 50 * rnd(i, 'refund', 4) as amount_pence,
    pick(i, ['goodwill', 'outage', 'overcharge']) as reason, $day + interval 23 hour as refunded_at, $at as loaded_at from ids($n, 3)
  web.articles: >
    select i as article_id, nth(i, ['news', 'sport', 'culture', 'opinion']) as section, 300 + rnd(i, 'words', 1500) as word_count,
    $day + interval 5 hour as published_at, $at as loaded_at from ids($n, 12)
  web.pageviews: >
    select i as view_id, code('R', 1 + rnd(i, 'reader', $n * 30)) as reader_id, 1 + rnd(i, 'article', $n * 12) as article_id,
    pick(i, ['browser', 'browser', 'app']) as platform, 5 + rnd(i, 'seconds', 400) as seconds_read, moment($day, i) as viewed_at,
    'views_$ymd' as batch_id, $at as loaded_at from ids($n, 150)
updates: >
  update billing.subscriptions set status = 'cancelled', updated_at = $day + interval 22 hour, loaded_at = $at
  where status = 'active' and started_at < $day and rnd(subscription_id, 'cancel$n', 25) = 0
files:
  macros/to_pounds.sql: |
    {% macro to_pounds(column) %}round({{ column }} / 100.0, 2){% endmacro %}
  seeds/plans.csv: |
    plan_code,plan_name,monthly_price
    digital,Digital,9.99
    digital_plus,Digital Plus,14.99
    student,Student,5.99
  snapshots/subscription_history.sql: |
    {% snapshot subscription_history %}
    {{ config(unique_key='subscription_id', strategy='timestamp', updated_at='updated_at') }}
    select * from @stg_subscriptions
    {% endsnapshot %}
  models/staging/stg_subscriptions.sql: |
    with source as (
        select * from @billing.subscriptions
    ),

    renamed as (
        select subscription_id, reader_id, plan_code, country, channel, status, started_at, updated_at
        from source
    )

    select * from renamed
  models/staging/stg_payments.sql: |
    with source as (
        select * from @billing.payments
    ),

    renamed as (
        select payment_id, subscription_id, provider, {{ to_pounds('amount_pence') }} as amount, paid_at
        from source
    )

    select * from renamed
  models/staging/stg_refunds.sql: |
    with source as (
        select * from @billing.refunds
    )

    select refund_id, payment_id, reason, {{ to_pounds('amount_pence') }} as amount, refunded_at
    from source
  models/staging/stg_articles.sql: |
    with source as (
        select * from @web.articles
    )

    select article_id, section, word_count, published_at
    from source
  models/staging/stg_pageviews.sql: |
    with source as (
        select * from @web.pageviews
    )

    select view_id, reader_id, article_id, platform, seconds_read, viewed_at, loaded_at
    from source
  models/marts/dim_subscriptions.sql: |
    with subscriptions as (
        select * from @subscription_history
        where dbt_valid_to is null
    ),

    plans as (
        select * from @plans
    ),

    final as (
        select
            subscriptions.subscription_id,
            subscriptions.reader_id,
            subscriptions.country,
            subscriptions.channel,
            subscriptions.status,
            plans.plan_name,
            plans.monthly_price
        from subscriptions
        left join plans on subscriptions.plan_code = plans.plan_code
    )

    select * from final
  models/marts/fct_payments.sql: |
    with payments as (
        select * from @stg_payments
    ),

    refunds as (
        select * from @stg_refunds
    ),

    final as (
        select
            payments.payment_id,
            payments.subscription_id,
            payments.provider,
            cast(payments.paid_at as date) as paid_on,
            payments.amount,
            payments.amount - coalesce(refunds.amount, 0) as net_amount
        from payments
        left join refunds on payments.payment_id = refunds.payment_id
    )

    select * from final
  models/marts/fct_pageviews.sql: |
    {{ config(materialized='incremental', unique_key='view_id') }}

    with pageviews as (
        select * from @stg_pageviews
        {% if is_incremental() %}
        where viewed_at > (select max(viewed_at) from {{ this }})
        {% endif %}
    )

    select view_id, reader_id, article_id, platform, seconds_read, viewed_at
    from pageviews
  models/marts/section_engagement.sql: |
    with pageviews as (
        select * from @fct_pageviews
    ),

    articles as (
        select * from @stg_articles
    )

    select
        cast(pageviews.viewed_at as date) as viewed_on,
        articles.section,
        count(*) as pageviews,
        count(distinct pageviews.reader_id) as readers
    from pageviews
    inner join articles on pageviews.article_id = articles.article_id
    group by 1, 2
  models/marts/daily_revenue.sql: |
    with payments as (
        select * from @fct_payments
    ),

    subscriptions as (
        select * from @dim_subscriptions
    )

    select payments.paid_on, subscriptions.plan_name, sum(payments.net_amount) as net_revenue
    from payments
    inner join subscriptions on payments.subscription_id = subscriptions.subscription_id
    group by 1, 2
  tests/revenue_matches_payments.sql: |
    with reported as (select sum(net_revenue) as total from @daily_revenue),
    paid as (select sum(net_amount) as total from @fct_payments)
    select reported.total as reported, paid.total as paid
    from reported cross join paid
    where abs(reported.total - paid.total) > 0.01
tests:
  billing.refunds:
    refund_id: [unique]
    payment_id: [{set: {description: The payment that is refunded. It may be refunded in several parts.}}]
  stg_payments: {payment_id: [unique]}
  dim_subscriptions: {subscription_id: [unique], plan_name: [not_null], country: [not_null]}
  fct_payments: {payment_id: [unique], amount: [{range: [1, 300]}]}
  fct_pageviews: {_: [{rows_of: "@stg_pageviews"}]}
  section_engagement: {section: [{in: [news, sport, culture, opinion]}]}
cases:
  Yesterday's card file is loaded again under another name:
    steps:
      - >
        insert into billing.payments select * replace ('card_20250308_retry.csv' as file_name, $at as loaded_at)
        from billing.payments where file_name = 'card_20250308.csv'
    red: stg_payments.payment_id
    expect: [billing.payments / data / redelivered-batch duplicate-in-source]
  A payment is refunded in a second part, and the join takes one refund a payment:
    steps:
      - >
        insert into billing.refunds values (22, 47, 120, 'outage', $day + interval 23 hour, $at),
        (23, 127, 180, 'goodwill', $day + interval 23 hour, $at)
    red: fct_payments.payment_id
    expect: [{is: fct_payments / logic / join-fan-out wrong-grain, trigger: billing.refunds}]
  One provider sends pounds in the pence column:
    steps: ["update billing.payments set amount_pence = round(amount_pence / 100) where file_name = 'paypal_$ymd.csv'"]
    red: fct_payments.amount
    expect: [billing.payments / data / unit-change bad-value-in-source]
  The app uploads views that were read offline two days ago, behind the watermark:
    steps:
      - >
        insert into web.pageviews select 5000 + i, code('R', i), 1 + i % 40, 'app', 30 + i * 7, moment($day - 2, i), 'views_$ymd', $at
        from ids(1, 14)
    red: fct_pageviews
    expect: [{is: fct_pageviews / logic / late-rows-behind-watermark wrong-watermark-column, trigger: web.pageviews}]
  A commit keeps only active subscriptions in the revenue report, and a later one is harmless:
    steps:
      - commit: Report revenue for current subscribers
        edit: {daily_revenue: ["select * from @dim_subscriptions", "select * from @dim_subscriptions\n    where status = 'active'"]}
      - commit: Keep the gross payment time
        edit: {fct_payments: ["payments.provider,", "payments.provider,\n        payments.paid_at,"]}
    red: revenue_matches_payments
    expect: [daily_revenue / logic / code-change rows-dropped]
  The web tracker renames a column:
    steps: [alter table web.pageviews rename column seconds_read to engaged_seconds]
    red: stg_pageviews
    expect: [web.pageviews / data / schema-change]
  A new plan goes on sale before the seed lists it:
    steps:
      - update billing.subscriptions set plan_code = 'family' where started_at >= $day and subscription_id % 5 = 0
    red: dim_subscriptions.plan_name
    expect:
      - either:
          - plans / data configuration / missing-parent missing-data
          - billing.subscriptions / data / missing-parent bad-value-in-source
          - dim_subscriptions / logic / unhandled-case
  Phone sign-ups arrive without a country, beside a harmless commit to the failing model:
    steps:
      - update billing.subscriptions set country = null where started_at >= $day and channel = 'phone'
      - commit: Show when a subscription started
        edit: {dim_subscriptions: ["subscriptions.status,", "subscriptions.status,\n        subscriptions.started_at,"]}
    red: dim_subscriptions.country
    expect: [billing.subscriptions / data / null-in-source]
  A commit loses the filter for current snapshot rows, with no run on record:
    record: false
    steps:
      - commit: Show when a subscription last changed
        edit:
          dim_subscriptions:
            - "\n    where dbt_valid_to is null"
            - ""
            - "subscriptions.status,"
            - "subscriptions.status,\n        subscriptions.dbt_valid_from as changed_at,"
    red: dim_subscriptions.subscription_id
    expect: [dim_subscriptions / logic / code-change wrong-grain]
  Two faults. A macro loses its division, and the newsroom's system capitalises a section:
    steps:
      - update web.articles set section = 'Sport' where section = 'sport' and loaded_at = $at
      - commit: Keep money as decimals
        edit: {to_pounds: ["round({{ column }} / 100.0, 2)", "cast({{ column }} as decimal(12, 2))"]}
    red: fct_payments.amount section_engagement.section
    expect:
      - to_pounds stg_payments / logic / code-change wrong-expression
      - web.articles / data / bad-value-in-source
  A price rise is added to the seed as a second row:
    steps:
      - commit: Raise the student price
        edit: {plans: ["student,Student,5.99", "student,Student,5.99\nstudent,Student,6.99"]}
    red: dim_subscriptions.subscription_id
    expect: [plans / data logic configuration / duplicate-lookup-row duplicate-in-source code-change]
