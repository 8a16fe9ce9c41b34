# A car park operator. Upper-case SQL with leading commas and subqueries, and few tests near the sources.
builds: [7, 8]
config: |
  models:
    parking:
      +materialized: table
      base: {+materialized: view}
sources:
  gates: {loaded_at_field: _loaded_at}
  pay: {loaded_at_field: _loaded_at}
  office: {}
tables:
  office.sites: >
    select * from (values ('ABY', 'Abbey Street', 40, 'CITY'), ('DCK', 'Dock Road', 60, 'EDGE'), ('MKT', 'Market Hall', 35, 'CITY'),
    ('STN', 'Station', 80, 'RAIL'), ('ZOO', 'Zoo', 50, 'EDGE')) s(site_code, site_name, spaces, tariff_code) where $n = 1
  office.permits: >
    select i as permit_id, code('PM', i) as plate, nth(i, ['ABY', 'DCK', 'MKT', 'STN', 'ZOO']) as site_code, 'active' as status,
    pick(i, [60, 85, 120]) as monthly_fee, moment($day, i) as updated_at from ids($n, 6)
  gates.sessions: >
    select i as session_id, nth(i, ['ABY', 'DCK', 'MKT', 'STN', 'ZOO']) as site_code, code('KX', rnd(i, 'plate', 900)) as plate,
    $day + to_seconds(6 * 3600 + rnd(i, 'in', 12 * 3600)) as entered_at, entered_at + to_minutes(20 + rnd(i, 'stay', 220)) as exited_at,
    site_code || '-$ymd' as batch_id, $at as _loaded_at from ids($n, 120)
  pay.machine_payments: >
    select 'M' || session_id as receipt_no, session_id, pick(session_id, ['card', 'card', 'cash']) as method,
    (1.5 * ceil(date_diff('minute', entered_at, exited_at) / 60))::decimal(8, 2)::varchar as amount,
    exited_at - to_minutes(2 + rnd(session_id, 'walk', 8)) as paid_at, 'machines_' || site_code || '_$ymd.csv' as file_name, $at as _loaded_at
    from gates.sessions where _loaded_at = $at and session_id % 3 > 0
  pay.app_payments: >
    select 'A' || token(session_id) as charge_id, session_id, 'start' as charge_type,
    (150 * ceil(date_diff('minute', entered_at, exited_at) / 60))::int as amount_pence,
    entered_at + to_minutes(1 + rnd(session_id, 'tap', 9)) as charged_at, 'app-$ymd' as batch_id, $at as _loaded_at
    from gates.sessions where _loaded_at = $at and session_id % 3 = 0
  gates.counts: >
    select token(concat(site_code, $n, h)) as reading_id, site_code, $day + to_hours(h) as read_at,
    rnd(concat(site_code, $n), h, spaces) as occupied, site_code || '-$ymd' as batch_id, $at as _loaded_at
    from office.sites, range(7, 22, 2) t(h)
updates: update office.permits set status = 'cancelled', updated_at = $day + interval 23 hour where permit_id = 3 * $n - 4
files:
  seeds/tariffs.csv: |
    tariff_code,tariff_name,hourly_rate,daily_cap
    CITY,City centre,1.50,14.00
    EDGE,Edge of town,1.50,8.00
    RAIL,Rail commuter,1.50,9.50
  snapshots/permit_history.sql: |
    {% snapshot permit_history %}
    {{ config(unique_key='permit_id', strategy='timestamp', updated_at='updated_at') }}
    SELECT * FROM @office.permits
    {% endsnapshot %}
  models/base/base_sessions.sql: |
    SELECT s.session_id
         , s.site_code
         , UPPER(REPLACE(s.plate, ' ', '')) AS plate
         , s.entered_at
         , s.exited_at
         , s._loaded_at
      FROM @gates.sessions s
  models/base/base_machine_payments.sql: |
    SELECT m.receipt_no AS payment_ref
         , m.session_id
         , m.method
         , CAST(m.amount AS DECIMAL(10, 2)) AS amount_gbp
         , m.paid_at
         , m._loaded_at
      FROM @pay.machine_payments m
  models/base/base_app_payments.sql: |
    SELECT a.charge_id AS payment_ref
         , a.session_id
         , 'app' AS method
         , CAST(a.amount_pence / 100 AS DECIMAL(10, 2)) AS amount_gbp
         , a.charged_at AS paid_at
         , a._loaded_at
      FROM @pay.app_payments a
  models/core/d_site.sql: |
    SELECT s.site_code
         , s.site_name
         , s.spaces
         , t.tariff_name
         , t.hourly_rate
         , t.daily_cap
      FROM @office.sites s
      LEFT JOIN @tariffs t ON t.tariff_code = s.tariff_code
  models/core/d_permit.sql: |
    SELECT h.permit_id
         , h.plate
         , h.site_code
         , h.status
         , h.monthly_fee
      FROM @permit_history h
     WHERE h.dbt_valid_to IS NULL
  models/core/f_session.sql: |
    {{ config(materialized='incremental', unique_key='session_id') }}
    SELECT s.session_id
         , s.site_code
         , s.plate
         , s.entered_at
         , s.exited_at
         , DATE_DIFF('minute', s.entered_at, s.exited_at) AS stay_minutes
         , s._loaded_at
      FROM @base_sessions s
    {% if is_incremental() %}
     WHERE s._loaded_at >= (SELECT MAX(_loaded_at) - INTERVAL 1 DAY FROM {{ this }})
    {% endif %}
  models/core/f_payment.sql: |
    SELECT u.payment_ref
         , u.session_id
         , u.method
         , u.amount_gbp
         , u.paid_at
      FROM (SELECT * FROM @base_machine_payments
             UNION ALL
            SELECT * FROM @base_app_payments) u
  models/core/f_occupancy.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    SELECT c.reading_id
         , c.site_code
         , c.read_at
         , c.occupied
      FROM @gates.counts c
    {% if is_incremental() %}
     WHERE c.read_at > (SELECT MAX(read_at) FROM {{ this }})
    {% endif %}
  models/reports/r_session_charge.sql: |
    SELECT s.session_id
         , s.site_code
         , s.entered_at
         , s.exited_at
         , LEAST(CEIL(s.stay_minutes / 60) * d.hourly_rate, d.daily_cap) AS due_gbp
         , COALESCE(p.amount_gbp, 0) AS paid_gbp
         , p.paid_at
      FROM @f_session s
      JOIN @d_site d ON d.site_code = s.site_code
      LEFT JOIN @f_payment p ON p.session_id = s.session_id
  models/reports/r_site_day.sql: |
    SELECT r.site_code
         , r.trading_day
         , r.sessions
         , r.paid_gbp
         , r.due_gbp - r.paid_gbp AS unpaid_gbp
         , o.peak
      FROM (SELECT site_code
                 , CAST(entered_at AS DATE) AS trading_day
                 , COUNT(*) AS sessions
                 , SUM(due_gbp) AS due_gbp
                 , SUM(paid_gbp) AS paid_gbp
              FROM @r_session_charge
             GROUP BY site_code, CAST(entered_at AS DATE)) r
      LEFT JOIN (SELECT site_code
                      , CAST(read_at AS DATE) AS trading_day
                      , MAX(occupied) AS peak
                   FROM @f_occupancy
                  GROUP BY site_code, CAST(read_at AS DATE)) o
        ON o.site_code = r.site_code
       AND o.trading_day = r.trading_day
  models/reports/r_permit_income.sql: |
    SELECT p.site_code
         , COUNT(*) AS permits
         , SUM(p.monthly_fee) AS monthly_gbp
      FROM @d_permit p
     WHERE p.status = 'active'
     GROUP BY p.site_code
  tests/every_reading_is_stored.sql: |
    SELECT c.reading_id
      FROM @gates.counts c
     WHERE NOT EXISTS (SELECT 1 FROM @f_occupancy o WHERE o.reading_id = c.reading_id)
  tests/permits_match_the_back_office.sql: |
    SELECT o.permit_id
         , o.status AS office_status
         , d.status
      FROM @office.permits o
      JOIN @d_permit d ON d.permit_id = o.permit_id
     WHERE d.status <> o.status
tests:
  pay.app_payments:
    charge_id: [unique]
    charge_type: [{set: {description: "start, or extend when the driver buys more time for the same session."}}]
  d_site: {site_code: [unique], hourly_rate: [not_null]}
  d_permit: {permit_id: [unique]}
  f_session: {session_id: [unique], stay_minutes: [{range: [0, 4320]}]}
  f_payment: {payment_ref: [unique], session_id: [{to: f_session.session_id}], method: [{in: [card, cash, app]}]}
  f_occupancy: {reading_id: [unique]}
  r_session_charge: {_: [{holds: paid_at BETWEEN entered_at AND exited_at}], session_id: [unique]}
  r_site_day: {_: [{key: [site_code, trading_day]}]}
cases:
  The machines at one site are reset, and write amounts with a decimal comma:
    steps: ["update pay.machine_payments set amount = replace(amount, '.', ',') where file_name = 'machines_DCK_$ymd.csv'"]
    red: f_payment
    expect: [pay.machine_payments / data / unparsable-value bad-value-in-source]
  Drivers extend their stays in the app, and the join expects one payment a session:
    steps:
      - >
        insert into pay.app_payments
        select 'A' || token(charge_id), session_id, 'extend', 150, charged_at + interval 55 minute, batch_id, _loaded_at
        from pay.app_payments where _loaded_at = $at and amount_pence >= 450 and session_id % 2 = 0
      - >
        update pay.app_payments set amount_pence = amount_pence - 150
        where charge_type = 'start' and session_id in (select session_id from pay.app_payments where charge_type = 'extend')
    red: r_session_charge.session_id
    expect: [{is: r_session_charge / logic / join-fan-out wrong-grain, trigger: pay.app_payments}]
  The station's gate file stops at noon, while its payments all arrive:
    steps: ["delete from gates.sessions where batch_id = 'STN-$ymd' and entered_at > $day + interval 12 hour"]
    red: f_payment.session_id
    expect: [gates.sessions / data / missing-parent missing-data late-data]
  A commit makes the sessions append, and leaves the lookback in:
    steps:
      - commit: Append sessions, as the delete is slow
        edit: {f_session: ["unique_key='session_id'", "incremental_strategy='append'"]}
    red: f_session.session_id
    expect: [f_session / logic configuration / missing-unique-key watermark-overlap code-change merge-setting]
  The app's provider sends its times five hours behind:
    steps: ["update pay.app_payments set charged_at = charged_at - interval 5 hour where _loaded_at = $at"]
    red: r_session_charge
    expect: [pay.app_payments / data / time-shift]
  A new price is added to the tariffs, and the old row stays:
    steps:
      - commit: Raise the city centre tariff
        edit: {tariffs: ["RAIL,Rail commuter,1.50,9.50", "RAIL,Rail commuter,1.50,9.50\nCITY,City centre,1.80,16.00"]}
    red: d_site.site_code
    expect: [tariffs / data logic / duplicate-lookup-row duplicate-in-source code-change]
  The gate vendor renames the column of the number plate:
    steps: [alter table gates.sessions rename column plate to vrm]
    red: base_sessions
    expect: [gates.sessions / data / schema-change]
  A counter's clock jumps a year ahead, and the next day's readings are skipped:
    steps:
      - update gates.counts set read_at = read_at + interval 1 year where site_code = 'ZOO' and read_at = $day + interval 21 hour
      - build
      - load
    red: every_reading_is_stored
    expect:
      - is:
          - gates.counts / data / future-watermark bad-value-in-source
          - f_occupancy / data logic / future-watermark
  With no run on record, new firmware respells the method, beside a harmless commit:
    record: false
    steps:
      - update pay.machine_payments set method = upper(method) where file_name in ('machines_ABY_$ymd.csv', 'machines_MKT_$ymd.csv')
      - commit: Add the day of each payment
        edit: {f_payment: [", u.paid_at", ", u.paid_at\n     , CAST(u.paid_at AS DATE) AS paid_on"]}
    red: f_payment.method
    expect: [pay.machine_payments / data / bad-value-in-source]
  Permits are suspended in bulk without a new updated_at, so the snapshot misses it:
    steps: ["update office.permits set status = 'suspended' where site_code = 'MKT' and status = 'active' and permit_id <= 36"]
    red: permits_match_the_back_office
    expect: [office.permits permit_history / data logic configuration / snapshot-updated-at]
  A site's payments are sent twice, and a commit swaps the ends of a stay:
    steps:
      - >
        insert into pay.machine_payments select * replace (replace(file_name, '.csv', ' (1).csv') as file_name, _loaded_at + interval 20 minute as _loaded_at)
        from pay.machine_payments where file_name = 'machines_ZOO_$ymd.csv'
      - commit: Count only whole minutes of a stay
        edit: {f_session: ["DATE_DIFF('minute', s.entered_at, s.exited_at)", "DATE_SUB('minute', s.exited_at, s.entered_at)"]}
    red: f_payment.payment_ref f_session.stay_minutes
    expect:
      - pay.machine_payments / data / redelivered-batch duplicate-in-source
      - f_session / logic / code-change wrong-expression
