"""Values that should fit together and do not, where none of them stands out.

Nothing here can be replayed, since leaving out either side ends the failure. So each is a guess.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.loads import is_confined, of_the_latest_load
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Alternative, Evidence
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import Expr, as_double, column, select, total
from dbt_rca.sql.columns import Place, lineage, places_in
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import Relation, Select, aggregates
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.tracer import Tracer

_LOSING_DIGITS = (exp.Round, exp.Floor, exp.Ceil, exp.IntDiv, exp.Div)


@dataclass(frozen=True)
class _Side:
    value: Expr
    homes: Sequence[Rows]
    """The source rows that it is made from, those that came last first."""
    read: frozenset[Place]
    """The sources' columns."""
    steps: Sequence[Place]
    is_total: bool

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(sorted(name for at, name in self.read if at is self.homes[0].relation))


def likeliest_side(
    walk: ValueWalk, joined: Joined, values: Sequence[Expr], why: str
) -> Candidate | None:
    sides = [side for value in values if (side := _side(walk.tracer, joined, value)).homes]
    if len(sides) < 2:
        return None
    walk = walk.on(walk.trail.saying(why))
    shared = set.intersection(*({home.relation for home in side.homes} for side in sides))
    apart = [replace(s, homes=[h for h in s.homes if h.relation not in shared]) for s in sides]
    if not any(side.homes for side in apart):
        return _in_the_sql(walk, sides) if all(sides[0].read & s.read for s in sides) else None
    # What is wrong in a source that all of them read would be wrong in all alike.
    sides = [side for side in apart if side.homes]
    if short := _short_total(walk, joined.step, sides):
        side, shown = short
        walk = walk.on(walk.trail.showing(shown))
        return _in_a_source(walk, side, sides, Cause.MISSING_DATA, "add up to too little")
    few = [side for side in sides if is_confined(walk.tracer, side.homes[0])]
    if not few:
        return None
    newest = max(few, key=lambda side: (_is_new(walk.tracer, side.homes[0]), side.is_total))
    return _in_a_source(walk, newest, sides, Cause.BAD_VALUE_IN_SOURCE, "do not fit the others")


def _side(tracer: Tracer, joined: Joined, value: Expr) -> _Side:
    step, graph, definition = joined.step, tracer.graph, tracer.models.definition
    homes: dict[Relation, Rows] = {}
    read: set[Place] = set()
    driving: set[Relation] = set()
    is_total = bool(aggregates(value))
    for item in step.inputs_in(value) or step.inputs[: int(is_total)]:
        if item.relation is None:
            continue
        flow = Flow(graph, item.relation, definition)
        names = [c.name for c in step.columns_in(value) if c.table == item.alias]
        names = [name for name in names if name in item.relation.columns]
        filling = set().union(*map(flow.sources, names))
        tables = {table for table, _ in filling} or flow.driving
        behind = homes_of(tracer, joined.rows_of(graph, item))
        homes |= {home.relation: home for home in behind if home.relation in tables}
        read |= filling
        driving |= flow.driving
        is_total = is_total or any(map(flow.is_summary, names))
    steps = [p for at in places_in(graph, step, value) for p in lineage(graph, at, definition)]
    ordered = sorted(
        homes.values(), key=lambda h: (not _is_new(tracer, h), h.relation not in driving)
    )
    return _Side(value, ordered, frozenset(read), steps, is_total)


def _is_new(tracer: Tracer, home: Rows) -> bool:
    return of_the_latest_load(tracer, home) is not None


def _in_the_sql(walk: ValueWalk, sides: Sequence[_Side]) -> Candidate | None:
    """The same values went into both, so a step that only one of them passes changed them."""
    tracer, shared = walk.tracer, set.intersection(*({*side.steps} for side in sides))
    own = [(at, name) for side in sides for at, name in side.steps if (at, name) not in shared]
    for step, name in reversed(own):
        node = tracer.node_of(step)
        if not (isinstance(step, Select) and node and node.kind != "test"):
            continue
        if (value := step.outputs[name]).find(*_LOSING_DIGITS):
            sources = listed(dict.fromkeys(home.relation.label for home in sides[0].homes))
            why = f"both come from {sources}, and {node.label} computes {tracer.show(value)}"
            return Candidate(
                cause=Cause.WRONG_EXPRESSION,
                category=Category.LOGIC,
                origin=tracer.origin(step, value, name),
                trail=walk.trail.saying(why).forking(hints.BAD_ROWS),
                rows=sides[0].homes[0],
                is_a_guess=True,
                next_step=f"Check what {node.label} loses when it computes {name}.",
            )
    return None


def _short_total(
    walk: ValueWalk, step: Select, sides: Sequence[_Side]
) -> tuple[_Side, Evidence] | None:
    """The smaller of two, by their usual ratio, since they may be in different units."""
    if len(sides) != 2 or walk.rows.relation is not step:
        return None
    tracer, node = walk.tracer, walk.tracer.node_of(step)
    named = {f"rca_side_{n}": side.value for n, side in enumerate(sides, 1)}
    sizes = {name: total(exp.Abs(this=as_double(column(name)))) for name in named}
    everything = step.with_outputs(named)
    if node and node.kind == "test":
        everything.set("having" if everything.args.get("having") else "where", None)
    with suppress(QueryFailed):  # They are no numbers.
        bad = tracer.ask(select(sizes, step.with_outputs(named), walk.rows.condition))
        ever = tracer.ask(select(sizes, everything))
        first, second = (float(bad[name] or 0) for name in named)
        usual = [float(ever[name] or 0) - float(bad[name] or 0) for name in named]
        usual = usual if all(usual) else [1, 1]
        short = sides[0 if first * usual[1] < second * usual[0] else 1]
        claim = f"{listed(tracer.show(side.value) for side in sides)} in the failing rows"
        return (short, bad.evidence(claim, [])) if short.is_total else None
    return None


def _in_a_source(
    walk: ValueWalk, side: _Side, sides: Sequence[_Side], cause: Cause, they: str
) -> Candidate:
    tracer, home = walk.tracer, side.homes[0]
    rows, source = of_the_latest_load(tracer, home) or home, home.relation
    others = dict.fromkeys(h.relation for each in sides for h in each.homes[:1])
    trail = walk.trail.saying(f"the rows of {source.label}{from_batches(tracer, rows)} {they}")
    for other in (other for other in others if other is not source):
        trail = trail.forking(
            Alternative(
                story=f"Or it is {other.label} that is wrong.",
                settled_by="Which of them differs from the system that sent it?",
                cause=Cause.BAD_VALUE_IN_SOURCE,
                category=Category.DATA,
                origin=tracer.origin(other),
            )
        )
    return Candidate(
        cause=cause,
        category=Category.DATA,
        origin=tracer.origin(source, column=next(iter(side.columns), None)),
        trail=trail.forking(hints.RIGHT_VALUES),
        rows=rows,
        columns=side.columns,
        is_a_guess=True,
        next_step=f"Compare those rows of {source.label} with the system that sent them.",
    )
