"""Rows and updates that a full refresh would give, and that the incremental runs passed over."""

from dataclasses import replace

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.watermark_faults import Skipped, watermark_fault
from dbt_rca.diagnose.candidates.watermarks import watermark_of
from dbt_rca.diagnose.prevention import watermark_test
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Origin
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import column
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import rows_in
from dbt_rca.trace.microbatch import outside_next_batches
from dbt_rca.trace.tracer import Tracer


def never_updated(tracer: Tracer, node: Node, stale: Rows, trail: Trail) -> Candidate | None:
    """The table holds old versions of rows. Will the next run replace them?"""
    defined = tracer.models.defined_by(node)
    key = [column(name) for part in node.unique_key if (name := spelled(part, defined.columns))]
    if not key or node.materialized != "incremental":
        return None
    same_keys = Rows(stale.relation, keyed(key, stale.keys(tracer.graph, key)))
    current = tracer.behind_table(same_keys, defined)
    if not tracer.count(current):
        return None
    return skipped_by_runs(tracer, node, current, trail, are_updates=True)


def skipped_by_runs(
    tracer: Tracer, node: Node, absent: Rows, trail: Trail, *, are_updates: bool = False
) -> Candidate | None:
    """`absent` are rows of the model's full SQL. None if they only wait for the next run."""
    table = tracer.models.table(node)
    if node.materialized != "incremental" or not isinstance(table, Stored):
        return None
    late = Candidate(
        cause=Cause.LATE_ROWS_BEHIND_WATERMARK,
        category=Category.LOGIC,
        origin=tracer.origin(table),
        trail=trail,
        at_the_table=trail,
        rows_are_unusual=True,
        rows=absent,
        misheld=(absent,),
        cure={table: absent.relation},
        cure_claim=f"with {node.label} fully refreshed",
        next_step=f"Give {node.label} a longer lookback, or put its watermark on the load time."
        " Then dbt-rca resume backfills it.",
    )
    if window := outside_next_batches(tracer, node, table, absent):
        why = f"they arrived after their batch of {node.label} had left its window ({window})"
        origin = Origin(node=node.id, file=node.file, sql=window)
        return replace(late, trail=trail.saying(why), origin=origin)
    watermark = watermark_of(tracer, node)
    place = watermark.compared_column() if watermark else None
    rows = rows_in(tracer, absent, place[0]) if place else None
    if watermark is None or place is None or rows is None:
        return None
    source, name = place
    own = watermark.own_column(table, name)
    late = replace(
        late,
        origin=tracer.origin(watermark.step, watermark.predicate, name),
        rows=rows,
        columns=(name,),
        prevention=watermark_test(tracer, node, source, (own or name, name)),
    )
    return watermark_fault(Skipped(tracer, table, watermark, rows, name, own, are_updates), late)
