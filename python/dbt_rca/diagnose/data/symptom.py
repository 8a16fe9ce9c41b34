"""A failure that can be run again with something changed. That is how a cause is proven."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from dbt_rca.diagnose.data.finding import Finding
from dbt_rca.domain.causes import Confidence
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.build import Expr, as_text, column, count, numbered, select
from dbt_rca.sql.conditions import bind_columns, parse_condition
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.variants import variant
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

    def cured_by(self, cure: Cure) -> Answer | None:
        """The query that shows the failure gone, if it goes."""
        answer = self.replay(cure)
        return answer if answer and (self.is_error or not answer["failing_rows"]) else None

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
        answer = self.cured_by(self._together(curable)) if curable else None
        if answer is None and any(found.second_cure for found in curable):
            claim = "with ordinary values in the rows at fault"
            second = [
                replace(f, cure=f.second_cure, second_cure={}, cure_claim=claim)
                if f.second_cure
                else f
                for f in findings
            ]
            if (tried := self.prove(second)) != second:
                return tried
        return [
            self.proven(found, answer) if answer and found.cure else found for found in findings
        ]

    def proven(self, found: Finding, answer: Answer) -> Finding:
        outcome = "runs" if self.is_error else "passes"
        evidence = answer.evidence(
            f"{self.node.name} {outcome} {found.cure_claim}", [] if self.is_error else None
        )
        confidence = Confidence.PROVEN if found.trail.is_sure else Confidence.LIKELY
        return replace(found, trail=found.trail.showing(evidence), confidence=confidence)

    def _measure(self, failing: Relation) -> Expr:
        """A test that counts failures in its own way may return a row even if it passes."""
        if own := self.node.config.get("fail_calc"):
            with suppress(RcaError):
                return bind_columns(parse_condition(own, self.tracer.graph), failing.columns, "")
        return count()

    def _together(self, findings: Sequence[Finding]) -> Cure:
        cure: dict[Relation, Relation] = {}
        for found in findings:
            for relation, mended in found.cure.items():
                earlier = {relation: cure[relation]} if relation in cure else {}
                cure[relation] = variant(self.tracer.graph, mended, earlier)
        return cure
