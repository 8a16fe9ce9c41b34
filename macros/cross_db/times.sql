{% macro _as_timestamp(value) -%}
  cast({{ value }} as {{ dbt_rca._type('timestamp') }})
{%- endmacro %}


{# The wall clock of a Python datetime, as a timestamp without a zone. #}
{% macro _timestamp_literal(moment) -%}
  {{ dbt_rca._as_timestamp("'" ~ moment.replace(tzinfo=none).isoformat(' ') ~ "'" if moment else 'null') }}
{%- endmacro %}


{# An aware Python datetime, as a timestamp with a zone. #}
{% macro _instant_literal(moment) -%}
  cast('{{ moment.astimezone(modules.pytz.utc).isoformat(' ') }}' as {{ dbt_rca._type('timestamptz') }})
{%- endmacro %}


{# What clocks in `zone` showed at a timestamp with a zone, whatever the session's zone is. #}
{% macro _to_wall_clock(value, zone) -%}
  {{ adapter.dispatch('_to_wall_clock', 'dbt_rca')(value, zone) }}
{%- endmacro %}

{% macro default___to_wall_clock(value, zone) -%}
  {{ dbt_rca._as_timestamp(value ~ ' at time zone ' ~ dbt_rca._string_literal(zone)) }}
{%- endmacro %}

{% macro duckdb___to_wall_clock(value, zone) -%}
  {#- A calendar look-up for each row is many times slower, and UTC needs none. -#}
  {{ 'make_timestamp(epoch_us(' ~ value ~ '))' if zone == 'UTC' else dbt_rca.default___to_wall_clock(value, zone) }}
{%- endmacro %}


{# Seconds since 1970 of a timestamp without a zone, as a double. #}
{% macro _epoch_seconds(value) -%}
  {{ adapter.dispatch('_epoch_seconds', 'dbt_rca')(value) }}
{%- endmacro %}

{% macro default___epoch_seconds(value) -%}
  date_part('epoch', {{ value }})
{%- endmacro %}

{% macro trino___epoch_seconds(value) -%}
  to_unixtime(with_timezone({{ value }}, 'UTC'))
{%- endmacro %}


{# The whole days from one date to another. #}
{% macro _days_between(start, end) -%}
  {{ adapter.dispatch('_days_between', 'dbt_rca')(start, end) }}
{%- endmacro %}

{% macro default___days_between(start, end) -%}
  ({{ end }} - {{ start }})
{%- endmacro %}

{% macro trino___days_between(start, end) -%}
  date_diff('day', {{ start }}, {{ end }})
{%- endmacro %}


{# The start of the hour, day, week or month of a timestamp without a zone. Weeks start on Monday. #}
{% macro _truncated(value, unit) -%}
  {{ adapter.dispatch('_truncated', 'dbt_rca')(value, unit) }}
{%- endmacro %}

{% macro default___truncated(value, unit) -%}
  date_trunc('{{ unit }}', {{ value }})
{%- endmacro %}


{# A time, that many seconds, hours, days or months later. #}
{% macro _plus(value, amount, unit) -%}
  {{ adapter.dispatch('_plus', 'dbt_rca')(value, amount, unit) }}
{%- endmacro %}

{% macro default___plus(value, amount, unit) -%}
  {{ value }} {{ '-' if amount < 0 else '+' }} interval '{{ amount | abs }}' {{ unit }}
{%- endmacro %}

{% macro _dateadd(value, amount, unit) -%}
  dateadd({{ 'millisecond, ' ~ (amount * 1000) | round | int if amount % 1 else unit ~ ', ' ~ amount | int }}, {{ value }})
{%- endmacro %}


{# A date that compares with dates and with timestamps of either kind. #}
{% macro _early_date(text) -%}
  {{ adapter.dispatch('_early_date', 'dbt_rca')(text) }}
{%- endmacro %}

{% macro default___early_date(text) -%}
  date '{{ text }}'
{%- endmacro %}
