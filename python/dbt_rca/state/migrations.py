"""Brings the tables of an earlier release up to date. New tables need nothing here."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

import msgspec
import sqlalchemy as sa
from sqlalchemy.schema import CreateColumn

from dbt_rca.state.schema import metadata
from dbt_rca.state.tables.aftermaths import aftermaths
from dbt_rca.state.tables.history import runs
from dbt_rca.state.tables.locks import locks, pauses


def migrate(connection: sa.Connection, version: int) -> None:
    """In the caller's transaction, so that it happens whole or not at all."""
    existing = sa.inspect(connection).get_table_names()
    for table in metadata.sorted_tables:
        if table.name in existing:
            _reshape(connection, table)
    metadata.create_all(connection)
    for earlier, fill_in in _FILLERS.items():
        if version <= earlier:
            fill_in(connection)


def _reshape(connection: sa.Connection, table: sa.Table) -> None:
    """Adds the columns that it lacks, to its key as well."""
    present = [column["name"] for column in sa.inspect(connection).get_columns(table.name)]
    missing = [column for column in table.columns if column.name not in present]
    has_new_key = any(column.primary_key for column in missing)
    run = connection.exec_driver_sql
    if has_new_key and connection.dialect.name == "sqlite":  # It cannot alter a key.
        rows = connection.execute(sa.select(*(table.c[name] for name in present))).all()
        table.drop(connection)
        table.create(connection)
        if rows:
            connection.execute(table.insert(), [row._asdict() for row in rows])
        return
    # In place, so that grants and people's views survive.
    for column in missing:
        run(f"alter table {table.name} add column {CreateColumn(column).compile(connection)}")
    if has_new_key:
        old = sa.inspect(connection).get_pk_constraint(table.name)["name"] or ""
        quoted = connection.dialect.identifier_preparer.quote(old)
        key = ", ".join(column.name for column in table.primary_key)
        run(f"alter table {table.name} drop constraint {quoted}, add primary key ({key})")


def _from_version_1(connection: sa.Connection) -> None:
    """Its locks and pauses go on stopping every target. Each gets the one it was for, if known."""
    for table in (locks, pauses):
        for row in connection.execute(table.select()).all():
            job = {"project": row.project, "job": row.job}
            recorded = connection.execute(aftermaths.select().filter_by(**job)).all()
            ran_on = sa.select(runs.c.target).filter_by(**job).distinct()
            names = {*connection.scalars(ran_on), *(one.target for one in recorded)}
            if table is locks:
                names = _written_since(recorded, row.taken_at) or names
            name = names.pop() if len(names) == 1 else ""
            connection.execute(table.update().filter_by(**job).values(target=name, lifted_for=[]))


class _Dated(msgspec.Struct):
    as_of: datetime


def _written_since(recorded: Sequence[sa.Row[tuple[str, ...]]], moment: datetime) -> set[str]:
    """A run writes its job's record as soon as it has the lock."""
    dated = ((one.target, msgspec.json.decode(one.document, type=_Dated)) for one in recorded)
    return {name for name, record in dated if record.as_of >= moment}


_FILLERS: Mapping[int, Callable[[sa.Connection], None]] = {1: _from_version_1}
