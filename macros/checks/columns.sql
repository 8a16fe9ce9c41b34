{#
  A "column" is {name, sql, type, kind}, where `sql` is the quoted name. One of a list also has an
  `alias`, under which it travels through the query so that no user's name clashes with a measure.
#}


{# The column that an argument names. `role` is 'time', 'number', 'ordered' (either) or none. #}
{% macro _column(table, argument, name, role=none) %}
  {% if name is none or name is mapping or (name is iterable and name is not string) %}
    {% do dbt_rca._reject(table.test, argument,
      ('is required' if name is none else 'is ' ~ name) ~ '. Give the name of a column of ' ~ table.node.name ~ '.') %}
  {% endif %}
  {% set name = table.renames.get(name | lower, name) | string | trim %}
  {% set column = dbt_rca._find_column(table, name) %}
  {% set times = ['timestamp', 'timestamptz', 'date'] %}
  {% set numbers = ['integer', 'decimal', 'float'] %}
  {% set kinds, wanted = {
    'time': (times, 'a date or timestamp'),
    'number': (numbers, 'a number'),
    'ordered': (times + numbers, 'a date, timestamp or number'),
  }.get(role, ([], none)) %}

  {% if column and (not kinds or column.kind in kinds) %}
    {{ return(column) }}
  {% elif not dbt_rca._runs_tests() %}
    {{ return({'name': name, 'sql': name, 'type': '', 'kind': (kinds + ['other'])[0]}) }}
  {% elif column %}
    {% do dbt_rca._reject(table.test, argument, 'names ' ~ column.name ~ ', which ' ~ table.node.name ~ ' stores as '
      ~ column.type ~ ', not as ' ~ wanted ~ '. Cast it in a model and test that, or choose another column.') %}
  {% endif %}
  {% do dbt_rca._reject(table.test, argument, "names '" ~ name ~ "', which is not a column of " ~ table.node.name ~ '. '
    ~ ('If it has another name there, map it in `upstream_columns`. ' if table.is_upstream is defined else '')
    ~ 'Choose from: ' ~ table.columns | join(', ', 'name') ~ '.') %}
{% endmacro %}


{# The columns that an argument names, each once, aliased <alias>_1, <alias>_2 and so on. #}
{% macro _columns(table, argument, names, alias='rca_key', role=none, required=false) %}
  {% set columns = [] %}
  {% for name in dbt_rca._as_list(names) or ([none] if required else []) %}
    {% set column = dbt_rca._column(table, argument, name, role) %}
    {% if column.name not in columns | map(attribute='name') %}
      {% do columns.append(dict(column, alias=alias ~ '_' ~ (columns | length + 1))) %}
    {% endif %}
  {% endfor %}
  {{ return(columns) }}
{% endmacro %}


{# By its exact name if there is one, else in any letter case; with or without quotes. #}
{% macro _find_column(table, name) %}
  {% set bare = name[1:-1] | replace('""', '"') if name[:1] in ('"', '`') and name[-1:] == name[:1] else name %}
  {% set matches = table.columns | selectattr('name', 'eq', bare) | list %}
  {% for column in table.columns if not matches and column.name | lower == bare | lower %}
    {{ return(column) }}
  {% endfor %}
  {{ return((matches + [none])[0]) }}
{% endmacro %}


{% macro _as_text(column, value=none) -%}
  {%- set value = value or column.sql -%}
  {%- if column.kind in ('other', 'boolean') -%}
    {{ dbt_rca._opaque_text(value, column.type) }}
  {%- elif column.kind in ('decimal', 'float', 'timestamp', 'timestamptz') -%}
    {{ dbt_rca._portable_text(value) }}
  {%- else -%}
    cast({{ value }} as {{ dbt_rca._type('text') }})
  {%- endif -%}
{%- endmacro %}


{# A value that every engine can sort and group by. #}
{% macro _comparable(column, value=none) -%}
  {{ dbt_rca._as_text(column, value) if column.kind in ('other', 'boolean', 'uuid') else value or column.sql }}
{%- endmacro %}


{# `timestamp_column`, else the column that the node declares as its load time or event time, else none. `[]` asks for none. #}
{% macro _timestamp_or_declared(table, name) %}
  {% for declared in [dbt_rca._declared_loaded_at(table.node), table.node.config.get('event_time')] if declared and not name and name != [] %}
    {% if dbt_rca._find_column(table, declared) or not table.columns %}
      {{ return(dbt_rca._column(table, 'timestamp_column', declared, 'time')) }}
    {% endif %}
  {% endfor %}
  {{ return(dbt_rca._column(table, 'timestamp_column', name, 'time') if name else none) }}
{% endmacro %}


{# The columns of that name on both sides, as {model: [...], upstream: [...]}, in types that compare. #}
{% macro _column_pairs(tested, upstream, argument, names, alias='rca_key', role=none) %}
  {% set pairs = {'model': [], 'upstream': []} %}
  {% for ours in dbt_rca._columns(tested, argument, names, alias, role) %}
    {% set theirs = dict(dbt_rca._column(upstream, argument, ours.name, role), alias=ours.alias) %}
    {% if role and dbt_rca._is_time(ours) != dbt_rca._is_time(theirs) and dbt_rca._runs_tests() %}
      {% do dbt_rca._reject(tested.test, argument, 'names ' ~ ours.name ~ ', which is ' ~ ours.type ~ ' in the model but '
        ~ theirs.type ~ ' upstream. Map it to a column of the same kind in `upstream_columns`.') %}
    {% endif %}
    {% do pairs.model.append(dbt_rca._comparable_with(tested, ours, theirs)) %}
    {% do pairs.upstream.append(dbt_rca._comparable_with(tested, theirs, ours)) %}
  {% endfor %}
  {{ return(pairs) }}
{% endmacro %}


{% macro _comparable_with(table, column, other) %}
  {% if column.kind == other.kind or (dbt_rca._is_number(column) and dbt_rca._is_number(other)) %}
    {{ return(column) }}
  {% elif not (dbt_rca._is_time(column) and dbt_rca._is_time(other)) %}
    {{ return(dict(column, kind='text', sql=dbt_rca._as_text(column))) }}
  {% elif 'date' in (column.kind, other.kind) %}
    {{ return(dict(column, kind='date', sql='cast(' ~ dbt_rca._wall_clock(table, column) ~ ' as date)')) }}
  {% endif %}
  {{ return(dict(column, kind='timestamp', sql=dbt_rca._wall_clock(table, column))) }}
{% endmacro %}
