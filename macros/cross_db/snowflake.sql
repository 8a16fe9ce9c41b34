{# Snowflake. Every integer type is number(38,0), and every float a double. #}

{% macro snowflake___type_names() %}
  {% set names = dict.fromkeys(['int', 'integer', 'bigint', 'smallint', 'tinyint', 'byteint', 'fixed'], 'decimal') %}
  {{ return(dict(names, float='double', float4='double', real='double')) }}
{% endmacro %}

{% macro snowflake___types() %}
  {{ return({'double': 'double', 'timestamp': 'timestamp_ntz', 'timestamptz': 'timestamp_tz'}) }}
{% endmacro %}

{% macro snowflake___describe(subject) %}
  {{ return(dbt_rca._described_by_dbt(subject)) }}
{% endmacro %}

{% macro snowflake___exists(relation) %}
  {{ return(dbt_rca._is_in_dbts_cache(relation)) }}
{% endmacro %}

{% macro snowflake___string_literal(text) -%}
  {{ dbt_rca._backslashed(text) }}
{%- endmacro %}

{% macro snowflake___json_string(value) -%}
  to_json(to_variant({{ value }}))
{%- endmacro %}

{% macro snowflake___string_agg(value, separator, order_by) -%}
  listagg({{ value }}, {{ separator }}) within group (order by {{ order_by }})
{%- endmacro %}

{% macro snowflake___portable_text(value) -%}
  {%- set any, pattern = 'to_variant(' ~ value ~ ')', "'YYYY-MM-DD HH24:MI:SS.FF6'" -%}
  {%- set text = 'cast(' ~ value ~ ' as varchar)' -%}
  case
    when typeof({{ any }}) in ('TIMESTAMP_TZ', 'TIMESTAMP_LTZ')
      then to_char(cast(convert_timezone('UTC', cast({{ any }} as timestamp_tz)) as timestamp_ntz), {{ pattern }})
    when typeof({{ any }}) = 'TIMESTAMP_NTZ' then to_char(cast({{ any }} as timestamp_ntz), {{ pattern }})
    when typeof({{ any }}) in ('INTEGER', 'DECIMAL', 'DOUBLE') and {{ text }} not like '%e%'
      then {{ dbt_rca._without_trailing_zeros(text) }}
    else {{ text }}
  end
{%- endmacro %}

{% macro snowflake___to_wall_clock(value, zone) -%}
  cast(convert_timezone({{ dbt_rca._string_literal(zone) }}, {{ value }}) as timestamp_ntz)
{%- endmacro %}

{% macro snowflake___truncated(value, unit) -%}
  {#- The session's week_start would move a week. -#}
  {%- set day = "date_trunc('day', " ~ value ~ ')' -%}
  {{ 'dateadd(day, 1 - dayofweekiso(' ~ value ~ '), ' ~ day ~ ')' if unit == 'week' else dbt_rca.default___truncated(value, unit) }}
{%- endmacro %}

{% macro snowflake___plus(value, amount, unit) -%}
  {{ dbt_rca._dateadd(value, amount, unit) }}
{%- endmacro %}

{% macro snowflake___epoch_seconds(value) -%}
  (cast(date_part(epoch_microsecond, {{ value }}) as double) / 1e6)
{%- endmacro %}

{% macro snowflake___days_between(start, end) -%}
  datediff(day, {{ start }}, {{ end }})
{%- endmacro %}

{% macro snowflake___shortcut(condition) -%}
  true
{%- endmacro %}

{% macro snowflake___qualify(condition) -%}
  qualify {{ condition }}
{%- endmacro %}

{% macro snowflake___any_order() -%}
  order by 1
{%- endmacro %}

{% macro snowflake___agg_lines(value) -%}
  listagg(distinct {{ value }}, chr(10))
{%- endmacro %}

{% macro snowflake___window_list(value, window) -%}
  array_to_string(array_agg({{ value }}) over ({{ window }}), ',')
{%- endmacro %}

{% macro snowflake___distinct_lines(text, limit) -%}
  {%- set lines = 'array_distinct(array_remove(split(' ~ text ~ ", chr(10)), to_variant('')))" -%}
  {{ return({
    'joined': 'array_to_string(array_slice(array_sort(' ~ lines ~ '), 0, ' ~ limit ~ "), ',')",
    'count': 'array_size(' ~ lines ~ ')',
  }) }}
{%- endmacro %}
