builds: [1, 4, 6]
config: |
  models: {+materialized: table}
sources: {pms: {loaded_at_field: _loaded_at}}
tables:
  pms.listings: >
    select i as listing_id, 1 + i % 4 as host_id, nth(i, ['studio', 'flat', 'house']) as kind, (60 + rnd(i, 'r', 90))::decimal(10, 2) as nightly_rate,
    timestamp '2025-02-01' as modified_at, $n as batch_id, $at as _loaded_at from ids($n, 12) where $n = 1
  pms.stays: >
    select i as stay_id, 1 + i % 12 as listing_id, $day as check_in, $day + 1 + rnd(i, 'n', 2)::int as check_out, 1 + rnd(i, 'g', 4) as guests,
    'confirmed' as status, $n as batch_id, $at as _loaded_at from ids($n, 6)
  pms.payments: >
    select 'pay_' || token(i) as payment_ref, i as stay_id, (90 + rnd(i, 'a', 200))::decimal(10, 2) as amount, $n as batch_id, $at as _loaded_at from ids($n, 6)
  pms.extras: >
    select i as extra_id, i as stay_id, 'cleaning' as item, 25.00 as amount, $n as batch_id, $at as _loaded_at from ids($n, 6) where i % 2 = 0
updates: >
  update pms.listings set nightly_rate = nightly_rate + 5, modified_at = $day + interval 10 hour, batch_id = $n, _loaded_at = $at where $n in (4, 6) and listing_id = $n
files:
  packages.yml: "packages:\n  - local: ../dbt-rca"
  snapshots/listing_versions.sql: |
    {% snapshot listing_versions %}
    {{ config(unique_key='listing_id', strategy='timestamp', updated_at='modified_at', hard_deletes='invalidate') }}
    select listing_id, host_id, kind, nightly_rate, modified_at from @pms.listings
    {% endsnapshot %}
  models/listings.sql: |
    select listing_id, host_id, kind, nightly_rate from @listing_versions where dbt_valid_to is null
  models/stays.sql: |
    {{ config(materialized='view') }}
    select stay_id, listing_id, check_in, check_out, guests, check_out - check_in as nights
    from @pms.stays
    where status = 'confirmed'
  models/nights.sql: |
    with calendar as (
        select cast(d as date) as night from generate_series(date '2025-03-01', date '2025-03-31', interval 1 day) g(d)
    )
    select s.listing_id, c.night, s.stay_id
    from @stays s
    join calendar c on c.night >= s.check_in and c.night < s.check_out
  models/folios.sql: |
    select s.stay_id, s.listing_id, s.nights, sum(p.amount) as paid, coalesce(sum(x.amount), 0) as extras,
        sum(p.amount) / s.guests as paid_per_guest
    from @stays s
    left join @pms.payments p on p.stay_id = s.stay_id
    left join @pms.extras x on x.stay_id = s.stay_id
    group by s.stay_id, s.listing_id, s.nights, s.guests
  models/payouts.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='payment_ref') }}
    select payment_ref, stay_id, amount, round(amount * 0.85, 2) as host_share, batch_id
    from @pms.payments
    {% if is_incremental() %} where batch_id > (select max(batch_id) from {{ this }}) {% endif %}
  tests/folios_hold_what_was_paid.sql: |
    select f.stay_id from @folios f
    where f.paid != (select sum(amount) from @pms.payments p where p.stay_id = f.stay_id)
  tests/listings_show_todays_rate.sql: |
    select listing_id from @listings l join @pms.listings s using (listing_id) where l.nightly_rate != s.nightly_rate
tests:
  pms.extras: {extra_id: [unique]}
  pms.stays: {status: [{in: [confirmed, cancelled]}]}
  listing_versions: {_: [dbt_rca.snapshot_history]}
  listings: {listing_id: [unique]}
  stays: {stay_id: [unique], nights: [{range: [1, 28]}]}
  nights: {_: [{key: [listing_id, night]}]}
  folios: {paid: [not_null], listing_id: [{to: listings.listing_id}]}
  payouts: {payment_ref: [unique], _: [{holds: "host_share = round(amount * 0.85, 2)"}]}
cases:
  A stay gets a second extra, and two joins to children double its payments:
    steps: ["insert into pms.extras values (900, 38, 'parking', 12, $n, $at)"]
    red: folios_hold_what_was_paid
    expect: [{is: folios / logic / join-fan-out, trigger: pms.extras}]
  Rates change while their modification time goes back:
    steps: ["update pms.listings set nightly_rate = nightly_rate + 12, modified_at = timestamp '1970-01-01', batch_id = $n, _loaded_at = $at where listing_id in (2, 9)"]
    red: listings_show_todays_rate
    expect: [pms.listings / data / snapshot-updated-at bad-value-in-source]
  A stay's check-out is before its check-in:
    record: false
    steps: ["update pms.stays set check_out = check_in - 27 where stay_id = 40"]
    red: stays.nights
    expect: [pms.stays / data / bad-value-in-source]
  A commit counts the night of check-out:
    steps: [{commit: Simplify the calendar join, edit: {nights: ["c.night >= s.check_in and c.night < s.check_out", "c.night between s.check_in and s.check_out"]}}]
    red: nights
    expect: [nights / logic / code-change date-boundary join-fan-out]
  A commit changes the host's share and its test, and the stored rows keep the old share:
    steps:
      - commit: Raise the host's share
        edit: {payouts: ["0.85", "0.88"]}
        tests: {payouts: {_: [{holds: "host_share = round(amount * 0.88, 2)"}]}}
    red: payouts
    expect: [payouts / logic configuration / *]
  The snapshot has no rule for deleted rows, and a listing without stays is taken down:
    from_start:
      edit: {listing_versions: [", hard_deletes='invalidate'", ""]}
      tests: {listings: {_: [{rows_of: "@pms.listings"}]}, pms.listings: {_: [{set: {description: Live listings. One that its host takes down is deleted.}}]}}
    steps:
      - insert into pms.listings values (13, 2, 'flat', 99, $day + interval 8 hour, $n, $at)
      - build
      - load
      - delete from pms.listings where listing_id = 13
    red: listings
    expect: [listing_versions / logic configuration / *]
  A commit reads every version of the snapshot, and a harmless commit follows:
    record: false
    steps:
      - {commit: Read versions up to today, edit: {listings: ["dbt_valid_to is null", "dbt_valid_from <= current_date"]}}
      - {commit: Add the length of stay in weeks, edit: {stays: ["as nights", "as nights, (check_out - check_in) / 7 as weeks"]}}
    red: listings.listing_id listings_show_todays_rate
    expect: [listings / logic / code-change wrong-grain]
  A batch holds one payment twice, while one stay has a listing id of -1:
    steps:
      - insert into pms.payments from pms.payments where stay_id = 39
      - update pms.stays set listing_id = -1 where stay_id = 41
    red: payouts.payment_ref folios.listing_id
    expect: [pms.payments / data / duplicate-in-source redelivered-batch, pms.stays / data / bad-value-in-source missing-parent]
  The payments table is moved to another name:
    steps: [alter table pms.payments rename to payments_v2]
    red: folios payouts
    expect: [pms.payments / dependency data / missing-relation]
  A commit selects a column that the grouping lacks:
    steps: [{commit: Show the check-in on the folio, edit: {folios: ["s.nights, sum", "s.nights, s.check_in, sum"]}}]
    red: folios
    expect: [folios / logic / sql-error code-change]
