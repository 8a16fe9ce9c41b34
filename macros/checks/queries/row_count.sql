{% macro _row_count(table, groups, periods, method, sigmas, min_change, min_rows) %}
  {%- set is_dead = 'coalesce(rca_stopped, true)' if min_rows != 0 else 'false' %}
  {#- When clocks go back, an hour lasts two. #}
  {%- set length = (periods.end - periods.start).total_seconds() / 3600 if periods and periods.unit == 'hour' else 1 %}
with
{%- if periods %}
{{ dbt_rca._count_series(table, groups, periods) }},
{{ (dbt_rca._stddev_baseline if method == 'stddev' else dbt_rca._robust_baseline)(groups + [{'alias': 'rca_stopped'}], periods, sigmas) }},
{%- else %}
{{ dbt_rca._whole_table_counts(table, groups) }},
{%- endif %}

rca_judged as (
  select
    {{ dbt_rca._aliases(groups) }}{{ dbt_rca._judged_bounds(periods) }},
    case when rca_stopped is null then 0 else rca_rows end as rca_rows,
    rca_expected,
    greatest(
      {{ dbt_rca._as_double(min_rows or 0) }},
      case when {{ is_dead }} or (rca_expected is not null and rca_rows_due) then 1 else 0 end,
      case when rca_expected + rca_lower is not null
        then least(rca_lower, rca_expected * (1 - {{ min_change }})) else 0 end
    ) as rca_lower,
    case when rca_expected + rca_upper is not null
      then greatest(rca_upper, rca_expected * (1 + {{ min_change }})) end as rca_upper
  from (select 1 as rca_one) rca_always
  left join (
    select
      {{ dbt_rca._aliases(groups) }}rca_stopped, rca_rows, rca_rows_due
      {%- for name in ['rca_expected', 'rca_lower', 'rca_upper'] %}, {{ name }} * {{ length }}e0 as {{ name }}{% endfor %}
    from rca_baseline
  ) rca_groups on true
),

rca_failures as (
  select
    *,
    case when rca_rows = 0 then 'empty' when rca_rows < rca_lower then 'low' else 'high' end as rca_reason,
    {{ dbt_rca._counted('rca_rows') }} || ' ' || {{ dbt_rca._period_words(periods) }} || '; expected ' || case
      when rca_rows < rca_lower then {{ dbt_rca._sentence('at least {}', dbt_rca._whole('ceil(rca_lower)')) }}
      else {{ dbt_rca._sentence('at most {}', dbt_rca._whole('floor(rca_upper)')) }}
    end || coalesce({{ dbt_rca._sentence(' and about {}', dbt_rca._whole('rca_expected')) }}, '') || '.' as rca_detail
  from rca_judged
  where rca_rows < rca_lower or rca_rows > rca_upper
)
{{ dbt_rca._failure_rows(
  groups, ['rca_period_start', 'rca_period_end', 'rca_expected', 'rca_lower', 'rca_upper'],
  [(table, dbt_rca._rows(dbt_rca._between(table, periods.column, periods.start, periods.end) if periods else table, groups + table.refs))]
) }}
{% endmacro %}


{# With no time to cut by, there is no history: a baseline that expects nothing. #}
{% macro _whole_table_counts(table, groups) %}
rca_baseline as (
  select
    {{ dbt_rca._aliases(groups) }}count(*) as rca_rows,
    {%- for name in ['rca_expected', 'rca_lower', 'rca_upper'] %}
    {{ dbt_rca._as_double('null') }} as {{ name }},
    {%- endfor %}
    false as rca_rows_due,
    false as rca_stopped
  from ({{ dbt_rca._rows(table, groups) }}) rca_all
  {{ dbt_rca._by('group', groups) }}
  having count(*) > 0
)
{% endmacro %}
