"""`locks`, `unlock`, `pause` and `enable`."""

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.locks import LockState
from dbt_rca.domain.wording import listed
from dbt_rca.report.page import Page, Paragraph, Section
from dbt_rca.report.pages.locks import locks_page
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.state import require_name
from dbt_rca.workflows.workspace import Workspace


def list_locks(workspace: Workspace, job: str | None = None) -> Page:
    """Of every job, unless one is named."""
    opened = _open(workspace, job)
    return locks_page(opened.locks.listing(job and opened.name))


def unlock(workspace: Workspace, job: str | None, reason: str, *, force: bool = False) -> Page:
    opened = _open(workspace, job)
    lock = opened.locks.unlock(opened.name, checked_reason(reason), force=force)
    if lock is None:
        if others := [other.job for other in opened.locks.listing().locks]:
            raise RcaError(f"Job {opened.name} is not locked. Pass --job for {listed(others)}.")
        return _done(opened, f"Job {opened.name} is not locked.")
    removed = f"Removed the {lock.kind} lock of job {lock.job}, held by {lock.holder}."
    if lock.state is LockState.RUNNING:
        return _done(opened, f"{removed} That run stops dbt within seconds.")
    return _done(
        opened, f"{removed} See what the failure left with `{rca_command('plan', lock.job)}`."
    )


def pause(workspace: Workspace, job: str | None, reason: str | None = None) -> Page:
    opened = _open(workspace, job)
    paused = opened.locks.pause(opened.name, SECRETS.scrub(reason))
    known = sorted({name for name, _ in opened.aftermaths.all()})
    if known and opened.name not in known:
        workspace.terminal.warn(
            f"Job {opened.name} has never run. This pause does not stop {listed(known)}."
        )
    lock = opened.locks.find(opened.name)
    going_on = " The run under way goes on." if lock and lock.state is LockState.RUNNING else ""
    return _done(
        opened, f"{paused.summary}{going_on} To undo that: {rca_command('enable', opened.name)}"
    )


def enable(workspace: Workspace, job: str | None, reason: str | None = None) -> Page:
    opened = _open(workspace, job)
    if not opened.locks.enable(opened.name, SECRETS.scrub(reason)):
        if others := [other.job for other in opened.locks.listing().pauses]:
            raise RcaError(f"Job {opened.name} is not paused. Pass --job for {listed(others)}.")
        return _done(opened, f"Job {opened.name} is not paused.")
    lock = opened.locks.find(opened.name)
    return _done(opened, f"Job {opened.name} is enabled." + (f" {lock.summary}" if lock else ""))


def checked_reason(reason: str | None) -> str:
    if not reason or not reason.strip():
        raise RcaError("Say why the lock can go, with --reason TEXT. The audit trail keeps it.")
    return SECRETS.scrub(reason.strip())


def _open(workspace: Workspace, job: str | None) -> Job:
    require_name(workspace)
    return Job.open(workspace, job)


def _done(job: Job, sentence: str) -> Page:
    said = Section(blocks=(Paragraph(sentence),))
    return Page(title=f"Job {job.name}", sections=(said,), data=job.locks.listing(job.name))
