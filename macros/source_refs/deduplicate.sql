{#
  A select of the latest row for each key, whose `rca_refs` lists the rows that it beat too.
  Ties go to the greater row hash, then to the greater hash of the reference: hashes sort alike
  under every collation, so each engine and each run picks the same winner.
#}
{% macro deduplicate(relation, key, latest_by, keep_superseded=false, max_refs=20) -%}
  {%- set latest_by = dbt_rca._some_columns('deduplicate', 'latest_by', latest_by) -%}
  {%- do dbt_rca._require_max_refs('deduplicate', max_refs) -%}
  {%- set per_key = 'partition by ' ~ dbt_rca._some_columns('deduplicate', 'key', key) | join(', ') -%}
  {%- set ranked -%}
    {{ per_key }} order by
    {%- for column in latest_by %} {{ column }} desc nulls last,{% endfor %}
    rca_row_hash desc, {{ dbt_rca._md5('rca_ref') }} desc
  {%- endset -%}
  {%- set from_winner = ranked ~ ' rows between unbounded preceding and current row' -%}
  {%- set lost = 'row_number() over (' ~ ranked ~ ') > 1' -%}

  select * from (
    select
      rca_input.*,
      {{ dbt_rca._refs_with_losers(per_key, ranked, lost, max_refs) }} as rca_refs,
      {{ lost }} as rca_superseded,
      case when {{ lost }} then first_value(rca_ref) over ({{ from_winner }}) end as rca_superseded_by,
      case when {{ lost }} then {{ dbt_rca._why_it_won(latest_by, from_winner) }} end
        as rca_superseded_reason
    {#- Under --empty or --sample, a relation comes with an alias of its own. #}
    from (select * from {{ relation }}) as rca_input
  ) as rca_ranked
  {%- if not keep_superseded %}
  where not rca_superseded
  {%- endif %}
{%- endmacro %}


{# The frame is bounded, so that a key with a million copies costs no more a row than any other. #}
{% macro _refs_with_losers(per_key, ranked, lost, max_refs) -%}
  {%- set own = dbt_rca._refs_entries('rca_ref') -%}
  {%- set as_loser = dbt_rca._refs_superseded(own) -%}
  {%- set entries -%}
    {{ own }}
    {%- if max_refs > 1 %} || coalesce(',' || nullif({{ dbt_rca._window_list(
      as_loser, ranked ~ ' rows between 1 following and ' ~ (max_refs - 1) ~ ' following') }}, ''), '')
    {%- endif %}
  {%- endset -%}
  case when {{ lost }} then {{ dbt_rca._refs_document(as_loser) }}
    else {{ dbt_rca._refs_document(entries, 'count(*) over (' ~ per_key ~ ') > ' ~ max_refs) }} end
{%- endmacro %}


{% macro _why_it_won(latest_by, from_winner) -%}
  case
    {%- for column in latest_by %}
    when first_value({{ column }}) over ({{ from_winner }}) is distinct from {{ column }}
      then {{ dbt_rca._string_literal('later ' ~ column) }}
    {%- endfor %}
    when first_value(rca_row_hash) over ({{ from_winner }}) = rca_row_hash then 'identical copy'
    else 'tie broken by row hash'
  end
{%- endmacro %}
