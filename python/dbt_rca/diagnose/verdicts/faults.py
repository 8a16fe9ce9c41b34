"""What a finding tells a repair."""

from collections.abc import Iterator, Sequence

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.sql.columns import lineage
from dbt_rca.sql.rows import Rows
from dbt_rca.sql.variants import without
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.faults import BadRows, Fault
from dbt_rca.worlds.world import Edits


def fault_of(
    tracer: Tracer, found: Candidate, homes: Sequence[Rows] | None, shown_in: str
) -> Fault:
    origin = tracer.project.nodes.get(found.origin.node or "")
    keeps_history = origin is not None and origin.keeps_history
    is_echo, is_unknown = found.cause.is_an_echo, found.is_unexplained
    bad = (
        list(_bad_rows(tracer, found, homes or ())) if found.blames_rows and not is_unknown else []
    )
    if is_echo and not keeps_history:  # What was built from it is traced from there.
        bad = [BadRows(rows, found.misheld_columns, found.repeats) for rows in found.misheld[:1]]
        bad = [one for one in bad if one.rows.relation in found.cure]
    return Fault(
        origin=found.origin.node,
        shown_in=shown_in,
        bad=tuple(bad),
        lacks_rows=found.cause.is_an_absence and not is_unknown,
        is_in_code=found.category in (Category.LOGIC, Category.CONFIGURATION)
        and not (is_echo or is_unknown),
        is_proven=found.is_proven,
        cure=found.cure or _without_the_failing_rows(tracer, found),
        drops_rows=found.cause in (Cause.ROWS_DROPPED, Cause.DATE_BOUNDARY),
        misheld=found.misheld,
        columns=found.misheld_columns,
        is_located=not (is_echo or is_unknown or homes is None),
    )


def _bad_rows(tracer: Tracer, found: Candidate, homes: Sequence[Rows]) -> Iterator[BadRows]:
    for home in homes:
        if found.named_by and found.rows and found.rows.relation is home.relation:
            yield BadRows(home, copies_of=found.named_by)
            continue
        starts = [(found.rows.relation, name) for name in found.columns] if found.rows else []
        places = (p for at in starts for p in lineage(tracer.graph, at, tracer.models.definition))
        yield BadRows(home, tuple({name: None for table, name in places if table is home.relation}))


def _without_the_failing_rows(tracer: Tracer, found: Candidate) -> Edits:
    """In the table nearest to the origin."""
    return {rows.relation: without(tracer.graph, rows) for rows, _ in found.trail.tables[-1:]}
