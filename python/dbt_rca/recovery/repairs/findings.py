"""What one kind of evidence says about the cells of a table."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlglot import exp

from dbt_rca.recovery.repairs.attribution import (
    Circumstances,
    Doubt,
    Take,
    Verdict,
    settle,
    settle_versions,
)
from dbt_rca.recovery.repairs.cells import Cell, Cells
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.sql.build import Expr, any_of, column, fails, least


@dataclass(frozen=True)
class Finding:
    cells: Cells
    id: int
    verdict: Take | Doubt
    clock: Any


@dataclass
class Sides:
    """Some cells as they are stored, and as the SQL gives them today."""

    comparison: Comparison
    cells: Cells
    ids: Collection[int]

    def __post_init__(self) -> None:
        comparison, chosen = self.comparison, self.cells.among(self.ids)
        self._is_snapshot = comparison.facts.node.kind == "snapshot"
        self._stored: Mapping[int, Cell] = {}
        self._mended: Mapping[int, Cell] = {}
        self.lacking: list[int] = []
        """Of the cells judged: those that the fault got wrong, and the table does not hold."""
        if self.ids:
            self._stored = self.cells.fetch(
                comparison.held.where(chosen), versions=self._is_snapshot
            )
            loadable = comparison.wanted.where(chosen).where(fails(comparison.unloaded))
            self._mended = self.cells.fetch(loadable)

    def stored(self, at: int) -> Cell:
        return self._stored.get(at, Cell())

    def mended(self, at: int) -> Cell:
        return self._mended.get(at, Cell())

    def clock(self, at: int) -> Any:
        stored = self.stored(at).clock
        return self.mended(at).clock if stored is None else stored

    def judged(self, at: int, faulty: Cell, known: Circumstances) -> list[Finding]:
        stored, mended = self.stored(at), self.mended(at)
        if faulty and mended and not stored and faulty.on(known.fed) != mended.on(known.fed):
            self.lacking.append(at)
        if not self._is_snapshot:
            return self.found(at, settle(stored, faulty, mended, known))
        if self.cells.size == "row":
            return self.found(at, settle_versions(stored, faulty, mended, known))
        # Sums over a day say nothing of single versions.
        is_same = faulty.on(known.fed) == mended.on(known.fed)
        return self.found(at, None if is_same or not stored else Doubt.UNTRACED)

    def found(self, at: int, verdict: Verdict) -> list[Finding]:
        return [Finding(self.cells, at, verdict, self.clock(at))] if verdict else []

    def is_aged(self, at: int, *, or_first: bool = False) -> bool:
        """It is older than all that the SQL gives, as after a purge."""
        held, wanted = self._oldest
        if wanted is None or (clock := self.clock(at)) is None:
            return wanted is None
        return bool(clock < wanted or (or_first and clock == wanted and held < wanted))

    def has_older(self, at: int) -> bool:
        clock = self.clock(at)
        return clock is not None and bool(self._oldest[0] < clock)

    @cached_property
    def _oldest(self) -> tuple[Any, Any]:
        comparison, name = self.comparison, self.comparison.facts.clock
        oldest = {"t": least(column(name) if name else exp.convert(1))}
        answer = comparison.world.tracer.counts(
            held=comparison.held.select(oldest), wanted=comparison.wanted.select(oldest)
        )
        return answer["held"], answer["wanted"]


def since_the_fault(findings: Iterable[Finding]) -> list[Finding]:
    """A row that fits neither story, and is older than any that the fault made, is history."""
    found = list(findings)
    began = began_at(found)
    return [
        one
        for one in found
        if one.verdict not in (Doubt.UNLIKE, Doubt.EDITED)
        or None in (began, one.clock)
        or one.clock >= began
    ]


def began_at(findings: Iterable[Finding]) -> Any:
    clocks = (one.clock for one in findings if isinstance(one.verdict, Take))
    return min((clock for clock in clocks if clock is not None), default=None)


def rows_of(findings: Iterable[Finding]) -> Expr:
    by_cells: dict[tuple[Any, ...], list[Finding]] = defaultdict(list)
    for one in findings:
        by_cells[one.cells.size, one.cells.day].append(one)
    return any_of(*(some[0].cells.among([one.id for one in some]) for some in by_cells.values()))
