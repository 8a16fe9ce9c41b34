"""What follows every diagnosis: the run enters the history, and people hear what is new."""

import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from dbt_rca.config.durations import duration
from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.alerts import Message
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.history import RunFacts
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.locks import DEFAULT_JOB
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Status
from dbt_rca.history.recording import record
from dbt_rca.history.runs import facts_of
from dbt_rca.notify import github
from dbt_rca.notify.alerts import alerts_of_run
from dbt_rca.notify.run_link import run_link
from dbt_rca.state.scope import Scope
from dbt_rca.state.store import Store, store_in_memory
from dbt_rca.workflows.alerting import Alerter
from dbt_rca.workflows.good_runs import share_if_good
from dbt_rca.workflows.jobs import resume_command
from dbt_rca.workflows.quarantine.summary import with_holds
from dbt_rca.workflows.state import project_name, store_of
from dbt_rca.workflows.workspace import Workspace


def record_run(
    workspace: Workspace,
    invocation: Invocation,
    report: Report,
    lingering: Mapping[str, Sequence[Incident]] = {},
    *,
    notify: bool = True,
    lock: str | None = None,
    warehouse: bool = True,
) -> Report:
    """The report, with what history adds. Whatever goes wrong here is a note, never an error.

    `lingering` has each job's earlier incidents whose tables are still wrong.
    """
    owners = {incident.id: job for job, some in lingering.items() for incident in some}
    if owners:
        added = {incident.id: incident for some in lingering.values() for incident in some}
        status = Status.WARNED if report.status is Status.PASSED else report.status
        report = replace(report, status=status, incidents=(*report.incidents, *added.values()))
    try:
        report = with_holds(workspace, invocation, report, warehouse)
        return _record_run(workspace, invocation, report, owners, notify, lock)
    except Exception as error:
        problem = f"History or alerts failed: {type(error).__name__}: {error}"
        return report.noting(SECRETS.scrub(problem))


def _record_run(
    workspace: Workspace,
    invocation: Invocation,
    report: Report,
    owners: Mapping[str, str],
    notify: bool,
    lock: str | None,
) -> Report:
    settings = workspace.settings
    target = workspace.target_of_run(invocation)
    # A run that reached no node may have had a wrong address, which the next one has not.
    scope = Scope(project_name(workspace), target.name, target.place * bool(invocation.run.results))
    facts = facts_of(invocation.run, scope, invocation.job or DEFAULT_JOB, datetime.now(UTC))

    envelope = _envelope(scope, facts, lock)
    if report.status.exit_code or owners:
        job = facts.job if report.status.exit_code else next(iter(owners.values()))
        envelope = replace(envelope, resume_command=resume_command(workspace, job, target))

    def record_in(store: Store) -> Report:
        with store.write() as connection:
            recorded = record(connection, scope, settings, invocation, facts, report, owners)
        share_if_good(store, target, invocation, settings)
        if not notify:
            return recorded
        problems = Alerter(store, scope, settings.alerts).alert(
            replace(envelope, status=recorded.status),
            {incident.id for incident in recorded.incidents},
            invocation.project,
            facts.finished_at,
        )
        return recorded.noting(*problems)

    try:
        report = record_in(store_of(workspace))
    except RcaError as error:
        # An alert that repeats is better than one that never comes.
        report = record_in(store_in_memory()).noting(f"Not recorded. {error}")
    if notify and settings.alerts.github and github.is_present(os.environ):
        alerts = alerts_of_run(report.incidents, facts.finished_at, settings.alerts.row_values)
        message = SECRETS.scrub(replace(envelope, status=report.status, alerts=alerts))
        timeout = duration(settings.alerts.timeout).total_seconds()
        project_dir = invocation.location.project_dir
        report = report.noting(*github.publish(message, project_dir, os.environ, timeout))
    if notify and (settings.lineage.events.url or settings.lineage.events.file):
        from dbt_rca.workflows.lineage import send_events

        report = report.noting(*send_events(workspace, invocation))
    return report


def _envelope(scope: Scope, facts: RunFacts, lock: str | None) -> Message:
    return Message(
        project=scope.project,
        target=scope.target,
        job=facts.job,
        invocation_id=facts.invocation_id,
        run_url=run_link(os.environ),
        lock=lock,
    )
