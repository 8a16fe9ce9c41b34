{# The upstream without what arrived within the grace time. A row with no time, or one in the future, is due. #}
{% macro _due_rows(upstream, timestamp, grace) %}
  {{ return(dict(upstream if grace is none else dbt_rca._filtered(upstream, 'coalesce('
    ~ timestamp.sql ~ ' <= ' ~ dbt_rca._moment(upstream, timestamp, upstream.now - grace) ~ ' or '
    ~ timestamp.sql ~ ' > ' ~ dbt_rca._moment(upstream, timestamp, dbt_rca._end_of_present(upstream)) ~ ', true)'
  ), listing=upstream)) }}
{% endmacro %}


{% macro _arrival_column(upstream, timestamp) %}
  {{ return({
    'alias': 'rca_arrived',
    'sql': dbt_rca._wall_clock(upstream, timestamp, dbt_rca._finite(timestamp)) if timestamp else dbt_rca._timestamp_literal(none),
  }) }}
{% endmacro %}


{# A file is outstanding while the model has no row with its key. One without a key always is. #}
{% macro _file_backlog(table, upstream, keys, timestamp, size, max_files, max_bytes) %}
  {%- set details = [dbt_rca._arrival_column(upstream, timestamp), {'alias': 'rca_size', 'sql': dbt_rca._finite(size) if size else '0'}] %}
with rca_waiting as (
  {{ dbt_rca._unmatched(
    dbt_rca._rows(upstream, keys.upstream + upstream.refs + details),
    'select distinct ' ~ keys.model | join(', ', 'alias') ~ ' from (' ~ dbt_rca._rows(table, keys.model) ~ ') rca_all'
      ~ ' where not ' ~ dbt_rca._all_null(keys.model),
    dbt_rca._same(keys.model, 'rca_left', 'rca_right')
  ) }}
),

rca_totals as (
  select count(*) as rca_rows, sum(rca_size) as rca_bytes, count(*) - count(rca_size) as rca_unsized, min(rca_arrived) as rca_oldest
  from (
    select max(rca_size) as rca_size, min(rca_arrived) as rca_arrived from rca_waiting {{ dbt_rca._by('group', keys.model) }}
  ) rca_files
),

rca_failures as (
  select
    *,
    case
      when rca_reason = 'files' then {{ dbt_rca._counted('rca_outstanding', 'file') }}
      when rca_outstanding > rca_limit then {{ dbt_rca._counted('rca_outstanding', 'byte') }}
      else {{ dbt_rca._counted('rca_unsized', 'file') }} || ' of unknown size'
    end
      || {{ dbt_rca._sentence(' not loaded yet; the limit is {}.', dbt_rca._rounded('rca_limit')) }} as rca_detail
  from (
    select
      rca_reason, rca_rows, rca_oldest, rca_unsized,
      {{ dbt_rca._as_double("case rca_reason when 'files' then rca_rows else rca_bytes end") }} as rca_outstanding,
      case rca_reason
        when 'files' then {{ dbt_rca._as_double('null' if max_files is none else max_files) }}
        else {{ dbt_rca._as_double('null' if max_bytes is none else max_bytes) }}
      end as rca_limit
    from rca_totals
    {{ dbt_rca._join_each('rca_reason', ['files', 'bytes']) }}
  ) rca_measured
  where rca_outstanding > rca_limit or (rca_reason = 'bytes' and rca_limit is not null and rca_unsized > 0)
)
{{ dbt_rca._failure_rows(
  [], ['rca_outstanding', 'rca_limit', 'rca_oldest'], [(upstream, 'select * from rca_waiting')], unjudged=[dbt_rca._no_rows(upstream.listing)]
) }}
{% endmacro %}


{#
  Offsets start at 0, so a partition that the model has never seen is at -1. One without messages may
  be listed without an offset, but not one that the model has read, and not all of them.
#}
{% macro _offset_backlog(table, upstream, keys, timestamp, offsets, max_lag) %}
  {%- set aliases = dbt_rca._aliases(keys.model) %}
  {%- set ours, theirs = offsets.model[0], offsets.upstream[0] %}
  {%- set columns = keys.upstream + upstream.refs + [dict(theirs, sql=dbt_rca._finite(theirs)), dbt_rca._arrival_column(upstream, timestamp)] %}
with rca_listed as (
  select rca_theirs.*, rca_read, rca_offset_1 - coalesce(rca_read, -1) as rca_ahead, count(rca_offset_1) over () as rca_known,
    count(rca_offset_1) over ({{ 'partition by rca_theirs.' ~ keys.model | join(', rca_theirs.', 'alias') if keys.model }}) as rca_known_here
  from ({{ dbt_rca._rows(upstream, columns) }}) rca_theirs
  left join (
    select {{ aliases }}max({{ dbt_rca._finite(ours, ours.alias) }}) as rca_read
    from ({{ dbt_rca._rows(table, keys.model + offsets.model) }}) rca_all
    {{ dbt_rca._by('group', keys.model) }}
  ) rca_ours on {{ dbt_rca._same(keys.model, 'rca_ours', 'rca_theirs') }}
),

rca_waiting as (
  select * from rca_listed where rca_ahead > 0 or rca_known = 0 or (rca_known_here = 0 and rca_read is not null)
),

rca_failures as (
  select
    {{ aliases }}{{ dbt_rca._as_double('max(rca_ahead)') }} as rca_outstanding,
    {{ dbt_rca._as_double(max_lag) }} as rca_limit,
    min(rca_arrived) as rca_oldest,
    case when count(rca_ahead) > 0 then 'offset_lag' else 'no_offset' end as rca_reason,
    coalesce(
      {{ dbt_rca._sentence('The model is {} behind; the limit is ' ~ max_lag ~ '.', dbt_rca._counted('max(rca_ahead)', 'offset')) }},
      'The listing has no offset here, so the lag cannot be measured.'
    ) as rca_detail,
    coalesce(max(rca_ahead), 0) as rca_rows
  from rca_waiting
  {{ dbt_rca._by('group', keys.model) }}
  having count(*) > 0 and coalesce(max(rca_ahead) > {{ max_lag }}, true)
)
{{ dbt_rca._failure_rows(
  keys.model, ['rca_outstanding', 'rca_limit', 'rca_oldest'], [(upstream, 'select * from rca_waiting')],
  unjudged=[dbt_rca._no_rows(upstream.listing)]
) }}
{% endmacro %}
