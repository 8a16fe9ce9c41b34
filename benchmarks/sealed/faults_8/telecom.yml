# A telecom's usage billing, as analysts write it: ordinals, subqueries, no staging, and seeds as mappings.
builds: [5, 6]
config: |
  models: {+materialized: table}
sources:
  med: {loaded_at_field: loaded_at}
  crm: {loaded_at_field: loaded_at}
  fin: {}
tables:
  crm.subs: >
    select i as sub_id, 1 + (i - 1) // 2 as acct_id, code('9990', i) as msisdn, pick(i, ['PAYG', 'S10', 'M20']) as plan_cd, 'A' as status,
    $day as act_dt, null::date as term_dt, $day + interval 5 hour as updated_at, 'subs_$ymd.csv' as file_name, $at as loaded_at from ids($n, 10)
  med.voice: >
    select i as rec_id, code('9990', 1 + rnd(i, 'who', $n * 10)) as msisdn,
    pick(i, ['353', '353', '353', '447', '442', '49', '1']) || (1000000 + rnd(i, 'to', 8999999)) as called, moment($day, i) as start_ts,
    5 + rnd(i, 'secs', 900) as secs, nth(i, ['MSC1', 'MSC2', 'MSC3']) as switch_id, switch_id || '_$ymd.cdr' as file_name, $at as loaded_at from ids($n, 120)
  med.trailers: select switch_id, $day as dt, count(*) as recs, $at as loaded_at from med.voice where loaded_at = $at group by 1 order by 1
  med.gprs: >
    select i as rec_id, code('9990', 1 + rnd(i, 'user', $n * 10)) as msisdn, moment($day, -i) as start_ts, 20000 + rnd(i, 'bytes', 1500000000) as bytes,
    'PGW1_$ymd.cdr' as file_name, $at as loaded_at from ids($n, 60)
  fin.pay: >
    select i as pay_id, 1 + rnd(i, 'acct', $n * 5) as acct_id, (5 + rnd(i, 'amt', 3000) / 100)::decimal(10, 2) as amt,
    nth(i, ['dd', 'dd', 'card']) as method, $day as paid_on, upper(method) || '$ymd' as batch_id, $at as loaded_at from ids($n, 9)
updates: >
  update crm.subs set plan_cd = if(plan_cd = 'M20', 'S10', 'M20'), updated_at = $day + interval 5 hour, file_name = 'subs_$ymd.csv', loaded_at = $at
  where sub_id = ($n - 1) * 10 - 4
files:
  seeds/plans.csv: |
    plan_cd,fee,per_min,per_mb
    PAYG,0,0.20,0.004
    S10,10,0.08,0.002
    M20,20,0.03,0.001
  seeds/zones.csv: |
    prefix,zone_cd,mult,icx_rate
    353,NAT,1.0,0.004
    44,UK,1.5,0.012
    49,EU,1.2,0.009
    1,NAM,3.0,0.020
  snapshots/subs_hist.sql: |
    {% snapshot subs_hist %}
    {{ config(unique_key='sub_id', strategy='timestamp', updated_at='updated_at') }}
    select * from @crm.subs
    {% endsnapshot %}
  models/subs.sql: |
    -- terminated lines stay, they get a final bill
    select sub_id, acct_id, msisdn, plan_cd, status, act_dt, term_dt from @subs_hist where dbt_valid_to is null
  models/calls.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    select rec_id, msisdn, called, start_ts, ceil(secs/60.0) mins, switch_id, loaded_at
    from @med.voice
    {% if is_incremental() %} where loaded_at > (select max(loaded_at) from {{ this }}) {% endif %}
  models/sess.sql: |
    {{ config(materialized='incremental', unique_key='rec_id') }}
    select rec_id, msisdn, start_ts, round(bytes::int/1048576.0, 2) mb
    from @med.gprs
    {% if is_incremental() %} where start_ts > (select max(start_ts) from {{ this }}) {% endif %}
  models/calls_z.sql: |
    {{ config(materialized='view') }}
    select c.*, z.zone_cd, z.mult, z.icx_rate
    from @calls c left join @zones z on c.called like z.prefix::varchar || '%'
  models/rated.sql: |
    select u.uid, s.sub_id, s.plan_cd, u.kind, u.start_ts, u.qty,
      round(u.qty * u.mult * case u.kind when 'V' then p.per_min else p.per_mb end, 4) chg
    from (
      select 'V' || rec_id uid, 'V' kind, msisdn, start_ts, mins qty, mult from @calls_z
      union all
      select 'D' || rec_id, 'D', msisdn, start_ts, mb, 1 from @sess
    ) u
    join @subs s on s.msisdn = u.msisdn
    left join @plans p on p.plan_cd = s.plan_cd
  models/icx.sql: |
    select start_ts::date dt, switch_id, zone_cd, count(*) n, sum(mins) mins, sum(mins*icx_rate) owed
    from @calls_z group by 1,2,3
  models/bill.sql: |
    select s.sub_id, s.acct_id, p.fee, coalesce(v,0) voice, coalesce(d,0) gprs, round(p.fee + coalesce(v,0) + coalesce(d,0), 2) total
    from @subs s
    left join @plans p using (plan_cd)
    left join (
      select sub_id, sum(case when kind='V' then chg end) v, sum(case when kind='D' then chg end) d
      from @rated group by 1
    ) r using (sub_id)
  models/pays.sql: select pay_id, acct_id, amt, method, paid_on from @fin.pay
  models/cash.sql: select paid_on, method, count(*) n, sum(amt) amt from @pays group by 1,2
  models/ar.sql: |
    select b.acct_id, b.billed, coalesce(sum(p.amt),0) paid, b.billed - coalesce(sum(p.amt),0) owed
    from (select acct_id, sum(total) billed from @bill group by 1) b
    left join @pays p on p.acct_id = b.acct_id
    group by 1,2
  tests/no_double_charge.sql: select sub_id, kind, start_ts from @rated group by 1,2,3 having count(distinct uid) > 1
  tests/icx_vs_trailers.sql: |
    select * from (select dt, switch_id, sum(n) n from @icx group by 1,2) i
    join @med.trailers t using (dt, switch_id) where i.n <> t.recs
  tests/ar_vs_bill.sql: |
    select * from (select (select sum(billed) from @ar) a, (select sum(total) from @bill) b) x where abs(a-b) > 0.01
tests:
  subs: {sub_id: [unique], msisdn: [{test: unique, where: status = 'A'}]}
  calls: {rec_id: [unique], msisdn: [not_null]}
  sess: {_: [{rows_of: "@med.gprs"}]}
  rated: {uid: [unique], chg: [not_null]}
  cash: {amt: [{range: [0, 10000]}]}
cases:
  Mediation replays a switch's file from the day before under new record ids:
    steps:
      - >
        insert into med.voice select rec_id + 100000, msisdn, called, start_ts, secs, switch_id, replace(file_name, '.cdr', '_r1.cdr'), $at
        from med.voice where switch_id = 'MSC2' and start_ts::date = $day - 1
    red: no_double_charge icx_vs_trailers
    expect: [med.voice / data / redelivered-batch duplicate-in-source]
  A longer prefix is added to the zones, and the join takes every prefix that fits:
    steps:
      - {commit: Price UK mobiles apart, edit: {zones: ["49,EU", "447,UKM,2.5,0.031\n49,EU"]}}
    red: rated.uid icx_vs_trailers
    expect:
      - is:
          - zones / logic data configuration / code-change duplicate-lookup-row join-fan-out
          - calls_z / logic / join-fan-out
  A new plan goes on sale before anyone adds it to the seed:
    steps: ["update crm.subs set plan_cd = 'UNL5G' where act_dt = $day and sub_id % 2 = 0"]
    red: rated.chg
    expect:
      - either:
          - plans / data configuration logic / missing-parent missing-data join-mismatch
          - crm.subs / data / missing-parent bad-value-in-source
  One session dated ten years ahead passes a build, and the next night's sessions are all skipped:
    steps:
      - update med.gprs set start_ts = start_ts + interval 10 year where rec_id = 400
      - build
      - load
    red: sess
    expect:
      - is:
          - med.gprs / data / future-watermark bad-value-in-source
          - sess / data logic / future-watermark
  A lookback is added to a model that appends:
    steps:
      - commit: pick up late switch files
        edit: {calls: ["max(loaded_at) from", "max(loaded_at) - interval 6 hour from"]}
      - {commit: new na rate, edit: {zones: ["3.0,0.020", "3.0,0.018"]}}
    red: calls.rec_id
    expect: [calls / logic configuration / watermark-overlap missing-unique-key code-change]
  A terminated line's number is given to a new subscriber, and rating joins on the number alone:
    steps:
      - update crm.subs set status = 'T', term_dt = $day - 1, updated_at = $day + interval 4 hour, file_name = 'subs_$ymd.csv', loaded_at = $at where sub_id = 3
      - insert into crm.subs values (9001, 901, '99900003', 'S10', 'A', $day, null, $day + interval 5 hour, 'subs_$ymd.csv', $at)
    red: rated.uid
    expect: [{is: rated / logic / join-fan-out, trigger: crm.subs}]
  The bank's direct debits arrive negative, beside a harmless commit to the same column:
    steps:
      - update fin.pay set amt = -amt where batch_id = 'DD$ymd'
      - {commit: round payments, edit: {pays: ["acct_id, amt,", "acct_id, round(amt,2) amt,"]}}
    red: cash.amt
    expect: [fin.pay / data / sign-flip]
  A filter after a left join loses the accounts that have not paid, with no run on record:
    record: false
    steps:
      - commit: leave out test payments
        edit: {ar: ["group by 1,2", "where p.method <> 'test'\ngroup by 1,2"]}
    red: ar_vs_bill
    expect: [ar / logic / rows-dropped code-change]
  The first session of more than two gigabytes overflows a needless cast:
    steps: ["update med.gprs set bytes = 2310442118 where rec_id = 377"]
    red: sess
    expect: [{is: sess / logic / wrong-expression sql-error unparsable-value, trigger: med.gprs}]
  A failed table swap leaves no payments table, and one switch sends calls without the caller:
    steps:
      - alter table fin.pay rename to pay_old
      - update med.voice set msisdn = null where file_name = 'MSC3_$ymd.cdr' and start_ts >= $day + interval 17 hour
    red: pays calls.msisdn
    expect:
      - fin.pay / dependency / missing-relation
      - med.voice / data / null-in-source
  The snapshot job runs while a retried file is in the source twice, and the source is cleaned before the build:
    steps:
      - >
        insert into crm.subs select * replace ('subs_${ymd}_retry.csv' as file_name, $at + interval 10 minute as loaded_at)
        from crm.subs where act_dt = $day
      - {build: --select subs_hist --exclude-resource-type test}
      - delete from crm.subs where file_name = 'subs_${ymd}_retry.csv'
    red: subs.sub_id subs.msisdn
    expect:
      - is:
          - subs_hist / data logic / snapshot-damaged redelivered-batch duplicate-in-source
          - crm.subs / data / redelivered-batch duplicate-in-source snapshot-damaged
