"""The tests whose failure rows point at single rows: rescued rows, and a snapshot's keys."""

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.duplicates import Duplicates
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.diagnose.monitors.unjudged import not_finite
from dbt_rca.diagnose.snapshots import snapshot_fault
from dbt_rca.domain.causes import Cause
from dbt_rca.sql.build import any_of, as_text, column, descending, is_null, least, select

_CLEAN_MARKS = ("", "{}", "[]", "null", "false")


def explain_rescued_rows(alarm: Alarm) -> list[Candidate]:
    name = alarm.column(alarm["rca_column"])
    rows = alarm.failing_rows().where(~as_text(column(name)).isin(*_CLEAN_MARKS))
    if alarm.arguments.get("window") and (time := alarm.time_column()):
        dated = round(alarm.total("rca_rows")) - alarm.tracer.count(
            rows.where(is_null(column(time)))
        )
        newest = rows.select({"t": column(time)}).order_by(descending(column(time)))
        start = select({"t": least(column("t"))}, newest.limit(max(dated, 0)))
        rows = rows.where(any_of(column(time) >= start.subquery(), is_null(column(time))))
    return alarm.bad_values(rows, name, Cause.UNPARSABLE_VALUE)


def explain_snapshot_key(alarm: Alarm) -> list[Candidate]:
    findings: list[Candidate] = []
    if twice := alarm.having("rca_reason", "duplicate_key"):
        key = tuple(map(column, alarm.keys))
        findings += Duplicates(
            tracer=alarm.tracer, rows=twice.failing_rows(), trail=alarm.trail, key=key
        ).follow()
    if alarm.having("rca_reason", "not_finite"):
        for name in filter(None, [*alarm.keys, alarm.arguments.get("updated_at")]):
            odd = not_finite(alarm, alarm.tested, alarm.column(name))
            if odd and alarm.tracer.count(odd):
                findings += alarm.bad_values(odd, alarm.column(name), Cause.BAD_VALUE_IN_SOURCE)
    nullable = alarm.keys if alarm.having("rca_reason", "null_key") else []
    if alarm.having("rca_reason", "null_updated_at"):
        nullable = [*nullable, alarm.column(alarm.arguments["updated_at"])]
    for name in nullable:
        nulls = alarm.tested.where(is_null(column(name)))
        if alarm.tracer.count(nulls):
            findings += alarm.bad_values(nulls, name, Cause.NULL_IN_SOURCE)
    return findings


def explain_snapshot_history(alarm: Alarm) -> list[Candidate]:
    rows = alarm.failing_rows()
    if alarm.node.kind != "snapshot":
        # A model that keeps its own versions is left to the experiments.
        return [
            alarm.stuck(f"{alarm.node.label} is no snapshot, so its own SQL made those versions")
        ]
    trail = alarm.trail.passing(rows, round(alarm.total("rca_rows")))
    return snapshot_fault(alarm.tracer, alarm.node, trail, rows)
