"""What a hold or a release would do, by replay. It only reads."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from dbt_rca.domain.holds import Effect, Filter, Ledger, sources_at
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed
from dbt_rca.quarantine.culprits import Culprits
from dbt_rca.sql.build import Expr, all_of, any_of, column, fails
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.holds import as_written
from dbt_rca.trace.refs import bookkeeping, known_key
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.holds import under
from dbt_rca.worlds.replay import Replayed, Status, Symptom, replay
from dbt_rca.worlds.values import Digests
from dbt_rca.worlds.world import World

_MOST_OTHER_TESTS = 20


@dataclass(frozen=True)
class Change:
    """Of one source's ledger."""

    source: Node
    before: Ledger
    after: Ledger

    @property
    def added(self) -> list[Filter]:
        return [rule.filter for rule in self.after.active if rule not in self.before.active]


@dataclass(frozen=True)
class Sizes:
    whole: int
    before: int
    after: int


@dataclass
class Preview:
    tracer: Tracer
    changes: Sequence[Change]
    others: Sequence[Ledger] = ()
    """Of other sources, which the tracer's tables may not show yet."""

    def sizes(self, change: Change) -> Sizes:
        tracer, source = self.tracer, change.source
        table, plain = tracer.models.table(source), World(tracer)
        ledgers = {"before": change.before.active, "after": change.after.active, "whole": ()}
        worlds = {
            n: under(plain, source, (r.filter for r in rules)) for n, rules in ledgers.items()
        }
        answer = tracer.counts(**{n: Rows(w.relation(table)).count() for n, w in worlds.items()})
        return Sizes(**{name: int(answer[name]) for name in ledgers})

    @cached_property
    def all_sizes(self) -> list[Sizes]:
        return list(map(self.sizes, self.changes))

    def effect(self, failed: Mapping[str, Status], culprits: Sequence[Culprits] = ()) -> Effect:
        """`failed` says how each test or model ended."""
        sizes = self.all_sizes
        counted = Effect(
            rows=sum(abs(one.before - one.after) for one in sizes),
            source_rows=sum(one.whole for one in sizes),
            sound_rows=self._sound_rows(culprits),
            corrections=sum(self._corrections(one, culprits) for one in self.changes),
        )
        return self._replayed(counted, failed)

    def _held(self, change: Change) -> Rows:
        table = self.tracer.models.table(change.source)
        dropped = any_of(*(as_written(one.dropped) for one in change.added))
        return Rows(self._world(after=False).relation(table), dropped)

    def _sound_rows(self, culprits: Sequence[Culprits]) -> int | None:
        if not any(one.source.id == c.source.id for one in culprits for c in self.changes):
            return None
        total = 0
        for change in self.changes:
            blamed = (one.at_fault for one in culprits if one.source.id == change.source.id)
            total += self.tracer.count(self._held(change).where(fails(any_of(*blamed))))
        return total

    def _corrections(self, change: Change, culprits: Sequence[Culprits]) -> int:
        tracer, table = self.tracer, self.tracer.models.table(change.source)
        keys = (one.key for one in culprits if one.source.id == change.source.id and one.key)
        if not (change.added and (key := next(keys, None) or known_key(tracer, table))):
            return 0
        held, names = self._held(change), list(map(column, key))
        staying = Rows(self._world(after=True).relation(table))
        staying = staying.where(keyed(names, held.keys(tracer.graph, names)))
        content = [name for name in table.columns if name not in bookkeeping(tracer, table)]

        def stays(values: Sequence[Expr]) -> Expr:
            return keyed(values, staying.keys(tracer.graph, values))

        is_copy = stays(Digests.of(tracer).values(table, content))
        return tracer.count(held.where(all_of(stays(names), fails(is_copy))))

    def _replayed(self, effect: Effect, failed: Mapping[str, Status]) -> Effect:
        project = self.tracer.project
        below = project.descendants(*(change.source.id for change in self.changes))
        own, others = [one for one in below if one in failed], self._comparing(below, failed)
        self.tracer.models.expect([*own, *others])
        found: dict[str, list[str]] = {"passing": [], "failing": [], "unknown": []}
        for one in own:
            again = self._replay(one, failed[one], after=True)
            found["unknown" if not again else "passing" if again.ends_it else "failing"].append(one)
        ends = False if found["failing"] else None if found["unknown"] or not own else True
        return replace(
            effect,
            ends_failure=ends,
            breaking=tuple(filter(self._would_break, others)),
            **{name: tuple(nodes) for name, nodes in found.items()},
        )

    def _comparing(self, below: Sequence[str], failed: Collection[str]) -> list[str]:
        """A test of two tables may miss a held row on one side, as when it is a parent."""
        nodes = (self.tracer.project.nodes[one] for one in below if one not in failed)
        tests = [node.id for node in nodes if node.kind == "test" and len(node.parents) > 1]
        return tests[:_MOST_OTHER_TESTS]

    def _would_break(self, test: str) -> bool:
        after = self._replay(test, Status.FAIL, after=True)
        if after is None or after.status is not Status.FAIL:
            return False
        before = self._replay(test, Status.FAIL, after=False)
        return before is not None and before.ends_it

    def _replay(self, node_id: str, seen: Status, *, after: bool) -> Replayed | None:
        tracer, node = self.tracer, self.tracer.project.nodes[node_id]
        tracer.reader.renew()
        with suppress(Untraceable, QueryFailed, BudgetSpent):
            query, world = tracer.models.defined_by(node), self._world(after=after)
            if world.relation(query) is not query:  # Else the way to it could not be followed.
                again = replay(world, Symptom(node, query, seen))
                return None if again.status is Status.CANNOT_RUN else again
        return None

    def _world(self, *, after: bool) -> World:
        """Every table as a full refresh would make it, which is what a repair aims at."""
        world = World(self.tracer, refreshes=True)
        for ledger in (*self.others, *(c.after if after else c.before for c in self.changes)):
            for source in sources_at(self.tracer.project, ledger.relation):
                with suppress(Untraceable):
                    world = under(world, source, (rule.filter for rule in ledger.active))
        return world
