"""Databricks: Spark's SQL over another client, on Delta tables."""

import copy
import json
from contextlib import closing
from typing import Any

from sqlglot import exp

from dbt_rca.warehouse.engines.driver import TAG, Result, bounded, fetch, tagged
from dbt_rca.warehouse.engines.engine import Execute, Swap
from dbt_rca.warehouse.engines.spark import Spark, SparkDriver


class DatabricksDriver(SparkDriver):
    _cursor: Any = None

    def credentials(self) -> Any:
        credentials = copy.copy(self.target.credentials)
        if hasattr(credentials, "query_tags"):  # Since dbt-databricks 1.11.
            tags = json.loads(credentials.query_tags or "{}")
            credentials.query_tags = json.dumps({"tool": TAG} | tags)
        return credentials

    def prepare(self) -> None:
        """A SQL warehouse refuses Spark's settings."""
        self.execute("select 1", rows=1)

    def configure(self, statement: str) -> None:
        self.execute(statement, rows=None)

    def execute(self, sql: str, rows: int | None) -> Result:
        # dbt's handle gives a cursor out only when its statement has ended, too late to cancel.
        with closing(self.handle._conn.cursor()) as self._cursor:
            self._cursor.execute(tagged(bounded(sql, rows, self.target.dialect)))
            return fetch(self._cursor, rows)

    def cancel(self) -> None:
        self._cursor.cancel()


class Databricks(Spark):
    driver = DatabricksDriver

    def swap(self, execute: Execute, swap: Swap) -> None:
        self._merge(execute, swap)

    def copy(self, execute: Execute, table: exp.Table, name: exp.Table) -> str:
        execute(f"create table {self.sql(name)} shallow clone {self.sql(table)}")
        return self.sql(name)
