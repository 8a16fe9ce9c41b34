# A chain of car repair shops. Upper-case SQL with subqueries and short aliases, all in tables.
builds: [5, 6]
config: |
  vars: {vat_rate: 0.2}
  models: {+materialized: table}
sources:
  dms: {loaded_at_field: _synced_at}
  supplier: {}
tables:
  dms.vehicles: >
    select i as vehicle_id, code('KX', i) as plate, pick(i, ['Ford', 'Kia', 'Skoda', 'Toyota']) as make,
    2008 + rnd(i, 'year', 16) as model_year, $day + interval 5 hour as modified_at, $at as _synced_at from ids($n, 20)
  dms.repair_orders: >
    select i as order_no, 1 + rnd(i, 'vehicle', $n * 20) as vehicle_id, nth(i, ['LDS', 'YRK', 'HUL', 'SHF']) as branch_code,
    pick(i, ['RETAIL', 'RETAIL', 'FLEET', 'WARRANTY']) as payer, (9000 + rnd(i, 'miles', 120000))::varchar as odometer,
    $day + interval 8 hour + to_minutes(rnd(i, 'in', 180)) as opened_at, $day + interval 13 hour + to_minutes(rnd(i, 'out', 240)) as closed_at,
    'orders_$ymd.csv' as file_name, $at as _synced_at from ids($n, 24)
  dms.labour_lines: >
    select i as line_id, (i + 1) // 2 as order_no, 1 + rnd(i, 'tech', 10) as technician_id, 0.5 + rnd(i, 'sold', 6) * 0.5 as hours_sold,
    0.5 + rnd(i, 'clocked', 6) * 0.5 as hours_clocked,
    'labour_' || nth((i + 1) // 2, ['LDS', 'YRK', 'HUL', 'SHF']) || '_$ymd.csv' as file_name, $at as _synced_at from ids($n, 48)
  dms.part_lines: >
    select i as line_id, 1 + (i - 1) * 2 // 3 as order_no, code('P', 1 + rnd(i, 'part', 30)) as part_no, 1 + rnd(i, 'qty', 4) as qty,
    'parts_$ymd.csv' as file_name, $at as _synced_at from ids($n, 36)
  supplier.price_list: >
    select code('P', i) as part_no, pick(i, ['brakes', 'filters', 'tyres', 'electrical']) as family,
    (8 + rnd(i, 'price', 9000) / 100)::decimal(8, 2) as list_price, 'prices_$ymd.csv' as file_name, $at as received_at
    from ids($n, 30) where $n = 1
files:
  seeds/branches.csv: |
    branch_code,town,labour_rate
    LDS,Leeds,78
    YRK,York,82
    HUL,Hull,69
    SHF,Sheffield,74
  snapshots/vehicle_snap.sql: |
    {% snapshot vehicle_snap %}
    {{ config(unique_key='vehicle_id', strategy='check', check_cols=['plate']) }}
    SELECT vehicle_id, plate, make, model_year FROM @dms.vehicles
    {% endsnapshot %}
  models/base/base_orders.sql: |
    SELECT o.order_no, o.vehicle_id, o.branch_code, o.payer,
           CAST(o.odometer AS INTEGER) AS miles,
           o.opened_at, o.closed_at, o._synced_at
      FROM @dms.repair_orders o
  models/base/base_labour.sql: |
    SELECT l.line_id, l.order_no, l.technician_id, l.hours_sold, l.hours_clocked
      FROM @dms.labour_lines l
  models/base/base_parts.sql: |
    SELECT p.line_id, p.order_no, p.part_no, p.qty, s.family, p.qty * s.list_price AS line_total
      FROM @dms.part_lines p
      LEFT JOIN @supplier.price_list s ON s.part_no = p.part_no
  models/core/vehicle.sql: |
    SELECT v.vehicle_id, v.plate, v.make, v.model_year
      FROM @vehicle_snap v
     WHERE v.dbt_valid_to IS NULL
  models/core/job_card.sql: |
    SELECT o.order_no, o.branch_code, o.payer, v.make, o.miles, o.closed_at, o._synced_at,
           l.hours * b.labour_rate AS labour_value,
           COALESCE(p.parts_value, 0) AS parts_value
      FROM @base_orders o
      JOIN @branches b ON b.branch_code = o.branch_code
      LEFT JOIN @vehicle v ON v.vehicle_id = o.vehicle_id
      LEFT JOIN (SELECT order_no, SUM(hours_sold) AS hours
                   FROM @base_labour
                  GROUP BY order_no) l ON l.order_no = o.order_no
      LEFT JOIN (SELECT order_no, SUM(line_total) AS parts_value
                   FROM @base_parts
                  GROUP BY order_no) p ON p.order_no = o.order_no
  models/core/invoice_ledger.sql: |
    {{ config(materialized='incremental', unique_key='order_no', incremental_strategy='delete+insert') }}
    SELECT j.order_no, j.branch_code, j.payer, CAST(j.closed_at AS DATE) AS invoice_date,
           CAST(j.labour_value + j.parts_value AS DECIMAL(12, 2)) AS net,
           CAST((j.labour_value + j.parts_value) * {{ var('vat_rate') }} AS DECIMAL(12, 2)) AS vat,
           j._synced_at
      FROM @job_card j
    {% if is_incremental() %}
     WHERE j._synced_at >= (SELECT MAX(_synced_at) FROM {{ this }})
    {% endif %}
  models/reports/branch_takings.sql: |
    SELECT i.branch_code, i.invoice_date, COUNT(*) AS invoices, SUM(i.net) AS net, SUM(i.vat) AS vat
      FROM @invoice_ledger i
     GROUP BY i.branch_code, i.invoice_date
  models/reports/technician_efficiency.sql: |
    SELECT l.technician_id, SUM(l.hours_sold) AS hours_sold, SUM(l.hours_clocked) AS hours_clocked,
           ROUND(SUM(l.hours_sold) / NULLIF(SUM(l.hours_clocked), 0), 2) AS efficiency
      FROM @base_labour l
     GROUP BY l.technician_id
  models/reports/turnaround.sql: |
    SELECT o.order_no, o.branch_code,
           (HOUR(o.closed_at) * 60 + MINUTE(o.closed_at)) - (HOUR(o.opened_at) * 60 + MINUTE(o.opened_at)) AS minutes_on_site
      FROM @base_orders o
tests:
  base_orders: {order_no: [unique], _: [{holds: closed_at >= opened_at}]}
  base_parts: {line_id: [unique], qty: [{range: [1, 50]}]}
  job_card: {order_no: [unique], labour_value: [not_null], make: [not_null]}
  invoice_ledger: {order_no: [unique]}
  turnaround: {minutes_on_site: [{range: [0, 20000]}]}
  branch_takings:
    _: [{set: {config: {contract: {enforced: true}}}}]
    branch_code: [{set: {data_type: varchar}}]
    invoice_date: [{set: {data_type: date}}]
    invoices: [{set: {data_type: bigint}}]
    net: [{set: {data_type: "decimal(38, 2)"}}]
    vat: [{set: {data_type: "decimal(38, 2)"}}]
cases:
  One branch's labour file does not arrive:
    steps: ["delete from dms.labour_lines where file_name = 'labour_HUL_$ymd.csv'"]
    red: job_card.labour_value
    expect: [dms.labour_lines / data / missing-data missing-parent late-data]
  Two odometer readings are typed with their unit:
    steps: ["update dms.repair_orders set odometer = odometer || ' mi' where order_no in (150, 158)"]
    red: base_orders
    expect: [dms.repair_orders / data / unparsable-value bad-value-in-source]
  A supplier's update repeats three parts with new prices:
    steps:
      - >
        insert into supplier.price_list select part_no, family, list_price + 2.5, 'prices_$ymd.csv', $at
        from supplier.price_list where part_no in ('P0004', 'P0011', 'P0023')
    red: base_parts.line_id
    expect: [supplier.price_list / data / duplicate-lookup-row duplicate-in-source redelivered-batch]
  Cars stay overnight for the first time, and the duration ignores the date:
    steps:
      - >
        update dms.repair_orders set opened_at = $day - interval 7 hour + to_minutes(order_no % 20), closed_at = $day + interval 10 hour + to_minutes(order_no % 45)
        where order_no in (147, 153, 166)
    red: turnaround.minutes_on_site
    expect: [{is: turnaround / logic / wrong-expression date-boundary unhandled-case, trigger: dms.repair_orders}]
  A commit groups parts by family, which splits the job cards:
    steps:
      - commit: Show the family of parts on the job card
        edit:
          job_card:
            - "COALESCE(p.parts_value, 0) AS parts_value"
            - "COALESCE(p.parts_value, 0) AS parts_value, p.family"
            - "SELECT order_no, SUM(line_total)"
            - "SELECT order_no, family, SUM(line_total)"
            - "GROUP BY order_no) p"
            - "GROUP BY order_no, family) p"
    red: job_card.order_no
    expect: [job_card / logic / code-change join-fan-out wrong-grain]
  A commit removes the ledger's key, so the last load is appended again:
    steps:
      - commit: Append to the ledger to speed it up
        edit: {invoice_ledger: ["unique_key='order_no', incremental_strategy='delete+insert'", "incremental_strategy='append'"]}
    red: invoice_ledger.order_no
    expect: [invoice_ledger / logic configuration / code-change missing-unique-key watermark-overlap merge-setting]
  A commit renames a column that a report still reads:
    steps:
      - commit: Call clocked hours attended hours
        edit: {base_labour: ["l.hours_clocked", "l.hours_clocked AS hours_attended"]}
    red: technician_efficiency
    expect: [base_labour / logic / code-change code-error sql-error schema-change]
  A commit rounds takings to a type that the contract does not allow:
    steps:
      - commit: Report takings in whole pounds
        edit: {branch_takings: ["SUM(i.net) AS net", "CAST(SUM(i.net) AS INTEGER) AS net"]}
    red: branch_takings
    expect: [branch_takings / logic / contract-violation code-change]
  The day's quantities of parts arrive negative, with no run on record:
    record: false
    steps: ["update dms.part_lines set qty = -qty where file_name = 'parts_$ymd.csv'"]
    red: base_parts.qty
    expect: [dms.part_lines / data / sign-flip bad-value-in-source]
  The vehicle feed skips a day while orders name the new vehicles, beside a harmless commit:
    steps:
      - delete from dms.vehicles where _synced_at = $at
      - update dms.repair_orders set vehicle_id = order_no - 24 where order_no in (146, 149, 155, 161)
      - commit: Show the model year on the job card
        edit: {job_card: ["v.make,", "v.make, v.model_year,"]}
    red: job_card.make
    expect: [dms.vehicles / data / missing-parent missing-data late-data]
  Two faults. Orders are sent twice, and a supplier's table is gone after a failed swap:
    steps:
      - >
        insert into dms.repair_orders select * replace ('orders_$ymd (1).csv' as file_name, $at + interval 20 minute as _synced_at)
        from dms.repair_orders where file_name = 'orders_$ymd.csv'
      - alter table supplier.price_list rename to price_list_old
    red: base_orders.order_no base_parts
    expect:
      - dms.repair_orders / data / redelivered-batch duplicate-in-source
      - supplier.price_list / dependency / missing-relation
