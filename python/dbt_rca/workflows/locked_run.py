"""A run of dbt under its job's lock, remembered so that it can be resumed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event

from msgspec.structs import replace

from dbt_rca.dbt_io.process import find_dbt
from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.footprints import Footprint
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.locks import LockKind
from dbt_rca.domain.plan import Plan
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Outcome, Status
from dbt_rca.domain.wording import listed
from dbt_rca.recovery.ledger import after_run, if_killed
from dbt_rca.recovery.restart import crash_risks, restart_risks
from dbt_rca.state.store import StateError
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.locking import Hold, holding
from dbt_rca.workflows.sketching import plan_from_artifacts
from dbt_rca.workflows.workspace import Workspace


@dataclass(frozen=True)
class Settled:
    sentence: str | None = None
    """What became of the lock, unless the run simply passed."""
    plan: Plan | None = None


@dataclass(frozen=True)
class LockedRun:
    _hold: Hold
    earlier: Aftermath
    _was_asked_for: bool
    """Someone who chose neither a job nor a lock need not hear that it was released."""

    @property
    def job(self) -> str:
        return self._hold.job.name

    @property
    def lost(self) -> Event:
        return self._hold.lost

    def settle(
        self, invocation: Invocation, report: Report, footprint: Footprint | None
    ) -> Settled:
        job = self._hold.job
        aftermath = after_run(self.earlier, invocation, report.incidents, footprint)
        try:
            # Without the lock, a later run may be under way, and the record is that run's.
            if not (self.lost.is_set() and self._was_succeeded()):
                job.remember(aftermath)
            sentence = self._settle_lock(invocation, report)
        except StateError as error:
            return Settled(f"The lock could not be settled, and counts as crashed. {error}")
        plan = plan_from_artifacts(job.name, invocation, aftermath)
        with suppress(StateError):
            plan = plan and job.addressed(plan, invocation.location)
        return Settled(sentence, plan and replace(plan, lock=self._hold.kept))

    def _was_succeeded(self) -> bool:
        current = self._hold.job.locks.find(self.job)
        return current is not None and current.invocation != self._hold.lock.invocation

    def _settle_lock(self, invocation: Invocation, report: Report) -> str | None:
        run, project = invocation.run, invocation.project
        if not report.status.exit_code:
            self._hold.release()
            return None
        risks = restart_risks(project, run, report.incidents)
        was_stopped = invocation.signalled or self.lost.is_set()
        if was_stopped and not run.results:
            risks = crash_risks(project, run.argv or ())
        broken = (one for one in run.results if one.outcome in (Outcome.FAILED, Outcome.ERRORED))
        names = listed((project.label(result.node) for result in broken), 3)
        is_whole = names and run.status is Status.FAILED
        sentence = self._hold.fail(f"{names} failed" if is_whole else "the run did not end", risks)
        if self.lost.is_set() and not self._hold.kept:
            return "dbt was stopped, because this run lost its lock."
        return sentence if self._hold.kept or self._was_asked_for else None


@contextmanager
def locked(
    workspace: Workspace, argv: Sequence[str], *, job: str | None = None, kind: str | None = None
) -> Iterator[LockedRun]:
    """Raises `Refused` if a lock or a pause is in the way, and `StateError` without a store."""
    find_dbt()  # A machine that cannot run dbt must not leave a hard lock for the others.
    its_job = Job.open(workspace, job)
    with holding(its_job, argv, kind) as hold:
        earlier = its_job.aftermath()
        its_job.remember(if_killed(earlier, argv, workspace.location))
        yield LockedRun(hold, earlier, bool(job or kind) or hold.lock.kind is not LockKind.SOFT)
