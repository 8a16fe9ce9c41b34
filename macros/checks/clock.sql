{#
  The time as an aware datetime in UTC. Checks write it into their SQL as a literal: engines then
  prune by it, and the compiled SQL judges the same period when it is run again.
#}
{% macro _now() %}
  {% set pinned = var('rca_now', none) %}
  {% if not pinned %}
    {{ return(modules.datetime.datetime.now(modules.pytz.utc)) }}
  {% endif %}
  {% set now = dbt_rca._parse_time(pinned) %}
  {% if now is none %}
    {% do exceptions.raise_compiler_error(
      "dbt_rca: the var `rca_now` is '" ~ pinned ~ "', which is not a time. Write it as 2024-06-01 06:00:00."
    ) %}
  {% endif %}
  {{ return(now) }}
{% endmacro %}


{# Later than this is the future. The minute allows for clocks that differ a little. #}
{% macro _end_of_present(table) %}
  {{ return(table.now + modules.datetime.timedelta(minutes=1)) }}
{% endmacro %}


{#
  An ISO date or time as an aware datetime in UTC, or none. Jinja cannot catch the error that
  fromisoformat() raises, so the text is checked here.
#}
{% macro _parse_time(value) %}
  {% set found = modules.re.fullmatch(
    '([12]\\d{3})-(0?[1-9]|1[0-2])-(\\d\\d?)'
    ~ '(?:[ T]([01]?\\d|2[0-3]):([0-5]\\d)(?::([0-5]\\d(?:[.]\\d+)?))?)?'
    ~ ' ?(?:Z|UTC|([+-])(\\d\\d):?(\\d\\d)?)?',
    value | string | trim | upper
  ) %}
  {% if not found %}
    {{ return(none) }}
  {% endif %}
  {% set year, month, day, hour, minute, second, sign, offset_hours, offset_minutes = found.groups('0') %}
  {% set span = modules.datetime.timedelta %}
  {% set midnight = modules.datetime.datetime(year | int, month | int, 1, tzinfo=modules.pytz.utc)
    + span(days=day | int - 1) %}
  {% set offset = span(hours=offset_hours | int, minutes=offset_minutes | int) * (-1 if sign == '-' else 1) %}
  {{ return(
    midnight + span(hours=hour | int, minutes=minute | int, seconds=second | float) - offset
    if midnight.month == month | int else none
  ) }}
{% endmacro %}


{% macro _zone(test, name) %}
  {% for known in ['UTC'] + modules.pytz.all_timezones | list if known | lower == (name or 'UTC') | string | lower %}
    {{ return(modules.pytz.timezone(known)) }}
  {% endfor %}
  {% do dbt_rca._reject(test, 'timezone', "is '" ~ name ~ "'. Give an IANA name, such as Europe/Berlin.") %}
{% endmacro %}


{# A value of a time column's type as a timestamp without a zone, on the clock of the test's zone. #}
{% macro _wall_clock(table, column, value=none) -%}
  {%- set value = value or column.sql -%}
  {{ dbt_rca._to_wall_clock(value, table.zone.zone) if column.kind == 'timestamptz' else dbt_rca._as_timestamp(value) }}
{%- endmacro %}


{# An aware datetime as a literal to compare a bare time column with, so that the engine can prune. #}
{% macro _moment(table, column, moment) -%}
  {{ dbt_rca._instant_literal(moment) if column.kind == 'timestamptz'
    else dbt_rca._timestamp_literal(moment.astimezone(table.zone)) }}
{%- endmacro %}


{# How long ago a value of a time column's type was. One with a zone is immune to clock changes. #}
{% macro _seconds_ago(table, column, value=none) -%}
  {%- set clock = dict(table, zone=modules.pytz.utc) if column.kind == 'timestamptz' else table -%}
  ({{ dbt_rca._epoch_of(table.now.astimezone(clock.zone)) }} - {{ dbt_rca._epoch_seconds(dbt_rca._wall_clock(clock, column, value)) }})
{%- endmacro %}


{# What _epoch_seconds() gives for the wall clock of a Python datetime. #}
{% macro _epoch_of(moment) -%}
  {{ '%.6f' | format(moment.replace(tzinfo=modules.pytz.utc).timestamp()) }}
{%- endmacro %}
