"""The bars from a metric's expected value to its actual one. Across is a percentage."""

from itertools import accumulate

from msgspec import Struct

from dbt_rca.domain.why import Why, figure
from dbt_rca.report.pages.why import segment_text

_THINNEST = 0.4


class Bar(Struct, frozen=True, kw_only=True):
    label: str
    amount: str
    kind: str
    x: float
    width: float


def waterfall_of(why: Why) -> list[Bar]:
    expected, value = why.expected, why.value or 0
    move = value - expected
    steps = [(segment_text(segment), segment.share * move) for segment in why.segments]
    rest = move - sum(amount for _, amount in steps)
    steps.append(("All other rows" if steps else "All rows", rest))
    levels = list(accumulate((amount for _, amount in steps), initial=expected))
    least, most = min(0, *levels), max(0, *levels)

    def bar(label: str, amount: str, kind: str, start: float, end: float) -> Bar:
        scale = 100 / (most - least or 1)
        width = max(abs(end - start) * scale, _THINNEST)
        x = min((min(start, end) - least) * scale, 100 - width)
        return Bar(label=label, amount=amount, kind=kind, x=round(x, 2), width=round(width, 2))

    changes = (
        bar(label, f"{'+' * (by > 0)}{figure(by)}", "up" if by > 0 else "down", start, start + by)
        for (label, by), start in zip(steps, levels, strict=False)
    )
    return [
        bar("Expected", figure(expected), "total", 0, expected),
        *changes,
        bar("Actual", figure(why.value), "total", 0, value),
    ]
