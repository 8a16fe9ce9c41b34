{% macro _row_count(table, groups, periods, method, sigmas, min_change, min_rows) %}
  {#- When clocks go back, an hour lasts two. #}
  {%- set scale = ' * 2' if periods and periods.unit == 'hour' and (periods.end - periods.start).total_seconds() > 7000 else '' %}
  {%- set is_dead = 'false' if min_rows == 0 else 'rca_active is null' ~ (' or ' ~ dbt_rca._has_stopped(groups, periods, true) if periods else '') %}
with
{%- if periods %}
{{ (dbt_rca._stddev_baseline if method == 'stddev' else dbt_rca._robust_baseline)(table, groups, periods, sigmas) }},
{%- else %}
{{ dbt_rca._whole_table_counts(table, groups) }},
{%- endif %}

rca_judged as (
  select
    {{ dbt_rca._aliases(groups) }}{{ dbt_rca._judged_bounds(periods) }},
    {{ 'case when rca_active is null then 0 end' if periods and 0 in periods.excluded else 'coalesce(rca_rows, 0)' }} as rca_rows,
    rca_expected{{ scale }} as rca_expected,
    greatest(
      {{ dbt_rca._as_double(min_rows or 0) }},
      case when rca_rows_due or {{ is_dead }} then 1 else 0 end,
      case when rca_expected + rca_lower is not null
        then least(rca_lower, rca_expected * {{ 1 - min_change }}){{ scale }} else 0 end
    ) as rca_lower,
    case when rca_expected + rca_upper is not null
      then greatest(rca_upper, rca_expected * {{ 1 + min_change }}){{ scale }} end as rca_upper
  from {{ dbt_rca._or_nulls('rca_baseline') }}
),

rca_failures as (
  select
    *,
    case when rca_rows = 0 then 'empty' when rca_rows < rca_lower then 'low' else 'high' end as rca_reason,
    {{ dbt_rca._counted('rca_rows') }} || ' ' || {{ dbt_rca._period_words(periods) }} || case
      when rca_rows < rca_lower then '; expected at least ' || {{ dbt_rca._rounded('ceil(rca_lower)') }}
      else '; expected at most ' || {{ dbt_rca._rounded('floor(rca_upper)') }}
    end || coalesce(' and about ' || {{ dbt_rca._rounded('rca_expected') }}, '') || '.' as rca_detail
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
    {{ dbt_rca._aliases(groups) }}count(*) as rca_rows, 1 as rca_active, false as rca_rows_due
    {%- for name in ['rca_expected', 'rca_lower', 'rca_upper'] %}, {{ dbt_rca._as_double('null') }} as {{ name }}{% endfor %}
  from ({{ dbt_rca._rows(table, groups) }}) rca_all
  {{ dbt_rca._by('group', groups) or 'having count(*) > 0' }}
)
{% endmacro %}
