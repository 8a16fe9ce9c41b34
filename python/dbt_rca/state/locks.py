"""The locks and pauses of one project's jobs. Each change is atomic, and is audited."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from types import SimpleNamespace
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.errors import Refused
from dbt_rca.domain.locks import AuditEntry, Lock, LockKind, LockListing, LockState, Pause
from dbt_rca.state import holder
from dbt_rca.state.store import Store, now
from dbt_rca.state.tables.locks import audit, locks, pauses

T = TypeVar("T")


class Locks:
    def __init__(self, store: Store, project: str) -> None:
        self._store = store
        self._project = project

    def take(
        self, job: str, kind: LockKind, argv: Sequence[str], unlock_reason: str | None = None
    ) -> tuple[Lock, list[Lock]]:
        """The new lock, and those of the other jobs that were running before it.

        With `unlock_reason`, it replaces a lock that was kept, and leaves no gap in between.
        """
        with self._store.write() as connection:
            for pause in self._records(connection, pauses, Pause, job):
                raise refusal(pause)
            for held in self._locks(connection, job):
                if held.is_reclaimable:
                    self._remove(connection, held, "reclaimed", f"{held.holder} had died")
                elif held.state is not LockState.RUNNING and unlock_reason:
                    self._remove(connection, held, "unlocked", unlock_reason)
                else:
                    raise refusal(held)
            running = [lock for lock in self._locks(connection) if lock.state is LockState.RUNNING]
            moment = now(connection)
            row = {"kind": kind.value, "invocation": str(uuid.uuid4()), "argv": list(argv)}
            times = {"taken_at": moment, "heartbeat_at": moment}
            self._insert(connection, locks, job, **row, **times, **holder.process())
            self._audit(connection, job, "took", f"{kind} lock")
            return self._locks(connection, job)[0], running

    def beat(self, lock: Lock) -> bool:
        """Whether the lock is still its holder's."""
        with self._store.write() as connection:
            update = locks.update().where(_is(lock), locks.c.kept_because.is_(None))
            return connection.execute(update.values(heartbeat_at=now(connection))).rowcount == 1

    def release(self, lock: Lock, action: str = "released", reason: str | None = None) -> None:
        with self._store.write() as connection:
            self._remove(connection, lock, action, reason)

    def keep(self, lock: Lock, reason: str) -> Lock | None:
        """The lock as it now stands, or None if it had been taken away."""
        with self._store.write() as connection:
            update = locks.update().where(_is(lock)).values(kept_because=reason)
            if not connection.execute(update).rowcount:
                return None
            self._audit(connection, lock.job, "kept", reason)
            return self._locks(connection, lock.job)[0]

    def unlock(self, job: str, reason: str, *, force: bool = False) -> Lock | None:
        """The lock that was removed, if there was one."""
        with self._store.write() as connection:
            for lock in self._locks(connection, job):
                is_live = lock.state is LockState.RUNNING
                if is_live and not force:
                    raise Refused(f"{lock.summary} Add --force to remove it and stop that run.")
                self._remove(connection, lock, "forced" if is_live else "unlocked", reason)
                return lock
            return None

    def pause(self, job: str, reason: str | None) -> Pause:
        with self._store.write() as connection:
            if not self._records(connection, pauses, Pause, job):
                self._insert(connection, pauses, job, since=now(connection), reason=reason)
                self._audit(connection, job, "paused", reason)
            return self._records(connection, pauses, Pause, job)[0]

    def enable(self, job: str, reason: str | None) -> bool:
        """Whether the job was paused."""
        with self._store.write() as connection:
            if not connection.execute(pauses.delete().where(self._of(pauses, job))).rowcount:
                return False
            self._audit(connection, job, "enabled", reason)
            return True

    def find(self, job: str) -> Lock | None:
        with self._store.read() as connection:
            return next(iter(self._locks(connection, job)), None)

    def listing(self, job: str | None = None, entries: int = 20) -> LockListing:
        latest = audit.select().where(self._of(audit, job)).order_by(audit.c.id.desc())
        with self._store.read() as connection:
            trail = connection.execute(latest.limit(entries))
            return LockListing(
                audit=tuple(_record(row, AuditEntry) for row in trail),
                locks=tuple(self._locks(connection, job)),
                pauses=tuple(self._records(connection, pauses, Pause, job)),
            )

    def _locks(self, connection: sa.Connection, job: str | None = None) -> list[Lock]:
        moment = now(connection)
        rows = connection.execute(locks.select().where(self._of(locks, job)).order_by(locks.c.job))
        return [_record(r, Lock, state=_state(r, moment), reason=r.kept_because) for r in rows]

    def _records(
        self, connection: sa.Connection, table: sa.Table, record: type[T], job: str | None
    ) -> list[T]:
        rows = connection.execute(table.select().where(self._of(table, job)).order_by(table.c.job))
        return [_record(row, record) for row in rows]

    def _remove(
        self, connection: sa.Connection, lock: Lock, action: str, reason: str | None
    ) -> None:
        if connection.execute(locks.delete().where(_is(lock))).rowcount:
            self._audit(connection, lock.job, action, reason)

    def _audit(self, connection: sa.Connection, job: str, action: str, reason: str | None) -> None:
        self._insert(connection, audit, job, at=now(connection), action=action, reason=reason)

    def _insert(self, connection: sa.Connection, table: sa.Table, job: str, **row: object) -> None:
        who = holder.person()
        connection.execute(table.insert().values(project=self._project, job=job, **who, **row))

    def _of(self, table: sa.Table, job: str | None) -> sa.ColumnElement[bool]:
        in_project = table.c.project == self._project
        return in_project & (table.c.job == job) if job else in_project


def refusal(obstacle: Lock | Pause) -> Refused:
    summary, job = obstacle.summary, obstacle.job
    if isinstance(obstacle, Pause):
        return Refused(f"{summary} To run it again: {rca_command('enable', job)}")
    if obstacle.state is LockState.RUNNING:
        return Refused(f"{summary} Wait for that run to end.")
    reason = ("--reason", "what you fixed")
    return Refused(
        f"{summary}\nSee what to do with `{rca_command('plan', job)}`. Then run"
        f" `{rca_command('resume', job, '--unlock', *reason)}`, or only remove the lock with"
        f" `{rca_command('unlock', job, *reason)}`."
    )


def _record(row: sa.Row[Any], record: type[T], **more: object) -> T:
    return msgspec.convert(SimpleNamespace(**row._asdict(), **more), record, from_attributes=True)


def _is(lock: Lock) -> sa.ColumnElement[bool]:
    return locks.c.invocation == lock.invocation


def _state(row: sa.Row[Any], moment: datetime) -> LockState:
    if row.kept_because is not None:
        return LockState.KEPT
    is_near = row.pid_space == holder.pid_space()
    is_alive = holder.is_running(row.pid, row.process_start) if is_near else None
    if is_alive is None:
        is_alive = moment - row.heartbeat_at < holder.LEASE
    return LockState.RUNNING if is_alive else LockState.CRASHED
