"""Finds the smallest set of segments that holds a change.

A segment scores its share of the change, less the square root of its size: it must hold more than
its size gives it, and a tiny one gains little by being tiny. Each column must set its rows
apart from the rest of the segment by more than chance would.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from dbt_rca.diagnose.attribution.cells import (
    EVERYTHING,
    Cell,
    Facts,
    Key,
    condition_of,
    split,
)
from dbt_rca.diagnose.attribution.effects import Rates, Totals
from dbt_rca.sql.build import Expr, any_of, fails
from dbt_rca.trace.tracer import Answer, Tracer

_MOST_COLUMNS = 3
_MOST_SEGMENTS = 4
_BEAM = 3
_LEAST_SHARE = 0.15
_LEAST_LIFT = 0.05
_ENOUGH = 0.6
_LEAST_EXPLAINED = 0.3
_STANDARD_ERRORS = 2.5
# A segment that stands out already needs fewer to be narrowed, since the score must rise too.
_TO_NARROW = 1.5
_COST_OF_COLUMN, _COST_OF_SEGMENT = 0.003, 0.08
# The median size of a standard normal value.
_TYPICAL_ERROR = 0.67

Columns = Mapping[str, Mapping[object, Cell]]


@dataclass(frozen=True)
class Segment:
    key: Key
    cell: Cell
    value: float | None
    expected: float | None
    share: float
    mix: float
    """The part of its share that comes from its weight in a ratio, and not from its rate."""


@dataclass(frozen=True)
class Attribution:
    segments: Sequence[Segment]
    """Best first. No row is in two of them. Empty if the change is everywhere."""
    answer: Answer

    @property
    def condition(self) -> Expr:
        return any_of(*(condition_of(segment.key) for segment in self.segments))


class Search:
    """Making one counts every column alone, so that the totals can be checked before going on."""

    def __init__(self, tracer: Tracer, facts: Facts, keep: Collection[str] = ()) -> None:
        """A column whose values are all new tells no segment, unless it is one to `keep`."""
        splits, self._answer = split(tracer, facts, [EVERYTHING])
        columns = splits[EVERYTHING]
        sums = (sum(cells.values(), Cell()) for cells in columns.values())
        whole = max(sums, key=lambda cell: cell.now.rows + cell.before.rows, default=Cell())
        self._columns = {
            name: columns[name]
            for name in facts.columns
            if len(columns.get(name, ())) > 1 and (name in keep or _recurs(columns[name], whole))
        }
        self._tracer, self._facts = tracer, replace(facts, columns=list(self._columns))
        self.effects = (Rates if facts.is_ratio else Totals)(whole, facts.periods or 1)
        self._is_known = facts.periods is not None

    def attribution(self) -> Attribution:
        effects, whole = self.effects, self.effects.whole
        is_defined = None not in (effects.value(whole), effects.expected(whole))
        if not (self._columns and is_defined and effects.change(whole)):
            return Attribution((), self._answer)
        if isinstance(effects, Rates):
            self.effects = effects.minding_mix(self._columns, self._is_known)
        found: list[Segment] = []
        facts, columns = self._facts, self._columns
        while more := self._best(facts, columns, whole):
            found += more
            if sum(one.share for one in found) >= _ENOUGH or len(found) >= _MOST_SEGMENTS:
                break
            whole -= sum((one.cell for one in more), Cell())
            taken = any_of(*(condition_of(one.key) for one in more))
            facts = replace(facts, rows=facts.rows.where(fails(taken)))
            columns = split(self._tracer, facts, [EVERYTHING])[0][EVERYTHING]
        size = sum(self.effects.size(one.cell) for one in found)
        is_told = sum(one.share for one in found) - size >= _LEAST_EXPLAINED * (1 - size)
        return Attribution(sorted(found, key=lambda one: -one.share) * is_told, self._answer)

    def _best(self, facts: Facts, columns: Columns, whole: Cell) -> list[Segment]:
        """One segment, or several values of one column."""
        level = list(self._standing_out(EVERYTHING, whole, columns))
        choices = [[one] for one in level]
        for name in columns:
            alike = [one for one in level if name in dict(one.key)]
            alike.sort(key=lambda one: -one.share)
            choices += [alike[:n] for n in range(2, min(len(alike), _MOST_SEGMENTS) + 1)]
        # Where other segments moved the other way, one may hold more than all of the change.
        most = max([1, *(one.share for one in level)])
        for _ in range(min(_MOST_COLUMNS, len(columns)) - 1):
            beam = sorted(level, key=lambda one: -self._score([one], most))[:_BEAM]
            if not beam:
                break
            splits = split(self._tracer, facts, [one.key for one in beam])[0]
            finer = (
                f for one in beam for f in self._standing_out(one.key, one.cell, splits[one.key])
            )
            level = list({one.key: one for one in finer}.values())
            choices += [[one] for one in level]
        return max(choices, key=lambda choice: round(self._score(choice, most), 6), default=[])

    def _score(self, segments: Sequence[Segment], most: float) -> float:
        share = min(sum(one.share for one in segments) / most, 1.1)
        size = sum(self.effects.size(one.cell) for one in segments)
        cost = _COST_OF_COLUMN * len(segments[0].key) + _COST_OF_SEGMENT * len(segments)
        return share - math.sqrt(size) - cost

    def _standing_out(self, key: Key, parent: Cell, columns: Columns) -> Iterator[Segment]:
        effects = self.effects
        names = [name for name in self._columns if len(columns.get(name, ())) > 1]
        surprises = {
            name: {value: effects.surprise(cell, parent) for value, cell in columns[name].items()}
            for name in names
        }
        for name in names:
            others = [abs(z) for other in names if other != name for z in surprises[other].values()]
            noise = self._noise(others, key, parent, columns[name])
            for value, cell in sorted(columns[name].items(), key=lambda each: str(each[0])):
                share = effects.share(cell)
                lift = share - effects.size(cell)
                if share < _LEAST_SHARE or lift < _LEAST_LIFT:
                    continue
                if surprises[name][value] >= (_TO_NARROW if key else _STANDARD_ERRORS) * noise:
                    yield Segment(
                        key | {(name, value)},
                        cell,
                        effects.value(cell),
                        effects.expected(cell),
                        share,
                        effects.mix(cell) / effects.change(effects.whole),
                    )

    def _noise(
        self, others: Sequence[float], key: Key, parent: Cell, cells: Mapping[object, Cell]
    ) -> float:
        """Rows that are totals vary less than chance would have it. The quiet cells tell."""
        effects = self.effects
        if len(others) >= 4:
            return min(median(others) / _TYPICAL_ERROR, 1)
        outside = [c for name, value in key for v, c in self._columns[name].items() if v != value]
        quiet = [*outside, *sorted(cells.values(), key=effects.share)[:-1]]
        errors = [
            abs(effects.change(cell)) / math.sqrt(variance)
            for cell in quiet
            if (variance := effects.variance(cell)) > 0
        ]
        return min(median(errors or [0]) / _TYPICAL_ERROR, 1)


def _recurs(cells: Mapping[object, Cell], whole: Cell) -> bool:
    """Not a period or a file, whose values are all on one side."""
    both = sum((cell for cell in cells.values() if cell.now.rows and cell.before.rows), Cell())
    return not whole.now.rows or both.now.rows >= whole.now.rows / 10
