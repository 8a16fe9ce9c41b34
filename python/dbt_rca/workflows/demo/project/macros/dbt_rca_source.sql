{% macro source(source_name, table_name) %}{{ return(dbt_rca.filtered_source(source_name, table_name)) }}{% endmacro %}
