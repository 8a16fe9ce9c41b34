{#
  The columns of a relation or of a query (text), as [{name, type}], without reading a row.
  adapter.get_columns_in_relation() knows no queries, external files or materialized views.
#}
{% macro _describe(subject) %}
  {% set columns = [] %}
  {% for name, type in adapter.dispatch('_describe', 'dbt_rca')(subject) %}
    {% do columns.append({'name': name, 'type': type | lower}) %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}

{% macro default___describe(subject, type_of='typeof') %}
  {% set no_rows = 'select * from ' ~ dbt_rca._described(subject) ~ ' limit 0' %}
  {% set names = run_query(no_rows).column_names %}
  {% set types %}
    select
    {%- for name in names %}
      cast({{ type_of }}(no_rows.{{ dbt_rca._quote(name) }}) as {{ dbt_rca._type('text') }}) as type_{{ loop.index }}
      {{- ',' if not loop.last }}
    {%- endfor %}
    from (select 1 as one) one_row
    left join ({{ no_rows }}) no_rows on true
  {% endset %}
  {{ return(zip(names, run_query(types).rows[0]) | list) }}
{% endmacro %}

{% macro duckdb___describe(subject) %}
  {{ return(run_query(
    'select column_name, column_type from (describe select * from ' ~ dbt_rca._described(subject) ~ ')'
  ).rows) }}
{% endmacro %}

{% macro postgres___describe(subject) %}
  {% if subject is string %}
    {{ return(dbt_rca.default___describe(subject, 'pg_typeof')) }}
  {% endif %}
  {% set columns %}
    select attname, format_type(coalesce(nullif(typbasetype, 0), atttypid), greatest(atttypmod, typtypmod))
    from pg_attribute
    join pg_type on pg_type.oid = atttypid
    where attrelid = {{ dbt_rca._string_literal(subject.render()) }}::regclass and attnum > 0 and not attisdropped
    order by attnum
  {% endset %}
  {{ return(run_query(columns).rows) }}
{% endmacro %}

{% macro _described_by_dbt(subject) %}
  {% set columns = [] %}
  {% if subject is string %}
    {% for column in adapter.get_column_schema_from_query('select * from ' ~ dbt_rca._described(subject) ~ ' limit 0') %}
      {% do columns.append([column.name, column.dtype]) %}
    {% endfor %}
  {% else %}
    {% for column in adapter.get_columns_in_relation(subject) %}
      {% do columns.append([column.name, column.data_type]) %}
    {% endfor %}
  {% endif %}
  {{ return(columns) }}
{% endmacro %}

{% macro _described(subject) -%}
  {{ '(' ~ subject ~ ') described' if subject is string else subject }}
{%- endmacro %}


{% macro _quote(name) -%}
  {{ adapter.dispatch('_quote', 'dbt_rca')(name) }}
{%- endmacro %}

{% macro default___quote(name) -%}
  {{ adapter.quote(name | replace('"', '""')) }}
{%- endmacro %}


{% macro _exists(relation) %}
  {{ return(adapter.dispatch('_exists', 'dbt_rca')(relation)) }}
{% endmacro %}

{# adapter.get_relation() raises for a name in another letter case. #}
{% macro default___exists(relation) %}
  {% set names = dbt.list_relations_without_caching(relation.without_identifier()).columns[1].values() %}
  {{ return(relation.identifier | lower in names | map('lower') | list) }}
{% endmacro %}

{% macro _is_in_dbts_cache(relation) %}
  {{ return(adapter.get_relation(relation.database, relation.schema, relation.identifier) is not none) }}
{% endmacro %}
