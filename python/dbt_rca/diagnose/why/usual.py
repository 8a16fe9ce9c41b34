"""What is usual for a period, going by the periods like it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import time
from statistics import fmean, median, stdev

from dbt_rca.diagnose.why.periods import DAY, Period, Rhythm, with_noun
from dbt_rca.diagnose.why.readings import Gauge, Reading
from dbt_rca.diagnose.why.sides import Sides
from dbt_rca.domain.incident import Metric, MetricPoint
from dbt_rca.sql.relations import Relation

_FEWEST_PERIODS = 3
_DAYS_CHARTED = 28
# Standard deviations either side of the mean, by the number of periods that they come from.
_WIDTHS = {3: 4.5, 4: 3.8, 5: 3.4}
_WIDTH = 3.0
_NARROWEST, _WITHOUT_SPREAD = 0.01, 0.1
_ODD_DEVIATIONS, _ODD_SHARE = 9, 0.15


@dataclass(frozen=True)
class Usual:
    period: Period
    rhythm: Rhythm
    reading: Reading
    ages: Sequence[int]
    """The periods that are compared with. One that was itself far off is not."""

    @property
    def sides(self) -> Sides:
        return _sides(self.period, self.rhythm, self.ages)

    @property
    def expected(self) -> float:
        return fmean(self._values)

    @property
    def tolerance(self) -> float:
        values, level = self._values, abs(self.expected)
        if len(values) < _FEWEST_PERIODS:
            return max(_WITHOUT_SPREAD * level, max(values) - min(values))
        return max(_WIDTHS.get(len(values), _WIDTH) * stdev(values), _NARROWEST * level)

    @property
    def words(self) -> str:
        count, noun = len(self.ages), self.rhythm.noun
        if count == 1:
            return f"the last of the {noun} before had"
        are_latest = self.ages[-1] == self.rhythm.alike[count - 1]
        return f"{'the last ' * are_latest}{count} {noun} had about"

    def chart(self, name: str, value: float | None) -> Metric:
        values = {**self.reading.values, **({} if value is None else {0: value})}
        band = self.expected - self.tolerance, self.expected + self.tolerance
        points = []
        for age in sorted(values, reverse=True):
            start = self.period.start_of(self.rhythm, age)
            low, high = band if age in (0, *self.rhythm.alike) else (None, None)
            label = f"{start:%Y-%m-%d}" if start.time() == time() else f"{start:%Y-%m-%d %H:%M}"
            points.append(MetricPoint(period=label, value=values[age], low=low, high=high))
        return Metric(name=name, points=tuple(points))

    @property
    def _values(self) -> list[float]:
        return [self.reading.values[age] for age in self.ages]


def usual_for(gauge: Gauge, table: Relation, period: Period) -> Usual | None:
    """None if no earlier period has rows."""
    found = []
    for rhythm in period.rhythms():
        charted = range(1, _DAYS_CHARTED + 1) if rhythm.step == DAY else ()
        ages = sorted({*charted, *rhythm.alike})
        reading = gauge.read(_sides(period, rhythm, ages), table)
        if alike := {age: reading.values[age] for age in rhythm.alike if age in reading.values}:
            named = with_noun(rhythm, list(reading.values))
            found.append(Usual(period, named, reading, _ordinary(alike)))
            if len(alike) >= _FEWEST_PERIODS:
                break
    return max(found, key=lambda usual: len(usual.ages), default=None)


def _sides(period: Period, rhythm: Rhythm, ages: Sequence[int]) -> Sides:
    return Sides({age: period.back(rhythm, age) for age in (0, *ages)}, period.rest)


def _ordinary(values: Mapping[int, float]) -> list[int]:
    middle = median(values.values())
    off = {age: abs(value - middle) for age, value in values.items()}
    most = max(_ODD_DEVIATIONS * median(off.values()), _ODD_SHARE * abs(middle))
    kept = [age for age in values if off[age] <= most]
    return kept if len(kept) > _FEWEST_PERIODS else list(values)
