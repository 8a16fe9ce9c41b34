{# CTEs that end in rca_quantity_shifts: numbers and times that moved, with the move named if it has a name. #}
{% macro _quantity_shifts(groups, periods, measures, max_shift) %}
  {%- set kinds = measures | map(attribute='measure') | list %}
  {%- set has_numbers, has_times = 'value' in kinds, 'lag' in kinds or 'sine' in kinds %}
  {%- set when = dbt_rca._period_words(periods) %}
{{ dbt_rca._quantity_baseline(groups, periods, measures) }},
{{ dbt_rca._quantity_moves(groups, max_shift, has_numbers, has_times) }},

rca_quantity_shifts as (
  select
    *,
    cast(null as {{ dbt_rca._type('text') }}) as rca_category,
    case rca_reason
      {%- if has_numbers %} when 'unit_change' then rca_factor when 'sign_flip' then -1{% endif %}
      {%- if has_times %} when 'time_shift' then round(rca_hours){% endif %}
      else coalesce({{ 'rca_hours' if has_times else 'null' }}, rca_observed - rca_expected)
    end as rca_change,
    rca_column || case
      {%- if has_numbers %}
      when rca_reason = 'unit_change' then {{ dbt_rca._sentence(
        ' is {} times {} than usual {}, as if its unit had changed.',
        dbt_rca._rounded('greatest(rca_factor, 1 / rca_factor)'), "case when rca_factor > 1 then 'larger' else 'smaller' end", when
      ) }}
      {%- endif %}
      {%- if has_times %}
      when rca_hours is not null then {{ dbt_rca._sentence(
        ' is {} {} than usual {}{}.',
        "case when rca_reason = 'time_shift' then " ~ dbt_rca._counted('abs(round(rca_hours))', 'hour')
          ~ ' else ' ~ dbt_rca._duration_words('abs(rca_hours) * 3600') ~ ' end',
        "case when rca_hours > 0 then 'later' else 'earlier' end", when,
        "case when rca_reason = 'time_shift' then ', as if its time zone had changed' else '' end"
      ) }}
      {%- endif %}
      else {{ dbt_rca._sentence(
        '{}{}: its mean is {}, and usually {}.', "case rca_reason when 'sign_flip' then ' changed sign ' else ' shifted ' end",
        when, dbt_rca._rounded('rca_observed', 2), dbt_rca._rounded('rca_expected', 2)
      ) }}
    end as rca_detail
  from (
    select
      *,
      case
        {%- if has_numbers %}
        when rca_factor is not null then 'unit_change'
        when rca_rescaled then 'shift'
        when rca_flipped then 'sign_flip'
        {%- endif %}
        {%- if has_times %}
        when rca_time_moved and abs(round(rca_hours)) between 1 and 14 and abs(rca_hours - round(rca_hours)) <= 0.2 + rca_hours_slack
          then 'time_shift'
        when rca_time_moved and abs(rca_hours) > 14 then 'shift'
        {%- endif %}
        when rca_shifted then 'shift'
      end as rca_reason
    from rca_moves
  ) rca_named
  where rca_reason is not null
)
{% endmacro %}


{# rca_moves: what a column's measures say together. Times are in hours. #}
{% macro _quantity_moves(groups, max_shift, has_numbers, has_times) %}
  {%- set is_large = 'rca_moved and abs(rca_move) > ' ~ max_shift ~ ' * rca_usual_deviation' %}
  {%- set of = dbt_rca._of_measure %}
  {%- set observed_hour, usual_hour = dbt_rca._hour_of_day('rca_observed'), dbt_rca._hour_of_day('rca_usual') %}
  {%- set turn = '(' ~ observed_hour ~ ' - ' ~ usual_hour ~ ')' %}
rca_moves as (
  select
    {%- if has_numbers %}
    count(case when rca_measure = 'magnitude' and {{ is_large }} then 1 end) > 0 as rca_rescaled,
    {#- Values around zero change sign under any shift, so a flip starts from mostly one sign. #}
    count(case when rca_measure = 'negative' and rca_moved and abs(rca_move) > 0.2 and abs(rca_usual - 0.5) > 0.25 then 1 end) > 0 as rca_flipped,
    {{ of('magnitude', dbt_rca._unit_factor()) }} as rca_factor,
    {%- endif %}
    {%- if has_times %}
    count(case when rca_measure in ('lag', 'sine', 'cosine') and rca_moved then 1 end) > 0 as rca_time_moved,
    coalesce({{ of('lag', 'rca_move') }}, {{ turn }} - 24 * round({{ turn }} / 24)) as rca_hours,
    2 * coalesce({{ of('lag', 'rca_error') }}, {{ of('sine', 'rca_error') }} * 12 / acos(-1)) as rca_hours_slack,
    {%- endif %}
    {%- for name, mean, hour in [('rca_observed', 'rca_observed', observed_hour), ('rca_expected', 'rca_usual', usual_hour)] %}
    coalesce(max(case when rca_measure in ('value', 'lag') then {{ mean }} end), {{ hour if has_times else 0 }}) as {{ name }},
    {%- endfor %}
    count(case when {{ is_large }} and (rca_measure = 'value' or (rca_measure = 'lag' and abs(rca_move) > 0.75)) then 1 end) > 0 as rca_shifted,
    {{ dbt_rca._aliases(groups) }}rca_column, max(rca_n) as rca_rows
  from rca_means
  {{ dbt_rca._by('group', groups, 'rca_column') }}
)
{% endmacro %}


{% macro _of_measure(measure, value) -%}
  max(case when rca_measure = '{{ measure }}' then {{ value }} end)
{%- endmacro %}


{# The mean time of day, from 0 to 24. #}
{% macro _hour_of_day(mean) -%}
  (12 + atan2(-{{ dbt_rca._of_measure('sine', mean) }}, -{{ dbt_rca._of_measure('cosine', mean) }}) * 12 / acos(-1))
{%- endmacro %}


{# The factor between two units that explains a change of magnitude. A new unit keeps the relative spread. #}
{% macro _unit_factor() -%}
  case when rca_moved and rca_deviation between rca_usual_deviation / 2 - 0.05 and rca_usual_deviation * 2 + 0.05 then
    power(1e0 * case
      {%- for factor, logarithm in {10: 2.3026, 100: 4.6052, 60: 4.0943, 1000: 6.9078, 3600: 8.1887, 1000000: 13.8155, 1000000000: 20.7233}.items() %}
      when abs(abs(rca_move) - {{ logarithm }}) < rca_slack then {{ factor }}
      {%- endfor %}
    end, sign(rca_move))
  end
{%- endmacro %}
