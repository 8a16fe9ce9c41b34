"""What a model's SQL says about its table: its key, its clock, and what cannot be compared."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dbt_rca.domain.project import Node, as_names
from dbt_rca.sql.build import Expr, column, column_names, count_distinct, select
from dbt_rca.sql.columns import Place, copies, places_in
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import Relation, Select, Stored, aggregates
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.models import snapshot_columns
from dbt_rca.trace.refs import bookkeeping, loading_of, unique_columns
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.increments import stored_table, unique_key
from dbt_rca.worlds.values import Digests, exact_type, is_type, steadied
from dbt_rca.worlds.world import World

_UUID_OR_TIME = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d.*")
_OF_THE_RUN = ("run_started_at", "invocation_id", "modules.datetime")
_SAMPLE = 10_000


@dataclass
class TableFacts:
    tracer: Tracer
    node: Node

    @cached_property
    def table(self) -> Stored:
        return stored_table(self.tracer, self.node)

    @cached_property
    def defined(self) -> Relation:
        """What a full refresh would give."""
        return self.tracer.models.as_written(self.node)

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.tracer.graph, self.defined, World(self.tracer).definition)

    @cached_property
    def increment(self) -> Flow | None:
        """None where dbt picks the rows of a run, as for a snapshot or a microbatch."""
        if self.node.materialized == "incremental" and not self.node.is_microbatch:
            with suppress(Untraceable):
                if rows := self.tracer.models.next_increment(self.node):
                    return Flow(self.tracer.graph, rows, self.flow.definition)
        return None

    @cached_property
    def given(self) -> list[str]:
        """The stored columns that the SQL fills. The others are retired, or are dbt's."""
        meta = self.meta.values() if self.node.kind == "snapshot" else ()
        return [n for n in self.table.columns if n in self.defined.columns and n not in meta]

    @cached_property
    def meta(self) -> dict[str, str]:
        """What a snapshot calls those of dbt's own columns that it has."""
        names = snapshot_columns(self.node).items()
        return {usual: own for usual, name in names if (own := spelled(name, self.table.columns))}

    @cached_property
    def stamps(self) -> list[str]:
        """Columns such as `now() as loaded_at`, which say nothing but when a run was."""
        found = [name for name in self.given if self._is_stamp(name)]
        return found if len(found) < len(self.given) else []

    @cached_property
    def compared(self) -> list[str]:
        return [name for name in self.given if name not in self.stamps]

    def values(self, names: Collection[str]) -> list[Expr]:
        plain = zip(names, Digests.of(self.tracer).values(self.table, names), strict=True)
        return [steadied(value) if self._is_float_total(name) else value for name, value in plain]

    @cached_property
    def looked_up(self) -> set[str]:
        """Columns from a joined table, which a row holds as they were when it was written."""
        return {name for name in self.compared if self.flow.tables(name) - self.flow.driving}

    @cached_property
    def volatile(self) -> set[str]:
        return set(filter(self.flow.is_volatile, self.compared))

    @cached_property
    def carried(self) -> set[str]:
        """Columns that a run takes on from the table itself, as a running total."""
        flow = self.increment
        names = [n for n in self.compared if flow and n in flow.root.columns]
        return {n for n in names if flow and self.table in flow.tables(n)} - self.volatile

    @cached_property
    def accumulates(self) -> bool:
        """Each run adds all that the SQL gives, under a stamp of its own."""
        declared = column_names(*unique_key(self.tracer, self.node))
        if not any(map(self.is_time, self.stamps)) or self.node.kind == "snapshot":
            return False
        if not self.node.only_appends:
            return any(name in self.stamps for name in declared)
        read = self._read_by_runs
        return read <= set(self.stamps) if read else not self._mentions("is_incremental")

    @cached_property
    def clock(self) -> str | None:
        """The column that grows as rows arrive."""
        return next((name for name in self._clocks() if name in self.compared), None)

    @cached_property
    def is_grouped(self) -> bool:
        return any(aggregates(e) for name in self.compared for e in self.flow.expressions(name))

    def type_of(self, name: str) -> exp.DataType:
        return exact_type(self.table, name)

    def is_time(self, name: str) -> bool:
        kinds = exp.DataType.TEMPORAL_TYPES - {exp.DType.TIME, exp.DType.TIMETZ}
        return is_type(self.tracer, self.table, name, kinds)

    def key(self, wrong: Collection[Place] = ()) -> list[Expr]:
        """What names a row, and still does once these columns of its inputs are mended."""
        key = self.declared_key() or list(map(column, self._own_columns(set(wrong))))
        stamps = [column(name) for name in self.stamps if self.accumulates]
        return list(dict.fromkeys([*key, *stamps]))

    def declared_key(self) -> list[Expr]:
        configured = unique_key(self.tracer, self.node)
        if self.node.kind == "snapshot":
            return configured
        project = self.tracer.project
        for test in (project.nodes[child] for child in project.children(self.node.id)):
            names = [spelled(name, self.given) for name in unique_columns(test)]
            is_whole = test.tested_node == self.node.id and not test.config.get("where")
            if is_whole and names and all(names):
                return [column(name) for name in names if name]
        return configured if configured and self._names_rows(configured) else []

    def _names_rows(self, key: list[Expr]) -> bool:
        """A `unique_key` may only name a partition."""
        identity = Digests.of(self.tracer).identity
        sizes = {"keys": key, "all_rows": self.values(self.compared)}
        some = Rows(self.table).select().limit(_SAMPLE)
        answer = self.tracer.ask(
            select({name: count_distinct(identity(parts)) for name, parts in sizes.items()}, some)
        )
        return bool(answer["keys"] >= 0.8 * answer["all_rows"])

    def _own_columns(self, wrong: set[Place]) -> list[str]:
        flow = self.flow
        plain = [n for n in self.compared if n not in self.volatile and not flow.is_summary(n)]
        if self.is_grouped:
            return plain or self.compared
        of_loads = {(leaf, n) for leaf in flow.driving for n in bookkeeping(self.tracer, leaf)}
        own = [n for n in plain if n not in self.looked_up | self.carried]
        lasting = [n for n in own if flow.sources(n).isdisjoint(wrong | of_loads)]
        return lasting if any(map(flow.sources, lasting)) else own or self.compared

    def _clocks(self) -> Iterator[str | None]:
        config = self.node.config
        named = config.get("event_time") if self.node.is_microbatch else config.get("updated_at")
        yield from (spelled(name, self.given) for name in as_names(named))
        yield from self.watermarks
        times = list(filter(self.is_time, self.compared))
        loaded = {
            (leaf, name)
            for leaf in self.flow.driving
            if (time := loading_of(self.tracer, leaf).time)
            for name in column_names(time)
        }
        yield from (name for name in times if self.flow.sources(name) & loaded)
        yield from (name for name in times if name not in self.looked_up)

    @cached_property
    def watermarks(self) -> list[str]:
        """The columns of whose greatest stored value a run's filter is made."""
        steps = self.increment.steps if self.increment else ()
        calls = ((s, c) for s in steps if isinstance(s, Select) for c in s.body.find_all(exp.Max))
        places = (p for step, call in calls for p in places_in(self.tracer.graph, step, call))
        stored = (found for place in places for found in copies(place, lambda _: None))
        names = [name for table, name in stored if table is self.table]
        return [name for name in dict.fromkeys(names) if name in self._read_by_runs]

    @cached_property
    def _read_by_runs(self) -> set[str]:
        places = self.increment.deciding if self.increment else ()
        return {name for table, name in places if table is self.table}

    def _is_stamp(self, name: str) -> bool:
        if self.flow.sources(name):
            return False
        if self.flow.is_volatile(name):
            return True
        # Jinja leaves the run's time and id behind as plain literals.
        texts = [
            literal.name
            for value in self.flow.expressions(name)
            for literal in value.find_all(exp.Literal)
            if _UUID_OR_TIME.fullmatch(literal.name)
        ]
        is_rendered = any(not self._mentions(text) for text in texts)
        return is_rendered and any(map(self._mentions, _OF_THE_RUN))

    def _mentions(self, text: str) -> bool:
        return any(text in code for code in self._jinja)

    @cached_property
    def _jinja(self) -> list[str]:
        """Of the node and the plain models that it reads, with the macros that these call."""
        project = self.tracer.project
        ids = {step.node for step in self.flow.steps if step.node and not isinstance(step, Stored)}
        nodes = [project.nodes[one] for one in ids | {self.node.id}]
        macros = (project.macros.get(name) for node in nodes for name in node.macros)
        own = (m.code for m in macros if m and not m.id.startswith("macro.dbt."))
        return [*(node.raw_code for node in nodes), *own]

    def _is_float_total(self, name: str) -> bool:
        is_float = is_type(self.tracer, self.table, name, exp.DataType.FLOAT_TYPES)
        return is_float and name in self.defined.columns and self.flow.is_summary(name)
