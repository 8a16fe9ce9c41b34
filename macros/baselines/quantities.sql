{#
  What is averaged over each period's rows, as columns with the `name` of the user's column and a
  `measure`. Means need no sorting, and together they tell one kind of shift from another:

    value, magnitude, negative   a number, the logarithm of its size, and whether it is below zero
    lag                          a time, in hours after the row's timestamp_column
    sine, cosine                 the timestamp_column's own time of day, as a point on a circle

  `counted` is null on the same rows, and cheaper to compute.
#}
{% macro _quantity_measures(table, periods, columns) %}
  {% set measures = [] %}
  {% set stamp = dbt_rca._epoch_seconds(dbt_rca._wall_clock(table, periods.column)) %}
  {% for column in columns %}
    {% set counted = {} %}
    {% if column.name == periods.column.name %}
      {% set angle = stamp ~ ' * acos(-1) / 43200' %}
      {% set found = {'sine': 'sin(' ~ angle ~ ')', 'cosine': 'cos(' ~ angle ~ ')'} %}
    {% elif dbt_rca._is_time(column) %}
      {% set found = {'lag': '(' ~ dbt_rca._epoch_seconds(dbt_rca._wall_clock(table, column, dbt_rca._finite(column))) ~ ' - ' ~ stamp ~ ') / 3600'} %}
    {% else %}
      {% set finite = dbt_rca._finite(column) %}
      {#- Squares of larger floats overflow, and such a value stands for infinity anyway. #}
      {% set number = 'case when abs(' ~ column.sql ~ ') < 1e30 then ' ~ column.sql ~ ' end' if column.kind == 'float' else finite %}
      {% set number = dbt_rca._as_double(number) %}
      {% set found = {
        'value': number,
        'magnitude': 'ln(nullif(abs(' ~ number ~ '), 0))',
        'negative': '(1 - sign(nullif(' ~ number ~ ', 0))) / 2',
      } %}
      {% if column.kind != 'float' %}
        {% set nonzero = 'nullif(' ~ finite ~ ', 0)' %}
        {% do counted.update({'value': finite, 'magnitude': nonzero, 'negative': nonzero}) %}
      {% endif %}
    {% endif %}
    {% for measure, sql in found.items() %}
      {% set alias = column.alias ~ '_' ~ measure %}
      {% do measures.append({
        'name': column.name, 'measure': measure, 'sql': sql, 'alias': alias,
        'counted': {'sql': counted.get(measure, sql), 'alias': alias ~ '_counted'},
      }) %}
    {% endfor %}
  {% endfor %}
  {{ return(measures) }}
{% endmacro %}


{#
  CTEs from rca_cells to rca_means: for each group, column and measure the judged and the usual mean,
  the deviation among rows (judged and usual), the mean's standard error, and whether it moved by
  more than chance explains.
#}
{% macro _quantity_baseline(groups, periods, measures) %}
  {%- set keys = dbt_rca._aliases(groups) %}
  {%- set period = dbt_rca._by('partition', groups, 'rca_place', 'rca_age') %}
  {%- set error = 'greatest(rca_deviation, rca_usual_deviation) / sqrt(rca_n)' %}
  {%- set listed = [] %}
  {%- for measure in measures %}
    {%- do listed.append([loop.index, dbt_rca._string_literal(measure.name), dbt_rca._string_literal(measure.measure)]) %}
  {%- endfor %}
rca_cell_means as (
  select
    {{ keys }}rca_place, rca_column, rca_measure,
    {%- for function in ['count', 'avg', 'var_pop'] %}
    case rca_place {% for measure in measures %} when {{ loop.index }} then {{ measure.alias }}_{{ function }}{% endfor %} end as rca_{{ function }},
    {%- endfor %}
    rca_age
  from rca_cells
  cross join {{ dbt_rca._values('rca_measures', ['rca_place', 'rca_column', 'rca_measure'], listed) }}
),

rca_period_means as (
  select
    {{ keys }}rca_column, rca_measure, rca_age, cast(sum(rca_count) as bigint) as rca_n, max(rca_mean) as rca_value,
    sqrt(sum(rca_count * (rca_var_pop + power(rca_avg - rca_mean, 2))) / nullif(sum(rca_count) - 1, 0)) as rca_deviation
  from (
    select *, sum(rca_count * rca_avg) over ({{ period }}) / sum(rca_count) over ({{ period }}) as rca_mean
    from rca_cell_means
    where rca_count > 0 and rca_age is not null
  ) rca_pooled
  {{ dbt_rca._by('group', groups, 'rca_column', 'rca_measure', 'rca_age') }}
),

rca_means as (
  select
    *,
    {{ error }} as rca_error, least(0.1 + 3 * {{ error }}, 0.35) as rca_slack, rca_observed - rca_usual as rca_move,
    least(abs(rca_observed - rca_usual), abs(rca_observed - rca_seasonal))
      > greatest(4 * {{ error }}, 4 * rca_spread, 1e-6 * abs(rca_usual), 1e-9) as rca_moved
  from (
    select
      {{ keys }}rca_column, rca_measure, {{ dbt_rca._judged('rca_n') }} as rca_n,
      coalesce({{ dbt_rca._judged('rca_deviation') }}, 0) as rca_deviation,
      coalesce({{ dbt_rca._quantile('case when rca_age > 0 then rca_deviation end', 0.5) }}, 0) as rca_usual_deviation,
      {{ dbt_rca._series_baseline(periods) }}
    from rca_period_means
    {{ dbt_rca._by('group', groups, 'rca_column', 'rca_measure') }}
  ) rca_series
  where rca_observed is not null and rca_usual is not null
)
{% endmacro %}
