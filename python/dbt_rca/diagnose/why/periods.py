"""Reads a condition as one period, and writes the same condition for earlier ones."""

import calendar
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from sqlglot import exp

from dbt_rca.sql.build import Expr, all_of, conjuncts, greatest, own_columns
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)
COMPARED = 8
_SPELLINGS = {
    r"\d{4}-\d\d?-\d\d?": "%Y-%m-%d",
    r"\d{4}/\d\d?/\d\d?": "%Y/%m/%d",
    r"(19|20)\d{6}": "%Y%m%d",
    r"\d{4}-\d\d": "%Y-%m",
    r"\d{4}-\d\d-\d\d \d\d:\d\d": "%Y-%m-%d %H:%M",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d": "%Y-%m-%dT%H:%M",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d": "%Y-%m-%d %H:%M:%S",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d": "%Y-%m-%dT%H:%M:%S",
}
_FRACTION_OR_ZONE = r"(\.\d+)?(Z| UTC|[+-]\d\d(:\d\d)?)?"
_COMPARISONS = (exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In)
_CLOCKS = (exp.CurrentDate, exp.CurrentTimestamp, exp.Query, exp.Anonymous, exp.Interval)


@dataclass(frozen=True)
class Rhythm:
    """A way to step back from a period. Age 0 is the period itself."""

    step: timedelta | int
    """A number of months, or a duration."""
    alike: Sequence[int]
    """The ages that show what is usual."""
    noun: str


@dataclass(frozen=True)
class Period:
    timed: Expr
    """The parts of the condition that name times."""
    rest: Expr
    start: datetime
    span: timedelta
    """From its first named time to its last. Zero for one value, such as a day."""

    def back(self, rhythm: Rhythm, age: int) -> Expr:
        def moved(node: Expr) -> Expr:
            if (read := moment_in(node)) is None:
                return node
            moment, spelling, suffix = read
            text = _before(moment, rhythm.step, age).strftime(spelling) + suffix
            return exp.Literal(this=text, is_string=node.is_string)

        return self.timed.transform(moved)

    def start_of(self, rhythm: Rhythm, age: int) -> datetime:
        return _before(self.start, rhythm.step, age)

    def rhythms(self) -> Iterator[Rhythm]:
        """The most telling first. One value may stand for a day, a week or a month."""
        eight = range(1, COMPARED + 1)
        is_first = self.start.day == 1 and self.start.time() == time()
        months = round(self.span / DAY / 30.4)
        if is_first and months and abs(self.span / DAY - 30.4 * months) < 4:
            yield Rhythm(months, eight, "months" if months == 1 else "such periods")
        elif self.span > DAY:
            weeks = math.ceil(self.span / WEEK)
            yield Rhythm(weeks * WEEK, eight, "weeks" if self.span >= 6 * DAY else "such periods")
        else:
            if not any(read[1] == "%Y-%m" for read in map(moment_in, self.timed.walk()) if read):
                yield Rhythm(DAY, [7 * n for n in eight], f"{self.start:%A}s")
                if is_first and not self.span:
                    yield Rhythm(DAY, eight, "days")
            if is_first and not self.span:
                yield from (Rhythm(n, eight, noun) for n, noun in ((1, "months"), (12, "years")))
            else:
                yield Rhythm(DAY, eight, "days")
                yield Rhythm(self.span or timedelta(hours=1), eight, "such periods")


def period_of(tracer: Tracer, rows: Rows) -> Period | None:
    """None unless the condition holds one column between two times, or at one."""
    timed, rest = list[Expr](), list[Expr]()
    for part in conjuncts(rows.condition):
        written = _with_literals(tracer, part) if isinstance(part, _COMPARISONS) else part
        is_timed = isinstance(part, _COMPARISONS) and any(map(moment_in, written.walk()))
        (timed if is_timed else rest).append(written if is_timed else part)
    if not timed or len({c.name for part in timed for c in own_columns(part)}) != 1:
        return None
    ends = {_end(part) for part in timed}
    if ends == {"last"}:
        return None
    if ends == {"first"}:
        subject = timed[0].this if own_columns(timed[0].this) else timed[0].expression
        newest = _literal(tracer.ask(rows.select({"newest": greatest(subject)}))["newest"])
        if newest is None:
            return None
        timed.append(exp.LTE(this=subject.copy(), expression=newest))
    moments = [read[0] for part in timed for read in map(moment_in, part.walk()) if read]
    span = max(moments) - min(moments)
    if span == DAY and not any(isinstance(part, exp.LT | exp.GT) for part in timed):
        span += DAY
    return Period(all_of(*timed), all_of(*rest), min(moments), span)


def moment_in(node: Expr) -> tuple[datetime, str, str] | None:
    """The time that a literal names, how it is spelled, and what follows it."""
    if isinstance(node, exp.Literal):
        for pattern, spelling in _SPELLINGS.items():
            tail = _FRACTION_OR_ZONE if "%H" in spelling else ""
            if found := re.fullmatch(f"(?P<time>{pattern})(?P<tail>{tail})", node.name):
                with suppress(ValueError):
                    return datetime.strptime(found["time"], spelling), spelling, found["tail"]
    return None


def _end(part: Expr) -> str:
    if not isinstance(part, exp.GT | exp.GTE | exp.LT | exp.LTE):
        return "both"
    is_above = isinstance(part, exp.GT | exp.GTE) == bool(own_columns(part.this))
    return "first" if is_above else "last"


def _with_literals(tracer: Tracer, comparison: Expr) -> Expr:
    """A side such as `current_date - 1` is replaced by its value, if that is a time."""
    result = comparison.copy()
    for side in list(result.iter_expressions()):
        if side.arg_key != "query" and side.find(*_CLOCKS) and not own_columns(side):
            value = tracer.ask(exp.select(side.copy().as_("moment")))["moment"]
            if isinstance(value, date):
                side.replace(_literal(value))
    return result


def _literal(value: object) -> Expr | None:
    if isinstance(value, datetime):
        kind = "timestamptz" if value.tzinfo else "timestamp"
        return exp.cast(exp.Literal.string(value.isoformat(" ")), kind)
    if isinstance(value, date):
        return exp.cast(exp.Literal.string(value.isoformat()), "date")
    return exp.convert(value) if isinstance(value, str | int) else None


def _before(moment: datetime, step: timedelta | int, times: int) -> datetime:
    if isinstance(step, timedelta):
        return moment - step * times
    year, month = divmod(moment.year * 12 + moment.month - 1 - step * times, 12)
    days = calendar.monthrange(year, month + 1)[1]
    is_last = moment.day == calendar.monthrange(moment.year, moment.month)[1]
    return moment.replace(year, month + 1, days if is_last else min(moment.day, days))


def with_noun(rhythm: Rhythm, ages: Sequence[int]) -> Rhythm:
    """A column that has only one day of each week holds weeks."""
    is_weekly = rhythm.step == DAY and rhythm.alike[0] == 7 and all(age % 7 == 0 for age in ages)
    return replace(rhythm, noun="weeks") if is_weekly else rhythm
