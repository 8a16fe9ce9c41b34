"""Stored rows that no world gives any more, and that the fault may have made all the same."""

from collections.abc import Collection, Sequence

from dbt_rca.domain.footprints import TableFootprint
from dbt_rca.recovery.repairs.attribution import Doubt, Take
from dbt_rca.recovery.repairs.cells import Cells
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.findings import Finding, Sides, began_at, rows_of
from dbt_rca.sql.build import among, column, fails
from dbt_rca.sql.rows import Rows


def without_inputs(
    comparison: Comparison, table: TableFootprint, known: Sequence[Finding]
) -> list[Finding]:
    """Faulty code wrote them, and what it made them from is gone, so they cannot be made again."""
    if not table.made_by_code:
        return []
    cells = comparison.cells if table.made_size == "row" else comparison.cells.coarser()
    rows = _strays(comparison, known).where(cells.among(table.made_by_code))
    return _doubted(comparison, rows, Doubt.INPUTS_GONE)


def among_the_faults_rows(comparison: Comparison, known: Sequence[Finding]) -> list[Finding]:
    """The same, where nothing noted what the code wrote: any that are no older than its first."""
    if not comparison.facts.clock or began_at(known) is None:
        return []
    since = comparison.since(rows_of(one for one in known if isinstance(one.verdict, Take)))
    return _doubted(comparison, _strays(comparison, known).where(since), Doubt.INPUTS_GONE)


def edited(comparison: Comparison, cells: Cells, ids: Collection[int]) -> list[Finding]:
    """For the fault's rows that the table lacks: with no key, an edited row looks erased."""
    facts = comparison.facts
    if not ids or cells.size != "row" or facts.declared_key():
        return []
    lacking = comparison.wanted.where(cells.among(ids))
    beside = _strays(comparison, ())
    if facts.clock:
        clock = column(facts.clock)
        beside = beside.where(among([clock], lacking.select({"t": clock})))
    found = _doubted(comparison, beside, Doubt.EDITED)
    return found and found + _doubted(comparison, lacking, Doubt.EDITED)


def _strays(comparison: Comparison, known: Sequence[Finding]) -> Rows:
    rows = comparison.held.where(fails(comparison.having_keys_of(comparison.wanted)))
    return rows.where(fails(rows_of(known)))


def _doubted(comparison: Comparison, rows: Rows, why: Doubt) -> list[Finding]:
    cells, ids = comparison.cells.holding(lambda one: rows.select({"cell": one.id}))
    sides = Sides(comparison, cells, ids)
    return [one for at in ids for one in sides.found(at, why)]
