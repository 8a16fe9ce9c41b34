"""`meta.rca.quarantine: auto`: a build holds a proven bad batch by itself, and resumes."""

from collections.abc import Sequence

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.causes import Confidence
from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.holds import obeys_holds
from dbt_rca.domain.incident import Impact, Incident
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Status
from dbt_rca.domain.wording import counted, listed
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.planning import Planned
from dbt_rca.workflows.quarantine.proposing import Offer, for_incidents
from dbt_rca.workflows.quarantine.shifting import shift, take_back
from dbt_rca.workflows.resuming import resume
from dbt_rca.workflows.workspace import Workspace

_USUAL_SHARE = 0.25
_REASON = "meta.rca.quarantine: auto"


class _Declined(Exception):
    """The message completes "Nothing was held, because"."""


def hold_and_resume(workspace: Workspace, invocation: Invocation, report: Report) -> Report:
    """It ends as `warned` if every table is right again. Otherwise it only gains a note."""
    errors = [one for one in report.incidents if one.severity == "error"]
    try:
        job = Job.open(workspace, invocation.job, workspace.target_of_run(invocation))
        offer = _vetted(job, invocation.project, errors)
        problems = _carry_out(job, invocation.project, offer)
    except _Declined as why:
        return report.noting(SECRETS.scrub(f"Nothing was held, because {why}."))
    except Exception as error:  # The run's own failure must still be reported.
        return report.noting(SECRETS.scrub(f"The unattended hold did not finish. {error}"))
    held = tuple(_as_held(job, one, offer, problems) for one in errors)
    others = tuple(one for one in report.incidents if one not in errors)
    status = report.status if problems else Status.WARNED
    return replace(report, status=status, incidents=(*held, *others)).noting(*problems)


def _vetted(job: Job, project: Project, errors: Sequence[Incident]) -> Offer:
    if not obeys_holds(project):
        raise _Declined("the project lacks the `source` macro that `dbt-rca init` adds")
    for one in errors:
        if one.confidence is not Confidence.PROVEN:
            raise _Declined(f"the cause of incident {one.id} is not proven")
        origin = project.nodes.get(one.origin.node or "")
        if not (origin and origin.is_auto_held):
            raise _Declined(f"incident {one.id} did not begin in a source with {_REASON}")
    try:
        offer = for_incidents(job, project, errors, _REASON)
    except RcaError as error:
        raise _Declined(f"its rows were not found. {str(error).rstrip('.')}") from None
    for change, sizes in zip(offer.changes, offer.sizes, strict=True):
        source, held = change.source, sizes.whole - sizes.after
        if not source.is_auto_held:
            raise _Declined(f"the rows are in {source.label}, which lacks {_REASON}")
        if held > (share := _share(source)) * sizes.whole:
            rows = f"{held:,} of the {sizes.whole:,} rows of {source.label}"
            raise _Declined(f"{rows} are more than its quarantine_share of {share:g}")
    if not {symptom for one in errors for symptom in one.symptoms} <= {*offer.effect.passing}:
        raise _Declined("a replay does not show that the failure would end")
    if breaking := offer.effect.breaking:
        raise _Declined(f"{listed(map(project.label, breaking), 3)} would start to fail")
    return offer


def _share(source: Node) -> float:
    written = source.rca.get("quarantine_share", _USUAL_SHARE)
    try:
        share = float(str(written))
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise _Declined(f"quarantine_share of {source.label} must be from 0 to 1, not {written}")
    return share


def _carry_out(job: Job, project: Project, offer: Offer) -> tuple[str, ...]:
    """Only a plan can tell whether a repair must ask, so the hold may be taken back unused."""

    def vet(planned: Planned) -> None:
        if asked := [project.label(one.node) for one in planned.plan.questions]:
            raise _Declined(f"the repair of {listed(asked, 3)} would have to ask")

    earlier = job.aftermath()
    shift(job, project, offer.changes)
    job.workspace.terminal.say(f"Holding {counted(offer.effect.rows, 'row')}, and resuming.")
    reason = f"its rows are held ({_REASON})" if job.locks.find(job.name) else None
    try:
        done = resume(job.workspace, job.name, confirm=vet, unlock_reason=reason)
    except _Declined:
        take_back(job, earlier, offer.changes)
        raise
    except RcaError as error:
        return (f"The resume did not run. {error}",)
    resumed = done.plan.resumed
    if resumed is None or resumed.status == "passed":
        return ()
    return resumed.problems or ("The resume failed.",)


def _as_held(job: Job, incident: Incident, offer: Offer, problems: Sequence[str]) -> Incident:
    holds = [one for one in offer.holds if one.incident == incident.id] or offer.holds
    undo = rca_command("release", job.name, holds[0].id, *job.target_arguments)
    rows = counted(sum(one.rows for one in holds), "row is", "rows are")
    if problems:
        step = f"{rows} held, but the resume did not finish. To undo the hold: {undo}"
        return replace(incident, next_step=step)
    step = f"{rows} held, and every table is right without them. To undo that: {undo}"
    return replace(incident, severity="warning", impact=Impact(), next_step=step)
