"""Which job and target a command means. It never acts on a target that it was not sent to."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace as with_fields
from datetime import UTC, datetime

from msgspec.structs import replace

from dbt_rca.config.durations import duration
from dbt_rca.dbt_io.locate import locate_run, with_variables
from dbt_rca.dbt_io.profile import require_target
from dbt_rca.domain.aftermath import Aftermath, Launch
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.locks import DEFAULT_JOB
from dbt_rca.domain.run import Location
from dbt_rca.domain.targets import Target
from dbt_rca.domain.wording import listed
from dbt_rca.recovery.ledger import is_news
from dbt_rca.workflows.catching_up import latest_invocation
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.workspace import Workspace

_MOST_CHOICES = 5

Record = tuple[str, Target, Aftermath]


def candidates(job: Job) -> list[Job]:
    """On the target that dbt resolves here, then on that of the job's last run in this folder.

    Flags and variables apply to both. So the second differs only in what they leave open.
    """
    workspace, place = job.workspace, job.workspace.flags.at
    found = {job.target: job}
    for location in _earlier_locations(job):
        target = workspace.target(location)
        if target not in found:
            found[target] = Job(job.name, _sent_to(workspace, location), job.store, target)
    return [one for target, one in found.items() if place in (None, target.place)]


def choices(jobs: Iterable[Job], command: str, *arguments: str) -> str:
    """A line for each, to end an error with."""
    lines = dict.fromkeys(f"\n  {job.command(command, *arguments)}" for job in jobs)
    return "".join(list(lines)[:_MOST_CHOICES])


def find_job(workspace: Workspace, name: str | None, command: str = "plan") -> Job:
    """The one to resume. Unnamed, it is the default job, unless only another one has failed."""
    asked = Job.open(workspace, name)
    records, unrecorded = asked.aftermaths.everywhere(), _unrecorded(asked)
    failures = [(job, target) for job, target, one in records if one.has_failed]
    failures = [(job, target) for job, target in failures if name is None or job == asked.name]
    if unrecorded and unrecorded[1]:
        failures.insert(0, (asked.name, unrecorded[0]))
    own = candidates(asked)
    reachable = {
        job: [one for one in ones if _is_among(one, failures)]
        for job in dict.fromkeys(job for job, _ in failures)
        for ones in [own if job == asked.name else candidates(asked.on(asked.target, job))]
    }
    failed = sorted(job for job, ones in reachable.items() if ones)
    ran_plain = unrecorded and any(unrecorded[0].may_be(one.target) for one in own)
    if len(failed) > 1 and DEFAULT_JOB not in failed and not ran_plain:
        raise RcaError(f"The jobs {listed(failed)} have failed. Choose one with --job.")
    if failed and (asked.name in failed or not ran_plain):
        return _only(reachable[asked.name if asked.name in failed else failed[0]], command)
    if not own:
        raise RcaError(
            f"--at names {workspace.flags.at}, but here the target is {asked.target}."
            " Nothing was done. Use the profile and the variables that the run had."
        )
    for job in own:
        is_locked = (lock := job.locks.find(job.name)) and lock.on == job.target
        if is_locked or job.aftermath().launch or _takes_over(job, records):
            return job
    _refuse_if_elsewhere(asked, failures, records, command)
    has_run = [one for one in own if one.aftermaths.find(one.name, one.target.name)]
    return has_run[0] if has_run else own[-1]


def resumed_location(job: Job, launch: Launch) -> Location:
    """The failed run's, or this one's profile if the run's no longer leads to the job's target."""
    flags, here = replace(job.workspace.flags, target=job.target.name), job.workspace.location
    location = locate_run(flags, launch.location)
    if job.workspace.target(location) == job.target:
        return location
    return replace(location, profiles_dir=here.profiles_dir, profile=here.profile)


def require_same_target(job: Job, location: Location) -> None:
    """The failed run's own vars and profile come in last, and may lead elsewhere."""
    if not (target := job.workspace.target(location)).may_be(job.target):
        raise RcaError(
            f"Job {job.name} failed on target {job.target}, but with its flags and today's"
            f" variables dbt would go to {target}. Nothing was done."
        )


def _is_among(job: Job, failures: list[tuple[str, Target]]) -> bool:
    return (job.name, job.target) in failures or (job.name, Target(job.target.name)) in failures


def _only(jobs: list[Job], command: str) -> Job:
    if len(jobs) > 1:
        targets = listed(str(job.target) for job in jobs)
        raise RcaError(
            f"Job {jobs[0].name} has failed on the targets {targets}. Nothing was done."
            f" Choose one:{choices(jobs, command)}"
        )
    return jobs[0]


def _refuse_if_elsewhere(
    asked: Job, failures: list[tuple[str, Target]], records: list[Record], command: str
) -> None:
    """A failure that this target's own later runs have nothing to do with is only mentioned."""
    here, stored = asked.target, {(job, target): one for job, target, one in records}
    ran_at = max((one.as_of for _, target, one in records if target == here), default=None)
    forgotten = datetime.now(UTC) - duration(asked.workspace.settings.history.retention)

    def is_pressing(job: str, target: Target) -> bool:
        if (one := stored.get((job, target))) is None or ran_at is None:
            return True
        is_outdated = one.as_of < ran_at and (target.name == here.name or not one.scope)
        return one.as_of > forgotten and not is_outdated

    pressing = [asked.on(target, job) for job, target in failures if is_pressing(job, target)]
    if pressing:
        require_target(asked.workspace.location)
        targets = listed(dict.fromkeys(str(job.target) for job in pressing), 3)
        why = f"the flags, variables and profile here name target {here}, which has none"
        if not here.place:
            why = f"the profile here does not say where target {here} leads: is a variable unset?"
        raise RcaError(
            f"Nothing was done. The failure is on target {targets}, but {why}"
            f"{'.' * bool(here.place)} With the profile and the variables that the failed run had,"
            f" use:{choices(pressing, command)}"
        )
    if failures:
        targets = listed(dict.fromkeys(str(target) for _, target in failures), 3)
        asked.workspace.terminal.warn(f"An earlier failure on target {targets} is left as it is.")


def _takes_over(job: Job, records: list[Record]) -> bool:
    """This folder's last run never reached its server, and the profile has been mended since."""
    entries = (one for one in job.workspace.archive.runs() if one.job == job.name and one.launch)
    launch = next((one.launch for one in entries), None)
    then = job.workspace.as_stored(launch.target) if launch and launch.target else None
    for name, target, one in records:
        is_unstarted = one.has_failed and not (one.scope or one.killed)
        if (name, target) == (job.name, then) and is_unstarted and job.target.is_twin_of(target):
            job.aftermaths.move_here(name, target)
            return True
    return False


def _unrecorded(job: Job) -> tuple[Target, bool] | None:
    """The target of a run of plain dbt that no job has accounted for, and whether it failed."""
    latest = latest_invocation(job.workspace)
    target = job.workspace.target_of_run(latest)
    if is_news(job.on(target).aftermaths.find(job.name, target.name), latest):
        records = (one for _, its, one in job.aftermaths.everywhere() if its.may_be(target))
        if job.name != DEFAULT_JOB or is_news(next(records, None), latest):
            return target, bool(latest.run.status.exit_code)
    return None


def _earlier_locations(job: Job) -> Iterator[Location]:
    workspace = job.workspace
    flags = with_variables(workspace.flags, workspace.location)
    if flags.at:  # It names the place, so the profile and the vars may come from its record.
        for name, target, one in job.aftermaths.everywhere():
            if (name, target.place) == (job.name, flags.at) and one.launch:
                yield locate_run(flags, {**one.launch.location, "profiles_dir": None})
    entries = (one for one in workspace.archive.runs() if one.job == job.name)
    last = next(map(workspace.archive.location, entries), None)
    with suppress(RcaError):  # Damaged artifacts are no reason to leave a lock in place.
        latest = latest_invocation(workspace)
        if latest.job is None and latest.run.invocation_id:
            last = latest.location if last is None or job.name == DEFAULT_JOB else last
    if last:
        names = ("profiles_dir", "profile", "target", "vars")
        yield locate_run(flags, {name: getattr(last, name) for name in names})


def _sent_to(workspace: Workspace, location: Location) -> Workspace:
    is_same = location.profiles_dir == workspace.location.profiles_dir
    flags = replace(
        workspace.flags,
        profiles_dir=workspace.flags.profiles_dir if is_same else location.profiles_dir,
    )
    return with_fields(workspace, flags=flags, location=location)
