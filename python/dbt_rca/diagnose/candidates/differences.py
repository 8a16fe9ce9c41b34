"""An incremental table that differs from its SQL, where no rows point at why."""

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.defect import outdated_table
from dbt_rca.diagnose.candidates.duplicates import Duplicates
from dbt_rca.diagnose.candidates.skipped import skipped_by_runs
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import column, fails
from dbt_rca.sql.columns import steady_columns
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows, repeated
from dbt_rca.trace.refs import row_identity
from dbt_rca.trace.tracer import Tracer


def differences(
    tracer: Tracer, node: Node, table: Stored, defined: Relation, trail: Trail
) -> list[Candidate]:
    """Why an incremental model's table is not what its SQL gives."""
    graph, key = tracer.graph, tuple(map(column, row_identity(tracer, table)))
    twice = Duplicates(tracer=tracer, rows=repeated(graph, Rows(table), key), key=key, trail=trail)
    if found := [f for f in twice.follow() if f.origin.node == node.id and table in f.cure]:
        return found
    typed = tracer.as_stored(table, defined)
    shared = [name for name in steady_columns(graph, defined) if name in typed]
    held = Rows(table).keys(graph, [column(name) for name in shared])
    absent = Rows(defined, fails(keyed([typed[name] for name in shared], held)))
    are_updates = bool(tracer.count(absent.where(keyed(key, Rows(table).keys(graph, key)))))
    skipped = skipped_by_runs(tracer, node, absent, trail, are_updates=are_updates)
    return [skipped or outdated_table(tracer, node, Rows(table), defined, trail)]
