"""Attributes rows to faulty code, or to a table that was repaired. Both worlds can be read."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sqlglot import exp

from dbt_rca.recovery.repairs.attribution import Circumstances, Doubt, Take
from dbt_rca.recovery.repairs.cells import Cell
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.findings import Finding, Sides, since_the_fault
from dbt_rca.recovery.repairs.strays import among_the_faults_rows, edited
from dbt_rca.sql.build import Expr, all_of, column, fails, least
from dbt_rca.worlds.world import World


def by_worlds(
    comparison: Comparison,
    earlier: World,
    within: Expr | None,
    ignored: Set[str] = frozenset(),
    *,
    may_revive: bool = False,
) -> list[Finding]:
    facts, within = comparison.facts, within or exp.true()
    faulty = comparison.wanted_in(earlier).where(within)
    cells, ids = comparison.differing(faulty, comparison.wanted.where(within), facts.compared)
    sides = Sides(comparison, cells, ids)
    given = cells.fetch(faulty.where(cells.among(ids))) if ids else {}
    names = frozenset(facts.compared) - ignored
    known = Circumstances(
        columns=names, fed=names, looked_up=facts.looked_up, replaces=not facts.node.only_appends
    )
    found = [one for at in ids for one in sides.judged(at, given.get(at, Cell()), known)]
    erasures = _Erasures(sides, given, names, found)
    if not may_revive:
        found = [kept for one in found if (kept := erasures.checked(one))]
    lacking = [at for at in sides.lacking if not erasures.is_sound_at(sides.clock(at))]
    return since_the_fault(found) + edited(comparison, cells, lacking)


def by_an_edit(
    comparison: Comparison, earlier: World, reach: Expr, ignored: Set[str], *, is_sure: bool
) -> list[Finding]:
    """The data was blamed, and the code was edited. What that changes elsewhere is history,
    unless the edit takes back an earlier one, or the blame was not proven."""
    if _is_a_revert(comparison, earlier):
        found = by_worlds(comparison, earlier, None, ignored)
        return found + among_the_faults_rows(comparison, found)
    found = by_worlds(comparison, earlier, reach, ignored)
    others = [] if is_sure else by_worlds(comparison, earlier, fails(reach), ignored)
    return found + [replace(one, verdict=Doubt.OLD_SQL) for one in others]


def _is_a_revert(comparison: Comparison, earlier: World) -> bool:
    """Today's SQL gives older rows than the SQL before the edit does, and that one does not."""
    facts = comparison.facts
    if not facts.clock:
        return False
    steady = [name for name in facts.compared if name not in facts.volatile | facts.carried]
    worlds = (comparison.wanted, comparison.wanted_in(earlier))
    new, old = (comparison.having_values_of(rows, steady) for rows in worlds)
    first = {"t": least(column(facts.clock))}
    answer = facts.tracer.counts(
        sound=comparison.held.where(all_of(new, fails(old))).select(first),
        faulty=comparison.held.where(all_of(old, fails(new))).select(first),
    )
    return None not in (answer["sound"], answer["faulty"]) and answer["sound"] <= answer["faulty"]


@dataclass
class _Erasures:
    """Tells the rows that the fault left out from those that somebody took out."""

    sides: Sides
    faulty: Mapping[int, Cell]
    names: Set[str]
    found: list[Finding]

    def checked(self, one: Finding) -> Finding | None:
        if self.sides.stored(one.id) or not isinstance(one.verdict, Take):
            return one
        doubted = replace(one, verdict=Doubt.ERASED)
        if one.clock in self._of_erased_faulty_rows:
            return doubted
        # Where the fault's rows go, their mended forms come.
        span = self._of_going_rows
        if not self.is_sound_at(one.clock) or (span and span[0] <= one.clock <= span[-1]):
            return one
        is_shared = one.clock == self._last_sound and self.sides.comparison.runs_share_a_clock
        return doubted if is_shared else None

    def is_sound_at(self, clock: Any) -> bool:
        """Up to the newest row that is right, sound code ran."""
        return None not in (clock, self._last_sound) and bool(clock <= self._last_sound)

    @cached_property
    def _last_sound(self) -> Any:
        """Runs since the mend do not count."""
        sides, names, until = self.sides, self.names, self.sides.comparison.newest_at_the_failure
        stored = (at for at in sides.ids if sides.stored(at))
        sound = (at for at in stored if sides.stored(at).on(names) == sides.mended(at).on(names))
        clocks = (clock for at in sound if (clock := sides.clock(at)) is not None)
        return max((one for one in clocks if until is None or one <= until), default=None)

    @cached_property
    def _of_going_rows(self) -> list[Any]:
        taken = (one for one in self.found if isinstance(one.verdict, Take))
        going = (one for one in taken if not self.sides.mended(one.id))
        return sorted(one.clock for one in going if one.clock is not None)

    @cached_property
    def _of_erased_faulty_rows(self) -> list[Any]:
        """If the mend changed what names a row, such a row would come back under its new name."""
        sides = self.sides
        gone = (c for at, c in self.faulty.items() if not (sides.stored(at) or sides.mended(at)))
        return [cell.clock for cell in gone if not self.is_sound_at(cell.clock)]
