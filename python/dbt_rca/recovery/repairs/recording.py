"""Takes a fault's footprint, which must be done before the fault is mended. It only reads."""

import logging
import secrets
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace as evolve

import msgspec
from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.footprints import Footprint, Suspects, TableFootprint
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.run import Outcome, Run
from dbt_rca.recovery.repairs.by_name import columns_tested
from dbt_rca.recovery.repairs.cells import Cell, Cells
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.facts import TableFacts
from dbt_rca.recovery.repairs.measures import Measured, Measures
from dbt_rca.recovery.repairs.suspects import Roles, note_bad_rows, note_present_rows
from dbt_rca.sql.build import fails
from dbt_rca.sql.columns import Place, lineage
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation
from dbt_rca.trace.refs import is_own_key, unique_columns
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.faults import Fault, Traces
from dbt_rca.worlds.values import Digests
from dbt_rca.worlds.world import World

log = logging.getLogger(__name__)
_Packed = dict[int, tuple[Measured, list[tuple[list[int], int]]]]


def take_footprint(
    traces: Traces, run: Run, salt: int | None, progress: Callable[[str], None] = lambda _: None
) -> Footprint | None:
    """What cannot be recorded is left out, and a repair then knows less."""
    tracer, faults, project = traces.tracer, traces.faults, traces.tracer.project
    above = {node.id: found for node, found in _tables_below(project, faults)}
    # Rows beside the origin, such as orphans, may be mended in its place.
    beside = [f for f in faults if any(bad.rows.relation.node != f.origin for bad in f.bad)]
    if not (above or beside):
        return None
    digests = Digests.of(tracer, salt or secrets.randbits(62))
    tracer.models.expect(list(above))
    noted = {
        fault: _noted(tracer, digests, fault)
        for fault in faults
        if any(fault in own for own in (*above.values(), beside))
    }
    tables, sql = {}, {}
    for node in map(project.nodes.__getitem__, above):
        progress(f"Noting which rows of {node.label} the fault reached")
        with _if_possible(tracer), tracer.reader.under(node.header):
            for one in map(project.nodes.__getitem__, (node.id, *project.ancestors(node.id))):
                if not one.is_input and (text := tracer.models.full_sql(one)):
                    sql[one.id] = text
            own = {fault: noted[fault] for fault in above[node.id]}
            tables[node.id] = _of_table(_as_it_ran(tracer, run, node), digests, node, own)
    each = (one.suspects for roles in noted.values() for one in roles or ())
    kept = tuple({repr(one): one for one in each}.values())
    return Footprint(
        salt=digests.salt,
        suspects=kept,
        tables=tables,
        sql=zlib.compress(msgspec.msgpack.encode(SECRETS.sealed(sql))),
    )


def sql_of(footprint: Footprint) -> dict[str, str]:
    packed = zlib.decompress(footprint.sql)
    return SECRETS.restored(msgspec.msgpack.decode(packed, type=dict[str, str]))


def unpack(table: TableFootprint) -> dict[int, tuple[Measured, Cell]]:
    packed = (
        msgspec.msgpack.decode(zlib.decompress(table.cells), type=_Packed) if table.cells else {}
    )
    return {
        at: (
            measures,
            Cell([(dict(zip(table.columns, row, strict=True)), copies) for row, copies in rows]),
        )
        for at, (measures, rows) in packed.items()
    }


def _tables_below(project: Project, faults: Sequence[Fault]) -> Iterator[tuple[Node, list[Fault]]]:
    reach = {fault: _reach(project, fault) for fault in faults}
    for node in project.nodes.values():
        found = [fault for fault in faults if node.id in reach[fault]]
        if found and node.keeps_history and node.language == "sql":
            yield node, found


def _reach(project: Project, fault: Fault) -> set[str]:
    starts = {one for one in (fault.origin, *(b.rows.relation.node for b in fault.bad)) if one}
    if not fault.is_located:
        starts.update(project.ancestors(fault.shown_in))
    origin = project.nodes.get(fault.origin or "")
    if origin and fault.is_in_code:  # The mistake may be in a macro that others call too.
        own = {name for name in origin.macros if name.startswith(f"macro.{project.name}.")}
        starts |= {node.id for node in project.nodes.values() if own.intersection(node.macros)}
    return starts.union(project.descendants(*starts))


def _noted(tracer: Tracer, digests: Digests, fault: Fault) -> list[Roles] | None:
    with _if_possible(tracer):
        found: list[tuple[Relation, Suspects | None]] = [
            (bad.rows.relation, note_bad_rows(tracer, digests, bad)) for bad in fault.bad
        ]
        if fault.lacks_rows and fault.origin:
            table = tracer.models.table(tracer.project.nodes[fault.origin])
            found.append((table, note_present_rows(tracer, digests, table)))
        roles = [Roles(tracer, digests, table, one) for table, one in found if one]
        if len(roles) == len(found):
            now = World(tracer)
            return [evolve(r, suspects=replace(r.suspects, tally=r.tally_in(now))) for r in roles]
    return None


def _as_it_ran(tracer: Tracer, run: Run, node: Node) -> World:
    """A table that the run skipped does not show the fault yet."""
    skipped = {one.node for one in run.results if one.outcome is not Outcome.OK}
    above = (tracer.project.nodes[one] for one in tracer.project.ancestors(node.id))
    plain = [n for n in above if n.id in skipped and n.kind == "model" and not n.keeps_history]
    return World(tracer).rebuilding(plain)


def _of_table(
    world: World, digests: Digests, node: Node, faults: Mapping[Fault, list[Roles] | None]
) -> TableFootprint:
    facts = TableFacts(world.tracer, node)
    roles = [one for noted in faults.values() for one in noted or ()]
    graph, definition = world.tracer.graph, world.definition
    bad = (
        (one.table, name)
        for fault, noted in faults.items()
        for one in noted or ()
        for name in one.suspects.columns
        # An id that a filter rejects is not wrong, and still names its row.
        if not (fault.drops_rows and is_own_key(name, one.table.label))
    )
    wrong = [place for start in bad for place in lineage(graph, start, definition)]
    own = [one for one in faults if one.misheld and one.misheld[0].relation.node == node.id]
    named = (name for fault in own for name in fault.columns if name in facts.compared)
    wrong += [place for name in named for place in facts.flow.sources(name)]
    wrong += [place for fault in faults for place in _miscomputed(world.tracer, fault)]
    plain = Comparison(world, Cells(facts, digests, facts.key(wrong)))
    table = TableFootprint(
        key=tuple(part.sql(world.tracer.graph.dialect) for part in plain.cells.key),
        columns=tuple(facts.compared),
        runs=tuple(plain.run_ids),
        newest=plain.digest_of_newest(),
        is_complete=all(noted is not None and fault.is_located for fault, noted in faults.items()),
        is_proven=all(fault.is_proven for fault in faults),
        follows_code=any(fault.is_in_code for fault in faults),
    )
    table = _with_cells(_with_misheld(table, plain, own), plain, roles)
    with _if_possible(world.tracer):
        return _with_what_code_made(table, plain, [one for one in faults if one.is_in_code])
    return table


def _with_what_code_made(
    table: TableFootprint, plain: Comparison, faults: Sequence[Fault]
) -> TableFootprint:
    """The stored rows that the faulty code gives, and its cure does not."""
    cure = {old: new for fault in faults for old, new in fault.cure.items()}
    facts, cured = plain.facts, plain.world.editing(cure)
    if not cure or cured.relation(facts.defined) is plain.world.relation(facts.defined):
        return table
    names = sorted({*facts.compared} - facts.volatile - facts.carried or facts.compared)
    faulty, sound = (
        plain.having_values_of(r, names) for r in (plain.wanted, plain.wanted_in(cured))
    )
    made = plain.held.where(faulty).where(fails(sound))
    cells, ids = plain.cells.holding(lambda one: made.select({"cell": one.id}))
    return replace(table, made_by_code=tuple(sorted(ids)), made_size=cells.size)


def _miscomputed(tracer: Tracer, fault: Fault) -> set[Place]:
    """The one column that faulty code got wrong. Its mend changes it, so it cannot name a row."""
    test = tracer.project.nodes.get(fault.shown_in)
    if not (fault.is_in_code and test and test.kind == "test") or fault.misheld or fault.drops_rows:
        return set()
    places = columns_tested(tracer, test) or set()
    return places if len(places) == 1 and not unique_columns(test) else set()


def _with_cells(table: TableFootprint, plain: Comparison, roles: list[Roles]) -> TableFootprint:
    measures = Measures(plain, roles)
    if not measures.reaching:
        return table
    reached = measures.reached()
    cells, ids = plain.cells.holding(lambda one: reached.select({"cell": one.id}))
    comparison = evolve(plain, cells=cells, anchor=cells.among(ids))
    if plain.facts.carried:
        starts = (comparison, evolve(comparison, starts_earlier=True))
        comparison = min(starts, key=_unreproduced)
    measures, chosen = Measures(comparison, roles), cells.among(ids)
    if cells.size == "row" and not plain.facts.carried:
        # Unlike digests, the keys themselves can be pushed down into the model's SQL.
        chosen = keyed(cells.key, reached.keys(plain.world.tracer.graph, cells.key))
    given = cells.fetch(comparison.wanted.where(chosen)) if ids else {}
    measured = measures.of(cells.id, chosen) if ids else {}
    packed: _Packed = {
        at: (
            measured[at],
            [([row[name] for name in table.columns], copies) for row, copies in cell.rows],
        )
        for at, cell in given.items()
        if at in measured
    }
    return replace(
        table,
        size=cells.size,
        day=cells.day,
        starts_earlier=comparison.starts_earlier,
        inputs=measures.whole_inputs(),
        cells=zlib.compress(msgspec.msgpack.encode(packed)),
    )


def _unreproduced(comparison: Comparison) -> int:
    sides = (rows.where(comparison.anchor) for rows in (comparison.held, comparison.wanted))
    counts = comparison.delta(next(sides), next(sides)).counts()
    return counts.changed + counts.removed


def _with_misheld(table: TableFootprint, plain: Comparison, own: list[Fault]) -> TableFootprint:
    """Too many keys to list leave the footprint incomplete."""
    facts, cells = plain.facts, plain.cells
    found: dict[bool, set[int]] = {True: set(), False: set()}
    for rows in (rows for fault in own for rows in fault.misheld):
        is_stored = rows.relation is facts.table
        if not is_stored:
            chosen = facts.tracer.graph.define("left_out", rows.select())
            rows = plain.typed(chosen)
        sized, ids = cells.holding(lambda one, rows=rows: rows.select({"cell": one.id}))  # type: ignore[misc]
        if sized.size == "row":
            found[is_stored] |= ids
        else:
            table = replace(table, is_complete=False)
    return replace(
        table,
        held_wrongly=tuple(sorted(found[True])),
        left_out=tuple(sorted(found[False])),
        wrong_columns=tuple(name for fault in own for name in fault.columns),
    )


@contextmanager
def _if_possible(tracer: Tracer) -> Iterator[None]:
    """Under a budget of its own. Nothing here may change the outcome of the run."""
    tracer.reader.renew()
    try:
        yield
    except Exception:
        log.debug("A footprint was not taken", exc_info=True)
