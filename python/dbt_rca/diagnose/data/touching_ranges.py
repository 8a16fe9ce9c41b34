"""A range join that takes both ends, so that a value on a boundary falls in two ranges."""

from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.data.finding import Finding
from dbt_rca.sql.build import Expr, count
from dbt_rca.sql.relations import Input, Select
from dbt_rca.sql.rows import Joined
from dbt_rca.trace.tracer import Tracer


def both_ends_taken(
    tracer: Tracer, step: Select, item: Input, surplus: int, fan_out: Finding
) -> Finding | None:
    """Leaving out the upper end takes just the surplus matches, and none that a row needs."""
    matches = Joined(step, exp.true(), (item,)).select({"n": count(item.marker)})
    bounds = [b for each in item.conditions for b in each.find_all(exp.Between, exp.LTE, exp.GTE)]
    is_half_open = any(each.find(exp.LT, exp.GT) for each in item.conditions)
    for bound in () if is_half_open else reversed(bounds):
        answer = tracer.counts(matches=matches, with_one_end_left_out=_strict(matches, bound))
        if answer["matches"] - answer["with_one_end_left_out"] == surplus:
            shown = answer.evidence(f"Matches of the range join in {step.label}")
            return replace(
                fan_out,
                trail=fan_out.trail.showing(shown),
                cure={step: tracer.graph.rewrite(step, _strict(step.body, bound))},
                cure_claim="with one end of the range left out",
            )
    return None


def _strict(query: exp.Select, bound: Expr) -> exp.Select:
    narrowed = query.copy()
    for same in [node for node in narrowed.find_all(type(bound)) if node == bound]:
        if isinstance(same, exp.Between):
            same.replace(
                exp.paren(exp.and_(same.this >= same.args["low"], same.this < same.args["high"]))
            )
        else:
            strict = exp.LT if isinstance(same, exp.LTE) else exp.GT
            same.replace(strict(this=same.this, expression=same.expression))
    return narrowed
