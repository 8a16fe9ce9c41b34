"""The rows of one period, against how many are usual."""

from dataclasses import dataclass
from typing import Self

from sqlglot import exp

from dbt_rca.diagnose.attribution.comparison import Comparison
from dbt_rca.diagnose.candidates.candidate import Trail
from dbt_rca.diagnose.candidates.defect import Defect
from dbt_rca.sql.build import (
    Expr,
    all_of,
    count,
)
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer

NEXT_TO_NONE = 0.1


@dataclass(frozen=True, kw_only=True)
class Headcount(Defect):
    """`rows` are those in `scope` and in the `judged` period."""

    scope: Expr
    judged: Expr
    usual: Expr
    """The periods to compare with. False where there is no history."""
    periods: int
    observed: float
    expected: float
    when: str
    """The judged period, as a phrase."""

    counted_as = "Rows short of or beyond the usual count"

    @classmethod
    def of(
        cls,
        tracer: Tracer,
        rows: Rows,
        trail: Trail,
        *,
        observed: float,
        expected: float,
        judged: Expr | None = None,
        usual: Expr | None = None,
        periods: int = 1,
        when: str = "in all",
    ) -> Self:
        """Without periods, all the rows are judged, against the expected count alone."""
        return cls(
            tracer=tracer,
            rows=rows.where(all_of(judged)),
            trail=trail,
            scope=rows.condition,
            judged=all_of(judged),
            usual=usual or exp.false(),
            periods=periods or 1,
            observed=observed,
            expected=expected or NEXT_TO_NONE,
            when=when,
        )

    @property
    def has_history(self) -> bool:
        return self.usual != exp.false()

    @property
    def gap(self) -> float:
        return self.observed - self.expected

    @property
    def compared(self) -> Comparison:
        return Comparison(self.rows, all_of(self.scope, self.usual), self.periods)

    def size(self) -> exp.Select:
        """Zero once less than half of the change is left, which may be chance."""
        expected, halfway = (
            exp.Literal.number(n) for n in (round(self.expected), self.expected + self.gap / 2)
        )
        is_off = count() < halfway if self.gap < 0 else count() > halfway
        off = exp.Greatest(this=exp.Abs(this=count() - expected), expressions=[exp.convert(1)])
        return self.rows.select({"n": exp.case().when(is_off, off).else_(exp.convert(0))})
