"""The source rows that an incident blames, and the filter that holds just those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.holds import Filter
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Node
from dbt_rca.quarantine.conditions import Condition, Describer
from dbt_rca.sql.build import (
    Expr,
    any_of,
    column,
    count,
    count_distinct,
    descending,
    fails,
    over,
    row_key,
    select,
)
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows, repeated
from dbt_rca.trace.refs import bookkeeping, known_key, loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.faults import BadRows, Traces


@dataclass(frozen=True)
class Culprits:
    """Conditions over one source."""

    source: Node
    table: Stored
    key: tuple[str, ...]
    wrong: tuple[str, ...]
    at_fault: Expr
    undecided: Expr | None = None
    """Rows of one key that differ, and of which none came first."""
    exact_copies: Expr | None = None


@dataclass(frozen=True)
class Proposal:
    source: Node
    filter: Filter
    where: str


def culprits_of(traces: Traces, incident: Incident) -> list[Culprits]:
    faults = [
        fault
        for fault in traces.faults
        if fault.origin in incident.began_in and fault.shown_in in incident.symptoms
    ]
    every = [bad for fault in faults for bad in fault.bad]
    # One test can fail for two faults in one table.
    named = (incident.origin.column or "").lower()
    own = [bad for bad in every if named in map(str.lower, (*bad.columns, *bad.copies_of))]
    found = []
    for bad in own if own and not incident.other_sources else every:
        table, source = bad.rows.relation, traces.tracer.node_of(bad.rows.relation)
        if source and source.kind == "source" and isinstance(table, Stored):
            found.append(_culprits(traces.tracer, source, table, bad))
    return found


def proposals_for(tracer: Tracer, culprits: Sequence[Culprits]) -> Iterator[Proposal]:
    for source in {one.source.id: one.source for one in culprits}.values():
        own = [one for one in culprits if one.source.id == source.id]
        dropped = [c for one in own if (c := _dropping(tracer, one))]
        copies = [c for one in own if (c := _deduplicating(tracer, one))]
        shown = [*(c.shown for c in dropped), *(f"further copies where {c.shown}" for c in copies)]
        if shown:
            held = Filter(dropped=text_of(tracer, dropped), deduplicated=text_of(tracer, copies))
            yield Proposal(source, held, " or ".join(dict.fromkeys(shown)))


def text_of(tracer: Tracer, conditions: Sequence[Condition]) -> str | None:
    either = any_of(*dict.fromkeys(one.sql for one in conditions))
    return either.sql(tracer.graph.dialect, comments=False) if conditions else None


def _culprits(tracer: Tracer, source: Node, table: Stored, bad: BadRows) -> Culprits:
    if not bad.copies_of:
        return Culprits(source, table, known_key(tracer, table), bad.columns, bad.rows.condition)
    graph, key = tracer.graph, list(map(column, bad.copies_of))
    later = _later_arrivals(tracer, bad.rows, key)
    first = repeated(graph, bad.rows.where(fails(later)), key)
    passing = bookkeeping(tracer, table)
    content = row_key(column(name) for name in table.columns if name not in passing)
    differing = first.select({"k": row_key(key)}).group_by(*key).having(count_distinct(content) > 1)
    undecided = first.where(keyed(key, graph.keys(differing)))
    alike = first.where(fails(undecided.condition))
    # Between rows that say the same, a loader's own row id is as good a choice as any.
    marks = [row_key(column(name) for name in table.columns if name in passing)]
    surplus = alike.where(_after_the_first(tracer, alike, alike.select(), key, marks, marks))
    exact = repeated(graph, alike.where(fails(surplus.condition)), key)
    at_fault = any_of(bad.rows.where(later).condition, surplus.condition)
    return Culprits(
        source, table, bad.copies_of, (), at_fault, undecided.condition, exact.condition
    )


def _later_arrivals(tracer: Tracer, rows: Rows, key: Sequence[Expr]) -> Expr:
    """Where the time does not tell, the larger file is the first load, and the other a resend."""
    table, loading = rows.relation, loading_of(tracer, rows.relation)
    batch = list(map(column, loading.batch))
    if not (batch or loading.time):
        return exp.false()
    theirs = Rows(table, keyed(batch, rows.keys(tracer.graph, batch))) if batch else rows
    sized = theirs.select({**table.every_column(), "rca_size": over(count(), batch)})
    times = [exp.Ordered(this=loading.time, nulls_first=True)] if loading.time else []
    order = [*times, descending(column("rca_size")), *batch]
    arrival = [*batch, *filter(None, [loading.time])]
    return _after_the_first(tracer, rows, sized, key, arrival, order)


def _after_the_first(
    tracer: Tracer,
    rows: Rows,
    among: exp.Select,
    key: Sequence[Expr],
    marks: Sequence[Expr],
    order: Sequence[Expr],
) -> Expr:
    rank = over(exp.DenseRank(), key, order)
    ranked = select({"k": row_key([*key, *marks]), "rca_rank": rank}, among, rows.condition)
    later = select({"k": column("k")}, ranked, column("rca_rank") > 1)
    return keyed([*key, *marks], tracer.graph.keys(later))


def _dropping(tracer: Tracer, one: Culprits) -> Condition | None:
    """By key if that is enough, so that a row which is corrected in place waits for its release."""
    table = one.table
    rows = Rows(table, any_of(one.at_fault, *filter(None, [one.undecided])))
    if not tracer.count(rows):
        return None
    passing = bookkeeping(tracer, table)
    rest = tuple(name for name in table.columns if name not in {*passing, *one.wrong})
    key = one.key if one.key and set(one.key).isdisjoint(one.wrong) else rest
    identities = (key, rest, (*key, *one.wrong), table.columns, one.wrong)
    if found := Describer(tracer, table).of(rows, list(dict.fromkeys(identities))):
        return found
    raise _too_many(one)


def _deduplicating(tracer: Tracer, one: Culprits) -> Condition | None:
    if one.exact_copies is None or not tracer.count(rows := Rows(one.table, one.exact_copies)):
        return None
    describer, batch = Describer(tracer, one.table), loading_of(tracer, one.table).batch
    found = describer.listing(rows, one.key) or (describer.listing(rows, batch) if batch else None)
    if found is None:
        raise _too_many(one)
    return found


def _too_many(one: Culprits) -> RcaError:
    label = one.source.label
    return RcaError(
        f"The rows at fault are too many to list, and {label} names no file or load time."
        f" Say which they are: dbt-rca quarantine source:{label} --where SQL --reason TEXT"
    )
