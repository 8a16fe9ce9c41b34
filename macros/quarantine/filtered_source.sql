{#
  What source() gives, less the rows that `dbt-rca quarantine` holds. dbt ignores a package's own
  `source` macro, so the root project calls this one from a macro of that name.

  A source with held rows has a ledger in the warehouse. dbt-rca writes into it all the SQL that
  keeps the filtered view up to date. The names are those of python/dbt_rca/domain/holds.py.
#}
{% macro filtered_source(source_name, table_name) %}
  {% set relation = builtins.source(source_name, table_name) %}
  {% set ledger = dbt_rca._ledger_of(relation) if dbt_rca._can_hold() %}
  {% if not ledger %}
    {{ return(relation) }}
  {% endif %}
  {% if dbt_rca._is_outdated(ledger) %}
    {% do dbt_rca._renew_view(ledger) %}
  {% endif %}
  {#- Only the schema changes, so `orders.id`, --empty and a microbatch's filter all still work. #}
  {% set view = relation.replace_path(database=target.get('database'), schema=ledger['view_schema']) %}
  {% set view = view.quote(database=true, schema=true) %}
  {{ return(view.replace(external=none) if view.external else view) }}
{% endmacro %}


{% macro _can_hold() %}
  {{ return(
    execute
    and target.type in ('duckdb', 'postgres', 'trino', 'spark')
    and not (model and model.get('resource_type') == 'unit_test')
    and invocation_args_dict.get('introspect') is not sameas false
  ) }}
{% endmacro %}


{% macro _ledger_of(relation) %}
  {% set key = local_md5(relation.render() | replace('"', '') | lower)[:8] %}
  {% set found = adapter.get_relation(target.get('database'), dbt_rca._beside_target('holds'), 'held_' ~ key) %}
  {% if found is none %}
    {{ return(none) }}
  {% endif %}
  {% set ledger = run_query('select version, view_schema, is_outdated, renewal from ' ~ found).rows[0] %}
  {% if ledger['version'] != 1 %}
    {% do exceptions.raise_compiler_error(
      'A later dbt-rca holds rows of ' ~ relation.render() ~ '. Upgrade the dbt_rca package.') %}
  {% endif %}
  {{ return(ledger) }}
{% endmacro %}


{% macro _is_outdated(ledger) %}
  {{ return(adapter.dispatch('_is_outdated', 'dbt_rca')(ledger)) }}
{% endmacro %}

{% macro default___is_outdated(ledger) %}
  {{ return(run_query(ledger['is_outdated']).rows | length > 0) }}
{% endmacro %}


{% macro _beside_target(suffix) %}
  {{ return((target.schema | lower)[:48] ~ '_rca_' ~ suffix) }}
{% endmacro %}


{#
  After a loader has dropped the source or added a column. Threads that replace one view at once
  would conflict, so the first does it while the others wait. `graph` is all that they share.
#}
{% macro _renew_view(ledger) %}
  {% set own = [] %}
  {% set done = graph.setdefault('dbt_rca ' ~ invocation_id ~ ledger['view_schema'], own) %}
  {% for _ in range(0 if done is sameas own else 500) if not done %}
    {% do run_query('select 1') %}
  {% endfor %}
  {% if done is sameas own or dbt_rca._is_outdated(ledger) %}
    {% for statement in fromjson(ledger['renewal']) %}
      {% do run_query(statement) %}
    {% endfor %}
  {% endif %}
  {% do done.append(true) %}
{% endmacro %}
