{# `categorical` names the columns that are judged as categories whatever their type. #}
{% macro _distribution(table, groups, periods, columns, categorical, max_shift, max_share_change) %}
  {%- set quantities, categories = [], [] %}
  {%- for column in columns %}
    {%- set is_quantity = (dbt_rca._is_number(column) or dbt_rca._is_time(column)) and column.name not in categorical %}
    {%- do (quantities if is_quantity else categories).append(column) %}
  {%- endfor %}
  {%- set means = dbt_rca._quantity_measures(table, periods, quantities) %}
  {%- set series = groups + [{'alias': 'rca_period_start'}] %}
  {%- set measures = ['rca_column', 'rca_category', 'rca_observed', 'rca_expected', 'rca_change'] %}
  {%- set selected = dbt_rca._aliases(series) ~ measures | join(', ') ~ ', rca_reason, rca_detail, rca_rows' %}
with {{ dbt_rca._distribution_cells(table, groups, periods, means, quantities, categories) }},
{{ dbt_rca._unusable_values(series, periods, columns) }},
{% if quantities %}{{ dbt_rca._quantity_shifts(series, periods, means, max_shift) }},{% endif %}
{% if categories %}{{ dbt_rca._category_shifts(series, periods, categories, max_share_change) }},{% endif %}

rca_failures as (
  select *, {{ dbt_rca._period_end(periods) }} as rca_period_end
  from (
    select {{ selected }} from rca_unusable
    {% if quantities %}union all select {{ selected }} from rca_quantity_shifts{% endif %}
    {% if categories %}union all select {{ selected }} from rca_category_shifts{% endif %}
  ) rca_shifts
)
{%- set blamed = [] %}
{%- for column in columns %}
  {%- do blamed.append(dict(column, sql=dbt_rca._as_text(column) if column in categories else 'cast(null as ' ~ dbt_rca._type('text') ~ ')')) %}
{%- endfor %}
{%- set period_rows %}
  select *, {{ dbt_rca._of_column(columns, '{}') }} as rca_category
  from ({{ dbt_rca._judged_rows(table, periods, groups + table.refs + blamed) }}) rca_period
  {{ dbt_rca._join_each('rca_column', columns | map(attribute='name') | list) }}
{%- endset %}
{{ dbt_rca._failure_rows(
  groups, measures[:2] + ['rca_period_start', 'rca_period_end'] + measures[2:],
  [(table, period_rows)], ['rca_column', 'rca_category', 'rca_period_start'], [dbt_rca._no_cells(table, groups, periods)]
) }}
{% endmacro %}


{# One scan measures each period's combinations of categories, which are then added up or taken apart. #}
{% macro _distribution_cells(table, groups, periods, means, quantities, categories) %}
  {%- set aggregates, grouped = {}, [] %}
  {%- for mean in means %}
    {%- for function, value in {'count': mean.counted, 'avg': mean, 'var_pop': mean}.items() %}
      {%- do aggregates.update({mean.alias ~ '_' ~ function: function ~ '(' ~ value.alias ~ ')'}) %}
    {%- endfor %}
  {%- endfor %}
  {%- for column in quantities %}
    {%- do aggregates.update({
      column.alias ~ '_filled': 'count(' ~ (means | selectattr('name', 'eq', column.name) | first).counted.alias ~ ')',
      column.alias ~ '_present': 'count(' ~ column.alias ~ ')',
    }) %}
  {%- endfor %}
  {%- for column in categories %}
    {%- do grouped.append(dict(column, sql=dbt_rca._comparable(column))) %}
    {%- set count = 'case when ' ~ column.alias ~ ' is null then 0 else count(*) end' %}
    {%- do aggregates.update({column.alias ~ '_filled': count, column.alias ~ '_present': count}) %}
  {%- endfor %}
  {{ dbt_rca._cells(table, groups + grouped, periods, quantities + means + means | map(attribute='counted') | list, aggregates) }}
{% endmacro %}


{#
  rca_unusable: columns with nulls, NaN or infinity in place of values. A column that has some NaN in
  every period uses it for a missing value, and passes until their share rises by five points.
#}
{% macro _unusable_values(groups, periods, columns) %}
  {%- set keys = dbt_rca._aliases(groups) %}
  {%- set earlier = 'case when rca_age > 0 then rca_share end' %}
rca_unusable as (
  select
    {{ keys }}rca_column, cast(null as {{ dbt_rca._type('text') }}) as rca_category,
    {%- for name in ['rca_observed', 'rca_expected', 'rca_change'] %} {{ dbt_rca._as_double('null') }} as {{ name }},{% endfor %}
    case when rca_odd > 0 then 'not_finite' else 'all_null' end as rca_reason,
    {{ dbt_rca._sentence(
      '{} is {} of {} {}.', 'rca_column',
      "case when rca_odd > 0 then 'NaN or infinite in ' || " ~ dbt_rca._text('rca_odd') ~ " else 'null in all' end",
      dbt_rca._counted('rca_n'), dbt_rca._period_words(periods)
    ) }} as rca_detail,
    case when rca_odd > 0 then rca_odd else rca_n end as rca_rows
  from (
    select
      {{ keys }}rca_column, {{ dbt_rca._judged('rca_n') }} as rca_n, {{ dbt_rca._judged('rca_odd') }} as rca_odd,
      {{ dbt_rca._lost_its_values(periods) }} or sum(sum(rca_filled)) over (partition by rca_column) = 0 as rca_is_blank,
      count({{ earlier }}) >= {{ periods.min_history }} and min({{ earlier }}) > 0 and {{ dbt_rca._judged('rca_filled') }} > 0
        and {{ dbt_rca._judged('rca_share') }} <= avg({{ earlier }}) + 0.05 as rca_is_usual
    from (
      select
        {{ keys }}rca_column, rca_age, sum(rca_n) as rca_n, sum(rca_filled) as rca_filled, sum(rca_present - rca_filled) as rca_odd,
        {{ dbt_rca._as_double('sum(rca_present - rca_filled)') }} / sum(rca_n) as rca_share
      from (
        select
          {{ keys }}rca_column, rca_age, rca_n,
          {{ dbt_rca._of_column(columns, '{}_filled') }} as rca_filled, {{ dbt_rca._of_column(columns, '{}_present') }} as rca_present
        from rca_cells
        {{ dbt_rca._join_each('rca_column', columns | map(attribute='name') | list) }}
      ) rca_counts
      {{ dbt_rca._by('group', groups, 'rca_column', 'rca_age') }}
    ) rca_series
    {{ dbt_rca._by('group', groups, 'rca_column') }}
  ) rca_columns
  where rca_n > 0 and (rca_is_blank or (rca_odd > 0 and not rca_is_usual))
)
{% endmacro %}
