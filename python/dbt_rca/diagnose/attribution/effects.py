"""How much of a change is in a cell, and how much of that chance would explain."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import median
from typing import Self

from dbt_rca.diagnose.attribution.cells import Cell, Sums

# A column tells a story of mix if its values' new weights, at their old rates, make this much.
_MOSTLY_MIX = 0.5
# A history of less than a quarter of its due weight does not show a cell's usual rate.
_THIN = 4
_SWOLLEN = 1.5


@dataclass(frozen=True)
class Totals:
    """For a sum or a count."""

    whole: Cell
    periods: float

    def value(self, cell: Cell) -> float | None:
        return cell.now.top

    def expected(self, cell: Cell) -> float | None:
        return cell.before.top / self.periods

    def change(self, cell: Cell) -> float:
        return cell.now.top - cell.before.top / self.periods

    def mix(self, cell: Cell) -> float:
        return 0

    def share(self, cell: Cell) -> float:
        return self.change(cell) / self.change(self.whole)

    def size(self, cell: Cell) -> float:
        """The share that it would have of a change that is everywhere."""
        if self.whole.before.top:
            return min(abs(cell.before.top / self.whole.before.top), 1)
        return self.rows(cell) / self.rows(self.whole)

    def rows(self, cell: Cell) -> float:
        return cell.now.rows + cell.before.rows / self.periods

    def variance(self, cell: Cell) -> float:
        """Of its change, if rows came by chance."""
        return cell.now.top_squared + cell.before.top_squared / self.periods**2

    def surprise(self, cell: Cell, parent: Cell) -> float:
        """By how many standard errors it has more of the parent's change than its size gives it."""
        part = min(self.size(cell) / self.size(parent), 1) if self.size(parent) else 0
        beyond = self.change(cell) - part * self.change(parent)
        drawn = part or self.rows(cell) / self.rows(parent)
        error = math.sqrt(max(self.variance(parent), 0) * drawn * (1 - drawn))
        floor = 1e-6 * abs(self.change(self.whole))
        return beyond / max(error, floor) * math.copysign(1, self.change(self.whole))


@dataclass(frozen=True)
class Rates(Totals):
    """For a ratio. A change is in units of its numerator."""

    weights: float | None = None
    """Where the mix has changed: what to multiply an earlier denominator by, to expect today's."""

    def value(self, cell: Cell) -> float | None:
        return _rate(cell.now)

    def expected(self, cell: Cell) -> float | None:
        return _rate(cell.before)

    def change(self, cell: Cell) -> float:
        return cell.now.top - cell.now.bottom * self._usual_rate(cell) + self.mix(cell)

    def mix(self, cell: Cell) -> float:
        """What its gain or loss of weight does, at its usual rate."""
        if self.weights is None:
            return 0
        gained = cell.now.bottom - cell.before.bottom * self.weights
        return gained * (self._usual_rate(cell) - self._usual_rate(self.whole))

    def size(self, cell: Cell) -> float:
        now = abs(cell.now.bottom / self.whole.now.bottom)
        before = abs(cell.before.bottom / self.whole.before.bottom)
        # A denominator that has swollen by itself is the change, and not the cell's size.
        now = min(now, _SWOLLEN * max(before, cell.now.rows / self.whole.now.rows))
        return min(now if self.weights is None else (now + before) / 2, 1)

    def variance(self, cell: Cell) -> float:
        """From the earlier rows where there are some, since a fault scatters the judged ones."""
        now, before = cell.now, cell.before
        if not (before.top and before.bottom and now.bottom):
            return _scatter(now)
        grown = now.bottom / before.bottom
        higher = max(abs(now.top / before.top / grown), 1)
        return min(_scatter(before) * abs(grown) * higher, max(_scatter(now), 0) or math.inf)

    def minding_mix(self, columns: Mapping[str, Mapping[object, Cell]], known: bool) -> Self:
        """`known` says that `periods` can be trusted, which tells who grew from who shrank."""
        plain = self.change(self.whole)

        def by_mix(cells: Mapping[object, Cell]) -> float:
            return 1 - sum(map(self.change, cells.values())) / plain

        best = max(columns.values(), key=by_mix, default=None)
        if best is None or by_mix(best) < _MOSTLY_MIX:
            return self
        grown = [c.now.bottom / c.before.bottom for c in best.values() if c.before.bottom]
        steady = [1 / self.periods] * known
        return replace(self, weights=median([*grown, *steady] or [1]))

    def _usual_rate(self, cell: Cell) -> float:
        """What a cell lacks in history is filled in with the usual rate of all rows."""
        whole = self.whole
        usual = whole.before.top / whole.before.bottom
        due = abs(cell.now.bottom * whole.before.bottom / whole.now.bottom)
        lacking = max(due / _THIN - abs(cell.before.bottom), 0)
        weight = cell.before.bottom + lacking
        return (cell.before.top + lacking * usual) / weight if weight else usual


def _rate(sums: Sums) -> float | None:
    return sums.top / sums.bottom if sums.bottom else None


def _scatter(sums: Sums) -> float:
    rate = _rate(sums) or 0
    return sums.top_squared - 2 * rate * sums.product + rate**2 * sums.bottom_squared
