"""A window that hands on the value of another row, such as `first_value` or `lag`."""

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate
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
    if not isinstance(call, _PICKING) or walk.rows.relation is not step:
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
