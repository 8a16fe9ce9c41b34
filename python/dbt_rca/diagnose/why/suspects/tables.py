"""Tables that do not hold what their SQL gives on today's data."""

from contextlib import suppress
from dataclasses import replace

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.defect import outdated_table
from dbt_rca.diagnose.candidates.differences import differences
from dbt_rca.diagnose.judge import Ground
from dbt_rca.diagnose.why.past import replaying
from dbt_rca.diagnose.why.question import Question
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer


def rebuildable(question: Question) -> dict[Relation, Relation]:
    """The model's table and those above it with their SQL, each before those that it reads."""
    world = replaying(question.tracer)
    tables = reversed(in_order([question.table], world.behind))
    return {
        table: defined
        for table in tables
        if isinstance(table, Stored) and (defined := world.definition(table))
    }


def stale_table(tracer: Tracer, table: Relation, defined: Relation) -> Candidate:
    node = tracer.node_of(table)
    assert node is not None
    found = outdated_table(tracer, node, Rows(table), defined, Trail())
    if node.materialized == "incremental" and isinstance(table, Stored):
        with suppress(ReadError, Untraceable):
            found = differences(tracer, node, table, defined, Trail())[0]
    return replace(found, ground=Ground.ONLY_OPERATOR, cure_claim=f"with {node.label} rebuilt")
