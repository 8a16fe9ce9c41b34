{% macro _string_literal(text) -%}
  {{ adapter.dispatch('_string_literal', 'dbt_rca')(text | string) }}
{%- endmacro %}

{% macro default___string_literal(text) -%}
  '{{ dbt.escape_single_quotes(text) }}'
{%- endmacro %}

{# For engines on which a backslash escapes. #}
{% macro _backslashed(text) -%}
  '{{ text | replace('\\', '\\\\') | replace("'", "\\'") | replace('\n', '\\n') | replace('\r', '\\r') }}'
{%- endmacro %}


{# A text expression as a JSON value: quoted and escaped, or the word null. #}
{% macro _json_string(value) -%}
  coalesce({{ adapter.dispatch('_json_string', 'dbt_rca')(value) }}, 'null')
{%- endmacro %}

{% macro default___json_string(value) -%}
  cast(to_json({{ value }}) as {{ dbt_rca._type('text') }})
{%- endmacro %}

{% macro trino___json_string(value) -%}
  json_format(cast({{ value }} as json))
{%- endmacro %}


{# The aggregate of a group's values that are not null, in order. #}
{% macro _string_agg(value, separator, order_by) -%}
  {{ adapter.dispatch('_string_agg', 'dbt_rca')(value, dbt_rca._string_literal(separator), order_by) }}
{%- endmacro %}

{% macro default___string_agg(value, separator, order_by) -%}
  string_agg({{ value }}, {{ separator }} order by {{ order_by }})
{%- endmacro %}

{% macro trino___string_agg(value, separator, order_by) -%}
  array_join(array_agg({{ value }} order by {{ order_by }}), {{ separator }})
{%- endmacro %}


{# A value of a type that is no plain scalar (array, struct, JSON, bytes) as text. #}
{% macro _opaque_text(value, type) -%}
  {{ adapter.dispatch('_opaque_text', 'dbt_rca')(value, type) }}
{%- endmacro %}

{% macro default___opaque_text(value, type) -%}
  cast({{ value }} as {{ dbt_rca._type('text') }})
{%- endmacro %}

{% macro trino___opaque_text(value, type) -%}
  {%- if type == 'varbinary' -%}
    to_hex({{ value }})
  {%- elif type.startswith(('json', 'array', 'map', 'row')) -%}
    json_format(cast({{ value }} as json))
  {%- else -%}
    cast({{ value }} as varchar)
  {%- endif -%}
{%- endmacro %}


{# In hexadecimal digits. #}
{% macro _md5(text) -%}
  {{ adapter.dispatch('_md5', 'dbt_rca')(text) }}
{%- endmacro %}

{% macro default___md5(text) -%}
  {{ dbt.hash(text) }}
{%- endmacro %}
