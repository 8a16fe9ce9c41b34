{# Redshift. dbt falls back on the macros for Postgres, so each that does not fit is replaced. #}

{% macro redshift___types() %}
  {#- Its `text` has 256 bytes. #}
  {{ return({'text': 'varchar(max)', 'timestamp': 'timestamp'}) }}
{% endmacro %}

{% macro redshift___describe(subject) %}
  {{ return(dbt_rca._described_by_dbt(subject)) }}
{% endmacro %}

{% macro redshift___prepare_session() %}
{% endmacro %}

{% macro redshift___string_literal(text) -%}
  {{ dbt_rca._backslashed(text) }}
{%- endmacro %}

{% macro redshift___json_string(value) -%}
  {%- set escaped = [value] -%}
  {%- for code, letter in {92: '\\', 34: '"', 10: 'n', 13: 'r', 9: 't'}.items() -%}
    {%- do escaped.append('replace(' ~ escaped[-1] ~ ', chr(' ~ code ~ '), ' ~ dbt_rca._string_literal('\\' ~ letter) ~ ')') -%}
  {%- endfor -%}
  '"' || {{ escaped[-1] }} || '"'
{%- endmacro %}

{% macro redshift___string_agg(value, separator, order_by) -%}
  listagg({{ value }}, {{ separator }}) within group (order by {{ order_by }})
{%- endmacro %}

{% macro redshift___opaque_text(value, type) -%}
  {%- if type in ('boolean', 'bool') -%}
    case {{ value }} when true then 'true' when false then 'false' end
  {%- else -%}
    {{ 'json_serialize(' ~ value ~ ')' if type == 'super' else dbt_rca._text(value) }}
  {%- endif -%}
{%- endmacro %}

{% macro redshift___portable_text(value) -%}
  {#- No function tells a value's type, so it keeps Redshift's own spelling. -#}
  {{ dbt_rca._text(value) }}
{%- endmacro %}

{% macro redshift___md5(text) -%}
  md5({{ text }})
{%- endmacro %}

{% macro redshift___finite(column, value) %}
  {{ 'case when abs(' ~ value ~ ") < cast('Infinity' as double precision) then " ~ value ~ ' end' if column.kind == 'float' else value }}
{% endmacro %}

{% macro redshift___values(name, columns, rows) -%}
  {{ dbt_rca._united(name, columns, rows) }}
{%- endmacro %}

{% macro redshift___plus(value, amount, unit) -%}
  {{ dbt_rca._dateadd(value, amount, unit) }}
{%- endmacro %}

{% macro redshift___shortcut(condition) -%}
  true
{%- endmacro %}

{% macro redshift___qualify(condition) -%}
  qualify {{ condition }}
{%- endmacro %}

{% macro redshift___quantile(value, fraction) -%}
  {% do dbt_rca._not_on_this_engine("This test's baseline", 'allows percentiles in only one order in a select') %}
{%- endmacro %}

{% macro redshift___window_list(value, window) -%}
  {% do dbt_rca._not_on_this_engine('dbt_rca.deduplicate', 'gives listagg no window frame') %}
{%- endmacro %}

{% macro redshift___distinct_lines(text, limit) -%}
  {% do dbt_rca._not_on_this_engine('Merging references', 'cannot sort the parts of a text') %}
{%- endmacro %}
