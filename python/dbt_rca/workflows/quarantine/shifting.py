"""Makes a hold or a release count, and leaves the job owing the repair that goes with it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from dbt_rca.domain.aftermath import Aftermath, Launch
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.holds import Shift, sources_at
from dbt_rca.domain.locks import DEFAULT_JOB, LockState
from dbt_rca.domain.project import Project
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.run import Location, Run, Status
from dbt_rca.quarantine.ledgers import active_ledgers, save, tidy
from dbt_rca.quarantine.preview import Change
from dbt_rca.recovery.launch import launch_of
from dbt_rca.recovery.ledger import after_shift
from dbt_rca.recovery.nodes import buildable
from dbt_rca.state.holds import HeldTarget
from dbt_rca.state.locks import Blocked
from dbt_rca.trace.holds import read_ledger
from dbt_rca.warehouse.connection import EngineError
from dbt_rca.warehouse.writer import Writer
from dbt_rca.workflows.catching_up import current_aftermath, latest_invocation
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.locking import holding, judge_crash
from dbt_rca.workflows.state import project_name
from dbt_rca.workflows.workspace import Workspace


def jobs_here(workspace: Workspace, name: str | None) -> list[Job]:
    """On the target that dbt resolves here. The first is the one that `resume` would take."""
    asked = Job.open(workspace, name)
    if workspace.flags.at not in (None, asked.target.place):
        raise RcaError(f"--at names {workspace.flags.at}, but here the target is {asked.target}.")
    with suppress(RcaError):  # There may have been no run yet.
        current_aftermath(asked)
    names = sorted({job for job, _ in asked.aftermaths.known()} - {DEFAULT_JOB})
    others = [] if name else [asked.on(asked.target, one) for one in names]
    return sorted([asked, *others], key=lambda job: not job.aftermath().has_failed)


def location_for(job: Job) -> Location:
    """With the vars of the last run here, which the project may not parse without."""
    location = job.workspace.location
    with suppress(RcaError):
        latest = latest_invocation(job.workspace)
        if job.workspace.target_of_run(latest).may_be(job.target):
            inheriting = replace(location, vars={**latest.location.vars, **location.vars})
            return inheriting if job.workspace.target(inheriting) == job.target else location
    return location


def resume_line(job: Job) -> str:
    is_kept = job.locks.find(job.name) is not None
    return job.command("resume", *("--unlock", "--reason", "what you fixed") * is_kept)


def refuse_while_running(job: Job) -> None:
    judge_crash(job)
    if (lock := job.locks.find(job.name)) and lock.state is LockState.RUNNING:
        raise job.refusal(lock)


def shift(job: Job, project: Project, changes: Sequence[Change]) -> None:
    """The debt is noted first: one without its change costs a resume that finds nothing to do."""
    location = location_for(job)
    with _alone(job), closing(Writer(location)) as writer:
        earlier = job.aftermath()
        try:
            for change in changes:
                stored = read_ledger(writer, change.before.relation)
                if (stored.rules if stored else ()) != change.before.rules:
                    raise RcaError("The holds were changed meanwhile. Nothing was done.")
            shifts = [one for change in changes for one in shifts_of(project, change)]
            job.remember(after_shift(earlier, _launch(job, location), shifts))
            _marker(job).note(has_holds=True)
            for change in changes:
                save(writer, change.after)
            _marker(job).note(has_holds=bool(active_ledgers(writer)))
        except (EngineError, ReadError) as error:
            raise RcaError(f"The warehouse refused the change. {error}") from None


def take_back(job: Job, earlier: Aftermath, changes: Sequence[Change]) -> None:
    """A hold that no table has seen yet."""
    with _alone(job), closing(Writer(location_for(job))) as writer:
        for change in changes:
            save(writer, change.before)
            if not change.before.active:
                tidy(writer, change.before)
        job.remember(earlier)
        _marker(job).note(has_holds=bool(active_ledgers(writer)))


def tidy_after(writer: Writer, project: Project, shifts: Sequence[Shift]) -> None:
    """For a resume that has rebuilt every view on the released sources."""
    with closing(writer), suppress(RcaError, ReadError):
        for one in {one.source for one in shifts if one.is_release} & project.nodes.keys():
            ledger = read_ledger(writer, project.nodes[one].relation)
            if ledger and not ledger.active:
                tidy(writer, ledger)


@contextmanager
def _alone(job: Job) -> Iterator[None]:
    """A kept lock or a pause stops the job anyway, and is no reason to refuse its mend."""
    refuse_while_running(job)
    try:
        job.locks.require_free(job.name, unlocking=False)
    except Blocked:
        yield
        return
    with holding(job, ["test"], "soft") as hold:
        yield
        hold.release()


def _marker(job: Job) -> HeldTarget:
    return HeldTarget(job.store, project_name(job.workspace), job.target)


def _launch(job: Job, location: Location) -> Launch:
    argv = ("build", *(("--target", job.target.name) if job.workspace.flags.target else ()))
    return launch_of(Run(status=Status.PASSED, argv=argv, started_at=datetime.now(UTC)), location)


def shifts_of(project: Project, change: Change) -> Iterator[Shift]:
    """Rules that were written but had no effect, for want of the macro, count as new."""
    before, after = ([rule.token for rule in one.active] for one in (change.before, change.after))
    for source in sources_at(project, change.before.relation):
        yield Shift(
            source=source.id,
            before=() if before == after else tuple(before),
            is_release=len(after) < len(before),
            pending=frozenset(buildable(project, project.descendants(source.id))),
        )
