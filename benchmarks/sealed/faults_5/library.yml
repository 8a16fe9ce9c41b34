builds: [5, 6]
config: |
  models: {+materialized: table}
sources: {ils: {loaded_at_field: captured_at}, gates: {loaded_at_field: captured_at}}
tables:
  ils.patrons: select i as patron_id, nth(i, ['CEN', 'EST', 'HAR']) as branch_code, 'junior' as category, $at as captured_at from ids($n, 4)
  ils.copies: select i as copy_id, code('3100', i) as barcode, code('Title ', i) as title, $n as batch_id, $at as captured_at from ids($n, 8)
  ils.loan_log: >
    select $n * 1000 + i as lsn, 'c' as op, i as loan_id, i as copy_id, (1 + rnd(i, 'p', $n * 4))::int as patron_id, $day as lent_on, null::date as returned_on,
    $n as batch_id, $at as captured_at from ids($n, 8)
    union all select $n * 1000 + 300 + i, 'u', i, i, (1 + rnd(i, 'p', $n * 4))::int, $day, $day, $n, $at from ids($n, 8) where i % 4 = 1
    union all select $n * 1000 + 600 + i, 'u', i, i, (1 + rnd(i, 'p', greatest($n - 1, 1) * 4))::int, $day - 1, $day, $n, $at from ids($n - 1, 8) where i % 4 = 2 and $n > 1
  ils.charges: select i * 5 as charge_id, i * 2 as loan_id, (1 + rnd(i, 'c', 6))::decimal(6, 2) as amount, moment($day, i) as posted_at, $n as batch_id, $at as captured_at from ids($n, 4)
  gates.counts: >
    select nth(i, ['CEN', 'EST', 'HAR']) as branch_code, nth(i, ['front', 'side']) as door, $day as counted_on, (80 + rnd(i, 'v', 120))::int as entries,
    $n as batch_id, $at as captured_at from ids($n, 6)
updates: update ils.patrons set category = 'adult', captured_at = $at where patron_id = $n
files:
  seeds/branches.csv: "branch_code,branch_name\nCEN,Central\nEST,Eastfield\nHAR,Harbour\n"
  macros/change_log.sql: |
    {% macro last_change(relation, key) %}
        select distinct on ({{ key }}) * from {{ relation }} order by {{ key }}, lsn desc
    {% endmacro %}

    {% macro only_new(column) %}
        {% if is_incremental() %} where {{ column }} > (select coalesce(max(stored.{{ column }}), 0) from {{ this }} as stored) {% endif %}
    {% endmacro %}
  snapshots/history.yml: |
    snapshots:
      - name: patron_history
        relation: source('ils', 'patrons')
        config: {unique_key: patron_id, strategy: check, check_cols: [branch_code, category]}
  models/loans.sql: |
    {{ config(materialized='incremental', unique_key='loan_id') }}
    with changes as (select * from @ils.loan_log {{ only_new('lsn') }}),
    latest as ({{ last_change('changes', 'loan_id') }})
    select loan_id, copy_id, patron_id, lent_on, returned_on, lsn from latest
  models/charge_ledger.sql: |
    {{ config(materialized='incremental', incremental_strategy='append') }}
    select charge_id, loan_id, amount, posted_at, batch_id from @ils.charges {{ only_new('charge_id') }}
  models/footfall.sql: |
    {{ config(materialized='incremental', unique_key=['branch_code', 'counted_on']) }}
    select branch_code, counted_on, sum(entries) as visitors, max(batch_id) as batch_id
    from @gates.counts
    where counted_on in (select counted_on from @gates.counts {{ only_new('batch_id') }})
    group by branch_code, counted_on
  models/patrons.sql: select patron_id, branch_code, category from @patron_history where dbt_valid_to is null
  models/catalogue.sql: select copy_id, barcode, title from @ils.copies
  models/circulation.sql: |
    {{ config(post_hook="update {{ this }} set patron_id = null where returned_on < date '2025-03-05'") }}
    select loans.loan_id, loans.patron_id, loans.lent_on, loans.returned_on, patrons.category, branches.branch_name
    from @loans as loans
    left join @patrons as patrons on loans.patron_id = patrons.patron_id
    left join @branches as branches on patrons.branch_code = branches.branch_code
  tests/returns_are_recorded.sql: |
    select loan_id from @ils.loan_log where returned_on is not null
    except
    select loan_id from @loans where returned_on is not null
tests:
  loans: {loan_id: [unique], patron_id: [not_null]}
  charge_ledger: {_: [{rows_of: "@ils.charges"}], charge_id: [unique], loan_id: [{to: loans.loan_id}]}
  footfall: {visitors: [{range: [0, 2000]}]}
  patrons: {patron_id: [unique]}
  circulation: {branch_name: [not_null]}
cases:
  A long transaction commits two charges after higher ids have been read:
    steps: ["insert into ils.charges values (112, 41, 3, $day - interval 3 hour, $n, $at), (113, 43, 2, $day - interval 3 hour, $n, $at)"]
    red: charge_ledger
    expect: [{is: charge_ledger only_new / logic configuration / late-rows-behind-watermark wrong-watermark-column, trigger: ils.charges}]
  A manual run overlaps the nightly one, and both append the same charges:
    steps: ["insert into analytics.charge_ledger select charge_id, loan_id, amount, posted_at, batch_id from ils.charges, range(2) where batch_id = $n"]
    red: charge_ledger charge_ledger.charge_id
    expect: [charge_ledger / concurrency / overlapping-runs]
  A commit drops the direction from the macro that picks the last change:
    steps: [{commit: Format the macros, edit: {change_log: [" from {{ relation }} order by {{ key }}, lsn desc", "\n    from {{ relation }}\n    order by {{ key }}, lsn"]}}]
    red: returns_are_recorded
    expect: [loans last_change / logic / code-change rows-dropped wrong-expression]
  A commit makes the shared watermark inclusive, which only the appending model cannot take:
    steps:
      - {commit: Never miss a row at the edge, edit: {change_log: ["}} > (select", "}} >= (select"]}}
      - {commit: Write titles in capitals, edit: {catalogue: [title, upper(title) as title]}}
    red: charge_ledger charge_ledger.charge_id
    expect: [charge_ledger only_new / logic configuration / code-change watermark-overlap missing-unique-key]
  A cleanup by hand opens a closed version of the snapshot again:
    steps: [update analytics.patron_history set dbt_valid_to = null where patron_id = 6]
    red: patrons.patron_id
    expect: [patron_history / data logic configuration / snapshot-damaged]
  A new branch is in the seed's file, but the job does not load seeds:
    flags: --exclude-resource-type seed
    steps:
      - {commit: Add the Westgate branch, edit: {branches: ["HAR,Harbour\n", "HAR,Harbour\nWES,Westgate\n"]}}
      - update ils.patrons set branch_code = 'WES' where patron_id in (27, 28)
      - update ils.loan_log set patron_id = 27 + loan_id % 2 where loan_id in (51, 52)
    red: circulation.branch_name
    expect: [branches / configuration dependency logic / outdated-table]
  A commit renames a column that the model's hook still names:
    record: false
    steps: [{commit: Name the dates alike, edit: {circulation: ["loans.lent_on, loans.returned_on,", "loans.lent_on as loan_date, loans.returned_on as return_date,"]}}]
    red: circulation
    expect: [circulation / logic / hook-failure code-change sql-error]
  A sound commit puts the catalogue under contract, and that day a copy has no barcode:
    steps:
      - update ils.copies set barcode = null where copy_id = 53
      - commit: Put the catalogue under contract
        tests:
          catalogue:
            _: [{set: {config: {contract: {enforced: true}}}}]
            copy_id: [{set: {data_type: integer}}]
            barcode: [{set: {data_type: varchar, constraints: [{type: not_null}]}}]
            title: [{set: {data_type: varchar}}]
    red: catalogue
    expect: [{is: ils.copies / data / null-in-source constraint-violation, trigger: commit}]
  The connector starts to leave unchanged columns out of its updates:
    record: false
    steps: ["update ils.loan_log set copy_id = null, patron_id = null, lent_on = null where op = 'u' and batch_id = $n"]
    red: loans.patron_id
    expect: [ils.loan_log / data / null-in-source]
  The connector skips a stretch of the log, while a door's counter sends its lifetime total:
    steps:
      - delete from ils.loan_log where lsn between 7054 and 7056
      - update gates.counts set entries = 418377 where branch_code = 'EST' and door = 'side' and batch_id = $n
    red: charge_ledger.loan_id footfall.visitors
    expect: [ils.loan_log / data dependency / missing-parent missing-data late-data, gates.counts / data / bad-value-in-source]
