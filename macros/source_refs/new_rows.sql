{#
  A select of the rows that this incremental model does not hold yet. Unlike a watermark it misses
  nothing that arrives late, and a rerun appends nothing twice.
#}
{% macro new_rows(relation) -%}
  {%- set rows = '(select * from ' ~ relation ~ ')' -%}
  {%- if not is_incremental() -%}
    select rca_new.* from {{ rows }} as rca_new
  {%- elif dbt_rca._rows_share_references() -%}
    {{ dbt_rca._rest_of_each_batch(rows) }}
  {%- else -%}
    select rca_new.* from {{ rows }} as rca_new
    where not exists (select 1 from {{ this }} as rca_held where rca_held.rca_ref = rca_new.rca_ref)
  {%- endif %}
{%- endmacro %}


{% macro _rows_share_references() %}
  {% set is_stored = execute and model.resource_type != 'unit_test' %}
  {% set names = adapter.get_columns_in_relation(this) | map(attribute='name') | map('lower') | list if is_stored else [] %}
  {{ return('rca_row_hash' in names and 'rca_line' not in names and 'rca_offset' not in names) }}
{% endmacro %}


{#
  A file may have been half landed when it was first read. Only one that has grown is compared row
  by row, so that a change to what is hashed does not load every old file again.
#}
{% macro _rest_of_each_batch(rows) -%}
  select * from (
    with rca_tally as (
      select
        rca_ref, rca_row_hash, sum(rca_sign) as rca_lacking,
        sum(sum(rca_sign)) over (partition by rca_ref) as rca_growth
      from (
        select rca_ref, rca_row_hash, 1 as rca_sign from {{ rows }} as rca_landed
        union all
        select rca_ref, rca_row_hash, -1 from {{ this }}
      ) as rca_both
      group by rca_ref, rca_row_hash
    )
    select rca_new.*
    from {{ rows }} as rca_new
    join rca_tally on rca_tally.rca_ref = rca_new.rca_ref and rca_tally.rca_row_hash = rca_new.rca_row_hash
    where rca_growth > 0 and rca_lacking > 0
    {{ dbt_rca._qualify('row_number() over (partition by rca_new.rca_ref, rca_new.rca_row_hash order by rca_new.rca_ref) <= rca_lacking') }}
  ) as rca_rest
{%- endmacro %}
