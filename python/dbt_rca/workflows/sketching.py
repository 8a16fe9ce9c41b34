"""The plan that a report shows: from the artifacts alone, with no query and no dbt start."""

from contextlib import suppress

from msgspec.structs import replace

from dbt_rca.dbt_io.locate import locate
from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.causes import Confidence
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.footprints import Footprint
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.locks import DEFAULT_JOB
from dbt_rca.domain.plan import Plan
from dbt_rca.domain.report import Report
from dbt_rca.domain.targets import Target
from dbt_rca.recovery.commands import Commands
from dbt_rca.recovery.debts import Debts, Survey
from dbt_rca.recovery.ledger import after_run, is_news, nothing_owed
from dbt_rca.recovery.listing import runnable, selects_everything
from dbt_rca.recovery.planner import make_plan
from dbt_rca.workflows.diagnosis import FootprintRequest
from dbt_rca.workflows.jobs import Job, location_flags
from dbt_rca.workflows.workspace import Workspace


def plan_from_artifacts(job: str, invocation: Invocation, aftermath: Aftermath) -> Plan | None:
    project, launch = invocation.project, aftermath.launch
    if launch is None or not invocation.run.status.exit_code:
        return None
    everything = selects_everything(launch, invocation.location)
    survey = Survey(selected=runnable(project, launch) if everything else frozenset())
    commands = Commands(project, launch, job, location_flags(invocation.location, launch))
    plan = make_plan(Debts(project, aftermath, launch, survey), commands)
    return plan if plan.steps else None


def sketch(
    workspace: Workspace, invocation: Invocation, report: Report, footprint: Footprint | None
) -> Plan | None:
    """For a run that is explained after the fact."""
    name = invocation.job or DEFAULT_JOB
    owed = nothing_owed(invocation.location.target)
    aftermath = after_run(owed, invocation, report.incidents, diagnosed_late=True)
    plan = plan_from_artifacts(name, invocation, aftermath)
    if plan and (job := job_of(workspace, invocation)):
        with suppress(RcaError):
            _keep_the_proof(job, invocation, report, footprint)
            return replace(job.addressed(plan, invocation.location), lock=job.locks.find(name))
    if plan and invocation.project.root:
        target, path = workspace.target_of_run(invocation).name, workspace.flags.target_path
        elsewhere = ("--target-path", str(path)) if path else ()
        return replace(
            plan, target=target, target_arguments=(*Target(target).arguments, *elsewhere)
        )
    return plan


def job_of(workspace: Workspace, invocation: Invocation) -> Job | None:
    """None for artifacts from elsewhere, and without a state store."""
    usual = locate(Flags(project_dir=workspace.location.project_dir)).target_path
    with suppress(RcaError):
        if invocation.project.root and invocation.location.target_path == usual:
            return Job.open(workspace, invocation.job, workspace.target_of_run(invocation))
    return None


def footprint_request(workspace: Workspace, invocation: Invocation) -> FootprintRequest | None:
    """Only for a failed run that is not on record yet."""
    is_troubled = any(result.needs_attention for result in invocation.run.results)
    with suppress(RcaError):
        if is_troubled and (job := job_of(workspace, invocation)):
            earlier = job.aftermaths.find(job.name, job.target.name)
            return FootprintRequest(earlier) if is_news(earlier, invocation) else None
    return None


def _keep_the_proof(
    job: Job, invocation: Invocation, report: Report, footprint: Footprint | None
) -> None:
    """Once the cause is mended, no diagnosis can name its rows again."""
    target = job.target.name
    invocation = replace(invocation, location=replace(invocation.location, target=target or None))
    earlier = job.aftermaths.find(job.name, target)
    is_proven = any(incident.confidence is Confidence.PROVEN for incident in report.incidents)
    if (is_proven or footprint) and is_news(earlier, invocation) and not job.locks.find(job.name):
        before = earlier or nothing_owed(target)
        job.remember(
            after_run(before, invocation, report.incidents, footprint, diagnosed_late=True)
        )
