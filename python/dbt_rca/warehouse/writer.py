"""The only code that writes to the warehouse. Repairs use it; diagnosis never does."""

import sys
from threading import Event
from typing import Any

from dbt_rca.domain.reading import Budget
from dbt_rca.domain.run import Location
from dbt_rca.warehouse.connection import EngineError
from dbt_rca.warehouse.engines import Engine, engine_for
from dbt_rca.warehouse.reader import WarehouseReader

_UNLIMITED = Budget(statements=sys.maxsize, seconds=7 * 24 * 3600, gigabytes=1e9)
_POLLS = 360  # A second apart. Trino itself ends an abandoned query after five minutes.


class Writer(WarehouseReader):
    """Also a `Reader`, with no budget. `execute` raises `RcaError` or `EngineError`."""

    _read_only = False

    def __init__(self, location: Location, stop: Event | None = None) -> None:
        """Once `stop` is set, no further write starts and none is committed."""
        super().__init__(location, _UNLIMITED)
        self._stop = stop or Event()

    @property
    def engine(self) -> Engine:
        return engine_for(self.dialect)

    def execute(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            if self._stop.is_set():
                raise EngineError("Stopped, because this run lost its lock.")
            connection = self.connect()
            self._configure(connection)
            self._columns.clear()
            return connection.execute(sql).rows
        except BaseException:
            self.release()  # Which rolls back.
            raise

    def release(self) -> None:
        """Whoever gets the warehouse next may change its tables."""
        super().release()
        self._columns.clear()

    def close(self) -> None:
        self.release()

    def await_writes_to(self, relation: str) -> None:
        for _ in range(_POLLS):
            if not (found := self.engine.unfinished_writes(self.execute, relation)):
                return
            self._stop.wait(1)
        raise EngineError(f"The query {found[0]} is still writing to it.")
