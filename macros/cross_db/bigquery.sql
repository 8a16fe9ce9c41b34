{# BigQuery. Its `timestamp` is an instant, and its `datetime` a wall clock. #}

{% macro bigquery___type_names() %}
  {{ return({
    'timestamp': 'timestamptz', 'bignumeric': 'decimal', 'float': 'double', 'int': 'bigint', 'integer': 'bigint',
  }) }}
{% endmacro %}

{% macro bigquery___types() %}
  {{ return({'double': 'float64', 'timestamp': 'datetime', 'timestamptz': 'timestamp'}) }}
{% endmacro %}

{% macro bigquery___describe(subject) %}
  {{ return(dbt_rca._described_by_dbt(subject)) }}
{% endmacro %}

{% macro bigquery___exists(relation) %}
  {{ return(dbt_rca._is_in_dbts_cache(relation)) }}
{% endmacro %}

{% macro bigquery___string_literal(text) -%}
  {{ dbt_rca._backslashed(text) }}
{%- endmacro %}

{% macro bigquery___json_string(value) -%}
  to_json_string({{ value }})
{%- endmacro %}

{% macro bigquery___opaque_text(value, type) -%}
  {{ 'to_hex' if type.startswith('bytes') else 'to_json_string' }}({{ value }})
{%- endmacro %}

{% macro bigquery___fixed_point(number, places) -%}
  format('%.{{ places }}f', round(cast({{ number }} as bignumeric), {{ places }}))
{%- endmacro %}

{% macro bigquery___portable_text(value) -%}
  {%- set text, pattern = 'cast(' ~ value ~ ' as string)', "'%F %H:%M:%E6S'" -%}
  case typeof({{ value }})
    when 'TIMESTAMP' then format_timestamp({{ pattern }}, safe_cast({{ text }} as timestamp), 'UTC')
    when 'DATETIME' then format_datetime({{ pattern }}, safe_cast({{ text }} as datetime))
    when 'FLOAT64' then coalesce(cast(round(safe_cast({{ text }} as bignumeric), 18) as string), {{ text }})
    else {{ text }}
  end
{%- endmacro %}

{% macro bigquery___values(name, columns, rows) -%}
  {{ dbt_rca._united(name, columns, rows) }}
{%- endmacro %}

{% macro bigquery___early_date(text) -%}
  '{{ text }}'
{%- endmacro %}

{% macro bigquery___to_wall_clock(value, zone) -%}
  datetime({{ value }}, {{ dbt_rca._string_literal(zone) }})
{%- endmacro %}

{% macro bigquery___truncated(value, unit) -%}
  datetime_trunc({{ value }}, {{ 'isoweek' if unit == 'week' else unit }})
{%- endmacro %}

{% macro bigquery___epoch_seconds(value) -%}
  (unix_micros(cast({{ value }} as timestamp)) / 1e6)
{%- endmacro %}

{% macro bigquery___days_between(start, end) -%}
  date_diff({{ end }}, {{ start }}, day)
{%- endmacro %}

{% macro bigquery___quantile(value, fraction) -%}
  {#- percentile_cont() is only a window function here. -#}
  {%- set sorted = 'array_agg(' ~ value ~ ' ignore nulls order by ' ~ value ~ ')' -%}
  {%- set place = '(' ~ fraction ~ ' * (count(' ~ value ~ ') - 1))' -%}
  ({{ sorted }}[safe_offset(cast(floor{{ place }} as int64))] * (1 - {{ place }} + floor{{ place }})
    + {{ sorted }}[safe_offset(cast(ceil{{ place }} as int64))] * ({{ place }} - floor{{ place }}))
{%- endmacro %}

{% macro bigquery___shortcut(condition) -%}
  {#- It would bill the CTE's scan again. -#}
  true
{%- endmacro %}

{% macro bigquery___qualify(condition) -%}
  qualify {{ condition }}
{%- endmacro %}

{% macro bigquery___agg_lines(value) -%}
  {% do dbt_rca._not_on_this_engine('dbt_rca.collect_refs', 'lets no subquery take an aggregate apart') %}
{%- endmacro %}

{% macro bigquery___distinct_lines(text, limit) -%}
  {%- set lines = 'from unnest(split(' ~ text ~ ", chr(10))) as rca_line where rca_line <> '')" -%}
  {{ return({
    'joined': "(select string_agg(distinct rca_line, ',' order by rca_line limit " ~ limit ~ ') ' ~ lines,
    'count': '(select count(distinct rca_line) ' ~ lines,
  }) }}
{%- endmacro %}
