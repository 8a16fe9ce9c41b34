"""The driver for any dbt adapter. It uses only what every adapter offers."""

import multiprocessing.dummy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import sqlglot
from msgspec import Struct
from sqlglot import TokenType, exp

from dbt_rca.warehouse.profile import Target

Columns = dict[str, str]
TAG = "dbt-rca"
_OWN_BOUNDS = {TokenType.LIMIT, TokenType.OFFSET, TokenType.TOP, TokenType.SHOW}


class Result(Struct, frozen=True):
    columns: list[str]
    rows: list[tuple[Any, ...]]


@dataclass
class Meter:
    """What may still be read, where the engine bills by the byte. None sets no limit."""

    bytes_left: int | None = None

    def spend(self, billed: int) -> None:
        if self.bytes_left is not None:
            self.bytes_left = max(self.bytes_left - billed, 0)


class TooCostly(Exception):
    """The statement was not sent, since it would read more than the `Meter` has left."""

    def __init__(self, price: int) -> None:
        super().__init__(f"The next statement would read {price / 1e9:.3g} GB.")


class Driver:
    """One connection. Methods block and raise the engine's errors; `cancel` is thread-safe."""

    def __init__(self, target: Target, *, read_only: bool) -> None:
        from dbt.adapters.factory import get_adapter_class_by_name

        self.target = target
        self.read_only = read_only
        self.meter = Meter()
        config = SimpleNamespace(
            credentials=self.credentials(),
            profile_name=target.profile,
            target_name=target.name,
            project_name="dbt_rca",
            project_root=str(target.project_dir),
            flags=dict(target.project_flags),
            threads=1,
            cli_vars={},
            quoting={},
            query_comment=None,
            log_cache_events=False,
        )
        # Adapters want only locks from this context, and a real one starts a process for them.
        self.adapter = get_adapter_class_by_name(target.type)(config, multiprocessing.dummy)
        self._connection = self.adapter.connections.set_connection_name("dbt-rca")
        self.adapter.connections.clear_thread_connection()
        self.handle = self._connection.handle
        self.prepare()

    def credentials(self) -> Any:
        return self.target.credentials

    def prepare(self) -> None:
        """Sets the new connection up, and makes sure that it answers."""
        self.execute("select 1", rows=1)

    def configure(self, statement: str) -> None:
        """Runs a statement that changes only this session, such as `set`."""
        self.execute(statement, rows=None)

    def execute(self, sql: str, rows: int | None) -> Result:
        with self._in_this_thread():
            _, table = self.adapter.execute(tagged(sql), fetch=True, limit=rows)
        return Result(list(table.column_names), [tuple(row) for row in table.rows])

    def describe(self, relation: str) -> Columns:
        no_rows = f"select * from {relation} where 1 = 0"
        with self._in_this_thread():
            found = self.adapter.get_column_schema_from_query(no_rows)
        return {column.name: column.data_type for column in found}

    def describe_together(self, relations: Sequence[str]) -> dict[str, Columns] | None:
        """All that exist of them in one statement, or None if the engine has no such way."""
        return None

    def cancel(self) -> None:
        with self.adapter.connection_named("dbt-rca-cancel"):
            self.adapter.connections.cancel(self._connection)

    def is_lost(self, error: Exception) -> bool:
        """Whether this error means that the connection is gone."""
        with suppress(Exception):
            self.execute("select 1", rows=1)
            return False
        return True

    def close(self) -> None:
        self.adapter.connections.close(self._connection)

    @contextmanager
    def _in_this_thread(self) -> Iterator[None]:
        """dbt looks connections up by thread, and each statement runs in a new one."""
        self.adapter.connections.set_thread_connection(self._connection)
        try:
            yield
        finally:
            self.adapter.connections.clear_thread_connection()
            if self.read_only:
                with suppress(Exception):  # Not every engine has transactions.
                    self.handle.rollback()


def fetch(cursor: Any, rows: int | None) -> Result:
    """What a DB-API cursor holds, up to `rows`."""
    if not cursor.description:
        return Result([], [])
    found = cursor.fetchall() if rows is None else cursor.fetchmany(rows)
    return Result([column[0] for column in cursor.description], [tuple(row) for row in found])


def tagged(sql: str) -> str:
    """So that a bill or a query history shows who sent it. Some engines drop a leading comment."""
    return f"{sql}\n/* {TAG} */"


def bounded(sql: str, rows: int | None, dialect: str) -> str:
    """With a limit, unless it has one. Not as a subquery, which may lose its order."""
    if rows is None:
        return sql
    kinds = [token.token_type for token in sqlglot.tokenize(sql, read=dialect)]
    depths = accumulate((kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN) for kind in kinds)
    outermost = {kind for kind, depth in zip(kinds, depths, strict=True) if depth == 0}
    return sql if outermost & _OWN_BOUNDS else f"{sql}\nlimit {rows}"


def literals(values: Sequence[str], dialect: str) -> str:
    return ", ".join(exp.Literal.string(value).sql(dialect) for value in values)
