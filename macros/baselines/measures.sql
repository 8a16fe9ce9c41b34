{# Baselines for what is measured on the rows of each period: rates, means and shares. #}


{% macro _measured_periods(table, timestamp, period, exclude_dates) %}
  {% set periods = dbt_rca._periods(table, timestamp, period, {'hour': 336, 'day': 28, 'week': 8, 'month': 8}, exclude_dates) %}
  {{ return(periods and dict(periods, min_history={'hour': 24, 'day': 7}.get(periods.unit, 4))) }}
{% endmacro %}


{#
  rca_cells: a row for each group and period that has rows, with rca_n and `aggregates` ({name: SQL}
  over the aliases of `columns`). The newest complete period with rows is judged, so that no load goes
  unseen: it is in rca_period_start on every row, and has rca_age 0. The running period, excluded ones
  and `undated` rows have no age. Without periods, the whole table has age 0.
#}
{% macro _cells(table, groups, periods, columns, aggregates, undated=false) %}
  {%- set window = dbt_rca._between(table, periods.column, periods.since, periods.until, undated) if periods else table %}
  {%- set counts = 'rca_age >= 0' ~ (' and ' ~ dbt_rca._is_included(periods) if periods and periods.excluded else '') %}
rca_cells as (
  select
    {{ dbt_rca._aliases(groups) }}{% for name in aggregates %}{{ name }}, {% endfor %}rca_n, rca_age as rca_own_age,
    max(case when {{ counts }} then rca_period_start end) over () as rca_period_start,
    case when {{ counts }} then rca_age - min(case when {{ counts }} then rca_age end) over () end as rca_age
  from (
    select
      {{ dbt_rca._aliases(groups) }}
      {%- for name, aggregate in aggregates.items() %}{{ aggregate }} as {{ name }}, {% endfor %}
      count(*) as rca_n, rca_period_start, {{ dbt_rca._age(periods) if periods else 0 }} as rca_age
    from ({{ dbt_rca._rows(window, groups + columns + [dbt_rca._period_column(table, periods)]) }}) rca_window
    {{ dbt_rca._by('group', groups, 'rca_period_start') }}
  ) rca_aged
)
{% endmacro %}


{# For the `unjudged` of _failure_rows(), after _cells(). #}
{% macro _no_cells(table, groups, periods) %}
  {{ return(
    dbt_rca._stopped(table, groups, periods, 'select 1 from rca_cells where rca_own_age <= 0') if periods
    else dbt_rca._no_rows(table, 'rca_cells')
  ) }}
{% endmacro %}


{# The rows of the period that _cells() judged, with rca_period_start and under their aliases. #}
{% macro _judged_rows(table, periods, columns) %}
  {%- set window = dbt_rca._between(table, periods.column, periods.since, periods.end) if periods else table %}
  select * from ({{ dbt_rca._rows(window, columns + [dbt_rca._period_column(table, periods)]) }}) rca_window
  where {{ dbt_rca._shortcut('rca_period_start = (select max(rca_period_start) from rca_cells)') if periods else 'true' }}
{% endmacro %}


{# The condition that there are enough earlier periods. A few large ones, weeks apart, will do. #}
{% macro _has_history(periods, count, oldest, rows) -%}
  {%- set least = periods.min_history if periods else 1 -%}
  ({{ count }} >= {{ least }} or ({{ count }} >= 3 and {{ oldest }} >= {{ 2 * least }} and {{ rows }} >= 30))
{%- endmacro %}


{#
  Aggregates over one column's series of rca_n and rca_filled by rca_age: whether the judged period
  has no value, though earlier ones had plenty. A column that is always null on that weekday passes.
#}
{% macro _lost_its_values(periods) -%}
  {%- set filled = 'sum(case when rca_age > 0 and rca_filled > 0 then {} end)' -%}
  {%- set season = periods.season if periods else 1 -%}
  coalesce(
    {{ dbt_rca._judged('rca_filled') }} = 0
    and 1e0 * {{ filled | replace('{}', 'rca_filled') }} * sum(case when rca_age >= 0 and rca_filled = 0 then rca_n end)
      >= {{ dbt_rca._too_many_to_vanish() }} * {{ filled | replace('{}', 'rca_n') }}
    and (
      count(case when rca_age = {{ season }} and rca_filled = 0 then 1 end) = 0
      or min(case when rca_age > 0 and rca_filled > 0 then rca_age end) > {{ season }}
    ), false)
{%- endmacro %}


{#
  Aggregates over one series of rca_value by rca_age: the judged value, its median in history (null
  if that is short) and on the same weekday, and its robust deviation from period to period.
#}
{% macro _series_baseline(periods) %}
  {%- set earlier = 'case when rca_age > 0 then rca_value end' %}
  {%- set same_weekday = 'case when rca_age > 0 and mod(rca_age, ' ~ (periods.season if periods else 1) ~ ') = 0 then rca_value end' %}
    {{ dbt_rca._judged('rca_value') }} as rca_observed,
    case when {{ dbt_rca._has_history(periods, 'count(' ~ earlier ~ ')', 'max(rca_age)', dbt_rca._judged('rca_n')) }}
      then {{ dbt_rca._quantile(earlier, 0.5) }} end as rca_usual,
    coalesce({{ dbt_rca._quantile(same_weekday, 0.5) }}, {{ dbt_rca._quantile(earlier, 0.5) }}) as rca_seasonal,
    ({{ dbt_rca._quantile(earlier, 0.75) }} - {{ dbt_rca._quantile(earlier, 0.25) }}) / 1.35 as rca_spread
{%- endmacro %}


{# The aggregate that picks the judged period's value. #}
{% macro _judged(value) -%}
  max(case when rca_age = 0 then {{ value }} end)
{%- endmacro %}
