"""The tables that a repair puts beside the one that it changes: its copies, and work tables."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlglot

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node
from dbt_rca.recovery.repairs.spelling import Spelling, Types
from dbt_rca.sql.build import identifier
from dbt_rca.warehouse.connection import EngineError
from dbt_rca.warehouse.writer import Writer

KEPT_COPIES = 3
KEPT_FOR = timedelta(days=14)
"""A copy is dropped only when it is both older than this and not among the newest."""

_STAMP = "%Y%m%d_%H%M%S_%f"
_LONGEST_STEM = 30  # Postgres cuts a name at 63 characters.


class Workbench:
    def __init__(self, writer: Writer, node: Node) -> None:
        self.writer = writer
        self.node = node
        self.table = node.relation or ""
        self.sql = Spelling(writer.dialect)
        self.types = writer.columns(self.table)
        self._parsed = sqlglot.to_table(self.table, dialect=writer.dialect)

    def row(self, query: str) -> tuple[Any, ...]:
        return self.writer.execute(query)[0]

    def count(self, relation: str, where: str = "1 = 1") -> int:
        return int(self.row(f"select count(*) from {relation} as t where {where}")[0])

    def stage(self, query: str) -> str:
        """A work table with the query's rows. It is dropped when the repair ends."""
        return self._create("work", query)

    def types_of(self, staged: str) -> Types:
        return self.writer.columns(staged)

    def copy(self) -> str:
        copy = self._create("copy", f"select * from {self.table}")
        expired = datetime.now(UTC) - KEPT_FOR
        for taken, name in self._own("copy")[:-KEPT_COPIES]:
            if taken < expired:
                self.writer.execute(f"drop table if exists {name}")
        return copy

    @property
    def drop_sql(self) -> str:
        """With the views that depend on it, where the engine insists. dbt does the same."""
        cascades = self.sql.dialect in ("postgres", "redshift")
        return f"drop table {self.table}{' cascade' if cascades else ''}"

    def restore_sql(self, copy: str, *, reshaped: bool = False) -> str:
        if reshaped:
            return f"{self.drop_sql};\ncreate table {self.table} as select * from {copy};"
        names = self.sql.names(self.types)
        return (
            f"delete from {self.table};\n"
            f"insert into {self.table} ({names}) select {names} from {copy};"
        )

    def sweep(self) -> None:
        """Drops the work tables, those of a repair that was killed included."""
        for _, name in self._own("work"):
            self.writer.execute(f"drop table if exists {name}")

    def _create(self, purpose: str, query: str) -> str:
        name = self._beside(f"{self._prefix(purpose)}{datetime.now(UTC):{_STAMP}}")
        self.writer.execute(f"create table {name} as {query}")
        return name

    def _own(self, purpose: str) -> list[tuple[datetime, str]]:
        """Oldest first. Only a name with a valid time in it is ours."""
        prefix, found = self._prefix(purpose), []
        for name in self.writer.tables_beside(self._parsed):
            with suppress(ValueError):
                if name.lower().startswith(prefix):
                    taken = datetime.strptime(name[len(prefix) :], _STAMP).replace(tzinfo=UTC)
                    found.append((taken, self._beside(name)))
        return sorted(found)

    def _prefix(self, purpose: str) -> str:
        stem = self._parsed.name
        if len(stem) > _LONGEST_STEM or not (stem.isascii() and stem.islower()):
            start = stem.encode("ascii", "ignore").decode().lower()[: _LONGEST_STEM - 7]
            stem = f"{start}_{hashlib.sha256(stem.encode()).hexdigest()[:6]}"
        return f"{stem}__rca_{purpose}_"

    def _beside(self, name: str) -> str:
        table = self._parsed.copy()
        table.set("this", identifier(name))
        return table.sql(self.sql.dialect)


@contextmanager
def workbench(writer: Writer, node: Node) -> Iterator[Workbench]:
    bench = Workbench(writer, node)
    try:
        yield bench
    finally:
        with suppress(EngineError, RcaError):  # The next repair sweeps too.
            bench.sweep()


def temporary_table(node: Node, dialect: str) -> str:
    """Where dbt stages the node's new rows."""
    table = sqlglot.to_table(node.relation or "", dialect=dialect)
    table.this.set("this", f"{table.name}__dbt_tmp")
    return table.sql(dialect)
