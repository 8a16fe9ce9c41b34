{#
  The last select of every check. It reads the CTE rca_failures, which holds the keys under their
  aliases, the measures, rca_reason, rca_detail and rca_rows.

  `blame` lists (table, query) pairs. A query gives the rows at fault: the keys, the columns in
  `blame_by`, and the aliases of the table's refs.

  `unjudged` lists failures that say why there was nothing to judge. Each has `from`, and the SQL
  of those columns that are not null.
#}
{% macro _failure_rows(keys, measures, blame=[], blame_by=[], unjudged=[]) %}
  {%- set matched = keys | map(attribute='alias') | list + blame_by %}
  {%- set columns = keys | map(attribute='alias') | list + measures + ['rca_reason', 'rca_detail', 'rca_rows'] %}
  {%- set blame = blame | selectattr('0.refs') | list %}
select
  {%- for key in keys %}
  {{ key.alias }} as {{ dbt_rca._quote(key.name) }},
  {%- endfor %}
  {%- for measure in measures %}
  {{ dbt_rca._as_timestamp(measure) ~ ' as ' if measure == 'rca_period_start' }}{{ measure }},
  {%- endfor %}
  cast(rca_reason as {{ dbt_rca._type('text') }}) as rca_reason,
  cast(rca_detail as {{ dbt_rca._type('text') }}) as rca_detail,
  cast(rca_rows as {{ dbt.type_bigint() }}) as rca_rows,
  cast({{ "coalesce(rca_source_refs, '[]')" if blame else "'[]'" }} as {{ dbt_rca._type('text') }}) as rca_source_refs
  {%- if blame %}
from (
  {#- A window matches nulls, and unlike a join it cannot turn quadratic on a wrong estimate. #}
  select *, max(rca_refs) over ({{ dbt_rca._by('partition', [], *matched) }}) as rca_source_refs
  from (
    select {{ columns | join(', ') }}, null as rca_refs from rca_failures
    union all
    select {% for column in columns %}{{ column if column in matched else 'null' }}, {% endfor %}rca_refs
    from ({{ dbt_rca._source_refs_by(matched, blame) }}) rca_blamed
  ) rca_stacked
) rca_matched
where rca_refs is null
  {%- else %}
from rca_failures
  {%- endif %}
  {#- `dbt build --empty` asks for tables without rows. #}
  {%- for failure in unjudged if failure and not flags.EMPTY %}
union all
select {% for column in columns %}{{ failure.get(column, 0 if column == 'rca_rows' else 'null') }}, {% endfor %}'[]'
from {{ failure.from }}
  {%- endfor %}
{% endmacro %}


{# For `unjudged`: the table has no rows, or the CTE that is made from it. #}
{% macro _no_rows(table, cte=none, condition='true') %}
  {{ return({
    'from': '(select count(*) as rca_any from (' ~ ('select 1 as rca_one from ' ~ cte if cte else dbt_rca._rows(table, []))
      ~ ' limit 1) rca_first) rca_counted where rca_any = 0 and ' ~ condition,
    'rca_reason': "'empty'",
    'rca_detail': dbt_rca._string_literal(table.node.name ~ ' has no rows, so there was nothing to judge.'),
  }) }}
{% endmacro %}
