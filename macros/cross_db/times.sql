{# Precision 6 is the only one that Iceberg stores. #}
{% macro _as_timestamp(value) -%}
  cast({{ value }} as timestamp(6))
{%- endmacro %}


{# The wall clock of a Python datetime, as a timestamp without a zone. #}
{% macro _timestamp_literal(moment) -%}
  {{ dbt_rca._as_timestamp("'" ~ moment.replace(tzinfo=none).isoformat(' ') ~ "'" if moment else 'null') }}
{%- endmacro %}


{# An aware Python datetime, as a timestamp with a zone. #}
{% macro _instant_literal(moment) -%}
  {{ adapter.dispatch('_instant_literal', 'dbt_rca')(moment.astimezone(modules.pytz.utc).isoformat(' ')) }}
{%- endmacro %}

{% macro default___instant_literal(text) -%}
  cast('{{ text }}' as timestamp with time zone)
{%- endmacro %}

{% macro trino___instant_literal(text) -%}
  cast('{{ text }}' as timestamp(6) with time zone)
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
