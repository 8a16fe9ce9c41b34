{# `updated_at` is a list of one column, or of none. #}
{% macro _snapshot_key(table, keys, updated_at) %}
  {%- set null_key = '(' ~ keys | join(' is null or ', 'alias') ~ ' is null)' %}
  {%- set null_names = dbt_rca._names_in_words('rca_null_columns') %}
  {%- set rows = dbt_rca._counted('rca_rows') %}
  {%- set odd_key, odd_time = ['false'], dbt_rca._is_not_finite(updated_at[0], 'rca_updated_at') if updated_at else 'false' %}
  {%- for key in keys if key.kind == 'float' %}
    {%- do odd_key.append(dbt_rca._is_not_finite(key, key.alias)) %}
  {%- endfor %}
  {%- set odd_key = odd_key | join(' or ') %}
with rca_suspects as (
  select {{ keys | join(', ', 'alias') }}
  from ({{ dbt_rca._rows(table, keys + updated_at) }}) rca_all
  {{ dbt_rca._by('group', keys) }}
  having count(*) > 1 or {{ null_key }} or {{ odd_key }}
    {{ 'or count(' ~ dbt_rca._finite(updated_at[0], 'rca_updated_at') ~ ') = 0' if updated_at }}
),

rca_faults as (
  select *
  from (
    select *, count(*) over ({{ dbt_rca._by('partition', keys) }}) as rca_copies
    from ({{ dbt_rca._rows_with_keys(table, keys, 'rca_suspects', updated_at) }}) rca_suspect_rows
  ) rca_counted
  {{ dbt_rca._join_each('rca_reason', ['duplicate_key', 'null_key', 'null_updated_at', 'not_finite']) }}
  where case rca_reason
    when 'duplicate_key' then rca_copies > 1 and not {{ null_key }}
    when 'null_key' then {{ null_key }}
    when 'not_finite' then {{ odd_key }} or {{ odd_time }}
    else {{ 'rca_updated_at is null' if updated_at else 'false' }}
  end
),

rca_failures as (
  select
    *,
    case rca_reason
      when 'duplicate_key' then {{ dbt_rca._sentence('{} share this key, so the snapshot would keep several current rows.', rows) }}
      when 'null_key' then {{ dbt_rca._sentence('Nulls in {} keep the snapshot from matching {} with earlier versions.', null_names, rows) }}
      when 'not_finite' then {{ dbt_rca._sentence('NaN or infinity keeps the snapshot from seeing changes to {}.', rows) }}
      else {{ dbt_rca._sentence('Nulls in {} keep the snapshot from seeing changes to {}.', null_names, rows) }}
    end as rca_detail
  from (
    select
      {{ dbt_rca._aliases(keys) }}rca_reason, count(*) as rca_rows,
      {{ dbt_rca._names_where(keys + updated_at, 'count({}) = 0') }} as rca_null_columns
    from rca_faults
    {{ dbt_rca._by('group', keys, 'rca_reason') }}
  ) rca_grouped
)
{{ dbt_rca._failure_rows(
  keys, ['rca_null_columns'], [(table, 'select * from rca_faults')], ['rca_reason'],
  [dbt_rca._feeds_hard_deletes(table.node) and not config.get('where') and dict(
    dbt_rca._no_rows(table),
    rca_null_columns="'[]'", rca_detail="'The table has no rows, so the snapshot would take every row for deleted.'",
  )]
) }}
{% endmacro %}


{% macro _feeds_hard_deletes(node) %}
  {% for snapshot in graph.nodes.values() | selectattr('resource_type', 'eq', 'snapshot')
    if (snapshot.config.get('invalidate_hard_deletes') or snapshot.config.get('hard_deletes') in ('invalidate', 'new_record'))
    and node.unique_id in dbt_rca._lineage(snapshot) | map(attribute='unique_id')
  %}
    {{ return(true) }}
  {% endfor %}
  {{ return(false) }}
{% endmacro %}
