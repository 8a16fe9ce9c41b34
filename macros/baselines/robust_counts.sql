{#
  Each of the last 14 days gives one forecast: its count, times how the judged weekday usually compares
  with the day that long before it. The baseline is the median forecast, so it follows weekdays, growth
  and lasting steps, and a few bad days do not move it.

  All is measured on ln(count + 20), where noise is about the same size for small and large counts.
  Periods without rows are outages or days off, and say nothing of the level.
#}
{% macro _robust_baseline(table, groups, periods, sigmas) %}
  {%- set offset, season = 20, periods.season %}
  {%- set quantile = dbt_rca._quantile %}
  {#- Real days are far off much more often than their usual noise suggests, so the band is wide even where that
      is small, and very wide where counts swing wildly. Fitted with benchmarks/checks/real_series.py. #}
  {%- set band = 'least(' ~ (10 if season > 1 else 3.3) ~ ' * rca_noise,'
    ~ ' greatest(0.77 * power(rca_noise, 0.2), 1.5 * rca_noise + 6 * power(rca_noise, 3)))' %}
  {#- However even the history was, a few rows more or fewer are chance. #}
  {%- set chance = '(2 * sqrt(rca_expected) + 3)' %}
{{ dbt_rca._forecasts(table, groups, periods, offset) }},

rca_consensus as (
  select
    {{ dbt_rca._aliases(groups) }}min(rca_newest) as rca_newest, max(rca_oldest) as rca_oldest, sum(rca_active) as rca_active,
    sum(rca_volume) as rca_volume, min(rca_fewest) as rca_fewest, max(rca_rows) as rca_rows,
    coalesce(max(rca_alike), 0) as rca_alike,
    {#- A long outage leaves few of the judged weekday, which must not then pass for a day off. #}
    (max(rca_oldest) - case when sum(rca_active) >= 5 then min(rca_previous) - 1 else 0 end) / {{ season }}e0 as rca_seasons,
    coalesce({{ quantile('rca_forecast', 0.5) }}, max(case when rca_lag = 0 then rca_typical end)) as rca_level,
    max(case when rca_lag = 1 then rca_forecast end) as rca_latest,
    {#- How far the forecasts are apart, and how far they used to be off. Few seasons tell little. #}
    (coalesce({{ quantile('rca_forecast', 0.75) }} - {{ quantile('rca_forecast', 0.25) }}, 0) / 2.7
      + coalesce(avg(rca_spread), 0) / 5.4 + coalesce({{ quantile('rca_deviation', 0.5) }}, 0) / 4)
      * greatest(1, 4e0 / greatest(max(rca_alike), 1)) as rca_noise
  from rca_forecasts
  {{ dbt_rca._by('group', groups) or 'having count(*) > 0' }}
),

rca_baseline as (
  select
    *,
    least((rca_expected + {{ offset }}) / rca_margin - {{ offset }}, rca_expected - {{ chance }}) as rca_lower,
    greatest((rca_expected + {{ offset }}) * rca_margin - {{ offset }}, rca_expected + {{ chance }}) as rca_upper,
    rca_expected >= {{ dbt_rca._too_many_to_vanish() }}
      or ((rca_expected + {{ offset }}) / rca_margin > {{ offset }}.9 and rca_alike >= greatest(4, floor(rca_seasons))) as rca_rows_due
  from (
    select
      *,
      exp(least({{ sigmas / 3 }} * {{ band }}, 20)) as rca_margin,
      case
        when rca_oldest < {{ [2 * season, 6] | max }} then null
        {#- A rush lasts, so the level leans towards the latest period. A dip may be a fault, and moves it less. #}
        when rca_alike > rca_seasons / 4 then greatest(0,
          exp(rca_level + 0.65 * least(greatest(coalesce(rca_latest - rca_level, 0), -rca_noise), 4 * rca_noise)) - {{ offset }})
        when rca_active >= 5 then 0
      end as rca_expected
    from rca_consensus
  ) rca_centred
)
{% endmacro %}


{#
  rca_forecasts: a row for each group and rca_lag, the distance back from a period like the judged one.
  Each period is counted for _rhythm() under its shortest lag.
#}
{% macro _forecasts(table, groups, periods, offset) %}
  {%- set keys, season, quantile = dbt_rca._aliases(groups), periods.season, dbt_rca._quantile %}
  {%- set longest = {'hour': 48, 'day': 14}.get(periods.unit, 4) %}
  {%- set lag = '(mod(rca_age, ' ~ season ~ ') + rca_back)' %}
  {%- set size = 'case when rca_age > 0 and ' ~ dbt_rca._is_included(periods) ~ ' then ln(' ~ dbt_rca._as_double('rca_n + ' ~ offset) ~ ') end' %}
  {%- set step = 'rca_alike_size - rca_size' %}
  {%- set forecast = 'max(case when rca_age = rca_lag then rca_size end) + ' ~ quantile(step, 0.5) %}
  {%- set spread = quantile(step, 0.75) ~ ' - ' ~ quantile(step, 0.25) %}
  {%- set is_recent = 'rca_lag between 1 and ' ~ longest %}
rca_forecasts as (
  select
    {{ keys }}rca_lag, {{ dbt_rca._rhythm(rows='case when rca_back = 0 then rca_n end') }},
    {{ dbt_rca._judged('rca_n') }} as rca_rows, min(nullif(rca_age, 0)) as rca_previous,
    case when rca_lag = 0 then count(rca_size) end as rca_alike,
    {{ quantile('rca_alike_size', 0.5) }} as rca_typical,
    {#- A fall to under a third is an outage, and no new level. Two steps that disagree have no majority. #}
    case when {{ is_recent }} and {{ forecast }} > {{ quantile('rca_alike_size', 0.5) }} - 1.1
      and (count({{ step }}) > 2 or {{ spread }} < 0.3) then {{ forecast }} end as rca_forecast,
    case when {{ is_recent }} then {{ spread }} end as rca_spread,
    case when {{ is_recent }} then stddev_samp({{ step }}) end as rca_deviation
  from (
    select
      {{ keys }}rca_age, rca_n, rca_back, {{ lag }} as rca_lag, {{ size }} as rca_size,
      max(case when {{ lag }} = 0 then {{ size }} end) over ({{ dbt_rca._by('partition', groups, 'rca_age - ' ~ lag) }}) as rca_alike_size
    from ({{ dbt_rca._count_series(table, groups, periods) }}) rca_series
    cross join {{ dbt_rca._values('rca_backs', ['rca_back'], range(0, longest + 1, season) | batch(1) | list) }}
    where rca_back = 0 or {{ lag }} <= least(rca_age, {{ longest }})
  ) rca_pairs
  {{ dbt_rca._by('group', groups, 'rca_lag') }}
)
{% endmacro %}
