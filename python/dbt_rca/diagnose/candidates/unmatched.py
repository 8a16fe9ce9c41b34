"""Rows that find no partner in a join: which side is at fault?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.lack import Orphans
from dbt_rca.diagnose.candidates.ranges import RangeJoin
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import Expr, among, any_of, count, is_null, numbered, unqualified
from dbt_rca.sql.relations import Input, Relation
from dbt_rca.sql.rows import Joined, Rows, equalities
from dbt_rca.trace.tracer import Tracer


def unmatched_join(walk: ValueWalk, joined: Joined, item: Input) -> list[Candidate]:
    assert item.relation is not None
    later = joined.step.inputs[joined.step.inputs.index(item) + 1 :]
    outer = (other for other in later if other.join and other.join.side in ("RIGHT", "FULL"))
    holder = item if item.join and item.join.side in ("LEFT", "FULL") else next(outer, item)
    pairs = equalities(holder.conditions, item.alias)
    asked, key = [other for _, other in pairs], [unqualified(own) for own, _ in pairs]
    return without_partner(walk, joined, asked, item.relation, key, holder.join)


def without_partner(
    walk: ValueWalk,
    joined: Joined,
    asked: Sequence[Expr],
    parent: Relation,
    key: Sequence[Expr],
    operator: Expr | None,
) -> list[Candidate]:
    """The joined rows ask for `asked`, and no row of the parent answers with that `key`."""
    tracer, step, model = walk.tracer, joined.step, walk.tracer.name_of(joined.step)
    if not asked:
        why = f"no row of {parent.label} meets the condition"
        return _rejected(walk, joined, (), Rows(parent), operator, why)
    null_key = any_of(*map(is_null, asked))
    keyless, asking = joined.where(null_key), joined.where(exp.not_(null_key))
    wanted = tracer.graph.define("rca_wanted", asking.select(numbered(asked)).distinct())
    there = Rows(parent, among(key, Rows(wanted).select()))
    answer = tracer.counts(
        with_null_key=keyless.select({"n": count()}),
        with_a_key=asking.select({"n": count()}),
        rows_with_those_keys=there.count(),
        all_rows=step.joined({"n": count()}, through=len(step.inputs)),
    )
    claim = f"The rows of {step.label} that find nothing in {parent.label}"
    trail = walk.trail.showing(answer.evidence(claim))
    # From here on the values at fault are those of the key, and not what the test looked at.
    on_key = replace(walk, columns=(_name(asked[0]),), suspects=())
    findings: list[Candidate] = []
    if answer["with_null_key"]:
        why = f"{listed(map(tracer.show, asked))} is null, so {model} finds no {parent.label}"
        any_part = asked[0] if len(asked) == 1 else exp.Tuple(expressions=[a.copy() for a in asked])
        nulls = on_key.seeking(Cause.NULL_IN_SOURCE).on(trail.saying(why))
        findings += nulls.explain(keyless, any_part)
    if not answer["with_a_key"]:
        return findings
    blame_join = partial(_mismatch, tracer, asking, operator)
    if answer["rows_with_those_keys"]:
        why = f"{parent.label} has those keys, but the join's other conditions reject them"
        return findings + _rejected(walk.on(trail), asking, asked, there, operator, why)
    node = tracer.node_of(step)
    in_test = node is not None and node.kind == "test"
    why = f"the join in {model} finds no {parent.label} for {counted(answer['with_a_key'], 'row')}"

    def blame_part(after: Trail, part: Expr) -> list[Candidate]:
        values = replace(on_key, columns=(_name(part),), trail=after)
        return values.seeking(Cause.BAD_VALUE_IN_SOURCE).explain(asking, part)

    orphans = Orphans(
        joined=asking,
        asked=tuple(asked),
        share=answer["with_a_key"] / answer["all_rows"],
        blame_part=blame_part,
        blame_join=lambda after, because: None if in_test else blame_join(after, because),
    )
    trail = trail if in_test else trail.saying(why)
    return findings + walk.on(trail).lacking(there, key, wanted, orphans)


def _name(part: Expr) -> str:
    return part.name if isinstance(part, exp.Column) else "the join key"


def _rejected(
    walk: ValueWalk,
    joined: Joined,
    key: Sequence[Expr],
    others: Rows,
    operator: Expr | None,
    why: str,
) -> list[Candidate]:
    """No equality keeps the rows from these others, so another condition does."""
    mismatch = _mismatch(walk.tracer, joined, operator, walk.trail, why)
    if not isinstance(operator, exp.Join):
        return [mismatch]
    return RangeJoin(walk, operator, joined, key, others).findings(mismatch)


def _mismatch(
    tracer: Tracer, joined: Joined, operator: Expr | None, trail: Trail, why: str
) -> Candidate:
    step = joined.step
    return Candidate(
        cause=Cause.JOIN_MISMATCH,
        category=Category.LOGIC,
        origin=tracer.origin(step, operator),
        trail=trail.saying(why),
        cure={step: joined.without(tracer.graph)},
        cure_claim="without the rows that this join cannot match",
        next_step=f"Correct the join in {tracer.name_of(step)}, or handle rows that have no match.",
    )
