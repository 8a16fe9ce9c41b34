config: |
  models: {+materialized: table}
sources: {ops: {loaded_at_field: received_at}, dcs: {loaded_at_field: received_at}, crew: {loaded_at_field: received_at}}
tables:
  ops.aircraft: select code('G-', i) as "TailNo", 'A320' as "TypeCode", 180 as "Seats", 'FLEET_$ymd.xml' as file_name, $at as received_at from ids($n, 3) where $n = 1
  ops.legs: >
    select i as "LegId", code('ZB', 1 + (i - 1) % 12) as "FlightNo", code('G-', 1 + (i - 1) % 12 // 4) as "TailNo",
    if(k % 2 = 0, 'LGW', away) as "Origin", if(k % 2 = 0, away, 'LGW') as "Dest",
    $day + to_minutes(360 + k * 180 + rnd(i, 'off', 20)) as "OffBlocks", $day + to_minutes(460 + k * 180 + rnd(i, 'on', 20)) as "OnBlocks",
    'MVT_$ymd.xml' as file_name, $at as received_at
    from (select i, (i - 1) % 4 as k, nth((i - 1) // 2, ['AMS', 'DUB', 'LYS']) as away from ids($n, 12))
  ops.uplifts: >
    select 7000 + i as "TicketNo", i as "LegId", (4000 + rnd(i, 'l', 1500))::int as "Litres", (0.79 + rnd(i, 'd', 20) / 1000)::decimal(8, 3) as "Density",
    nth(i, ['north', 'south', 'west']) || '_$ymd.csv' as file_name, $at as received_at from ids($n, 12)
  dcs.boardings: >
    select i as "LegId", cabin as "Cabin", if(cabin = 'C', 8 + rnd(i, 'c', 8), 110 + rnd(i, 'y', 45))::int as "Pax",
    nth(i, ['home', 'away']) || '_$ymd.txt' as file_name, $at as received_at from ids($n, 12), (values ('C'), ('Y')) as cabins(cabin)
  crew.roster: >
    select i as "LegId", code(grade, 1 + (i - 1) // 4 % 5) as "CrewId", grade as "Rank", grade = 'CPT' as "InCommand",
    'ROSTER_$ymd.csv' as file_name, $at as received_at from ids($n, 12), (values ('CPT'), ('FO')) as grades(grade)
files:
  seeds/city_pairs.csv: "airport_a,airport_b,km\nLGW,AMS,365\nLGW,DUB,485\nLGW,LYS,720\n"
  models/legs.sql: |
    {{ config(materialized='view') }}
    select m.*
         , date_diff('minute', cast(m.off_blocks as time), cast(m.on_blocks as time)) as block_minutes
      from (select "LegId" as leg_id
                 , "FlightNo" as flight_no
                 , "TailNo" as tail_no
                 , "Origin" as origin
                 , "Dest" as dest
                 , "OffBlocks" as off_blocks
                 , "OnBlocks" as on_blocks
              from @ops.legs) m
  models/rotations.sql: |
    select r.leg_id
         , r.tail_no
         , r.origin
         , r.came_from
         , date_diff('minute', r.arrived_at, r.off_blocks) as ground_minutes
      from (select l.*
                 , lag(l.dest) over by_tail as came_from
                 , lag(l.on_blocks) over by_tail as arrived_at
              from @legs l
            window by_tail as (partition by l.tail_no order by l.off_blocks)) r
     where r.arrived_at is not null
  models/leg_loads.sql: |
    select l.leg_id
         , b.pax
         , a."Seats" as seats
         , round(100.0 * b.pax / a."Seats", 1) as load_factor
      from @legs l
      join @ops.aircraft a on a."TailNo" = l.tail_no
     cross join lateral (select sum(x."Pax") as pax from @dcs.boardings x where x."LegId" = l.leg_id) b
  models/cabin_mix.sql: |
    select l.leg_id
         , c."Pax" as business_pax
         , y."Pax" as economy_pax
      from @legs l
      left join (select * from @dcs.boardings where "Cabin" = 'C') c on c."LegId" = l.leg_id
      left join (select * from @dcs.boardings where "Cabin" = 'Y') y on y."LegId" = l.leg_id
  models/journey_log.sql: |
    select l.leg_id
         , l.flight_no
         , (select r."CrewId" from @crew.roster r where r."LegId" = l.leg_id and r."Rank" = 'CPT') as commander
      from @legs l
  models/leg_fuel.sql: |
    select d.leg_id
         , d.km
         , u."Litres" as litres
      from (select l.leg_id
                 , p.km
              from @legs l
              left join @city_pairs p
                on (p.airport_a = l.origin and p.airport_b = l.dest)
                or (p.airport_b = l.origin and p.airport_a = l.dest)) d
      left join @ops.uplifts u on u."LegId" = d.leg_id
tests:
  ops.aircraft: {TailNo: [unique]}
  crew.roster:
    _: [{key: [LegId, CrewId]}, {set: {description: "A row for each pilot on a leg. Several may be captains, and one is in command."}}]
  legs: {leg_id: [unique], block_minutes: [{range: [20, 400]}]}
  rotations: {_: [{holds: origin = came_from}], ground_minutes: [{range: [20, 2880]}]}
  leg_loads: {load_factor: [not_null, {range: [0, 100]}]}
  cabin_mix: {leg_id: [unique]}
  journey_log: {commander: [not_null]}
  leg_fuel: {leg_id: [unique], km: [not_null], litres: [not_null]}
cases:
  A delayed flight is the first to land after midnight, and block time is taken from the time of day:
    steps: ["update ops.legs set OffBlocks = $day + interval '22 hours 40 minutes', OnBlocks = $day + interval '24 hours 25 minutes' where LegId = 80"]
    red: legs.block_minutes
    expect: [{is: legs / logic / wrong-expression unhandled-case date-boundary, trigger: ops.legs}]
  The outstations' handler sends the boarding counts of three days ago again, which fails a sum and a self-join:
    steps: ["insert into dcs.boardings select * replace ('away_$ymd.resend.txt' as file_name, $at as received_at) from dcs.boardings where file_name = 'away_20250306.txt'"]
    red: leg_loads.load_factor cabin_mix.leg_id
    expect: [dcs.boardings / data / redelivered-batch duplicate-in-source duplicate-lookup-row]
  A commit partitions the named window by flight number, and a harmless commit to the same model follows:
    steps:
      - {commit: Follow each service from day to day, edit: {rotations: [partition by l.tail_no, partition by l.flight_no]}}
      - {commit: Show the destination, edit: {rotations: [", r.origin", ", r.origin\n     , r.dest"]}}
    red: rotations
    expect: [rotations / logic / code-change wrong-expression]
  An edit to the fleet register drops a digit from one aircraft's seats, on the day of a harmless commit to the ratio:
    steps:
      - update ops.aircraft set Seats = 18, file_name = 'FLEET_$ymd.xml', received_at = $at where TailNo = 'G-0002'
      - {commit: Give the load factor two decimals, edit: {leg_loads: [", 1) as load_factor", ", 2) as load_factor"]}}
    red: leg_loads.load_factor
    expect: [ops.aircraft / data / bad-value-in-source unit-change]
  One fuel supplier's tickets of the day never come:
    record: false
    steps: ["delete from ops.uplifts where file_name = 'west_$ymd.csv'"]
    red: leg_fuel.litres
    expect: [ops.uplifts / data dependency / missing-data late-data missing-parent]
  A sound commit weighs the fuel, and that day one supplier gives density per cubic metre:
    steps:
      - update ops.uplifts set Density = Density * 1000 where file_name = 'south_$ymd.csv'
      - commit: Add the weight of the fuel
        edit: {leg_fuel: [" as litres", " as litres\n     , round(u.\"Litres\" * u.\"Density\") as fuel_kg"]}
        tests: {leg_fuel: {fuel_kg: [{range: [500, 19000]}]}}
    red: leg_fuel.fuel_kg
    expect: [{is: ops.uplifts / data / unit-change bad-value-in-source, trigger: commit}]
  A training captain rides along on two legs, and the subquery picks the commander by rank:
    steps: ["insert into crew.roster select i, 'CPT0009', 'CPT', false, 'ROSTER_$ymd.csv', $at from (values (77), (78)) as checked(i)"]
    red: journey_log
    expect: [{is: journey_log / logic / sql-error join-fan-out wrong-grain wrong-expression unhandled-case, trigger: crew.roster}]
  A leased aircraft's first leg has two more passengers than seats, and the seats, the count or the tail may be wrong:
    steps:
      - insert into ops.aircraft values ('G-0004', 'A319', 156, 'FLEET_$ymd.xml', $at)
      - update ops.legs set TailNo = 'G-0004' where LegId in (83, 84)
      - update dcs.boardings set Pax = case when Cabin = 'C' then 12 when LegId = 83 then 146 else 131 end where LegId in (83, 84)
    red: leg_loads.load_factor
    expect:
      - either: [ops.aircraft / data / bad-value-in-source, dcs.boardings / data / bad-value-in-source, ops.legs / data / bad-value-in-source]
  A commit lists a city pair in the seed the other way round too, though the join reads both ways:
    steps: [{commit: Add Porto and the way back from Lyon, edit: {city_pairs: ["LGW,LYS,720\n", "LGW,LYS,720\nLYS,LGW,720\nLGW,OPO,1270\n"]}}]
    red: leg_fuel.leg_id
    expect: [{is: [city_pairs / data logic / code-change duplicate-lookup-row duplicate-in-source, leg_fuel / logic / join-fan-out]}]
  A commit leaves the name of a developer's own table in a model:
    steps: [{commit: Read the corrected roster, edit: {journey_log: ["@crew.roster", dev_scratch.roster_fixed]}}]
    red: journey_log
    expect: [journey_log / logic dependency / missing-relation code-change sql-error]
  A commit counts passengers only on legs with a big business cabin, while two captains' ids arrive null:
    steps:
      - update crew.roster set CrewId = null where Rank = 'CPT' and LegId in (75, 82)
      - commit: Leave out legs that had no cabin service
        edit: {leg_loads: ["= l.leg_id) b", "= l.leg_id\n    and exists (select 1 from @dcs.boardings z where z.\"LegId\" = x.\"LegId\" and z.\"Cabin\" = 'C' and z.\"Pax\" > 9)) b"]}
    red: leg_loads.load_factor journey_log.commander
    expect: [leg_loads / logic / code-change rows-dropped join-mismatch wrong-expression, crew.roster / data / null-in-source]
