"""Spark SQL. It has no transactions, and its grammar lets no query write."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

from sqlglot import exp

from dbt_rca.warehouse.engines.driver import Columns, Driver, Result, bounded, fetch, tagged
from dbt_rca.warehouse.engines.engine import GOES, MARK, Engine, Execute, Swap
from dbt_rca.warehouse.engines.respelling import TypeOf, call, order_numberings
from dbt_rca.warehouse.engines.views import FilteredView, Upkeep

_POLL_SECONDS = 0.05


class SparkDriver(Driver):
    def prepare(self) -> None:
        # dbt's five seconds between polls would be charged to the budget, statement by statement.
        self.handle.poll_interval = _POLL_SECONDS
        self.handle.query_retries = 0  # It would send a statement that may have run a second time.
        # Or Spark would expand a `${env:NAME}` in a row's value.
        self.configure("set spark.sql.variable.substitute = false")

    def configure(self, statement: str) -> None:
        self._sent(statement)

    def execute(self, sql: str, rows: int | None) -> Result:
        """The server collects a whole result before it hands any of it over."""
        cursor = self._sent(tagged(bounded(sql, rows, self.target.dialect)))
        result = fetch(cursor, None)
        is_date = [column[1] == "DATE_TYPE" for column in cursor.description or ()]
        return Result(result.columns, [_with_dates(row, is_date) for row in result.rows[:rows]])

    def describe(self, relation: str) -> Columns:
        described = self.execute(f"describe query select * from {relation}", rows=None)
        return {row[0]: row[1] for row in described.rows}

    def cancel(self) -> None:
        self.handle.cancel()

    def _sent(self, sql: str) -> Any:
        with self.adapter.connections.exception_handler(sql):
            cursor = self.handle.cursor()
            cursor.execute(sql)
        return cursor


def _with_dates(row: tuple[Any, ...], is_date: Sequence[bool]) -> tuple[Any, ...]:
    """Thrift gives them as text."""
    pairs = zip(row, is_date, strict=True)
    return tuple(date.fromisoformat(value) if value and dated else value for value, dated in pairs)


class Spark(Engine):
    driver = SparkDriver
    is_known = True
    no_such_schema = "SCHEMA_NOT_FOUND"

    def respell(self, query: exp.Expr, type_of: TypeOf) -> None:
        order_numberings(query)

    def _from_hex(self, text: exp.Expr, digits: int) -> exp.Expr:
        return call("conv", text, 16, 10)

    def swap(self, execute: Execute, swap: Swap) -> None:
        """Parquet can only be overwritten whole, and not from a query that reads it."""
        table = self.sql(swap.table)
        staged = swap.table.copy()
        staged.set("this", exp.to_identifier(f"{swap.table.name}__rca_patched", quoted=True))
        names = ", ".join(map(self.sql, swap.columns))
        outgoing = f"select {MARK} from rca_changes where {GOES} = 1"
        execute(
            f"create table {self.sql(staged)} as with rca_changes as ({swap.changes})"
            f" select {names} from {table}"
            f" where not coalesce({self.sql(swap.mark)} in ({outgoing}), false)"
            f" union all select {names} from rca_changes where {GOES} = 0"
        )
        execute("set spark.sql.sources.partitionOverwriteMode = static")
        execute(f"insert overwrite table {table} select {names} from {self.sql(staged)}")
        self.drop(execute, staged)

    @contextmanager
    def transaction(self, execute: Execute) -> Iterator[None]:
        yield

    def _names_beside(self, execute: Execute, table: exp.Table) -> list[str]:
        rows = execute(f"show tables in {self.schema_of(table)}")
        return [name for _, name, is_temporary in rows if not is_temporary]

    def upkeep(self, view: FilteredView) -> Upkeep:
        """No query can read a view's text, so the package looks for the stamp in this listing."""
        name = exp.Literal.string(view.name.name).sql(self.dialect)
        listing = f"show table extended in {self.schema_of(view.name)} like {name}"
        create = f"create or replace view {self.sql(view.name)} with schema evolution as "
        return Upkeep(listing, (self.schema_for(view.name), create + self.sql(view.query)))
