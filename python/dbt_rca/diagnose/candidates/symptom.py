"""A failure that can be run again with a cure in place."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.judge import UNTRIED, Trial
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.build import column, count, count_if
from dbt_rca.sql.columns import steady_columns
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.sql.variants import reached, variant
from dbt_rca.trace.tracer import Answer, Tracer
from dbt_rca.worlds import replay as worlds
from dbt_rca.worlds.replay import Replayed, Status
from dbt_rca.worlds.world import World

Cure = Mapping[Relation, Relation]

_MOST_LEFT_OUT = 4


@dataclass(frozen=True)
class Symptom:
    tracer: Tracer
    node: Node
    failing: Relation
    """The rows that a test fails on. For an error, the node's own SQL."""
    seen: Status = Status.FAIL
    just_built: Collection[str] = ()
    """The nodes that this run built."""

    @property
    def is_error(self) -> bool:
        return self.seen is Status.ERROR

    def replay(self, cure: Cure) -> Replayed:
        """With every table between the cure and the failure recomputed."""
        world = World(self.tracer, cure, refreshes=True)
        return worlds.replay(world, worlds.Symptom(self.node, self.failing, self.seen))

    def attempt(self, cure: Cure, walked: Collection[Relation] = ()) -> tuple[Trial, Answer | None]:
        """`walked` are tables in whose SQL a walk has found the defect."""
        if not reached(self.failing, cure, self.tracer.models.definition):
            return UNTRIED, None
        replayed = self.replay(cure)
        if not replayed.ends_it:
            has_run = replayed.status is not Status.CANNOT_RUN and (
                self.is_error or replayed.status is not Status.ERROR
            )
            return (Trial(ends_it=False) if has_run else UNTRIED), None
        return Trial(reproduces=self._reproduces(cure, walked), ends_it=True), replayed.answer

    def cured_by(self, cure: Cure) -> Answer | None:
        """The query that shows the failure gone, if it goes and the cure is why."""
        trial, answer = self.attempt(cure)
        return answer if trial.reproduces else None

    def has_gone(self) -> bool:
        """Whether the test now passes as it is, so that every cure would seem to work."""
        with suppress(ReadError, Untraceable):
            return not self.tracer.peek(self.failing, 1).records
        return False

    def tried(self, findings: Sequence[Candidate]) -> list[Candidate]:
        """They are tried together, and each must be needed."""
        curable = [found for found in findings if found.cure]
        walked = [rows.relation for found in curable for rows, _ in found.trail.tables]
        trial, answer = self.attempt(self.together(curable), walked)
        if answer is None or not trial.reproduces:
            second = [found.with_second_cure() for found in findings]
            other = self.tried(second) if second != list(findings) else []
            if any(found.is_cured for found in other):
                return other
            return [replace(found, trial=trial) if found.cure else found for found in findings]
        needed = self._needed(curable)
        return [
            self.shown(found, trial, answer, needed) if found in needed else found
            for found in findings
        ]

    def shown(
        self, found: Candidate, trial: Trial, answer: Answer, among: Sequence[Candidate] = ()
    ) -> Candidate:
        claim = f"{self.node.name} {'runs' if self.is_error else 'passes'} {found.cure_claim}"
        if any(other.origin != found.origin for other in among):
            claim += ", once its other causes are mended too"
        evidence = answer.evidence(claim, [] if self.is_error else None)
        return replace(found, trail=found.trail.showing(evidence), trial=trial)

    def together(self, findings: Sequence[Candidate]) -> Cure:
        cure: dict[Relation, Relation] = {}
        for found in findings:
            for relation, mended in found.cure.items():
                earlier = {relation: cure[relation]} if relation in cure else {}
                cure[relation] = variant(self.tracer.graph, mended, earlier)
        return cure

    def _needed(self, cured: Sequence[Candidate]) -> list[Candidate]:
        """Those without whose cure the failure stays. Those of one place count as one."""
        places = list(dict.fromkeys(found.origin for found in cured))
        needed = list(cured)
        for place in reversed(places) if 1 < len(places) <= _MOST_LEFT_OUT else ():
            others = [found for found in needed if found.origin != place]
            if others and self.replay(self.together(others)).ends_it:
                needed = others
        return needed

    def _reproduces(self, cure: Cure, walked: Collection[Relation]) -> bool:
        """A cure recomputes the tables on its way, which alone mends any that are out of date.

        The run itself is that control if it built them, and the defect was found in their SQL.
        """
        rebuilt = self._tables_rebuilt_by(cure)
        if all(table in walked and node.id in self.just_built for table, node in rebuilt.items()):
            return True
        placebo = {relation: relation for relation in cure}
        # Past runs leave other rows than a rebuild does, so then any failure will have to do.
        keeps_history = any(node.keeps_history for node in rebuilt.values())
        if self.is_error or keeps_history or rebuilt.keys() <= {*walked}:
            return self.replay(placebo).reproduces
        return self._fails_on_the_same_rows(World(self.tracer, placebo, refreshes=True))

    def _tables_rebuilt_by(self, cure: Cure) -> dict[Relation, Node]:
        between = reached(self.failing, cure, self.tracer.models.definition)
        tables = (step for step in between if isinstance(step, Stored) and step not in cure)
        nodes = ((table, self.tracer.node_of(table)) for table in tables)
        return {table: node for table, node in nodes if node and node.materialized != "view"}

    def _fails_on_the_same_rows(self, world: World) -> bool:
        tracer, graph = self.tracer, self.tracer.graph
        values = list(map(column, steady_columns(graph, self.failing, tracer.models.definition)))
        with suppress(ReadError, Untraceable):
            again = count_if(keyed(values, Rows(world.relation(self.failing)).keys(graph, values)))
            answer = tracer.ask(Rows(self.failing).select({"now": count(), "again": again}))
            return bool(answer["now"] == answer["again"] > 0)
        return False
