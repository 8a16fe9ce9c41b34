builds: [71]
config: |
  models:
    acquiring:
      +materialized: table
      staging: {+materialized: view}
sources: {alpha: {loaded_at_field: synced_at}, beta: {loaded_at_field: synced_at}, core: {loaded_at_field: synced_at}}
tables:
  alpha.charges: >
    select i as id, moment($day, i) as created, 1 + rnd(i, 'm', 12) as merchant_id, pick(i, ['visa', 'visa', 'mastercard', 'amex']) as scheme, pick(i, ['domestic', 'domestic', 'foreign']) as card_origin,
    1500 + rnd(i, 'a', 7000) as amount_cents, case when rnd(i, 'o', 100) < case card_origin when 'foreign' then 55 else 92 end then 'succeeded' else 'failed' end as status,
    'alpha_$ymd.jsonl' as file_name, $at as synced_at from draws($day, 'a$salt', 600, [1.1, 1, 1, 1.05, 1.3, 0.8, 0.6])
  beta.payments: >
    select i as reference, moment($day, i) as booked_at, 1 + rnd(i, 'm', 12) as merchant_id, pick(i, ['visa', 'visa', 'mastercard', 'amex']) as scheme, pick(i, ['domestic', 'domestic', 'foreign']) as card_origin,
    ((1500 + rnd(i, 'a', 7000)) / 100)::decimal(14, 2) as amount, case when rnd(i, 'o', 100) < case card_origin when 'foreign' then 55 else 92 end then 'Authorised' else 'Refused' end as result_code,
    'beta_$ymd.csv' as file_name, $at as synced_at from draws($day, 'b$salt', 400, [1.1, 1, 1, 1.05, 1.3, 0.8, 0.6])
  core.fee_schedule: >
    select $day as valid_on, s as scheme, f as fee_rate, 'fees_$ymd.csv' as file_name, $at as synced_at from (values ('visa', 0.015), ('mastercard', 0.016), ('amex', 0.03)) v(s, f)
files:
  models/staging/stg_alpha.sql: |
    select id as payment_id, created::date as paid_on, merchant_id, scheme, card_origin, amount_cents / 100.0 as amount,
        case when status = 'succeeded' then 1 else 0 end as approved
    from @alpha.charges
  models/staging/stg_beta.sql: |
    select reference as payment_id, booked_at::date as paid_on, merchant_id, scheme, card_origin, amount,
        case when result_code = 'Authorised' then 1 else 0 end as approved
    from @beta.payments
  models/payments.sql: |
    with unioned as (
        select 'alpha' as processor, * from @stg_alpha
        union all
        select 'beta' as processor, * from @stg_beta
    )
    select u.*, u.amount * u.approved as captured, u.amount * u.approved * coalesce(f.fee_rate, 0) as fee
    from unioned u
    left join @core.fee_schedule f on f.scheme = u.scheme and f.valid_on = u.paid_on
  models/merchant_days.sql: |
    select paid_on, merchant_id, count(*) as attempts, sum(approved) as approvals, sum(captured) as captured, sum(fee) as fees
    from @payments group by 1, 2
tests:
  payments: {payment_id: [not_null], processor: [{in: [alpha, beta]}]}
  merchant_days: {_: [{key: [paid_on, merchant_id]}, {holds: approvals <= attempts}]}
questions:
  approval: {model: merchant_days, metric: sum(approvals) / sum(attempts), where: "paid_on = '$d0'", detail: [payments, avg(approved)]}
  captured: {model: merchant_days, metric: sum(captured), where: "paid_on = '$d0'", detail: [payments, sum(captured)]}
  fees: {model: merchant_days, metric: sum(fees), where: "paid_on = '$d0'", against: "paid_on = '$d7'", detail: [payments, sum(fee)]}
  ticket: {model: payments, metric: avg(amount), where: "paid_on = '$d0'"}
  attempts: {model: payments, metric: count(*), where: "paid_on = '$d0'"}
  april: {model: payments, metric: sum(captured), where: "paid_on between '2025-04-01' and '2025-04-30'", since: last-report}
  old_day: {model: payments, metric: count(*), where: "paid_on = '$d9'", since: $d1}
cases:
  One processor changes the spelling of an approval, which falls to the else branch:
    {ask: approval, steps: ["update beta.payments set result_code = 'Authorized' where result_code = 'Authorised' and synced_at = $at"], verdict: fault, percent: [-47, -33],
     segment: [{processor: beta}], expect: [beta.payments / data / bad-value-in-source distribution-shift]}
  Tourists bring more foreign cards, which are approved less often, through both processors:
    ask: approval
    steps: [{more: alpha.charges, where: "card_origin = 'foreign'", times: 3}, {more: beta.payments, where: "card_origin = 'foreign'", times: 3}]
    verdict: real_change
    percent: [-22, -10]
    segment: [{card_origin: foreign}]
  One processor starts to send cents:
    {ask: ticket, record: false, steps: ["update beta.payments set amount = amount * 100 where synced_at = $at"], verdict: fault, percent: [3300, 4600], segment: [{processor: beta}],
     expect: [beta.payments / data / unit-change]}
  The day's fee schedule lacks a scheme, whose fees fall to zero:
    {ask: fees, steps: ["delete from core.fee_schedule where valid_on = $day and scheme = 'amex'"], verdict: fault, percent: [-50, -28], segment: [{scheme: amex}],
     expect: [core.fee_schedule / data / missing-data missing-parent late-data]}
  The day's fee schedule holds Visa twice, which multiplies payments:
    {ask: captured, steps: ["insert into core.fee_schedule values ($day, 'visa', 0.014, 'fees_${ymd}_v2.csv', $at + interval 30 minute)"], verdict: fault, percent: [38, 62],
     segment: [{scheme: visa}], expect: [core.fee_schedule / data / duplicate-lookup-row duplicate-in-source redelivered-batch]}
  The approval rate is as usual:
    {ask: approval, verdict: usual, percent: [-3, 3]}
  One processor sends nothing:
    {ask: attempts, steps: ["delete from alpha.charges where synced_at = $at"], verdict: fault, percent: [-66, -54], segment: [{processor: alpha}], expect: [alpha.charges / data / missing-data late-data]}
  An old file of one processor is loaded again:
    ask: old_day
    steps: ["insert into beta.payments select * replace ('beta_restore.csv' as file_name, $at as synced_at) from beta.payments where booked_at::date = $day - 9"]
    verdict: fault
    percent: [35, 45]
    expect: [beta.payments / data / redelivered-batch duplicate-in-source]
  A commit divides one processor's amounts by a hundred too, and a harmless commit follows:
    ask: april
    steps:
      - {commit: Make the staging models alike, edit: {stg_beta: ["card_origin, amount,", "card_origin, amount / 100.0 as amount,"]}}
      - {commit: Add the average ticket, edit: {merchant_days: ["as fees", "as fees, avg(amount) as ticket"]}}
    verdict: fault
    percent: [-43, -36]
    segment: [{processor: beta}]
    expect: [stg_beta / logic / code-change wrong-expression]
  One merchant holds a sale:
    ask: captured
    steps: [{more: alpha.charges, where: merchant_id = 7, times: 5}, {more: beta.payments, where: merchant_id = 7, times: 5}]
    verdict: real_change
    percent: [28, 56]
    segment: [{merchant_id: 7}]
  The payments table is not rebuilt:
    {ask: fees, flags: --exclude payments, verdict: fault, percent: [-100, -100], expect: [payments / logic / *]}
  The average ticket is as usual, on the day of a harmless commit:
    {ask: ticket, steps: [{commit: Cast amounts, edit: {stg_beta: ["card_origin, amount,", "card_origin, amount::double as amount,"]}}], verdict: usual, percent: [-3, 3]}
  One processor's file is cut off at two in the afternoon:
    {ask: captured, record: false, steps: ["delete from alpha.charges where synced_at = $at and hour(created) >= 14"], verdict: fault, percent: [-40, -22], segment: [{processor: alpha}],
     expect: [alpha.charges / data / missing-data late-data]}
  A Tuesday is set against the Sunday before it:
    {ask: attempts, with: {against: "paid_on = '$d2'"}, verdict: real_change usual, percent: [52, 82]}
