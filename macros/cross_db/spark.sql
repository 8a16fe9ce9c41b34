{# Spark SQL, which dbt-databricks inherits. Its `timestamp` is an instant. #}

{% macro spark___type_names() %}
  {{ return({'timestamp': 'timestamptz', 'float': 'real'}) }}
{% endmacro %}

{% macro spark___types() %}
  {{ return({'double': 'double', 'timestamp': 'timestamp_ntz', 'timestamptz': 'timestamp'}) }}
{% endmacro %}

{% macro spark___describe(subject) %}
  {% set found = run_query('describe query select * from ' ~ dbt_rca._described(subject)) %}
  {{ return(zip(found.columns[0].values(), found.columns[1].values()) | list) }}
{% endmacro %}

{% macro spark___exists(relation) %}
  {{ return(dbt_rca._is_in_dbts_cache(relation)) }}
{% endmacro %}

{% macro spark___quote(name) -%}
  `{{ name | replace('`', '``') }}`
{%- endmacro %}

{% macro spark___string_literal(text) -%}
  {#- Spark expands ${name} even between quotes. -#}
  {{ dbt_rca._backslashed(text) | replace('${', '$\\u007B') }}
{%- endmacro %}

{% macro spark___json_string(value) -%}
  regexp_replace(to_json(array({{ value }})), '^.|.$', '')
{%- endmacro %}

{% macro spark___string_agg(value, separator, order_by) -%}
  array_join(array_sort(collect_list(named_struct('place', {{ order_by }}, 'item', {{ value }}))).item, {{ separator }})
{%- endmacro %}

{% macro spark___opaque_text(value, type) -%}
  {{ 'hex' if type == 'binary' else 'to_json' if type.startswith(('array', 'map', 'struct')) else 'string' }}({{ value }})
{%- endmacro %}

{% macro spark___portable_text(value) -%}
  {%- set text, pattern = 'cast(' ~ value ~ ' as string)', "'yyyy-MM-dd HH:mm:ss.SSSSSS'" -%}
  case
    when typeof({{ value }}) = 'timestamp'
      then date_format(convert_timezone('UTC', try_cast({{ text }} as timestamp_ntz)), {{ pattern }})
    when typeof({{ value }}) = 'timestamp_ntz' then date_format(try_cast({{ text }} as timestamp_ntz), {{ pattern }})
    when typeof({{ value }}) in ('float', 'double') or typeof({{ value }}) like 'decimal%' then coalesce(
      format_number(try_cast({{ text }} as decimal(38, 18)), '0.##################'),
      replace(replace(replace(lower({{ text }}), '.0e', 'e'), 'e', 'e+'), 'infinity', 'inf'))
    else {{ text }}
  end
{%- endmacro %}

{% macro spark___to_wall_clock(value, zone) -%}
  convert_timezone({{ dbt_rca._string_literal(zone) }}, cast({{ value }} as timestamp_ntz))
{%- endmacro %}

{% macro spark___truncated(value, unit) -%}
  cast(date_trunc('{{ unit }}', {{ value }}) as timestamp_ntz)
{%- endmacro %}

{% macro spark___epoch_seconds(value) -%}
  (timestampdiff(microsecond, timestamp_ntz '1970-01-01', {{ value }}) / 1e6)
{%- endmacro %}

{% macro spark___days_between(start, end) -%}
  datediff({{ end }}, {{ start }})
{%- endmacro %}

{% macro spark___quantile(value, fraction) -%}
  percentile({{ value }}, {{ fraction }})
{%- endmacro %}

{% macro spark___null_safe_equals(left, right, kind, placeholder) -%}
  {{ left }} <=> {{ right }}
{%- endmacro %}

{% macro spark___shortcut(condition) -%}
  true
{%- endmacro %}

{% macro spark___qualify(condition) -%}
  qualify {{ condition }}
{%- endmacro %}

{% macro spark___any_order() -%}
  order by 1
{%- endmacro %}

{% macro spark___agg_lines(value) -%}
  array_join(collect_set({{ value }}), chr(10))
{%- endmacro %}

{% macro spark___window_list(value, window) -%}
  array_join(collect_list({{ value }}) over ({{ window }}), ',')
{%- endmacro %}

{% macro spark___distinct_lines(text, limit) -%}
  {%- set lines = 'array_distinct(array_remove(split(' ~ text ~ ", chr(10)), ''))" -%}
  {{ return({
    'joined': 'array_join(slice(array_sort(' ~ lines ~ '), 1, ' ~ limit ~ "), ',')",
    'count': 'size(' ~ lines ~ ')',
  }) }}
{%- endmacro %}

{% macro spark___is_outdated(ledger) %}
  {#- The view follows its source's columns by itself, so only the stamp of its filters counts. #}
  {% set stamp = modules.re.search("'rca_[0-9a-f]{16}'", ledger['renewal']).group() %}
  {% do run_query(fromjson(ledger['renewal'])[0]) if not adapter.check_schema_exists(none, ledger['view_schema']) %}
  {{ return(stamp not in run_query(ledger['is_outdated']).columns['information'].values() | join) }}
{% endmacro %}
