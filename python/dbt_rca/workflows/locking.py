"""Holds a job's lock around a run of dbt, and decides what becomes of it."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.locks import Lock, LockKind, LockState
from dbt_rca.domain.wording import listed
from dbt_rca.recovery.restart import crash_risks, restart_risks
from dbt_rca.state.heartbeat import heartbeat
from dbt_rca.state.locks import Blocked
from dbt_rca.state.store import StateError
from dbt_rca.workflows.jobs import Job
from dbt_rca.workflows.overlap import answering, refuse_overlap

_CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD", "CODEBUILD_BUILD_ID")


@dataclass
class Hold:
    job: Job
    lock: Lock
    lost: threading.Event
    """Set when the lock was forced away, or its heartbeat cannot reach the store."""
    is_settled: bool = False
    kept: Lock | None = None

    def release(self) -> None:
        self.is_settled = True
        self.job.locks.release(self.lock)

    def fail(self, what: str, risks: Sequence[str]) -> str:
        """Keeps or releases the lock, as its kind asks. Returns a sentence that says which."""
        kind = self.lock.kind
        if kind is LockKind.SOFT or (kind is LockKind.AUTO and not risks):
            self.release()
            why = "what failed is safe to restart" if kind is LockKind.AUTO else "it is soft"
            return f"The lock was released, because {why}. The next run will try again."
        self.is_settled = True
        reason = what if kind is LockKind.HARD else f"{what}, and {listed(risks, 3)}"
        self.kept = self.job.locks.keep(self.lock, reason)
        if self.kept is None:
            return "The lock had been removed by then."
        unlock = self.job.command("unlock", "--reason", "what you fixed")
        return f"The {kind} lock was kept: {reason}. The job will not run until `{unlock}`."


@contextmanager
def holding(
    job: Job, argv: Sequence[str], kind: str | None, unlock_reason: str | None = None
) -> Iterator[Hold]:
    """Leaving the block without `release` or `fail` counts as a failure."""
    workspace = job.workspace
    on_ci = any(
        os.environ.get(name, "").lower() not in ("", "0", "false") for name in _CI_VARIABLES
    )
    if on_ci and job.store.is_local:
        workspace.terminal.warn(
            "This looks like a CI runner, where local state protects nothing: no other run sees"
            " its lock. Set DBT_RCA_STATE_URL to a Postgres database."
        )
    judge_crash(job)
    chosen = _kind(kind or workspace.settings.lock)
    locks = job.locks
    try:
        lock, earlier = locks.take(job.name, chosen, SECRETS.scrub(argv), unlock_reason)
    except Blocked as blocked:
        raise job.refusal(blocked.obstacle) from None
    with (
        heartbeat(lambda: locks.beat(lock)) as lost,
        _sigterm_as_interrupt(),
        answering(job, lock, argv),
    ):
        hold = Hold(job, lock, lost)
        try:
            refuse_overlap(job, lock, argv, earlier)
        except BaseException:
            if unlock_reason is None:
                hold.release()
            else:
                hold.fail("the resume could not start", ["the failure is not mended yet"])
            raise
        try:
            yield hold
        finally:
            if not hold.is_settled:
                with suppress(StateError):
                    hold.fail("the run was stopped", ["what it wrote is not known"])


def refuse_early(job: Job, *, unlocking: bool) -> None:
    """So that nobody waits for a plan, and agrees to it, only to be refused."""
    judge_crash(job)
    try:
        job.locks.require_free(job.name, unlocking=unlocking)
    except Blocked as blocked:
        raise job.refusal(blocked.obstacle) from None


def judge_crash(job: Job) -> None:
    """An `auto` lock whose holder died is judged by whoever comes next."""
    lock = job.locks.find(job.name)
    if lock is None or (lock.kind, lock.state) != (LockKind.AUTO, LockState.CRASHED):
        return
    try:
        risks = _risks_of_crash(job, lock)
    except RcaError:
        risks = ["what it wrote is not known"]
    if risks:
        job.locks.keep(lock, f"its holder died, and {listed(risks, 3)}")
    else:
        job.locks.release(lock, "reclaimed", f"{lock.holder} had died, and is safe to restart")


def _risks_of_crash(job: Job, lock: Lock) -> list[str]:
    with suppress(RcaError):  # On another machine, there is no trace of the run.
        crashed = job.workspace.latest(job.name)
        is_same = job.workspace.target_of_run(crashed).may_be(lock.on)
        if (
            is_same
            and crashed.run.argv == lock.argv
            and crashed.run.results
            and crashed.project.nodes
        ):
            return restart_risks(crashed.project, crashed.run)
    return crash_risks(job.workspace.project(), lock.argv)


def _kind(name: str) -> LockKind:
    try:
        return LockKind(name.lower())
    except ValueError:
        raise RcaError(f"A lock is soft, hard or auto, not {name}.") from None


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """So that a scheduler's stop also cancels the running statement and settles the lock."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
