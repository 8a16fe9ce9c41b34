"""Budgeted, read-only access to the warehouse."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import TypeVar

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.reading import Budget, BudgetSpent, ConnectionLost, QueryFailed, Record
from dbt_rca.domain.run import Location
from dbt_rca.warehouse.connection import Connection, EngineError
from dbt_rca.warehouse.engines.driver import Columns, Meter, TooCostly
from dbt_rca.warehouse.profile import Target, load_target
from dbt_rca.warehouse.session import session_statements
from dbt_rca.warehouse.statements import is_a_listing, one_select

T = TypeVar("T")


class WarehouseReader:
    """A `Reader` that imports dbt and connects only when it is first used."""

    _read_only = True

    def __init__(self, location: Location, budget: Budget) -> None:
        self._location = location
        self._budget = budget
        self._connection: Connection | None = None
        self._unreachable: RcaError | None = None
        self._columns: dict[str, Columns] = {}
        self._session: Sequence[str] = ()
        self._is_configured = False
        self._meter = Meter()
        self.renew()

    @cached_property
    def _target(self) -> Target:
        return load_target(self._location)

    @property
    def dialect(self) -> str:
        with _as_read_error():
            return self._target.dialect

    @property
    def home(self) -> tuple[str, str]:
        with _as_read_error():
            credentials = self._target.credentials
        return str(credentials.database or ""), str(credentials.schema)

    def connect(self) -> Connection:
        """Raises `RcaError` if it cannot, and does not try again before a `release`."""
        if self._unreachable:
            raise self._unreachable
        try:
            self._connection = self._connection or Connection(
                self._target, self._meter, read_only=self._read_only
            )
        except RcaError as error:
            self._unreachable = error
            raise
        return self._connection

    def release(self) -> None:
        """Closes the connection, which frees a DuckDB file. The next read connects again."""
        if self._connection:
            self._connection.close()
        self._connection = self._unreachable = None
        self._is_configured = False

    @contextmanager
    def under(self, header: str) -> Iterator[None]:
        self._session = session_statements(header, self.dialect)
        self._is_configured = False
        try:
            yield
        finally:
            if self._session:
                self.release()
            self._session = ()

    def renew(self) -> None:
        self._statements_left = self._budget.statements
        self._seconds_left = self._budget.seconds
        self._meter.bytes_left = int(self._budget.gigabytes * 1e9)

    def query(self, sql: str, rows: int | None = None) -> list[Record]:
        select = sql if is_a_listing(sql) else one_select(sql, self.dialect)
        self._spend_statement()
        result = self._timed(
            partial(Connection.execute, sql=select, rows=rows or self._budget.rows)
        )
        return [dict(zip(result.columns, row, strict=True)) for row in result.rows]

    def columns(self, relations: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
        if new := [name for name in dict.fromkeys(relations) if name not in self._columns]:
            self._spend_statement()
            self._describe(new)
        return {name: self._columns[name] for name in relations if self._columns[name]}

    def _describe(self, relations: Sequence[str]) -> None:
        tables = [name for name in relations if not name.startswith("(")]
        together = None
        with suppress(QueryFailed):  # One forbidden schema must not hide the other relations.
            if tables:
                together = self._timed(partial(Connection.describe_together, relations=tables))
        for name in relations:
            is_listed = together is not None and name in tables
            self._columns[name] = (together or {}).get(name, {}) if is_listed else self._alone(name)

    def _alone(self, relation: str) -> Columns:
        try:
            one_select(f"select * from {relation}", self.dialect)
            return self._timed(partial(Connection.describe, relation=relation))
        except QueryFailed:
            return {}

    def _spend_statement(self) -> None:
        if self._statements_left <= 0:
            raise BudgetSpent(f"The budget of {self._budget.statements} statements is spent.")
        self._statements_left -= 1

    def _configure(self, connection: Connection) -> None:
        for statement in () if self._is_configured else self._session:
            connection.configure(statement)
        self._is_configured = True

    def _timed(self, action: Callable[..., T]) -> T:
        out_of_time = BudgetSpent(f"The budget of {self._budget.seconds:g} seconds is spent.")
        if self._seconds_left <= 0:
            raise out_of_time
        with _as_read_error():
            connection = self.connect()
        started = time.monotonic()
        try:
            self._configure(connection)
            return action(connection, seconds=self._seconds_left)
        except TooCostly as error:
            budget = f"The budget of {self._budget.gigabytes:g} GB is spent."
            raise BudgetSpent(f"{budget} {error}") from None
        except EngineError as error:
            if error.lost:
                self.release()
            if error.timed_out:
                raise out_of_time from None
            if error.lost:
                raise ConnectionLost(f"The connection to the warehouse was lost: {error}") from None
            raise QueryFailed(str(error)) from None
        finally:
            self._seconds_left -= time.monotonic() - started


@contextmanager
def open_reader(location: Location, budget: Budget | None = None) -> Iterator[WarehouseReader]:
    reader = WarehouseReader(location, budget or Budget())
    try:
        yield reader
    finally:
        reader.release()


@contextmanager
def _as_read_error() -> Iterator[None]:
    try:
        yield
    except RcaError as error:
        raise ConnectionLost(str(error)) from error
