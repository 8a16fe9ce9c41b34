# A hotel chain: thin staging, a date spine, and wide one-big-table marts for the BI tool.
builds: [5, 6]
config: |
  vars:
    calendar_start: '2025-03-03'
    calendar_end: '2025-03-31'
  models:
    hotels:
      +materialized: table
      staging: {+materialized: view}
sources:
  pms: {loaded_at_field: landed_at, meta: {rca: {source_ref: [file_name]}}}
  pos: {loaded_at_field: landed_at}
  treasury: {loaded_at_field: landed_at}
tables:
  pms.properties: >
    select i as property_id, ['Lisbon', 'Porto', 'Leeds', 'Bath', 'Basel', 'Lund'][i] as city,
    nth(i, ['Harbour', 'Garden']) as brand, ['EUR', 'EUR', 'GBP', 'GBP', 'CHF', 'SEK'][i] as currency,
    40 + 5 * i as rooms_built, 'properties_$ymd.csv' as file_name, $at as landed_at from ids($n, 6) where $n = 1
  pms.reservations: >
    select i as reservation_id, 1 + i % 6 as property_id, pick(i, ['WEB', 'CALL', 'BKG', 'EXP', 'GDS']) as channel_code,
    moment($day, i) as booked_at, $day + rnd(i, 'lead', 4)::int as arrival_date,
    $day + (rnd(i, 'lead', 4) + 1 + rnd(i, 'stay', 4))::int as departure_date, 'confirmed' as status, 1 + rnd(i, 'adults', 3) as adults,
    ((90 + rnd(i, 'rate', 120)) * if(i % 6 = 5, 11, 1))::decimal(12, 2) as nightly_rate,
    case channel_code when 'BKG' then '15.0' when 'EXP' then '18.0' when 'GDS' then '10.0' else '0.0' end as commission_pct,
    'reservations_$ymd.csv' as file_name, $at as landed_at from ids($n, 48)
  pms.folio_postings: >
    select token(concat(reservation_id, '-', $n, txn_code)) as posting_id, reservation_id, property_id, $day as business_date, txn_code,
    (nightly_rate * share)::decimal(12, 2) as amount, 'audit_P' || property_id || '_$ymd.zip' as file_name, $at as landed_at
    from pms.reservations, (values ('ROOM', 1.0), ('CITYTAX', 0.04), ('PARKING', 0.12)) codes(txn_code, share)
    where status = 'confirmed' and arrival_date <= $day and departure_date > $day and (txn_code <> 'PARKING' or reservation_id % 5 = 0)
  pms.room_inventory: >
    select property_id, $day as business_date, rooms_built as rooms_physical, rnd(property_id, 'ooo$n', 4) as rooms_out_of_order,
    'audit_P' || property_id || '_$ymd.zip' as file_name, $at as landed_at from pms.properties
  pos.checks: >
    select i as check_id, 1 + i % 6 as property_id, nth(i // 6, ['restaurant', 'bar', 'room_service']) as outlet, moment($day, i) as closed_at,
    1 + rnd(i, 'covers', 4) as covers, ((18 + rnd(i, 'net', 7000) / 100) * if(i % 6 = 5, 11, 1))::decimal(12, 2) as net_amount,
    'T' || (1 + i % 6) || '-$ymd' as batch_id, $at as landed_at from ids($n, 72)
  treasury.fx_rates: >
    select $day as rate_date, currency, (rate * if(currency = 'EUR', 1, 0.995 + rnd($n, currency, 100) / 10000))::decimal(12, 6) as eur_per_unit,
    'fx_$ymd.csv' as file_name, $at as landed_at
    from (values ('EUR', 1.0), ('GBP', 1.19), ('CHF', 1.05), ('SEK', 0.091)) rates(currency, rate)
updates: >
  update pms.reservations set status = 'cancelled', file_name = 'reservations_$ymd.csv', landed_at = $at
  where arrival_date > $day and booked_at < $day and reservation_id % 11 = 0 and status = 'confirmed'
files:
  macros/to_eur.sql: |
    {% macro to_eur(amount, rate='fx.eur_per_unit') -%}
        round({{ amount }} * {{ rate }}, 2)
    {%- endmacro %}
  models/staging/stg_reservations.sql: |
    SELECT
        reservation_id
      , property_id
      , UPPER(channel_code) AS channel_code
      , booked_at
      , CAST(booked_at AS DATE) AS booked_date
      , arrival_date
      , departure_date
      , DATE_DIFF('day', arrival_date, departure_date) AS length_of_stay
      , status = 'cancelled' AS is_cancelled
      , adults
      , nightly_rate
      , commission_pct
    FROM @pms.reservations
  models/staging/stg_folio_postings.sql: |
    SELECT
        posting_id
      , reservation_id
      , property_id
      , business_date
      , txn_code
      , amount
      , landed_at
    FROM @pms.folio_postings
  models/staging/stg_checks.sql: |
    SELECT
        check_id
      , property_id
      , outlet
      , CAST(closed_at AS DATE) AS business_date
      , covers
      , net_amount
    FROM @pos.checks
  models/core/util_calendar.sql: |
    SELECT
        CAST(day_start AS DATE) AS date_day
      , CAST(DATE_TRUNC('week', day_start) AS DATE) AS week_start
      , CAST(DATE_TRUNC('month', day_start) AS DATE) AS month_start
      , ISODOW(day_start) IN (5, 6) AS is_weekend_night
    FROM GENERATE_SERIES(DATE '{{ var("calendar_start") }}', DATE '{{ var("calendar_end") }}', INTERVAL 1 DAY) AS days (day_start)
  models/core/fct_room_nights.sql: |
    SELECT
        res.reservation_id
      , res.property_id
      , cal.date_day AS stay_date
      , cal.is_weekend_night
      , res.is_cancelled
      , res.adults
      , res.nightly_rate
    FROM @stg_reservations AS res
    INNER JOIN @util_calendar AS cal
        ON cal.date_day >= res.arrival_date AND cal.date_day < res.departure_date
  models/core/fct_ledger.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='posting_id') }}
    SELECT
        posting_id
      , reservation_id
      , property_id
      , business_date
      , CASE txn_code WHEN 'ROOM' THEN 'rooms' WHEN 'CITYTAX' THEN 'tax' ELSE 'other' END AS revenue_group
      , amount
      , landed_at
    FROM @stg_folio_postings
    {% if is_incremental() %}
    WHERE business_date >= (SELECT MAX(business_date) - 1 FROM {{ this }})
    {% endif %}
  models/marts/obt_reservations.sql: |
    WITH nights AS (
        SELECT
            reservation_id
          , COUNT(*) AS room_nights
          , COUNT(*) FILTER (WHERE is_weekend_night) AS weekend_nights
          , SUM(nightly_rate) AS booking_value
        FROM @fct_room_nights
        GROUP BY reservation_id
    )

    SELECT
        res.reservation_id
      , res.property_id
      , prop.city
      , prop.brand
      , prop.currency
      , res.channel_code
      , res.channel_code IN ('WEB', 'CALL') AS is_direct
      , res.booked_at
      , res.arrival_date
      , res.departure_date
      , DATE_DIFF('day', res.booked_date, res.arrival_date) AS lead_days
      , res.length_of_stay
      , res.is_cancelled
      , res.adults
      , nights.room_nights
      , nights.weekend_nights
      , nights.booking_value
      , {{ to_eur('res.nightly_rate') }} AS nightly_rate_eur
      , {{ to_eur('nights.booking_value') }} AS booking_value_eur
    FROM @stg_reservations AS res
    INNER JOIN nights
        ON nights.reservation_id = res.reservation_id
    LEFT JOIN @pms.properties AS prop
        ON prop.property_id = res.property_id
    LEFT JOIN @treasury.fx_rates AS fx
        ON fx.currency = prop.currency AND fx.rate_date = res.booked_date
  models/marts/obt_property_day.sql: |
    {% set revenue_groups = ['rooms', 'tax', 'other'] %}
    WITH spine AS (
        SELECT
            prop.property_id
          , prop.city
          , prop.brand
          , prop.currency
          , cal.date_day
          , cal.week_start
          , cal.month_start
          , cal.date_day <= (SELECT MAX(business_date) FROM @pms.room_inventory) AS is_actual
        FROM @pms.properties AS prop
        CROSS JOIN @util_calendar AS cal
    )

    , on_the_books AS (
        SELECT property_id, stay_date, COUNT(*) AS rooms_sold, SUM(adults) AS guests
        FROM @fct_room_nights
        WHERE NOT is_cancelled
        GROUP BY property_id, stay_date
    )

    , ledger AS (
        SELECT
            property_id
          , business_date
          {%- for name in revenue_groups %}
          , SUM(CASE WHEN revenue_group = '{{ name }}' THEN amount ELSE 0 END) AS {{ name }}_revenue
          {%- endfor %}
        FROM @fct_ledger
        GROUP BY property_id, business_date
    )

    , dining AS (
        SELECT property_id, business_date, COUNT(*) AS checks, SUM(covers) AS covers, SUM(net_amount) AS dining_revenue
        FROM @stg_checks
        GROUP BY ALL
    )

    SELECT
        spine.*
      , inv.rooms_physical - inv.rooms_out_of_order AS rooms_available
      , COALESCE(otb.rooms_sold, 0) AS rooms_sold
      , COALESCE(otb.guests, 0) AS guests
      , otb.rooms_sold / NULLIF(inv.rooms_physical - inv.rooms_out_of_order, 0) AS occupancy
      {%- for name in revenue_groups %}
      , COALESCE(ledger.{{ name }}_revenue, 0) AS {{ name }}_revenue
      , {{ to_eur('COALESCE(ledger.' ~ name ~ '_revenue, 0)') }} AS {{ name }}_revenue_eur
      {%- endfor %}
      , COALESCE(dining.covers, 0) AS covers
      , {{ to_eur('dining.dining_revenue') }} AS dining_revenue_eur
      , {{ to_eur('dining.dining_revenue / dining.checks') }} AS average_check_eur
      , SUM(COALESCE(ledger.rooms_revenue, 0)) OVER (
            PARTITION BY spine.property_id, spine.month_start ORDER BY spine.date_day
        ) AS rooms_revenue_mtd
    FROM spine
    LEFT JOIN @pms.room_inventory AS inv
        ON inv.property_id = spine.property_id AND inv.business_date = spine.date_day
    LEFT JOIN on_the_books AS otb
        ON otb.property_id = spine.property_id AND otb.stay_date = spine.date_day
    LEFT JOIN ledger
        ON ledger.property_id = spine.property_id AND ledger.business_date = spine.date_day
    LEFT JOIN dining
        ON dining.property_id = spine.property_id AND dining.business_date = spine.date_day
    LEFT JOIN @treasury.fx_rates AS fx
        ON fx.currency = spine.currency AND fx.rate_date = spine.date_day
  models/marts/rpt_brand_week.sql: |
    SELECT
        brand
      , week_start
      , SUM(rooms_sold) / SUM(rooms_available) AS occupancy
      , SUM(rooms_revenue_eur) / SUM(rooms_available) AS revpar_eur
    FROM @obt_property_day
    WHERE is_actual
    GROUP BY brand, week_start
  tests/assert_ledger_ties_to_pms.sql: |
    WITH pms AS (
        SELECT property_id, business_date, SUM(amount) AS amount FROM @stg_folio_postings GROUP BY property_id, business_date
    )
    , ledger AS (
        SELECT property_id, business_date, SUM(amount) AS amount FROM @fct_ledger GROUP BY property_id, business_date
    )
    SELECT pms.property_id, pms.business_date, pms.amount AS pms_amount, ledger.amount AS ledger_amount
    FROM pms
    LEFT JOIN ledger USING (property_id, business_date)
    WHERE ABS(pms.amount - COALESCE(ledger.amount, 0)) > 0.01
  tests/assert_rooms_revenue_ties_to_ledger.sql: |
    WITH mart AS (SELECT SUM(rooms_revenue) AS amount FROM @obt_property_day)
    , ledger AS (SELECT SUM(amount) AS amount FROM @fct_ledger WHERE revenue_group = 'rooms')
    SELECT mart.amount AS mart_amount, ledger.amount AS ledger_amount
    FROM mart CROSS JOIN ledger
    WHERE ABS(mart.amount - ledger.amount) > 0.01
tests:
  pms.reservations:
    _: [{holds: departure_date >= arrival_date}]
    departure_date: [{set: {description: Equals the arrival date for a day-use booking.}}]
    commission_pct: [{set: {description: A decimal number as text, data_type: varchar}}]
  pms.folio_postings:
    business_date: [{set: {description: The day that the charge belongs to. Finance may post to any day of the open month.}}]
  obt_reservations:
    _: [{rows_of: "@stg_reservations"}, {holds: room_nights = length_of_stay}]
    reservation_id: [unique]
    channel_code: [not_null]
    nightly_rate_eur: [{range: [30, 900]}]
  obt_property_day:
    _: [{key: [property_id, date_day]}, {holds: rooms_sold = 0 or rooms_revenue > 0, where: is_actual}]
    rooms_available: [{test: not_null, where: is_actual}]
    average_check_eur: [{range: [5, 400]}]
cases:
  Treasury sends a corrected pound rate beside the first one, on the day of a harmless commit to a mart:
    steps:
      - insert into treasury.fx_rates values ($day, 'GBP', 1.2013, 'fx_${ymd}_corrected.csv', $at + interval 25 minute)
      - commit: Flag long stays
        edit: {obt_reservations: ["  , res.adults\n", "  , res.adults\n  , res.length_of_stay >= 4 AS is_long_stay\n"]}
    red: obt_reservations obt_reservations.reservation_id obt_property_day assert_rooms_revenue_ties_to_ledger
    expect: [treasury.fx_rates / data / duplicate-lookup-row duplicate-in-source redelivered-batch]
  A tidier join to the spine counts the day of departure as a night:
    steps:
      - commit: Tidy the joins
        edit: {fct_room_nights: ["cal.date_day >= res.arrival_date AND cal.date_day < res.departure_date", "cal.date_day BETWEEN res.arrival_date AND res.departure_date"]}
      - commit: Add the quarter to the calendar
        edit: {util_calendar: ["  , ISODOW", "  , QUARTER(day_start) AS quarter_number\n  , ISODOW"]}
    red: obt_reservations
    expect: [fct_room_nights / logic / date-boundary code-change]
  One hotel's night audit never arrives, so two tables lack its day:
    steps:
      - delete from pms.room_inventory where file_name = 'audit_P4_$ymd.zip'
      - delete from pms.folio_postings where file_name = 'audit_P4_$ymd.zip'
    red: obt_property_day obt_property_day.rooms_available
    expect: [pms.room_inventory pms.folio_postings / data dependency / missing-data late-data]
  After an upgrade, the tills of two hotels send cents:
    steps: ["update pos.checks set net_amount = net_amount * 100 where landed_at = $at and property_id in (1, 2)"]
    red: obt_property_day.average_check_eur
    expect: [pos.checks / data / unit-change]
  The first day-use bookings have no night, and an inner join loses them:
    steps:
      - >
        insert into pms.reservations select 9000 + i, 1 + i, 'WEB', moment($day, i), $day + 1, $day + 1, 'confirmed', 1, 65, '0.0',
        'reservations_$ymd.csv', $at from ids(1, 3)
    red: obt_reservations
    expect: [{is: obt_reservations fct_room_nights / logic / rows-dropped join-mismatch date-boundary, trigger: pms.reservations}]
  Finance posts forgotten parking charges to earlier days of the month, behind the ledger's lookback:
    steps:
      - >
        insert into pms.folio_postings select token(posting_id), reservation_id, property_id, business_date, 'PARKING', amount,
        'audit_P' || property_id || '_$ymd.zip', $at from pms.folio_postings
        where business_date between $day - 5 and $day - 4 and txn_code = 'CITYTAX' and reservation_id % 7 = 1
    red: assert_ledger_ties_to_pms
    expect: [{is: fct_ledger / logic configuration / late-rows-behind-watermark wrong-watermark-column, trigger: pms.folio_postings}]
  A column added under GROUP BY ALL splits each hotel's day by outlet, between two harmless commits:
    steps:
      - commit: Trim the outlet name
        edit: {stg_checks: ["  , outlet\n", "  , TRIM(outlet) AS outlet\n"]}
      - commit: Show bar revenue
        edit:
          obt_property_day:
            - SELECT property_id, business_date, COUNT(*) AS checks
            - SELECT property_id, business_date, outlet, COUNT(*) AS checks
            - "  , COALESCE(dining.covers, 0) AS covers\n"
            - "  , COALESCE(dining.covers, 0) AS covers\n  , CASE WHEN dining.outlet = 'bar' THEN dining.dining_revenue ELSE 0 END AS bar_revenue\n"
      - commit: Add guests to the weekly report
        edit: {rpt_brand_week: ["  , week_start\n", "  , week_start\n  , SUM(guests) AS guests\n"]}
    red: obt_property_day assert_rooms_revenue_ties_to_ledger
    expect: [obt_property_day / logic / join-fan-out wrong-grain code-change]
  The currency macro is turned upside down, and the same night some bookings come without a channel:
    steps:
      - update pms.reservations set channel_code = null where booked_at >= $day and channel_code = 'GDS'
      - commit: Guard the conversion against a zero rate
        edit: {to_eur: ["* {{ rate }}", "/ nullif({{ rate }}, 0)"]}
    red: obt_reservations.channel_code obt_reservations.nightly_rate_eur obt_property_day.average_check_eur
    expect:
      - to_eur obt_reservations obt_property_day / logic / code-change wrong-expression
      - pms.reservations / data / null-in-source
  Bookings for April run past the fixed end of the calendar, with no run on record:
    record: false
    steps:
      - >
        insert into pms.reservations select 9000 + i, i, 'CALL', moment($day, i), $day + 19 + 2 * i, $day + 23 + 2 * i, 'confirmed', 2, 140, '0.0',
        'reservations_$ymd.csv', $at from ids(1, 4)
    red: obt_reservations
    expect:
      - is: util_calendar / logic configuration / date-boundary bad-configuration rows-dropped join-mismatch missing-parent
        trigger: pms.reservations
  A sound commit starts to read the commission on the night that one channel sends it with a percent sign:
    steps:
      - update pms.reservations set commission_pct = '18%' where booked_at >= $day and channel_code = 'EXP'
      - commit: Add the cost of commission
        edit:
          obt_reservations:
            - "  , nights.booking_value\n"
            - "  , nights.booking_value\n  , nights.booking_value * CAST(res.commission_pct AS DECIMAL(5, 2)) / 100 AS commission\n"
    red: obt_reservations
    expect: [{is: pms.reservations / data / unparsable-value bad-value-in-source, trigger: commit}]
