"""Attributes the rows that the diagnosis or a failed test names in the table itself."""

from collections.abc import Collection, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.recovery.repairs.attribution import Circumstances, Doubt, Take, by_start
from dbt_rca.recovery.repairs.cells import Cell, Cells
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.facts import TableFacts
from dbt_rca.recovery.repairs.findings import Finding, Sides
from dbt_rca.recovery.repairs.versions import is_open
from dbt_rca.sql.build import Expr, among, column, count, fails, select
from dbt_rca.sql.columns import Place, copies
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import Select, aggregates
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import rows_in
from dbt_rca.trace.refs import unique_columns
from dbt_rca.trace.tracer import Tracer


@dataclass(frozen=True)
class Named:
    cells: Cells
    ids: Collection[int]
    columns: Collection[str] = ()
    """Those that are wrong. With none, any may be."""
    may_be_history: bool = False
    """A row that the SQL no longer gives need not be the fault's."""
    is_left_out: bool = False
    """The runs skipped these rows or their updates, so all that the SQL gives is due."""


def by_name(comparison: Comparison, named: Named) -> Iterator[Finding]:
    """The stored rows are the faulty world."""
    facts, sides = comparison.facts, Sides(comparison, named.cells, named.ids)
    names = frozenset(facts.compared)
    wrong = made_like(facts, named.columns)
    fed = names if named.is_left_out else wrong or names - facts.volatile
    # If sound rows are among them, they are only somewhere near the fault.
    is_loose = named.may_be_history or any(
        sides.stored(at) and sides.stored(at).on(names) == sides.mended(at).on(names)
        for at in named.ids
    )
    moving = set() if named.is_left_out else _moving(comparison, named, fed & facts.looked_up)
    for at in named.ids:
        stored, mended = sides.stored(at), sides.mended(at)
        if facts.node.kind == "snapshot":
            stored = Cell(sorted(stored.rows, key=lambda pair: by_start(pair[0]))[-1:])
        elif len(stored) > 1 and len(mended) <= 1 and len(stored.on(names - facts.volatile)) == 1:
            yield from sides.found(at, Take(kept=names, only_copies=True))
            continue
        is_single = len(stored) == len(mended) == 1
        known = Circumstances(
            columns=names, fed=fed if is_single else names - facts.volatile | wrong
        )
        if not named.is_left_out:
            known = replace(
                known,
                looked_up=facts.looked_up,
                foreign=_foreign(facts, stored, mended, known) | moving,
            )
        if stored and _may_have_lost_rows(named.cells, stored, mended, known):
            known = replace(known, is_disturbed=True, foreign=names)
        if facts.is_grouped and stored and mended and sides.is_aged(at, or_first=True):
            known = replace(known, foreign=names)
        if not mended and stored and (is_loose or sides.is_aged(at)):
            known = replace(known, if_gone=None if named.is_left_out else Doubt.GONE)
        yield from sides.judged(at, stored, known)


def made_like(facts: TableFacts, names: Collection[str]) -> frozenset[str]:
    """These columns, and those made from the same input columns."""
    own = [name for name in names if name in facts.compared]
    sources = set().union(*map(facts.flow.sources, own))
    return frozenset(own).union(n for n in facts.compared if facts.flow.sources(n) & sources)


def _moving(comparison: Comparison, named: Named, names: Set[str]) -> Set[str]:
    """Looked-up columns that have moved on in other rows, and so may have in these."""
    others = fails(named.cells.among(named.ids))
    sides = comparison.held.where(others), comparison.wanted.where(others)
    return names if names and comparison.delta(*sides, sorted(names)).counts().changed else set()


def _foreign(facts: TableFacts, stored: Cell, mended: Cell, known: Circumstances) -> set[str]:
    """A column that differs, and that the fault has no part in, shows an input that moved on."""
    if len(stored) != 1 or len(mended) != 1 or known.fed >= known.columns - facts.volatile:
        return facts.looked_up
    others = known.columns - known.fed - facts.volatile
    moved = [name for name in others if stored.on([name]) != mended.on([name])]
    tables = set().union(*(facts.flow.tables(n) for n in moved if n in facts.looked_up))
    tables -= facts.flow.driving
    if facts.is_grouped and any(map(facts.flow.is_summary, moved)):
        return set(known.columns)
    return {name for name in known.fed if facts.flow.tables(name) & tables}


def _may_have_lost_rows(cells: Cells, stored: Cell, mended: Cell, known: Circumstances) -> bool:
    """Of a cell with several rows, which are not all named."""
    if cells.size != "row":  # A day's digests are bound to its keys.
        return all(stored.on([name]) != mended.on([name]) for name in known.columns)
    lasting = known.fed - known.foreign
    return len(mended) > 1 and not stored.on(lasting).keys() <= mended.on(lasting).keys()


def named_by_test(comparison: Comparison, test: Node) -> Named | None:
    """The rows that fail the test when this table stands in for the one that it tests.

    None if it cannot stand in: it lacks a column, or would fail the test with its SQL's rows too.
    """
    with suppress(Untraceable, QueryFailed):
        for tested in comparison.world.tracer.project.parents(test.id):
            if test.tested_node in (None, tested) and (
                found := _stand_in(comparison, test, tested)
            ):
                return found
    return None


def columns_tested(tracer: Tracer, test: Node) -> set[Place] | None:
    """The source columns behind what the test looks at."""
    with suppress(Untraceable):
        root = tracer.models.defined_by(test)
        return Flow(tracer.graph, root, tracer.models.definition).deciding or None
    return None


def _stand_in(comparison: Comparison, test: Node, tested: str) -> Named | None:
    tracer, facts = comparison.world.tracer, comparison.facts
    models, graph = tracer.models, tracer.graph
    flow = Flow(graph, models.defined_by(test), lambda _: None)
    groups = any(
        step.group_keys is not None or any(map(aggregates, step.outputs.values()))
        for step in flow.steps
        if isinstance(step, Select)
    )
    lists_values = test.check is not None and test.check.name == "accepted_values"
    if groups and not (unique_columns(test) or lists_values):
        return None  # Behind a total are all rows.
    table = models.table(tracer.project.nodes[tested])
    read = {
        name: _same_column(facts, (table, name)) for leaf, name in flow.deciding if leaf is table
    }
    if not read or not all(read.values()):
        return None
    row = column("rca_row")

    def failing(rows: Rows) -> Rows | None:
        outputs: dict[str, Expr] = {n: exp.null() for n in table.columns}
        outputs |= {name: column(own) for name, own in read.items() if own}
        stand_in = graph.define(
            "stand_in", rows.select(outputs | {row.name: comparison.cells.row_id})
        )
        query = models.query(test, models.full_sql(test) or "", {tested: stand_in})
        return rows_in(tracer, Rows(query), stand_in)

    held = (
        comparison.held.where(is_open(facts)) if facts.node.kind == "snapshot" else comparison.held
    )
    bad, still_bad = failing(held), failing(comparison.wanted)
    if bad is None or still_bad is None or tracer.count(still_bad):
        return None
    rows = held.where(among([comparison.cells.row_id], bad.select({row.name: row})))
    cells, ids = comparison.cells.holding(lambda one: rows.select({"cell": one.id}))
    is_borrowed_key = tested != facts.node.id and bool(unique_columns(test))
    return Named(cells, ids, [own for own in read.values() if own], may_be_history=is_borrowed_key)


def _same_column(facts: TableFacts, place: Place) -> str | None:
    """The table's column that holds the same values."""
    if place[0] is facts.table:
        return place[1] if place[1] in facts.compared else None
    definition = facts.tracer.models.definition
    theirs = set(copies(place, definition))
    return next(
        (n for n in facts.compared if theirs & set(copies((facts.defined, n), definition))), None
    )


def surplus_copies(comparison: Comparison) -> Iterator[Finding]:
    """After a write that may have been made twice: equal rows beyond those that the SQL gives."""
    facts = comparison.facts
    if not facts.watermarks:  # Then every run repeats rows on purpose.
        return
    values = facts.values(facts.compared)

    def repeated(cells: Cells) -> exp.Select:
        marked = comparison.held.select({"cell": cells.id, "row": cells.digests.identity(values)})
        query = select({"cell": column("cell")}, marked).group_by(column("cell"), column("row"))
        return query.having(count() > 1)

    cells, ids = comparison.cells.holding(repeated)
    sides = Sides(comparison, cells, ids)
    for at in ids:
        stored, mended = sides.stored(at).on(facts.compared), sides.mended(at).on(facts.compared)
        if cells.size != "row":
            yield from sides.found(at, Doubt.UNTRACED if stored != mended else None)
        elif stored.keys() == mended.keys() and not mended - stored and stored != mended:
            yield from sides.found(at, Take())
