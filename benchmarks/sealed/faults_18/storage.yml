# A self-storage operator. Staging views, and marts written as chains of CTEs.
config: |
  models:
    storage:
      staging: {+materialized: view}
      marts: {+materialized: table}
sources:
  pms: {loaded_at_field: loaded_at}
  billing: {loaded_at_field: loaded_at}
tables:
  pms.facilities: >
    select i as facility_id, nth(i, ['Canal Road', 'Airport', 'Old Mill', 'Northgate']) as facility_name,
    nth(i, ['north', 'south']) as region, 'facilities_$ymd.csv' as file_name, $at as loaded_at from ids($n, 4) where $n = 1
  pms.units: >
    select i as unit_id, 1 + rnd(i, 'f', 4) as facility_id, pick(i, ['5x5', '5x10', '10x10', '10x20']) as size_code,
    'units_$ymd.csv' as file_name, $at as loaded_at from ids($n, 150) where $n = 1
  pms.leases: >
    select i as lease_id, 5000 + i as tenant_id, i as unit_id, $day as moved_in_on, null::date as moved_out_on,
    (60 + rnd(i, 'r', 140))::decimal(10, 2) as monthly_rent, pick(i, ['web', 'phone', 'walk_in']) as channel,
    'leases_$ymd.csv' as file_name, $at as loaded_at from ids($n, 12)
  billing.invoices: >
    select i as invoice_id, 1 + rnd(i, 'l', $n * 12) as lease_id, $day as issued_on, 6000 + rnd(i, 'a', 140) * 100 as amount_cents,
    'invoices_$ymd.csv' as file_name, $at as loaded_at from ids($n, 30)
  billing.payments: >
    select 'pay_' || token(i) as payment_id, i as invoice_id, moment($day, i) as paid_at, 6000 + rnd(i, 'a', 140) * 100 as amount_cents,
    pick(i, ['card', 'ach', 'cash']) as method, 'payments_$ymd.csv' as file_name, $at as loaded_at from ids($n, 30) where i % 5 <> 0
updates: update pms.leases set moved_out_on = $day where lease_id = ($n - 3) * 12
files:
  seeds/unit_sizes.csv: |
    size_code,square_feet,size_band
    5x5,25,small
    5x10,50,small
    10x10,100,medium
    10x20,200,large
  models/staging/stg_units.sql: |
    with source as (select * from @pms.units)
    select unit_id, facility_id, size_code from source
  models/staging/stg_leases.sql: |
    with source as (select * from @pms.leases)
    select
        lease_id, tenant_id, unit_id, moved_in_on, moved_out_on, monthly_rent,
        channel as signup_channel,
        moved_out_on is null as is_active
    from source
  models/staging/stg_invoices.sql: |
    with source as (select * from @billing.invoices)
    select invoice_id, lease_id, issued_on, amount_cents / 100.0 as invoiced from source
  models/staging/stg_payments.sql: |
    with source as (select * from @billing.payments)
    select payment_id, invoice_id, paid_at, method, amount_cents / 100.0 as paid from source
  models/marts/dim_units.sql: |
    with units as (select * from @stg_units),
    facilities as (select * from @pms.facilities),
    sizes as (select * from @unit_sizes)
    select units.unit_id, units.facility_id, facilities.facility_name, facilities.region, sizes.square_feet, sizes.size_band
    from units
    left join facilities on units.facility_id = facilities.facility_id
    left join sizes on units.size_code = sizes.size_code
  models/marts/fct_leases.sql: |
    with leases as (select * from @stg_leases),
    units as (select * from @dim_units)
    select
        leases.lease_id, leases.tenant_id, leases.unit_id, leases.signup_channel, leases.monthly_rent, leases.is_active,
        units.facility_id,
        leases.monthly_rent / units.square_feet as rent_per_square_foot
    from leases
    left join units on leases.unit_id = units.unit_id
  models/marts/fct_invoices.sql: |
    with invoices as (select * from @stg_invoices),
    payments as (select * from @stg_payments),
    settled as (
        select
            invoices.invoice_id, invoices.lease_id, invoices.issued_on, invoices.invoiced,
            coalesce(payments.paid, 0) as paid
        from invoices
        left join payments on invoices.invoice_id = payments.invoice_id
    )
    select *, invoiced - paid as balance from settled
  models/marts/daily_takings.sql: |
    with payments as (select * from @stg_payments)
    select cast(paid_at as date) as paid_on, method, count(*) as payments, sum(paid) as takings
    from payments
    group by 1, 2
  models/marts/facility_occupancy.sql: |
    with let_units as (select facility_id, count(*) as let_units from @fct_leases where is_active group by 1),
    stock as (select facility_id, count(*) as units from @dim_units group by 1)
    select stock.facility_id, stock.units, coalesce(let_units.let_units, 0) * 1.0 / stock.units as occupancy
    from stock
    left join let_units on stock.facility_id = let_units.facility_id
tests:
  stg_payments: {payment_id: [unique]}
  dim_units: {unit_id: [unique], square_feet: [not_null]}
  fct_leases: {lease_id: [unique], tenant_id: [not_null], signup_channel: [{in: [web, phone, walk_in]}]}
  fct_invoices: {invoice_id: [unique], lease_id: [{to: stg_leases.lease_id}], balance: [{range: [0, 1000]}]}
cases:
  The day's invoice file is loaded again under another name:
    steps:
      - insert into billing.invoices select * replace ('invoices_${ymd}_retry.csv' as file_name, loaded_at + interval 40 minute as loaded_at) from billing.invoices where loaded_at = $at
    red: fct_invoices.invoice_id
    expect: [billing.invoices / data / redelivered-batch duplicate-in-source]
  Some of the day's leases come without a tenant, beside a harmless commit to their staging model:
    steps:
      - update pms.leases set tenant_id = null where loaded_at = $at and lease_id % 3 = 0
      - {commit: Add the month of moving in, edit: {stg_leases: ["channel as signup_channel,", "channel as signup_channel,\n    date_trunc('month', moved_in_on) as cohort_month,"]}}
    red: fct_leases.tenant_id
    expect: [pms.leases / data / null-in-source]
  Two tenants pay the second half of an invoice, and the join takes one payment for each invoice:
    steps:
      - update billing.payments set amount_cents = amount_cents // 2 where invoice_id in (183, 197)
      - insert into billing.payments select * replace ('pay_' || token(invoice_id + 90000) as payment_id, paid_at + interval 25 minute as paid_at, case when method = 'cash' then 'card' else 'cash' end as method) from billing.payments where invoice_id in (183, 197)
    red: fct_invoices.invoice_id
    expect: [{is: fct_invoices / logic / join-fan-out wrong-grain, trigger: billing.payments}]
  A commit keeps only active leases in staging, and orphans the invoices of those that ended:
    steps:
      - {commit: Leave ended leases out of staging, edit: {stg_leases: ["is_active\nfrom source", "is_active\nfrom source\nwhere moved_out_on is null"]}}
      - {commit: Show the largest payment of the day, edit: {daily_takings: ["as takings", "as takings, max(paid) as largest_payment"]}}
    red: fct_invoices.lease_id
    expect: [stg_leases / logic / code-change rows-dropped]
  A commit to the seed adds a size that it already has:
    steps:
      - {commit: Update the size bands, edit: {unit_sizes: ["10x20,200,large", "10x20,200,large\n10x15,150,large\n5x10,50,medium"]}}
    red: dim_units.unit_id
    expect: [unit_sizes / data logic / duplicate-lookup-row duplicate-in-source code-change]
  The lease file is cut short, so invoices name leases that never came:
    steps:
      - delete from pms.leases where loaded_at = $at and lease_id > 74
      - update billing.invoices set lease_id = invoice_id - 123 where invoice_id between 198 and 207
    red: fct_invoices.lease_id
    expect: [pms.leases / data / missing-parent missing-data late-data]
  The billing system renames a column of payments:
    steps: [alter table billing.payments rename column method to payment_method]
    red: stg_payments
    expect: [billing.payments / data / schema-change]
  The day's payments are a hundred times too large, with no run on record:
    record: false
    steps: [update billing.payments set amount_cents = amount_cents * 100 where loaded_at = $at]
    red: fct_invoices.balance
    expect: [billing.payments / data / unit-change]
  A commit renames a staging column that a mart still reads:
    steps:
      - {commit: Name the rent as finance does, edit: {stg_leases: ["moved_out_on, monthly_rent,", "moved_out_on, monthly_rent as contract_rent,"]}}
    red: fct_leases
    expect: [stg_leases / logic / code-change code-error sql-error schema-change]
  A channel is spelled another way, and a commit turns the balance round:
    steps:
      - update pms.leases set channel = 'Walk-In' where loaded_at = $at and (channel = 'walk_in' or lease_id = 80)
      - {commit: Tidy the balance, edit: {fct_invoices: ["select *, invoiced - paid as balance", "select\n    invoice_id, lease_id, issued_on, invoiced, paid,\n    paid - invoiced as balance"]}}
    red: fct_leases.signup_channel fct_invoices.balance
    expect:
      - pms.leases / data / bad-value-in-source
      - fct_invoices / logic / code-change wrong-expression
  New units come in a size that the seed does not list:
    steps:
      - insert into pms.units select 150 + range, 2, '10x15', 'units_$ymd.csv', $at from range(1, 9)
    red: dim_units.square_feet
    expect:
      - either:
          - unit_sizes / data logic / missing-parent missing-data unhandled-case
          - pms.units / data / bad-value-in-source missing-parent
