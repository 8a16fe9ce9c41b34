{#
  The usual rate is the median of the last 28 days, or of the same weekday if that is higher. For
  other periods it is that of 2 weeks of hours, 8 weeks or 8 months. A jump must be more than chance.
  Unless it is named, a column that starts with _, dbt_ or rca_ may never have had a value.
#}
{% test null_rate(
  model, columns=none, timestamp_column=none, period=none, group_by=none, max_increase=0.05,
  max_rate=none, exclude_dates=none, timezone=none, source_ref=none, column_name=none
) %}
  {% if execute %}
    {% set table = dbt_rca._tested_table('null_rate', model, source_ref, timezone) %}
    {% set timestamp = dbt_rca._timestamp_or_declared(table, timestamp_column) %}
    {% if timestamp is none and max_rate is none %}
      {% do dbt_rca._reject(table.test, 'timestamp_column', 'is required, since ' ~ table.node.name
        ~ ' declares no loaded_at_field. Give it, or give `max_rate` to judge the whole table.') %}
    {% endif %}
    {#- No columns are known while `dbt compile` looks at a table that is not built yet. #}
    {% set names = columns or column_name or table.columns | map(attribute='name') | list or 'unknown_column' %}
    {% set spare = [] %}
    {% for column in table.columns if column.name.lower().startswith(('_', 'dbt_', 'rca_')) and not (columns or column_name) %}
      {% do spare.append(column) %}
    {% endfor %}
    {{ dbt_rca._null_rate(
      table,
      groups=dbt_rca._columns(table, 'group_by', group_by),
      periods=dbt_rca._measured_periods(table, timestamp, period, exclude_dates),
      columns=dbt_rca._columns(table, 'columns', names, alias='rca_value'),
      optional=spare,
      max_increase=dbt_rca._number(table, 'max_increase', max_increase, at_most=1),
      max_rate=dbt_rca._number(table, 'max_rate', max_rate, at_most=1),
    ) }}
  {% endif %}
{% endtest %}
