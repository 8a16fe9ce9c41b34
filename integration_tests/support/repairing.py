"""A table that keeps history and its source, filled by hand and repaired without dbt."""

import uuid
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace
from sqlglot import exp

from dbt_rca.dbt_io.locate import locate
from dbt_rca.domain.flags import Flags
from dbt_rca.recovery.repairer import Repairer
from dbt_rca.warehouse.writer import Writer
from support import failures
from support.projects import DbtProject
from support.warm import inside


def at(day, hour=0):
    return datetime(2026, 6, day, hour)


@dataclass
class Table:
    warehouse: DbtProject
    name: str
    config: dict

    @classmethod
    def create(cls, warehouse, held, source, **config):
        """`held` and `source` are each a pair of columns, as in DDL, and rows."""
        table = cls(warehouse, f"t{uuid.uuid4().hex[:6]}", config)
        table._fill(table.name, *held)
        table._fill(f"raw_{table.name}", *source)
        return table

    @property
    def db(self):
        return self.warehouse.db

    def rows(self):
        found = self.db.execute(f"select * from {{schema}}.{self.name}")
        return Counter(tuple(row.values()) for row in found)

    def others(self):
        """The tables that repairs have left beside it."""
        found = self.db.execute(
            "select table_name from information_schema.tables where table_schema = '{schema}'"
        )
        return [row["table_name"] for row in found if row["table_name"].startswith(f"{self.name}_")]

    def repair(self, sql="select * from {raw}", *, allow_loss=False, **failure):
        debts = self._debts(**failure)
        node = debts.project.nodes["held"]
        compiled = {node.id: sql.format(raw=self._relation(f"raw_{self.name}")) + " -- the end"}
        with inside(self.warehouse):
            writer = Writer(locate(Flags()))
            try:
                return Repairer(debts, writer, allow_loss, print).repair(node, compiled, ())
            finally:
                writer.release()

    def _debts(
        self, *, killed=False, failed=(), refs=(), witness=None, variables=None, edited=(), **blame
    ):
        nodes = [
            failures.source("raw", relation=self._relation(f"raw_{self.name}")),
            failures.node("held", "raw", relation=self._relation(self.name), **self.config),
            *(failed or [failures.check("failed", "raw", test="singular", column=None)]),
        ]
        if witness:
            self._fill(f"witness_{self.name}", *witness)
            relation = self._relation(f"witness_{self.name}")
            nodes.append(failures.node("witness", "raw", relation=relation))
        project = failures.project(*nodes)
        if killed:
            return failures.debts(failures.invocation(project, held="unfinished"))
        tests = [node.id for node in nodes if node.kind == "test"]
        run = failures.invocation(project, **dict.fromkeys(tests, "fail"))
        run = replace(run, location=replace(run.location, vars=variables or {}))
        incident = failures.incident("raw", *tests, source_refs=refs, **blame)
        return failures.debts(run, incident, changed=edited)

    def _relation(self, name):
        database = self.db.env.get("RCA_TEST_DATABASE", "warehouse")
        return f'"{database}"."{self.db.schema}"."{name}"'

    def _fill(self, name, columns, rows):
        statements = [f"create table {{schema}}.{name} ({columns})"]
        if rows:
            values = exp.values([tuple(row) for row in rows]).sql(self.db.engine)
            statements.append(f"insert into {{schema}}.{name} {values}")
        self.db.execute(*statements)
