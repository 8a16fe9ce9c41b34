{# NaN and infinity count as null. The columns in `optional` may never have had a value. #}
{% macro _null_rate(table, groups, periods, columns, optional, max_increase, max_rate) %}
  {%- set keys = dbt_rca._aliases(groups) %}
  {%- set each_column = dbt_rca._join_each('rca_column', columns | map(attribute='name') | list) %}
  {%- set counts, values = {}, [] %}
  {%- for column in columns %}
    {%- set value = column.alias if dbt_rca._is_time(column) else dbt_rca._finite(column, column.alias) %}
    {%- do counts.update({column.alias ~ '_filled': 'count(' ~ value ~ ')', column.alias ~ '_present': 'count(' ~ column.alias ~ ')'}) %}
    {%- do values.append(dict(column, alias=value)) %}
  {%- endfor %}
  {%- set judges_time = periods and periods.column.name in columns | map(attribute='name') %}
  {#- A jump must be more than two rows, and more than chance at this period's size would give. #}
  {%- set chance = 'greatest(2.5e0 / rca_period_rows, 4 * least(rca_spread, sqrt(rca_usual * (1 - rca_usual) / rca_period_rows)))' %}
  {%- set ceiling = dbt_rca._as_double(1 if max_rate is none else max_rate) %}
with {{ dbt_rca._cells(table, groups, periods, columns, counts, judges_time) }},

rca_rates as (
  select *, {{ dbt_rca._as_double('rca_n - rca_filled') }} / rca_n as rca_value
  from (
    select
      {{ keys }}rca_period_start, rca_column, rca_age, rca_n,
      {{ dbt_rca._of_column(columns, '{}_filled') }} as rca_filled, {{ dbt_rca._of_column(columns, '{}_present') }} as rca_present
    from rca_cells
    {{ each_column }}
  ) rca_counts
),

rca_judged as (
  select
    {{ keys }}rca_column, rca_observed as rca_rate, rca_period_rows, rca_not_finite, rca_period_start,
    {{ dbt_rca._period_end(periods) }} as rca_period_end,
    round(rca_observed * rca_period_rows) as rca_rows,
    case when rca_usual is not null then greatest(rca_usual, rca_seasonal) end as rca_expected,
    case when rca_usual is null then {{ ceiling }}
      else least({{ ceiling }}, greatest(rca_usual, rca_seasonal) + greatest({{ max_increase }}, {{ chance }}))
    end as rca_upper,
    {{ 'false and ' if max_rate == 1 }}(rca_lost or (sum(rca_ever) over (partition by rca_column) = 0
      {%- for column in optional %} and rca_column <> {{ dbt_rca._string_literal(column.name) }}{% endfor %})) as rca_is_blank
  from (
    select
      {{ keys }}rca_period_start, rca_column, sum(rca_filled) as rca_ever, {{ dbt_rca._lost_its_values(periods) }} as rca_lost,
      {{ dbt_rca._judged('rca_n') }} as rca_period_rows, {{ dbt_rca._judged('rca_present - rca_filled') }} as rca_not_finite,
      {{ dbt_rca._series_baseline(periods) }}
    from rca_rates
    {{ dbt_rca._by('group', groups, 'rca_period_start', 'rca_column') }}
  ) rca_baseline
),

rca_failures as (
  select
    *,
    case when rca_rate > {{ ceiling }} then 'above_max' when rca_rate > rca_upper + 1e-12 then 'jump' else 'all_null' end as rca_reason,
    {{ dbt_rca._sentence(
      '{} is {} in {} of {} {}{}.',
      'rca_column', "case when rca_not_finite > 0 then 'null, NaN or infinite' else 'null' end",
      dbt_rca._percent('rca_rate'), dbt_rca._counted('rca_period_rows'), dbt_rca._period_words(periods),
      "case when rca_rate > rca_upper + 1e-12 then '; the limit is ' || " ~ dbt_rca._percent('rca_upper')
        ~ " || coalesce(' and the usual rate ' || " ~ dbt_rca._percent('rca_expected') ~ ", '') else '' end"
    ) }} as rca_detail
  from rca_judged
  where rca_rate > rca_upper + 1e-12 or (rca_rate = 1 and rca_is_blank)
)
{%- set null_rows %}
  select *
  from ({{ dbt_rca._judged_rows(table, periods, groups + table.refs + columns) }}) rca_period
  {{ each_column }}
  where {{ dbt_rca._of_column(values, '{} is null') }}
{%- endset %}
{{ dbt_rca._failure_rows(
  groups, ['rca_column', 'rca_period_start', 'rca_period_end', 'rca_rate', 'rca_expected', 'rca_upper', 'rca_period_rows'],
  [(table, null_rows)], ['rca_column', 'rca_period_start'],
  [dbt_rca._no_cells(table, groups, periods), judges_time and dbt_rca._undated(periods, max_increase if max_rate is none else max_rate)]
) }}
{% endmacro %}


{# Nulls in the time column are in no period, so they are set against all the rows that were read. #}
{% macro _undated(periods, limit) %}
  {% set name, rows = dbt_rca._string_literal(periods.column.name), 'sum(case when rca_own_age is null then rca_n end)' %}
  {% set rate = dbt_rca._as_double(rows) ~ ' / sum(rca_n)' %}
  {{ return({
    'from': 'rca_cells having ' ~ rate ~ ' > ' ~ limit,
    'rca_column': name, 'rca_rate': rate, 'rca_upper': limit, 'rca_rows': 'cast(' ~ rows ~ ' as ' ~ dbt.type_bigint() ~ ')',
    'rca_reason': "'undated'",
    'rca_detail': dbt_rca._sentence('{} is null in {}, so no period holds them.', name, dbt_rca._counted(rows)),
  }) }}
{% endmacro %}
