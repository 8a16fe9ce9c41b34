"""What was asked, and how far the number has moved."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from statistics import fmean

from sqlglot import exp

from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.why.measure import read_measure
from dbt_rca.diagnose.why.past import Past, past_of
from dbt_rca.diagnose.why.periods import Period, period_of
from dbt_rca.diagnose.why.readings import Gauge, Reading
from dbt_rca.diagnose.why.sides import Sides
from dbt_rca.diagnose.why.usual import Usual, usual_for
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Metric
from dbt_rca.domain.project import Node
from dbt_rca.domain.why import Asked, figure
from dbt_rca.domain.wording import listed, utc
from dbt_rca.sql.build import Expr, all_of, column_names, conjuncts
from dbt_rca.sql.columns import as_of_now
from dbt_rca.sql.conditions import bind_columns, parse_condition
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer

_NEEDS_BASELINE = (
    "There is nothing to compare with. Give --where on one period, such as"
    " \"day = '2026-06-01'\", or a baseline: --against SQL or --since WHEN."
)
_ROUNDING = 1e-9
# Two sets of rows that are this close are called alike, where no history says otherwise.
_ALIKE, _NEVER_ALIKE = 0.02, 0.1


@dataclass(frozen=True, kw_only=True)
class Question:
    node: Node
    table: Relation
    gauge: Gauge
    sides: Sides
    reading: Reading
    baseline: str
    """What the earlier side is, up to its figure: `the last 8 Mondays had about`."""
    tolerance: float
    """A move of up to this much is usual."""
    usual: Usual | None = None
    """The history of the rows, if they are one period."""
    past: Past | None = None
    period: Period | None = None
    lag: timedelta | None = None
    """How long before the period the nearest earlier one is, if both sides are periods."""
    looks_ahead: bool = False
    """The baseline is the later of two periods, so a new fault would be in it."""
    began: datetime | None = None
    """The start of the earliest of those."""
    is_like_for_like: bool = False
    """They are all of one length."""

    @property
    def is_over_time(self) -> bool:
        """The baseline is what the same rows were like earlier."""
        return self.past is not None or self.lag is not None

    @property
    def tracer(self) -> Tracer:
        return self.gauge.tracer

    @property
    def value(self) -> float | None:
        return self.gauge.value(self.reading)

    @cached_property
    def expected(self) -> float:
        return fmean(self.reading.values[age] for age in self.sides.earlier)

    @property
    def move(self) -> float:
        return (self.value or 0) - self.expected

    @property
    def is_usual(self) -> bool:
        return self.value is not None and abs(self.move) <= self.tolerance

    @property
    def percent(self) -> str:
        if not self.expected or self.value is None:
            return ""
        share = self.move / abs(self.expected)
        return f" ({share:+.1%})" if abs(share) < 0.1 else f" ({share:+,.0%})"

    @property
    def statement(self) -> str:
        value, expected = figure(self.value), figure(self.expected)
        return f"{self.gauge.measure.text} is {value}; {self.baseline} {expected}{self.percent}"

    @property
    def history(self) -> Metric | None:
        return self.usual.chart(self.gauge.measure.text, self.value) if self.usual else None

    @property
    def headline(self) -> str:
        """For an incident. It leaves the machine, and the metric's text may quote values."""
        names = listed(self.gauge.measure.columns) or "rows"
        way = "above" if self.move > 0 else "below"
        return f"A metric on {names} of {self.node.label} is {way} its baseline{self.percent}"

    @property
    def hides_sql(self) -> bool:
        """A condition may have a private value written into it."""
        written = (
            *self.sides.ages.values(),
            all_of(self.sides.shared),
            self.gauge.measure.expression,
        )
        return any(self.tracer.privacy.is_private(self.table, n) for n in column_names(*written))


def question_of(scene: RunContext, tracer: Tracer, node: Node, asked: Asked) -> Question:
    if asked.against is not None and asked.since is not None:
        raise RcaError("Give --against or --since, not both.")
    tracer.models.expect([node.id])
    table = tracer.models.table(node)
    gauge = Gauge(tracer, read_measure(asked.metric, tracer.graph, table, node.label))
    where = _condition(tracer, node, asked.where, "--where")
    against = _condition(tracer, node, asked.against, "--against")
    tracer.asked = [(table, name) for name in column_names(where)]
    period = period_of(tracer, Rows(table, where))
    if asked.against is None and asked.since is None:
        return _by_history(node, table, gauge, period)
    if asked.since is None:
        past, sides, baseline = None, _apart(where, against), "the rows of --against have"
    else:
        past = past_of(scene, tracer, node, asked.since)
        sides, baseline = Sides({0: where, 1: where}), f"on {utc(past.moment)} it was"
    reading = gauge.read(sides, table, past.relation(table) if past else None)
    if 1 not in reading.values:
        rows = f"The rows had no value of the metric at --since {asked.since}"
        rows = rows if past else f"--against gives no rows of {node.label} with a value"
        raise RcaError(f"{rows}, so the baseline is empty. Choose another.")
    usual, level = usual_for(gauge, table, period) if period else None, abs(reading.values[1])
    tolerance = level * (_ROUNDING if past else _ALIKE)
    other = period_of(tracer, Rows(table, against)) if period and not past else None
    lag = period.start - other.start if period and other and other.rest == period.rest else None
    if usual and other:
        tolerance = min(usual.tolerance * math.sqrt(2), level * _NEVER_ALIKE)
    return Question(
        node=node,
        table=table,
        gauge=gauge,
        sides=sides,
        reading=reading,
        baseline=baseline,
        tolerance=tolerance,
        usual=usual,
        past=past,
        period=period,
        lag=abs(lag) if lag else None,
        looks_ahead=bool(lag and lag < timedelta()),
        began=min(period.start, other.start) if period and other else None,
        is_like_for_like=bool(period and other and period.span == other.span),
    )


def _by_history(node: Node, table: Relation, gauge: Gauge, period: Period | None) -> Question:
    if period is None:
        raise RcaError(_NEEDS_BASELINE)
    if (usual := usual_for(gauge, table, period)) is None:
        raise RcaError(
            f"{node.label} has no rows in the periods before --where, so the baseline is empty."
            " Check the condition, or give --against or --since."
        )
    return Question(
        node=node,
        table=table,
        gauge=gauge,
        sides=usual.sides,
        reading=usual.reading,
        baseline=usual.words,
        tolerance=usual.tolerance,
        usual=usual,
        period=period,
        lag=period.start - period.start_of(usual.rhythm, usual.ages[0]),
        began=period.start_of(usual.rhythm, usual.ages[-1]),
        is_like_for_like=isinstance(usual.rhythm.step, timedelta),
    )


def _condition(tracer: Tracer, node: Node, text: str | None, option: str) -> Expr:
    if text is None:
        return exp.true()
    try:
        condition = as_of_now(parse_condition(text, tracer.graph))
    except RcaError as error:
        raise RcaError(str(error).replace("--where", option)) from error
    return bind_columns(condition, tracer.models.table(node).columns, node.label)


def _apart(where: Expr, against: Expr) -> Sides:
    """With what both conditions say set aside."""
    shared = [part for part in conjuncts(where) if part in conjuncts(against)]
    own = (all_of(*(p for p in conjuncts(side) if p not in shared)) for side in (where, against))
    return replace(Sides(dict(enumerate(own)), all_of(*shared)), may_overlap=True)
