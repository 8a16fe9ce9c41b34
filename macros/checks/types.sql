{# One spelling for each type: {name, size}, where size holds the length or the precision and scale. #}
{% macro _parse_type(type) %}
  {% set spellings = {
    'varchar': ['text', 'string', 'character varying', 'nvarchar'],
    'char': ['character', 'bpchar'],
    'smallint': ['int2'],
    'integer': ['int', 'int4'],
    'bigint': ['int8', 'int64', 'long'],
    'decimal': ['numeric', 'number'],
    'real': ['float4'],
    'double': ['double precision', 'float8', 'float64'],
    'boolean': ['bool'],
    'timestamp': ['timestamp without time zone', 'datetime', 'timestamp_ntz', 'timestamp_s', 'timestamp_ms', 'timestamp_ns'],
    'timestamptz': ['timestamp with time zone', 'timestamp_tz', 'timestamp_ltz'],
    'time': ['time without time zone'],
    'varbinary': ['bytea', 'blob', 'bytes', 'binary'],
  } %}
  {% set text = (type | string | lower).split() | join(' ') | replace(', ', ',') %}
  {% set sized = modules.re.fullmatch('([a-z_ ]+?) ?[(]([\\d, ]+)[)]([a-z ]*)', text) %}
  {% set parsed = {
    'name': sized.group(1) ~ sized.group(3) if sized else text,
    'size': sized.group(2).split(',') | map('int') | list if sized else [],
  } %}
  {% do parsed.update({'name': adapter.dispatch('_type_names', 'dbt_rca')().get(parsed.name, parsed.name)}) %}
  {% for name, others in spellings.items() if parsed.name in others %}
    {% do parsed.update({'name': name}) %}
  {% endfor %}
  {{ return(parsed) }}
{% endmacro %}


{% macro _kind_of(type) %}
  {% set name = dbt_rca._parse_type(type).name %}
  {{ return(
    name if name in ('timestamp', 'timestamptz', 'date', 'decimal', 'boolean', 'uuid')
    else 'integer' if modules.re.fullmatch('u?(tinyint|smallint|integer|bigint|hugeint)', name)
    else 'float' if name in ('real', 'float', 'double')
    else 'text' if name in ('varchar', 'char', 'citext')
    else 'other'
  ) }}
{% endmacro %}


{% macro _is_time(column) %}
  {{ return(column.kind in ('timestamp', 'timestamptz', 'date')) }}
{% endmacro %}


{% macro _is_number(column) %}
  {{ return(column.kind in ('integer', 'decimal', 'float')) }}
{% endmacro %}
