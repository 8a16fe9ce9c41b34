"""All that differs between engines. Each has one module, with its `Engine` and its `Driver`."""

from dbt_rca.warehouse.engines.duckdb import DuckDb
from dbt_rca.warehouse.engines.engine import Engine
from dbt_rca.warehouse.engines.postgres import Postgres
from dbt_rca.warehouse.engines.trino import Trino

_ENGINES: dict[str, type[Engine]] = {"duckdb": DuckDb, "postgres": Postgres, "trino": Trino}


def engine_for(dialect: str) -> Engine:
    return _ENGINES.get(dialect, Engine)(dialect)


__all__ = ["Engine", "engine_for"]
