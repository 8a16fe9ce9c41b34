"""Times that are all off by whole hours, as after a change of time zone or to summer time.

A column is set against witnesses: each other time in its rows, and the time of day. One witness
cannot say which of two columns moved, so it takes two, or the time of day.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.distortions import Distortion
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.incident import Row
from dbt_rca.domain.reading import Record
from dbt_rca.domain.wording import counted
from dbt_rca.sql.build import Expr, any_of, column, count, holds, not_null, select
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer

_FEWEST_ROWS = 3
_MOST_HOURS = 14
_MOST_WITNESSES = 6
_TIME_OF_DAY = "the time of day"
TIMES = exp.DataType.TEMPORAL_TYPES - {
    exp.DataType.Type.DATE,
    exp.DataType.Type.TIME,
    exp.DataType.Type.TIMETZ,
}


@dataclass(frozen=True)
class _Move:
    """How far a column moved against one witness, in hours."""

    witness: str
    hours: float
    error: float

    @property
    def is_clear(self) -> bool:
        return abs(self.hours) > max(3 * self.error, 0.7)

    def allows(self, hours: int) -> bool:
        off = self.hours - hours
        off = math.remainder(off, 24) if self.witness == _TIME_OF_DAY else off
        return abs(off) <= 0.2 + 3 * self.error


def shifted_time(
    tracer: Tracer, rows: Rows, usual: Expr, names: Sequence[str], *, spans_days: bool = False
) -> Distortion | None:
    """Of the named columns, the one that moved in these rows, compared with the usual ones.

    Each of a day's batches has its own time of day, so that counts alone only with `spans_days`.
    """
    table = rows.relation
    assert isinstance(table, Stored)
    times = [n for n in table.columns if (t := tracer.type_of(table, n)) and t.is_type(*TIMES)]
    shifts = (
        _shift(tracer, rows, usual, name, [n for n in times if n != name], spans_days)
        for name in names
        if name in times
    )
    return max(filter(None, shifts), key=lambda shift: shift.doubt is None, default=None)


def _shift(
    tracer: Tracer, rows: Rows, usual: Expr, name: str, others: Sequence[str], spans_days: bool
) -> Distortion | None:
    angle = _hours(name) * exp.Literal.number(math.pi / 12)
    lags = {f"lag_{n}": other for n, other in enumerate(others[:_MOST_WITNESSES])}
    values = {
        "sine": exp.func("sin", angle),
        "cosine": exp.func("cos", angle.copy()),
        **{lag: _hours(name) - _hours(other) for lag, other in lags.items()},
    }
    both = Rows(rows.relation, any_of(rows.condition, usual)).where(not_null(column(name)))
    measures = {"is_suspect": column("is_suspect"), "n": count()}
    for value in values:
        measures[value] = exp.Avg(this=column(value))
        measures[f"{value}_spread"] = exp.StddevPop(this=column(value))
        measures[f"{value}_n"] = count(column(value))
    flagged = both.select({**values, "is_suspect": holds(rows.condition)})
    answer = tracer.ask(select(measures, flagged).group_by(column("is_suspect")))
    sides = {bool(record["is_suspect"]): record for record in answer.records}
    if len(sides) < 2 or min(side["n"] for side in sides.values()) < _FEWEST_ROWS:
        return None
    clock = _round_the_clock(sides[True], sides[False])
    moves = [
        clock,
        *filter(None, (_lag(sides[True], sides[False], *each) for each in lags.items())),
    ]
    clear = [move for move in moves if move.is_clear]
    if not clear or (clear == [clock] and not spans_days):
        return None
    hours = round(min(clear, key=lambda move: move.error).hours)
    agreeing = [move for move in clear if move.allows(hours)]
    if not (agreeing and 1 <= abs(hours) <= _MOST_HOURS and clock.allows(hours)):
        return None
    shown: list[Row] = [
        {"against": move.witness, "hours": round(move.hours, 2), "error": round(move.error, 2)}
        for move in moves
        if math.isfinite(move.error)
    ]
    span = exp.Interval(this=exp.Literal.string(abs(hours)), unit=exp.var("HOUR"))
    return Distortion(
        cause=Cause.TIME_SHIFT,
        rows=rows,
        name=name,
        words=(
            f"is about {counted(abs(hours), 'hour')} {'later' if hours > 0 else 'earlier'}"
            " than usual, as in another time zone"
        ),
        undone=column(name) - span if hours > 0 else column(name) + span,
        evidence=answer.evidence(f"How far {name} moved in those rows", shown),
        doubt=None if len(agreeing) > 1 or clock in agreeing else hints.ONE_WITNESS,
    )


def _lag(mine: Record, usual: Record, lag: str, witness: str) -> _Move | None:
    """None if the rows moved unevenly, as when a few of them are simply wrong."""
    if min(mine[f"{lag}_n"], usual[f"{lag}_n"]) < _FEWEST_ROWS:
        return None
    spread = usual[f"{lag}_spread"]
    if mine[f"{lag}_spread"] > 1.5 * spread + 0.1:
        return None
    error = spread * math.sqrt(1 / mine[f"{lag}_n"] + 1 / usual[f"{lag}_n"])
    return _Move(witness, mine[lag] - usual[lag], error)


def _round_the_clock(mine: Record, usual: Record) -> _Move:
    """Times of day are points on a circle. Spread evenly around it, they say nothing."""
    now, before = (complex(side["cosine"], side["sine"]) for side in (mine, usual))
    if (focus := min(abs(now), abs(before))) < 0.2:
        return _Move(_TIME_OF_DAY, 0, math.inf)
    turn = now / before
    error = math.sqrt(max(1 - focus**2, 0) * (1 / mine["n"] + 1 / usual["n"])) / focus
    return _Move(
        _TIME_OF_DAY, math.atan2(turn.imag, turn.real) * 12 / math.pi, error * 12 / math.pi
    )


def _hours(name: str) -> Expr:
    seconds = exp.cast(exp.TimeToUnix(this=column(name)), "double")
    return exp.paren(seconds / exp.Literal.number(3600))
