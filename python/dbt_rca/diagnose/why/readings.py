"""The metric's value on each side, as the warehouse computes it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from dbt_rca.diagnose.why.measure import Measure
from dbt_rca.diagnose.why.sides import AGE, Sides
from dbt_rca.sql.build import column, count, select
from dbt_rca.sql.relations import Relation
from dbt_rca.trace.tracer import Answer, Tracer


@dataclass(frozen=True)
class Reading:
    values: Mapping[int, float]
    """By age. One without rows, or without a value, is left out."""
    rows: Mapping[int, int]
    answer: Answer


@dataclass(frozen=True)
class Gauge:
    tracer: Tracer
    measure: Measure

    def read(self, sides: Sides, relation: Relation, then: Relation | None = None) -> Reading:
        rows = sides.rows(relation, {name: column(name) for name in self.measure.columns}, then)
        outputs = {"periods_ago": AGE, "value": self.measure.expression, "row_count": count()}
        answer = self.tracer.ask(select(outputs, rows).group_by(AGE).order_by(AGE))
        values = {
            r["periods_ago"]: float(r["value"]) for r in answer.records if _is_finite(r["value"])
        }
        return Reading(values, {r["periods_ago"]: r["row_count"] for r in answer.records}, answer)

    def value(self, reading: Reading, age: int = 0) -> float | None:
        return reading.values.get(age, self.measure.of_nothing)


def _is_finite(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
