"""A table beside what its SQL gives, and the rows that its next run brings by itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlglot import exp

from dbt_rca.domain.plan import Window
from dbt_rca.recovery.repairs.cells import Cells, listing
from dbt_rca.recovery.repairs.facts import TableFacts
from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    any_of,
    as_text,
    column,
    descending,
    fails,
    greatest,
    holds,
    least,
    named,
    select,
    table,
    union_all,
)
from dbt_rca.sql.graph import Settled
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.worlds.delta import Delta
from dbt_rca.worlds.increments import after_run, next_rows
from dbt_rca.worlds.values import as_stored_in
from dbt_rca.worlds.world import World

_MOST_LISTED = 1000


@dataclass
class Comparison:
    world: World
    cells: Cells
    window: Window | None = None
    """The batches that a microbatch model should hold."""
    runs: Sequence[int] = ()
    """In a table that accumulates, the stamps of the runs in question. Without any, the last."""
    newest: int | None = None
    """The digest of the latest clock that it held when the run failed."""
    anchor: Expr = field(default_factory=exp.false)
    """The rows in question. Totals that are carried on are replayed from just before them."""
    starts_earlier: bool = False
    """From one row before that. A sum that starts at a null is null, and the run's may not have."""
    patched: Relation | None = None
    """Stands for the table, to foresee the run after a repair."""

    @property
    def facts(self) -> TableFacts:
        return self.cells.facts

    @cached_property
    def held(self) -> Rows:
        """The stored rows that the SQL answers for."""
        return Rows(self.patched or self.facts.table, self._scope)

    @cached_property
    def recipe(self) -> tuple[World, Relation]:
        """The query that makes the rows in question, and the world to run it in."""
        facts = self.facts
        if self._before is not None and facts.increment:
            return self.world.holding(facts.table, self._before), facts.increment.root
        return self.world, self._stamped(facts.defined)

    @cached_property
    def wanted(self) -> Rows:
        """What the SQL gives, in the table's types."""
        return self.wanted_in(self.world)

    def wanted_in(self, world: World) -> Rows:
        if self._before is not None and self.facts.defined not in world.edits:
            return Rows(after_run(world, self.facts.node, self._before))
        return self.given_by(world)

    def given_by(self, world: World) -> Rows:
        """By a full refresh in that world."""
        return self.typed(world.relation(self._stamped(self.facts.defined)))

    def typed(self, rows: Relation) -> Rows:
        return Rows(as_stored_in(self.world.tracer, self.facts.table, rows), self._scope)

    def delta(self, before: Rows, after: Rows, names: Sequence[str] | None = None) -> Delta:
        facts, cells = self.facts, self.cells
        values = facts.values(facts.compared if names is None else names)
        clock = {"rca_clock": column(facts.clock)} if facts.clock else {}
        return Delta(facts.tracer, before, after, values, cells.key, cells.digests, clock)

    def differing(self, one: Rows, other: Rows, names: Sequence[str]) -> tuple[Cells, set[int]]:
        """The cells that are not the same on both sides."""

        def query(cells: Cells) -> exp.Select:
            values, cell = [*cells.key, *self.facts.values(names)], {"cell": cells.id}
            delta = Delta(self.facts.tracer, one, other, values, [cells.id], None, cell)
            return select({"cell": column("cell")}, delta.keys())

        return self.cells.holding(query)

    def since(self, rows: Expr) -> Expr:
        """No older than the oldest of these."""
        return column(str(self.facts.clock)) >= self._end(least, rows)

    def having_values_of(self, rows: Rows, names: Sequence[str]) -> Expr:
        row = self.cells.digests.identity(self.facts.values(names))
        return among([row], rows.select({"row": row}))

    def having_keys_of(self, rows: Rows) -> Expr:
        row_id = self.cells.row_id
        return holds(among([row_id], rows.select({"k": row_id})))

    def listing_keys_of(self, rows: Rows) -> Expr:
        """The same, written out if they are few: Trino plans a subquery anew for each use."""
        row_id = self.cells.row_id
        query = rows.select({"k": row_id}).distinct().limit(_MOST_LISTED + 1)
        records = self.world.tracer.ask(query, _MOST_LISTED + 1).records
        if len(records) > _MOST_LISTED:
            return self.having_keys_of(rows)
        return listing(row_id, [int(record["k"]) for record in records])

    @cached_property
    def next_run(self) -> Rows | None:
        facts = self.facts
        if facts.increment is None or facts.accumulates:
            return None
        return None if self.would_repeat_rows else self._increment

    @cached_property
    def would_repeat_rows(self) -> bool:
        """The next run would append rows that the table holds."""
        facts = self.facts
        if not facts.node.only_appends or facts.increment is None:
            return False
        stored = Rows(self.held.relation)
        again = self._increment.where(self.having_values_of(stored, facts.compared))
        return bool(facts.tracer.ask(again.select({"again": exp.convert(1)}).limit(1)).records)

    @cached_property
    def runs_share_a_clock(self) -> bool:
        """A run may add rows at a clock that an earlier one has written."""
        if self.next_run is None or not self.facts.clock:
            return True
        clock = column(self.facts.clock)
        newest = exp.Subquery(this=self.held.select({"t": greatest(clock)}))
        return bool(self.world.tracer.count(self.next_run.where(clock <= newest)))

    def digest_of_newest(self) -> int | None:
        if not self.facts.clock:
            return None
        clock = column(self.facts.clock)
        newest = self.held.select({clock.name: greatest(clock)})
        return int(
            self.world.tracer.ask(select({"n": self.cells.digests.identity([clock])}, newest))["n"]
        )

    @cached_property
    def newest_at_the_failure(self) -> Any:
        if self.newest is None or not self.facts.clock:
            return None
        clock = column(self.facts.clock)
        rows = self.held.where(listing(self.cells.digests.identity([clock]), [self.newest]))
        return self.world.tracer.ask(rows.select({"t": greatest(clock)}))["t"]

    @property
    def has_new_rows(self) -> bool:
        if self.next_run is None:
            return False
        new = self.next_run.where(any_of(fails(self.having_keys_of(self.held)), self._ahead))
        return bool(self.world.tracer.ask(new.select({"new": exp.convert(1)}).limit(1)).records)

    @cached_property
    def _increment(self) -> Rows:
        return Rows(next_rows(self.world, self.facts.node, self.held.relation))

    @cached_property
    def rewritten(self) -> Expr:
        """The rows that the next run replaces anyway."""
        if self.next_run is None or self.facts.node.only_appends:
            return exp.false()
        return self.listing_keys_of(self.next_run)

    @cached_property
    def unloaded(self) -> Expr:
        """The rows that the next run brings, and whose key the table lacks."""
        if self.next_run is None:
            return exp.false()
        return self.listing_keys_of(self.next_run.where(fails(self.having_keys_of(self.held))))

    @cached_property
    def writable(self) -> Rows:
        """What a repair may write. The rest is the next run's to bring."""
        return self.wanted.where(fails(self.unloaded)).where(fails(self.due))

    @cached_property
    def due(self) -> Expr:
        """Rows past the watermark, which the next run brings."""
        if self.next_run is None:
            return exp.false()
        # The exceptions are listed, so that a row which arrives meanwhile is due too.
        passed_over = self.wanted.where(self._ahead).where(
            fails(self.having_keys_of(self.next_run))
        )
        return all_of(self._ahead, fails(self.listing_keys_of(passed_over)))

    @cached_property
    def _ahead(self) -> Expr:
        """Writing such a row would make the next run skip those before it."""
        marks = (column(name) for name in self.facts.watermarks if name in self.facts.compared)
        newest = ((m, exp.Subquery(this=self.held.select({"t": greatest(m)}))) for m in marks)
        return holds(any_of(*(mark > value for mark, value in newest)))

    @cached_property
    def _before(self) -> Relation | None:
        """The table as it was before the rows in question, if a run from there gives them all."""
        facts, tracer = self.facts, self.world.tracer
        if not (facts.carried and facts.clock) or self.anchor == exp.false():
            return None
        earlier: Expr = exp.not_(self.since(self.anchor))
        if self.starts_earlier:
            earlier = column(facts.clock) < self._end(greatest, earlier)
        before = tracer.graph.define("before", self.held.where(earlier).select(), Settled)
        run = Rows(after_run(self.world, facts.node, before))
        erased = run.where(earlier).where(fails(self.having_keys_of(Rows(before))))
        missed = self.given_by(self.world).where(self.anchor).where(fails(self.having_keys_of(run)))
        answer = tracer.counts(
            earlier=Rows(before).count(), erased=erased.count(), missed=missed.count()
        )
        if answer["erased"]:  # A run carried on from them, before they were.
            whole = union_all(Rows(before).select(), erased.select(before.every_column()))
            before = tracer.graph.define("before", whole, Settled)
        return before if answer["earlier"] and not answer["missed"] else None

    def _end(self, extreme: Callable[[Expr], Expr], rows: Expr) -> Expr:
        """Of the clocks of these rows, stored or only given. Trino would plan a subquery often."""
        name, sides = str(self.facts.clock), (self.held, self.given_by(self.world))
        clocks = union_all(*(side.where(rows).select({"t": column(name)}) for side in sides))
        end = self.world.tracer.ask(select({"t": as_text(extreme(column("t")))}, clocks))["t"]
        return exp.Cast(this=exp.convert(end), to=self.facts.type_of(name))

    @cached_property
    def _scope(self) -> Expr:
        facts = self.facts
        if self.window and facts.clock:
            start, end = (
                self._moment(facts.clock, at) for at in (self.window.start, self.window.end)
            )
            return all_of(column(facts.clock) >= start, column(facts.clock) < end)
        return listing(self._stamp, self.run_ids) if facts.accumulates else exp.true()

    def _moment(self, name: str, moment: datetime) -> Expr:
        """A time in UTC, to compare the column with."""
        kind = self.facts.tracer.type_of(self.facts.table, name) or exp.DataType.build("timestamp")
        is_zoned = kind.is_type("timestamptz", "timestampltz")
        text = f"{moment:%Y-%m-%d %H:%M:%S}{'+00:00' * is_zoned}"
        return exp.cast(exp.convert(text[:10] if kind.is_type("date") else text), kind)

    @property
    def _stamp(self) -> Expr:
        return self.cells.digests.identity(map(column, self.facts.stamps))

    @cached_property
    def run_ids(self) -> list[int]:
        facts = self.facts
        if self.runs or not facts.accumulates:
            return list(self.runs)
        order = [descending(column(name)) for name in facts.stamps if facts.is_time(name)]
        stamps = Rows(facts.table).select({"run": self._stamp})
        records = facts.tracer.ask(stamps.order_by(*order).limit(1)).records
        return [int(record["run"]) for record in records]

    def _stamped(self, rows: Relation) -> Relation:
        """As each of the runs in question would have stamped them."""
        facts = self.facts
        if not facts.accumulates:
            return rows
        stamps = {name: column(name) for name in facts.stamps}
        runs = facts.tracer.graph.define("runs", self.held.select(stamps).distinct(), Settled)
        outputs = {n: column(n, "r" if n in stamps else "m") for n in rows.columns}
        query = exp.Select(expressions=named(outputs)).from_(table(rows.name, "m"))
        return facts.tracer.models.derive(
            facts.node, query.join(table(runs.name, "r"), join_type="cross")
        )
