"""Remembers failures, so that any machine can resume them after the artifacts are gone."""

from collections.abc import Callable

import msgspec

from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.state.store import StateError, Store
from dbt_rca.state.tables.aftermaths import aftermaths


class Aftermaths:
    def __init__(self, store: Store, project: str) -> None:
        self._store = store
        self._project = project

    def all(self) -> list[tuple[str, Aftermath]]:
        """With their jobs, newest first."""
        mine = aftermaths.select().where(aftermaths.c.project == self._project)
        with self._store.read() as connection:
            found = [(row.job, self._decode(row.document)) for row in connection.execute(mine)]
        return sorted(found, key=lambda pair: pair[1].as_of, reverse=True)

    def find(self, job: str, target: str) -> Aftermath | None:
        matches = (one for its_job, one in self.all() if (its_job, one.target) == (job, target))
        return next(matches, None)

    def save(self, job: str, aftermath: Aftermath) -> None:
        key = {"project": self._project, "job": job, "target": aftermath.target}
        with self._store.write() as connection:
            connection.execute(aftermaths.delete().filter_by(**key))
            connection.execute(aftermaths.insert().values(**key, document=_encode(aftermath)))

    def revise_others(
        self, job: str, target: str, revise: Callable[[Aftermath], Aftermath]
    ) -> None:
        """In one transaction, since the caller holds none of those jobs' locks."""
        here = {"project": self._project, "target": target}
        others = aftermaths.select().filter_by(**here).where(aftermaths.c.job != job)
        with self._store.write() as connection:
            for row in connection.execute(others).all():
                revised = _encode(revise(self._decode(row.document)))
                update = aftermaths.update().filter_by(**here, job=row.job)
                connection.execute(update.values(document=revised))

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
