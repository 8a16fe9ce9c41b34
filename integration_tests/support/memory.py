"""A small project on in-memory DuckDB, for testing SQL analysis without dbt."""

from contextlib import nullcontext
from datetime import UTC, datetime

import duckdb

from dbt_rca.domain.project import Check, Column, Node, Project
from dbt_rca.domain.reading import Budget, BudgetSpent, QueryFailed
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from dbt_rca.trace.tracer import Tracer

NOW = datetime(2026, 6, 10, 6, tzinfo=UTC)

# What dbt's built-in tests select.
BUILT_IN = {
    "unique": "select {column} as unique_field, count(*) as n_records from {model}"
    " where {column} is not null group by {column} having count(*) > 1",
    "not_null": "select {column} from {model} where {column} is null",
    "accepted_values": "with all_values as (select {column} as value_field, count(*) as n_records"
    " from {model} group by {column}) select * from all_values where value_field not in ({values})",
    "relationships": "with child as (select {column} as from_field from {model}"
    " where {column} is not null), parent as (select {field} as to_field from {to})"
    " select from_field from child left join parent on child.from_field = parent.to_field"
    " where parent.to_field is null",
}


class MemoryWarehouse:
    """Is its own `Reader` and `Compiler`. In SQL, `{name}` stands for a node."""

    dialect = "duckdb"
    home = ("memory", "marts")

    def __init__(self, budget=None):
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute("create schema raw; create schema marts; set TimeZone = 'UTC'")
        self.budget = budget or Budget()
        self.nodes, self.statements, self._full = {}, [], {}
        self.renew()

    @property
    def project(self):
        return Project(name="shop", adapter="duckdb", nodes={n.id: n for n in self.nodes.values()})

    def tracer(self):
        self.renew()
        return Tracer(self.project, self, self)

    def source(self, name, sql, pii=(), **fields):
        relation = f'"memory"."raw"."{name}"'
        self.connection.execute(f"create or replace table {relation} as {sql}")
        fields |= {"source_name": "raw", "relation": relation}
        return self._add(f"source.shop.raw.{name}", "source", name, pii, fields)

    def model(
        self,
        name,
        sql,
        materialized="table",
        increment=None,
        pii=(),
        config=None,
        built=True,
        **fields,
    ):
        """For an incremental model, `increment` is what later runs select, with `{this}`."""
        relation = None if materialized == "ephemeral" else f'"memory"."marts"."{name}"'
        kind = "snapshot" if materialized == "snapshot" else "model"
        compiled, parents = self._compile(sql)
        self._full[f"{kind}.shop.{name}"] = compiled
        if relation and built:
            made = "view" if materialized == "view" else "table"
            self.connection.execute(f"create or replace {made} {relation} as {compiled}")
        if increment:
            compiled = self._compile(increment.replace("{this}", relation))[0]
        fields = {
            "relation": relation,
            "raw_code": increment or sql,
            "compiled_code": compiled,
            "parents": parents,
            "file": f"models/{name}.sql",
            "config": {"materialized": materialized, **(config or {})},
        } | fields
        return self._add(f"{kind}.shop.{name}", kind, name, pii, fields)

    def append(self, name):
        """Runs an incremental model that only appends."""
        node = self.nodes[name]
        self.connection.execute(f"insert into {node.relation} {node.compiled_code}")

    def execute(self, sql):
        return self.connection.execute(self._compile(sql)[0]).fetchall()

    def singular(self, name, sql, **fields):
        compiled, parents = self._compile(sql)
        fields |= {"compiled_code": compiled, "raw_code": sql, "parents": parents}
        return self._add(f"test.shop.{name}", "test", name, (), fields)

    def test(self, kind, model, column, **arguments):
        spelled = arguments | {"model": f"{{{model}}}", "to": f"{{{arguments.get('to')}}}"}
        return self.singular(
            f"{kind}_{model}_{column}",
            BUILT_IN[kind].format(column=column, **spelled),
            check=Check(name=kind, column=column, arguments=arguments),
            tested_node=self.nodes[model].id,
        )

    def run_tests(self):
        results = []
        for test in (node for node in self.nodes.values() if node.kind == "test"):
            failures = len(self.connection.execute(test.compiled_code).fetchall())
            status, outcome = ("fail", Outcome.FAILED) if failures else ("pass", Outcome.OK)
            results.append(
                NodeResult(node=test.id, status=status, outcome=outcome, failures=failures)
            )
        return Run(status=Status.FAILED, results=tuple(results), started_at=NOW, finished_at=NOW)

    def renew(self):
        self._left = self.budget.statements

    def under(self, header):
        return nullcontext()

    def query(self, sql, rows=None):
        if self._left <= 0:
            raise BudgetSpent(f"The budget of {self.budget.statements} statements is spent.")
        self._left -= 1
        self.statements.append(sql)
        try:
            cursor = self.connection.execute(sql)
            names = [column[0] for column in cursor.description]
            fetched = cursor.fetchmany(rows or self.budget.rows)
            return [dict(zip(names, row, strict=True)) for row in fetched]
        except duckdb.Error as error:
            raise QueryFailed(str(error)) from error

    def columns(self, relations):
        found = {}
        for relation in relations:
            try:
                described = self.connection.execute(f"describe select * from {relation}").fetchall()
            except duckdb.Error:
                continue
            found[relation] = {row[0]: row[1] for row in described}
        return found

    def compile(self, node_ids, *, full_refresh):
        nodes = self.project.nodes
        return {n: self._full[n] if full_refresh else nodes[n].compiled_code for n in node_ids}

    def compile_at(self, commit, node_ids):
        return {}

    def _add(self, node_id, kind, name, pii, fields):
        columns = tuple(Column(name=column, pii=True) for column in pii)
        self.nodes[name] = Node(
            id=node_id,
            kind=kind,
            name=name,
            identifier=name,
            package="shop",
            columns=columns,
            **fields,
        )
        return self.nodes[name]

    def _compile(self, sql):
        parents = [node for name, node in self.nodes.items() if f"{{{name}}}" in sql]
        ctes = []
        for node in parents:
            sql = sql.replace(f"{{{node.name}}}", node.relation or f"__dbt__cte__{node.name}")
            ctes += [] if node.relation else [f"__dbt__cte__{node.name} as ({node.compiled_code})"]
        if ctes:
            own = sql.strip()
            sql = f"with {', '.join(ctes)}" + (
                f", {own[5:]}" if own.startswith("with") else f" {own}"
            )
        return sql, tuple(node.id for node in parents)
