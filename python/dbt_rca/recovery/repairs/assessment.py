"""Weighs all that is known of a failure against one table. It only reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

from sqlglot import exp

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.footprints import Footprint
from dbt_rca.domain.plan import Window
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.recovery.repairs.attribution import Doubt, Take
from dbt_rca.recovery.repairs.by_footprint import ByFootprint
from dbt_rca.recovery.repairs.by_name import Named, by_name, named_by_test, surplus_copies
from dbt_rca.recovery.repairs.by_worlds import by_an_edit, by_worlds
from dbt_rca.recovery.repairs.carried_on import with_carried_totals
from dbt_rca.recovery.repairs.cells import Cells
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.facts import TableFacts
from dbt_rca.recovery.repairs.findings import Finding, began_at, rows_of
from dbt_rca.recovery.repairs.patch import Move, Patch, patch_of
from dbt_rca.recovery.repairs.strays import without_inputs
from dbt_rca.recovery.repairs.unexplained import unexplained_rows
from dbt_rca.recovery.repairs.versions import patch_of_versions
from dbt_rca.sql.build import Expr, all_of, any_of, fails
from dbt_rca.sql.conditions import bind_columns, parse_condition
from dbt_rca.worlds.values import Digests
from dbt_rca.worlds.world import World


class Answer(Enum):
    """What to do with rows in doubt."""

    KEEP = auto()
    TAKE = auto()
    TAKE_ALL = auto()
    """And with every other row that differs from the SQL."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What a failure says about one table."""

    footprints: Sequence[Footprint] = ()
    failed_tests: Sequence[Node] = ()
    earlier: Sequence[tuple[World, bool]] = ()
    """Worlds before the mend, each with whether it counts only where the footprints reach."""
    is_exposed: bool = False
    """It was written from data that the fault may have reached."""
    is_mended: bool = True
    may_be_mended: bool = True
    """Nothing shows otherwise. The failed tests may then pass, so the table must be looked at."""
    is_uncertain: bool = False
    """Its last write may have been made twice."""
    is_origin: bool = False
    is_release: bool = False
    """The rows that it lacks were held, so none of them was erased."""
    window: Window | None = None


@dataclass
class Assessment:
    """Its methods raise `Untraceable` or `ReadError` if the table cannot be compared."""

    world: World
    node: Node
    evidence: Evidence = field(default_factory=Evidence)

    @cached_property
    def comparison(self) -> Comparison:
        plain = self._plain
        if not plain.facts.carried:
            return plain
        places = [(p.cells, p.recorded) for p in self._prints] + [
            (n.cells, n.ids) for n in self._named
        ]
        rows = [cells.among(ids) for cells, ids in places if ids]
        if plainly := [
            f for f in self._by_worlds(plain, plain.facts.carried) if isinstance(f.verdict, Take)
        ]:
            rows.append(rows_of(plainly))
        return replace(plain, anchor=any_of(*rows))

    def patch(self, answer: Answer = Answer.KEEP) -> Patch | None:
        if answer is Answer.TAKE_ALL and self.node.kind != "snapshot":
            return self._patch([Move(fails(self._left_to_dbt), Take())])
        doubts = [Move(self.in_doubt, Take())] if answer is not Answer.KEEP and self.doubts else []
        return self._patch([*doubts, *self._moves], self._damaged)

    @cached_property
    def doubted(self) -> Patch | None:
        """What today's values would do to the rows in doubt."""
        return self._patch([Move(self.in_doubt, Take())]) if self.doubts else None

    @cached_property
    def in_doubt(self) -> Expr:
        return all_of(any_of(*self.doubts.values()), fails(self.comparison.rewritten))

    @cached_property
    def doubts(self) -> dict[Doubt, Expr]:
        found: dict[Doubt, list[Finding]] = defaultdict(list)
        for one in self._findings:
            if isinstance(one.verdict, Doubt):
                found[one.verdict].append(one)
        doubts = {why: rows_of(some) for why, some in found.items()}
        if self._is_blind:
            tests, began = self.evidence.failed_tests, began_at(self._findings)
            rest = unexplained_rows(self.comparison, tests, began)
            rest = all_of(rest, fails(rows_of(self._findings)))
            doubts[Doubt.UNTRACED] = any_of(rest, doubts.get(Doubt.UNTRACED, exp.false()))
        return doubts

    @cached_property
    def awaits_a_run(self) -> bool:
        """The next run will replace rows that are wrong or in doubt."""
        comparison = self.comparison
        in_doubt = all_of(any_of(*self.doubts.values()), comparison.rewritten)
        due = all_of(any_of(*(move.rows for move in self._all_moves)), self._left_to_dbt)
        return comparison.rewritten != exp.false() and bool(
            self.world.tracer.count(comparison.held.where(any_of(in_doubt, due)))
        )

    def holds_the_fault(self) -> bool:
        """Before its mend, when the rows that it made still agree with the SQL."""
        tables = [one.table for one in self._prints]
        if tables and all(t.is_complete and t.inputs and not t.follows_code for t in tables):
            return any(one.holds_the_fault() for one in self._prints)
        return self.evidence.is_exposed

    @property
    def is_mended(self) -> bool:
        """A test of only the newest rows passes again by itself, and that mends nothing."""
        evidence, prints = self.evidence, self._prints
        is_as_it_was = all(
            p.table.inputs and not (p.table.follows_code or p.is_mend_seen) for p in prints
        )
        is_untouched = prints and is_as_it_was and evidence.failed_tests and not evidence.earlier
        return evidence.is_mended and not is_untouched

    def _patch(self, moves: Sequence[Move], damaged: Expr | None = None) -> Patch | None:
        if self.node.kind != "snapshot":
            return patch_of(self.comparison, moves)
        return patch_of_versions(self.comparison, moves, damaged or exp.false())

    @cached_property
    def _plain(self) -> Comparison:
        facts, footprints = TableFacts(self.world.tracer, self.node), self._footprints
        key = (footprints and self._key_of(facts, footprints[-1])) or facts.key()
        digests = Digests.of(self.world.tracer, footprints[-1].salt if footprints else 0)
        runs = [run for one in footprints for run in one.tables[self.node.id].runs]
        newest = footprints[-1].tables[self.node.id].newest if footprints else None
        return Comparison(
            self.world, Cells(facts, digests, key), self.evidence.window, runs, newest
        )

    def _key_of(self, facts: TableFacts, footprint: Footprint) -> list[Expr]:
        with suppress(RcaError):
            parts = (
                parse_condition(one, facts.tracer.graph)
                for one in footprint.tables[self.node.id].key
            )
            return [bind_columns(part, facts.given, self.node.label) for part in parts]
        return []

    @property
    def _footprints(self) -> list[Footprint]:
        return [one for one in self.evidence.footprints if self.node.id in one.tables]

    @cached_property
    def _prints(self) -> list[ByFootprint]:
        """Those that name rows as the table still does."""
        plain = self._plain
        usable = (f for f in self._footprints if self._key_of(plain.facts, f) == plain.cells.key)
        return [ByFootprint(plain, one) for one in usable]

    @cached_property
    def _named(self) -> list[Named]:
        found = []
        for table in (one.table for one in self._prints):
            cells, columns = self._plain.cells, table.wrong_columns
            found.append(Named(cells, table.left_out, is_left_out=True))
            found.append(
                Named(cells, table.held_wrongly, columns, may_be_history=table.follows_code)
            )
        return [one for one in (*found, *filter(None, self._tested)) if one.ids]

    @cached_property
    def _tested(self) -> list[Named | None]:
        """A footprint knows better than another table's test."""
        evidence, is_traced = self.evidence, self._is_traced
        own = [test for test in evidence.failed_tests if self.node.id in test.parents]
        tests = own if is_traced else evidence.failed_tests
        return [named_by_test(self._plain, test) for test in tests if evidence.may_be_mended]

    @cached_property
    def _is_traced(self) -> bool:
        """What was mended is what the evidence follows."""
        tables = [one.table for one in self._prints]
        is_seen = (
            any(one.is_mend_seen for one in self._prints)
            or any(table.held_wrongly or table.left_out for table in tables)
            or bool(self.evidence.earlier)
        )
        is_whole = len(tables) == len(self._footprints) and all(t.is_complete for t in tables)
        return is_seen and is_whole and bool(tables)

    @cached_property
    def _is_blind(self) -> bool:
        evidence = self.evidence
        if self._is_traced or not (evidence.is_exposed and evidence.may_be_mended):
            return False
        passes_them_all = bool(self._tested) and all(one and not one.ids for one in self._tested)
        return not passes_them_all

    @cached_property
    def _findings(self) -> list[Finding]:
        """The first to attribute a cell has it, whoever doubts it."""
        best: dict[tuple[Any, ...], Finding] = {}
        for one in self._all_findings():
            place = (one.cells.size, one.cells.day, one.id)
            if place not in best or (
                isinstance(one.verdict, Take) and isinstance(best[place].verdict, Doubt)
            ):
                best[place] = one
        return with_carried_totals(self.comparison, list(best.values()))

    def _all_findings(self) -> Iterator[Finding]:
        comparison, traced = self.comparison, list[Finding]()
        for one in reversed(self._prints):
            traced += one.findings(comparison)
        traced += self._by_worlds(comparison)
        for one in self._prints if self.evidence.earlier else ():
            traced += without_inputs(comparison, one.table, traced)
        yield from traced
        # A name says less than a trace, so it does not lift a doubt.
        doubted = {(one.cells.size, one.id) for one in traced}
        for named in self._named:
            yield from (
                f for f in by_name(comparison, named) if (f.cells.size, f.id) not in doubted
            )
        if self.evidence.is_uncertain and self.node.only_appends:
            yield from surplus_copies(comparison)

    def _by_worlds(
        self, comparison: Comparison, ignored: Set[str] = frozenset()
    ) -> Iterator[Finding]:
        reach = any_of(*(one.cells.among(one.recorded) for one in self._prints))
        is_sure = all(one.table.is_proven for one in self._prints)
        for world, is_confined in self.evidence.earlier:
            with suppress(QueryFailed):  # SQL that does not run made no rows.
                if is_confined:
                    yield from by_an_edit(comparison, world, reach, ignored, is_sure=is_sure)
                else:
                    may_revive = self.evidence.is_release
                    yield from by_worlds(comparison, world, None, ignored, may_revive=may_revive)

    @cached_property
    def _all_moves(self) -> list[Move]:
        groups: dict[tuple[frozenset[str], bool], list[Finding]] = defaultdict(list)
        for one in self._findings:
            if isinstance(one.verdict, Take):
                is_bare = not (one.verdict.dropped or one.verdict.corrected)
                only_copies = one.verdict.only_copies or (is_bare and self.node.kind == "snapshot")
                groups[one.verdict.kept, only_copies].append(one)
        moves = []
        for (kept, only_copies), some in groups.items():
            takes = [one.verdict for one in some if isinstance(one.verdict, Take)]
            dropped = frozenset[int]().union(*(take.dropped for take in takes))
            corrected = frozenset[int]().union(*(take.corrected for take in takes))
            moves.append(Move(rows_of(some), Take(kept, only_copies, dropped, corrected)))
        return moves

    @property
    def _moves(self) -> list[Move]:
        return [replace(m, rows=all_of(m.rows, fails(self._left_to_dbt))) for m in self._all_moves]

    @cached_property
    def _left_to_dbt(self) -> Expr:
        comparison = self.comparison
        if comparison.rewritten == exp.false():
            return exp.false()
        return comparison.listing_keys_of(comparison.wanted.where(comparison.due))

    @property
    def _damaged(self) -> Expr:
        """The keys of a snapshot whose versions are checked for contradictions."""
        evidence = self.evidence
        if (
            evidence.is_origin
            or evidence.is_uncertain
            or (evidence.is_exposed and not self._is_traced)
        ):
            return exp.true()
        return any_of(*(one.cells.among(one.recorded) for one in self._prints))
