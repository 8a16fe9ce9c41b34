{#
  A join condition under which nulls match, and NaN too. `placeholder` is any value of the columns' kind.
  Postgres and Trino cannot hash `is not distinct from`, and would compare every pair of rows.
#}
{% macro _null_safe_equals(left, right, kind, placeholder) -%}
  {{ adapter.dispatch('_null_safe_equals', 'dbt_rca')(left, right, kind, placeholder) }}
{%- endmacro %}

{% macro default___null_safe_equals(left, right, kind, placeholder) -%}
  coalesce({{ left }}, {{ placeholder }}) = coalesce({{ right }}, {{ placeholder }})
  and ({{ left }} is null) = ({{ right }} is null)
{%- endmacro %}

{% macro duckdb___null_safe_equals(left, right, kind, placeholder) -%}
  {{ left }} is not distinct from {{ right }}
{%- endmacro %}

{% macro trino___null_safe_equals(left, right, kind, placeholder) -%}
  {%- if kind == 'float' -%}
    if({{ left }} = {{ left }}, {{ left }}, 0) = if({{ right }} = {{ right }}, {{ right }}, 0) and {{ left }} is not distinct from {{ right }}
  {%- else -%}
    {{ dbt_rca.default___null_safe_equals(left, right, kind, placeholder) }}
  {%- endif -%}
{%- endmacro %}


{# The rows of the query `left` that match no row of `right`. The condition calls them rca_left and rca_right. #}
{% macro _unmatched(left, right, condition) -%}
  select * from ({{ left }}) rca_left {{ adapter.dispatch('_unmatched', 'dbt_rca')(right, condition) }}
{%- endmacro %}

{% macro default___unmatched(right, condition) -%}
  where not exists (select 1 from ({{ right }}) rca_right where {{ condition }})
{%- endmacro %}

{% macro duckdb___unmatched(right, condition) -%}
  {#- DuckDB plans `not exists` with an inequality as two joins and a grouping. -#}
  anti join ({{ right }}) rca_right on {{ condition }}
{%- endmacro %}


{# A condition on a CTE that spares a scan. It must not change the result. #}
{% macro _shortcut(condition) -%}
  {{ adapter.dispatch('_shortcut', 'dbt_rca')(condition) }}
{%- endmacro %}

{% macro default___shortcut(condition) -%}
  {{ condition }}
{%- endmacro %}

{% macro trino___shortcut(condition) -%}
  {#- Trino computes a CTE again for each use. -#}
  true
{%- endmacro %}


{# Ends a select, and keeps the rows for which a window condition holds. If there are rows, it must hold for one. #}
{% macro _qualify(condition) -%}
  {{ adapter.dispatch('_qualify', 'dbt_rca')(condition) }}
{%- endmacro %}

{% macro default___qualify(condition) -%}
  order by case when {{ condition }} then 0 else 1 end fetch first 1 row with ties
{%- endmacro %}

{% macro duckdb___qualify(condition) -%}
  qualify {{ condition }}
{%- endmacro %}


{# After `from`: rows of SQL expressions, as a table of that name. #}
{% macro _values(name, columns, rows) -%}
  {{ adapter.dispatch('_values', 'dbt_rca')(name, columns, rows) }}
{%- endmacro %}

{% macro default___values(name, columns, rows) -%}
  (values {% for row in rows %}({{ row | join(', ') }}){{ ', ' if not loop.last }}{% endfor %}) as {{ name }}({{ columns | join(', ') }})
{%- endmacro %}

{% macro _united(name, columns, rows) -%}
  ({% for row in rows %}select {% for value in row %}{{ value }} as {{ columns[loop.index0] }}{{ ', ' if not loop.last }}{% endfor %}
    {{- ' union all ' if not loop.last }}{% endfor %}) as {{ name }}
{%- endmacro %}


{# Ends the window of a row_number() whose order does not matter. #}
{% macro _any_order() -%}
  {{ adapter.dispatch('_any_order', 'dbt_rca')() }}
{%- endmacro %}

{% macro default___any_order() -%}
{%- endmacro %}
