"""Failures that say why a test had nothing to judge: no rows, or no usable values."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.diagnose.monitors.periods import Clock, clock_of, rows_by_day, type_behind
from dbt_rca.diagnose.monitors.volume import Volume
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.wording import utc
from dbt_rca.sql.build import Expr, all_of, any_of, column, fails, greatest, is_null
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.values import as_utc

_TICK = timedelta(seconds=1)
_DAY = timedelta(days=1)
_LARGEST = 1e30
_FIRST, _LAST = datetime(1, 1, 2), datetime(9999, 12, 31, 23, 59, 59, 999999)


def no_rows(alarm: Alarm, rows: Rows, time: str | None) -> list[Candidate]:
    """Since when have there been none? Without a time, the whole table is empty."""
    tracer = alarm.tracer
    if time is None:
        return Volume.of(
            tracer, rows, alarm.trail.forking(hints.NO_HISTORY), observed=0, expected=1
        ).follow()
    clock, end = clock_of(tracer, rows.relation, time, alarm.zone), alarm["rca_period_end"]
    past = rows.where(clock.between(_FIRST + _DAY, end))
    newest = as_utc(tracer.ask(past.select({"newest": greatest(clock.time)}))["newest"])
    if newest is None and tracer.count(undated := rows.where(is_null(clock.time))):
        return alarm.bad_values(undated, time, Cause.NULL_IN_SOURCE)
    if newest is None:
        return nothing_since(alarm, rows, clock, None, alarm["rca_period_start"], end)
    newest = newest.astimezone(alarm.zone if clock.has_zone else UTC).replace(tzinfo=None)
    return nothing_since(alarm, rows, clock, newest, newest + _TICK, end)


def nothing_since(
    alarm: Alarm, rows: Rows, clock: Clock, newest: datetime | None, start: datetime, end: datetime
) -> list[Candidate]:
    """The span that should hold rows is set against the last one that did."""
    usual = clock.between(newest - (end - start) + _TICK, newest + _TICK) if newest else exp.false()
    walk = Volume.of(
        alarm.tracer,
        rows,
        alarm.trail.forking(hints.NO_HISTORY, when=newest is None),
        judged=clock.between(start, end),
        usual=usual,
        observed=0,
        expected=alarm.tracer.count(rows.where(usual)) or 1,
        when=f"since {utc(clock.instant(start))}",
    )
    if newest is None:
        return walk.follow()
    metric = rows_by_day(alarm.tracer, rows, clock, newest, end - _TICK)
    began = clock.instant(newest)
    return [replace(found, metric=metric, began=found.began or began) for found in walk.follow()]


def unusable(alarm: Alarm, rows: Rows, name: str) -> list[Candidate]:
    """The rows with NaN or infinity in a column or, if there are none, those with nulls."""
    odd = not_finite(alarm, rows, name)
    if odd and alarm.tracer.count(odd):
        return alarm.bad_values(odd, name, Cause.BAD_VALUE_IN_SOURCE)
    nulls = rows.where(is_null(column(name)))
    return alarm.bad_values(nulls, name, Cause.NULL_IN_SOURCE) if alarm.tracer.count(nulls) else []


def not_finite(alarm: Alarm, rows: Rows, name: str) -> Rows | None:
    """None for a type that has no such values."""
    kind, value = type_behind(alarm.tracer, rows.relation, name), column(name)
    odd: Expr
    if kind and kind.is_type(*exp.DataType.REAL_TYPES):
        size = exp.Abs(this=exp.cast(value, "double"))
        odd = all_of(~is_null(value), fails(size < exp.Literal.number(_LARGEST)))
    elif kind and kind.is_type(*exp.DataType.TEMPORAL_TYPES):
        odd = any_of(value < Clock(value).at(_FIRST - _DAY), value > Clock(value).at(_LAST))
    else:
        return None
    return rows.where(odd)
