"""`locks`, `unlock`, `pause` and `enable`."""

from collections.abc import Callable, Sequence

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.locate import with_variables
from dbt_rca.dbt_io.profile import require_target
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.locks import Lock, LockListing, LockState, Pause
from dbt_rca.domain.targets import Target
from dbt_rca.domain.wording import listed
from dbt_rca.report.page import Page, Paragraph, Section
from dbt_rca.report.pages.locks import locks_page
from dbt_rca.workflows.choosing import candidates, choices
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.state import require_name
from dbt_rca.workflows.workspace import Workspace

Obstacles = Callable[[LockListing], Sequence[Lock | Pause]]


def list_locks(workspace: Workspace, job: str | None = None) -> Page:
    """Of every job and target, unless a flag names one."""
    opened = _open(workspace, job)
    chosen = Target(workspace.flags.target or "", workspace.flags.at or "")
    return locks_page(opened.on(chosen).locks.listing(job and opened.name))


def unlock(workspace: Workspace, job: str | None, reason: str, *, force: bool = False) -> Page:
    reason, asked = checked_reason(reason), _open(workspace, job)
    again = ("unlock", "--reason", reason, *["--force"] * force)
    held = _stopped(asked, lambda listing: listing.locks, "locked", again)
    lock = held.locks.unlock(held.name, reason, force=force, unnamed=_is_unnamed(asked))
    if lock is None:
        return _done(asked, f"{_subject(asked)} is not locked.")
    removed = f"Removed the {lock.kind} lock of job {lock.job}{_on(held)}, held by {lock.holder}."
    rest = _rest(held, lambda listing: listing.locks, again)
    if lock.state is LockState.RUNNING and not rest:
        return _done(held, f"{removed} That run stops dbt within seconds.")
    return _done(held, f"{removed} See what the failure left with `{held.command('plan')}`.{rest}")


def pause(workspace: Workspace, job: str | None, reason: str | None = None) -> Page:
    asked = _open(workspace, job)
    known = asked.aftermaths.known()
    targets = [target for name, target in known if name == asked.name]
    chosen = _to_pause(asked, targets, ("pause", *(("--reason", reason) if reason else ())))
    paused = chosen.locks.pause(chosen.name, SECRETS.scrub(reason))
    if known and not targets:
        others = listed(sorted({name for name, _ in known}))
        workspace.terminal.warn(
            f"Job {asked.name} has never run. This pause does not stop {others}."
        )
    elif free := [str(target) for target in targets if not target.may_be(chosen.target)]:
        workspace.terminal.warn(f"This pause does not stop the job on target {listed(free, 3)}.")
    lock = chosen.locks.find(chosen.name)
    going_on = " The run under way goes on." if lock and lock.state is LockState.RUNNING else ""
    return _done(chosen, f"{paused.summary}{going_on} To undo that: {chosen.command('enable')}")


def enable(workspace: Workspace, job: str | None, reason: str | None = None) -> Page:
    asked = _open(workspace, job)
    held = _stopped(asked, lambda listing: listing.pauses, "paused", ("enable",))
    if not held.locks.enable(held.name, SECRETS.scrub(reason), unnamed=_is_unnamed(asked)):
        return _done(asked, f"{_subject(asked)} is not paused.")
    lock, rest = held.locks.find(held.name), _rest(held, lambda each: each.pauses, ("enable",))
    return _done(held, f"{_subject(held)} is enabled.{f' {lock.summary}' if lock else ''}{rest}")


def checked_reason(reason: str | None) -> str:
    if not reason or not reason.strip():
        raise RcaError("Say why the lock can go, with --reason TEXT. The audit trail keeps it.")
    return SECRETS.scrub(reason.strip())


def _open(workspace: Workspace, job: str | None) -> Job:
    require_name(workspace)
    return Job.open(workspace, job)


def _meant(asked: Job) -> list[Job]:
    """These commands reach no warehouse, so --at may name one that is out of reach from here."""
    if place := asked.workspace.flags.at:
        return [asked.on(Target(asked.target.name, place))]
    return candidates(asked)


def _stopped(asked: Job, obstacles: Obstacles, state: str, again: Sequence[str]) -> Job:
    """The job on the target whose lock or pause is meant. Raises if there are only others."""
    found = [(job, obstacles(job.locks.listing(job.name))) for job in _meant(asked)]
    # One that stops every target is first of all that of the target which it was made for.
    found.sort(key=lambda pair: not any(one.target == pair[0].target.name for one in pair[1]))
    for job, its in found:
        if len({one.on for one in its if one.place}) > 1:
            several = choices((asked.on(one.on) for one in its), *again)
            raise RcaError(f"Job {job.name} is {state} in several places. Choose one:{several}")
        if its:
            return job
    anywhere = obstacles(asked.on(Target()).locks.listing())
    others = [one for one in anywhere if one.job != asked.name or not one.stops_every_target]
    if not others or any(one.job == asked.name and not one.target for one in anywhere):
        return asked
    jobs = (asked.on(one.on, one.job) for one in sorted(others, key=lambda o: o.job != asked.name))
    raise RcaError(
        f"{_subject(asked)} is not {state}. Pass --job or --target for one that is:"
        f"{choices(jobs, *again)}"
    )


def _to_pause(asked: Job, targets: Sequence[Target], again: Sequence[str]) -> Job:
    """A pause on a target where the job never runs would only seem to stop it."""
    meant = _meant(asked)
    for job in meant:
        if any(target.may_be(job.target) for target in targets):
            return job
    job = meant[0]
    require_target(job.workspace.location)
    likely = [one for one in targets if _is_unnamed(asked) or job.target.is_twin_of(one)]
    if likely and not asked.workspace.flags.at:
        raise RcaError(
            f"Job {job.name} has never run on target {job.target}, so nothing was paused."
            f" Choose its target:{choices([*map(asked.on, likely), job], *again)}"
        )
    return job


def _is_unnamed(job: Job) -> bool:
    return with_variables(job.workspace.flags, job.workspace.location).target is None


def _rest(job: Job, obstacles: Obstacles, again: Sequence[str]) -> str:
    for one in obstacles(job.on(Target()).locks.listing(job.name)):
        if one.stops_every_target:
            whole = f" To end it: {job.on(one.on).command(*again)}" if one.target else ""
            return f" An earlier release stored it, so it still stops the other targets.{whole}"
    return ""


def _on(job: Job) -> str:
    return f" on target {job.target.name}" if job.target.name else ""


def _subject(job: Job) -> str:
    return f"Job {job.name}{_on(job)}"


def _done(job: Job, sentence: str) -> Page:
    said = Section(blocks=(Paragraph(sentence),))
    return Page(title=f"Job {job.name}", sections=(said,), data=job.locks.listing(job.name))
