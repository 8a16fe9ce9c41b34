{#
  Baselines for row counts. Each is a list of CTEs that ends in rca_baseline, with a row for each
  group: rca_rows (the judged count), rca_expected, rca_lower and rca_upper (null on short
  history), and rca_rows_due (whether an empty period is a fault).

  Every CTE is read once, since Trino would scan the table again for a second use.
#}


{#
  rca_series: each group's count at every age since its first row; null where a date is excluded.
  rca_stopped holds for the whole group, and rca_in_outage for a run of empty periods.
#}
{% macro _count_series(table, groups, periods) %}
  {%- set keys = dbt_rca._aliases(groups) %}
  {%- set run = '(rca_seen_age - rca_gap_end)' %}
rca_gaps as (
  select
    {{ keys }}rca_span, rca_active, rca_volume,
    {#- Rows of the running period show that their group exists, and add nothing to the judged one. #}
    greatest(rca_age, 0) as rca_seen_age,
    case when rca_age < 0 then 0 else rca_n end as rca_n,
    lag(rca_age, 1, -1) over ({{ dbt_rca._by('partition', groups) }} order by rca_age) + 1 as rca_gap_end,
    rca_stopped or (rca_never_missed and rca_silence > 0) as rca_stopped
  from ({{ dbt_rca._with_rhythm(dbt_rca._period_counts(table, groups, periods), groups, periods) }}) rca_periods
),

rca_series as (
  select
    {{ keys }}rca_stopped, rca_age,
    case when {{ dbt_rca._is_included(periods) }}
      then {{ dbt_rca._as_double('sum(case when rca_age = rca_seen_age then rca_n else 0 end)') }}
    end as rca_n,
    max(case when {{ run }} > {{ periods.season }} and (rca_stopped or (
      rca_active >= 3 and rca_gap_end > 0 and {{ run }} * rca_active >= 3 * (rca_span - {{ run }})
      and rca_volume >= 3 * {{ dbt_rca._too_many_to_vanish() }}
    )) then 1 else 0 end) = 1 as rca_in_outage
  from rca_gaps
  {{ dbt_rca._join_integers('rca_age', 'rca_gap_end', 'rca_seen_age') }}
  {{ dbt_rca._by('group', groups, 'rca_stopped', 'rca_age') }}
)
{% endmacro %}


{# The classic rule: the mean of the last seven periods, give or take `sigmas` standard deviations. #}
{% macro _stddev_baseline(groups, periods, sigmas) %}
  {%- set earlier = 'case when rca_age > 0 then rca_n end' %}
  {%- set mean = 'case when max(rca_age) = 7 then avg(' ~ earlier ~ ') end' %}
rca_baseline as (
  select
    {{ dbt_rca._aliases(groups) }}max(case when rca_age = 0 then rca_n end) as rca_rows,
    {{ mean }} as rca_expected,
    {{ mean }} - {{ sigmas }} * stddev_samp({{ earlier }}) as rca_lower,
    {{ mean }} + {{ sigmas }} * stddev_samp({{ earlier }}) as rca_upper,
    {{ mean }} >= {{ dbt_rca._too_many_to_vanish() }} and min({{ earlier }}) > 0 as rca_rows_due
  from rca_series
  where rca_age <= 7
  {{ dbt_rca._by('group', groups) }}
  having count(*) > 0
)
{% endmacro %}


{# Where rows come at random with this mean, one period in a thousand is empty by chance. #}
{% macro _too_many_to_vanish() %}
  {{ return(7) }}
{% endmacro %}
