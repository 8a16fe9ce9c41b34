{#
  The periods that a check looks at; none without a time column. A period's age is 0 for the
  judged one, the last that is complete, and counts up into the past.

    unit, column        the period's length, and the time column that is cut by it
    start, end, since   the judged period, and the start of its history; aware datetimes
    until               the end of the running period
    season              after how many periods the pattern of a week repeats
    history             how many periods before the judged one are read
    excluded            the ages of the periods that hold an excluded date
#}
{% macro _periods(table, column, period, history, exclude_dates=none) %}
  {% set unit = dbt_rca._choice(table, 'period', period or 'day', ['hour', 'day', 'week', 'month']) %}
  {% do dbt_rca._needs(table, 'period', period, 'timestamp_column', column) %}
  {% do dbt_rca._needs(table, 'exclude_dates', exclude_dates, 'timestamp_column', column) %}
  {% if column is none %}
    {{ return(none) }}
  {% endif %}
  {% if unit == 'hour' and column.kind == 'date' %}
    {% do dbt_rca._reject(table.test, 'period', 'is hour, but ' ~ column.name ~ ' holds dates. Use day, week or month.') %}
  {% endif %}
  {% set history = history[unit] if history is mapping else history %}
  {% set end = table.zone.localize(dbt_rca._period_start(unit, table.now.astimezone(table.zone)), is_dst=true) %}
  {#- By way of UTC, since the hour before may not exist on the day that clocks go forward. #}
  {% set just_before = end.astimezone(modules.pytz.utc) - modules.datetime.timedelta(seconds=1) %}
  {% set start = dbt_rca._period_start(unit, just_before.astimezone(table.zone)) %}
  {{ return({
    'unit': unit,
    'column': column,
    'start': table.zone.localize(start, is_dst=true),
    'end': end,
    'since': table.zone.localize(dbt_rca._period_start(unit, start, history), is_dst=true),
    'until': table.zone.localize(dbt_rca._period_start(unit, end, -1), is_dst=true),
    'season': {'hour': 168, 'day': 7}.get(unit, 1),
    'history': history,
    'excluded': dbt_rca._excluded_ages(table, unit, start, exclude_dates),
  }) }}
{% endmacro %}


{# The wall-clock start of the period that holds a time, or of one that many periods back. #}
{% macro _period_start(unit, time, back=0) %}
  {% set span = modules.datetime.timedelta %}
  {% set day = modules.datetime.datetime(time.year, time.month, time.day) %}
  {% if unit == 'month' %}
    {% set month = time.year * 12 + time.month - 1 - back %}
    {{ return(modules.datetime.datetime(month // 12, month % 12 + 1, 1)) }}
  {% endif %}
  {{ return(
    day + span(hours=time.hour - back) if unit == 'hour'
    else day - span(days=back) if unit == 'day'
    else day - span(days=time.weekday(), weeks=back)
  ) }}
{% endmacro %}


{% macro _excluded_ages(table, unit, start, dates) %}
  {% set ages = [] %}
  {% for date in dbt_rca._as_list(dates) %}
    {% set time = dbt_rca._parse_time(date) %}
    {% if time is none %}
      {% do dbt_rca._reject(table.test, 'exclude_dates', "holds '" ~ date ~ "', which is not a date. Write it as 2024-12-25.") %}
    {% endif %}
    {% set gap = start - dbt_rca._period_start('day' if unit == 'hour' else unit, time) %}
    {% set age = (gap / modules.datetime.timedelta(days={'hour': 1 / 24, 'day': 1, 'week': 7, 'month': 30.44}[unit])) | round | int %}
    {% do ages.extend(range(age - 23, age + 1) if unit == 'hour' else [age]) %}
  {% endfor %}
  {{ return(ages | select('ge', 0) | list) }}
{% endmacro %}


{# The start of a row's period, as a column with the alias rca_period_start. A day's is a date, which is faster to group by. #}
{% macro _period_column(table, periods) %}
  {% if not periods %}
    {{ return({'alias': 'rca_period_start', 'kind': 'timestamp', 'sql': dbt_rca._timestamp_literal(none)}) }}
  {% endif %}
  {% set time = dbt_rca._wall_clock(table, periods.column) %}
  {{ return({
    'alias': 'rca_period_start',
    'kind': 'date' if periods.unit == 'day' else 'timestamp',
    'sql': 'cast(' ~ (time if periods.column.kind == 'timestamptz' else periods.column.sql) ~ ' as date)'
      if periods.unit == 'day' else dbt_rca._truncated(time, periods.unit),
  }) }}
{% endmacro %}


{# The age of the period in rca_period_start. #}
{% macro _age(periods) -%}
  {%- set start = periods.start -%}
  {%- if periods.unit == 'day' -%}
    {{ dbt_rca._days_between('rca_period_start', "date '" ~ start.date() ~ "'") }}
  {%- elif periods.unit == 'month' -%}
    cast({{ start.year * 12 + start.month }}
      - extract(year from rca_period_start) * 12 - extract(month from rca_period_start) as integer)
  {%- else -%}
    cast(round(({{ dbt_rca._epoch_of(start) }} - {{ dbt_rca._epoch_seconds('rca_period_start') }})
      / {{ {'hour': 3600, 'week': 604800}[periods.unit] }}) as integer)
  {%- endif -%}
{%- endmacro %}


{# The end of the period in rca_period_start. #}
{% macro _period_end(periods) -%}
  {%- set length = [7, 'day'] if periods and periods.unit == 'week' else [1, periods and periods.unit] -%}
  {{ dbt_rca._as_timestamp(dbt_rca._plus('rca_period_start', *length) if periods else 'rca_period_start') }}
{%- endmacro %}


{% macro _is_included(periods) -%}
  {{ 'rca_age not in (' ~ periods.excluded | join(', ') ~ ')' if periods and periods.excluded else 'true' }}
{%- endmacro %}


{# The select items rca_period_start and rca_period_end of the judged period; null without periods. #}
{% macro _judged_bounds(periods) -%}
  {{ dbt_rca._timestamp_literal(periods.start if periods else none) }} as rca_period_start,
  {{ dbt_rca._timestamp_literal(periods.end if periods else none) }} as rca_period_end
{%- endmacro %}


{# "on 2024-06-11", for the period in rca_period_start. #}
{% macro _period_words(periods) %}
  {% if not periods %}
    {{ return("'in the table'") }}
  {% endif %}
  {% set words, length = {'hour': ('in the hour from', 16), 'day': ('on', 10), 'week': ('in the week from', 10), 'month': ('in', 7)}[periods.unit] %}
  {{ return("'" ~ words ~ " ' || substring(cast(rca_period_start as " ~ dbt_rca._type('text') ~ '), 1, ' ~ length ~ ')') }}
{% endmacro %}
