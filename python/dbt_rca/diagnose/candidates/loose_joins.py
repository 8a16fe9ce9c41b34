"""A join that matches too much: it takes both ends of a range, or leaves out a part of the key."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Rival, Trail
from dbt_rca.diagnose.candidates.grain import is_declared_unique
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    column,
    column_names,
    count,
    count_distinct,
    numbered,
    swapped,
)
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import Input, Select
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.trace.refs import bookkeeping, is_own_key
from dbt_rca.trace.tracer import Tracer

_MOST_TRIED = 4


@dataclass(frozen=True)
class _Narrowing:
    condition: Expr
    instead: Expr
    added: str | None = None
    """The column that it joins on too."""

    def made_in(self, query: exp.Select) -> exp.Select:
        return swapped(query, self.condition, exp.paren(self.instead))


def too_loose(
    tracer: Tracer, step: Select, item: Input, key: Sequence[Expr], surplus: int, fan_out: Candidate
) -> Candidate | None:
    """A stricter condition takes away just the surplus matches, and none that a row needs."""
    ways = [*_open_ends(step, item), *_wider_keys(tracer, step, item, key)][:_MOST_TRIED]
    if not ways or item.relation is None:
        return None
    matches = Joined(step, exp.true(), (item,)).select({"n": count(item.marker)})
    for way in ways:
        try:
            answer = tracer.counts(matches=matches, with_a_stricter_join=way.made_in(matches))
        except QueryFailed:
            continue  # The two columns share only their name.
        if answer["matches"] - answer["with_a_stricter_join"] != surplus:
            continue
        found = replace(
            fan_out,
            trail=fan_out.trail.showing(answer.evidence(f"Matches of the join in {step.label}")),
            cure={step: tracer.graph.rewrite(step, way.made_in(step.body))},
            cure_claim=f"with {tracer.show(way.instead)}",
        )
        if way.added is None:
            is_a_habit = _ranges_touch(tracer, step, item, key)
            return found if is_a_habit else found.against(Rival(hints.RANGES_OVERLAP))
        other = item.relation.label
        found = replace(
            found, next_step=f"Join {other} on {way.added} too in {tracer.name_of(step)}."
        )
        if any(is_own_key(name, other) for name in column_names(*key)):
            story = f"Or {other} must not hold that key twice."
            return found.or_else(story, f"May {other} have a row for each {way.added}?")
        return found
    return None


def with_an_open_end(tracer: Tracer, step: Select, trail: Trail) -> Iterator[Candidate]:
    """Each range join that takes both ends, for when no repeated key points at one."""
    model = tracer.name_of(step)
    for item in (item for item in step.inputs if item.join and item.relation):
        for way in _open_ends(step, item):
            why = f"{model} joins on {tracer.show(way.condition)}, so an end is in two ranges"
            yield Candidate(
                cause=Cause.JOIN_FAN_OUT,
                category=Category.LOGIC,
                origin=tracer.origin(step, item.join),
                trail=trail.saying(why),
                rows=Rows(item.relation) if item.relation else None,
                cure={step: tracer.graph.rewrite(step, way.made_in(step.body))},
                cure_claim=f"with {tracer.show(way.instead)}",
                next_step=f"Leave one end of the range out of the join in {model}.",
            ).against(Rival(hints.RANGES_OVERLAP))


def _ranges_touch(tracer: Tracer, step: Select, item: Input, key: Sequence[Expr]) -> bool:
    """One ends where the next begins, as in a snapshot. At only one point, that may be a slip."""
    assert item.relation is not None
    steps = Flow(tracer.graph, item.relation, tracer.models.definition).steps
    if any((node := tracer.node_of(each)) and node.kind == "snapshot" for each in steps):
        return True
    ends = [column(c.name) for c in step.columns_in(*_closed_bounds(item)) if c.table == item.alias]
    if len(ends) != 2:
        return False
    others = Rows(item.relation).select(numbered([*key, ends[1]]))
    touching = Rows(item.relation, among([*key, ends[0]], others))
    return bool(tracer.ask(touching.select({"n": count_distinct(ends[0])}))["n"] > 1)


def _closed_bounds(item: Input) -> list[Expr]:
    return [b for each in item.conditions for b in each.find_all(exp.Between, exp.LTE, exp.GTE)]


def _open_ends(step: Select, item: Input) -> Iterator[_Narrowing]:
    if any(each.find(exp.LT, exp.GT) for each in item.conditions):
        return
    bounds = [bound for bound in _closed_bounds(item) if step.inputs_in(bound)[1:]]
    for bound in reversed(bounds):
        if isinstance(bound, exp.Between):
            low, high = bound.args["low"], bound.args["high"]
            yield _Narrowing(bound, exp.and_(bound.this >= low, bound.this < high))
        elif bounds[1:]:
            strict = exp.LT if isinstance(bound, exp.LTE) else exp.GT
            yield _Narrowing(bound, strict(**bound.copy().args))


def _wider_keys(
    tracer: Tracer, step: Select, item: Input, key: Sequence[Expr]
) -> Iterator[_Narrowing]:
    """By each column that both sides have, and that the join does not read."""
    table, first = item.relation, next(iter(item.conditions), None)
    if table is None or first is None or is_declared_unique(tracer, table, key):
        return
    skipped = {*column_names(*item.conditions), *bookkeeping(tracer, table)}
    for other in step.inputs_in(*item.conditions):
        shared = other.relation.columns if other is not item and other.relation else ()
        for name in (n for n in table.columns if n in shared and n not in skipped):
            if not (is_own_key(name, table.label) or name.lower().endswith("_at")):
                same = column(name, item.alias).eq(column(name, other.alias))
                yield _Narrowing(first, all_of(first, same), name)
