{% test within(model, column_name, low, high) %}
select * from {{ model }} where {{ column_name }} < {{ low }} or {{ column_name }} > {{ high }}
{% endtest %}

{% test holds(model, expression) %}
select * from {{ model }} where not ({{ expression }})
{% endtest %}

{% test unique_together(model, columns) %}
select {{ columns | join(', ') }}, count(*) as copies
from {{ model }}
group by {{ columns | join(', ') }}
having count(*) > 1
{% endtest %}

{% test same_row_count(model, other) %}
{{ config(fail_calc='coalesce(sum(difference), 0)') }}
with ours as (select count(*) as row_count from {{ model }}),
theirs as (select count(*) as row_count from {{ other }})
select abs(ours.row_count - theirs.row_count) as difference
from ours cross join theirs
{% endtest %}

{% test mostly_filled(model, column_name, at_least) %}
select count({{ column_name }}) * 1.0 / count(*) as filled
from {{ model }}
having count({{ column_name }}) * 1.0 / count(*) < {{ at_least }}
{% endtest %}
