"""An incident whose checks pass again stays open for as long as a table holds what it made."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec.structs import replace

from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.causes import Confidence
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.project import Project
from dbt_rca.domain.report import Report
from dbt_rca.domain.wording import listed
from dbt_rca.recovery.ledger import after_inspection, after_run, behind_shifts
from dbt_rca.recovery.nodes import buildable, in_order, with_ancestors, with_descendants
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.workspace import Workspace


def lingering_after(
    workspace: Workspace, invocation: Invocation, report: Report, *, read: bool = True
) -> dict[str, list[Incident]]:
    """By the job that failed for them. A table that cannot be inspected counts as wrong."""
    found = {}
    with suppress(RcaError):
        asking = Job.open(workspace, invocation.job, workspace.target_of_run(invocation))
        for job, record, is_stored in _records(asking, invocation):
            project, suspects = invocation.project, _suspects(record, invocation.project)
            behind = set() if report.status.exit_code else behind_shifts(record, project)
            suspects |= behind
            ran = {result.node for result in invocation.run.results}
            touched = any(ran.intersection(one.symptoms) for one in record.incidents)
            is_concerned = job.name == asking.name or touched or not ran.isdisjoint(suspects)
            if is_concerned and (behind or still_open(record, project, suspects, report)):
                can_read = read and not invocation.signalled
                wrong = _inspected(job, record, suspects) if can_read else suspects
                if is_stored and job.name == asking.name:
                    right = suspects - wrong
                    job.aftermaths.revise_if_unchanged(
                        job.name, record, after_inspection(record, right)
                    )
                found[job.name] = still_open(record, project, wrong, report)
    return found


def still_open(
    record: Aftermath, project: Project, wrong: Collection[str], report: Report
) -> list[Incident]:
    """The record's incidents that reached these tables, and that the report does not have."""
    known, failing = {incident.id for incident in report.incidents}, record.open_symptoms
    found = {}
    for incident in record.incidents:
        starts = list(incident.began_in)
        if incident.cause.is_an_echo or incident.confidence is Confidence.UNKNOWN:
            starts += with_ancestors(project, incident.symptoms)
        tables = with_descendants(project, starts).intersection(wrong)
        is_failing_elsewhere = report.run.command != "resume" and failing.intersection(
            incident.symptoms
        )
        if tables and incident.id not in known and not is_failing_elsewhere:
            below = buildable(project, with_descendants(project, tables))
            ordered = tuple(node for node in in_order(project) if node in below)
            names = listed(sorted(map(project.label, tables)), 3)
            found[incident.id] = replace(
                incident,
                statement=f"{names} {'is' if len(tables) == 1 else 'are'} not put right yet",
                because=(f"earlier, {incident.statement}",),
                impact=replace(incident.impact, wrong=ordered, stale=()),
                next_step="A passing run does not take bad rows out. Run dbt-rca resume.",
            )
    return list(found.values())


def _records(asking: Job, invocation: Invocation) -> Iterator[tuple[Job, Aftermath, bool]]:
    """Each with the run folded in, and whether it is stored like that."""
    run = invocation.run
    if not (run.results and invocation.project.nodes):
        return
    for name in {
        name for name, target in asking.aftermaths.known() if target.may_be(asking.target)
    }:
        job = asking.on(asking.target, name)
        if (record := job.aftermath()).has_failed and (record.incidents or record.shifts):
            is_stored = name == asking.name and record.as_of >= (run.started_at or record.as_of)
            if is_stored or record.as_of < (run.finished_at or record.as_of):
                yield job, record if is_stored else after_run(record, invocation, ()), is_stored


def _suspects(record: Aftermath, project: Project) -> set[str]:
    """A job that only tests never sees a plain table rebuilt, so it does not wait for that."""
    nodes = [project.nodes[one] for one in buildable(project, record.suspects)]
    said_wrong = {node for incident in record.incidents for node in incident.impact.wrong}
    own = said_wrong & record.scope
    return {n.id for n in nodes if n.keeps_history or (n.id in own and n.materialized != "view")}


def _inspected(job: Job, record: Aftermath, suspects: set[str]) -> set[str]:
    from dbt_rca.workflows.planning import survey_of

    assert record.launch is not None
    launch = replace(record.launch, full_refresh=False)
    job.workspace.terminal.progress("Checking the tables that an earlier failure reached")
    try:
        asked = replace(record, launch=launch, suspects=frozenset(suspects))
        debts = survey_of(job, asked, launch, counts=False)[0].debts
    except Exception:  # As with a diagnosis, this never changes the run's exit code.
        return suspects
    nodes = debts.project.nodes
    # dbt refreshes a microbatch model batch by batch, so one that was cut off is short.
    cut_off = {
        one for one in record.copies if record.launch.full_refresh and nodes[one].is_microbatch
    }
    return suspects & (debts.to_repair | debts.survey.drifted | cut_off)
