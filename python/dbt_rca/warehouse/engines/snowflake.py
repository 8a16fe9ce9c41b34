"""Snowflake. It has no read-only session, and commits before each DDL statement."""

import copy
from contextlib import closing
from typing import Any

from sqlglot import exp

from dbt_rca.warehouse.engines.driver import TAG, Columns, Driver, Result, fetch, tagged
from dbt_rca.warehouse.engines.engine import Engine, Execute, Swap
from dbt_rca.warehouse.engines.respelling import TypeOf, call, order_numberings

_TYPES = {"TEXT": "VARCHAR", "REAL": "DOUBLE"}
_MOST_DIGITS = 38


class SnowflakeDriver(Driver):
    def credentials(self) -> Any:
        credentials = copy.copy(self.target.credentials)
        credentials.query_tag = credentials.query_tag or TAG
        return credentials

    def execute(self, sql: str, rows: int | None) -> Result:
        with closing(self.handle.cursor()) as cursor:
            self._send(cursor, sql)
            return fetch(cursor, rows)

    def describe(self, relation: str) -> Columns:
        with closing(self.handle.cursor()) as cursor:
            self._send(cursor, f"select * from {relation} limit 0")
            return {column.name: self._type_of(column) for column in cursor.description}

    def cancel(self) -> None:
        with closing(self.handle.cursor()) as cursor:
            self._send(cursor, f"select system$cancel_all_queries({self.handle.session_id})")

    def _send(self, cursor: Any, sql: str) -> None:
        """dbt's handler takes the rows' values out of an error."""
        with self.adapter.connections.exception_handler(sql):
            cursor.execute(tagged(sql))

    def _type_of(self, column: Any) -> str:
        name: str = self.adapter.connections.data_type_code_to_name(column.type_code)
        if name != "FIXED":
            return _TYPES.get(name, name)
        is_integer = (column.precision, column.scale) == (_MOST_DIGITS, 0)
        return "INTEGER" if is_integer else f"NUMBER({column.precision},{column.scale})"


class Snowflake(Engine):
    driver = SnowflakeDriver
    is_known = True

    def respell(self, query: exp.Expr, type_of: TypeOf) -> None:
        order_numberings(query)

    def text(self, value: exp.Expr, kind: str) -> exp.Expr:
        """A cast drops all that is finer than a millisecond."""
        is_a_time = kind.upper().startswith("TIMESTAMP")
        return call("date_part", exp.var("epoch_nanosecond"), value) if is_a_time else value

    def _from_hex(self, text: exp.Expr, digits: int) -> exp.Expr:
        return call("to_number", text, "X" * digits)

    def swap(self, execute: Execute, swap: Swap) -> None:
        stage, *changes, clear = self._staged(swap)
        execute(stage)
        with self.transaction(execute):
            for statement in changes:
                execute(statement)
        execute(clear)

    def copy(self, execute: Execute, table: exp.Table, name: exp.Table) -> str:
        """dbt's tables are transient, and `copy grants` keeps a schema's future grants off it."""
        execute(f"create transient table {self.sql(name)} clone {self.sql(table)} copy grants")
        return self.sql(name)
