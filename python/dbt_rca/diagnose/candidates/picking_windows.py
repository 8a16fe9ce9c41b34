"""A window that hands on the values of other rows, such as `lag` or a running total."""

from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.outliers import far_above_the_rest, odd_one_out
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.sql.build import Expr, is_null
from dbt_rca.sql.relations import aggregates
from dbt_rca.sql.rows import Joined, joined_behind

_PICKING = (exp.FirstValue, exp.LastValue, exp.NthValue, exp.Lag, exp.Lead, exp.Min, exp.Max)


def handed_on(walk: ValueWalk, joined: Joined, window: Expr) -> list[Candidate]:
    """Goes on with the rows of the same partitions that hold such a value themselves."""
    tracer, step = walk.tracer, joined.step
    call = window.this if isinstance(window, exp.Window) else None
    call = call.this if isinstance(call, exp.IgnoreNulls | exp.RespectNulls) else call
    if walk.rows.relation is not step:
        return []
    if isinstance(call, exp.Sum | exp.Avg) and not (walk.is_null or aggregates(call.this)):
        return _summed_up(walk, call.this)
    if not isinstance(call, _PICKING):
        return []
    value = call.this.this if isinstance(call.this, exp.IgnoreNulls) else call.this
    is_bad = is_null(value) if walk.is_null else walk.about(value)
    if is_bad is None or aggregates(value):
        return []
    partitions = joined_behind(tracer.graph, walk.rows, partitions=True)
    claim = f"Rows of the same partitions of {step.label} with such a {tracer.show(value)}"
    walk, sizes = walk.split(partitions, claim, n=is_bad)
    why = f"{tracer.name_of(step)} takes {walk.columns[0]} from {tracer.show(value)} of another row"
    # At the edge of a partition these are null whatever the rows hold.
    may_be_the_edge = walk.is_null and isinstance(call, exp.Lag | exp.Lead | exp.NthValue)
    onward = walk.on(walk.trail.saying(why).forking(hints.EDGE_OF_A_WINDOW, when=may_be_the_edge))
    return onward.explain(partitions.where(is_bad), value) if sizes["n"] else []


def _summed_up(walk: ValueWalk, value: Expr) -> list[Candidate]:
    """Behind a running total, the rows that are unlike any in the partitions that pass."""
    tracer = walk.tracer
    partitions = joined_behind(tracer.graph, walk.rows, partitions=True)
    odd = odd_one_out(tracer, partitions, [value])
    odd = odd if odd and odd.is_far else far_above_the_rest(tracer, partitions, value)
    if odd is None:
        return []
    why = f"values far outside the usual range decide {walk.columns[0]}"
    trail = walk.trail.showing(odd.evidence).forking(hints.RIGHT_VALUES)
    onward = replace(walk, complaint=None, trail=trail.saying(why))
    return onward.explain(partitions.where(odd.condition), value)
