{% macro _as_double(value) -%}
  cast({{ value }} as {{ dbt_rca._type('double') }})
{%- endmacro %}


{# A column's value, or null in place of NaN and infinity. Where the type holds neither, the value as it is. #}
{% macro _finite(column, value=none) %}
  {{ return(adapter.dispatch('_finite', 'dbt_rca')(column, value or column.sql) | trim) }}
{% endmacro %}

{% macro default___finite(column, value) %}
  {{ 'case when abs(' ~ value ~ ') <= 1.7976931348623157e308 then ' ~ value ~ ' end' if column.kind == 'float' else value }}
{% endmacro %}

{% macro duckdb___finite(column, value) %}
  {{ 'case when isfinite(' ~ value ~ ') then ' ~ value ~ ' end' if column.kind == 'float' or dbt_rca._is_time(column) else value }}
{% endmacro %}

{% macro postgres___finite(column, value) %}
  {% if column.kind != 'decimal' %}
    {{ (dbt_rca.duckdb___finite if dbt_rca._is_time(column) else dbt_rca.default___finite)(column, value) }}
  {% elif '(' in column.type %}
    nullif({{ value }}, 'NaN')
  {% else %}
    case when scale({{ value }}) is not null then {{ value }} end
  {% endif %}
{% endmacro %}


{# The exact, interpolated quantile of a group's doubles that are not null. For small groups. #}
{% macro _quantile(value, fraction) -%}
  {{ adapter.dispatch('_quantile', 'dbt_rca')(value, fraction) }}
{%- endmacro %}

{% macro default___quantile(value, fraction) -%}
  percentile_cont({{ fraction }}) within group (order by {{ value }})
{%- endmacro %}

{% macro trino___quantile(value, fraction) -%}
  {#- approx_percentile() would give other verdicts than the other engines. -#}
  transform(
    array[array_sort(filter(array_agg({{ value }}), v -> v is not null))],
    s -> if(cardinality(s) > 0,
      s[cast(floor({{ fraction }} * (cardinality(s) - 1)) as integer) + 1]
        * (1 - {{ fraction }} * (cardinality(s) - 1) % 1)
      + s[cast(ceil({{ fraction }} * (cardinality(s) - 1)) as integer) + 1]
        * ({{ fraction }} * (cardinality(s) - 1) % 1))
  )[1]
{%- endmacro %}


{# A number as text, with that many places. #}
{% macro _fixed_point(number, places) -%}
  {{ adapter.dispatch('_fixed_point', 'dbt_rca')(number, places) }}
{%- endmacro %}

{% macro default___fixed_point(number, places) -%}
  {{ dbt_rca._text('cast(' ~ number ~ ' as decimal(38, ' ~ places ~ '))') }}
{%- endmacro %}
