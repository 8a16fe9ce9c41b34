builds: [4, 6]
config: |
  vars: {reporting_currency: EUR}
  models: {+materialized: table}
sources:
  gl: {loaded_at_field: _sdc_batched_at}
  treasury: {loaded_at_field: fetched_at}
tables:
  gl.journals: >
    select i as journal_id, $day as posted_on, nth(i, ['EUR', 'USD', 'GBP']) as currency, 'posted' as state, $n as _sdc_sequence, $at as _sdc_batched_at from ids($n, 9)
  gl.lines: >
    select i * 10 + l as line_id, i as journal_id, l as line_no, case l when 1 then pick(i, [1000, 1200]) else pick(i, [4000, 4100, 2200]) end as account_no,
    case l when 1 then 'D' else 'C' end as side, (50 + rnd(i, 'a', 40000) / 100)::decimal(14, 2) as amount, $n as _sdc_sequence, $at as _sdc_batched_at
    from ids($n, 9), (values (1), (2)) v(l)
  treasury.rates: >
    select $day as rate_date, c as currency, (r + rnd($n, c, 20) / 1000)::decimal(12, 4) as to_eur, 'rates_$ymd.json' as file_name, $at as fetched_at
    from (values ('USD', 0.91), ('GBP', 1.17)) v(c, r)
files:
  seeds/accounts.csv: "account_no,name,class\n1000,Bank,asset\n1200,Receivables,asset\n2200,Tax payable,liability\n4000,Sales,income\n4100,Services,income\n"
  macros/signed.sql: |
    {% macro signed(amount, side) -%}
    case {{ side }} when 'D' then {{ amount }} when 'C' then -{{ amount }} end
    {%- endmacro %}
  models/postings.sql: |
    {{ config(materialized='view') }}
    select l.line_id, l.journal_id, j.posted_on, j.currency, l.account_no,
        {{ signed('l.amount', 'l.side') }} as amount, greatest(l._sdc_batched_at, j._sdc_batched_at) as synced_at
    from @gl.lines as l
    inner join @gl.journals as j on j.journal_id = l.journal_id
    where j.state = 'posted'
  models/postings_eur.sql: |
    select p.*, a.class,
        round(p.amount * case when p.currency = '{{ var("reporting_currency") }}' then 1 else r.to_eur end, 2) as amount_eur
    from @postings as p
    left join @treasury.rates as r on r.currency = p.currency and r.rate_date = p.posted_on
    left join @accounts as a on a.account_no = p.account_no
  models/journal_totals.sql: |
    select journal_id, sum(amount) as imbalance, count(*) as line_count from @postings group by journal_id
  models/general_ledger.sql: |
    {{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='journal_id') }}
    select * from @postings
    {% if is_incremental() %}
    where journal_id in (select journal_id from @postings where synced_at > (select max(synced_at) from {{ this }}))
    {% endif %}
  models/account_balances.sql: |
    with movements as (
        select account_no, currency, posted_on, sum(amount) as movement from @postings group by 1, 2, 3
    )
    select *, sum(movement) over (partition by account_no, currency order by posted_on) as balance
    from movements
  tests/ledger_matches_postings.sql: |
    with ours as (select journal_id, count(*) as n from @general_ledger group by 1),
    theirs as (select journal_id, count(*) as n from @postings group by 1)
    select journal_id from ours full join theirs using (journal_id) where ours.n is distinct from theirs.n
tests:
  gl.lines: {side: [{set: {description: D for a debit or C for a credit.}}]}
  gl.journals: {journal_id: [unique], state: [{in: [draft, posted, void]}]}
  postings_eur: {line_id: [unique], amount_eur: [not_null, {range: [-5000, 5000]}], class: [not_null]}
  journal_totals: {_: [{holds: imbalance = 0}]}
  general_ledger: {line_id: [unique]}
  account_balances: {_: [{key: [account_no, currency, posted_on]}]}
cases:
  The loader replays half of an earlier batch of lines, which fails three models:
    steps: ["insert into gl.lines select * replace ($n as _sdc_sequence, $at as _sdc_batched_at) from gl.lines where _sdc_sequence = 5 and line_id <= 411"]
    red: postings_eur.line_id journal_totals general_ledger.line_id
    expect: [gl.lines / data / redelivered-batch duplicate-in-source]
  The day's rates lack sterling, on the day of a harmless commit to the conversion:
    steps:
      - delete from treasury.rates where rate_date = $day and currency = 'GBP'
      - {commit: Carry the account name, edit: {postings_eur: ["a.class,", "a.class, a.name as account_name,"]}}
    red: postings_eur.amount_eur
    expect: [treasury.rates / data dependency / missing-parent missing-data late-data]
  One day's dollar rate is quoted per hundred:
    record: false
    steps: ["update treasury.rates set to_eur = to_eur * 100 where rate_date = $day and currency = 'USD'"]
    red: postings_eur.amount_eur
    expect: [treasury.rates / data / unit-change bad-value-in-source]
  A commit drops the minus from the macro that signs credits:
    steps: [{commit: Tidy the sign macro, edit: {signed: ["when 'C' then -{{ amount }}", "else {{ amount }}"]}}]
    red: journal_totals
    expect: [postings signed / logic / code-change wrong-expression]
  A posted journal is voided, and the increment has no way to remove it:
    steps: ["update gl.journals set state = 'void', _sdc_batched_at = $at, _sdc_sequence = $n where journal_id = 22"]
    red: ledger_matches_postings
    expect: [{is: general_ledger / logic configuration / *, trigger: gl.journals}]
  The increment deletes by journal but reads by line, and one line of an old journal is corrected:
    from_start:
      edit: {general_ledger: ["where journal_id in (select journal_id from @postings where synced_at > (select max(synced_at) from {{ this }}))", "where synced_at > (select max(synced_at) from {{ this }})"]}
    steps: ["update gl.lines set account_no = 2200, _sdc_batched_at = $at, _sdc_sequence = $n where line_id in (142, 302)"]
    red: ledger_matches_postings
    expect: [{is: general_ledger / logic configuration / *, trigger: gl.lines}]
  The line key glues journal and line number together, and a long journal reaches line 11:
    record: false
    from_start: {edit: {postings_eur: ["select p.*,", "select p.* replace (concat(p.journal_id, p.line_no) as line_id),"], postings: ["l.journal_id, j.posted_on", "l.journal_id, l.line_no, j.posted_on"]}}
    steps:
      - insert into gl.lines select 9000 + i, 5, i, 4000, nth(i, ['C', 'D']), 10, $n, $at from range(3, 13) r(i)
    red: postings_eur.line_id
    expect: [{is: postings_eur / logic / wrong-expression, trigger: gl.lines}]
  An uncommitted edit joins every earlier rate:
    steps: [{edit: {postings_eur: ["r.rate_date = p.posted_on", "r.rate_date <= p.posted_on"]}}]
    red: postings_eur.line_id
    expect: [postings_eur / logic / code-change join-fan-out]
  A sound commit divides by the rate, and that day one rate is zero:
    steps:
      - update treasury.rates set to_eur = 0 where rate_date = $day and currency = 'USD'
      - commit: Show the rate as the bank quotes it
        edit: {postings_eur: ["a.class,", "a.class, cast(1 / r.to_eur as decimal(12, 4)) as per_eur,"]}
    red: postings_eur
    expect: [{is: treasury.rates / data / division-by-zero bad-value-in-source, trigger: commit}]
  One line has a side that does not exist, while a corrected rate comes as a second row:
    steps:
      - update gl.lines set side = 'X' where line_id = 602
      - insert into treasury.rates select rate_date, currency, to_eur + 0.002, 'rates_fix.json', $at from treasury.rates where rate_date = $day - 3 and currency = 'GBP'
    red: journal_totals postings_eur.amount_eur postings_eur.line_id
    expect:
      - gl.lines / data / bad-value-in-source
      - treasury.rates / data / duplicate-lookup-row duplicate-in-source redelivered-batch
  A commit calls a function that the warehouse lacks:
    steps: [{commit: Round the balances, edit: {account_balances: ["sum(amount) as movement", "round_half_up(sum(amount), 2) as movement"]}}]
    red: account_balances
    expect: [account_balances / logic / sql-error code-change]
