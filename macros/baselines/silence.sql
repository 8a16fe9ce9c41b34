{# Tells a table or group that has stopped from one that is new, or that loads now and then. #}


{# How many periods show the rhythm of a table's loads. #}
{% macro _long_history() %}
  {{ return({'hour': 1008, 'day': 56, 'week': 16, 'month': 16}) }}
{% endmacro %}


{#
  A query of rca_age and rca_n, for the periods with rows, with these columns added for each group:

    rca_silence        how many complete periods have passed since its last rows
    rca_span           the periods from its first rows to its last
    rca_active         how many of those have rows
    rca_stopped        whether the silence is too long for its rhythm
    rca_never_missed   whether each period of a whole week had more rows than can vanish by chance
#}
{% macro _with_rhythm(counts, groups, periods) %}
  {%- set group = 'over (' ~ dbt_rca._by('partition', groups) ~ ')' %}
  {%- set silence = ['min(rca_age) ' ~ group] %}
  {%- for age in periods.excluded | unique if age - 1 not in periods.excluded %}
    {%- set run = range(age, age + periods.excluded | length + 1) | reject('in', periods.excluded) | first - age %}
    {%- do silence.append('least(greatest(' ~ silence[0] ~ ' - ' ~ age ~ ', 0), ' ~ run ~ ')') %}
  {%- endfor %}
  select
    *,
    {#- Longer than between monthly loads; by weeks, quarterly ones; by months, yearly ones. #}
    min(rca_silence) over () > {{ {'hour': 840, 'day': 35, 'week': 14, 'month': 13}[periods.unit] }}
    or (
      rca_active >= 3
      and rca_silence * (rca_active - 1) >= 3 * (rca_span - 1)
      {#- Nights and weekends. A new table may not have shown one yet. #}
      and rca_silence >= {{ periods.season }} * case when rca_span < {{ periods.season }} then 0.57e0 else 1 - 1e0 * rca_active / rca_span end
      {#- Among many small groups, one is always silent by chance. #}
      and rca_silence * rca_volume >= {{ 3 if groups else 1 }} * {{ dbt_rca._too_many_to_vanish() }} * rca_span
    )
    {{- ' or (rca_never_missed and rca_silence > 0)' if periods.season == 1 }} as rca_stopped
  from (
    select
      *,
      {{ silence | join(' - ') }} as rca_silence,
      max(rca_age) {{ group }} - min(rca_age) {{ group }} + 1 as rca_span,
      count(*) {{ group }} as rca_active,
      sum(rca_n) {{ group }} as rca_volume,
      count(*) {{ group }} >= greatest(max(rca_age) {{ group }} - min(rca_age) {{ group }} + 1, {{ [periods.season, 3] | max }})
        and min(rca_n) {{ group }} >= {{ dbt_rca._too_many_to_vanish() }} as rca_never_missed
    from ({{ counts }}) rca_counts
  ) rca_rhythm
{% endmacro %}


{#
  For the `unjudged` of _failure_rows(): the groups that have stopped, or a table without recent rows.
  The table is only read if the query `alive` gives no row, or for groups.
#}
{% macro _stopped(table, groups, periods, alive) %}
  {% set since = dbt_rca._period_start(periods.unit, periods.start, dbt_rca._long_history()[periods.unit]) %}
  {% set long = dict(periods, since=table.zone.localize(since, is_dst=true)) %}
  {% set is_quiet = 'true' if groups else dbt_rca._shortcut('not exists (' ~ alive ~ ')') %}
  {% set from %}
    (select 1 as rca_one) rca_always
    left join ({{ dbt_rca._with_rhythm(dbt_rca._period_counts(table, groups, long, is_quiet), groups, periods) }}) rca_periods on true
    where {{ is_quiet }} and coalesce(rca_stopped, true)
    group by {{ dbt_rca._aliases(groups) }}rca_silence
  {% endset %}
  {% set failure = {
    'from': from,
    'rca_period_start': dbt_rca._timestamp_literal(periods.start),
    'rca_period_end': dbt_rca._timestamp_literal(periods.end),
    'rca_reason': "'empty'",
    'rca_detail': dbt_rca._sentence(
      'The last {} had no rows by {}, so there was nothing new to judge.',
      dbt_rca._counted('coalesce(rca_silence, ' ~ dbt_rca._long_history()[periods.unit] ~ ')', periods.unit),
      dbt_rca._string_literal(periods.column.name)
    ),
  } %}
  {% for column in groups %}
    {% do failure.update({column.alias: column.alias}) %}
  {% endfor %}
  {{ return(failure) }}
{% endmacro %}


{# rca_age and rca_n for each group and period with rows. The running period's age is -1. #}
{% macro _period_counts(table, groups, periods, condition='true') %}
  {%- set window = dbt_rca._between(table, periods.column, periods.since, periods.until) %}
  select {{ dbt_rca._aliases(groups) }}{{ dbt_rca._age(periods) }} as rca_age, count(*) as rca_n
  from ({{ dbt_rca._rows(window, groups + [dbt_rca._period_column(table, periods)]) }}) rca_window
  where {{ condition }}
  {{ dbt_rca._by('group', groups, 'rca_period_start') }}
  {{ dbt_rca._expect_few_groups() }}
{% endmacro %}
