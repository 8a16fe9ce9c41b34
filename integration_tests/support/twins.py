"""A warehouse in memory that builds, fails and resumes as under dbt, with no dbt start.

Only dbt is simulated. The diagnosis, the footprint, the plan and the repair are the product's.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from threading import Event

import duckdb
import msgspec
from msgspec.structs import replace

from dbt_rca.dbt_io.results import status_of
from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.aftermath import Aftermath
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.run import NodeResult, Outcome, Run
from dbt_rca.recovery.builder import Builder
from dbt_rca.recovery.commands import Commands
from dbt_rca.recovery.debts import Debts, Survey
from dbt_rca.recovery.decision import Answers
from dbt_rca.recovery.executor import Executor
from dbt_rca.recovery.fingerprints import changed_since
from dbt_rca.recovery.ledger import after_run, nothing_owed
from dbt_rca.recovery.planner import make_plan
from dbt_rca.recovery.repairer import Repairer
from dbt_rca.recovery.repairs.recording import take_footprint
from dbt_rca.recovery.survey import surveyed
from dbt_rca.warehouse.connection import EngineError
from dbt_rca.warehouse.engines import Engine, engine_for
from support.failures import LOCATION
from support.memory import MemoryWarehouse

START = datetime(2026, 6, 1, tzinfo=UTC)


@dataclass
class Resume:
    plan: object
    executor: Executor

    @property
    def asked(self):
        return {one.node.split(".")[-1] for one in self.executor.questions}

    @property
    def passed(self):
        results = self.executor.builder.results.values()
        return not self.executor.problems and all(one.outcome is Outcome.OK for one in results)

    def repair_of(self, name):
        return next(one for one in self.executor.repairs if one.node.endswith(f".{name}"))


@dataclass
class Shop:
    """`day` is dbt's clock, which microbatches and `check` snapshots go by."""

    w: MemoryWarehouse = field(default_factory=MemoryWarehouse)
    day: int = 0
    record: Aftermath = field(default_factory=lambda: nothing_owed("prod"))
    engine: Engine = field(default_factory=lambda: engine_for("duckdb"))
    _built: set = field(default_factory=set)
    _results: tuple = ()
    _undiagnosed: Invocation | None = None

    def sql(self, *statements):
        return [self.w.execute(one) for one in statements][-1]

    def model(self, name, sql, materialized="table", increment=None, **config):
        """Declares it, or edits it. Its table is left as it is."""
        relation, kept = f"marts.{name}", name in self._built and materialized != "view"
        if kept:
            self.sql(f"alter table {relation} rename to kept")
        raw_code = f"{increment} is_incremental" if increment else sql
        fields = {"checksum": f"{sql}{increment}", "fqn": ("shop", name), "raw_code": raw_code}
        self.w.model(name, sql, materialized, increment, config=config, **fields)
        if kept:
            self.sql(f"drop table {relation}", f"alter table marts.kept rename to {name}")

    def test(self, *arguments, **named):
        return self._selectable(self.w.test(*arguments, **named))

    def singular(self, name, sql):
        return self._selectable(self.w.singular(name, sql))

    def rows(self, name, without=()):
        columns = f"* exclude ({', '.join(without)})" if without else "*"
        return Counter(self.sql(f"select {columns} from {{{name}}}"))

    def build(self, diagnosed=True):
        """Whether it passed. Undiagnosed, it is a run of plain dbt."""
        invocation = self._run(set(self.w.project.nodes))
        self._undiagnosed = None if diagnosed else invocation
        if diagnosed:
            self._diagnose(invocation, late=False)
        return not invocation.run.status.exit_code

    def retry(self):
        self._run({one.node for one in self._results if one.outcome is not Outcome.OK})

    def refresh(self):
        self._run(set(self.w.project.nodes), full_refresh=True)

    def survey(self, answer=None, tables=()):
        if self._undiagnosed:
            self._diagnose(self._undiagnosed, late=True)
            self._undiagnosed = None
        project, record = self.w.project, self.record
        survey = Survey(
            selected=frozenset(project.nodes), changed=changed_since(record.fingerprints, project)
        )
        debts = Debts(project, record, record.launch, survey)
        said = Answers(answer, tables)
        debts, answers, warnings = surveyed(debts, self.w, self.w, lambda _: None, said)
        assert not warnings
        return debts, answers

    def resume(self, answer=None, tables=()):
        debts, answers = self.survey(answer, tables)
        commands = Commands(debts.project, debts.launch, "default")
        plan = make_plan(debts, commands)

        def run_dbt(argv):
            return self._run(self._selected(argv), "--full-refresh" in argv), ()

        def remember(tables):
            copies = {one.node: one.copy for one in tables} | dict(self.record.copies)
            self.record = replace(self.record, copies=copies)

        writer = _Writer(self.w, self.engine)
        executor = Executor(
            Builder(commands, run_dbt, (), Event(), lambda _: None),
            Repairer(debts, writer, writer, answers, lambda _: None, remember),
        )
        executor.run(plan.steps)
        return Resume(plan, executor)

    def _selectable(self, test):
        self.w.nodes[test.name] = replace(test, fqn=("shop", test.name))

    def _diagnose(self, invocation, late):
        incidents, footprint = (), None
        if any(one.needs_attention for one in invocation.run.results):
            scene = RunContext(
                project=self.w.project, run=invocation.run, reader=self.w, compiler=self.w
            )
            diagnosis = diagnose(scene)
            assert diagnosis.notes == ()
            salt = next((one.salt for one in self.record.footprints), None)
            incidents = diagnosis.incidents
            footprint = take_footprint(diagnosis.traces, invocation.run, salt)
        record = after_run(self.record, invocation, incidents, footprint, diagnosed_late=late)
        self.record = msgspec.json.decode(msgspec.json.encode(record, enc_hook=str), type=Aftermath)

    def _selected(self, argv):
        words = [word for word in argv[2:] if word == "--exclude" or not word[0].isdigit()]
        at = words.index("--exclude") if "--exclude" in words else len(words)
        project, by_name = self.w.project, self.w.nodes
        chosen, excluded = (
            {by_name[w].id for w in some if w in by_name} for some in (words[:at], words[at:])
        )
        tests = {one for n in chosen for one in project.children(n) if one.startswith("test.")}
        return (chosen | tests) - excluded

    def _run(self, selected, full_refresh=False):
        project, results, blocked = self.w.project, [], set()
        models = [one for one in project.nodes.values() if one.kind in ("model", "snapshot")]
        waiting = [
            one for one in project.nodes.values() if one.kind == "test" and one.id in selected
        ]

        def note(node, status, outcome, **more):
            results.append(NodeResult(node=node.id, status=status, outcome=outcome, **more))

        for at in range(len(models) + 1):
            later = {one.id for one in models[at:]}
            for test in [one for one in waiting if later.isdisjoint(one.parents)]:
                waiting.remove(test)
                if blocked.intersection(test.parents):
                    note(test, "skipped", Outcome.SKIPPED)
                elif failures := len(self.w.connection.execute(test.compiled_code).fetchall()):
                    note(test, "fail", Outcome.FAILED, failures=failures)
                    blocked |= set.intersection(
                        *(set(project.descendants(p)) for p in test.parents)
                    )
                else:
                    note(test, "pass", Outcome.OK)
            for node in (one for one in models[at : at + 1] if one.id in selected):
                if node.id in blocked:
                    note(node, "skipped", Outcome.SKIPPED)
                else:
                    self._materialize(node, full_refresh)
                    note(node, "success", Outcome.OK)
        now, self._results = START + timedelta(days=self.day, hours=23), tuple(results)
        run = Run(
            status=status_of(results),
            command="build",
            argv=("build",),
            results=tuple(results),
            started_at=now,
            finished_at=now,
        )
        return Invocation(project=project, run=run, location=LOCATION)

    def _materialize(self, node, full_refresh):
        execute, table = self.w.connection.execute, node.relation
        full, is_new = (
            self.w.compile([node.id], full_refresh=True)[node.id],
            node.name not in self._built,
        )
        self._built.add(node.name)
        if node.kind == "snapshot":
            self._snapshot(node, full, is_new)
        elif node.materialized == "table" or (node.keeps_history and (is_new or full_refresh)):
            execute(f"create or replace table {table} as {full}")
        elif node.is_microbatch:
            recent = f"{node.config['event_time']} >= date '{START + timedelta(self.day - 1):%F}'"
            execute(f"delete from {table} where {recent}")
            execute(f"insert into {table} by name select * from ({full}) where {recent}")
        elif node.keeps_history:
            execute(f"create or replace temp table new as {node.compiled_code}")
            if not node.only_appends:
                key = ", ".join(node.unique_key)
                execute(f"delete from {table} where ({key}) in (select {key} from new)")
            execute(f"insert into {table} by name from new")

    def _snapshot(self, node, query, is_new):
        execute, table, [key] = self.w.connection.execute, node.relation, node.unique_key
        at = node.config.get("updated_at") or f"timestamp '{START + timedelta(self.day):%F}'"
        execute(f"""create or replace temp table new as select *, {at} as dbt_updated_at,
            {at} as dbt_valid_from, null::timestamp as dbt_valid_to from ({query})""")
        if is_new:
            execute(f"create or replace table {table} as from new")
            return
        names = [column[0] for column in execute(query).description]
        is_changed = " or ".join(f"t.{name} is distinct from n.{name}" for name in names)
        if node.config["strategy"] == "timestamp":
            is_changed = "t.dbt_valid_from < n.dbt_valid_from"
        current = f"t.{key} = n.{key} and t.dbt_valid_to is null"
        execute(f"""create or replace temp table changes as select n.* from new as n
            left join {table} as t on {current} where t.{key} is null or {is_changed}""")
        execute(f"""update {table} as t set dbt_valid_to = n.dbt_valid_from from new as n
            where {current} and ({is_changed})""")
        execute(f"insert into {table} by name from changes")


class _Writer:
    """Is its own compiler too."""

    def __init__(self, w, engine):
        self._w, self.engine = w, engine

    def __getattr__(self, name):
        return getattr(self._w, name)

    def query(self, sql, rows=None):
        self._w.renew()
        return self._w.query(sql, rows)

    def execute(self, sql):
        try:
            return self._w.connection.execute(sql).fetchall()
        except duckdb.Error as error:
            raise EngineError(str(error)) from error

    def release(self, *_):
        pass

    await_writes_to = forget_what_tables_decide = release
