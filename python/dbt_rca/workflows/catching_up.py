"""Brings a job's record up to date with a run that the state store has not seen end."""

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.latest import latest_run
from dbt_rca.dbt_io.targets import target_behind
from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.errors import RcaError, did_you_mean
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.locks import DEFAULT_JOB
from dbt_rca.recovery.launch import launch_of
from dbt_rca.recovery.ledger import after_run, is_news, nothing_owed
from dbt_rca.workflows.diagnosis import FootprintRequest, report_on
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.workspace import Workspace


def current_aftermath(job: Job) -> Aftermath:
    latest = latest_invocation(job.workspace)
    if _is_on_its_target(job, latest):
        _account_for(job, latest)
    if own := job.aftermaths.find(job.name, job.target.name):
        return own
    known = {name for name, _ in job.aftermaths.known()}
    if known and job.name == DEFAULT_JOB:
        return nothing_owed(job.target.name)
    if known:
        where = f" on target {job.target.name}" if job.name in known else ""
        hint = did_you_mean(job.name, known - {job.name})
        raise RcaError(f"There is no run of job {job.name}{where} to resume.{hint}")
    raise RcaError(f"There is no run to resume. {latest.run.error or ''}".strip())


def has_news(job: Job, stored: Aftermath) -> bool:
    """Whether plain dbt has run on the job's target since."""
    latest = latest_invocation(job.workspace)
    return _is_on_its_target(job, latest) and is_news(stored, latest)


def latest_invocation(workspace: Workspace) -> Invocation:
    """On the target that it really ran on, which --target must not override."""
    latest = latest_run(replace(workspace.flags, target=None, profile=None), workspace.archive)
    launch = launch_of(latest.run, latest.location)
    name = launch.location["target"] if launch.is_known else workspace.location.target
    location = replace(latest.location, target=name)
    if name != latest.location.target:  # Only the command line in its log, or the user, knows.
        return replace(latest, location=location, target=target_behind(latest.project, location))
    return latest


def _is_on_its_target(job: Job, latest: Invocation) -> bool:
    return job.workspace.target_of_run(latest).may_be(job.target)


def _account_for(job: Job, latest: Invocation) -> None:
    stored = job.aftermaths.find(job.name, job.target.name)
    # The store may be newer than the run, as after a damaged one was moved away.
    if is_news(stored, latest) or (stored is None and latest.job == job.name):
        earlier = stored or nothing_owed(job.target.name)
    elif stored and latest.job == job.name and _is_unreported(stored, latest):
        earlier = replace(stored, killed=False)
    else:
        return
    SECRETS.learn(latest.location.vars)
    request = FootprintRequest(earlier)
    incidents = report_on(job.workspace, latest, request).incidents
    job.remember(after_run(earlier, latest, incidents, request.footprint, diagnosed_late=True))


def _is_unreported(stored: Aftermath, latest: Invocation) -> bool:
    """Whether it is the run that was killed with its harness. Its log says how far it got."""
    launch = stored.launch
    if launch is None or not stored.killed or stored.as_of != launch.started_at:
        return False
    is_same = launch_of(latest.run, latest.location).selection == launch.selection
    began = latest.run.started_at
    return is_same and bool(latest.run.results and began and began >= launch.started_at)
