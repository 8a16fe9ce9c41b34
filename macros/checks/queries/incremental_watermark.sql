{# `keys` and `marks` are column pairs. The watermark column travels as rca_mark_1. #}
{% macro _incremental_watermark(table, upstream, keys, marks, lookback) %}
  {%- set mark = marks.model[0] %}
  {%- set is_keyed = keys.model | length > 0 %}
  {%- set shown = keys.model or [dict(mark, alias='rca_key_1')] %}
  {%- set identity = keys if is_keyed else dbt_rca._positions_as_keys(marks) %}
  {%- set is_future = 'rca_mark_1 > ' ~ dbt_rca._moment(table, mark, dbt_rca._end_of_present(table))
    if dbt_rca._is_time(mark) else dbt_rca._is_not_finite(mark, 'rca_mark_1') ~ ' and not rca_mark_1 < 0' %}
  {%- set ours = dbt_rca._rows(table, identity.model + marks.model + table.refs) %}
  {%- set theirs = dbt_rca._rows(upstream, identity.upstream + marks.upstream + upstream.refs) %}
with rca_state as (
  select
    max(rca_mark_1) as rca_top, count(*) as rca_model_rows,
    {#- Not every engine takes NaN for the greatest value. #}
    {{ 'count(case when ' ~ is_future ~ ' then 1 end) > 0' if mark.kind == 'float' else is_future | replace('rca_mark_1', 'max(rca_mark_1)') }} as rca_is_thrown
  from ({{ dbt_rca._rows(table, marks.model) }}) rca_ours
),

{{ dbt_rca._skipped_rows(ours, theirs, identity.model, shown, mark, lookback) }},

rca_thrown as (select 1 as rca_one from rca_state where rca_is_thrown),
rca_ahead as (select * from ({{ ours }}) rca_ours where {{ is_future }} and {{ dbt_rca._skip_if_empty('rca_thrown') }}),

rca_unloaded as (
  select {% for key in shown %}nullif({{ key.alias }}, {{ key.alias }}) as {{ key.alias }}, {% endfor %}
    {{- dbt_rca._aliases(upstream.refs) }}rca_mark_1
  from rca_absent
  cross join rca_state
  where rca_model_rows = 0
),

rca_faults as (
  select
    {{ dbt_rca._aliases(shown, 'rca_lost') }}max(rca_newest) as rca_theirs, max(rca_ours.rca_mark_1) as rca_ours,
    case when {{ 'count(case when not ' ~ dbt_rca._all_null(shown) | replace('rca_key', 'rca_ours.rca_key') ~ ' then 1 end) > 0' if is_keyed else 'false' }} then 'stale' else 'missing' end as rca_reason,
    max(rca_rows) as rca_rows
  from rca_lost
  left join (select * from ({{ ours }}) rca_all where {{ dbt_rca._skip_if_empty('rca_lost') }}) rca_ours
    on {{ dbt_rca._same(identity.model if is_keyed else shown, 'rca_lost', 'rca_ours') }}
  group by rca_lost.{{ shown | join(', rca_lost.', 'alias') }}
  union all
  select {{ dbt_rca._aliases(shown) }}null, max(rca_mark_1), 'future_watermark', count(*)
  from rca_ahead {{ dbt_rca._by('group', shown) }}
  union all
  select {{ dbt_rca._aliases(shown) }}max(rca_mark_1), null, 'empty_target', count(*)
  from rca_unloaded {{ dbt_rca._by('group', shown) }}
),

{{ dbt_rca._watermark_failures(table, shown, mark) }}
{%- set blamed = dbt_rca._aliases(shown + upstream.refs) ~ 'rca_mark_1' %}
{{ dbt_rca._failure_rows(shown, ['rca_upstream_value', 'rca_model_value', 'rca_watermark', 'rca_lookback_needed'], [
  (upstream, 'select ' ~ blamed ~ ' from rca_skipped union all select ' ~ blamed ~ ' from rca_unloaded'),
  (table, 'select * from rca_ahead'),
], unjudged=[
  dbt_rca._no_rows(upstream, condition='exists (select 1 from ' ~ table.from ~ ')'),
  {
    'from': 'rca_state where rca_model_rows > 0 and rca_top is null', 'rca_reason': "'all_null'", 'rca_rows': 'rca_model_rows',
    'rca_detail': dbt_rca._string_literal(mark.name ~ ' is null in every row of the model, so it has no watermark.'),
  },
]) }}
{% endmacro %}


{# Without a key, a row is the n-th one with its watermark value. #}
{% macro _positions_as_keys(marks) %}
  {% set keys = {} %}
  {% for side, columns in marks.items() %}
    {% do keys.update({side: [
      dict(columns[0], alias='rca_key_1'),
      {'alias': 'rca_position', 'kind': 'integer', 'sql': 'row_number() over (partition by ' ~ columns[0].sql ~ ' ' ~ dbt_rca._any_order() ~ ')'},
    ]}) %}
  {% endfor %}
  {{ return(keys) }}
{% endmacro %}


{#
  rca_absent: upstream rows of which the model holds neither this version nor a newer one.
  rca_skipped: those of keys that have no version waiting for the next run. rca_lost: these keys.
#}
{% macro _skipped_rows(ours, theirs, identity, keys, mark, lookback) %}
  {%- set is_waiting -%}
    {%- if lookback is none -%}
      rca_mark_1 > rca_top
    {%- else -%}
      {%- set top = dbt_rca._as_timestamp('rca_top') if mark.kind == 'date' else 'rca_top' -%}
      rca_mark_1 >= {{ dbt_rca._plus(top, -lookback, 'second') if dbt_rca._is_time(mark) else top ~ ' - ' ~ lookback }}
    {%- endif -%}
  {%- endset %}
  {#- A null is older than any value. Written without `or`, the join can still be hashed. #}
  {%- set oldest = dbt_rca._early_date('1900-01-01') if dbt_rca._is_time(mark) else '-9000000000000000000' %}
  {#- Rows without a key are not versions of each other, so there the watermark value must match too. #}
  {%- set own_mark = 'case when ' ~ dbt_rca._all_null(keys) ~ ' then rca_mark_1 end' %}
  {%- set is_held = dbt_rca._same(identity + [dict(mark, alias='rca_own_mark')], 'rca_left', 'rca_right')
    ~ ' and coalesce(rca_right.rca_mark_1, ' ~ oldest ~ ') >= coalesce(rca_left.rca_mark_1, ' ~ oldest ~ ')' %}
  {%- set marked = 'select *, ' ~ own_mark ~ ' as rca_own_mark from (' %}
rca_absent as ({{ dbt_rca._unmatched(marked ~ theirs ~ ') rca_all', marked ~ ours ~ ') rca_all', is_held) }}),

rca_skipped as (
  select *
  from (
    select rca_absent.*, max(case when {{ is_waiting }} then 1 else 0 end) over ({{ dbt_rca._by('partition', keys, 'rca_own_mark') }}) as rca_waits
    from rca_absent
    cross join rca_state
    where rca_model_rows > 0
  ) rca_marked
  where rca_waits = 0
),

rca_lost as (
  select {{ dbt_rca._aliases(keys) }}max(rca_mark_1) as rca_newest, count(*) as rca_rows
  from rca_skipped
  {{ dbt_rca._by('group', keys) }}
)
{% endmacro %}


{% macro _watermark_failures(table, keys, mark) %}
  {%- set is_time = dbt_rca._is_time(mark) %}
  {%- set name = dbt_rca._string_literal(mark.name) %}
  {%- set words = dbt_rca._duration_words if is_time else dbt_rca._rounded %}
  {%- set needed, longest = words('rca_lookback_needed'), words('max(rca_lookback_needed) over ()') %}
  {%- set theirs, top = dbt_rca._finite(mark, 'rca_theirs'), dbt_rca._finite(mark, 'rca_top') %}
rca_failures as (
  select
    *,
    case rca_reason
      when 'empty_target' then {{ dbt_rca._sentence('The model is empty, but its upstream has {}.', dbt_rca._counted('rca_rows')) }}
      when 'future_watermark' then {{ dbt_rca._sentence('{} is in the future, so runs skip every row until then.' if is_time else '{} is NaN or infinite, so runs skip every row.', name) }}
      else case rca_reason when 'missing' then 'This row never reached the model' else 'The model holds an older version of this row' end
        || coalesce({{ dbt_rca._sentence(
          ', and no run will read it again. A lookback of {} would have caught it{}.',
          needed, 'case when rca_lookback_needed = max(rca_lookback_needed) over ()' ~ " then '' else " ~ dbt_rca._sentence(', and one of {} all such rows', longest) ~ ' end'
        ) }}, {{ dbt_rca._sentence(
          ', and no lookback helps, since {} is {}.', name, "case when rca_is_null then 'null' else 'not finite' end"
        ) }})
    end as rca_detail
  from (
    select
      {{ dbt_rca._aliases(keys) }}rca_reason, rca_rows, rca_theirs is null or rca_top is null as rca_is_null,
      {%- for value, measure in [('rca_theirs', 'rca_upstream_value'), ('rca_ours', 'rca_model_value'), ('rca_top', 'rca_watermark')] %}
      {{ dbt_rca._wall_clock(table, mark, dbt_rca._finite(mark, value)) if is_time else value }} as {{ measure }},
      {%- endfor %}
      case when rca_reason in ('missing', 'stale') then {{
        'round(1000 * (' ~ dbt_rca._seconds_ago(table, mark, theirs) ~ ' - ' ~ dbt_rca._seconds_ago(table, mark, top) ~ ')) / 1000'
        if is_time else dbt_rca._as_double(top ~ ' - ' ~ theirs)
      }} end as rca_lookback_needed
    from rca_faults
    cross join rca_state
  ) rca_measured
)
{% endmacro %}
