{# Tells a table or group that has stopped from one that is new, or that loads now and then. #}


{# How many periods show the rhythm of a table's loads. #}
{% macro _long_history() %}
  {{ return({'hour': 1008, 'day': 56, 'week': 16, 'month': 16}) }}
{% endmacro %}


{# Where rows come at random with this mean, one period in a thousand is empty by chance. #}
{% macro _too_many_to_vanish() %}
  {{ return(7) }}
{% endmacro %}


{# The aggregates that _has_stopped() reads, over rca_age and rca_n of the periods with rows. #}
{% macro _rhythm(age='rca_age', rows='rca_n') -%}
  min({{ age }}) as rca_newest, max({{ age }}) as rca_oldest, count({{ rows }}) as rca_active,
  sum({{ rows }}) as rca_volume, min({{ rows }}) as rca_fewest
{%- endmacro %}


{# How many complete periods have passed since the last rows. Excluded ones do not count. #}
{% macro _silence(periods) -%}
  (rca_newest
  {%- for age in periods.excluded | unique if age - 1 not in periods.excluded %}
    {%- set run = range(age, age + periods.excluded | length + 1) | reject('in', periods.excluded) | first - age %}
    - least(greatest(rca_newest - {{ age }}, 0), {{ run }})
  {%- endfor %})
{%- endmacro %}


{#
  Whether a group's silence is too long for its rhythm. If `at_once`, one empty period is, after
  a week or more in which each had plenty of rows.
#}
{% macro _has_stopped(groups, periods, at_once) -%}
  {%- set silence, span, plenty = dbt_rca._silence(periods), '(rca_oldest - rca_newest + 1)', dbt_rca._too_many_to_vanish() %}
  {#- Longer than between monthly loads; by weeks, quarterly ones; by months, yearly ones. #}
  {{ 'min(' ~ silence ~ ') over ()' if groups else silence }} > {{ {'hour': 840, 'day': 35, 'week': 14, 'month': 13}[periods.unit] }}
  or (
    rca_active >= 3
    and {{ silence }} * (rca_active - 1) >= 3 * (rca_oldest - rca_newest)
    {#- Nights and weekends. A new table may not have shown one yet. #}
    and {{ silence }} >= {{ periods.season }} * case when {{ span }} < {{ periods.season }} then 0.57e0 else 1 - 1e0 * rca_active / {{ span }} end
    {#- Among many small groups, one is always silent by chance. #}
    and {{ silence }} * rca_volume >= {{ plenty * (3 if groups else 1) }} * {{ span }}
  )
  {%- if at_once %}
  or ({{ silence }} > 0 and rca_active >= greatest({{ span }}, {{ [periods.season, 3] | max }}) and rca_fewest >= {{ plenty }})
  {%- endif %}
{%- endmacro %}


{#
  For the `unjudged` of _failure_rows(): the groups that have stopped, or a table without recent rows.
  The table is only read if the query `alive` gives no row, or for groups.
#}
{% macro _stopped(table, groups, periods, alive) %}
  {% set history = dbt_rca._long_history()[periods.unit] %}
  {% set long = dict(periods, since=table.zone.localize(dbt_rca._period_start(periods.unit, periods.start, history), is_dst=true)) %}
  {% set is_quiet = 'true' if groups else dbt_rca._shortcut('not exists (' ~ alive ~ ')') %}
  {% set has_stopped = dbt_rca._has_stopped(groups, periods, periods.season == 1) %}
  {% set rhythm %}
    (select {{ dbt_rca._aliases(groups) }}{{ dbt_rca._rhythm() }}
    from ({{ dbt_rca._period_counts(dbt_rca._filtered(table, is_quiet), groups, long) }}) rca_counts
    {{ dbt_rca._by('group', groups) }}) rca_rhythm
  {% endset %}
  {% set failure = {
    'from': '(select *, ' ~ has_stopped ~ ' as rca_stopped from ' ~ dbt_rca._or_nulls(rhythm) ~ ') rca_groups where coalesce(rca_stopped, true)'
      if groups else rhythm ~ ' where ' ~ is_quiet ~ ' and coalesce(' ~ has_stopped ~ ', true)',
    'rca_period_start': dbt_rca._timestamp_literal(periods.start),
    'rca_period_end': dbt_rca._timestamp_literal(periods.end),
    'rca_reason': "'empty'",
    'rca_detail': dbt_rca._sentence(
      'The last {} had no rows by {}, so there was nothing new to judge.',
      dbt_rca._counted('coalesce(rca_newest, ' ~ history ~ ')', periods.unit), dbt_rca._string_literal(periods.column.name)
    ),
  } %}
  {% for column in groups %}
    {% do failure.update({column.alias: column.alias}) %}
  {% endfor %}
  {{ return(failure) }}
{% endmacro %}


{# rca_age and rca_n for each group and period with rows. The running period's age is -1. #}
{% macro _period_counts(table, groups, periods) %}
  {%- set window = dbt_rca._between(table, periods.column, periods.since, periods.until) %}
  select {{ dbt_rca._aliases(groups) }}{{ dbt_rca._age(periods) }} as rca_age, count(*) as rca_n
  from ({{ dbt_rca._rows(window, groups + [dbt_rca._period_column(table, periods)]) }}) rca_window
  {{ dbt_rca._by('group', groups, 'rca_period_start') }}
{% endmacro %}
