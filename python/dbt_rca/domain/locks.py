"""Locks and pauses, and the trail of who changed them."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from dbt_rca.domain.targets import Target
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


class _OnTarget(Struct, frozen=True, kw_only=True):
    job: str
    target: str = ""
    """Empty if it is not known."""
    place: str = ""
    """Where the target led, as `--at` takes it. Empty for wherever it leads."""

    @property
    def on(self) -> Target:
        return Target(self.target, self.place)


class _Obstacle(_OnTarget, frozen=True, kw_only=True):
    stops_every_target: bool = False
    """It was stored before locks and pauses had a target."""

    @property
    def _where(self) -> str:
        if self.stops_every_target:
            return " on every target"
        return f" on target {self.target}" if self.target else ""


class Lock(_Obstacle, frozen=True, kw_only=True):
    project: str = ""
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
            held = f"its {self.kind} lock is held by {self.holder}"
            return f"Job {self.job} is running{self._where}: {held}."
        if self.is_reclaimable:
            died = f"Job {self.job} crashed{self._where}, and left its soft lock"
            return f"{died}, held by {self.holder}. The next run or resume reclaims it."
        why = self.reason or "its holder died"
        kept = f"has kept its {self.kind} lock{self._where}"
        return f"Job {self.job} {kept}, held by {self.holder}: {why}."


class Pause(_Obstacle, frozen=True, kw_only=True):
    owner: str
    host: str
    since: datetime
    reason: str | None = None

    @property
    def summary(self) -> str:
        why = f": {self.reason}" if self.reason else ""
        return f"Job {self.job} was paused{self._where} by {self.owner} at {utc(self.since)}{why}."


class AuditEntry(_OnTarget, frozen=True, kw_only=True):
    at: datetime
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
