{# For each value of the `matched` columns: rca_refs, a JSON array of the references with the most rows. #}
{% macro _source_refs_by(matched, blame) %}
  {%- set limit = 10 %}
  {%- set leading = (matched + ['']) | join(', ') %}
  {%- set element -%}
    case when rca_rank <= {{ limit }}
      then {{ dbt_rca._sentence('{},"rows":{}}', 'rca_ref', dbt_rca._text('rca_ref_rows')) }}
      else {{ dbt_rca._sentence('{"omitted":{}}', dbt_rca._text('rca_ref_count - ' ~ limit)) }}
    end
  {%- endset %}
  select {{ leading }}'[' || {{ dbt_rca._string_agg(element, ',', 'rca_rank') }} || ']' as rca_refs
  from (
    select
      *,
      row_number() over ({{ dbt_rca._by('partition', [], *matched) }} order by rca_ref_rows desc, rca_ref) as rca_rank,
      count(*) over ({{ dbt_rca._by('partition', [], *matched) }}) as rca_ref_count
    from (
      {%- for table, rows in blame %}
      select {{ leading }}{{ dbt_rca._open_reference(table) }} as rca_ref, count(*) as rca_ref_rows
      from ({{ rows }}) rca_faulty
      where {{ dbt_rca._skip_if_empty('rca_failures') }}
      group by {{ leading }}{% for column in table.refs %}{{ dbt_rca._comparable(column, column.alias) }}{{ ', ' if not loop.last }}{% endfor %}
      {{ 'union all' if not loop.last }}
      {%- endfor %}
    ) rca_counted
  ) rca_ranked
  where rca_rank <= {{ limit + 1 }}
  {{ dbt_rca._by('group', [], *matched) or 'having count(*) > 0' }}
{% endmacro %}


{# A reference's JSON object, up to where its row count goes. #}
{% macro _open_reference(table) -%}
  {%- for column in table.refs -%}
    {{ dbt_rca._string_literal(('{"node":' ~ tojson(table.node.unique_id) ~ ',"values":{' if loop.first else ',') ~ tojson(column.name) ~ ':') }}
    || {{ dbt_rca._json_string(dbt_rca._as_text(column, column.alias)) }} ||
  {%- endfor %} '}'
{%- endmacro %}
