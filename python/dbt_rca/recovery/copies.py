"""The copies that a resume takes of a table before it changes it."""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import sqlglot
from sqlglot import exp

from dbt_rca.domain.project import Node
from dbt_rca.sql.build import count, identifier, select, total
from dbt_rca.warehouse.engines.engine import Swap
from dbt_rca.warehouse.writer import Writer
from dbt_rca.worlds.values import Digests

KEPT_COPIES = 3
KEPT_FOR = timedelta(days=14)
"""A copy is dropped only when it is both older than this and not among the newest."""
_STAMP = "%Y%m%d_%H%M%S_%f"
_LONGEST_STEM = 30  # Postgres cuts a name at 63 characters.


def take_copy(writer: Writer, relation: str, *, prunes: bool = True) -> str | None:
    """None if the engine cannot keep one from roles that may not read the table."""
    engine, now = writer.engine, datetime.now(UTC)
    table = sqlglot.to_table(relation, dialect=writer.dialect)
    prefix = _prefix(table.name)
    copy = engine.copy(writer.execute, table, _copy_of(table, now))
    taken = []
    for name in engine.tables_beside(writer.execute, table):
        with suppress(ValueError):  # Only a name with a valid time in it is ours.
            if name.lower().startswith(prefix):
                taken.append(
                    (datetime.strptime(name[len(prefix) :], _STAMP).replace(tzinfo=UTC), name)
                )
    for when, name in sorted(taken)[:-KEPT_COPIES]:
        if prunes and when < now - KEPT_FOR:
            engine.drop(writer.execute, _beside(table, name))
    return copy


def script_for(writer: Writer, relation: str, swap: Swap | None) -> str:
    """The copy and the change that a repair would make, for the user to run."""
    table = sqlglot.to_table(relation, dialect=writer.dialect)
    return writer.engine.by_hand(table, _copy_of(table, datetime.now(UTC)), swap)


def restore_sql(writer: Writer, relation: str, copy: str) -> str:
    columns = writer.columns([relation])[relation]
    names = ", ".join(identifier(name).sql(writer.dialect) for name in columns)
    return f"delete from {relation};\ninsert into {relation} ({names}) select {names} from {copy};"


def checksum_of(writer: Writer, relation: str) -> str | None:
    """Of its columns and rows. None if it does not exist."""
    if not (types := writer.columns([relation]).get(relation)):
        return None
    values = (writer.engine.text(exp.column(identifier(n)), kind) for n, kind in types.items())
    sums = {"n": count(), "rca_sum": total(Digests(writer.engine).checksum(values))}
    query = select(sums, "t").from_(sqlglot.to_table(relation, dialect=writer.dialect))
    [row] = writer.execute(writer.engine.sql(query))
    return hashlib.sha256(repr([*types.items(), *map(str, row)]).encode()).hexdigest()[:16]


def temporary_table(node: Node, dialect: str) -> exp.Table:
    """Where dbt stages the node's new rows."""
    table = sqlglot.to_table(node.relation or "", dialect=dialect)
    table.this.set("this", f"{table.name}__dbt_tmp")
    return table


def _copy_of(table: exp.Table, when: datetime) -> exp.Table:
    return _beside(table, f"{_prefix(table.name)}{when:{_STAMP}}")


def _prefix(stem: str) -> str:
    if len(stem) > _LONGEST_STEM or not (stem.isascii() and stem.islower()):
        start = stem.encode("ascii", "ignore").decode().lower()[: _LONGEST_STEM - 7]
        stem = f"{start}_{hashlib.sha256(stem.encode()).hexdigest()[:6]}"
    return f"{stem}__rca_copy_"


def _beside(table: exp.Table, name: str) -> exp.Table:
    other = table.copy()
    other.set("this", identifier(name))
    return other
