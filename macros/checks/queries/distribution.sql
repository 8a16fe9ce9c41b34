{# `categorical` names the columns that are judged as categories whatever their type. #}
{% macro _distribution(table, groups, periods, columns, categorical, max_shift, max_share_change) %}
  {%- set quantities, categories = [], [] %}
  {%- for column in columns %}
    {%- set is_quantity = (dbt_rca._is_number(column) or dbt_rca._is_time(column)) and column.name not in categorical %}
    {%- do (quantities if is_quantity else categories).append(column) %}
  {%- endfor %}
  {%- set means = dbt_rca._quantity_measures(table, periods, quantities) %}
  {%- set measures = ['rca_column', 'rca_category', 'rca_observed', 'rca_expected', 'rca_change'] %}
  {%- set selected = dbt_rca._aliases(groups) ~ measures | join(', ') ~ ', rca_reason, rca_detail, rca_rows' %}
with
rca_cells as ({{ dbt_rca._distribution_cells(table, groups, periods, means, categories) }}),
{% if quantities %}{{ dbt_rca._quantity_shifts(groups, periods, means, max_shift) }},{% endif %}
{% if categories %}{{ dbt_rca._category_shifts(groups, periods, categories, max_share_change) }},{% endif %}

rca_failures as (
  select *, {{ dbt_rca._judged_bounds(periods) }}
  from (
    {% if quantities %}select {{ selected }} from rca_quantity_shifts{% endif %}
    {{ 'union all' if quantities and categories }}
    {% if categories %}select {{ selected }} from rca_category_shifts{% endif %}
  ) rca_shifts
)
{%- set as_category = [] %}
{%- for column in categories %}
  {%- do as_category.append(dict(column, sql=dbt_rca._as_text(column))) %}
{%- endfor %}
{%- set period_rows %}
  select *, cast({{ dbt_rca._of_column(categories, '{}') if categories else 'null' }} as {{ dbt.type_string() }}) as rca_category
  from ({{ dbt_rca._rows(dbt_rca._judged_rows(table, periods), groups + table.refs + as_category) }}) rca_period
  {{ dbt_rca._join_each('rca_column', columns | map(attribute='name') | list) }}
{%- endset %}
{{ dbt_rca._failure_rows(
  groups, measures[:2] + ['rca_period_start', 'rca_period_end'] + measures[2:],
  [(table, period_rows)], ['rca_column', 'rca_category']
) }}
{% endmacro %}


{# One scan measures each period's combinations of categories, which are then added up or taken apart. #}
{% macro _distribution_cells(table, groups, periods, means, categories) %}
  {%- set aggregates, grouped = {'rca_n': 'count(*)'}, [] %}
  {%- for mean in means %}
    {%- for function, value in {'count': mean.counted, 'avg': mean, 'var_pop': mean}.items() %}
      {%- do aggregates.update({mean.alias ~ '_' ~ function: function ~ '(' ~ value.alias ~ ')'}) %}
    {%- endfor %}
  {%- endfor %}
  {%- for column in categories %}
    {%- do grouped.append(dict(column, sql=dbt_rca._comparable(column))) %}
  {%- endfor %}
  {{ dbt_rca._per_period(table, groups + grouped, periods, means + means | map(attribute='counted') | list, aggregates) }}
{% endmacro %}
