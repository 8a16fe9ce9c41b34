"""Puts a table back as its copy has it."""

from collections.abc import Mapping
from dataclasses import replace

from sqlglot import exp

from dbt_rca.domain.aftermath import ChangedTable
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.plan import RowCounts
from dbt_rca.domain.project import Project, label_of
from dbt_rca.recovery.copies import checksum_of
from dbt_rca.sql.build import among, column, identifier, select
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.warehouse.writer import Writer
from dbt_rca.worlds.delta import KEY, Delta
from dbt_rca.worlds.increments import stored_table, unique_key
from dbt_rca.worlds.swaps import swap_of
from dbt_rca.worlds.values import Digests, as_stored_in


class Undoing:
    def __init__(self, project: Project, writer: Writer, changed: ChangedTable) -> None:
        self._project, self._writer, self.changed = project, writer, changed

    def counts(self) -> RowCounts:
        """Raises `RcaError` if it cannot be undone."""
        changed, name = self.changed, label_of(self.changed.node)
        try:
            delta = self._delta()[1]
            key = unique_key(delta.tracer, self._project.nodes[changed.node])
            counts = replace(delta, key=key).counts()
        except Untraceable:
            raise RcaError(
                f"{name} or its copy {changed.copy} is gone. Nothing was done."
            ) from None
        is_as_left = changed.checksum == checksum_of(self._writer, changed.relation)
        if not (is_as_left or changed.is_being_undone) and (counts or self._is_reshaped):
            raise RcaError(
                f"{name} was written after the resume, and an undo would lose that. Nothing was"
                f" done. Its rows from before the resume are in {changed.copy}."
            )
        return counts

    def run(self) -> None:
        """The rows change all at once. Columns that a full refresh changed do so around that."""
        now, then = self._columns
        other = [name for name in then if name in now and now[name] != then[name]]
        for name in other:
            self._alter("drop", name)
        for name in (name for name in then if name in other or name not in now):
            self._alter("add", name, then[name])
        table, delta = self._delta()
        row = Digests.of(delta.tracer).identity(delta.values)
        keys = Rows(delta.tracer.graph.define("differing", delta.keys()))
        rows = delta.after.where(among([row], keys.select({KEY.name: KEY})))
        self._writer.engine.swap(
            self._writer.execute, swap_of(delta.tracer, table, row, keys, rows)
        )
        for name in now.keys() - then.keys():
            self._alter("drop", name)

    @property
    def _is_reshaped(self) -> bool:
        now, then = self._columns
        return now != then

    @property
    def _columns(self) -> tuple[Mapping[str, str], Mapping[str, str]]:
        relation, copy = self.changed.relation, self.changed.copy
        if copy.startswith(f"{relation} "):  # A version of the table, which no catalog lists.
            relation, copy = (f"(select * from {name}) as q" for name in (relation, copy))
        found = self._writer.columns([relation, copy])
        return found[relation], found[copy]

    def _delta(self) -> tuple[Stored, Delta]:
        tracer = Tracer(self._project, self._writer)
        table = stored_table(tracer, self._project.nodes[self.changed.node])
        copy = tracer.models.verbatim(self.changed.copy)
        now, then = self._columns
        alike = {
            name: column(name)
            for name in copy.columns
            if now.get(table.spell(name)) == then.get(table.spell(name))
        }
        earlier = tracer.graph.define(
            "earlier", select(alike or {"rca_none": exp.null()}, copy.name)
        )
        values = Digests.of(tracer).values(table, table.columns)
        return table, Delta(tracer, Rows(table), Rows(as_stored_in(tracer, table, earlier)), values)

    def _alter(self, action: str, name: str, kind: str = "") -> None:
        spelled = identifier(name).sql(self._writer.dialect)
        self._writer.execute(
            f"alter table {self.changed.relation} {action} column {spelled} {kind}"
        )
