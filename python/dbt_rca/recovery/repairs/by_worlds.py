"""Attributes rows to faulty code, or to a table that was repaired. Both worlds can be read."""

from collections.abc import Set
from dataclasses import replace
from typing import Any

from dbt_rca.recovery.repairs.attribution import Circumstances, Doubt, Take
from dbt_rca.recovery.repairs.cells import Cell
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.findings import Finding, Sides, since_the_fault
from dbt_rca.recovery.repairs.strays import edited
from dbt_rca.sql.build import Expr
from dbt_rca.worlds.world import World


def by_worlds(
    comparison: Comparison,
    earlier: World,
    within: Expr,
    ignored: Set[str] = frozenset(),
    *,
    may_revive: bool = False,
) -> list[Finding]:
    facts = comparison.facts
    faulty = comparison.wanted_in(earlier).where(within)
    mended = comparison.wanted.where(within)

    cells, ids = comparison.differing(faulty, mended, facts.compared)
    sides = Sides(comparison, cells, ids)
    given = cells.fetch(faulty.where(cells.among(ids))) if ids else {}
    names = frozenset(facts.compared) - ignored
    known = Circumstances(
        columns=names, fed=names, looked_up=facts.looked_up, replaces=not facts.node.only_appends
    )
    found = [one for at in ids for one in sides.judged(at, given.get(at, Cell()), known)]
    # Up to the newest row that is right, sound code ran. What is missing there was erased.
    sound = (
        at
        for at in ids
        if sides.stored(at) and sides.stored(at).on(names) == sides.mended(at).on(names)
    )
    clocks = [clock for at in sound if (clock := sides.clock(at)) is not None]
    last_sound = max(clocks, default=None)

    # Where the fault's rows go, their mended forms come, whatever sound runs have added since.
    going = (one for one in found if isinstance(one.verdict, Take) and not sides.mended(one.id))
    span = sorted(one.clock for one in going if one.clock is not None)

    def revives(one: Finding) -> bool:
        if span and one.clock is not None and span[0] <= one.clock <= span[-1]:
            return False
        is_old = None not in (last_sound, one.clock) and one.clock < last_sound
        return is_old and isinstance(one.verdict, Take) and not sides.stored(one.id)

    # If the mend changed what names a row, an erased row of the fault comes back under a new name.
    erased = [
        cell.clock
        for at, cell in given.items()
        if not (sides.stored(at) or sides.mended(at) or _is_before(cell.clock, last_sound))
    ]

    def may_be_erased(one: Finding) -> bool:
        return not sides.stored(one.id) and one.clock in erased

    if not may_revive:
        found = [
            replace(one, verdict=Doubt.ERASED) if may_be_erased(one) else one
            for one in found
            if not revives(one)
        ]
    lacking = [at for at in sides.lacking if not _is_before(sides.clock(at), last_sound)]
    return since_the_fault(found) + edited(comparison, cells, lacking)


def _is_before(clock: Any, last_sound: Any) -> bool:
    return None not in (clock, last_sound) and bool(clock <= last_sound)
