"""Reads the metric again with cures in place, and says how much of the move is left."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from statistics import fmean

from dbt_rca.diagnose.why.past import replaying
from dbt_rca.diagnose.why.question import Question
from dbt_rca.diagnose.why.suspects.suspect import Suspect
from dbt_rca.sql.variants import variant
from dbt_rca.trace.tracer import Answer
from dbt_rca.worlds.world import Edits

# A recomputed figure that is within this share of the move reproduces the stored one.
CLOSE = 0.25


@dataclass(frozen=True)
class Figures:
    value: float
    expected: float
    answer: Answer


@dataclass(frozen=True)
class Trials:
    question: Question
    rebuilt: Edits
    """Every table above the model gives way to its SQL, so that a stale one hides no cure."""

    @cached_property
    def control(self) -> Figures:
        return self.figures(self.rebuilt)

    @property
    def has_drifted(self) -> bool:
        """The stored baseline was built from other data or code than today's."""
        question = self.question
        return abs(self.control.expected - question.expected) > CLOSE * abs(question.move)

    @property
    def is_blind(self) -> bool:
        """Today's inputs do not show what the baseline had, so an old defect may be new to it."""
        return self.has_drifted or self.question.past is not None

    def figures(self, edits: Edits) -> Figures:
        question, past = self.question, self.question.past
        world, then = replaying(question.tracer).editing(edits), None
        if past:
            then = world.editing(self._both(edits, past.data.edits)).editing(past.code)
        table, gauge = question.table, question.gauge
        reading = gauge.read(
            question.sides, world.relation(table), then.relation(table) if then else None
        )
        earlier = [gauge.value(reading, age) for age in question.sides.earlier]
        expected = fmean([value for value in earlier if value is not None] or [0])
        return Figures(gauge.value(reading) or 0, expected, reading.answer)

    def cured(self, suspects: Sequence[Suspect]) -> Figures:
        cure: Edits = reduce(self._both, (one.found.cure for one in suspects), {})
        return self.figures({**self.rebuilt, **cure})

    def left(self, suspects: Sequence[Suspect]) -> float:
        """How far from the expected value the metric still is."""
        expected = self.question.expected
        cured = self.cured(suspects) if suspects else self.control
        if self.has_drifted and not any(one.evens for one in suspects):
            return cured.value - expected
        # A cure that moves the baseline as much as the value explains nothing.
        baseline = self.control.expected if self.has_drifted else expected
        if cured.expected * baseline > 0:
            return cured.value * baseline / cured.expected - expected
        return cured.value - cured.expected

    def share(self, suspects: Sequence[Suspect], after: Sequence[Suspect] = ()) -> float:
        """Of the move, beyond what those `after` which they are tried take back."""
        return (self.left(after) - self.left([*after, *suspects])) / self.question.move

    def restores_the_baseline(self, suspect: Suspect) -> bool:
        stored = self.question.expected
        return (
            abs(self.cured([suspect]).expected - stored) < abs(self.control.expected - stored) / 2
        )

    def _both(self, first: Edits, second: Edits) -> Edits:
        """Where both edit one relation, the second reads what the first made of it."""
        graph = self.question.tracer.graph
        stacked = {
            old: variant(graph, new, {old: first[old]}) if old in first else new
            for old, new in second.items()
        }
        return {**first, **stacked}
