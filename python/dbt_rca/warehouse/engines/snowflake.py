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
        _keep_from_raising(query, type_of)
        _match_aliases(query)

    def text(self, value: exp.Expr, kind: str) -> exp.Expr:
        """A cast drops all that is finer than a millisecond."""
        is_a_time = kind.upper().startswith("TIMESTAMP")
        return call("date_part", exp.var("epoch_nanosecond"), value) if is_a_time else value

    def _from_hex(self, text: exp.Expr, digits: int) -> exp.Expr:
        return call("to_number", text, "X" * digits)

    def swap(self, execute: Execute, swap: Swap) -> None:
        """The staged table is named in full, since a session need not have a schema."""
        staged = swap.table.copy()
        staged.set("this", exp.to_identifier("rca_patch"))
        stage, *changes, clear = self._staged(swap, staged)
        execute(stage)
        with self.transaction(execute):
            for statement in changes:
                execute(statement)
        execute(clear)

    def copy(self, execute: Execute, table: exp.Table, name: exp.Table) -> str:
        """dbt's tables are transient, and `copy grants` keeps a schema's future grants off it."""
        execute(f"create transient table {self.sql(name)} clone {self.sql(table)} copy grants")
        return self.sql(name)


def _keep_from_raising(query: exp.Expr, type_of: TypeOf) -> None:
    """`try_cast` takes only text, so sqlglot writes a plain cast of what may be anything else."""
    for tried in list(query.find_all(exp.TryCast)):
        kind = type_of(tried.this)
        if not tried.args.get("requires_string") and not (kind and kind.is_type("boolean")):
            tried.set("this", exp.cast(tried.this, "text"))
            tried.set("requires_string", True)
    for guard in list(query.find_all(exp.Try)):
        guard.this.set("safe", True)
        guard.replace(guard.this)


def _match_aliases(query: exp.Expr) -> None:
    """Our subqueries' aliases are not quoted, so they turn into capitals, unlike `"q"."k"`."""
    names = [alias.this for alias in query.find_all(exp.TableAlias) if alias.this]
    plain = {name.name for name in names} - {name.name for name in names if name.quoted}
    for column in query.find_all(exp.Column):
        if column.table in plain:
            column.args["table"].set("quoted", False)
