{# CTEs that end in rca_quantity_shifts: numbers and times that moved, with the move named if it has a name. #}
{% macro _quantity_shifts(groups, periods, measures, max_shift) %}
  {%- set when = dbt_rca._period_words(periods) %}
  {%- set observed, expected = dbt_rca._rounded('rca_observed'), dbt_rca._rounded('rca_expected') %}
  {%- set is_whole_hours = 'abs(round(rca_hours)) between 1 and 14 and abs(rca_hours - round(rca_hours)) <= 0.2 + rca_hours_slack' %}
{{ dbt_rca._quantity_baseline(groups, periods, measures) }},
{{ dbt_rca._quantity_moves(groups, max_shift) }},

rca_quantity_shifts as (
  select
    *,
    cast(null as {{ dbt.type_string() }}) as rca_category,
    case rca_reason
      when 'unit_change' then rca_factor when 'sign_flip' then -1 when 'time_shift' then round(rca_hours)
      else coalesce(rca_hours, rca_observed - rca_expected)
    end as rca_change,
    rca_column || case
      when rca_reason = 'unit_change' then {{ dbt_rca._sentence(
        ' is {} times {} than usual {}, as if its unit had changed.',
        dbt_rca._whole('greatest(rca_factor, 1 / rca_factor)'), "case when rca_factor > 1 then 'larger' else 'smaller' end", when
      ) }}
      when rca_reason = 'sign_flip' then {{ dbt_rca._sentence(' changed sign {}: its mean is {}, and usually {}.', when, observed, expected) }}
      when rca_hours is not null then {{ dbt_rca._sentence(
        ' is {} {} than usual {}{}.',
        "case when rca_reason = 'time_shift' then " ~ dbt_rca._counted('abs(round(rca_hours))', 'hour')
          ~ ' else ' ~ dbt_rca._duration_words('abs(rca_hours) * 3600') ~ ' end',
        "case when rca_hours > 0 then 'later' else 'earlier' end", when,
        "case when rca_reason = 'time_shift' then ', as if its time zone had changed' else '' end"
      ) }}
      else {{ dbt_rca._sentence(' shifted {}: its mean is {}, and usually {}.', when, observed, expected) }}
    end as rca_detail
  from (
    select
      *,
      case
        when rca_factor is not null then 'unit_change'
        when rca_flipped and not rca_rescaled then 'sign_flip'
        when rca_time_moved and {{ is_whole_hours }} then 'time_shift'
        when rca_shifted or rca_rescaled or (rca_time_moved and abs(rca_hours) > 14) then 'shift'
      end as rca_reason
    from rca_moves
  ) rca_named
  where rca_reason is not null
)
{% endmacro %}


{# rca_moves: what a column's measures say together. Times are in hours. #}
{% macro _quantity_moves(groups, max_shift) %}
  {%- set change = '(rca_observed - rca_usual)' %}
  {%- set is_large = 'rca_moved and abs' ~ change ~ ' > ' ~ max_shift ~ ' * rca_usual_deviation' %}
  {%- set of = dbt_rca._of_measure %}
  {%- set observed_hour, usual_hour = dbt_rca._hour_of_day('rca_observed'), dbt_rca._hour_of_day('rca_usual') %}
  {%- set turn = '(' ~ observed_hour ~ ' - ' ~ usual_hour ~ ')' %}
rca_moves as (
  select
    {{ dbt_rca._aliases(groups) }}rca_column, max(rca_n) as rca_rows,
    coalesce({{ of('value', 'rca_observed') }}, {{ of('lag', 'rca_observed') }}, {{ observed_hour }}) as rca_observed,
    coalesce({{ of('value', 'rca_usual') }}, {{ of('lag', 'rca_usual') }}, {{ usual_hour }}) as rca_expected,
    count(case when {{ is_large }} and (rca_measure = 'value' or (rca_measure = 'lag' and abs{{ change }} > 0.75)) then 1 end) > 0 as rca_shifted,
    count(case when rca_measure = 'magnitude' and {{ is_large }} then 1 end) > 0 as rca_rescaled,
    {#- Values around zero change sign under any shift, so a flip starts from mostly one sign. #}
    count(case when rca_measure = 'negative' and rca_moved and abs{{ change }} > 0.2 and abs(rca_usual - 0.5) > 0.25 then 1 end) > 0 as rca_flipped,
    count(case when rca_measure in ('lag', 'sine', 'cosine') and rca_moved then 1 end) > 0 as rca_time_moved,
    coalesce({{ of('lag', change) }}, {{ turn }} - 24 * round({{ turn }} / 24)) as rca_hours,
    2 * coalesce({{ of('lag', 'rca_error') }}, {{ of('sine', 'rca_error') }} * 12 / pi()) as rca_hours_slack,
    {{ of('magnitude', dbt_rca._unit_factor(change)) }} as rca_factor
  from rca_means
  {{ dbt_rca._by('group', groups, 'rca_column') }}
)
{% endmacro %}


{% macro _of_measure(measure, value) -%}
  max(case when rca_measure = '{{ measure }}' then {{ value }} end)
{%- endmacro %}


{# The mean time of day, from 0 to 24. #}
{% macro _hour_of_day(mean) -%}
  (12 + atan2(-{{ dbt_rca._of_measure('sine', mean) }}, -{{ dbt_rca._of_measure('cosine', mean) }}) * 12 / pi())
{%- endmacro %}


{# The factor between two units that explains a change of magnitude. A new unit keeps the relative spread. #}
{% macro _unit_factor(change) -%}
  case when rca_moved and rca_deviation between rca_usual_deviation / 2 - 0.05 and rca_usual_deviation * 2 + 0.05 then
    power(case
      {%- for factor in [10, 100, 60, 1000, 3600, 1000000, 1000000000] %}
      when abs(abs{{ change }} - ln({{ factor }}e0)) < least(0.1 + 3 * rca_error, 0.35) then {{ dbt_rca._as_double(factor) }}
      {%- endfor %}
    end, sign{{ change }})
  end
{%- endmacro %}
