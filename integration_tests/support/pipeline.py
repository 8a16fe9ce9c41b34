"""Feeds made-up runs to the real history and alerting, without dbt."""

from datetime import UTC, datetime, timedelta
from textwrap import dedent
from uuid import uuid4

import sqlalchemy as sa
from msgspec.structs import replace

from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.incident import Exposure, Impact, Incident, Origin, SourceRef, incident_id
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.project import Project
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from dbt_rca.external import retrying
from dbt_rca.workflows.recording import record_run
from dbt_rca.workflows.state import store_of
from dbt_rca.workflows.workspace import Workspace
from support.isolation import isolate

ORDERS = "model.shop.orders"
UNIQUE = "test.shop.unique_orders_id.1a"
NOT_NULL = "test.shop.not_null_orders_id.2b"

_OUTCOMES = {
    "warn": Outcome.WARNED,
    "fail": Outcome.FAILED,
    "error": Outcome.ERRORED,
    "skipped": Outcome.SKIPPED,
}


def incident(name="orders", *, batch="orders_0601_fix.csv", **fields):
    usual = Incident(
        id=incident_id(name),
        statement=f"{name} has 312 duplicated order_id",
        cause=Cause.REDELIVERED_BATCH,
        category=Category.DATA,
        confidence=Confidence.PROVEN,
        origin=Origin(node="source.shop.raw.orders", file="models/sources.yml", line=4),
        source_refs=(SourceRef(node="source.shop.raw.orders", values={"file": batch}, rows=312),),
        symptoms=(UNIQUE,),
        bad_rows=312,
        impact=Impact(
            wrong=(ORDERS,),
            exposures=(Exposure(node="exposure.shop.revenue", name="Revenue", owner="Finance"),),
            owners=("Finance",),
        ),
        next_step="Keep the newest row per key",
        runbook="redelivered-batch",
    )
    return replace(usual, **fields)


class Pipeline:
    """A project whose runs end an hour apart, unless `at` says when."""

    def __init__(self, root, monkeypatch):
        self.root = isolate(monkeypatch, root)
        monkeypatch.setattr(retrying, "_PAUSES", (0, 0))
        self.setenv = monkeypatch.setenv
        self.clock = datetime.now(UTC) - timedelta(days=20)
        self.project = Project()
        (root / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
        (root / "profiles.yml").write_text(
            "shop: {target: prod, outputs: {prod: {type: duckdb}, dev: {type: duckdb}}}"
        )

    def configure(self, settings):
        (self.root / "dbt_rca.yml").write_text(dedent(settings))

    def workspace(self, target=None):
        return Workspace.open(Flags(project_dir=self.root, profiles_dir=self.root, target=target))

    def fail(self, *incidents, **options):
        incidents = incidents or (incident(),)
        statuses = {
            node: "fail" if each.severity == "error" else "warn"
            for each in incidents
            for node in each.symptoms
        }
        return self.run(statuses, incidents, **options)

    def succeed(self, **options):
        return self.run(dict.fromkeys([ORDERS, UNIQUE, NOT_NULL], "pass"), **options)

    def run(
        self, statuses, incidents=(), *, at=None, seconds=None, job=None, target=None, args=None,
        **options,
    ):  # fmt: skip
        """`seconds` are by node, and the nodes run one after the other."""
        self.clock = end = at or self.clock + timedelta(hours=1)
        seconds = dict.fromkeys(statuses, 1) | (seconds or {})
        start = moment = end - timedelta(seconds=sum(seconds.values()))
        results = []
        for node, status in statuses.items():
            moment += timedelta(seconds=seconds[node])
            outcome = _OUTCOMES.get(status, Outcome.OK)
            results.append(
                NodeResult(
                    node=node,
                    status=status,
                    outcome=outcome,
                    seconds=seconds[node],
                    finished_at=moment,
                )
            )
        run = Run(
            status=_status(set(statuses.values())),
            command="build",
            invocation_id=str(uuid4()),
            args=args or {},
            started_at=start,
            finished_at=end,
            results=tuple(results),
        )
        workspace = self.workspace(target)
        invocation = Invocation(project=self.project, run=run, location=workspace.location, job=job)
        self.last = workspace, invocation, Report(status=run.status, incidents=tuple(incidents))
        return self.again(**options)

    def again(self, **options):
        """Explains the last run once more."""
        report = record_run(*self.last, **options)
        assert not any("History or alerts failed" in note for note in report.notes), report.notes
        return report

    def query(self, sql):
        with store_of(self.workspace()).read() as connection:
            return [tuple(row) for row in connection.execute(sa.text(sql))]


def _status(statuses):
    if not statuses:
        return Status.DID_NOT_RUN
    if statuses & {"fail", "error"}:
        return Status.FAILED
    return Status.WARNED if "warn" in statuses else Status.PASSED
