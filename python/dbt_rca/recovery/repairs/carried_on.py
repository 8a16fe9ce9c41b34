"""Attributes the rows of later runs, which carried a total on from one that the fault made."""

from collections.abc import Sequence
from dataclasses import replace

from dbt_rca.recovery.repairs.attribution import Doubt, Take
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.findings import Finding, Sides, began_at, rows_of
from dbt_rca.sql.build import fails


def with_carried_totals(comparison: Comparison, findings: Sequence[Finding]) -> list[Finding]:
    """They are the fault's if today's SQL gives them from the rows before, as those are stored."""
    facts = comparison.facts
    if not (facts.carried and facts.clock) or began_at(findings) is None:
        return list(findings)
    settled = [one for one in findings if one.verdict is not Doubt.UNLIKE]
    since = comparison.since(rows_of(one for one in settled if isinstance(one.verdict, Take)))
    held, wanted = (
        side.where(since).where(fails(rows_of(settled)))
        for side in (comparison.held, comparison.wanted)
    )
    cells, ids = comparison.differing(held, wanted, sorted(facts.carried))
    sides = Sides(comparison, cells, ids)
    later = [at for at in ids if sides.stored(at) and sides.mended(at)]
    if not later:
        return list(findings)
    # Rows that only one side has count too: the totals after them are not the fault's work alone.
    as_it_ran = replace(comparison, anchor=cells.among(ids))
    given = cells.fetch(as_it_ran.wanted.where(cells.among(later)))
    steady = set(facts.compared) - facts.volatile
    take = Take(kept=frozenset(facts.compared) - facts.carried)

    def verdict(at: int) -> Take | Doubt:
        is_followed = at in given and given[at].on(steady) == sides.stored(at).on(steady)
        return take if is_followed and cells.size == "row" else Doubt.UNLIKE

    others = [one for one in findings if one.cells.size != cells.size or one.id not in later]
    return [*others, *(one for at in later for one in sides.found(at, verdict(at)))]
