{% test row_count(
  model, timestamp_column=none, period=none, min_rows=none, group_by=none, method='robust',
  sigmas=3, min_change=none, exclude_dates=none, timezone=none, source_ref=none, column_name=none
) %}
  {% if execute %}
    {% set table = dbt_rca._tested_table('row_count', model, source_ref, timezone) %}
    {% set method = dbt_rca._choice(table, 'method', method, ['robust', 'stddev']) %}
    {% set groups = dbt_rca._columns(table, 'group_by', group_by) %}
    {% set timestamp_column = timestamp_column or column_name %}
    {% set timestamp = dbt_rca._column(table, 'timestamp_column', timestamp_column, 'time') if timestamp_column else none %}
    {% set periods = dbt_rca._periods(table, timestamp, period, dbt_rca._long_history(), exclude_dates) %}
    {% set default_change = 0 if method == 'stddev' else 0.2 %}
    {{ dbt_rca._row_count(
      table, groups, periods, method,
      sigmas=dbt_rca._number(table, 'sigmas', sigmas),
      min_change=dbt_rca._number(table, 'min_change', default_change if min_change is none else min_change, at_most=1),
      min_rows=dbt_rca._number(table, 'min_rows', min_rows),
    ) }}
  {% endif %}
{% endtest %}
