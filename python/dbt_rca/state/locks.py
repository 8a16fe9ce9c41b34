"""The locks and pauses of a project's jobs on one target. Each change is atomic, and is audited."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import msgspec
import sqlalchemy as sa

from dbt_rca.domain.errors import Refused
from dbt_rca.domain.locks import AuditEntry, Lock, LockKind, LockListing, LockState, Pause
from dbt_rca.domain.targets import Target
from dbt_rca.state import holder
from dbt_rca.state.store import Store, now
from dbt_rca.state.tables.aftermaths import aftermaths
from dbt_rca.state.tables.locks import audit, locks, pauses

T = TypeVar("T")
Row = sa.Row[Any]


class Blocked(Refused):
    def __init__(self, obstacle: Lock | Pause) -> None:
        super().__init__(obstacle.summary)
        self.obstacle = obstacle


class Writes(NamedTuple):
    lock: Lock
    relations: Mapping[str, str] | None
    """What its holder has said that it writes."""
    is_awaited: bool


class Locks:
    """Without a target, those of all targets."""

    def __init__(self, store: Store, project: str, target: Target | None = None) -> None:
        self._store = store
        self._project = project
        self._target = target or Target()

    def take(
        self, job: str, kind: LockKind, argv: Sequence[str], unlock_reason: str | None = None
    ) -> tuple[Lock, list[Lock]]:
        """The new lock, and those of every project and target that were running before it.

        With `unlock_reason`, it replaces a lock that was kept, and leaves no gap in between.
        """
        with self._store.write() as connection:
            self._require_free(connection, job, unlocking=bool(unlock_reason))
            for held in self._locks(connection, job):
                if held.is_reclaimable:
                    self._remove(connection, held, "reclaimed", f"{held.holder} had died")
                else:
                    self._lift(connection, locks, held, unnamed=False)
                    self._audit(connection, job, "unlocked", unlock_reason)
            moment = now(connection)
            rows = connection.execute(locks.select().order_by(locks.c.taken_at))
            others = [_lock(row, moment) for row in rows]
            row = {"kind": kind.value, "invocation": str(uuid.uuid4()), "argv": list(argv)}
            times = {"taken_at": moment, "heartbeat_at": moment}
            self._insert(connection, locks, job, **row, **times, **holder.process())
            self._audit(connection, job, "took", f"{kind} lock")
            running = [lock for lock in others if lock.state is LockState.RUNNING]
            return self._locks(connection, job)[0], running

    def require_free(self, job: str, *, unlocking: bool) -> None:
        """Raises `Blocked` if `take` would."""
        with self._store.read() as connection:
            self._require_free(connection, job, unlocking=unlocking)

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
            return _lock(connection.execute(locks.select().where(_is(lock))).one(), now(connection))

    def unlock(
        self, job: str, reason: str, *, force: bool = False, unnamed: bool = False
    ) -> Lock | None:
        """The lock that was removed, if there was one. `unnamed`: the user chose no target."""
        with self._store.write() as connection:
            found = self._locks(connection, job, unnamed=unnamed)
            for lock in found:
                is_live = lock.state is LockState.RUNNING
                if is_live and not force:
                    raise Refused(f"{lock.summary} Add --force to remove it and stop that run.")
                self._lift(connection, locks, lock, unnamed=unnamed)
                self._audit(connection, job, "forced" if is_live else "unlocked", reason)
            return next(iter(found), None)

    def pause(self, job: str, reason: str | None) -> Pause:
        with self._store.write() as connection:
            own = pauses.select().filter_by(**self._key(job))
            if not connection.execute(own).first():
                self._insert(connection, pauses, job, since=now(connection), reason=reason)
                self._audit(connection, job, "paused", reason)
            return _record(connection.execute(own).one(), Pause)

    def enable(self, job: str, reason: str | None, *, unnamed: bool = False) -> bool:
        """Whether the job was paused."""
        with self._store.write() as connection:
            found = self._pauses(connection, job, unnamed=unnamed)
            for pause in found:
                self._lift(connection, pauses, pause, unnamed=unnamed)
                self._audit(connection, job, "enabled", reason)
            return bool(found)

    def find(self, job: str) -> Lock | None:
        with self._store.read() as connection:
            return next(iter(self._locks(connection, job)), None)

    def listing(self, job: str | None = None, entries: int = 20) -> LockListing:
        latest = audit.select().where(self._of(audit, job)).order_by(audit.c.id.desc())
        for column, value in (("target", self._target.name), ("place", self._target.place)):
            latest = latest.where(audit.c[column].in_((value, ""))) if value else latest
        with self._store.read() as connection:
            trail = connection.execute(latest.limit(entries))
            return LockListing(
                audit=tuple(_record(row, AuditEntry) for row in trail),
                locks=tuple(self._locks(connection, job)),
                pauses=tuple(self._pauses(connection, job)),
            )

    def writes_of(self, lock: Lock) -> Writes | None:
        """None once the lock is gone."""
        with self._store.read() as connection:
            row = connection.execute(locks.select().where(_is(lock))).first()
            if row is None:
                return None
            is_awaited = bool(row.is_asked) and row.writes is None
            return Writes(_lock(row, now(connection)), row.writes, is_awaited)

    def ask_for_writes(self, lock: Lock) -> None:
        with self._store.write() as connection:
            connection.execute(locks.update().where(_is(lock)).values(is_asked=True))

    def is_asked_for_writes(self, lock: Lock) -> bool:
        with self._store.read() as connection:
            query = sa.select(locks.c.is_asked).where(_is(lock), locks.c.writes.is_(None))
            return bool(connection.scalar(query))

    def tell_writes(self, lock: Lock, writes: Mapping[str, str] | None) -> None:
        with self._store.write() as connection:
            connection.execute(
                locks.update().where(_is(lock)).values(writes=writes, is_asked=False)
            )

    def _require_free(self, connection: sa.Connection, job: str, *, unlocking: bool) -> None:
        for pause in self._pauses(connection, job):
            raise Blocked(pause)
        for lock in self._locks(connection, job):
            may_go = unlocking and lock.state is not LockState.RUNNING and self._is_ours(lock)
            if not (lock.is_reclaimable or may_go):
                raise Blocked(lock)
        for obstacle in self._inherited(connection, job):
            raise Blocked(obstacle)

    def _is_ours(self, lock: Lock) -> bool:
        """A run that cannot tell where it leads is stopped by locks that it may not take over."""
        return not lock.place or lock.place == self._target.place

    def _inherited(self, connection: sa.Connection, job: str) -> list[Lock | Pause]:
        """A server that no run has used may be an old one at a new address."""
        target, anywhere = self._target, Locks(self._store, self._project)
        left = (LockState.KEPT, LockState.CRASHED)
        held = [one for one in anywhere._locks(connection, job) if one.state in left]
        found: Sequence[Lock | Pause] = (
            *anywhere._pauses(connection, job),
            *(h for h in held if not h.is_reclaimable),
        )
        twins = [one for one in found if target.is_twin_of(one.on)]
        here = {"project": self._project, "target": target.name, "place": target.place}
        has_run = twins and connection.scalar(sa.select(aftermaths.c.job).filter_by(**here))
        return [] if has_run else twins

    def _locks(
        self, connection: sa.Connection, job: str | None, *, unnamed: bool = False
    ) -> list[Lock]:
        moment = now(connection)
        return [_lock(row, moment) for row in self._in_force(connection, locks, job, unnamed)]

    def _pauses(
        self, connection: sa.Connection, job: str | None, *, unnamed: bool = False
    ) -> list[Pause]:
        return [_record(row, Pause) for row in self._in_force(connection, pauses, job, unnamed)]

    def _in_force(
        self, connection: sa.Connection, table: sa.Table, job: str | None, unnamed: bool
    ) -> list[Row]:
        order = (table.c.job, table.c.place.desc(), table.c.target)
        rows = connection.execute(table.select().where(self._of(table, job)).order_by(*order))
        return [row for row in rows if self._is_stopped_by(row) or (unnamed and not row.target)]

    def _is_stopped_by(self, row: Row) -> bool:
        if row.lifted_for is not None:
            return not self._target.name or self._target.name not in row.lifted_for
        return self._target.may_be(Target(row.target, row.place))

    def _lift(
        self, connection: sa.Connection, table: sa.Table, held: Lock | Pause, *, unnamed: bool
    ) -> None:
        """One that stops every target stays for the others, unless it was made for this one."""
        key, name = self._key(held.job, held.on), self._target.name
        lifted = connection.scalar(sa.select(table.c.lifted_for).filter_by(**key))
        if lifted is None or name in ("", held.target) or (unnamed and not held.target):
            connection.execute(table.delete().filter_by(**key))
        else:
            connection.execute(table.update().filter_by(**key).values(lifted_for=[*lifted, name]))

    def _remove(
        self, connection: sa.Connection, lock: Lock, action: str, reason: str | None
    ) -> None:
        if connection.execute(locks.delete().where(_is(lock))).rowcount:
            self._audit(connection, lock.job, action, reason)

    def _audit(self, connection: sa.Connection, job: str, action: str, reason: str | None) -> None:
        self._insert(connection, audit, job, at=now(connection), action=action, reason=reason)

    def _insert(self, connection: sa.Connection, table: sa.Table, job: str, **row: object) -> None:
        connection.execute(table.insert().values(**self._key(job), **holder.person(), **row))

    def _key(self, job: str, target: Target | None = None) -> dict[str, str]:
        target = target or self._target
        return {"project": self._project, "job": job, "target": target.name, "place": target.place}

    def _of(self, table: sa.Table, job: str | None) -> sa.ColumnElement[bool]:
        in_project = table.c.project == self._project
        return in_project & (table.c.job == job) if job else in_project


def _record(row: Row, record: type[T], **more: object) -> T:
    fields = row._asdict()
    fields["stops_every_target"] = fields.get("lifted_for") is not None
    return msgspec.convert(SimpleNamespace(**fields, **more), record, from_attributes=True)


def _lock(row: Row, moment: datetime) -> Lock:
    return _record(row, Lock, state=_state(row, moment), reason=row.kept_because)


def _is(lock: Lock) -> sa.ColumnElement[bool]:
    return locks.c.invocation == lock.invocation


def _state(row: Row, moment: datetime) -> LockState:
    if row.kept_because is not None:
        return LockState.KEPT
    is_near = row.pid_space == holder.pid_space()
    is_alive = holder.is_running(row.pid, row.process_start) if is_near else None
    if is_alive is None:
        is_alive = moment - row.heartbeat_at < holder.LEASE
    return LockState.RUNNING if is_alive else LockState.CRASHED
