{% macro _freshness(table, groups, timestamp, loaded_at, max_age, max_lag) %}
  {%- set times = dbt_rca._freshness_columns(table, timestamp, loaded_at, max_age) %}
  {%- set now = dbt_rca._timestamp_literal(table.now.astimezone(table.zone)) %}
  {%- set lag_limit = dbt_rca._as_double('null' if max_lag is none else max_lag.total_seconds()) %}
  {%- set newest, loaded = dbt_rca._finite(timestamp, 'rca_newest_value'), dbt_rca._finite(loaded_at or timestamp, 'rca_loaded') %}
with {{ dbt_rca._latest_arrivals(table, groups, times, loaded_at, max_age, lag_limit) }},

rca_measured as (
  select
    rca_latest.*,
    {{ now }} as rca_now,
    {{ dbt_rca._wall_clock(table, timestamp, newest) }} as rca_newest,
    {{ dbt_rca._wall_clock(table, loaded_at or timestamp, loaded) }} as rca_last_loaded_at,
    {{ dbt_rca._seconds_ago(table, timestamp, newest) }} as rca_age_seconds,
    {{ dbt_rca._seconds_ago(table, loaded_at or timestamp, loaded) }} as rca_idle_seconds,
    {{ dbt_rca._as_double(max_age.total_seconds()) }} as rca_max_age_seconds,
    {{ lag_limit }} as rca_max_lag_seconds
  from {{ dbt_rca._or_nulls('rca_latest') }}
),

{{ dbt_rca._freshness_failures(timestamp) }}
{%- set faulty %}
  select rca_row.*, rca_reason
  from ({{ dbt_rca._rows(table, groups + table.refs + times) }}) rca_row
  join rca_failures on {{ dbt_rca._same(groups, 'rca_row', 'rca_failures') }}
  where case rca_reason
    when 'late' then rca_lag > coalesce(rca_max_lag_seconds, 0)
    when 'future' then rca_is_future
    else rca_time = rca_newest_value
  end
{%- endset %}
{{ dbt_rca._failure_rows(groups, [
  'rca_now', 'rca_newest', 'rca_age_seconds', 'rca_max_age_seconds', 'rca_last_loaded_at',
  'rca_lag_p50_seconds', 'rca_lag_p95_seconds', 'rca_lag_p99_seconds', 'rca_max_lag_seconds',
], [(table, faulty)], ['rca_reason']) }}
{% endmacro %}


{# CTEs that end in rca_latest: each group's newest times, and the lag of what it loaded lately. #}
{% macro _latest_arrivals(table, groups, times, loaded_at, max_age, lag_limit) %}
  {%- set keys = dbt_rca._aliases(groups) %}
rca_arrivals as (
  select
    {{ keys }}{{ dbt_rca._as_double('null') }} as rca_lag, 0 as rca_n,
    count(case when rca_is_future then 1 end) as rca_future_rows,
    max(case when not rca_is_future then rca_time end) as rca_newest_value,
    max(rca_loaded) as rca_loaded
  from ({{ dbt_rca._rows(table, groups + times) }}) rca_all
  {{ dbt_rca._by('group', groups) }}
  {%- if loaded_at %}
  union all
  {#- Rows are counted by their lag, which makes exact percentiles cheap on every engine. #}
  select {{ keys }}rca_lag, count(*), 0, null, null
  from ({{ dbt_rca._rows(dbt_rca._between(table, loaded_at, table.now - max_age, none), groups + times) }}) rca_recent
  {{ dbt_rca._by('group', groups, 'rca_lag') }}
  {%- endif %}
),

rca_latest as (
  select
    {{ keys }}max(rca_newest_value) as rca_newest_value, max(rca_loaded) as rca_loaded,
    {%- for percent in [50, 95, 99] %}
    min(case when 100 * rca_rows_up_to >= {{ percent }} * rca_recent_rows then rca_lag end) as rca_lag_p{{ percent }}_seconds,
    {%- endfor %}
    sum(rca_future_rows) as rca_future_rows,
    sum(case when rca_lag > coalesce({{ lag_limit }}, 0) then rca_n end) as rca_late_rows
  from (
    select
      *,
      sum(rca_n) over ({{ dbt_rca._by('partition', groups) }} order by rca_lag nulls last rows between unbounded preceding and current row) as rca_rows_up_to,
      sum(case when rca_lag is not null then rca_n end) over ({{ dbt_rca._by('partition', groups) }}) as rca_recent_rows
    from rca_arrivals
  ) rca_cumulated
  {{ dbt_rca._by('group', groups) }}
)
{% endmacro %}


{# For each row: rca_time, rca_is_future, rca_loaded, and rca_lag if it was loaded within max_age. #}
{% macro _freshness_columns(table, timestamp, loaded_at, max_age) %}
  {% set present = dbt_rca._end_of_present(table) %}
  {% set is_future = timestamp.sql ~ ' > ' ~ dbt_rca._moment(table, timestamp, present) %}
  {% set loaded, lag = 'nullif(' ~ timestamp.sql ~ ', ' ~ timestamp.sql ~ ')', dbt_rca._as_double('null') %}
  {% if loaded_at %}
    {% set is_loaded = loaded_at.sql ~ ' <= ' ~ dbt_rca._moment(table, loaded_at, present) %}
    {% set loaded = 'case when ' ~ is_loaded ~ ' then ' ~ loaded_at.sql ~ ' end' %}
    {% set lag -%}
      case when {{ loaded_at.sql }} >= {{ dbt_rca._moment(table, loaded_at, table.now - max_age) }} and {{ is_loaded }} and not {{ is_future }}
        then floor(0.5 + {{ dbt_rca._seconds_ago(table, timestamp, dbt_rca._finite(timestamp)) }} - {{ dbt_rca._seconds_ago(table, loaded_at) }})
      end
    {%- endset %}
  {% endif %}
  {{ return([
    {'alias': 'rca_time', 'sql': timestamp.sql},
    {'alias': 'rca_is_future', 'sql': is_future},
    {'alias': 'rca_loaded', 'sql': loaded},
    {'alias': 'rca_lag', 'sql': lag},
  ]) }}
{% endmacro %}


{% macro _freshness_failures(timestamp) %}
  {%- set is_stale = 'coalesce(rca_age_seconds > rca_max_age_seconds, true)' %}
  {#- Stale data is late, not missing, when more of its age is lag than is time since the last load. #}
  {%- set lag_explains = 'coalesce(rca_lag_p95_seconds > greatest(rca_idle_seconds, coalesce(rca_max_lag_seconds, 0)), false)' %}
  {%- set name = dbt_rca._string_literal(timestamp.name) %}
  {%- set words = dbt_rca._duration_words %}
rca_failures as (
  select
    *,
    case rca_reason when 'late' then rca_late_rows when 'future' then rca_future_rows else 0 end as rca_rows,
    case
      when rca_reason = 'future'
        then {{ dbt_rca._sentence('{} is in the future in {}.', name, dbt_rca._counted('rca_future_rows')) }}
      when rca_reason = 'late' then {{ dbt_rca._sentence(
        'Rows are loaded late: p50 {}, p95 {}, p99 {} after their {}; the limit is {}.',
        words('rca_lag_p50_seconds'), words('rca_lag_p95_seconds'), words('rca_lag_p99_seconds'), name,
        words('coalesce(rca_max_lag_seconds, rca_max_age_seconds)')
      ) }}
      when rca_reason = 'no_load_time' then 'The new rows have no recent load time, so their lag cannot be measured.'
      when rca_newest is null then {{ dbt_rca._sentence('No row has a {} up to now.', name) }}
      else {{ dbt_rca._sentence(
        'The newest {} is {} old; the limit is {}.', name, words('rca_age_seconds'), words('rca_max_age_seconds')
      ) }}
    end as rca_detail
  from rca_measured
  {{ dbt_rca._join_each('rca_reason', ['missing', 'late', 'future', 'no_load_time']) }}
  where case rca_reason
    when 'missing' then {{ is_stale }} and not {{ lag_explains }}
    when 'late' then rca_lag_p95_seconds > rca_max_lag_seconds or ({{ is_stale }} and {{ lag_explains }})
    when 'future' then rca_future_rows > 0
    else rca_max_lag_seconds is not null and rca_lag_p95_seconds is null and not {{ is_stale }}
  end
)
{% endmacro %}
