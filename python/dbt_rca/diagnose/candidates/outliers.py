"""Of several values in the bad rows, the one that the good rows never come near."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from sqlglot import exp

from dbt_rca.domain.incident import Evidence, Row
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import (
    Expr,
    any_of,
    as_double,
    column,
    count,
    count_if,
    greatest,
    holds,
    least,
    numbered,
    select,
    when,
)
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.trace.values import as_utc

_DWARFS = 10


@dataclass(frozen=True)
class Outlier:
    value: Expr
    is_far: bool
    """By more than the usual range is wide, or on the other side of zero."""
    condition: Expr
    """For a value that is far out: true of the rows where it is."""
    evidence: Evidence


def odd_one_out(tracer: Tracer, bad: Rows | Joined, values: Sequence[Expr]) -> Outlier | None:
    named = numbered(values, "v")
    everything = (
        Rows(bad.relation) if isinstance(bad, Rows) else Joined(bad.step, exp.true(), bad.marked)
    )
    flagged = everything.select({**named, "is_bad": holds(bad.condition)})
    is_bad, is_good = column("is_bad"), exp.not_(column("is_bad"))
    measures = {
        f"{name}_{group}_{end}": extreme(when(flag, column(name)))
        for name in named
        for group, flag in (("bad", is_bad), ("good", is_good))
        for end, extreme in (("min", least), ("max", greatest))
    }
    ranges = tracer.graph.define("rca_ranges", select(measures, flagged))
    try:
        answer = tracer.ask(Rows(ranges).select())
    except QueryFailed:
        return None  # One of the types has no order.
    distances = {
        name: _distance(*(answer[m] for m in measures if m.startswith(f"{name}_")))
        for name in named
    }
    name = max(distances, key=lambda each: distances[each])
    if distances[name] <= 0:
        return None
    low, high = (
        exp.Subquery(this=Rows(ranges).select({end: column(f"{name}_good_{end}")}))
        for end in ("min", "max")
    )
    value = exp.paren(named[name])
    far = far_outside(value, low, high)
    if isinstance(answer[f"{name}_good_min"], date):  # Engines share no arithmetic on times.
        far = any_of(value > high, value < low)
    shown: list[Row] = [
        {"value": tracer.show(named[n]), "range_widths_outside": round(d, 2)}
        for n, d in distances.items()
    ]
    claim = (
        f"How far the bad rows lie outside the others' range of {listed(map(tracer.show, values))}"
    )
    return Outlier(named[name], distances[name] > 1, far, answer.evidence(claim, shown))


def far_outside(value: Expr, low: Expr, high: Expr) -> Expr:
    """Beyond that range by more than its width, or below zero as none of it is."""
    width = exp.paren(high - low)
    return any_of(value > high + width, value < low - width, exp.and_(value < 0, low >= 0))


def out_of_scale(tracer: Tracer, bad: Joined, values: Sequence[Expr]) -> Outlier | None:
    """For a wrong factor, which also is in some rows that pass: its typical size gives it away."""
    named, is_bad = numbered(values, "v"), column("is_bad")
    flagged = Joined(bad.step, exp.true(), bad.marked).select(
        {**named, "is_bad": holds(bad.condition)}
    )
    sizes = {name: exp.Abs(this=as_double(column(name))) for name in named}
    measures = {
        f"{name}_{group}": exp.Avg(this=exp.Ln(this=when(exp.and_(flag, size > 0), size)))
        for name, size in sizes.items()
        for group, flag in (("bad", is_bad), ("good", exp.not_(is_bad)))
    }
    try:
        answer = tracer.ask(select(measures, flagged))
    except QueryFailed:
        return None  # One of them is no number.
    ends = {name: (answer[f"{name}_bad"], answer[f"{name}_good"]) for name in named}
    times = {n: math.exp(abs(a - b)) for n, (a, b) in ends.items() if None not in (a, b)}
    far = [name for name in times if times[name] > _DWARFS]
    if len(far) != 1:
        return None
    shown: list[Row] = [
        {"value": tracer.show(named[n]), "times": round(t, 1)} for n, t in times.items()
    ]
    claim = "How far the typical size of each value in the bad rows is from that in the others"
    return Outlier(named[far[0]], True, exp.true(), answer.evidence(claim, shown))


def far_above_the_rest(tracer: Tracer, rows: Joined, value: Expr) -> Outlier | None:
    """For when there are no good rows to compare with: a few that dwarf all the others."""
    size = exp.Abs(this=exp.cast(value, "double"))
    # A mean of logarithms, which a few huge values hardly move.
    typical = exp.Exp(this=exp.Avg(this=exp.Ln(this=when(size > 0, size))))
    limit = tracer.graph.define("rca_limit", rows.select({"n": typical * _DWARFS}))
    is_huge = size > exp.Subquery(this=Rows(limit).select())
    measures = {
        "huge": count_if(is_huge),
        "all_rows": count(),
        "least_huge": least(when(is_huge, size)),
        "most_other": greatest(when(exp.not_(is_huge), size)),
    }
    try:
        answer = tracer.ask(rows.select(measures))
    except QueryFailed:
        return None  # It is no number.
    is_few = 0 < answer["huge"] * 4 <= answer["all_rows"]
    if not is_few or answer["least_huge"] < answer["most_other"] * _DWARFS:
        return None
    shown = {name: answer[name] for name in ("huge", "all_rows")}
    claim = f"Rows whose {tracer.show(value)} is over {_DWARFS} times that of any other"
    return Outlier(value, True, is_huge, answer.evidence(claim, [shown]))


def _distance(*ends: object) -> float:
    """How many widths of the good range the bad rows reach beyond it."""
    numbers = [number for end in ends if (number := _number(end)) is not None]
    if len(numbers) < 4:
        return 0
    bad_low, bad_high, low, high = numbers
    beyond = max(low - bad_low, bad_high - high, 0) / ((high - low) or abs(high) or 1)
    return max(beyond, 2) if bad_low < 0 <= low and not isinstance(ends[0], date) else beyond


def _number(value: object) -> float | None:
    if isinstance(value, date):
        return moment.timestamp() if (moment := as_utc(value)) else None
    return float(value) if isinstance(value, int | float | Decimal) else None
