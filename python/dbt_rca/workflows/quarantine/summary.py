"""What a run's summary says of holds, so that none is forgotten."""

from contextlib import suppress

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.holds import VIEW_SCHEMA, Hold, key_of, obeys_holds
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.locks import DEFAULT_JOB
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Status
from dbt_rca.domain.wording import counted, listed, utc
from dbt_rca.recovery.ledger import behind_shifts
from dbt_rca.state.holds import HeldTarget
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.state import project_name
from dbt_rca.workflows.workspace import Workspace


def with_holds(workspace: Workspace, invocation: Invocation, report: Report, read: bool) -> Report:
    """The warehouse is asked only if the run's SQL or the state store shows a hold."""
    with suppress(RcaError):
        job = Job.open(workspace, invocation.job, workspace.target_of_run(invocation))
        marker = HeldTarget(job.store, project_name(workspace), job.target)
        if marker.has_holds() or _read_through_a_view(invocation):
            holds = _read(workspace, invocation) if read and not invocation.signalled else None
            if holds is not None:
                marker.note(has_holds=bool(holds))
            report = replace(report, held=holds or ()).noting(*_notes(job, invocation, holds))
        report = _with_debts(job, invocation, report)
    return report


def _read_through_a_view(invocation: Invocation) -> bool:
    project = invocation.project
    if not obeys_holds(project):
        return False
    seen = {
        key for n in project.nodes.values() for key in VIEW_SCHEMA.findall(n.compiled_code or "")
    }
    sources = (node for node in project.nodes.values() if node.kind == "source")
    return bool(seen) and any(key_of(node.relation) in seen for node in sources)


def _read(workspace: Workspace, invocation: Invocation) -> tuple[Hold, ...] | None:
    from dbt_rca.quarantine.ledgers import active_ledgers, recounted

    with suppress(ReadError), workspace.connect(invocation.project, invocation) as (reader, _):
        ledgers = (recounted(reader, one) for one in active_ledgers(reader))
        return SECRETS.scrub(tuple(rule.hold for one in ledgers for rule in one.active))
    return None


def _notes(job: Job, invocation: Invocation, holds: tuple[Hold, ...] | None) -> list[str]:
    project, where = invocation.project, job.target_arguments
    if holds is None:
        return [f"Rows are held. `{rca_command('quarantine', DEFAULT_JOB, *where)}` lists them."]
    notes = [
        f"Held in quarantine: {counted(one.rows, 'row')} of {project.label(one.source)}, by"
        f" {one.owner} since {utc(one.since)} ({one.reason})."
        f" To end that: {rca_command('release', job.name, one.id, *where)}"
        for one in holds
    ]
    if holds and project.nodes and not obeys_holds(project):
        notes.append("This checkout lacks the `source` macro that `init` adds, so dbt read them.")
    return notes


def _with_debts(job: Job, invocation: Invocation, report: Report) -> Report:
    """A passing run does not carry a hold or a release into a table that keeps history."""
    project = invocation.project
    behind = sorted(map(project.label, behind_shifts(job.aftermath(), project)))
    if not behind or report.status.exit_code:
        return report
    return replace(report, status=Status.WARNED).noting(
        f"A hold or a release has not been carried into {listed(behind, 3)}."
        f" Run {job.command('resume')}"
    )
