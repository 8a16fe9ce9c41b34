"""A failure that can be run again with something changed. That is how a cause is proven."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from dbt_rca.diagnose.data.finding import Finding
from dbt_rca.domain.causes import Confidence
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.build import Expr, as_text, column, count, count_if, numbered, select
from dbt_rca.sql.columns import steady_columns
from dbt_rca.sql.conditions import bind_columns, parse_condition
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.sql.variants import reached, variant
from dbt_rca.trace.tracer import Answer, Tracer

Cure = Mapping[Relation, Relation]


@dataclass(frozen=True)
class Symptom:
    tracer: Tracer
    node: Node
    failing: Relation | None
    """It has rows for as long as the failure lasts. None if it cannot be run again."""
    is_error: bool = False
    """It is the node's own SQL instead, and the failure lasts while that raises an error."""
    just_built: Collection[str] = ()
    """The nodes that this run built."""

    def cured_by(self, cure: Cure, walked: Collection[Relation] = ()) -> Answer | None:
        """The query that shows the failure gone, if it goes and the cure is why.

        A cure recomputes the tables on its way, which alone mends any that are out of date. So it
        needs a control, unless they were just built and a walk found the defect in their SQL.
        """
        answer = self.replay(cure)
        if not self.passes(answer):
            return None
        rebuilt = self._tables_rebuilt_by(cure)
        if all(table in walked and node.id in self.just_built for table, node in rebuilt.items()):
            return answer
        # Past runs leave other rows than a rebuild does, so then any failure will have to do.
        is_loose = any(node.keeps_history for node in rebuilt.values()) or rebuilt.keys() <= {
            *walked
        }
        return answer if self._stays(cure, exactly=not (is_loose or self.is_error)) else None

    def passes(self, replayed: Answer | None) -> bool:
        return replayed is not None and (self.is_error or not replayed["failing_rows"])

    def has_gone(self) -> bool:
        """Whether the test now passes as it is, so that every cure would seem to work."""
        with suppress(ReadError, Untraceable):
            if self.failing is not None:
                return not self.tracer.peek(self.failing, 1).records
        return False

    def replay(self, cure: Cure) -> Answer | None:
        """None if the changes do not reach the failure, or the query cannot be run."""
        if self.failing is None:
            return None
        tracer = self.tracer
        try:
            mended = variant(tracer.graph, self.failing, cure, tracer.models.definition)
            if mended is self.failing:
                return None
            values = numbered((count(as_text(column(name))) for name in mended.columns), "values_")
            return tracer.ask(
                select(
                    values if self.is_error else {"failing_rows": self._measure(mended)},
                    mended.name,
                )
            )
        except (ReadError, Untraceable):
            return None

    def prove(self, findings: Sequence[Finding]) -> list[Finding]:
        """They are proven together: with all of their cures, nothing may be left."""
        curable = [found for found in findings if found.cure]
        walked = [rows.relation for found in curable for rows, _ in found.trail.tables]
        answer = self.cured_by(self.together(curable), walked) if curable else None
        if answer is None and any(found.second_cure for found in curable):
            second = [found.with_second_cure() for found in findings]
            if (tried := self.prove(second)) != second:
                return tried
        return [
            self.proven(found, answer, curable) if answer and found.cure else found
            for found in findings
        ]

    def proven(self, found: Finding, answer: Answer, among: Sequence[Finding] = ()) -> Finding:
        claim = f"{self.node.name} {'runs' if self.is_error else 'passes'} {found.cure_claim}"
        if any(other.origin != found.origin for other in among):
            claim += ", once its other causes are mended too"
        evidence = answer.evidence(claim, [] if self.is_error else None)
        confidence = Confidence.PROVEN if found.trail.is_sure else Confidence.LIKELY
        return replace(found, trail=found.trail.showing(evidence), confidence=confidence)

    def _tables_rebuilt_by(self, cure: Cure) -> dict[Relation, Node]:
        assert self.failing is not None
        between = reached(self.failing, cure, self.tracer.models.definition)
        tables = (step for step in between if isinstance(step, Stored) and step not in cure)
        nodes = ((table, self.tracer.node_of(table)) for table in tables)
        return {table: node for table, node in nodes if node and node.materialized != "view"}

    def _stays(self, cure: Cure, *, exactly: bool) -> bool:
        """The control: with the same tables recomputed and nothing cured, it must still fail."""
        assert self.failing is not None
        tracer, placebo = self.tracer, {relation: relation for relation in cure}
        if not exactly:
            replayed = self.replay(placebo)
            return (
                replayed is None if self.is_error else bool(replayed and not self.passes(replayed))
            )
        graph, definition = tracer.graph, tracer.models.definition
        values = list(map(column, steady_columns(graph, self.failing, definition)))
        with suppress(ReadError, Untraceable):
            control = Rows(variant(graph, self.failing, placebo, definition))
            again = count_if(keyed(values, control.keys(graph, values)))
            answer = tracer.ask(Rows(self.failing).select({"now": count(), "again": again}))
            return bool(answer["now"] == answer["again"] > 0)
        return False

    def _measure(self, failing: Relation) -> Expr:
        """A test that counts failures in its own way may return a row even if it passes."""
        if own := self.node.config.get("fail_calc"):
            with suppress(RcaError):
                return bind_columns(parse_condition(own, self.tracer.graph), failing.columns, "")
        return count()

    def together(self, findings: Sequence[Finding]) -> Cure:
        cure: dict[Relation, Relation] = {}
        for found in findings:
            for relation, mended in found.cure.items():
                earlier = {relation: cure[relation]} if relation in cure else {}
                cure[relation] = variant(self.tracer.graph, mended, earlier)
        return cure
