{# CTEs that end in rca_category_shifts: categories that appeared, vanished or changed their share. #}
{% macro _category_shifts(groups, periods, columns, max_share_change) %}
  {%- set chance = '4 * sqrt(rca_expected * abs(1 - rca_expected) / rca_total)' %}
  {%- set margin = 'greatest(' ~ max_share_change ~ ' + 1e-12, 3 * rca_spread, ' ~ chance ~ ')' %}
  {%- set when = dbt_rca._period_words(periods) %}
  {%- set observed, expected = dbt_rca._percent('rca_observed'), dbt_rca._percent('rca_expected') %}
{{ dbt_rca._category_shares(groups, periods, columns) }},

rca_category_shifts as (
  select
    *,
    rca_observed - rca_expected as rca_change,
    case rca_reason
      when 'new_category' then {{ dbt_rca._sentence('{} has a new value {}, in {} of rows.', 'rca_column', when, observed) }}
      when 'missing_category' then {{ dbt_rca._sentence('{} lacks a value {} that {} of rows usually have.', 'rca_column', when, expected) }}
      else {{ dbt_rca._sentence('A value of {} is in {} of rows {}, and usually in {}.', 'rca_column', observed, when, expected) }}
    end as rca_detail
  from (
    select
      *,
      case
        {#- Where values come and go all the time, only a frequent newcomer is news. #}
        when rca_seen = 0 then case
          when 10 * sum(case when rca_seen = 1 then 1 else 0 end) over ({{ dbt_rca._by('partition', groups, 'rca_column') }}) <= rca_history
            or (rca_observed > {{ max_share_change }} and rca_rows >= 5)
          then 'new_category' end
        when rca_rows = 0 and rca_seen >= 0.7 * rca_history and rca_seen_on_weekday = rca_weekday_history
          and rca_expected * rca_total >= {{ dbt_rca._too_many_to_vanish() }}
          then 'missing_category'
        when abs(rca_observed - rca_expected) > {{ margin }}
          and abs(rca_observed - coalesce(rca_seasonal, rca_expected)) > {{ margin }}
          then 'share_change'
      end as rca_reason
    from rca_shares
  ) rca_judged
  where rca_reason is not null
)
{% endmacro %}


{# rca_shares: each category's share, judged and in history. A period that lacks it counts as 0. #}
{% macro _category_shares(groups, periods, columns) %}
  {%- set keys = dbt_rca._aliases(groups) %}
  {%- set on_weekday = 'mod(rca_age, ' ~ periods.season ~ ') = 0' %}
  {%- set series = dbt_rca._by('partition', groups, 'rca_column') %}
  {%- set earlier = 'case when rca_age > 0 then rca_share else 0 end' %}
  {%- set as_text = [] %}
  {%- for column in columns %}
    {%- do as_text.append(dict(column, alias=dbt_rca._as_text(column, column.alias) if dbt_rca._comparable(column) == column.sql else column.alias)) %}
  {%- endfor %}
rca_category_counts as (
  select {{ keys }}rca_column, rca_category, rca_age, {{ dbt_rca._as_double('sum(rca_n)') }} as rca_n
  from (
    select *, {{ dbt_rca._of_column(as_text, '{}') }} as rca_category
    from rca_cells
    {{ dbt_rca._join_each('rca_column', columns | map(attribute='name') | list) }}
  ) rca_values
  where rca_category is not null and rca_age is not null
  {{ dbt_rca._by('group', groups, 'rca_column', 'rca_category', 'rca_age') }}
),

rca_shares as (
  select
    {{ keys }}rca_column, rca_category, rca_history, rca_weekday_history, rca_total,
    coalesce({{ dbt_rca._judged('rca_n') }}, 0) as rca_rows,
    coalesce({{ dbt_rca._judged('rca_share') }}, 0) as rca_observed,
    count(case when rca_age > 0 then 1 end) as rca_seen,
    count(case when rca_age > 0 and {{ on_weekday }} then 1 end) as rca_seen_on_weekday,
    sum({{ earlier }}) / rca_history as rca_expected,
    sum(case when {{ on_weekday }} then {{ earlier }} else 0 end) / nullif(rca_weekday_history, 0) as rca_seasonal,
    sqrt(abs(sum(power({{ earlier }}, 2)) / rca_history - power(sum({{ earlier }}) / rca_history, 2))) as rca_spread
  from (
    select
      *,
      rca_n / sum(rca_n) over ({{ series }}, rca_age) as rca_share,
      sum(case when rca_age = 0 then rca_n end) over ({{ series }}) as rca_total,
      count(case when rca_age > 0 and rca_place = 1 then 1 end) over ({{ series }}) as rca_history,
      max(rca_age) over ({{ series }}) as rca_oldest,
      count(case when rca_age > 0 and rca_place = 1 and {{ on_weekday }} then 1 end) over ({{ series }}) as rca_weekday_history
    from (
      select *, row_number() over ({{ series }}, rca_age order by rca_n) as rca_place from rca_category_counts
    ) rca_placed
  ) rca_totalled
  where rca_total > 0 and {{ dbt_rca._has_history(periods, 'rca_history', 'rca_oldest', 'rca_total') }}
  {{ dbt_rca._by('group', groups, 'rca_column', 'rca_category', 'rca_history', 'rca_weekday_history', 'rca_total') }}
)
{% endmacro %}
