{# Runs before a test, in its transaction. It must not change the result. #}
{% macro _prepare_session() %}
  {% do adapter.dispatch('_prepare_session', 'dbt_rca')() %}
{% endmacro %}

{% macro default___prepare_session() %}
{% endmacro %}

{% macro postgres___prepare_session() %}
  {#- Postgres would spend seconds on compiling the parts of a test that run only when it fails. #}
  {% do run_query("select set_config(name, 'off', true) from pg_settings where name = 'jit'") %}
{% endmacro %}
