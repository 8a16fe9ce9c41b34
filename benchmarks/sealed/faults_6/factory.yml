config: |
  models:
    factory:
      +materialized: view
      reports: {+materialized: table, +schema: reports}
sources: {mes: {loaded_at_field: synced_at}, erp: {loaded_at_field: synced_at}}
tables:
  erp.orders: >
    select code('WO', i) as order_no, nth(i, ['PUMP', 'VALVE', 'HUB']) as part_no, $day as released_on, strftime($day + 3 + rnd(i, 'd', 9)::int, '%Y%m%d') as due,
    $n as batch_id, $at as synced_at from ids($n, 9)
  erp.bom: >
    select nth(i, ['PUMP', 'VALVE', 'HUB']) as part_no, code('C', i) as component_no, (1 + rnd(i, 'q', 4))::int as qty_per, $n as batch_id, $at as synced_at
    from ids($n, 6) where $n = 1
  erp.prices: >
    select code('C', 1 + i % 6) as component_no, $day as valid_from, {'amount': (1 + rnd(i, 'a', 300) / 100)::decimal(10, 2), 'per': 1} as price,
    $n as batch_id, $at as synced_at from ids($n, 6)
  mes.outputs: >
    select i as output_id, code('WO', (i + 1) // 2) as order_no, nth(i, ['late', 'early']) as shift, (80 + rnd(i, 'g', 40))::int as good, (1 + rnd(i, 's', 6))::int as scrap,
    $n as batch_id, $at as synced_at from ids($n, 18)
  mes.gauges: >
    select code('WO', i) as order_no, nth(i, ['G1', 'G2']) as gauge, (39.95 + rnd(i, 'b', 10) / 100)::decimal(8, 3) as bore,
    (119.8 + rnd(i, 'h', 40) / 100)::decimal(8, 3) as height, $n as batch_id, $at as synced_at from ids($n, 9)
  mes.stops: >
    select i as stop_id, nth(i, ['L1', 'L2']) as line, nth(i, ['lathe', 'press', 'washer']) as machine, $day + to_hours(7 + (i - 1) % 6 * 2) as stopped_at,
    $day + to_hours(7 + (i - 1) % 6 * 2) + to_minutes(10 + rnd(i, 'm', 50)) as restarted_at, $n as batch_id, $at as synced_at from ids($n, 6)
  erp.subcontracts: >
    select 9000 + i as receipt_id, code('WO', i * 3) as order_no, (20 + rnd(i, 'r', 20))::int as accepted, rnd(i, 'j', 3)::int as rejected,
    $n as batch_id, $at as synced_at from ids($n, 3)
files:
  seeds/tolerances.csv: "feature,nominal,allowed\nbore,40,0.04\nheight,120,0.25\n"
  models/production.sql: |
    from @mes.outputs select order_no, shift, good, scrap
    union all by name
    from @erp.subcontracts select accepted as good, rejected as scrap, order_no, 'outside' as shift
  models/current_prices.sql: |
    from @erp.prices
    select component_no, arg_max(price.amount, valid_from) as unit_price
    group by all
  models/measurements.sql: |
    with readings as (from @mes.gauges select * exclude (batch_id, synced_at))
    from readings unpivot (measured for feature in (bore, height))
  models/reports/part_costs.sql: |
    from @erp.bom left join @current_prices using (component_no)
    select part_no, sum(qty_per * unit_price) as material_cost
    group by all
  models/reports/order_yield.sql: |
    from @erp.orders left join @production using (order_no)
    select
        order_no,
        part_no,
        sum(good) as made,
        sum(good + scrap) as started,
        made / started as first_pass,
        sum(good) filter (shift = 'outside') as made_outside,
    group by all
  models/reports/inspections.sql: |
    from @measurements join @tolerances using (feature)
    select order_no, feature, measured - nominal as deviation, abs(deviation) > allowed as out_of_spec
  models/reports/shippable.sql: |
    with held as (from @inspections where out_of_spec)
    from @erp.orders anti join held using (order_no)
    select order_no, part_no, released_on
  models/reports/line_days.sql: |
    from @mes.stops
    select
        line,
        stopped_at::date as worked_on,
        sum(date_diff('minute', stopped_at, restarted_at)) as minutes_down,
        960 - minutes_down as minutes_up,
    group by all
  tests/every_order_is_gauged.sql: from @erp.orders anti join @measurements using (order_no) select order_no
  tests/nothing_held_is_shipped.sql: from @shippable semi join (from @inspections where out_of_spec) using (order_no)
tests:
  erp.prices: {_: [{key: [component_no, valid_from]}, {holds: "price.per in (1, 100, 1000)"}]}
  mes.stops: {_: [{holds: restarted_at > stopped_at}, {key: [line, machine, stopped_at]}], stop_id: [unique]}
  part_costs: {material_cost: [{range: [1, 35]}]}
  order_yield: {order_no: [unique], made: [not_null], first_pass: [{range: [0.5, 1]}]}
  inspections: {deviation: [{range: [-2, 2]}], order_no: [{to: erp.orders.order_no}]}
  line_days: {minutes_up: [{range: [0, 960]}]}
cases:
  A commit selects the shift, which group by all adds to the grain:
    record: false
    steps: [{commit: Show the shift, edit: {order_yield: ["part_no,", "part_no,\n    shift,"]}}]
    red: order_yield.order_no
    expect: [order_yield / logic / code-change wrong-grain]
  A power cut stops three machines of a line at once, and their overlapping stops are added up:
    steps:
      - delete from mes.stops where line = 'L1' and batch_id = $n
      - >
        insert into mes.stops select 900 + i, 'L1', nth(i, ['lathe', 'press', 'washer']), $day + interval 9 hour,
        $day + interval 15 hour + to_minutes(i * 10), $n, $at from ids(1, 3)
    red: line_days.minutes_up
    expect: [{is: line_days / logic / wrong-expression unhandled-case wrong-grain, trigger: mes.stops}]
  A supplier quotes per hundred, as the source's test allows, and the model never reads the price's unit:
    steps: ["update erp.prices set price = {'amount': 238.00, 'per': 100} where component_no = 'C0004' and batch_id = $n"]
    red: part_costs.material_cost
    expect: [{is: current_prices / logic / wrong-expression unhandled-case, trigger: erp.prices}]
  One gauge comes back from service set to inches, on the day of a harmless edit to the seed:
    steps:
      - update mes.gauges set bore = bore / 25.4, height = height / 25.4 where gauge = 'G2' and batch_id = $n
      - {commit: Allow more play in the height, edit: {tolerances: ["0.25", "0.3"]}}
    red: inspections.deviation
    expect: [mes.gauges / data / unit-change bad-value-in-source distribution-shift]
  A commit renames a column in one branch of a union by name, which leaves the old one null there:
    steps:
      - commit: Call rejected parts what the buyers call them
        edit: {production: [rejected as scrap, rejected as returned]}
    red: order_yield.first_pass
    expect: [production / logic / code-change wrong-expression]
  An archiving job removes the oldest work orders, whose measurements stay:
    record: false
    steps: ["delete from erp.orders where batch_id = 1"]
    red: inspections.order_no
    expect: [erp.orders / data dependency / missing-parent missing-data]
  An upgrade renames a field inside the price struct:
    steps: ["create or replace table erp.prices as select * replace ({'net': price.amount, 'per': price.per} as price) from erp.prices"]
    red: current_prices
    expect: [erp.prices / data dependency / schema-change]
  A sound commit parses the due date, and that day an order has eight zeros for one:
    steps:
      - update erp.orders set due = '00000000' where order_no = 'WO0059'
      - {commit: Add the due date, edit: {shippable: [released_on, "released_on, strptime(due, '%Y%m%d')::date as due_on"]}}
    red: shippable
    expect: [{is: erp.orders / data / unparsable-value bad-value-in-source, trigger: commit}]
  A commit holds an order only when every feature is out of spec, while a terminal books scrap as negative:
    steps:
      - update mes.outputs set scrap = -scrap where batch_id = $n and order_no in ('WO0056', 'WO0058', 'WO0061')
      - {commit: List each held order once, edit: {shippable: ["where out_of_spec)", "select order_no group by all having bool_and(out_of_spec))"]}}
    red: nothing_held_is_shipped order_yield.first_pass
    expect: [shippable / logic / code-change wrong-expression unhandled-case, mes.outputs / data / sign-flip bad-value-in-source]
  The shop floor's connector is down for the day, so the new orders have neither output nor measurements:
    steps: ["delete from mes.outputs where batch_id = $n", "delete from mes.gauges where batch_id = $n", "delete from mes.stops where batch_id = $n"]
    red: order_yield.made every_order_is_gauged
    expect: [mes.outputs mes.gauges / data dependency / missing-data late-data missing-parent]
  A buyer's import adds the bill of materials again each time that it is retried:
    steps: ["insert into erp.bom select b.* replace ($n as batch_id, $at + to_minutes(i * 5) as synced_at) from erp.bom as b, ids(1, 3)"]
    red: part_costs.material_cost
    expect: [erp.bom / data / redelivered-batch duplicate-in-source duplicate-lookup-row]
