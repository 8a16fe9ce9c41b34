{#
  A unit change is a factor of 10, 60, 100, 1,000, 3,600, a million or a billion, either way. A time
  column is measured from each row's timestamp_column, and that column itself by its time of day.
  Where new categories are normal, only a frequent one is reported. Floats over 1e30 count as not
  finite, and such values pass if every period has as many.
#}
{% test distribution(
  model, columns=none, timestamp_column=none, period=none, group_by=none, categorical_columns=none,
  max_shift=0.5, max_share_change=0.1, exclude_dates=none, timezone=none, source_ref=none, column_name=none
) %}
  {% if execute %}
    {% set table = dbt_rca._tested_table('distribution', model, source_ref, timezone) %}
    {% set timestamp = dbt_rca._timestamp_or_declared(table, timestamp_column)
      or dbt_rca._column(table, 'timestamp_column', none) %}
    {% set categorical = dbt_rca._columns(table, 'categorical_columns', categorical_columns) | map(attribute='name') | list %}
    {% set names = dbt_rca._as_list(columns or column_name) + categorical %}
    {{ dbt_rca._distribution(
      table,
      groups=dbt_rca._columns(table, 'group_by', group_by),
      periods=dbt_rca._measured_periods(table, timestamp, period, exclude_dates),
      columns=dbt_rca._columns(table, 'columns', names, alias='rca_value', required=true),
      categorical=categorical,
      max_shift=dbt_rca._number(table, 'max_shift', max_shift),
      max_share_change=dbt_rca._number(table, 'max_share_change', max_share_change, at_most=1),
    ) }}
  {% endif %}
{% endtest %}
