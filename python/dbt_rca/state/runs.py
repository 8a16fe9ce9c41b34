"""Writes runs to the history, and reads them back."""

from datetime import datetime

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict, replace

from dbt_rca.domain.history import PastRun, RunFacts
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Run
from dbt_rca.state.scope import Scope
from dbt_rca.state.tables.history import incidents, node_results, runs, samples


class RunLog:
    def __init__(self, connection: sa.Connection, scope: Scope) -> None:
        self._connection = connection
        self._scope = scope

    def has(self, run_id: str) -> bool:
        return bool(self._connection.scalar(sa.select(sa.exists().where(runs.c.run_id == run_id))))

    def add(self, facts: RunFacts, run: Run) -> None:
        self._connection.execute(runs.insert().values(**asdict(self._scope), **asdict(facts)))
        rows = {
            result.node: {
                "run_id": facts.run_id,
                "node": result.node,
                "status": result.status,
                "outcome": result.outcome.value,
                "finished_at": result.finished_at or facts.finished_at,
                "seconds": result.seconds,
                "failures": result.failures,
                "rows_affected": result.rows_affected,
            }
            for result in run.results
            if result.status != "no-op"
        }
        if rows:
            self._connection.execute(node_results.insert(), list(rows.values()))

    def attach(self, run_id: str, report: Report, most_samples: int) -> None:
        """Keeps the run's whole report, with its samples bounded."""
        kept = tuple(
            replace(each, samples=each.samples[:most_samples]) for each in report.incidents
        )
        self._connection.execute(
            runs.update()
            .where(runs.c.run_id == run_id)
            .values(
                status=report.status.value,
                incidents=len(kept),
                report=msgspec.json.encode(replace(report, incidents=kept)).decode(),
            )
        )
        rows = [
            {
                "run_id": run_id,
                "incident_id": incident.id,
                "position": position,
                "node": incident.origin.node,
                "row_json": msgspec.json.encode(row).decode(),
            }
            for incident in {each.id: each for each in kept}.values()
            for position, row in enumerate(incident.samples, start=1)
        ]
        if rows:
            self._connection.execute(samples.insert(), rows)

    def report(self, run_id: str) -> Report | None:
        stored = self._connection.scalar(sa.select(runs.c.report).where(runs.c.run_id == run_id))
        return msgspec.json.decode(stored, type=Report) if stored else None

    def since(self, start: datetime) -> tuple[PastRun, ...]:
        fields = [runs.c[name] for name in PastRun.__struct_fields__ if name != "id"]
        rows = self._connection.execute(
            sa.select(runs.c.run_id.label("id"), *fields)
            .where(self._scope.of(runs), runs.c.finished_at >= start)
            .order_by(runs.c.finished_at.desc())
        )
        return tuple(msgspec.convert(row, PastRun, from_attributes=True) for row in rows)

    def forget_before(self, cutoff: datetime) -> None:
        """Spares the last run of each incident that is still kept, for its post-mortem."""
        cited = sa.select(incidents.c.last_run_id).where(incidents.c.last_run_id.is_not(None))
        old = sa.select(runs.c.run_id).where(
            self._scope.anywhere(runs), runs.c.finished_at < cutoff, runs.c.run_id.not_in(cited)
        )
        for table in (samples, node_results, runs):
            self._connection.execute(table.delete().where(table.c.run_id.in_(old.correlate(None))))
