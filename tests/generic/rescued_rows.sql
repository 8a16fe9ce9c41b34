{% test rescued_rows(
  model, rescued_column=none, max_rate=0, group_by=none, timestamp_column=none, window=none,
  timezone=none, source_ref=none, column_name=none
) %}
  {% if execute %}
    {% set table = dbt_rca._tested_table('rescued_rows', model, source_ref, timezone) %}
    {% set usual_names = [] %}
    {% for name in ['_corrupt_record', '_rescued_data'] if dbt_rca._find_column(table, name) %}
      {% do usual_names.append(name) %}
    {% endfor %}
    {% do dbt_rca._needs(table, 'timestamp_column', timestamp_column, 'window', window) %}
    {% set timestamp = dbt_rca._timestamp_or_declared(table, timestamp_column) if window is not none else none %}
    {% do dbt_rca._needs(table, 'window', window, 'timestamp_column', timestamp) %}
    {{ dbt_rca._rescued_rows(
      table,
      groups=dbt_rca._columns(table, 'group_by', group_by),
      columns=dbt_rca._columns(table, 'rescued_column', rescued_column or column_name or usual_names or '_rescued_data'),
      max_rate=dbt_rca._number(table, 'max_rate', max_rate, at_most=1),
      periods=dbt_rca._periods(table, timestamp, none, 0),
      since=timestamp and table.now - dbt_rca._duration(table, 'window', window),
    ) }}
  {% endif %}
{% endtest %}
