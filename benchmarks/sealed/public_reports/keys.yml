config: |
  models: {+materialized: table}
sources: {raw: {loaded_at_field: loaded_at}}
tables:
  raw.members: select i as member_id, 'basic' as tier, moment($day, i) as updated_at, $at as loaded_at from ids($n, 5)
  raw.bookings: select i as booking_id, 1 + rnd(i, 'm', $n * 5) as member_id, 1 + i % 4 as room_id, $at as loaded_at from ids($n, 12)
  raw.rooms: select i as room_id, code('Room ', i) as room_name, 'rooms_$ymd.csv' as file_name, $at as loaded_at from ids($n, 4) where $n = 1
  raw.stock: select i as line_id, code('S', i // 2) as sku, nth(i, ['red', null]) as variant, 1 + rnd(i, 'q', 9) as quantity, $at as loaded_at from ids($n, 8)
  raw.shops: select i as shop_id, pick(i, ['10115', '20095', '80331']) as postcode, $at as loaded_at from ids($n, 4)
  raw.deposits: select 'ab' || i as address, 10 + rnd(i, 'd', 90) as amount, $at as loaded_at from ids($n, 5)
  raw.withdrawals: select 'ab' || i as address, 1 + rnd(i, 'w', 9) as amount, $at as loaded_at from ids($n, 5) where i % 2 = 0
files:
  snapshots/members_history.sql: |
    {% snapshot members_history %}
    {{ config(unique_key='member_id', strategy='timestamp', updated_at='updated_at') }}
    select * from @raw.members
    {% endsnapshot %}
  models/members.sql: select member_id, tier from @members_history where dbt_valid_to is null
  models/bookings.sql: |
    select b.booking_id, b.member_id, b.room_id
    from @raw.bookings b
  models/stock.sql: |
    select md5(coalesce(sku, '') || '-' || coalesce(variant, '')) as stock_key, sku, variant, sum(quantity) as quantity
    from @raw.stock
    group by sku, variant
  seeds/districts.csv: "postcode,district\n10115,Mitte\n20095,Altstadt\n80331,Lehel\n"
  models/shops.sql: |
    select s.shop_id, s.postcode, d.district
    from @raw.shops s left join @districts d on s.postcode = cast(d.postcode as varchar)
  models/wallets.sql: |
    select lower(coalesce(a.address, b.address)) as address, a.amount as paid_in, b.amount as paid_out
    from @raw.deposits a full join @raw.withdrawals b on a.address = b.address
tests:
  bookings: {booking_id: [unique], member_id: [{to: members.member_id}]}
  stock: {stock_key: [unique]}
  shops: {district: [not_null]}
  wallets: {address: [unique]}
cases:
  Report 5. Current rows of a snapshot are no longer null:
    steps:
      - update raw.members set tier = 'gold', updated_at = $day + interval 20 hour, loaded_at = $at where member_id <= 5
      - commit: Give current rows an end date
        edit: {members_history: ["updated_at='updated_at'", "updated_at='updated_at', dbt_valid_to_current=\"timestamp '9999-12-31'\""]}
    red: bookings.member_id
    expect: [members members_history / logic configuration / rows-dropped code-change bad-configuration]
  Report 6. A key joins the null and the empty variant that the grouping keeps apart:
    steps: ["insert into raw.stock values (900, 'S0003', '', 4, $at)"]
    red: stock.stock_key
    expect: [{is: stock / logic / wrong-expression wrong-grain, trigger: raw.stock}]
  Report 7. A seed's postcode is loaded as an integer:
    steps:
      - insert into raw.shops values (900, '04100', $at)
      - {commit: Add a district, edit: {districts: ["10115,", "04100,Zentrum\n10115,"]}}
    red: shops.district
    expect: [districts shops / logic configuration / bad-configuration join-mismatch wrong-expression]
  Report 8. A full join compares keys as typed, and the output lowers them:
    steps: ["insert into raw.withdrawals values ('AB3', 4, $at)"]
    red: wallets.address
    expect: [{is: wallets / logic / join-mismatch wrong-expression wrong-grain, trigger: raw.withdrawals}]
  Report 9. A sound new join meets a lookup row that is sent twice:
    steps:
      - insert into raw.rooms values (2, 'Room 0002', 'rooms_$ymd.csv', $at)
      - commit: Name the room
        edit: {bookings: [b.room_id, "b.room_id, r.room_name", bookings b, "bookings b\nleft join @raw.rooms r on r.room_id = b.room_id"]}
    red: bookings.booking_id
    expect: [{is: raw.rooms / data / duplicate-lookup-row duplicate-in-source redelivered-batch, trigger: commit}]
