"""Spares a green run the connection to a warehouse in which nothing is held."""

from dbt_rca.domain.targets import Target
from dbt_rca.state.store import Store
from dbt_rca.state.tables.holds import held_targets


class HeldTarget:
    def __init__(self, store: Store, project: str, target: Target) -> None:
        self._store = store
        self._key = {"project": project, "target": target.name, "place": target.place}

    def has_holds(self) -> bool:
        with self._store.read() as connection:
            query = held_targets.select().filter_by(**self._key)
            return connection.execute(query).first() is not None

    def note(self, *, has_holds: bool) -> None:
        if has_holds != self.has_holds():
            with self._store.write() as connection:
                connection.execute(held_targets.delete().filter_by(**self._key))
                if has_holds:
                    connection.execute(held_targets.insert().values(**self._key))
