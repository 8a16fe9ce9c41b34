{#
  Baselines for row counts. Each is a list of CTEs that ends in rca_baseline, with a row for each
  group: rca_rows (the judged count), rca_expected, rca_lower and rca_upper (null on short
  history), rca_rows_due (whether an empty period is a fault), and the columns of _rhythm().

  Every CTE is read once, since Trino would scan the table again for a second use.
#}


{# rca_age and rca_n of the periods with rows. Both are null for the running one, which only shows that its group exists. #}
{% macro _count_series(table, groups, periods) %}
  select {{ dbt_rca._aliases(groups) }}nullif(rca_age, -1) as rca_age, case when rca_age >= 0 then rca_n end as rca_n
  from ({{ dbt_rca._period_counts(table, groups, periods) }}) rca_counts
{% endmacro %}


{# The classic rule: the mean of the last seven periods, give or take `sigmas` standard deviations. #}
{% macro _stddev_baseline(table, groups, periods, sigmas) %}
  {%- set size = range(1, 8) | reject('in', periods.excluded) | list | length %}
  {%- set earlier = 'case when rca_age between 1 and 7 and ' ~ dbt_rca._is_included(periods) ~ ' then ' ~ dbt_rca._as_double('rca_n') ~ ' end' %}
  {#- Periods without rows count as zero. #}
  {%- set deviation = 'sqrt(greatest(rca_squares - ' ~ size ~ ' * power(rca_expected, 2), 0) / nullif(' ~ (size - 1) ~ ', 0))' %}
rca_baseline as (
  select
    *,
    rca_expected - {{ sigmas }} * {{ deviation }} as rca_lower,
    rca_expected + {{ sigmas }} * {{ deviation }} as rca_upper,
    rca_expected >= {{ dbt_rca._too_many_to_vanish() }} and rca_filled = {{ size }} as rca_rows_due
  from (
    select
      {{ dbt_rca._aliases(groups) }}{{ dbt_rca._rhythm() }}, {{ dbt_rca._judged('rca_n') }} as rca_rows,
      case when max(rca_age) >= 7 then coalesce(sum({{ earlier }}), 0) / nullif({{ size }}, 0) end as rca_expected,
      coalesce(sum(power({{ earlier }}, 2)), 0) as rca_squares, count({{ earlier }}) as rca_filled
    from ({{ dbt_rca._count_series(table, groups, periods) }}) rca_series
    {{ dbt_rca._by('group', groups) or 'having count(*) > 0' }}
  ) rca_week
)
{% endmacro %}
