"""Locks and pauses, and the trail of who changed them."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from dbt_rca.domain.wording import utc

DEFAULT_JOB = "default"


class LockKind(StrEnum):
    SOFT = "soft"
    """Released on failure, so that the next run tries again."""
    HARD = "hard"
    """Stays after a failure or a crash, until a person removes it."""
    AUTO = "auto"
    """Stays only when what failed is not safe to restart."""


class LockState(StrEnum):
    RUNNING = "running"
    CRASHED = "crashed"
    """Its holder died without releasing it."""
    KEPT = "kept"
    """The run failed, and left the lock for a person to remove."""


class Lock(Struct, frozen=True, kw_only=True):
    job: str
    kind: LockKind
    state: LockState
    owner: str
    host: str
    pid: int
    invocation: str
    """The id that dbt-rca gave to the command that took the lock."""
    argv: tuple[str, ...] = ()
    """The arguments after `dbt`, with secrets masked."""
    taken_at: datetime
    heartbeat_at: datetime
    reason: str | None = None
    """Why it was kept."""

    @property
    def is_reclaimable(self) -> bool:
        return self.state is LockState.CRASHED and self.kind is LockKind.SOFT

    @property
    def holder(self) -> str:
        return f"{self.owner} on {self.host} (process {self.pid}) since {utc(self.taken_at)}"

    @property
    def summary(self) -> str:
        """One sentence on what the lock means for the job."""
        if self.state is LockState.RUNNING:
            return f"Job {self.job} is running: its {self.kind} lock is held by {self.holder}."
        if self.is_reclaimable:
            died = f"Job {self.job} crashed, and left its soft lock, held by {self.holder}"
            return f"{died}. The next run or resume reclaims it."
        why = self.reason or "its holder died"
        return f"Job {self.job} has kept its {self.kind} lock, held by {self.holder}: {why}."


class Pause(Struct, frozen=True, kw_only=True):
    job: str
    owner: str
    host: str
    since: datetime
    reason: str | None = None

    @property
    def summary(self) -> str:
        why = f": {self.reason}" if self.reason else ""
        return f"Job {self.job} was paused by {self.owner} at {utc(self.since)}{why}."


class AuditEntry(Struct, frozen=True, kw_only=True):
    at: datetime
    job: str
    action: str
    """One of took, released, kept, reclaimed, unlocked, forced, paused, enabled."""
    owner: str
    host: str
    reason: str | None = None


class LockListing(Struct, frozen=True, kw_only=True):
    schema_version: Literal[1] = 1
    locks: tuple[Lock, ...] = ()
    pauses: tuple[Pause, ...] = ()
    audit: tuple[AuditEntry, ...] = ()
    """The latest changes, newest first."""
