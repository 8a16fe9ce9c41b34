"""The one walk behind every data diagnosis. Each kind of defect says how it passes an operator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail, dead_end
from dbt_rca.diagnose.candidates.reshaping import spelled_out
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, ReadError
from dbt_rca.sql.flatten import Untraceable, why_opaque
from dbt_rca.sql.relations import Relation, Select, SetOperation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer


@dataclass(frozen=True, kw_only=True)
class Defect(ABC):
    tracer: Tracer
    rows: Rows
    trail: Trail

    counted_as: ClassVar[str] = "Bad rows"

    def follow(self) -> list[Candidate]:
        """The faults behind it. Where the walk cannot go on, a finding says how far it got."""
        relation = self.rows.relation
        try:
            if isinstance(relation, Stored):
                return self._through_table(relation)
            if isinstance(relation, Select):
                return self.through_select(relation)
            if isinstance(relation, SetOperation):
                return self.through_set(relation)
            if isinstance(plain := spelled_out(self.tracer, relation), Select):
                return replace(self, rows=Rows(plain, self.rows.condition)).follow()
            raise Untraceable(why_opaque(relation))
        except (Untraceable, ReadError) as error:
            return [self.stuck(why_not(error))]

    def size(self) -> exp.Select:
        """A query for how much is wrong here."""
        return self.rows.count()

    @abstractmethod
    def through_select(self, step: Select) -> list[Candidate]: ...

    @abstractmethod
    def through_set(self, step: SetOperation) -> list[Candidate]: ...

    @abstractmethod
    def at_source(self, stored: Stored) -> list[Candidate]: ...

    def at_table(self, stored: Stored) -> Self | Candidate:
        """A chance to conclude, or to learn from what the project declares about a table."""
        return self

    def only_in_table(self, node: Node, computed: Self) -> list[Candidate]:
        """The table has the defect, and its SQL on today's data does not."""
        return [outdated_table(self.tracer, node, self.rows, computed.rows.relation, self.trail)]

    def misholding(self, found: Candidate, computed: Self) -> Candidate:
        return replace(found, misheld=(self.rows,))

    def on(self, trail: Trail) -> Self:
        return replace(self, trail=trail)

    def stuck(self, why: str) -> Candidate:
        return dead_end(self.tracer.origin(self.rows.relation), self.trail, why, self.rows)

    def _through_table(self, stored: Stored) -> list[Candidate]:
        tracer, node = self.tracer, self.tracer.node_of(stored)
        # The tested table gives the size of the fault, and one with history may hold a second.
        is_needed = not self.trail.tables or (node and node.keeps_history)
        ask = tracer.ask if is_needed else tracer.glance
        answer = ask(self.size())
        held = int(answer["n"] or 0)
        trail = self.trail.passing(self.rows, None if answer.is_partial else held)
        here = self.on(trail.counting(answer, f"{self.counted_as} in {stored.label}"))
        if not held:
            return []
        judged = here.at_table(stored)
        if isinstance(judged, Candidate):
            return [judged]
        if node is None or node.is_input:
            return judged.at_source(stored)
        try:
            defined = tracer.models.defined_by(node)
        except Untraceable as error:
            return [judged.stuck(str(error))]
        computed = replace(judged, rows=tracer.behind_table(judged.rows, defined))
        if node.materialized == "view" and (findings := computed.follow()):
            return findings
        again = (tracer.ask if node.keeps_history else tracer.glance)(computed.size())
        still = int(again["n"] or 0)
        findings = computed.follow() if still else []
        if still < held and (not still or node.materialized == "incremental"):
            claim = f"{self.counted_as} that the SQL of {stored.label} gives on today's data"
            differing = judged.on(judged.trail.counting(again, claim))
            findings += [
                found if found.misheld else differing.misholding(found, computed)
                for found in differing.only_in_table(node, computed)
            ]
        return findings


def outdated_table(
    tracer: Tracer, node: Node, rows: Rows, defined: Relation, trail: Trail
) -> Candidate:
    kept = (
        "keeps rows from earlier runs"
        if node.keeps_history
        else "was built from earlier data or code"
    )
    return Candidate(
        cause=Cause.OUTDATED_TABLE,
        category=Category.DATA,
        origin=tracer.origin(rows.relation),
        trail=trail.saying(
            f"{node.label} {kept}: its SQL on today's data does not give this result"
        ),
        at_the_table=trail,
        cure={rows.relation: defined},
        cure_claim=f"with {node.label} rebuilt",
        next_step=f"Rebuild {node.label}: dbt-rca resume does it safely.",
    )


def why_not(error: Exception) -> str:
    """As a clause. An engine's message may quote a value, so it is left out."""
    if isinstance(error, Untraceable):
        return str(error)
    if isinstance(error, QueryFailed):
        return "the warehouse refused the next query, so the rows were followed no further"
    if isinstance(error, BudgetSpent):
        return "the budget ran out here; raise `budget` in dbt_rca.yml to go further"
    return "the connection was lost here"
