builds: [4, 6]
config: |
  models:
    vault:
      raw_vault: {+materialized: incremental, +incremental_strategy: append}
      marts: {+materialized: table}
sources:
  crm: {loaded_at_field: load_ts, meta: {rca: {source_ref: [load_file]}}}
  erp: {loaded_at_field: load_ts}
tables:
  crm.customers: >
    select code('C', i) as customer_no, code('Firm ', i) as name, pick(i, ['smb', 'mid', 'enterprise']) as segment,
    moment($day, i) as changed_at, 'customers_$ymd.csv' as load_file, $at as load_ts from ids($n, 6)
    union all select code('C', $n), code('Firm ', $n) || ' Ltd', 'mid', moment($day, -$n), 'customers_$ymd.csv', $at where $n > 1
  crm.signups: >
    select code('C', i) as customer_no, pick(i, ['web', 'fair']) as channel, 'signups_$ymd.csv' as load_file, $at as load_ts
    from ids($n, 6) where i % 3 = 0 and $n > 1 and i < $n * 6
  erp.contracts: >
    select code('K', i) as contract_no, code('C', 1 + rnd(i, 'c', $n * 6)) as customer_no, pick(i, ['DSL', 'FIB', 'MOB']) as product_code,
    (20 + rnd(i, 'f', 60))::decimal(12, 2) as monthly_fee, $day as signed_on, 'contracts_$ymd.csv' as load_file, $at as load_ts from ids($n, 12)
files:
  macros/hash_key.sql: |
    {% macro hash_key(columns) -%}
    md5(concat_ws('||', {% for c in columns %}upper(trim(cast({{ c }} as varchar))){{ ', ' if not loop.last }}{% endfor %}))
    {%- endmacro %}
  seeds/products.csv: "product_code,family,list_fee\nDSL,fixed,40\nFIB,fixed,60\nMOB,mobile,25\n"
  models/stage/stg_customers.sql: |
    select {{ hash_key(['customer_no']) }} as customer_hk, {{ hash_key(['name', 'segment']) }} as hashdiff, c.*
    from @crm.customers c
  models/stage/stg_contracts.sql: |
    select {{ hash_key(['contract_no']) }} as contract_hk, {{ hash_key(['customer_no']) }} as customer_hk, k.*
    from @erp.contracts k
  models/raw_vault/hub_customer.sql: |
    with seen as (
        select customer_hk, customer_no, load_ts, 'crm' as record_source from @stg_customers
    ),
    first_seen as (
        select * from seen
        qualify row_number() over (partition by customer_hk order by load_ts, record_source) = 1
    )
    select * from first_seen
    {% if is_incremental() %} where customer_hk not in (select customer_hk from {{ this }}) {% endif %}
  models/raw_vault/sat_customer.sql: |
    select s.customer_hk, s.hashdiff, s.name, s.segment, s.changed_at, s.load_ts
    from @stg_customers s
    {% if is_incremental() %}
    where not exists (select 1 from {{ this }} t where t.customer_hk = s.customer_hk and t.changed_at = s.changed_at)
    {% endif %}
  models/raw_vault/link_contract.sql: |
    select {{ hash_key(['contract_no', 'customer_no']) }} as link_hk, contract_hk, customer_hk, load_ts
    from @stg_contracts
    {% if is_incremental() %} where load_ts > (select max(load_ts) from {{ this }}) {% endif %}
  models/raw_vault/sat_contract.sql: |
    select contract_hk, product_code, monthly_fee, signed_on, load_ts
    from @stg_contracts
    {% if is_incremental() %} where load_ts > (select max(load_ts) from {{ this }}) {% endif %}
  models/marts/dim_customer.sql: |
    with latest as (
        select * from @sat_customer
        qualify row_number() over (partition by customer_hk order by changed_at desc) = 1
    )
    select h.customer_hk, h.customer_no, s.name, s.segment
    from @hub_customer h
    left join latest s using (customer_hk)
  models/marts/fct_contracts.sql: |
    select l.contract_hk, l.customer_hk, s.monthly_fee, s.signed_on, p.family
    from @link_contract l
    join @sat_contract s using (contract_hk)
    left join @products p on p.product_code = s.product_code
  tests/vault_keeps_every_contract.sql: select contract_no from @stg_contracts k anti join @sat_contract s using (contract_hk)
tests:
  crm.customers: {_: [{set: {description: One row for each change to a customer.}}, {key: [customer_no, changed_at]}]}
  erp.contracts: {_: [{set: {description: One row for each contract. Paper contracts are keyed in up to a week after signing.}}]}
  hub_customer: {customer_hk: [unique, not_null]}
  sat_customer: {_: [{key: [customer_hk, changed_at]}]}
  link_contract: {link_hk: [unique]}
  sat_contract: {_: [{key: [contract_hk]}]}
  dim_customer: {customer_hk: [unique], segment: [not_null, {in: [smb, mid, enterprise]}]}
  fct_contracts: {contract_hk: [unique], customer_hk: [{to: dim_customer.customer_hk}], family: [not_null], monthly_fee: [{range: [1, 500]}]}
cases:
  An older contracts file is loaded again under a retry name, and fails the link and the satellite:
    steps: ["insert into erp.contracts select * replace ('contracts_20250306_retry.csv' as load_file, $at as load_ts) from erp.contracts where load_file = 'contracts_20250306.csv'"]
    red: link_contract.link_hk sat_contract
    expect: [erp.contracts / data / redelivered-batch duplicate-in-source]
  The newest contracts file has its fees in cents, on the day of a harmless commit to the fact:
    steps:
      - update erp.contracts set monthly_fee = monthly_fee * 100 where load_ts = $at
      - {commit: Show the list fee, edit: {fct_contracts: [p.family, "p.family, p.list_fee"]}}
    red: fct_contracts.monthly_fee
    expect: [erp.contracts / data / unit-change bad-value-in-source]
  Two new customers arrive with no segment:
    record: false
    steps: ["update crm.customers set segment = null where customer_no in ('C0038', 'C0041')"]
    red: dim_customer.segment
    expect: [crm.customers / data / null-in-source]
  A commit salts the hash macro, so that the hub takes every customer again:
    from_start: {tests: {hub_customer: {customer_no: [unique]}}}
    steps: [{commit: Prefix hash keys with the tenant, edit: {hash_key: ["'||', ", "'||', 'EU', "]}}]
    red: hub_customer.customer_no vault_keeps_every_contract
    expect: [hash_key stg_customers stg_contracts hub_customer sat_contract / logic configuration / *]
  A commit ranks the satellite by hashdiff too, so that every version is the latest:
    steps: [{commit: Rank satellite rows by content, edit: {dim_customer: [partition by customer_hk, "partition by customer_hk, hashdiff"]}}]
    red: dim_customer.customer_hk
    expect: [dim_customer / logic / code-change wrong-grain join-fan-out]
  The satellite reads by signing date, and a paper contract is keyed in three days later:
    from_start: {edit: {sat_contract: ["load_ts > (select max(load_ts)", "signed_on > (select max(signed_on)"]}}
    steps: ["update erp.contracts set signed_on = $day - 3 where contract_no in ('K0075', 'K0080')"]
    red: vault_keeps_every_contract
    expect: [{is: sat_contract / logic configuration / *, trigger: erp.contracts}]
  The hub does not deduplicate within a load, and a new customer changes twice on its first day:
    record: false
    from_start:
      edit: {hub_customer: ["    qualify row_number() over (partition by customer_hk order by load_ts, record_source) = 1\n", "    where load_ts = (select min(load_ts) from seen s where s.customer_hk = seen.customer_hk)\n"]}
    steps: ["insert into crm.customers select * replace (name || ' plc' as name, changed_at + interval 50 minute as changed_at) from crm.customers where customer_no = 'C0040'"]
    red: hub_customer.customer_hk
    expect: [{is: hub_customer / logic / wrong-grain missing-unique-key, trigger: crm.customers}]
  The ERP renames its fee column:
    steps: [alter table erp.contracts rename monthly_fee to monthly_fee_eur]
    red: sat_contract
    expect: [erp.contracts / data dependency / schema-change]
  A seed edit adds a product twice, while a customer gets a misspelled segment:
    steps:
      - update crm.customers set segment = 'enterprize' where customer_no = 'C0039'
      - {commit: Raise the fibre list fee, edit: {products: ["MOB,", "FIB,fixed,65\nMOB,"]}}
    red: fct_contracts.contract_hk dim_customer.segment
    expect:
      - products / data logic / duplicate-lookup-row duplicate-in-source code-change
      - crm.customers / data / bad-value-in-source
  The day's customer file never comes, so new contracts have no customer:
    steps:
      - delete from crm.customers where load_ts = $at
      - update erp.contracts set customer_no = 'C00' || (37 + rnd(contract_no, 'x', 6)) where contract_no in ('K0074', 'K0078', 'K0083')
    red: fct_contracts.customer_hk
    expect: [crm.customers / data dependency / missing-parent late-data missing-data]
  A sound commit feeds the hub from signups too, and that day a signup has no customer number:
    steps:
      - insert into crm.signups values (null, 'web', 'signups_$ymd.csv', $at)
      - commit: Feed the customer hub from signups
        edit: {hub_customer: ["from @stg_customers", "from @stg_customers\n    union all\n    select {{ hash_key(['customer_no']) }}, customer_no, load_ts, 'web' from @crm.signups"]}
    from_start: {tests: {hub_customer: {customer_no: [not_null]}}}
    red: hub_customer.customer_no
    expect: [{is: crm.signups / data / null-in-source, trigger: commit}]
