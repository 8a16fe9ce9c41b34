# A chain of gyms. Upper-case keywords, leading commas, derived tables, and nearly everything a table.
config: |
  models: {+materialized: table}
builds: [7, 8]
sources:
  office: {loaded_at_field: imported_at}
  doors: {loaded_at_field: imported_at}
  shop: {}
tables:
  office.clubs: >
    select i as club_no, nth(i, ['Harbour', 'Old Town', 'Station', 'Riverside', 'Campus', 'Northgate']) as club_name,
    nth(i, ['north', 'south']) as area, 'clubs_$ymd.csv' as file_name, $at as imported_at from ids($n, 6) where $n = 1
  office.members: >
    select 5000 + i as member_no, 1 + rnd(i, 'home', 6) as home_club_no, pick(i, ['OFFPEAK', 'FLEX', 'ANNUAL']) as tariff,
    (date '1965-01-01' + rnd(i, 'born', 14000)::int)::varchar as birth_date, $day as joined_on,
    'members_$ymd.csv' as file_name, $at as imported_at from ids($n, 20)
  office.classes: >
    select i as class_no, 1 + i % 6 as club_no, pick(i, ['spin', 'yoga', 'circuit', 'boxing']) as discipline,
    $day + to_hours(7 + i % 12) as starts_at, 16 + 4 * rnd(i, 'places', 3) as places,
    'classes_$ymd.csv' as file_name, $at as imported_at from ids($n, 12)
  office.bookings: >
    select i as booking_no, ($n - 1) * 12 + 1 + i % 11 as class_no, 5001 + rnd(i, 'member', $n * 20) as member_no,
    pick(i, ['attended', 'attended', 'attended', 'no_show', 'cancelled']) as outcome, pick(i, ['app', 'desk']) as channel,
    'bookings_$ymd.csv' as file_name, $at as imported_at from ids($n, 88)
  doors.swipes: >
    select token(i) as swipe_id, 1 + i % 6 as club_no, 5001 + rnd(i, 'visitor', greatest($n - 1, 1) * 20) as member_no,
    $day + to_minutes(360 + rnd(i, 'in', 870)) as entered_at, entered_at + to_minutes(25 + rnd(i, 'stay', 95)) as left_at,
    'gate' || club_no || '_$ymd.json' as file_name, $at as imported_at from ids($n, 120)
  shop.till_sales: >
    select code('T', i) as sale_ref, 1 + i % 6 as club_no, pick(i, ['drinks', 'towels', 'supplements']) as product_group,
    (3 + rnd(i, 'gross', 2500) / 100)::decimal(8, 2) as gross, pick(i, ['card', 'cash']) as tender, moment($day, i) as sold_at,
    'till' || club_no || '_$ymd.csv' as file_name from ids($n, 48)
  shop.web_orders: >
    select code('W', i) as order_ref, 1 + rnd(i, 'club', 6) as club_no, pick(i, ['clothing', 'supplements']) as product_group,
    (15 + rnd(i, 'total', 5000) / 100)::decimal(8, 2) as total, moment($day, i) as ordered_at,
    'web_$ymd.csv' as file_name from ids($n, 12)
files:
  seeds/tariffs.csv: |
    tariff,monthly_fee,notice_months
    OFFPEAK,19.90,1
    FLEX,39.90,1
    ANNUAL,29.90,12
  models/base/base_clubs.sql: |
    {{ config(materialized='view') }}
    SELECT club_no AS club_id, TRIM(club_name) AS club_name, UPPER(area) AS area
    FROM @office.clubs
  models/base/base_members.sql: |
    SELECT m.member_no AS member_id
         , m.home_club_no AS home_club_id
         , m.tariff
         , CAST(m.birth_date AS DATE) AS born_on
         , m.joined_on
    FROM @office.members m
  models/base/base_classes.sql: |
    SELECT c.class_no AS class_id
         , c.club_no AS club_id
         , c.discipline
         , c.starts_at
         , c.places
    FROM @office.classes c
  models/base/base_bookings.sql: |
    SELECT b.booking_no AS booking_id
         , b.class_no AS class_id
         , b.member_no AS member_id
         , b.outcome
         , b.channel
    FROM @office.bookings b
  models/core/members.sql: |
    SELECT m.member_id
         , m.home_club_id
         , m.tariff
         , t.monthly_fee
         , DATE_DIFF('year', m.born_on, m.joined_on) AS age_at_joining
    FROM @base_members m
    LEFT JOIN @tariffs t ON t.tariff = m.tariff
  models/core/visits.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    SELECT s.swipe_id AS visit_id
         , s.club_no AS club_id
         , s.member_no AS member_id
         , CAST(s.entered_at AS DATE) AS visit_date
         , DATE_DIFF('minute', CAST(s.entered_at AS TIME), CAST(s.left_at AS TIME)) AS minutes_inside
         , s.imported_at
    FROM @doors.swipes s
    {% if is_incremental() %}
    WHERE s.imported_at > (SELECT MAX(imported_at) FROM {{ this }})
    {% endif %}
  models/core/shop_sales.sql: |
    SELECT sale_ref, club_no AS club_id, 'till' AS outlet, product_group, gross, CAST(sold_at AS DATE) AS sale_date
    FROM @shop.till_sales
    UNION ALL
    SELECT order_ref, club_no, 'web', product_group, total, CAST(ordered_at AS DATE)
    FROM @shop.web_orders
  models/reports/club_days.sql: |
    SELECT v.club_id
         , c.club_name
         , v.visit_date
         , v.visits
         , v.visitors
         , v.average_minutes
    FROM (
        SELECT club_id
             , visit_date
             , COUNT(*) AS visits
             , COUNT(DISTINCT member_id) AS visitors
             , AVG(minutes_inside) AS average_minutes
        FROM @visits
        GROUP BY club_id, visit_date
    ) v
    JOIN @base_clubs c ON c.club_id = v.club_id
  models/reports/class_fill.sql: |
    SELECT c.class_id
         , c.club_id
         , c.discipline
         , COUNT(b.booking_id) AS booked
         , SUM(CASE WHEN b.outcome = 'no_show' THEN 1 ELSE 0 END) AS no_shows
         , COUNT(b.booking_id) * 1.0 / c.places AS fill_rate
    FROM @base_classes c
    LEFT JOIN @base_bookings b ON b.class_id = c.class_id
    GROUP BY c.class_id, c.club_id, c.discipline, c.places
  models/reports/shop_takings.sql: |
    {{ config(contract={'enforced': true}) }}
    SELECT s.club_id
         , s.sale_date
         , COUNT(*) AS sales
         , CAST(SUM(s.gross) AS DECIMAL(12, 2)) AS takings
    FROM @shop_sales s
    GROUP BY s.club_id, s.sale_date
  models/reports/dormant_members.sql: |
    SELECT m.member_id, m.home_club_id, m.monthly_fee
    FROM @members m
    WHERE NOT EXISTS (
        SELECT 1
        FROM @visits v
        WHERE v.member_id = m.member_id
          AND v.visit_date > (SELECT MAX(visit_date) - 3 FROM @visits)
    )
tests:
  base_members: {member_id: [unique]}
  base_bookings:
    booking_id: [unique]
    member_id: [{to: base_members.member_id}]
    outcome: [{in: [attended, no_show, cancelled]}]
  members: {monthly_fee: [not_null]}
  visits: {visit_id: [unique], club_id: [not_null], minutes_inside: [{range: [1, 600]}]}
  shop_sales: {sale_ref: [unique]}
  club_days: {_: [{key: [club_id, visit_date]}]}
  class_fill: {_: [{rows_of: "@base_classes"}], fill_rate: [{range: [0, 1]}]}
  shop_takings:
    club_id: [{set: {data_type: bigint}}]
    sale_date: [{set: {data_type: date}}]
    sales: [{set: {data_type: bigint}}]
    takings: [{set: {data_type: "decimal(12, 2)"}}, {range: [0, 5000]}]
cases:
  A release of the app spells one outcome differently, and no run is on record:
    record: false
    steps: ["update office.bookings set outcome = 'No-Show' where outcome = 'no_show' and channel = 'app' and imported_at = $at"]
    red: base_bookings.outcome
    expect: [office.bookings / data / bad-value-in-source]
  The members file is cut off after four rows, and the rest have booked classes:
    steps: [delete from office.members where member_no > 5164]
    red: base_bookings.member_id
    expect: [office.members / data / missing-parent missing-data late-data]
  One front desk types birth dates day first:
    steps:
      - >
        update office.members set birth_date = strftime(birth_date::date, '%d/%m/%Y')
        where imported_at = $at and home_club_no = (select home_club_no from office.members where member_no = 5170)
    red: base_members
    expect: [office.members / data / unparsable-value bad-value-in-source]
  Two booked classes come with no places:
    steps: ["update office.classes set places = 0 where class_no in (99, 104)"]
    red: class_fill.fill_rate
    expect: [office.classes / data / division-by-zero bad-value-in-source]
  A club stays open past midnight, stays are reckoned from times of day, and no run is on record:
    record: false
    steps:
      - >
        insert into doors.swipes
        select token(70000 + i), 3, 5000 + 9 * i, $day + to_minutes(1385 + 7 * i), $day + to_minutes(1445 + 11 * i), 'gate3_$ymd.json', $at
        from ids(1, 5)
    red: visits.minutes_inside
    expect: [{is: visits / logic / wrong-expression date-boundary unhandled-case, trigger: doors.swipes}]
  A filter on the outer side of a left join drops the classes that nobody booked:
    steps:
      - commit: Leave cancelled bookings out of the fill rate
        edit: {class_fill: [GROUP BY, "WHERE b.outcome <> 'cancelled'\nGROUP BY"]}
    red: class_fill
    expect: [class_fill / logic / code-change rows-dropped]
  A commit gives a lookback to a model that only appends:
    steps:
      - commit: Look back a day for slow gates
        edit: {visits: [MAX(imported_at), MAX(imported_at) - INTERVAL 1 DAY]}
    red: visits.visit_id
    expect: [visits / logic configuration / code-change watermark-overlap missing-unique-key]
  Click and collect starts, so the tills also ring up web orders under their own reference:
    steps:
      - >
        insert into shop.till_sales
        select order_ref, club_no, product_group, total, 'paid_online', moment($day, order_ref), 'till' || club_no || '_$ymd.csv'
        from shop.web_orders where order_ref in ('W0086', 'W0089', 'W0091', 'W0094')
    red: shop_sales.sale_ref
    expect: [{is: shop_sales / logic / union-overlap, trigger: shop.till_sales}]
  A renamed club is sent as a second row, on the day of a harmless commit to the report:
    steps:
      - insert into office.clubs values (2, 'Station Square', 'north', 'clubs_$ymd.csv', $at)
      - {commit: Show the area of each club, edit: {club_days: [", c.club_name", ", c.club_name\n     , c.area"]}}
    red: club_days
    expect: [office.clubs / data / duplicate-lookup-row duplicate-in-source]
  A commit adds a column that the model's contract lacks:
    steps:
      - commit: Report the average basket
        edit: {shop_takings: [", COUNT(*) AS sales", ", COUNT(*) AS sales\n     , AVG(s.gross) AS average_basket"]}
    red: shop_takings
    expect: [shop_takings / logic / contract-violation code-change]
  Two tills export their sales as negative amounts, and a replaced gate sends no club:
    steps:
      - update shop.till_sales set gross = -gross where file_name in ('till1_$ymd.csv', 'till5_$ymd.csv')
      - update doors.swipes set club_no = null where file_name = 'gate4_$ymd.json'
    red: shop_takings.takings visits.club_id
    expect:
      - shop.till_sales / data / sign-flip
      - doors.swipes / data / null-in-source
