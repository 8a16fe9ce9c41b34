"""Runs a design night by night on in-memory DuckDB, as dbt would."""

from datetime import timedelta

import duckdb

from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from support.memory import NOW, MemoryWarehouse
from support.mutants.designs import Design
from support.mutants.faults import Night
from support.mutants.sources import TODAY

_DECLARED = {"meta": {"rca": {"source_ref": "file_name"}}, "loaded_at_field": "loaded_at"}
_STATUSES = {
    Outcome.OK: "success",
    Outcome.FAILED: "fail",
    Outcome.ERRORED: "error",
    Outcome.SKIPPED: "skipped",
}


class Nights:
    """Two builds, then the night in question. A test that failed before it is left out."""

    def __init__(self, design: Design, night: Night, *, stops_at_failures: bool, tests=None):
        """`stops_at_failures` is `dbt build`. Otherwise it is `dbt run`, then `dbt test`.

        `tests` are known to have passed before, which saves running them twice.
        """
        self.design, self.warehouse = design, MemoryWarehouse()
        self.tests = [*design.tests, *night.tests] if tests is None else []
        self._built = set()
        self._load(0, TODAY - 2)
        self._declare(night.before)
        if any(model.materialized == "incremental" for model in design.models.values()):
            self._run_models()
        self._load(TODAY - 1, TODAY - 1)
        before = self._build(NOW - timedelta(days=1), stops_at_failures=False)
        failed = {result.node for result in before.results if result.outcome is not Outcome.OK}
        self.was_green = not any(node.startswith("model.") for node in failed)
        self.tests = tests or [
            t for t in self.tests if self.warehouse.nodes[t.name].id not in failed
        ]
        self._declare(night.before)
        self.good_project = self.warehouse.project
        kept = tuple(result for result in before.results if result.node not in failed)
        self.good_run = _run(kept, before.started_at)
        self._load(TODAY, TODAY)
        for statement in night.statements:
            self.warehouse.execute(statement)
        self._declare(night.today)
        self.run = self._build(NOW, stops_at_failures)
        self.red = {result.node for result in self.run.results if result.outcome in _RED}

    def _load(self, first, last):
        w, sources = self.warehouse, self.design.sources
        for name in self.design.source_names:
            rows = sources.rows(name, first, last)
            if first == 0:
                w.source(
                    name, rows, **_DECLARED if sources.load_columns[name] == "declared" else {}
                )
            elif name != "rates":
                w.execute(f"insert into {{{name}}} {rows}")
        for day in range(first, last + 1):
            for statement in sources.updates(day):
                w.execute(statement)

    def _declare(self, versions):
        w = self.warehouse
        w.nodes = {name: node for name, node in w.nodes.items() if node.kind == "source"}
        for model in self.design.models.values():
            sql, increment, config = model.written(versions)
            w.model(model.name, sql, model.materialized, increment, config=config, built=False)
        for test in self.tests:
            if test.sql:
                w.singular(test.name, test.sql)
            else:
                w.test(test.kind, test.model, test.column, **test.arguments)

    def _run_models(self):
        for node in self.warehouse.nodes.values():
            if node.kind == "model" and node.relation:
                self._result(node, NOW)

    def _build(self, at, stops_at_failures):
        project, results, blockers = self.warehouse.project, [], []
        for node in _in_build_order(project):
            upstream = set(project.ancestors(node.id))
            is_blocked = any(
                blocker <= upstream
                and (node.kind == "model" or is_error or _is_past(project, node, blocker))
                for blocker, is_error in blockers
            )
            result = _noted(node, Outcome.SKIPPED, at) if is_blocked else self._result(node, at)
            results.append(result)
            if node.kind == "model" and result.outcome is Outcome.ERRORED:
                blockers.append(({node.id}, True))
            elif stops_at_failures and result.outcome in _RED:
                blockers.append((set(node.parents), False))
        return _run(tuple(results), at)

    def _result(self, node, at):
        try:
            if node.kind == "test":
                failures = len(self.warehouse.connection.execute(node.compiled_code).fetchall())
                return _noted(
                    node, Outcome.FAILED if failures else Outcome.OK, at, failures=failures
                )
            for statement in self._statements(node):
                self.warehouse.connection.execute(statement)
        except duckdb.Error as error:
            message = f"Runtime Error in {node.kind} {node.name} ({node.file})\n  {error}"
            return _noted(node, Outcome.ERRORED, at, message=message)
        self._built.add(node.id)
        return _noted(node, Outcome.OK, at)

    def _statements(self, node):
        if node.materialized != "incremental" or node.id not in self._built:
            sql = self.warehouse.compile([node.id], full_refresh=True)[node.id]
            made = "view" if node.materialized == "view" else "table"
            yield f"create or replace {made} {node.relation} as {sql}"
            return
        yield f"create or replace temp table increment as {node.compiled_code}"
        for key in node.unique_key:
            replaced = [f"{key} in (select {key} from increment)"]
            replaced += node.config.get("incremental_predicates", [])
            yield f"delete from {node.relation} where {' and '.join(replaced)}"
        yield f"insert into {node.relation} by name select * from increment"
        yield "drop table increment"


_RED = (Outcome.FAILED, Outcome.ERRORED)


def _in_build_order(project):
    """Each test comes as soon as all that it reads is built."""
    seen, tests = set(), [node for node in project.nodes.values() if node.kind == "test"]
    for node in project.nodes.values():
        if node.kind != "test":
            seen.add(node.id)
            if node.kind == "model" and node.relation:
                yield node
            yield from (t for t in tests if node.id in t.parents and seen.issuperset(t.parents))


def _is_past(project, test, blocker):
    """A failed test stops other tests only through a model that it has stopped."""
    return any(blocker <= set(project.ancestors(parent)) for parent in test.parents)


def _noted(node, outcome, at, **fields):
    status = "pass" if node.kind == "test" and outcome is Outcome.OK else _STATUSES[outcome]
    return NodeResult(node=node.id, status=status, outcome=outcome, finished_at=at, **fields)


def _run(results, at):
    status = Status.FAILED if any(result.outcome in _RED for result in results) else Status.PASSED
    return Run(status=status, results=results, started_at=at, finished_at=at)
