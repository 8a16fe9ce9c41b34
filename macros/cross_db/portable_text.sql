{#
  A scalar as text that is the same on every engine and in every session time zone. Numbers lose
  trailing zeros, and timestamps read 2024-06-01 02:14:00.000000, in UTC.

  The type is asked for in SQL, so that this works on expressions and CTEs too. Every branch must
  then compile for every type, which is why each one goes through text.
#}
{% macro _portable_text(value) -%}
  {{ return(adapter.dispatch('_portable_text', 'dbt_rca')(value)) }}
{%- endmacro %}


{% macro default___portable_text(value) -%}
  cast({{ value }} as {{ dbt_rca._type('text') }})
{%- endmacro %}


{% macro duckdb___portable_text(value) -%}
  {%- set text = 'cast(' ~ value ~ ' as varchar)' -%}
  {%- set pattern = "'%Y-%m-%d %H:%M:%S.%f'" -%}
  case
    when typeof({{ value }}) = 'TIMESTAMP WITH TIME ZONE'
      then strftime(timezone('UTC', try_cast({{ text }} as timestamptz)), {{ pattern }})
    when typeof({{ value }}) like 'TIMESTAMP%' and typeof({{ value }}) not like '%]'
      then strftime(try_cast({{ text }} as timestamp), {{ pattern }})
    when typeof({{ value }}) in ('FLOAT', 'DOUBLE') then coalesce(
      {{ dbt_rca._without_trailing_zeros('cast(try_cast(' ~ text ~ ' as decimal(38, 18)) as varchar)') }},
      {{ text }})
    when typeof({{ value }}) like 'DECIMAL(%)'
      then {{ dbt_rca._without_trailing_zeros('regexp_replace(' ~ text ~ ", '^(-?)[.]', '\\10.')") }}
    else {{ text }}
  end
{%- endmacro %}


{% macro postgres___portable_text(value) -%}
  {#- Postgres folds a cast of a constant even in a branch that is never taken, but not concat(). -#}
  {%- set text = "nullif(concat(" ~ value ~ "), '')" -%}
  {%- set pattern = "'YYYY-MM-DD HH24:MI:SS.US'" -%}
  case
    when pg_typeof({{ value }}) = 'timestamptz'::regtype
      then coalesce(to_char({{ text }}::timestamptz at time zone 'UTC', {{ pattern }}), {{ text }})
    when pg_typeof({{ value }}) = 'timestamp'::regtype
      then coalesce(to_char({{ text }}::timestamp, {{ pattern }}), {{ text }})
    when pg_typeof({{ value }}) = 'numeric'::regtype then trim_scale({{ text }}::numeric)::text
    when pg_typeof({{ value }}) in ('real'::regtype, 'float8'::regtype) then
      case when abs({{ text }}::numeric) < 1e20 then trim_scale(round({{ text }}::numeric, 18))::text
        else replace(lower({{ text }}), 'infinity', 'inf') end
    else cast({{ value }} as text)
  end
{%- endmacro %}


{% macro trino___portable_text(value) -%}
  {%- set text = 'cast(' ~ value ~ ' as varchar)' -%}
  case
    when typeof({{ value }}) like 'timestamp%with time zone' then cast(cast(
      try_cast({{ text }} as timestamp(6) with time zone) at time zone 'UTC' as timestamp(6)) as varchar)
    when typeof({{ value }}) like 'timestamp%'
      then cast(try_cast({{ text }} as timestamp(6)) as varchar)
    when typeof({{ value }}) in ('real', 'double') then coalesce(
      {{ dbt_rca._without_trailing_zeros('cast(try_cast(' ~ text ~ ' as decimal(38, 18)) as varchar)') }},
      replace(replace(replace(lower({{ text }}), '.0e', 'e'), 'e', 'e+'), 'infinity', 'inf'))
    when typeof({{ value }}) like 'decimal%' then {{ dbt_rca._without_trailing_zeros(text) }}
    else {{ text }}
  end
{%- endmacro %}


{% macro _without_trailing_zeros(number) -%}
  case when {{ number }} like '%.%' then rtrim(rtrim({{ number }}, '0'), '.') else {{ number }} end
{%- endmacro %}


{# A date or a timestamp of either kind as a zone-less UTC timestamp, which every engine stores. #}
{% macro _as_utc(value) -%}
  {{ dbt_rca._as_timestamp(dbt_rca._portable_text(value)) }}
{%- endmacro %}
