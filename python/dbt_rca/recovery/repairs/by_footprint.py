"""Attributes rows to a fault in the data. The footprint says what the faulty input gave."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from dbt_rca.domain.footprints import Footprint, TableFootprint
from dbt_rca.recovery.repairs.attribution import Circumstances, Doubt, Take
from dbt_rca.recovery.repairs.cells import Cell, Cells
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.findings import Finding, Sides, since_the_fault
from dbt_rca.recovery.repairs.measures import (
    BLAMED,
    LINKS,
    OWN,
    SIBLINGS,
    SIBLINGS_OWN,
    SIBLINGS_REST,
    Measured,
    Measures,
    name_of,
)
from dbt_rca.recovery.repairs.recording import sql_of, unpack
from dbt_rca.recovery.repairs.strays import edited
from dbt_rca.recovery.repairs.suspects import roles_in
from dbt_rca.sql.build import fails
from dbt_rca.sql.relations import Relation
from dbt_rca.worlds.provenance import MODULUS


@dataclass
class ByFootprint:
    plain: Comparison
    footprint: Footprint

    @property
    def table(self) -> TableFootprint:
        return self.footprint.tables[self.plain.facts.node.id]

    @cached_property
    def cells(self) -> Cells:
        return replace(self.plain.cells, size=self.table.size, day=self.table.day)

    @cached_property
    def recorded(self) -> Mapping[int, tuple[Measured, Cell]]:
        return unpack(self.table)

    @cached_property
    def is_mend_seen(self) -> bool:
        return any(now != then for then, now in self._tallies("blamed", "checksum"))

    def holds_the_fault(self) -> bool:
        sides, names = (
            Sides(self.plain, self.cells, self.recorded),
            self._witnesses or self._columns,
        )
        return any(
            sides.stored(at).on(names) & faulty.on(names) or self.cells.size != "row"
            for at, (then, faulty) in self.recorded.items()
            if then[BLAMED]
        )

    def findings(self, comparison: Comparison) -> list[Finding]:
        if not self.is_mend_seen:
            return []
        found = [*self._of_recorded_cells(comparison), *self._of_new_cells(comparison)]
        return found if self._drives else since_the_fault(found)

    def _of_recorded_cells(self, comparison: Comparison) -> Iterator[Finding]:
        sides = Sides(comparison, self.cells, self.recorded)
        for at, (then, faulty) in self.recorded.items():
            now = self._today.get(at, Measured())
            if not self._is_touched(then, now):
                continue
            changed = self._changed_inputs(then, now, (len(faulty), len(sides.mended(at))))
            is_rewired = any(then[name] != now[name] for name in (BLAMED, LINKS))
            is_rewired |= self._is_withdrawn and then[SIBLINGS] > 0
            known = replace(
                self._circumstances(is_rewired),
                foreign={name for name in self._columns if self._tables(name) & changed},
                is_disturbed=bool(changed & self._measures.flow.driving),
                if_gone=None if sides.mended(at) else self._if_gone(sides, at, then),
            )
            yield from sides.judged(at, faulty, known)
        yield from edited(comparison, self.cells, sides.lacking)

    def _of_new_cells(self, comparison: Comparison) -> Iterator[Finding]:
        """The mend brought suspects here. Without them, the SQL gives what the faulty world did."""
        if not (self._drives or self._has_rewired_a_lookup):
            return  # Then a new cell is of a row that came late, and not of the mend.
        measures, root = self._measures, self._measures.flow.root
        reached = measures.reached(siblings=self._is_withdrawn)
        reached = reached.where(fails(self.cells.among(self.recorded)))
        reached = reached.where(fails(comparison.unloaded))
        cells, ids = self.cells.holding(lambda one: reached.select({"cell": one.id}))
        if ids:
            sides, world = (
                Sides(comparison, cells, ids),
                measures.without(siblings=self._is_withdrawn),
            )
            faulty = cells.fetch(comparison.typed(world.relation(root)).where(cells.among(ids)))
            known = replace(self._circumstances(is_rewired=True), witnesses=frozenset())
            for at in ids:
                yield from sides.judged(at, faulty.get(at, Cell()), known)

    def _is_touched(self, then: Measured, now: Measured) -> bool:
        """By the mend. A row that leaves a batch which stays was purged or erased."""
        if then[OWN] != now[OWN] or then[BLAMED] != now[BLAMED]:
            return True
        if self._is_withdrawn:
            return then[SIBLINGS] > 0
        if then[SIBLINGS] != now[SIBLINGS] or then[SIBLINGS_OWN] == now[SIBLINGS_OWN]:
            return False
        is_an_update = (
            then[SIBLINGS_REST] != now[SIBLINGS_REST] or self.plain.facts.node.kind == "snapshot"
        )
        return self._is_mended_throughout or not is_an_update

    def _changed_inputs(
        self, then: Measured, now: Measured, rows: tuple[int, int]
    ) -> set[Relation]:
        """Those in which rows that feed the cell have changed, apart from the mend."""
        measures, changed = self._measures, set[Relation]()
        shares = [one[BLAMED] + one[SIBLINGS] for one in (then, now)]
        for leaf in measures.flow.leaves:
            name = name_of(leaf)
            if leaf not in measures.flow.driving and name not in self._changed_lookups:
                continue
            alone = [one.alone.get(name, 0) for one in (then, now)]
            was, has = (one.rest.get(name, 0) - one.alone.get(name, 0) for one in (then, now))
            # What the suspects are joined to goes with them, and is there once for each copy.
            is_kept = _is_kept(was, has, rows) or (was * shares[1] - has * shares[0]) % MODULUS == 0
            is_shed = has == 0 and shares[1] < shares[0]
            if alone[0] != alone[1] or not (is_kept or is_shed):
                changed.add(leaf)
        steady = [SIBLINGS, SIBLINGS_REST, *([] if self._is_mended_throughout else [SIBLINGS_OWN])]
        is_stirred = not all(_is_kept(then[name], now[name], rows) for name in steady)
        return changed | (measures.suspected if is_stirred and not self._is_withdrawn else set())

    def _if_gone(self, sides: Sides, at: int, then: Measured) -> Take | Doubt | None:
        """The SQL gives nothing for this cell any more."""
        flow, facts = self._measures.flow, self.plain.facts
        has_shrunk = any(
            self._inputs[name] < self.table.inputs.get(name, 0) or not self._inputs[name]
            for name in map(name_of, flow.driving)
        )
        sizes = ((self._inputs[n], self.table.inputs.get(n)) for n in map(name_of, flow.driving))
        is_as_it_was = not has_shrunk and all(now == then for now, then in sizes)
        is_aged = sides.is_aged(at) and (sides.has_older(at) or not is_as_it_was)
        if not then[BLAMED]:
            return None if is_aged else Take()
        if is_aged or any(now < then for then, now in self._tallies("keys", copies_only=True)):
            return Doubt.GONE
        if not self._drives:
            return Take() if self._has_rewired_a_lookup and not has_shrunk else Doubt.GONE
        had_others = any(then.alone.get(name_of(leaf)) for leaf in flow.driving)
        if facts.is_grouped and (had_others or (then[SIBLINGS] and not self._is_withdrawn)):
            return Doubt.GONE
        if then.is_a_neighbour and (had_others or not self._is_withdrawn):
            return Doubt.GONE
        is_all_else_equal = self._has_the_same_sql and not self._changed_lookups
        is_all_else_equal &= not facts.carried  # The suspects feed every later row of a total.
        return Take() if self._only_deleted_rows_are_gone or is_all_else_equal else Doubt.GONE

    def _circumstances(self, is_rewired: bool) -> Circumstances:
        """If the mend changed which rows meet, it has a part in every column."""
        facts, measures = self.plain.facts, self._measures
        fed = {
            name
            for name in self._columns
            if is_rewired or self._tables(name) & measures.suspected or facts.flow.is_summary(name)
            if name not in facts.volatile or self._reads_a_wrong_column(name)
        }
        return Circumstances(
            columns=self._columns,
            fed=fed,
            witnesses=self._witnesses if self.cells.size == "row" else frozenset(),
            looked_up={name for name in facts.looked_up if self._tables(name) - measures.suspected},
            replaces=not facts.node.only_appends,
        )

    @cached_property
    def _measures(self) -> Measures:
        own = replace(self.plain, cells=self.cells, anchor=self.cells.among(self.recorded))
        own = replace(own, starts_earlier=self.table.starts_earlier)
        project, node = own.world.tracer.project, own.facts.node
        above = set(project.ancestors(node.id))
        noted = [one for one in self.footprint.suspects if one.node in above]
        return Measures(own, roles_in(own.world.tracer, own.cells.digests, noted))

    @cached_property
    def _today(self) -> Mapping[int, Measured]:
        chosen = self.cells.among(self.recorded)
        return self._measures.of(self.cells.id, chosen) if self.recorded else {}

    @cached_property
    def _only_deleted_rows_are_gone(self) -> bool:
        """The suspects feed the table less by just as much as there are fewer of them."""
        were, are = map(sum, zip(*self._tallies("blamed"), strict=True))
        fed = sum(then[BLAMED] for then, _ in self.recorded.values())
        feed = sum(now[BLAMED] for now in self._today.values())
        return are < were and feed * were == fed * are

    @cached_property
    def _columns(self) -> frozenset[str]:
        return frozenset(self.table.columns).intersection(self.plain.facts.compared)

    @cached_property
    def _witnesses(self) -> frozenset[str]:
        facts = self.plain.facts
        return frozenset(
            name
            for name in self._columns - facts.volatile
            if self._reads_a_wrong_column(name) and not facts.flow.is_summary(name)
            if self._tables(name) <= self._measures.suspected
        )

    def _reads_a_wrong_column(self, name: str) -> bool:
        flow = self._measures.flow
        return name in flow.root.columns and bool(flow.sources(name) & self._measures.wrong_places)

    def _tables(self, name: str) -> set[Relation]:
        flow = self._measures.flow
        return flow.tables(name) if name in flow.root.columns else set()

    @cached_property
    def _drives(self) -> bool:
        return bool(self._measures.suspected & self._measures.flow.driving)

    @property
    def _has_rewired_a_lookup(self) -> bool:
        return self._inputs[LINKS] != self.table.inputs.get(LINKS)

    @cached_property
    def _inputs(self) -> Mapping[str, int]:
        return self._measures.whole_inputs()

    @cached_property
    def _changed_lookups(self) -> set[str]:
        flow = self._measures.flow
        names = (name_of(leaf) for leaf in flow.leaves if leaf not in flow.driving)
        return {name for name in names if self._inputs[name] != self.table.inputs.get(name)}

    @cached_property
    def _is_withdrawn(self) -> bool:
        """The mend took their batch away, or put another in its place."""
        return any(then and not now for then, now in self._tallies("in_batches"))

    @cached_property
    def _is_mended_throughout(self) -> bool:
        """Most of their batch has new values in the same columns. A few may be any update."""
        sizes = zip(self._tallies("siblings"), self._tallies("unchanged"), strict=True)
        return any(was and 2 * has < siblings for (_, siblings), (was, has) in sizes)

    @cached_property
    def _has_the_same_sql(self) -> bool:
        """A var or the clock may choose other rows than it did."""
        tracer, flow = self.plain.world.tracer, self._measures.flow
        read, models = {step.node for step in flow.steps}, tracer.models
        then = ((one, sql) for one, sql in sql_of(self.footprint).items() if one in read)
        is_same = all(sql == models.full_sql(tracer.project.nodes[one]) for one, sql in then)
        return is_same and not flow.rows_depend_on_the_clock

    def _tallies(self, *names: str, copies_only: bool = False) -> Iterator[tuple[int, int]]:
        """Each as it was, and as it is."""
        for roles in self._measures.reaching:
            if roles.suspects.are_copies or not copies_only:
                now = roles.tally_in(self.plain.world)
                yield from ((roles.suspects.tally[name], now[name]) for name in names)


def _is_kept(was: int, has: int, rows: tuple[int, int]) -> bool:
    """The same sum, or the same for each of the cell's rows then and now."""
    is_scaled = all(rows) and (was * rows[1] - has * rows[0]) % MODULUS == 0
    return is_scaled or (was - has) % MODULUS == 0
