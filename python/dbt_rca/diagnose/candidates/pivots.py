"""An aggregate of only some of a group's rows, which is null where the group has none."""

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.branches import branches_of
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Cause
from dbt_rca.sql.build import (
    Expr,
    among,
    count,
    count_if,
    fails,
    holds,
    numbered,
    row_key,
    unqualified,
)
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import aggregates
from dbt_rca.sql.rows import Joined, Rows


def picked_by(value: Expr) -> tuple[Expr, Expr] | None:
    """The condition and the call of `min(x) filter (where c)` or `min(case when c then x end)`."""
    if isinstance(value, exp.Filter):
        return value.expression.this, value.this
    if value not in aggregates(value) or not isinstance(value.this, exp.Case | exp.If):
        return None
    first, *others = branches_of(value.this)
    if len(others) > 1 or others[0].value is not None or first.value is None:
        return None
    call = value.copy()
    call.set("this", first.value.copy())
    return first.taken, call


def null_pivot(walk: ValueWalk, joined: Joined, condition: Expr, call: Expr) -> list[Candidate]:
    tracer, step, keys = walk.tracer, joined.step, joined.step.group_keys or []
    written = tracer.show(condition)
    walk, sizes = walk.split(joined, f"Rows of those groups where {written}", picked=condition)
    findings = walk.explain(joined.where(condition), call) if sizes["picked"] else []
    lacking = joined.select(numbered([*keys, exp.true()])).group_by(*keys)
    wanted = tracer.graph.define("rca_wanted", lacking.having(count_if(condition).eq(0)))
    if findings and not tracer.count(Rows(wanted)):
        return findings
    why = f"{tracer.name_of(step)} takes {walk.columns[0]} from rows where {written}, and has none"
    if not findings and (instead := _never_met(walk, joined, condition, why)):
        return instead
    inputs = step.inputs_in(*keys, condition)
    if len(inputs) != 1 or inputs[0].relation is None:
        return [*findings, walk.lost_in(joined, why)]
    key = tuple(map(unqualified, [*keys, holds(condition)]))
    rows = Rows(inputs[0].relation, among(key, Rows(wanted).select()))
    return findings + walk.on(walk.trail.saying(why)).lacking(rows, key, wanted)


def _never_met(walk: ValueWalk, joined: Joined, condition: Expr, why: str) -> list[Candidate]:
    """The rows may be there under another name: in every group, or only in these."""
    tracer, step = walk.tracer, joined.step
    read = step.columns_in(condition)
    usual = Joined(step, fails(joined.condition)).select({"k": row_key(read)})
    strange = joined.where(fails(keyed(read, tracer.graph.keys(usual))))
    answer = tracer.counts(
        meet_it=step.joined({"n": count_if(condition)}),
        with_a_value_of_no_other_group=strange.select({"n": count()}),
    )
    trail = walk.trail.showing(
        answer.evidence(f"Rows of {step.label} where {tracer.show(condition)}")
    )
    walk = walk.on(trail.forking(hints.ANOTHER_VALUE))
    if not answer["meet_it"]:
        return [walk.blaming(joined, condition, f"{why} in any group")]
    is_label = len(read) == 1 and isinstance(condition.unnest(), exp.EQ | exp.In)
    if not (is_label and answer["with_a_value_of_no_other_group"]):
        return []
    renamed = walk.on(walk.trail.saying(why)).seeking(Cause.BAD_VALUE_IN_SOURCE)
    return renamed.explain(strange, read[0])
