"""Where the diagnosis of a failed test starts: its failing rows, and the walk that fits them."""

from collections.abc import Sequence
from contextlib import suppress

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail, dead_end
from dbt_rca.diagnose.candidates.failures import Failures
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.diagnose.monitors import is_monitor, monitor_findings
from dbt_rca.domain.incident import Evidence
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.domain.run import NodeResult
from dbt_rca.sql.build import column, count
from dbt_rca.sql.conditions import bind_columns, known_column, parse_condition
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import unique_columns
from dbt_rca.trace.samples import ROWS_SHOWN, needed_columns, tested_columns
from dbt_rca.trace.tracer import Tracer


def symptom_of(tracer: Tracer, test: Node, result: NodeResult) -> Symptom:
    if test.check and test.check.package == "dbt_rca" and test.check.name == "duplicates":
        return Symptom(
            tracer,
            test,
            repeated_keys(tracer, test, tested_rows(tracer, test), unique_columns(test)),
        )
    sql = result.compiled_code or test.compiled_code
    if sql is None:
        raise Untraceable("the check has no SQL that selects its failing rows")
    try:
        return Symptom(tracer, test, tracer.models.query(test, sql))
    except Untraceable as error:
        raise Untraceable(f"{test.name} was not followed: {error}") from error


def findings_for(symptom: Symptom, result: NodeResult) -> list[Candidate]:
    tracer, failing = symptom.tracer, symptom.failing
    stored = _stored_failures(tracer, symptom.node, result)
    if is_monitor(symptom.node):
        # A replay proves nothing about rows that the test no longer finds.
        is_current = stored and tracer.count(Rows(failing)) == result.failures
        failures = stored if stored and is_current else Rows(failing)
        return monitor_findings(symptom, tested_rows(tracer, symptom.node), failures)
    answer = tracer.peek(failing, ROWS_SHOWN)
    names = needed_columns(tracer, failing, tested_columns(tracer, failing))
    now = tracer.privacy.masked(failing, ({n: row[n] for n in names} for row in answer.records))
    shown = _stored_evidence(tracer, symptom.node, stored, failing, names) if stored else None
    trail = Trail().showing(
        shown or answer.evidence(f"Rows that {symptom.node.name} fails on", now)
    )
    tested = tracer.project.nodes.get(symptom.node.tested_node or "")
    origin = tracer.origin(tracer.models.table(tested) if tested else failing)
    if not now:
        return [
            dead_end(
                origin, trail, "the test finds nothing now, so the data has changed since the run"
            )
        ]
    found = Failures(tracer=tracer, rows=Rows(failing), trail=trail).follow()
    return found or [
        dead_end(origin, trail, "the failing rows could not be found again in what the test reads")
    ]


def tested_rows(tracer: Tracer, test: Node) -> Rows:
    """The rows that a generic test looks at."""
    node = tracer.project.nodes.get(test.tested_node or "")
    if node is None:
        raise Untraceable("the node that it tests is not in the manifest")
    table, where = tracer.models.table(node), test.config.get("where")
    if not where:
        return Rows(table)
    return Rows(
        table, bind_columns(parse_condition(where, tracer.graph), table.columns, node.label)
    )


def repeated_keys(tracer: Tracer, node: Node, rows: Rows, key: Sequence[str]) -> Relation:
    """A plain uniqueness test, to stand in for one whose own SQL does more."""
    names = [known_column(name, rows.relation.columns, rows.relation.label) for name in key]
    query = rows.select({**{name: column(name) for name in names}, "copies": count()})
    return tracer.models.derive(node, query.group_by(*map(column, names)).having(count() > 1))


def _stored_failures(tracer: Tracer, test: Node, result: NodeResult) -> Rows | None:
    """The run's own rows. A later run may have replaced them, so the count must agree."""
    if result.relation:
        with suppress(QueryFailed, Untraceable):
            stored = Rows(tracer.models.query(test, f"select * from {result.relation}"))
            if tracer.count(stored) == result.failures:
                return stored
    return None


def _stored_evidence(
    tracer: Tracer, test: Node, stored: Rows, failing: Relation, names: Sequence[str]
) -> Evidence | None:
    """Stored rows have no lineage, so they are masked as the test's own columns are."""
    shown = [name for name in stored.relation.columns if name in names]
    if not shown:
        return None
    answer = tracer.ask(stored.select({name: column(name) for name in shown}).limit(ROWS_SHOWN))
    rows = tracer.privacy.masked(failing, answer.records)
    return answer.evidence(f"Rows that the run stored for {test.name}", rows)
