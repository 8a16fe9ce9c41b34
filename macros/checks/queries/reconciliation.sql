{# `sides` is {model, upstream}: tables, each with its `periods`. `groups` and `sums` are column pairs. #}
{% macro _reconciliation(sides, groups, sums, is_bounded, tolerance) %}
  {%- set windows, cuts = {}, {} %}
  {%- for name, side in sides.items() %}
    {%- do windows.update({name: dbt_rca._complete_periods(side, is_bounded)}) %}
    {%- do cuts.update({name: groups[name] + [dbt_rca._period_column(side, side.periods)]}) %}
  {%- endfor %}
  {%- set cut_names = cuts.model | join(', ', 'alias') %}
  {%- set periods = sides.model.periods %}
  {%- set values = dbt_rca._sentence(' is {} in the model and {} upstream.', dbt_rca._rounded('rca_model_value', 2), dbt_rca._rounded('rca_upstream_value', 2)) %}
  {%- set differs = '(abs(rca_difference) > ' ~ tolerance ~ ' * abs(rca_upstream_value) + rca_precision * (abs(rca_upstream_value) + 1))' %}
  {%- set is_odd = dbt_rca._is_odd_sum %}
  {%- set alive = 'select 1 from rca_totals where rca_n_upstream > 0' %}
with {{ dbt_rca._totals_of_both(windows, cuts, sums) }},

rca_failures as (
  select
    *,
    {{ dbt_rca._period_end(periods) }} as rca_period_end,
    {{ dbt_rca._as_double(tolerance) }} as rca_tolerance,
    case when rca_column is null then abs(rca_difference) else rca_model_rows end as rca_rows,
    case rca_reason
      when 'sum_mismatch' then 'The sum of ' || rca_column || {{ values }}
      when 'not_finite' then 'The sum of ' || rca_column || ' is NaN or infinite ' || case
        when not {{ is_odd('rca_model_value') }} then 'upstream.' when {{ is_odd('rca_upstream_value') }} then 'on both sides.' else 'in the model.' end
      when 'all_null' then rca_column || ' is null in every row ' || case
        when rca_model_sum is not null then 'upstream.' when rca_upstream_sum is null then 'on both sides.' else 'of the model.' end
      else {{ dbt_rca._sentence('The model has {} here, and upstream has {}.', dbt_rca._counted('rca_model_rows'), dbt_rca._rounded('rca_upstream_rows')) }}
    end as rca_detail
  from (
    select
      *,
      case
        when rca_column is null then case
          when not {{ differs }} then null when rca_model_rows = 0 then 'missing' when rca_upstream_rows = 0 then 'extra' else 'count_mismatch' end
        when least(rca_model_rows, rca_upstream_rows) = 0 then null
        when {{ is_odd('rca_difference') }} then 'not_finite'
        when {{ differs }} then 'sum_mismatch'
        when (rca_model_sum is null and rca_upstream_sum is not null) or count(rca_upstream_sum) over (partition by rca_column) = 0 then 'all_null'
      end as rca_reason
    from (
      select *, coalesce(rca_model_sum, 0) as rca_model_value, coalesce(rca_upstream_sum, 0) as rca_upstream_value from rca_differences
    ) rca_valued
  ) rca_judged
  where rca_reason is not null
),

rca_at_odds as (select distinct {{ cut_names }} from rca_failures where rca_reason <> 'extra'),
rca_extra as (select {{ cut_names }} from rca_failures where rca_reason = 'extra')
{{ dbt_rca._failure_rows(
  groups.model,
  ['rca_period_start', 'rca_period_end', 'rca_column', 'rca_model_value', 'rca_upstream_value', 'rca_difference', 'rca_tolerance'],
  [
    (sides.upstream, dbt_rca._rows_with_keys(windows.upstream, cuts.upstream, 'rca_at_odds')),
    (sides.model, dbt_rca._rows_with_keys(windows.model, cuts.model, 'rca_extra')),
  ],
  ['rca_period_start'],
  [
    dbt_rca._stopped(sides.upstream, [], sides.upstream.periods, alive ~ ' and rca_period_start = ' ~ dbt_rca._timestamp_literal(periods.start))
    if periods else dbt_rca._no_rows(sides.upstream, 'rca_totals')
  ]
) }}
{% endmacro %}


{% macro _is_odd_sum(value) %}
  {{ return(dbt_rca._is_not_finite({'kind': 'float'}, value)) }}
{% endmacro %}


{# The running period is left out: the model is always a little behind there. #}
{% macro _complete_periods(table, is_bounded) %}
  {% set periods = table.periods %}
  {{ return(dbt_rca._between(table, periods.column, periods.since if is_bounded, periods.end, not is_bounded) if periods else table) }}
{% endmacro %}


{# CTEs that end in rca_differences: a row for each cut and sum, and one with no rca_column for the count. #}
{% macro _totals_of_both(windows, cuts, sums) %}
  {%- set keys = dbt_rca._aliases(cuts.model) %}
  {%- set measures = [{'alias': 'rca_n'}] + sums.model %}
  {%- set listed = [[1, dbt_rca._text('null'), '0e0']] %}
  {%- for pair in zip(sums.model, sums.upstream) %}
    {%- do listed.append([loop.index + 1, dbt_rca._string_literal(pair[0].name), dbt_rca._sum_precision(pair)]) %}
  {%- endfor %}
rca_totals as (
  select
    {%- for measure in measures %}
      {%- for name in windows %}
    sum(case when rca_side = '{{ name }}' then {{ measure.alias }}{{ ' else 0' if measure.alias == 'rca_n' }} end) as {{ measure.alias }}_{{ name }},
      {%- endfor %}
    {%- endfor %}
    {{ cuts.model | join(', ', 'alias') }}
  from (
    {%- for name, table in windows.items() %}
    select
      {{ keys }}'{{ name }}' as rca_side,
      {%- for column in sums[name] %}
      sum({{ dbt_rca._as_double(column.alias) if column.kind == 'float' else column.alias }}) as {{ column.alias }},
      {%- endfor %}
      count(*) as rca_n
    from ({{ dbt_rca._rows(table, cuts[name] + sums[name]) }}) rca_all
    {{ dbt_rca._by('group', cuts[name]) }}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
  ) rca_sides
  {{ dbt_rca._by('group', cuts.model) }}
),

rca_differences as (
  select
    {{ keys }}rca_column, rca_precision, rca_n_model as rca_model_rows, rca_n_upstream as rca_upstream_rows,
    {%- for name, template in {
      'rca_model_sum': '{}_model', 'rca_upstream_sum': '{}_upstream',
      'rca_difference': 'coalesce({}_model, 0) - coalesce({}_upstream, 0)',
    }.items() %}
    case rca_place
      {%- for measure in measures %} when {{ loop.index }} then {{ dbt_rca._as_double(template | replace('{}', measure.alias)) }}{% endfor %}
    end as {{ name }}{{ ',' if not loop.last }}
    {%- endfor %}
  from rca_totals
  cross join {{ dbt_rca._values('rca_measures', ['rca_place', 'rca_column', 'rca_precision'], listed) }}
)
{% endmacro %}


{# Floats add up differently in another order; integers and decimals must match exactly. #}
{% macro _sum_precision(columns) %}
  {% set floats = columns | selectattr('kind', 'eq', 'float') | map(attribute='type') | list %}
  {{ return('1e-6' if 'real' in floats or 'float' in floats else '1e-10' if floats else '0e0') }}
{% endmacro %}
