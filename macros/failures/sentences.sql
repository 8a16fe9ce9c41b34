{# Text for rca_detail that reads the same on every engine. Engines take long to plan it, so it is kept short. #}


{# The template with one SQL expression of a text type in place of each {}. #}
{% macro _sentence(template) -%}
  {%- set parts = [] -%}
  {%- for words in template.split('{}') -%}
    {%- do parts.append(dbt_rca._string_literal(words)) if words -%}
    {%- do parts.append(varargs[loop.index0]) if not loop.last -%}
  {%- endfor -%}
  {{ parts | join(' || ') }}
{%- endmacro %}


{% macro _text(value) -%}
  cast({{ value }} as {{ dbt_rca._type('text') }})
{%- endmacro %}


{% macro _rounded(number, places=0) -%}
  {{ dbt_rca._fixed_point(number, places) }}
{%- endmacro %}


{% macro _percent(fraction) -%}
  {{ dbt_rca._rounded('100 * ' ~ fraction, 1) }} || '%'
{%- endmacro %}


{# "1 row", "2 rows". #}
{% macro _counted(number, noun='row') -%}
  {{ dbt_rca._rounded(number) }} || case {{ number }} when 1 then ' {{ noun }}' else ' {{ noun }}s' end
{%- endmacro %}


{# Seconds, rounded up, in words that the checks' duration arguments accept. #}
{% macro _duration_words(seconds) -%}
  {%- set up_to = 'when ' ~ seconds ~ ' <= ' -%}
  {{ dbt_rca._rounded(
    'ceil(' ~ seconds ~ ' / case ' ~ up_to ~ '119 then 1e0 ' ~ up_to ~ '7140 then 60 ' ~ up_to ~ '255600 then 3600 else 86400 end)'
  ) }} || case when ceil({{ seconds }}) = 1 then ' second' {{ up_to }}119 then ' seconds' {{ up_to }}7140 then ' minutes' {{ up_to }}255600 then ' hours' else ' days' end
{%- endmacro %}


{# A JSON array of the names of the columns for which the template holds, with {} for the alias. #}
{% macro _names_where(columns, template) -%}
  '[' || substring(''
  {%- for column in columns %}
    || case when {{ template | replace('{}', column.alias) }} then {{ dbt_rca._string_literal(',' ~ tojson(column.name)) }} else '' end
  {%- endfor %}, 2) || ']'
{%- endmacro %}


{# What _names_where() gave, as "a, b". #}
{% macro _names_in_words(names) -%}
  replace(substring({{ names }}, 3, length({{ names }}) - 4), '","', ', ')
{%- endmacro %}
