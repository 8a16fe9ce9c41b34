{# What to cast to for a 'text', 'double', 'timestamp' (no zone) or 'timestamptz'. #}
{% macro _type(kind) %}
  {#- dbt.type_float() has single precision on DuckDB, and Iceberg stores only precision 6. #}
  {{ return(adapter.dispatch('_types', 'dbt_rca')().get(kind) or {
    'double': 'double precision', 'timestamp': 'timestamp(6)', 'timestamptz': 'timestamp with time zone',
  }.get(kind) or dbt.type_string()) }}
{% endmacro %}

{% macro default___types() %}
  {{ return({}) }}
{% endmacro %}

{% macro trino___types() %}
  {{ return({'timestamptz': 'timestamp(6) with time zone'}) }}
{% endmacro %}


{# The engine's names of types that mean something else in standard SQL, with the standard names. #}
{% macro default___type_names() %}
  {{ return({}) }}
{% endmacro %}


{% macro _not_on_this_engine(what, why) %}
  {% if execute %}
    {% do exceptions.raise_compiler_error(what ~ ' does not run on ' ~ target.type ~ ', which ' ~ why ~ '.') %}
  {% endif %}
{% endmacro %}
