# A waste collection contractor: leading commas, macros, vars and a contract. The cases are model-labelled.
config: |
  vars: {vat_rate: 0.2}
  models:
    waste:
      +materialized: table
      clean: {+materialized: view}
sources:
  fleet: {loaded_at_field: received_at}
  erp: {loaded_at_field: received_at}
tables:
  erp.sites: >
    select i as site_id, code('Site ', i) as site_name, nth(i, ['E1', 'E2', 'W1']) as zone, 'standard' as tariff,
    $day + interval 5 hour as modified_at, $at as received_at from ids($n, 30) where $n = 1
  erp.bins: >
    select code('BIN', i) as bin_tag, 1 + (i - 1) // 2 as site_id, nth(i, ['general', 'recycling', 'food']) as stream,
    pick(i, [240, 660, 1100]) as litres, $at as received_at from ids($n, 60) where $n = 1
  fleet.rounds: >
    select i as round_id, code('TRK', 1 + (i - 1) % 4) as truck, $day as round_date, $day + interval 6 hour as left_at,
    $day + interval 15 hour + to_minutes(rnd(i, 'b', 50)) as back_at, $at as received_at from ids($n, 4)
  fleet.lifts: >
    select i as lift_id, 1 + (i - 1) // 15 as round_id, code('BIN', 1 + (i - 1) % 60) as bin_tag,
    $day + interval 7 hour + to_minutes((i - 1) % 15 * 30 + rnd(i, 'm', 20)) as lifted_at, 20 + rnd(i, 'kg', 60) as weight_kg,
    code('TRK', 1 + (i - 1) // 15 % 4) || '_$ymd.json' as file_name, $at as received_at from ids($n, 60)
  fleet.tickets: >
    select i as ticket_id, i as round_id, 11000 + (select sum(20 + rnd(j, 'kg', 60))::int from range(i * 15 - 14, i * 15 + 1) r(j)) as gross_kg,
    11000 as tare_kg, strftime($day + interval 14 hour + interval 40 minute, '%Y-%m-%d %H:%M') as weighed_at,
    'weighbridge_$ymd.csv' as file_name, $at as received_at from ids($n, 4)
files:
  seeds/tariffs.csv: |
    tariff,stream,lift_price,price_per_tonne
    standard,general,6.50,140
    standard,recycling,4.00,60
    standard,food,5.00,85
    key_account,general,5.50,120
    key_account,recycling,3.50,50
    key_account,food,4.50,75
  macros/units.sql: |
    {% macro tonnes(kg) %}round(({{ kg }}) / 1000.0, 3){% endmacro %}
  snapshots/site_versions.sql: |
    {% snapshot site_versions %}
    {{ config(unique_key='site_id', strategy='timestamp', updated_at='modified_at') }}
    select site_id, site_name, zone, tariff, modified_at from @erp.sites
    {% endsnapshot %}
  models/clean/bins.sql: |
    select bin_tag
         , site_id
         , stream
         , litres
      from @erp.bins
  models/clean/rounds.sql: |
    select round_id
         , truck
         , round_date
         , left_at
         , back_at
      from @fleet.rounds
  models/clean/lifts.sql: |
    select lift_id
         , round_id
         , bin_tag
         , lifted_at
         , weight_kg
      from @fleet.lifts
  models/ops/tips.sql: |
    select ticket_id
         , round_id
         , strptime(weighed_at, '%Y-%m-%d %H:%M') as weighed_at
         , gross_kg - tare_kg as net_kg
      from @fleet.tickets
  models/ops/sites.sql: |
    select site_id
         , site_name
         , zone
         , tariff
      from @site_versions
     where dbt_valid_to is null
  models/ops/collections.sql: |
    select lifts.lift_id
         , lifts.round_id
         , lifts.lifted_at
         , rounds.left_at
         , rounds.back_at
         , bins.site_id
         , bins.stream
         , {{ tonnes('lifts.weight_kg') }} as tonnes
      from @lifts as lifts
      join @rounds as rounds using (round_id)
      left join @bins as bins using (bin_tag)
  models/ops/round_weights.sql: |
    with lifted as (
        select round_id, sum(weight_kg) as lifted_kg from @lifts group by round_id
    )
    select rounds.round_id
         , rounds.truck
         , rounds.round_date
         , coalesce(lifted.lifted_kg, 0) as lifted_kg
         , tips.net_kg as tipped_kg
      from @rounds as rounds
      left join lifted using (round_id)
      left join @tips as tips using (round_id)
  models/billing/charges.sql: |
    select collections.lift_id
         , collections.site_id
         , cast(collections.lifted_at as date) as service_date
         , round(tariffs.lift_price + collections.tonnes * tariffs.price_per_tonne, 2) as net_amount
      from @collections as collections
      join @sites as sites using (site_id)
      left join @tariffs as tariffs
        on tariffs.tariff = sites.tariff
       and tariffs.stream = collections.stream
  models/billing/invoices.sql: |
    select cast(site_id as integer) as site_id
         , cast(date_trunc('month', service_date) as date) as billing_month
         , cast(count(*) as integer) as lift_count
         , cast(sum(net_amount) * (1 + {{ var('vat_rate') }}) as decimal(12, 2)) as gross_amount
      from @charges
     group by 1, 2
  tests/sites_match_the_erp.sql: |
    select erp.site_id
      from @erp.sites as erp
      join @sites as sites using (site_id)
     where erp.tariff <> sites.tariff
tests:
  collections:
    _: [{holds: lifted_at between left_at and back_at}]
    lift_id: [unique]
    site_id: [not_null]
  round_weights: {_: [{holds: abs(lifted_kg - tipped_kg) <= 0.1 * tipped_kg}], round_id: [unique]}
  charges: {_: [{rows_of: "@collections"}], net_amount: [not_null, {range: [1, 60]}]}
  invoices:
    _: [{set: {config: {contract: {enforced: true}}}}]
    site_id: [{set: {data_type: integer}}]
    billing_month: [{set: {data_type: date}}]
    lift_count: [{set: {data_type: integer}}]
    gross_amount: [{set: {data_type: "decimal(12, 2)"}}]
cases:
  The day's upload of lifts is cut short, so most of each round is missing:
    steps: [delete from fleet.lifts where received_at = $at and lifted_at > $day + interval 9 hour]
    red: round_weights
    expect: [fleet.lifts / data / missing-data late-data]
  The telematics feed stamps the day's lifts five hours early:
    steps: [update fleet.lifts set lifted_at = lifted_at - interval 5 hour where received_at = $at]
    red: collections
    expect: [fleet.lifts / data / time-shift]
  One truck's new reader sends bin tags in lower case:
    steps: ["update fleet.lifts set bin_tag = lower(bin_tag) where file_name = 'TRK0003_$ymd.json'"]
    red: collections.site_id
    expect: [fleet.lifts / data / bad-value-in-source]
  The weighbridge changes its date format, on the day of an innocent commit:
    steps:
      - update fleet.tickets set weighed_at = strftime($day, '%d/%m/%Y') || ' 14:40' where received_at = $at
      - {commit: Keep the gross weight of each tip, edit: {tips: ["as net_kg", "as net_kg\n     , gross_kg"]}}
    red: tips
    expect: [fleet.tickets / data / unparsable-value bad-value-in-source]
  A tidy-up of the macro for tonnes loses a zero:
    steps:
      - {commit: Round tonnes to four places, edit: {units: ["/ 1000.0, 3)", "/ 100.0, 4)"]}}
    red: charges.net_amount
    expect: [collections tonnes / logic / code-change wrong-expression]
  A bulk change of tariffs in the ERP leaves the time of modification alone:
    steps: ["update erp.sites set tariff = 'key_account', received_at = $at where site_id in (4, 11, 19, 23)"]
    red: sites_match_the_erp
    expect:
      - is:
          - erp.sites / data / snapshot-updated-at
          - site_versions / data logic configuration / snapshot-updated-at
  A commit changes the type of a column under contract:
    steps:
      - commit: Leave the rounding of invoices to the ledger
        edit: {invoices: ["as decimal(12, 2))", "as double)"]}
    red: invoices
    expect: [invoices / logic / contract-violation code-change]
  A truck tips twice on one round, which the model takes for one ticket a round:
    steps:
      - >
        update fleet.tickets set gross_kg = gross_kg - 350 where ticket_id = 26;
        insert into fleet.tickets values (29, 26, 11350, 11000, strftime($day, '%Y-%m-%d') || ' 10:55', 'weighbridge_$ymd.csv', $at)
    red: round_weights round_weights.round_id
    expect: [{is: round_weights / logic / join-fan-out wrong-grain, trigger: fleet.tickets}]
  A filter for a report is put in the shared model of sites, and an innocent commit follows:
    steps:
      - commit: List only the eastern sites for the depot
        edit: {sites: [where dbt_valid_to is null, "where dbt_valid_to is null\n   and zone like 'E%'"]}
      - {commit: Add the hours of each round, edit: {rounds: [", back_at", ", back_at\n     , date_diff('minute', left_at, back_at) / 60.0 as hours"]}}
    red: charges
    expect: [sites / logic / code-change rows-dropped]
  With no run on record, the ERP exports two bins a second time:
    record: false
    steps: ["insert into erp.bins select * replace ($at as received_at) from erp.bins where bin_tag in ('BIN0017', 'BIN0042')"]
    red: collections.lift_id
    expect: [erp.bins / data / duplicate-lookup-row duplicate-in-source redelivered-batch]
