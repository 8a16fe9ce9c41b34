{#
  dbt-spark merges and takes snapshots only in Delta, Iceberg or Hudi, whose jars PyPI lacks.
  These overwrite a Parquet table with the rows that those would leave.
#}
{% macro overwritten(target, query) %}
  {% do run_query('drop table if exists ' ~ target ~ '__next') %}
  {% do run_query('create table ' ~ target ~ '__next as ' ~ query) %}
  {{ return('insert overwrite table ' ~ target ~ ' select * from ' ~ target ~ '__next') }}
{% endmacro %}

{% macro dbt_spark_validate_get_incremental_strategy(strategy, file_format) %}
  {{ return(strategy) }}
{% endmacro %}

{% macro dbt_spark_get_incremental_sql(strategy, source, target, existing, key, predicates) %}
  {% if strategy == 'append' %}
    {{ return(get_insert_into_sql(source, target)) }}
  {% endif %}
  {% set merged %}
    select * from {{ target }} t anti join {{ source }} s on true
    {%- for name in ([key] if key is string else key) %} and t.{{ name }} = s.{{ name }}{% endfor %}
    union all select * from {{ source }}
  {% endset %}
  {{ return(overwritten(target, merged)) }}
{% endmacro %}

{% materialization snapshot, adapter='spark' %}
  {% set exists, target = get_or_create_relation(none, model.schema, model.alias, 'table') %}
  {% set strategy = strategy_dispatch(config.get('strategy'))(
    model, 'snapshotted_data', 'source_data', model.config, exists) %}
  {% if exists %}
    {% set staged = '(' ~ snapshot_staging_table(strategy, sql, target) ~ ')' %}
    {% set names = adapter.get_columns_in_relation(target) | map(attribute='name') | list %}
    {% set merged %}
      with s as {{ staged }}
      select {% for name in names %}{{ ', ' if not loop.first }}
        {{- 'coalesce(t.dbt_valid_to, s.dbt_valid_to) as dbt_valid_to' if name == 'dbt_valid_to' else 't.' ~ name }}{% endfor %}
      from {{ target }} t left join s on s.dbt_scd_id = t.dbt_scd_id and s.dbt_change_type <> 'insert'
      union all select {{ names | join(', ') }} from s where dbt_change_type = 'insert'
    {% endset %}
  {% endif %}
  {% set final = overwritten(target, merged) if exists
    else create_table_as(false, target, build_snapshot_table(strategy, sql)) %}
  {% call statement('main') %}{{ final }}{% endcall %}
  {{ return({'relations': [target]}) }}
{% endmaterialization %}
