config: |
  vars:
    channels: [web, kiosk]
  models: {+materialized: table}
sources: {venue: {loaded_at_field: synced_at}, web: {loaded_at_field: synced_at}, kiosk: {loaded_at_field: synced_at}}
tables:
  venue.shows: select i as show_id, code('Show ', i) as title, $day + interval '20 days 19 hours' as starts_at, 'v$ymd' as batch_id, $at as synced_at from ids($n, 3)
  venue.refunds: select i as refund_id, token(i) as payment_ref, code('W', i * 4) as order_id, 20::decimal(8, 2) as amount, 'r$ymd' as batch_id, $at as synced_at from ids($n, 2)
  web.orders: >
    select code('W', i) as order_id, (3 * rnd(i, 's', $n) + 1 + i % 2)::int as show_id, list_slice(['A' || i, 'B' || i], 1, 1 + i % 2) as seats,
    (30 * (1 + i % 2))::decimal(8, 2) as face_total, nth(i, [null, 'EARLY', 'STUDENT', null]) as promo, moment($day, i) as ordered_at, 'w$ymd' as batch_id, $at as synced_at from ids($n, 8)
  kiosk.orders: >
    select code('K', i) as order_id, 1 + i % 2 as till, (3 * rnd(i, 'k', $n) + 1 + i % 2)::int as show_id, ['C' || i] as seats,
    35::decimal(8, 2) as face_total, moment($day, i) as ordered_at, 'k$ymd' as batch_id, $at as synced_at from ids($n, 4)
files:
  seeds/promos.csv: "promo,discount_pct\nEARLY,10\nSTUDENT,25\n"
  macros/house_cut.sql: "{% macro house_cut(gross) %}greatest({{ gross }} * 0.15, 20){% endmacro %}"
  models/orders.sql: |
    {{ config(materialized='view') }}
    {% for channel in var('channels') %}
    select '{{ channel }}' as channel, * exclude (synced_at) from {{ source(channel, 'orders') }}
    {{ 'union all by name' if not loop.last }}
    {% endfor %}
  models/tickets.sql: |
    with seated as (
        from @orders
        select order_id, show_id, unnest(seats) as seat, (face_total / len(seats))::decimal(8, 2) as face
    )
    from seated
    select format('{}/{}', show_id, seat) as ticket_key, *
  models/order_values.sql: |
    with refunded as (select order_id, sum(amount) as refunds from @venue.refunds group by all)
    select
        order_id, show_id, channel, promo, discount_pct,
        face_total * (100 - ifnull(discount_pct, 0)) / 100 as paid,
        paid - ifnull(refunds, 0) as kept,
    from @orders as o
    left join @promos using (promo)
    left join refunded using (order_id)
  models/show_sales.sql: |
    select
        s.show_id, s.title,
        {% for channel in ['web', 'kiosk'] -%}
        count(*) filter (o.channel = '{{ channel }}') as {{ channel }}_orders,
        {% endfor -%}
        ifnull(sum(o.face_total), 0) as gross,
    from @venue.shows as s
    left join @orders as o on o.show_id = s.show_id
    group by all
  models/settlements.sql: select show_id, (gross - {{ house_cut('gross') }})::int as owed from @show_sales
  models/unit_tests.yml: |
    unit_tests:
      - name: the_house_takes_its_minimum
        model: settlements
        given: [{input: "ref('show_sales')", rows: [{show_id: 1, gross: 100}, {show_id: 2, gross: 1000}]}]
        expect: {rows: [{show_id: 1, owed: 80}, {show_id: 2, owed: 850}]}
  tests/tickets_add_up.sql: |
    with sold as (select order_id, sum(face) as faces from @tickets group by all)
    select order_id, face_total, faces from @orders join sold using (order_id) where faces != face_total
tests:
  tickets: {ticket_key: [unique]}
  order_values:
    _: [{holds: promo is null or discount_pct is not null}]
    order_id: [unique]
    show_id: [{to: venue.shows.show_id}]
    kept: [{range: [0, 500]}]
  show_sales: {_: [{rows_of: "@venue.shows"}]}
cases:
  The first order of three seats has a total that does not split into whole cents:
    steps: ["insert into web.orders values ('W0900', 4, ['D1', 'D2', 'D3'], 100, null, $day + interval 15 hour, 'w$ymd', $at)"]
    red: tickets_add_up
    expect: [{is: tickets / logic / wrong-expression unhandled-case, trigger: web.orders}]
  The web shop and a till sell the same seat in the same second:
    steps:
      - update web.orders set show_id = 7, seats = ['E5'], ordered_at = $day + interval 18 hour where order_id = 'W0052'
      - update kiosk.orders set show_id = 7, seats = ['E5'], ordered_at = $day + interval 18 hour where order_id = 'K0027'
    red: tickets.ticket_key
    expect:
      - either: [web.orders / data / duplicate-in-source bad-value-in-source, kiosk.orders / data / duplicate-in-source bad-value-in-source]
  A retried webhook stores two refunds again under new ids, on the day of a harmless commit:
    steps:
      - insert into venue.refunds select * replace (refund_id + 2 as refund_id) from venue.refunds where synced_at = $at
      - {commit: Show the time of each order, edit: {order_values: ["channel, promo,", "channel, ordered_at, promo,"]}}
    red: order_values.kept
    expect: [venue.refunds / data / duplicate-in-source redelivered-batch]
  A merge leaves one channel twice in the var that writes the union, which fails three tests:
    steps: [{commit: Merge the kiosk branch, edit: {dbt_project: ["[web, kiosk]", "[kiosk, web, kiosk]"]}}]
    red: tickets.ticket_key tickets_add_up order_values.order_id
    expect: [orders / logic configuration / code-change union-overlap bad-configuration]
  A commit means to raise a discount in the seed to 15, and leaves the old zero standing:
    record: false
    steps: [{commit: Raise the early discount, edit: {promos: ["EARLY,10", "EARLY,150"]}}]
    red: order_values.kept
    expect: [promos / data logic / bad-value-in-source code-change]
  A commit filters on the outer side of a left join, which loses shows that have sold nothing:
    steps:
      - {commit: Leave out free tickets, edit: {show_sales: [group by all, "where o.face_total > 0\ngroup by all"]}}
      - {commit: Describe the orders, edit: {orders: ["{% for", "-- One row for each order of any channel.\n{% for"]}}
    red: show_sales
    expect: [show_sales / logic / code-change rows-dropped]
  A commit turns the macro's minimum into a cap, which a unit test catches:
    steps: [{commit: Tidy the house cut, edit: {house_cut: ["greatest({{ gross }} * 0.15, 20)", "least(20, 0.15 * {{ gross }})"]}}]
    red: settlements
    expect: [settlements house_cut / logic / unit-test-failure code-change wrong-expression]
  The tills' connector turns the list of seats into text:
    steps: ["alter table kiosk.orders alter seats type varchar using array_to_string(seats, ';')"]
    red: tickets
    expect: [kiosk.orders / data dependency / schema-change]
  A sound commit adds how far ahead people book, and that day a till's clock is reset:
    steps:
      - update kiosk.orders set ordered_at = timestamp '2000-01-01' + (ordered_at - $day::timestamp) where till = 2 and synced_at = $at
      - commit: Add the days booked ahead
        edit: {order_values: ["as kept,", "as kept,\n    date_diff('day', ordered_at, starts_at) as days_ahead,", "using (order_id)", "using (order_id)\nleft join @venue.shows using (show_id)"]}
        tests: {order_values: {days_ahead: [{range: [0, 365]}]}}
    red: order_values.days_ahead
    expect: [{is: kiosk.orders / data / bad-value-in-source time-shift, trigger: commit}]
  An old show with orders is deleted at the source, while two orders carry a promo with a trailing space:
    steps:
      - delete from venue.shows where show_id = 2
      - update web.orders set promo = promo || ' ' where order_id in ('W0050', 'W0054')
    red: order_values.show_id order_values
    expect: [venue.shows / data dependency / missing-parent missing-data, web.orders / data / bad-value-in-source]
  An uncommitted edit adds a join that makes a column ambiguous:
    steps: [{edit: {order_values: ["as kept,", "as kept,\n    s.title,", "using (order_id)", "using (order_id)\nleft join @venue.shows as s on s.show_id = o.show_id"]}}]
    red: order_values
    expect: [order_values / logic / sql-error code-change]
