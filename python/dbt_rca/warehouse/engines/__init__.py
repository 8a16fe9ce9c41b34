"""All that differs between engines. Each has one module, with its `Engine` and its `Driver`."""

from sqlglot import exp

from dbt_rca.domain.reading import Reader
from dbt_rca.warehouse.engines.bigquery import BigQuery
from dbt_rca.warehouse.engines.databricks import Databricks
from dbt_rca.warehouse.engines.duckdb import DuckDb
from dbt_rca.warehouse.engines.engine import Engine
from dbt_rca.warehouse.engines.postgres import Postgres
from dbt_rca.warehouse.engines.redshift import Redshift
from dbt_rca.warehouse.engines.snowflake import Snowflake
from dbt_rca.warehouse.engines.spark import Spark
from dbt_rca.warehouse.engines.trino import Trino

_ENGINES: dict[str, type[Engine]] = {
    "bigquery": BigQuery,
    "databricks": Databricks,
    "duckdb": DuckDb,
    "postgres": Postgres,
    "redshift": Redshift,
    "snowflake": Snowflake,
    "spark": Spark,
    "trino": Trino,
}


def engine_for(dialect: str) -> Engine:
    return _ENGINES.get(dialect, Engine)(dialect)


def tables_read_beside(reader: Reader, table: exp.Table) -> list[str]:
    """`Engine.tables_beside`, under a reader's budget."""
    return engine_for(reader.dialect).tables_beside(
        lambda sql: [tuple(record.values()) for record in reader.query(sql, 10_000)], table
    )


__all__ = ["Engine", "engine_for", "tables_read_beside"]
