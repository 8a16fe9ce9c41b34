# A food-delivery marketplace, written with macros, Jinja loops, seeds, qualify and incremental models.
builds: [5, 6]
config: |
  vars:
    markets: [de, nl]
    milestones: [accepted, picked_up, delivered]
    tenders: [card, paypal, voucher]
  models: {+materialized: table}
sources:
  app: {loaded_at_field: _synced_at}
  psp: {loaded_at_field: _synced_at}
tables:
  app.orders_de: >
    select 100000 + i as id, 1 + i % 8 as restaurant_id, 'placed' as status, 1200 + rnd(i, 'basket', 4000) as basket_cents,
    moment($day, i) as placed_at, json_object('tip', pick(i, ['0.00', '1.50', '2.00', '3.50']), 'client', pick(i, ['ios', 'android']))::varchar as checkout,
    1 as version, $at as _synced_at from ids($n, 24)
  app.orders_nl: >
    select 200000 + i as id, 9 + i % 4 as restaurant_id, 'placed' as status, 1200 + rnd(i, 'mand', 4000) as basket_cents,
    moment($day, i + 5000) as placed_at, json_object('tip', pick(i, ['0.00', '1.00', '2.50']), 'client', pick(i, ['ios', 'android']))::varchar as checkout,
    1 as version, $at as _synced_at from ids($n, 12)
  app.restaurants: >
    select i as id, code('Kitchen ', i) as name, case when i <= 8 then nth(i, ['BER-1', 'BER-2', 'HAM-1']) else nth(i, ['AMS-1', 'RTM-1']) end as zone_code,
    nth(i, ['basic', 'plus', 'premium']) as plan, $at as _synced_at from ids($n, 12) where $n = 1
  app.courier_events: >
    select token(id || kind) as event_id, id as order_id, 1 + rnd(id, 'courier', 9) as courier_id, kind,
    placed_at + to_minutes(minutes + rnd(id, kind, 8)) as device_time, $at as _synced_at
    from (select * from app.orders_de union all select * from app.orders_nl),
    (values ('accepted', 1), ('picked_up', 14), ('delivered', 28)) as steps (kind, minutes)
    where _synced_at = $at and id % 13 <> 0
  psp.captures: >
    select 'cap_' || token(id) as capture_id, id as order_id, pick(id, ['card', 'card', 'paypal', 'voucher']) as tender,
    basket_cents::decimal(12, 2) as amount, 'settlement_$ymd.csv' as file_name, $at as _synced_at
    from (select * from app.orders_de union all select * from app.orders_nl) where _synced_at = $at and id % 13 <> 0
updates: >
  insert into app.orders_de select * replace (if(id % 13 = 0, 'cancelled', 'delivered') as status, 2 as version) from app.orders_de where _synced_at = $at;
  insert into app.orders_nl select * replace (if(id % 13 = 0, 'cancelled', 'delivered') as status, 2 as version) from app.orders_nl where _synced_at = $at
files:
  seeds/zones.csv: |
    zone_code,city,delivery_fee
    BER-1,Berlin,2.49
    BER-2,Berlin,2.99
    HAM-1,Hamburg,2.49
    AMS-1,Amsterdam,2.95
    RTM-1,Rotterdam,1.95
  seeds/plans.csv: |
    plan,commission_rate
    basic,0.14
    plus,0.22
    premium,0.30
  macros/latest.sql: |
    {% macro latest(keys, by) -%}
    qualify row_number() over (partition by {{ keys | join(', ') }} order by {{ by }} desc) = 1
    {%- endmacro %}
  macros/euros.sql: |
    {% macro euros(cents) -%}
    cast({{ cents }} / 100 as decimal(12, 2))
    {%- endmacro %}
  macros/only_new.sql: |
    {% macro only_new(column) -%}
    {% if is_incremental() %}where {{ column }} > (select max({{ column }}) from {{ this }}){% endif %}
    {%- endmacro %}
  macros/minutes_between.sql: |
    {% macro minutes_between(earlier, later) -%}
    date_diff('minute', {{ earlier }}, {{ later }})
    {%- endmacro %}
  models/base/base_orders.sql: |
    {% for market in var('markets') %}
    select
        id as order_id,
        '{{ market }}' as market,
        restaurant_id,
        status,
        placed_at,
        {{ euros('basket_cents') }} as basket,
        cast(json_extract_string(checkout, '$.tip') as decimal(8, 2)) as tip
    from {{ source('app', 'orders_' ~ market) }}
    {{ latest(['id'], 'version') }}
    {% if not loop.last %}union all{% endif %}
    {% endfor %}
  models/base/base_restaurants.sql: |
    select r.id as restaurant_id, r.name, z.city, z.delivery_fee, p.commission_rate
    from @app.restaurants r
    left join @zones z using (zone_code)
    left join @plans p using (plan)
  models/base/courier_log.sql: |
    {{ config(materialized='incremental', unique_key='event_id', incremental_strategy='delete+insert') }}
    select event_id, order_id, courier_id, kind, device_time, _synced_at
    from @app.courier_events
    {{ only_new('device_time') }}
    {{ latest(['event_id'], '_synced_at') }}
  models/core/order_milestones.sql: |
    {{ config(materialized='incremental', unique_key='order_id', incremental_strategy='delete+insert') }}
    select
        order_id,
        {% for milestone in var('milestones') -%}
        min(device_time) filter (where kind = '{{ milestone }}') as {{ milestone }}_at,
        {% endfor -%}
        max(_synced_at) as _synced_at
    from @courier_log
    {{ only_new('_synced_at') }}
    group by order_id
  models/core/order_tenders.sql: |
    select
        order_id
        {%- for tender in var('tenders') %},
        {{ euros("sum(case when tender = '" ~ tender ~ "' then amount else 0 end)") }} as paid_{{ tender }}
        {%- endfor %}
    from @psp.captures
    group by order_id
  models/core/orders.sql: |
    select
        o.*,
        r.city,
        {% for milestone in var('milestones') -%}
        m.{{ milestone }}_at,
        {% endfor -%}
        {{ minutes_between('m.picked_up_at', 'm.delivered_at') }} as ride_minutes,
        {% for tender in var('tenders') %}coalesce(t.paid_{{ tender }}, 0){{ ' + ' if not loop.last }}{% endfor %} as paid,
        round(o.basket * r.commission_rate, 2) as commission
    from @base_orders o
    left join @base_restaurants r using (restaurant_id)
    left join @order_milestones m using (order_id)
    left join @order_tenders t using (order_id)
  models/core/restaurant_days.sql: |
    {% set totals = {'sales': 'basket', 'commission': 'commission', 'tips': 'tip'} %}
    with totals as (
        select
            restaurant_id,
            cast(placed_at as date) as day,
            {% for name, column in totals.items() -%}
            sum(case when status = 'delivered' then {{ column }} else 0 end) as {{ name }},
            {% endfor -%}
            count(*) as orders
        from @orders
        group by all
    )
    select *, sales - commission as payout, commission / sales as take_rate
    from totals
tests:
  psp.captures:
    amount: [{set: {description: In cents}}]
    tender: [{in: [card, paypal, voucher, ideal, apple_pay]}]
  base_orders: {order_id: [unique]}
  orders:
    order_id: [unique]
    status: [{in: [on_the_way, delivered, cancelled]}]
    accepted_at: [{test: not_null, where: status = 'delivered' and delivered_at is not null}]
    delivered_at: [{test: not_null, where: status = 'delivered'}]
    paid: [{range: [5, 500], where: status = 'delivered'}]
    commission: [not_null]
    _: [{holds: abs(paid - basket) < 0.01, where: status = 'delivered'}]
  restaurant_days: {_: [{key: [restaurant_id, day]}], take_rate: [{range: [0.1, 0.35]}]}
cases:
  The payment provider's new settlement file is in euros, not cents:
    steps: ["update psp.captures set amount = amount / 100 where _synced_at = $at"]
    red: orders orders.paid
    expect: [psp.captures / data / unit-change]
  Dutch customers start to pay with an allowed tender that the loop does not list:
    steps: ["update psp.captures set tender = 'ideal' where _synced_at = $at and order_id > 200000 and tender = 'card'"]
    red: orders orders.paid
    expect:
      - is: order_tenders / logic configuration / unhandled-case rows-dropped wrong-expression bad-configuration
        trigger: psp.captures
  A new fee is added to the seed as a second row, beside a harmless commit to a macro:
    steps:
      - commit: Raise the fee in Hamburg
        edit: {zones: ["RTM-1,Rotterdam,1.95", "RTM-1,Rotterdam,1.95\nHAM-1,Hamburg,2.99"]}
      - commit: Allow larger amounts
        edit: {euros: ["decimal(12, 2)", "decimal(14, 2)"]}
    red: orders.order_id
    expect: [zones / data logic / duplicate-lookup-row duplicate-in-source code-change]
  A courier's phone uploads yesterday's trips a day late, behind the watermark on device time:
    steps:
      - >
        insert into app.orders_de select * replace (id + 800 as id, $at as _synced_at) from app.orders_de
        where _synced_at = $at - interval 1 day and id % 13 in (1, 2) and hour(placed_at) < 18
      - >
        insert into psp.captures select * replace ('cap_' || token(order_id + 800) as capture_id, order_id + 800 as order_id,
        'settlement_$ymd.csv' as file_name, $at as _synced_at) from psp.captures where order_id + 800 in (select id from app.orders_de)
      - >
        insert into app.courier_events select * replace (token(event_id) as event_id, order_id + 800 as order_id, 4 as courier_id,
        $at as _synced_at) from app.courier_events where order_id + 800 in (select id from app.orders_de)
    red: orders.delivered_at
    expect:
      - is: courier_log / logic / late-rows-behind-watermark wrong-watermark-column
        trigger: app.courier_events
  One phone's clock is a year ahead, and the next night the log takes in nothing:
    steps:
      - update app.courier_events set device_time = device_time + interval 1 year where order_id = 100150
      - build
      - load
    red: orders.delivered_at
    expect:
      - is:
          - courier_log / logic data / future-watermark wrong-watermark-column
          - app.courier_events / data / future-watermark bad-value-in-source
  The shared macro gains a direction whose default keeps the oldest version. No run is on record:
    record: false
    steps:
      - commit: Let callers choose the direction
        edit: {latest: ["latest(keys, by)", "latest(keys, by, direction='asc')", "{{ by }} desc", "{{ by }} {{ direction }}"]}
      - commit: Add the time to accept
        edit: {orders: ["as ride_minutes,", "as ride_minutes,\n    {{ minutes_between('o.placed_at', 'm.accepted_at') }} as accept_minutes,"]}
    red: orders.status
    expect: [latest base_orders / logic / code-change wrong-expression]
  An Android release writes Dutch tips with a decimal comma:
    steps:
      - update app.orders_nl set checkout = replace(checkout, '.', ',') where _synced_at = $at and checkout like '%android%'
    red: base_orders
    expect: [app.orders_nl / data / unparsable-value bad-value-in-source]
  A milestone is added to the var, and the incremental table does not gain its column:
    steps:
      - commit: Track arrival at the restaurant
        edit: {dbt_project: ["[accepted, picked_up", "[accepted, arrived, picked_up"]}
    red: orders
    expect: [order_milestones / logic configuration / outdated-table code-change bad-configuration merge-setting]
  A restaurant closes for the day and all its orders are cancelled, so its take rate has no divisor:
    steps:
      - update app.orders_nl set status = 'cancelled' where _synced_at = $at and restaurant_id = 10 and version = 2
      - delete from psp.captures where order_id in (select id from app.orders_nl where status = 'cancelled')
      - delete from app.courier_events where order_id in (select id from app.orders_nl where status = 'cancelled')
    red: restaurant_days.take_rate
    expect: [{is: restaurant_days / logic / division-by-zero wrong-expression, trigger: app.orders_nl}]
  A trip straddles the nightly sync, and its last event alone replaces the order's milestones:
    steps:
      - >
        insert into app.orders_de values
        (100900, 3, 'on_the_way', 2450, $day + interval '23 hours 58 minutes', '{"tip":"2.00","client":"ios"}', 1, $at)
      - insert into psp.captures values ('cap_' || token(100900), 100900, 'card', 2450, 'settlement_$ymd.csv', $at)
      - >
        insert into app.courier_events values (token('100900accepted'), 100900, 5, 'accepted', $at - interval 70 minute, $at),
        (token('100900picked_up'), 100900, 5, 'picked_up', $at - interval 6 minute, $at)
      - build
      - load
      - insert into app.orders_de select * replace ('delivered' as status, 2 as version, $at as _synced_at) from app.orders_de where id = 100900
      - insert into app.courier_events values (token('100900delivered'), 100900, 5, 'delivered', $day + interval 131 minute, $at)
    red: orders.accepted_at
    expect: [{is: order_milestones / logic / partial-increment, trigger: app.courier_events}]
  Two faults. The settlement file is loaded twice, and a commit misspells a plan in the seed:
    steps:
      - insert into psp.captures select * replace ($at + interval 20 minute as _synced_at) from psp.captures where _synced_at = $at
      - commit: Lower the commission of the middle plan
        edit: {plans: ["plus,0.22", "Plus,0.21"]}
    red: orders orders.commission
    expect:
      - psp.captures / data / redelivered-batch duplicate-in-source
      - plans / logic data / code-change join-mismatch bad-value-in-source missing-parent
