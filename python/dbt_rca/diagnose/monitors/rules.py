"""Reads the failure rows of a dbt_rca test, and hands them to the rule for that test."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from dbt_rca.config.secrets import MASK
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.defect import why_not
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.diagnose.monitors.comparisons import (
    explain_backlog,
    explain_reconciliation,
    explain_stopped_upstream,
    explain_watermark,
)
from dbt_rca.diagnose.monitors.counts import explain_freshness, explain_row_count, explain_stopped
from dbt_rca.diagnose.monitors.distributions import explain_distribution
from dbt_rca.diagnose.monitors.moving_up import moved_up
from dbt_rca.diagnose.monitors.null_rates import explain_null_rate
from dbt_rca.diagnose.monitors.schemas import explain_schema
from dbt_rca.diagnose.monitors.single_rows import (
    explain_rescued_rows,
    explain_snapshot_history,
    explain_snapshot_key,
)
from dbt_rca.domain.incident import Row
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError, Record
from dbt_rca.sql.build import column, descending
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.rows import Rows

_RULES: Mapping[str, Callable[[Alarm], list[Candidate]]] = {
    "backlog": explain_backlog,
    "distribution": explain_distribution,
    "freshness": explain_freshness,
    "incremental_watermark": explain_watermark,
    "null_rate": explain_null_rate,
    "reconciliation": explain_reconciliation,
    "rescued_rows": explain_rescued_rows,
    "row_count": explain_row_count,
    "schema": explain_schema,
    "snapshot_history": explain_snapshot_history,
    "snapshot_key": explain_snapshot_key,
}
_SHOWN_ROWS = 10


def is_monitor(test: Node) -> bool:
    return bool(test.check and test.check.package == "dbt_rca" and test.check.name in _RULES)


def monitor_findings(symptom: Symptom, tested: Rows, failures: Rows) -> list[Candidate]:
    """`failures` are the test's rows, as the run stored them or as its SQL gives them now."""
    tracer, test = symptom.tracer, symptom.node
    assert test.check is not None
    failures = _in_lower_case(symptom, failures)
    answer = tracer.ask(failures.select().order_by(descending(column("rca_rows"))))
    alarm = Alarm(symptom, tested, failures, answer.records, Trail())
    shown = [_shown(alarm, record) for record in answer.records[:_SHOWN_ROWS]]
    trail = Trail().showing(answer.evidence(f"Rows that {test.name} fails on", shown))
    if not shown:
        why = "the test finds nothing now, so the data has changed since the run"
        return [replace(alarm, trail=trail).stuck(why)]
    parts = _parts(replace(alarm, trail=trail), test.check.name)
    return [found for part in parts for found in _explained(part, test.check.name)]


def _in_lower_case(symptom: Symptom, failures: Rows) -> Rows:
    """Snowflake gives a test's own columns in capitals."""
    names = {n.lower() if n.startswith("RCA_") else n: n for n in failures.relation.columns}
    if all(name == own for name, own in names.items()):
        return failures
    renamed = failures.select({name: column(own) for name, own in names.items()})
    return Rows(symptom.tracer.graph.define("failures", renamed))


def _parts(alarm: Alarm, test: str) -> list[Alarm]:
    """Missing rows are a story of their own, and so is each column that a test measures."""
    if test == "row_count":
        return [alarm]
    empty, rest = alarm.having("rca_reason", "empty"), alarm.lacking("rca_reason", "empty")
    parts = [part for part in (empty, rest) if part]
    by_column = test in ("null_rate", "distribution")
    return [each for part in parts for each in part.by("rca_column")] if by_column else parts


def _explained(alarm: Alarm, test: str) -> list[Candidate]:
    # What a watermark test says of "this row" means nothing away from that row.
    is_of_one_row = alarm["rca_lookback_needed"] is not None
    if (detail := str(_shown(alarm, alarm.records[0])["rca_detail"])) != MASK and not is_of_one_row:
        alarm = replace(alarm, trail=alarm.trail.saying(_as_clause(detail, len(alarm.records) - 1)))
    rule = _RULES[test]
    if alarm["rca_reason"] == "empty" and test != "row_count":
        rule = explain_stopped_upstream if "upstream" in alarm.arguments else explain_stopped
    try:
        findings = [replace(one, prevention=moved_up(alarm, one.prevention)) for one in rule(alarm)]
    except (Untraceable, ReadError) as error:
        return [alarm.stuck(why_not(error))]
    return findings or [alarm.stuck("those rows could not be found again in what the test reads")]


def _shown(alarm: Alarm, record: Record) -> Row:
    """The figures about a private column are left out with its values."""
    privacy, table = alarm.tracer.privacy, alarm.table
    names = [*alarm.keys, "rca_column", "rca_category", "rca_reason", "rca_detail", "rca_rows"]
    row = privacy.masked(table, [{n: record[n] for n in names if record.get(n) is not None}])[0]
    measured = spelled(str(record.get("rca_column")), table.columns)
    if "rca_category" in record and measured and privacy.is_private(table, measured):
        return {**row, "rca_category": MASK, "rca_detail": MASK}
    return row


def _as_clause(detail: str, others: int) -> str:
    """A sentence that starts with a column's name keeps that name's letter case."""
    first, _, rest = detail.rstrip(".").partition(" ")
    more = f" (and {others:,} more like it)" if others else ""
    return f"{first.lower() if first.istitle() and first.isalpha() else first} {rest}{more}"
