{% macro _duplicates(table, keys, compared) %}
with rca_repeated as (
  select {{ dbt_rca._aliases(keys) }}count(*) as rca_rows
  from ({{ dbt_rca._rows(table, keys) }}) rca_all
  {{ dbt_rca._by('group', keys) }}
  having count(*) > 1
),

rca_copies as (
  {{ dbt_rca._rows_with_keys(table, keys, 'rca_repeated', compared) }}
),

rca_compared as (
  select
    {{ dbt_rca._aliases(keys) }}count(*) as rca_rows,
    {{ dbt_rca._names_where(compared, 'min({}) <> max({}) or count({}) not in (0, count(*))') }} as rca_differing_columns
  from (
    select {% for column in compared %}
      {#- As text, since not every engine gives NaN a place in the order. #}
      {{ dbt_rca._text(column.alias) if column.kind == 'float' else dbt_rca._comparable(column, column.alias) }} as {{ column.alias }},
      {%- endfor %}
      {{ keys | join(', ', 'alias') }}
    from rca_copies
  ) rca_comparable
  {{ dbt_rca._by('group', keys) }}
),

rca_failures as (
  select
    *,
    case when rca_differing_columns = '[]' then 'exact_copy' else 'conflicting' end as rca_reason,
    case when rca_differing_columns = '[]'
      then {{ dbt_rca._sentence('{} rows share this key and are exact copies.', dbt_rca._text('rca_rows')) }}
      else {{ dbt_rca._sentence('{} rows share this key and differ in {}.', dbt_rca._text('rca_rows'), dbt_rca._names_in_words('rca_differing_columns')) }}
    end as rca_detail
  from rca_compared
)
{{ dbt_rca._failure_rows(keys, ['rca_differing_columns'], [(table, 'select * from rca_copies')]) }}
{% endmacro %}


{# The columns that say what a row is, and not how it was delivered: copies differ in the latter. #}
{% macro _content_columns(table, left_out) %}
  {% set skipped = (left_out + table.refs) | map(attribute='name') | list %}
  {% for node in dbt_rca._lineage(table.node) %}
    {% set loaded_at = dbt_rca._find_column(table, dbt_rca._declared_loaded_at(node) or '') %}
    {% do skipped.append(loaded_at.name) if loaded_at %}
  {% endfor %}
  {% set compared = [] %}
  {% for column in table.columns if column.name not in skipped and not column.name.lower().startswith(('_', 'rca_')) %}
    {% do compared.append(dict(column, alias='rca_value_' ~ loop.index)) %}
  {% endfor %}
  {{ return(compared) }}
{% endmacro %}
