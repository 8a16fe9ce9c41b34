{# Pieces of SQL over a list of aliased columns, which may be empty. #}


{# The table's rows, with the columns under their aliases. #}
{% macro _rows(table, columns) -%}
  select {% for column in columns %}{{ column.sql }} as {{ column.alias }}, {% endfor %}1 as rca_one from {{ table.from }}
  {{- ' where (' ~ table.where | join(') and (') ~ ')' if table.where }}
{%- endmacro %}


{# `rca_key_1, ` for each column: something must follow. #}
{% macro _aliases(columns, of=none) -%}
  {% for column in columns %}{{ of ~ '.' if of }}{{ column.alias }}, {% endfor %}
{%- endmacro %}


{# `group by` or `partition by` the columns and any further names; nothing if there are none. #}
{% macro _by(keyword, columns) -%}
  {%- set names = columns | map(attribute='alias') | list + varargs | list -%}
  {{ keyword ~ ' by ' ~ names | join(', ') if names }}
{%- endmacro %}


{# The condition that two rows agree on the columns, nulls included. #}
{% macro _same(columns, left, right) -%}
  {%- set day = dbt_rca._early_date('1970-01-01') -%}
  {%- set placeholders = {
    'integer': '0', 'decimal': '0', 'float': '0', 'text': "''", 'boolean': 'false',
    'date': day, 'timestamp': day, 'timestamptz': day,
    'uuid': "cast('00000000-0000-0000-0000-000000000000' as uuid)",
  } -%}
  {%- for column in columns -%}
    {%- set sides = [left ~ '.' ~ column.alias, right ~ '.' ~ column.alias] -%}
    {%- if column.kind not in placeholders -%}
      {%- set sides = [dbt_rca._as_text(column, sides[0]), dbt_rca._as_text(column, sides[1])] -%}
    {%- endif -%}
    {{ ' and ' if not loop.first }}{{ dbt_rca._null_safe_equals(sides[0], sides[1], column.kind, placeholders.get(column.kind, "''")) }}
  {%- else -%}
    true
  {%- endfor -%}
{%- endmacro %}


{# A join that repeats each row for each of the values, as the column `name`. #}
{% macro _join_each(name, values) -%}
  {%- set rows = [] -%}
  {%- for value in values %}{% do rows.append([dbt_rca._string_literal(value)]) %}{% endfor -%}
  cross join {{ dbt_rca._values(name ~ 's', [name], rows) }}
{%- endmacro %}


{# After _join_each('rca_column', ...): the template, with {} for the alias of the row's column. #}
{% macro _of_column(columns, template) -%}
  case rca_column
    {%- for column in columns %} when {{ dbt_rca._string_literal(column.name) }} then {{ template | replace('{}', column.alias) }}{% endfor %} end
{%- endmacro %}


{# The table's rows whose keys are in the CTE: their keys, refs and `columns`, under their aliases. #}
{% macro _rows_with_keys(table, keys, cte, columns=[]) -%}
  select rca_row.*
  from ({{ dbt_rca._rows(table, keys + table.refs + columns) }}) rca_row
  join {{ cte }} on {{ dbt_rca._same(keys, 'rca_row', cte) }}
  where {{ dbt_rca._skip_if_empty(cte) }}
{%- endmacro %}


{% macro _skip_if_empty(cte) -%}
  {{ dbt_rca._shortcut('exists (select 1 from ' ~ cte ~ ')') }}
{%- endmacro %}


{# The condition that a row has no key at all. #}
{% macro _all_null(columns) -%}
  ({{ columns | join(' is null and ', 'alias') }} is null)
{%- endmacro %}


{# The condition that a value is NaN or infinite. #}
{% macro _is_not_finite(column, value=none) %}
  {% set value = value or column.sql %}
  {% set finite = dbt_rca._finite(column, value) %}
  {{ return('false' if finite == value else '(' ~ value ~ ' is not null and ' ~ finite ~ ' is null)') }}
{% endmacro %}


{# After `from`: the rows of a CTE or an aliased subquery, or one row of nulls if it has none. #}
{% macro _or_nulls(rows) -%}
  (select 1 as rca_always) rca_always left join {{ rows }} on true
{%- endmacro %}
