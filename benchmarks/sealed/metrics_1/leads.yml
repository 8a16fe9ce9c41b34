builds: [69]
config: |
  models: {+materialized: table}
sources: {mkt: {loaded_at_field: _fivetran_synced}, crm: {loaded_at_field: _fivetran_synced}}
tables:
  mkt.leads: >
    select i as lead_id, moment($day, i) as created_at, pick(i, ['google', 'google', 'linkedin', 'webinar', 'referral']) as utm_source,
    pick(i, ['emea', 'amer', 'apac']) as region, pick(i, ['small', 'small', 'large']) as company_size, 'leads_$ymd' as sync_id, $at as _fivetran_synced
    from draws($day, 'l$salt', 900, [1.2, 1.25, 1.2, 1.1, 1, 0.6, 0.7])
  crm.deals: >
    select token(lead_id) as deal_id, lead_id, (900 + rnd(lead_id, 'v', 900))::decimal(14, 2) as deal_value, 'won' as stage, region || '_deals_$ymd' as sync_id, $at as _fivetran_synced
    from mkt.leads where _fivetran_synced = $at and rnd(lead_id, 'w', 100) < case company_size when 'large' then 70 else 35 end
files:
  seeds/channel_map.csv: "utm_source,channel\ngoogle,paid\nlinkedin,paid\nwebinar,events\nreferral,organic\n"
  models/won_deals.sql: select lead_id, deal_value from @crm.deals where stage = 'won'
  models/funnel.sql: |
    select l.lead_id, cast(l.created_at as date) as created_on, cast(date_trunc('week', l.created_at) as date) as week_start,
        l.utm_source, coalesce(m.channel, 'other') as channel, l.region, l.company_size,
        d.lead_id is not null as is_won, d.deal_value
    from @mkt.leads l
    left join @channel_map m on m.utm_source = l.utm_source
    left join @won_deals d on d.lead_id = l.lead_id
  models/weekly_funnel.sql: |
    select week_start, channel, region, count(*) as leads, count(deal_value) as wins, sum(deal_value) as bookings
    from @funnel group by all
tests:
  mkt.leads: {lead_id: [unique]}
  weekly_funnel: {_: [{key: [week_start, channel, region]}], channel: [not_null]}
questions:
  conversion: {model: funnel, metric: count(deal_value) / count(*), where: "created_on = '$d0'"}
  deal_size: {model: funnel, metric: avg(deal_value), where: "created_on = '$d0'"}
  paid: {model: funnel, metric: count(*), where: "created_on = '$d0' and channel = 'paid'"}
  bookings: {model: weekly_funnel, metric: sum(bookings), where: "week_start = '$d6'", detail: [funnel, sum(deal_value)]}
  leads: {model: weekly_funnel, metric: sum(leads), where: "week_start = '$d6'", against: "week_start = '$d13'", detail: [funnel, count(*)]}
  paid_before: {model: weekly_funnel, metric: sum(leads), where: "channel = 'paid' and week_start < '$d6'", since: last-report}
  rate_before: {model: weekly_funnel, metric: sum(wins) / sum(leads), where: "week_start = '$d13'", since: $d1, detail: [funnel, count(deal_value) / count(*)]}
  this_week: {model: weekly_funnel, metric: sum(leads), where: "week_start = '$d6'", since: last-report}
cases:
  One region's deals are not synced, so leads seem not to convert:
    {ask: conversion, steps: ["delete from crm.deals where sync_id = 'amer_deals_$ymd'"], verdict: fault, percent: [-45, -22], segment: [{region: amer}],
     expect: [crm.deals / data / missing-data late-data missing-parent]}
  The table of won deals is not rebuilt:
    {ask: conversion, flags: --exclude won_deals, record: false, verdict: fault, percent: [-100, -100], expect: [won_deals / logic / *]}
  Google is spelled anew, and falls to the default channel:
    {ask: paid, steps: ["update mkt.leads set utm_source = 'Google' where utm_source = 'google' and _fivetran_synced = $at"], verdict: fault, percent: [-75, -58],
     segment: [{utm_source: google}], expect: [mkt.leads / data / bad-value-in-source distribution-shift]}
  One region's deal values come in thousands:
    {ask: deal_size, steps: ["update crm.deals set deal_value = deal_value / 1000 where sync_id = 'emea_deals_$ymd'"], verdict: fault, percent: [-42, -25], segment: [{region: emea}],
     expect: [crm.deals / data / unit-change]}
  A commit moves a source to another channel in the seed:
    {ask: paid_before, steps: [{commit: Update the channel map, edit: {channel_map: ["linkedin,paid", "linkedin,social"]}}], verdict: fault, percent: [-37, -30],
     expect: [channel_map / logic / code-change bad-value-in-source]}
  A commit turns the join to deals into an inner join:
    {ask: rate_before, record: false, steps: [{commit: Tidy the joins, edit: {funnel: [left join @won_deals, join @won_deals]}}], verdict: fault, percent: [100, 130],
     expect: [funnel / logic / code-change rows-dropped]}
  Three days of the week's deals are synced again:
    ask: bookings
    steps: ["insert into crm.deals select * replace ('resync_$ymd' as sync_id, $at as _fivetran_synced) from crm.deals where _fivetran_synced between $at - interval 5 day and $at - interval 3 day"]
    verdict: fault
    percent: [42, 60]
    expect: [crm.deals / data / redelivered-batch duplicate-in-source duplicate-lookup-row]
  Two days of the week's leads were never loaded:
    {ask: leads, steps: ["delete from mkt.leads where created_at::date in ($day - 4, $day - 3)"], verdict: fault, percent: [-38, -27], expect: [mkt.leads / data / missing-data late-data]}
  The CRM renames the stage of a won deal in one region:
    {ask: conversion, with: {against: "created_on = '$d7'"}, steps: ["update crm.deals set stage = 'closed_won' where sync_id = 'apac_deals_$ymd'"], verdict: fault, percent: [-48, -20],
     segment: [{region: apac}], expect: [crm.deals / data / bad-value-in-source distribution-shift]}
  An ordinary week of bookings:
    {ask: bookings, verdict: usual, percent: [-4, 4]}
  The week has one more ordinary day than when it was reported:
    {ask: this_week, verdict: real_change usual, percent: [9, 13]}
  A discount makes the deals of small companies smaller, in every region:
    ask: deal_size
    steps: ["update crm.deals d set deal_value = deal_value * (0.55 + rnd(deal_id, 'x', 25) / 100) from mkt.leads l where l.lead_id = d.lead_id and l.company_size = 'small' and d._fivetran_synced = $at"]
    verdict: real_change
    percent: [-22, -11]
    segment: [{company_size: small}]
  More is spent on LinkedIn in one region:
    {ask: paid, record: false, steps: [{more: mkt.leads, where: "utm_source = 'linkedin' and region = 'emea'", times: 4}], verdict: real_change, percent: [32, 58],
     segment: [{utm_source: linkedin, region: emea}]}
  A commit adds a second row for a source to the seed:
    {ask: paid_before, steps: [{commit: Map Google again, edit: {channel_map: ["webinar,", "google,paid\nwebinar,"]}}], verdict: fault, percent: [62, 72],
     expect: [channel_map / data / code-change duplicate-lookup-row duplicate-in-source]}
