"""Remembers failures, so that any machine can resume them after the artifacts are gone."""

from collections.abc import Callable

import msgspec
import sqlalchemy as sa

from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.targets import Target
from dbt_rca.state.store import StateError, Store
from dbt_rca.state.tables.aftermaths import aftermaths


class Aftermaths:
    """Those of one place. A record without a place goes to the first run of its target's name."""

    def __init__(self, store: Store, project: str, place: str = "") -> None:
        self._store = store
        self._project = project
        self._place = place

    def everywhere(self) -> list[tuple[str, Target, Aftermath]]:
        """Of every job, target and place, newest first."""
        with self._store.read() as connection:
            rows = connection.execute(aftermaths.select().filter_by(project=self._project)).all()
        found = ((r.job, Target(r.target, r.place), self._decode(r.document)) for r in rows)
        return sorted(found, key=lambda each: each[2].as_of, reverse=True)

    def known(self) -> list[tuple[str, Target]]:
        """Each job with each target that it has run on."""
        query = sa.select(aftermaths.c.job, aftermaths.c.target, aftermaths.c.place)
        with self._store.read() as connection:
            rows = connection.execute(query.filter_by(project=self._project)).all()
        return [(row.job, Target(row.target, row.place)) for row in sorted(rows)]

    def find(self, job: str, target: str) -> Aftermath | None:
        query = aftermaths.select().where(self._here(target), aftermaths.c.job == job)
        with self._store.read() as connection:
            rows = connection.execute(query.order_by(aftermaths.c.place.desc())).all()
        found = [self._decode(row.document) for row in rows]
        return next((one for one in found if one.launch), next(iter(found), None))

    def save(self, job: str, aftermath: Aftermath) -> None:
        key = {"project": self._project, "job": job, "target": aftermath.target}
        with self._store.write() as connection:
            connection.execute(
                aftermaths.delete().where(self._here(key["target"])).filter_by(**key)
            )
            row = {"place": self._place, "document": _encode(aftermath)}
            connection.execute(aftermaths.insert().values(**key, **row))

    def revise_if_unchanged(self, job: str, earlier: Aftermath, later: Aftermath) -> None:
        """For a caller that no longer holds the job's lock."""
        own = sa.and_(self._here(earlier.target), aftermaths.c.job == job)
        with self._store.write() as connection:
            rows = connection.execute(aftermaths.select().where(own)).all()
            if [self._decode(row.document).as_of for row in rows] == [earlier.as_of]:
                connection.execute(aftermaths.update().where(own).values(document=_encode(later)))

    def move_here(self, job: str, origin: Target) -> None:
        """In place of the job's record here."""
        key = {"project": self._project, "job": job, "target": origin.name}
        with self._store.write() as connection:
            if connection.scalar(sa.select(aftermaths.c.job).filter_by(**key, place=origin.place)):
                connection.execute(aftermaths.delete().filter_by(**key, place=self._place))
                moved = aftermaths.update().filter_by(**key, place=origin.place)
                connection.execute(moved.values(place=self._place))

    def revise_others(
        self, job: str, target: str, revise: Callable[[Aftermath], Aftermath]
    ) -> None:
        """In one transaction, since the caller holds none of those jobs' locks."""
        others = aftermaths.select().where(self._here(target), aftermaths.c.job != job)
        with self._store.write() as connection:
            for row in connection.execute(others).all():
                revised = _encode(revise(self._decode(row.document)))
                update = aftermaths.update().where(self._here(target))
                connection.execute(
                    update.filter_by(job=row.job, place=row.place).values(document=revised)
                )

    def _here(self, target: str) -> sa.ColumnElement[bool]:
        is_named = (aftermaths.c.project == self._project) & (aftermaths.c.target == target)
        return is_named & aftermaths.c.place.in_((self._place, ""))

    def _decode(self, document: str) -> Aftermath:
        try:
            return msgspec.json.decode(document, type=Aftermath)
        except msgspec.DecodeError as error:
            raise StateError(
                f"The state store {self._store} holds a failure that this dbt-rca cannot read"
                f" ({error}). Upgrade dbt-rca, or delete that row of {aftermaths.name}."
            ) from None


def _encode(aftermath: Aftermath) -> str:
    return msgspec.json.encode(aftermath, enc_hook=str).decode()
