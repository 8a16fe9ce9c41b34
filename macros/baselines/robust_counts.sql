{#
  Each earlier week gives one forecast: its count on the judged weekday, times how the last two
  weeks compare with the two weeks before that count. The baseline is the median forecast, so it
  follows weekdays, growth and lasting steps, and a few bad days do not move it.

  Noise is measured on ln(count + 20), where it is about the same size for small and large counts.
#}
{% macro _robust_baseline(groups, periods, sigmas) %}
  {%- set offset = 20 %}
  {%- set min_history = [2 * periods.season, 6] | max %}
  {#- Two forecasts have no majority: either may be the right one. #}
  {%- set low = 'case when rca_forecasts > 2 then rca_expected else rca_least end' %}
  {%- set high = 'case when rca_forecasts > 2 then rca_expected else rca_most end' %}
  {%- set lower = '(' ~ low ~ ' + ' ~ offset ~ ') * exp(-rca_margin) - ' ~ offset %}
  {%- set upper = '(' ~ high ~ ' + ' ~ offset ~ ') * exp(rca_margin) - ' ~ offset %}
  {#- However even the history was, a few rows more or fewer are chance. #}
  {%- set chance = '(2 * sqrt(rca_expected) + 3)' %}
{{ dbt_rca._forecasts(groups, periods, offset) }},

rca_consensus as (
  select
    {{ dbt_rca._aliases(groups) }}max(rca_rows) as rca_rows,
    case when max(rca_history) >= {{ min_history }} then {{ dbt_rca._quantile('rca_forecast', 0.5) }} end as rca_expected,
    count(rca_forecast) as rca_forecasts,
    min(rca_forecast) as rca_least,
    max(rca_forecast) as rca_most,
    {{ sigmas }} * coalesce(max(case when rca_back = 1 then rca_noise end), 0) as rca_margin
  from rca_forecasts
  {{ dbt_rca._by('group', groups) }}
  having count(*) > 0
),

rca_baseline as (
  select
    {{ dbt_rca._aliases(groups) }}rca_rows, rca_expected,
    least({{ lower }}, rca_expected - {{ chance }}) as rca_lower,
    greatest({{ upper }}, rca_expected + {{ chance }}) as rca_upper,
    rca_expected >= {{ dbt_rca._too_many_to_vanish() }} or {{ lower }} >= 1 as rca_rows_due
  from rca_consensus
)
{% endmacro %}


{# rca_forecasts: for each group and number of seasons back, the forecast and the noise around it. #}
{% macro _forecasts(groups, periods, offset) %}
  {%- set keys = dbt_rca._aliases(groups) %}
  {%- set recent = {'hour': 48, 'day': 14}.get(periods.unit, 3) %}
  {#- A fall to under a third is an outage, however long it lasts, and no new level. #}
  {%- set recent_change = 'case when rca_age <= ' ~ recent ~ ' and rca_change > -1.1 then rca_change end' %}
rca_pairs as (
  select
    {{ keys }}rca_back, rca_age, rca_n, rca_sound,
    lead(rca_sound, rca_back * {{ periods.season }})
      over ({{ dbt_rca._by('partition', groups, 'rca_back') }} order by rca_age) as rca_earlier
  from ({{ dbt_rca._without_outages(groups, periods) }}) rca_cleaned
  {{ dbt_rca._join_integers('rca_back', 1, [periods.history // periods.season - 1, 7] | min) }}
),

rca_forecasts as (
  select
    {{ keys }}rca_back,
    max(rca_age) as rca_history,
    max(case when rca_age = 0 then rca_n end) as rca_rows,
    max(case when rca_age = 0 then rca_earlier end)
      * exp(coalesce({{ dbt_rca._quantile(recent_change, 0.5) }}, 0)) as rca_forecast,
    {#- The middle 60% of a normal distribution span 1.68 deviations, and the median forecast errs
        by about 0.9 of what a single one does. Few pairs tell little, so they widen the band. #}
    0.9 * ({{ dbt_rca._quantile('rca_change', 0.8) }} - {{ dbt_rca._quantile('rca_change', 0.2) }}) / 1.68
      * (1 + 6e0 / greatest(count(rca_change), 1)) as rca_noise
  from (
    select *, case when rca_sound + rca_earlier > 0
      then ln((rca_sound + {{ offset }}) / (rca_earlier + {{ offset }})) end as rca_change
    from rca_pairs
  ) rca_changes
  {{ dbt_rca._by('group', groups, 'rca_back') }}
)
{% endmacro %}


{#
  The series with rca_sound: the count, or null for the judged period and for outages. An empty
  period is an outage if its weekday is often busy; a shop that is shut on Sundays has none.
#}
{% macro _without_outages(groups, periods) %}
  select
    *,
    case when rca_age > 0 and (
      rca_n > 0
      or not rca_in_outage and avg(case when rca_age > 0 and rca_n >= 10 then 1e0 when rca_age > 0 and rca_n < 10 then 0e0 end)
        over ({{ dbt_rca._by('partition', groups, 'rca_age % ' ~ periods.season) }}) <= 0.25
    ) then rca_n end as rca_sound
  from rca_series
{% endmacro %}
