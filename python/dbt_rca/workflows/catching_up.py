"""Brings a job's record up to date with a run that the state store has not seen end."""

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.latest import latest_run
from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.errors import RcaError, did_you_mean
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.locks import DEFAULT_JOB
from dbt_rca.recovery.launch import launch_of
from dbt_rca.recovery.ledger import after_run, is_news, nothing_owed
from dbt_rca.workflows.diagnosis import report_on
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.workspace import Workspace


def current_aftermath(job: Job) -> Aftermath:
    """On the target that was asked for, or else on the one that failed last."""
    target, latest = job.workspace.flags.target, latest_invocation(job.workspace)
    if target in (None, latest.location.target):
        _account_for(job, latest)
    known = job.aftermaths.all()
    own = [one for name, one in known if name == job.name and target in (None, one.target)]
    if own:
        return next((one for one in own if one.has_failed), own[0])
    if known and job.name == DEFAULT_JOB and not any(one.has_failed for _, one in known):
        return nothing_owed(target)
    if known:
        where = f" on target {target}" if target else ""
        hint = did_you_mean(job.name, {name for name, _ in known} - {job.name})
        raise RcaError(f"There is no run of job {job.name}{where} to resume.{hint}")
    raise RcaError(f"There is no run to resume. {latest.run.error or ''}".strip())


def latest_invocation(workspace: Workspace) -> Invocation:
    """On the target that it really ran on, which --target must not override."""
    latest = latest_run(replace(workspace.flags, target=None), workspace.archive)
    launch = launch_of(latest.run, latest.location)
    target = launch.location["target"] if launch.is_known else workspace.location.target
    return replace(latest, location=replace(latest.location, target=target))


def _account_for(job: Job, latest: Invocation) -> None:
    stored = job.aftermaths.find(job.name, latest.location.target or "")
    # The store may be newer than the run, as after a damaged one was moved away.
    if is_news(stored, latest) or (stored is None and latest.job == job.name):
        earlier = stored or nothing_owed(latest.location.target)
    elif stored and latest.job == job.name and _is_unreported(stored, latest):
        earlier = replace(stored, killed=False)
    else:
        return
    SECRETS.learn(latest.location.vars)
    incidents = report_on(job.workspace, latest).incidents
    job.remember(after_run(earlier, latest, incidents, diagnosed_late=True))


def _is_unreported(stored: Aftermath, latest: Invocation) -> bool:
    """Whether it is the run that was killed with its harness. Its log says how far it got."""
    launch = stored.launch
    if launch is None or not stored.killed or stored.as_of != launch.started_at:
        return False
    is_same = launch_of(latest.run, latest.location).selection == launch.selection
    began = latest.run.started_at
    return is_same and bool(latest.run.results and began and began >= launch.started_at)
