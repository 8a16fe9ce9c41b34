{# `open_end` is the SQL that marks a current version in place of null, or none. #}
{% macro _snapshot_history(table, keys, valid_from, valid_to, open_end) %}
  {%- set end = 'nullif(' ~ valid_to.sql ~ ', ' ~ open_end ~ ')' if open_end else valid_to.sql %}
  {%- set end = dbt_rca._finite(valid_to, end) if valid_to.kind == 'float' else end %}
  {#- No change comes after infinity, but a first version may well start before all time. #}
  {%- set finite, past = dbt_rca._finite(valid_from), dbt_rca._early_date('1970-01-01') if dbt_rca._is_time(valid_from) else 0 %}
  {%- set start = 'coalesce(' ~ finite ~ ', case when ' ~ valid_from.sql ~ ' < ' ~ past ~ ' then ' ~ valid_from.sql ~ ' end)'
    if finite != valid_from.sql else finite %}
  {#- Inverted and frozen versions have no place in time: they sort last, and overlap nothing. #}
  {%- set range = [
    {'alias': 'rca_from', 'sql': start},
    {'alias': 'rca_to', 'sql': end},
    {'alias': 'rca_place', 'sql': 'case when ' ~ end ~ ' < ' ~ start ~ ' then null else ' ~ start ~ ' end'},
  ] %}
  {%- set faults = {
    'multiple_current': 'rca_to is null and rca_current_versions > 1',
    'overlap': 'rca_next_place < rca_to or (rca_to is null and rca_next_place is not null and rca_next_to is not null)',
    'inverted': 'rca_to < rca_from',
    'frozen': 'rca_from is null',
  } %}
  {%- set in_order = dbt_rca._by('partition', keys) ~ ' order by rca_place nulls last, rca_to nulls last' %}
with rca_suspects as (
  {#- A cheap pass finds the keys with anything amiss. Only those are sorted out by reason. #}
  select distinct {{ keys | join(', ', 'alias') }}
  from (
    select *, lead(rca_from) over ({{ dbt_rca._by('partition', keys) }} order by rca_from, rca_to nulls last) as rca_next_from
    from ({{ dbt_rca._rows(table, keys + range[:2]) }}) rca_all
  ) rca_ordered
  where rca_from is null or rca_to < rca_from or rca_next_from < rca_to or (rca_to is null and rca_next_from is not null)
),

rca_versions as (
  select
    *,
    lead(rca_place) over ({{ in_order }}) as rca_next_place,
    lead(rca_to) over ({{ in_order }}) as rca_next_to,
    count(case when rca_to is null then 1 end) over ({{ dbt_rca._by('partition', keys) }}) as rca_current_versions
  from ({{ dbt_rca._rows_with_keys(table, keys, 'rca_suspects', range) }}) rca_suspect_rows
),

rca_faults as (
  select *
  from rca_versions
  {{ dbt_rca._join_each('rca_reason', faults) }}
  where case rca_reason {% for reason, condition in faults.items() %} when '{{ reason }}' then {{ condition }}{% endfor %} end
),

rca_failures as (
  select
    {{ dbt_rca._aliases(keys) }}rca_reason, count(*) as rca_rows,
    {{ dbt_rca._wall_clock(table, valid_from, dbt_rca._finite(valid_from, 'min(rca_from)')) if dbt_rca._is_time(valid_from) else 'min(rca_from)' }} as rca_valid_from,
    {{ dbt_rca._wall_clock(table, valid_to, dbt_rca._finite(valid_to, 'max(rca_to)')) if dbt_rca._is_time(valid_to) else 'max(rca_to)' }} as rca_valid_to,
    'This key has ' || {{ dbt_rca._counted('count(*)', 'version') }} || case rca_reason
      when 'multiple_current' then ' marked as current.'
      when 'overlap' then ' still valid after the next one began.'
      when 'inverted' then ' with an end before the start.'
      else ' with no start, so the snapshot no longer records its changes.'
    end as rca_detail
  from rca_faults
  {{ dbt_rca._by('group', keys, 'rca_reason') }}
)
{{ dbt_rca._failure_rows(keys, ['rca_valid_from', 'rca_valid_to'], [(table, 'select * from rca_faults')], ['rca_reason']) }}
{% endmacro %}
