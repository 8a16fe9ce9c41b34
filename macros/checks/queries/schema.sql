{% macro _schema(table, pinned, allow_added) %}
  {%- set changes, kept = [], [] %}
  {%- for name, type in pinned.items() %}
    {%- set column = dbt_rca._find_column(table, name | string) %}
    {%- if column is none %}
      {%- do changes.append([name, type, none, 'dropped', name ~ ' is pinned, but the table no longer has it.']) %}
    {%- elif type and not dbt_rca._is_type(column.type, type) %}
      {%- do changes.append([column.name, type, column.type, 'retyped', column.name ~ ' is ' ~ column.type ~ ', but is pinned as ' ~ type ~ '.']) %}
    {%- endif %}
    {%- do kept.append(column) %}
  {%- endfor %}
  {%- for column in table.columns if column not in kept and not allow_added %}
    {%- do changes.append([column.name, none, column.type, 'added', column.name ~ ' (' ~ column.type ~ ') is new, and is not pinned.']) %}
  {%- endfor %}
  {%- set rows = [] %}
  {%- for change in changes or [[none] * 5] %}
    {%- do rows.append([]) %}
    {%- for value in change %}
      {%- do rows[-1].append(dbt_rca._text('null' if value is none else dbt_rca._string_literal(value))) %}
    {%- endfor %}
  {%- endfor %}
with rca_failures as (
  select *, 0 as rca_rows
  from {{ dbt_rca._values('rca_changes', ['rca_column', 'rca_expected_type', 'rca_actual_type', 'rca_reason', 'rca_detail'], rows) }}
  where rca_reason is not null
)
{{ dbt_rca._failure_rows([], ['rca_column', 'rca_expected_type', 'rca_actual_type']) }}
{% endmacro %}


{# {name: type or none}, from the argument or else from the node's documented columns. #}
{% macro _pinned_columns(table, columns) %}
  {% set pinned = dict(columns) if columns is mapping else {} %}
  {% set listed = table.node.columns.values() if columns is none else [] if pinned else dbt_rca._as_list(columns) %}
  {% for entry in listed %}
    {% do pinned.update({entry.get('name'): entry.get('data_type')} if entry is mapping else {entry | string: none}) %}
  {% endfor %}
  {% if not pinned or none in pinned %}
    {% do dbt_rca._reject(table.test, 'columns', 'names no columns. Write {name: type, ...}, or document the columns of '
      ~ table.node.name ~ ' with their data_type.') %}
  {% endif %}
  {{ return(pinned) }}
{% endmacro %}


{# Sizes count only where both sides state them, and never for times, which Iceberg widens. #}
{% macro _is_type(actual_type, pinned_type) %}
  {% set actual, pinned = dbt_rca._parse_type(actual_type), dbt_rca._parse_type(pinned_type) %}
  {#- `float` is single precision in DuckDB and double in Postgres, so as a pin it means either. #}
  {% set names = {'float': ['float', 'real', 'double'], 'real': ['float', 'real']}.get(pinned.name, [pinned.name]) %}
  {% set compares_size = actual.size and pinned.size and not actual.name.startswith('time') %}
  {{ return(actual.name in names and (not compares_size or (actual.size + [0])[:2] == (pinned.size + [0])[:2])) }}
{% endmacro %}
