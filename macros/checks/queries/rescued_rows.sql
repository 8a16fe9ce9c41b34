{# `columns` are those that a loader may have marked a row in. `since` comes with `periods`, which are days. #}
{% macro _rescued_rows(table, groups, columns, max_rate, periods, since) %}
  {#- Loaders mark a clean row with null, an empty text or document, or a flag that is false. #}
  {%- set marked -%}
    case
    {%- for column in columns %}
      when {{ column.sql }} is not null
      {%- for marker in ['', '{}', '[]', 'null', 'false'] %} and {{ dbt_rca._as_text(column) }} <> '{{ marker }}'{% endfor %} then {{ loop.index }}
    {%- endfor %}
    end
  {%- endset %}
  {%- set measured = [{'alias': 'rca_marked', 'sql': marked}] %}
  {%- set recent = table %}
  {%- if periods %}
    {#- A row that could not be parsed often has no time, and is then not known to be old. #}
    {%- set time = periods.column.sql %}
    {%- set recent = dbt_rca._filtered(dbt_rca._between(table, periods.column, since, none, true), time ~ ' is not null or ' ~ marked ~ ' > 0') %}
    {%- do measured.append({'alias': 'rca_is_new', 'sql': time ~ ' >= ' ~ dbt_rca._moment(table, periods.column, periods.start)
      ~ ' and ' ~ time ~ ' < ' ~ dbt_rca._moment(table, periods.column, periods.until)}) %}
  {%- endif %}
with rca_rates as (
  select
    {{ dbt_rca._aliases(groups) }}count(*) as rca_total_rows, count(rca_marked) as rca_rows,
    {{ 'count(case when rca_is_new then 1 end) as rca_new_rows,' if periods }}
    cast(case {{ 'min(rca_marked)' if columns[1:] else 1 }}
      {%- for column in columns %} when {{ loop.index }} then {{ dbt_rca._string_literal(column.name) }}{% endfor %} end
      as {{ dbt_rca._type('text') }}) as rca_column,
    {{ dbt_rca._as_double('count(rca_marked)') }} / nullif(count(*), 0) as rca_rate
  from ({{ dbt_rca._rows(recent, groups + measured) }}) rca_all
  {{ dbt_rca._by('group', groups) }}
),

rca_failures as (
  select
    *,
    {{ dbt_rca._as_double(max_rate) }} as rca_max_rate,
    {{ dbt_rca._judged_bounds(none) }},
    'rescued' as rca_reason,
    {{ dbt_rca._sentence(
      'The loader could not parse {} of {} ({}); see {}.',
      dbt_rca._text('rca_rows'), dbt_rca._counted('rca_total_rows'), dbt_rca._percent('rca_rate'), 'rca_column'
    ) }} as rca_detail
  from rca_rates
  where rca_rate > {{ dbt_rca._as_double(max_rate) }}
)
{{ dbt_rca._failure_rows(
  groups, ['rca_column', 'rca_period_start', 'rca_period_end', 'rca_rate', 'rca_max_rate', 'rca_total_rows'],
  [(table, dbt_rca._rows(dbt_rca._filtered(recent, marked ~ ' > 0'), groups + table.refs))],
  unjudged=[periods and dbt_rca._stopped(table, [], periods, 'select 1 from rca_rates where rca_new_rows > 0')]
) }}
{% endmacro %}
