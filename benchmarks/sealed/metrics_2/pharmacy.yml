builds: [68, 69]
config: |
  models: {+materialized: table}
sources: {rx: {loaded_at_field: _airbyte_extracted_at}}
tables:
  rx.dispensings: >
    select i as dispensing_id, moment($day, i) as dispensed_at, pick(i, ['north', 'north', 'east', 'west', 'south']) as branch, code('D', 1 + rnd(i, 'd', 9)) as drug_code,
    1 + rnd(i, 'p', 30000) as patient_id, pick(i, ['public', 'public', 'private']) as payer, pick(i, ['child', 'adult', 'adult', 'senior']) as age_band,
    1 + rnd(i, 'k', 3) as packs, (240 + rnd(i, 'w', 700))::double as wait_seconds, branch || '_$ymd.xml' as file_name, $at as _airbyte_extracted_at
    from draws($day, 'r$salt', 700, [1.3, 1.15, 1.1, 1.1, 1.2, 0.8, 0.7])
  rx.prices: >
    select code('D', i) as drug_code, $day as priced_on, (8 + i)::decimal(10, 2) as pack_price, 'prices_$ymd.csv' as file_name, $at as _airbyte_extracted_at from range(1, 10) r(i)
files:
  seeds/formulary.csv: "drug_code,therapy\nD0001,cardiac\nD0002,cardiac\nD0003,cardiac\nD0004,respiratory\nD0005,respiratory\nD0006,pain\nD0007,pain\nD0008,pain\nD0009,skin\n"
  models/int_dispensings.sql: |
    {{ config(materialized='ephemeral') }}
    select d.*, cast(dispensed_at as date) as dispensed_on, cast(date_trunc('week', dispensed_at) as date) as week_start
    from @rx.dispensings d
    qualify row_number() over (partition by dispensing_id order by _airbyte_extracted_at desc) = 1
  models/sales.sql: |
    with priced as (
        select d.*, d.packs * p.pack_price as sale
        from @int_dispensings d
        join @rx.prices p on p.drug_code = d.drug_code and p.priced_on = d.dispensed_on
    )
    select t.dispensing_id, t.dispensed_on, t.week_start, t.branch, t.drug_code, coalesce(f.therapy, 'other') as therapy,
        t.patient_id, t.payer, t.age_band, t.packs, t.sale, t.wait_seconds / 60 as wait_minutes
    from priced t left join @formulary f using (drug_code)
  models/weekly_sales.sql: |
    select week_start, therapy, count(*) as items, sum(sale) as sales, sum(sale) filter (where payer = 'private') as private_sales
    from @sales group by week_start, therapy
tests:
  sales: {dispensing_id: [not_null], sale: [{range: [0, 100000]}]}
  weekly_sales: {_: [{key: [week_start, therapy]}]}
questions:
  week: {model: weekly_sales, metric: sum(sales), where: "week_start = '$d6'", detail: [sales, sum(sale)]}
  private_share: {model: weekly_sales, metric: sum(private_sales) / sum(sales), where: "week_start = '$d6'", against: "week_start = '$d13'"}
  patients: {model: sales, metric: count(distinct patient_id), where: "dispensed_on = '$d0'"}
  wait: {model: sales, metric: avg(wait_minutes), where: "dispensed_on = '$d0'"}
  day: {model: sales, metric: sum(sale), where: "dispensed_on = '$d0'", against: "dispensed_on = '$d7'"}
  cardiac_before: {model: weekly_sales, metric: sum(items), where: "therapy = 'cardiac' and week_start < '$d6'", since: last-report}
  patients_before: {model: sales, metric: count(distinct patient_id), where: "week_start = '$d13'", since: $d1}
cases:
  One branch sends nothing for most of the week:
    {ask: week, steps: ["delete from rx.dispensings where branch = 'north' and dispensed_at >= $day - 4"], verdict: fault, percent: [-33, -21], segment: [{branch: north}],
     expect: [rx.dispensings / data / missing-data late-data]}
  One branch reports its waits in minutes:
    {ask: wait, steps: ["update rx.dispensings set wait_seconds = round(wait_seconds / 60, 1) where file_name = 'north_$ymd.xml'"], verdict: fault, percent: [-47, -32],
     segment: [{branch: north}], expect: [rx.dispensings / data / unit-change]}
  A resent file is removed by the deduplication, and the number of patients is as usual:
    {ask: patients, steps: ["insert into rx.dispensings select * replace ('east_${ymd}_b.xml' as file_name, $at + interval 10 minute as _airbyte_extracted_at) from rx.dispensings where file_name = 'east_$ymd.xml'"],
     verdict: usual, percent: [-5, 5]}
  A file resent under new ids passes the deduplication:
    ask: day
    steps: ["insert into rx.dispensings select * replace (token(dispensing_id) as dispensing_id, 'north_${ymd}_b.xml' as file_name, $at + interval 10 minute as _airbyte_extracted_at) from rx.dispensings where file_name = 'north_$ymd.xml'"]
    verdict: fault
    percent: [25, 58]
    expect: [rx.dispensings / data / redelivered-batch duplicate-in-source]
  The price file is cut short, and the inner join loses four drugs:
    {ask: patients, record: false, steps: ["delete from rx.prices where priced_on = $day and drug_code > 'D0005'"], verdict: fault, percent: [-52, -36],
     expect: [rx.prices / data / missing-data missing-parent late-data]}
  A cold wave brings children to every branch:
    {ask: patients, steps: [{more: rx.dispensings, where: "age_band = 'child'", times: 2}], verdict: real_change, percent: [36, 62], segment: [{age_band: child}]}
  The day's prices come in cents:
    {ask: day, steps: ["update rx.prices set pack_price = pack_price * 100 where priced_on = $day"], verdict: fault, percent: [8500, 11500], expect: [rx.prices / data / unit-change]}
  For most of the week the private payer is spelled another way:
    {ask: private_share, steps: ["update rx.dispensings set payer = 'PRIVATE' where payer = 'private' and dispensed_at >= $day - 3"], verdict: fault, percent: [-60, -44],
     expect: [rx.dispensings / data / bad-value-in-source distribution-shift]}
  A commit drops a drug from the formulary, and it falls to the default therapy:
    {ask: cardiac_before, steps: [{commit: Refresh the formulary, edit: {formulary: ["D0002,cardiac\n", ""]}}], verdict: fault, percent: [-37, -30],
     expect: [formulary / logic / code-change missing-parent missing-data]}
  A commit deduplicates by the wrong key:
    {ask: patients_before, record: false, steps: [{commit: Deduplicate by what was dispensed, edit: {int_dispensings: ["partition by dispensing_id order by _airbyte_extracted_at desc", "partition by branch, drug_code, date_trunc('hour', dispensed_at) order by dispensing_id"]}}],
     verdict: fault, percent: [-55, -30], expect: [int_dispensings / logic / code-change rows-dropped]}
  The weekly summary misses the last day:
    {ask: week, flags: --exclude weekly_sales, verdict: fault, percent: [-14, -6], expect: [weekly_sales / logic / *]}
  Seniors wait longer at every branch after a new consultation rule:
    {ask: wait, steps: ["update rx.dispensings set wait_seconds = wait_seconds + 300 + rnd(dispensing_id, 'u', 500) where _airbyte_extracted_at = $at and age_band = 'senior'"],
     verdict: real_change, percent: [16, 32], segment: [{age_band: senior}]}
  An ordinary week of sales:
    {ask: week, record: false, verdict: usual, percent: [-3, 3]}
  Two days of prices are loaded twice, which multiplies their sales:
    {ask: week, steps: ["insert into rx.prices select * replace ('prices_reload.csv' as file_name, $at as _airbyte_extracted_at) from rx.prices where priced_on in ($day - 5, $day - 4)"],
     verdict: fault, percent: [24, 38], expect: [rx.prices / data / duplicate-lookup-row redelivered-batch duplicate-in-source]}
