{#
  An MD5 of the columns that is equal on every engine. It hashes `name="value";` for each column
  that is not null, in order of name, so a hash survives reordered columns and new, empty ones.
#}
{% macro row_hash(columns) -%}
  {%- set fields -%}
    {%- for name, value in dbt_rca._named_values('row_hash', 'columns', columns) | dictsort %}
      {% if not loop.first %}|| {% endif %}coalesce({{ dbt_rca._string_literal(name | lower ~ '="') }}
        || replace({{ dbt_rca._portable_text(value) }}, '"', '""') || '";', '')
    {%- endfor -%}
  {%- endset -%}
  {{ dbt_rca._md5(fields) }}
{%- endmacro %}
