"""Attributes the rows of later runs, which carried a total on from one that the fault made."""

from collections.abc import Sequence
from dataclasses import replace

from dbt_rca.recovery.repairs.attribution import Doubt, Take
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.findings import Finding, began_at, rows_of


def with_carried_totals(comparison: Comparison, findings: Sequence[Finding]) -> list[Finding]:
    """They are the fault's if today's SQL gives them from the rows before, as those are stored."""
    facts, began = comparison.facts, began_at(findings)
    later = [
        one
        for one in findings
        if one.verdict is Doubt.UNLIKE and one.cells.size == "row"
        if None not in (began, one.clock) and one.clock > began
    ]
    if not (facts.carried and later):
        return list(findings)
    rows, cells = rows_of(later), later[0].cells
    as_it_ran = replace(comparison, anchor=rows)
    stored, given = (cells.fetch(side.where(rows)) for side in (as_it_ran.held, as_it_ran.wanted))
    steady = set(facts.compared) - facts.volatile
    followed = {at for at in stored.keys() & given if stored[at].on(steady) == given[at].on(steady)}
    take = Take(kept=frozenset(facts.compared) - facts.carried)
    return [replace(one, verdict=take) if one.id in followed else one for one in findings]
