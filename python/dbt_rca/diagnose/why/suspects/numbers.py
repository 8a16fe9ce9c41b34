"""Values that a source never had before: another unit or sign, nulls, or far too large."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.attribution.columns import of_type, types_of
from dbt_rca.diagnose.attribution.ranking import Ranking, rank_segments
from dbt_rca.diagnose.candidates.bad_input import arrived_bad
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.distortions import Distortion, corrected
from dbt_rca.diagnose.candidates.rescaling import rescaled_numbers
from dbt_rca.diagnose.why.suspects.copies import ID
from dbt_rca.diagnose.why.suspects.suspect import Feed, Search, Suspect
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.reading import Record
from dbt_rca.domain.wording import counted
from dbt_rca.sql.build import (
    Expr,
    as_double,
    choice,
    column,
    count,
    descending,
    greatest,
    holds,
    is_null,
    not_null,
    select,
)
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import batch_column, bookkeeping, loading_of
from dbt_rca.trace.tracer import Tracer

_MOST_COLUMNS = 30
_STANDARD_ERRORS = 4
_RARE = 0.02
# In a mean of logarithms. Few rows have a large error, and one wrong rate may be among them.
_FAR = 0.5
# A value this many times the largest so far is taken for a mistake, and not for a large order.
_ABSURD = 50


def changed_numbers(search: Search) -> Iterator[Suspect]:
    tracer = search.tracer
    for feed in search.feeds:
        table, loads = feed.table, bookkeeping(tracer, feed.table)
        names = [n for n in table.columns if (table, n) in search.read and n not in loads]
        numeric = of_type(types_of(tracer, table), exp.DataType.NUMERIC_TYPES)
        amounts = {name: name in numeric and not ID.search(name) for name in names[:_MOST_COLUMNS]}
        for one in _profiles(tracer, feed, amounts):
            found = [one.rescaled() or one.absurd()] if amounts[one.name] else []
            found += [one.nulled()] if search.question.is_over_time else []
            yield from map(Suspect, filter(None, found))


@dataclass(frozen=True)
class _Column:
    tracer: Tracer
    feed: Feed
    name: str
    now: Record
    before: Record

    def rescaled(self) -> Candidate | None:
        """In all the rows, or in the batch or segment that holds the move."""
        value, now, before = column(self.name), self.now, self.before
        if not (now["spread"] is not None and before["spread"] is not None):
            return None
        error = before["spread"] * math.sqrt(1 / now["filled"] + 1 / before["filled"])
        if _has_risen(now["negative"], before["negative"], now["filled"], most=0.5):
            measure = _is_negative(value)
        elif abs(now["size"] - before["size"]) > min(_STANDARD_ERRORS * error + 1e-6, _FAR):
            measure = _size(value)
        else:
            return None
        tracer, compared, trail = self.tracer, self.feed.compared, Trail()
        rows, usual, is_new = compared.judged, compared.usual, False
        if ranking := rank_segments(tracer, compared, measure, [self.name]):
            rows = rows.where(ranking.condition)
            if not ranking.columns <= set(loading_of(tracer, self.feed.table).batch):
                why = f"the source's rows with {ranking.words} are unlike earlier ones"
                trail = trail.saying(why)
            if ranking.cell.before.rows:
                usual = compared.before.where(ranking.condition).condition
            else:
                is_new = batch_column(tracer, self.feed.table) not in ranking.columns
                # Rows that come on top of the usual ones are a new business, with its own scale.
                if now["n"] - before["n"] / compared.periods > ranking.cell.now.rows * 0.7:
                    is_new = True
        distortion = rescaled_numbers(tracer, rows, usual, self.name)
        if distortion is None and ranking and (lone := self._lone(ranking, rows)):
            distortion, is_new = lone, True
        if distortion is None and (apart := self._out_of_range()):
            distortion, trail, is_new = apart, Trail(), True
        if distortion is None:
            return None
        found = distortion.finding(tracer, trail)
        story = "Or those rows are of a new kind, which is meant to have such values."
        return found.or_else(story, "What unit does their sender use?") if is_new else found

    def _lone(self, ranking: Ranking, rows: Rows) -> Distortion | None:
        """One row a period, such as a day's rate, that is a power of ten off its usual value."""
        now, before = ranking.cell.now, ranking.cell.before
        if not (0 < now.rows < 3 and before.rows):
            return None
        power = (now.top / now.rows - before.top / before.rows) / math.log(10)
        if not round(power) or abs(power - round(power)) > 0.05:
            return None
        factor = 10.0 ** round(power)
        return Distortion(
            cause=Cause.UNIT_CHANGE,
            rows=rows,
            name=self.name,
            words=f"is {factor:g} times its usual value in {counted(int(now.rows), 'row')}",
            undone=as_double(column(self.name)) / as_double(exp.convert(factor)),
            evidence=ranking.told(Trail()).evidence[0],
        )

    def _out_of_range(self) -> Distortion | None:
        """Where no column names the rows, they may still lie apart from all earlier ones."""
        value, usual, before = column(self.name), self.feed.compared.usual, self.before
        if self.now["negative"] and not before["negative"]:
            apart: Expr = value < 0
        else:
            is_larger = self.now["size"] > before["size"]
            edge = as_double(exp.convert(before["size"] + (-3, 3)[is_larger] * before["spread"]))
            apart = _size(value) > edge + 1 if is_larger else _size(value) < edge - 1
        found = rescaled_numbers(self.tracer, self.feed.now.where(apart), usual, self.name)
        return found and replace(found, words=found.words.replace("every row", "some rows"))

    def absurd(self) -> Candidate | None:
        now, before, value = self.now, self.before, column(self.name)
        if not (now["most"] and before["most"]) or now["most"] < _ABSURD * before["most"]:
            return None
        limit = as_double(exp.convert(before["most"] * math.sqrt(_ABSURD)))
        found = self._bad(exp.Abs(this=as_double(value)) > limit, Cause.BAD_VALUE_IN_SOURCE)
        return found.or_else("Or those values are real.", "Does their sender hold the same?")

    def nulled(self) -> Candidate | None:
        now, before = (1 - side["filled"] / side["n"] for side in (self.now, self.before))
        if not _has_risen(now, before, self.now["n"], most=_RARE):
            return None
        return self._bad(is_null(column(self.name)), Cause.NULL_IN_SOURCE)

    def _bad(self, condition: Expr, cause: Cause) -> Candidate:
        """The cure gives those rows the usual mean, or else the most common value."""
        tracer, value, rows = self.tracer, column(self.name), self.feed.now.where(condition)
        earlier = self.feed.before.where(not_null(value))
        usual = earlier.select({"v": exp.Avg(this=value.copy())})
        if "most" not in self.before:
            usual = (
                earlier.select({"v": value}).group_by(value).order_by(descending(count())).limit(1)
            )
        cure = corrected(tracer, rows, self.name, exp.Subquery(this=usual))
        return replace(
            arrived_bad(tracer, rows, [self.name], cause, (), Trail()),
            cure={self.feed.table: cure},
            second_cure={},
            cure_claim=f"with a usual {self.name} in those rows",
        )


def _profiles(tracer: Tracer, feed: Feed, amounts: dict[str, bool]) -> Iterator[_Column]:
    measures: dict[str, Expr] = {"n": count()}
    for position, name in enumerate(amounts):
        value = column(f"c{position}")
        own = {"filled": count(value)}
        if amounts[name]:
            own |= {"size": exp.Avg(this=_size(value)), "spread": exp.StddevPop(this=_size(value))}
            own["negative"] = exp.Avg(this=_is_negative(value))
            own["most"] = greatest(exp.Abs(this=as_double(value)))
        measures |= {f"c{position}_{part}": measure for part, measure in own.items()}
    read = {f"c{position}": column(name) for position, name in enumerate(amounts)}
    is_now = column("is_now")
    rows = feed.compared.both.select({is_now.name: holds(feed.now.condition), **read})
    answer = tracer.ask(select({is_now.name: is_now, **measures}, rows).group_by(is_now))
    if len(answer.records) < 2:
        return
    for alias, name in zip(read, amounts, strict=True):
        before, now = (
            {k.removeprefix(f"{alias}_"): v for k, v in record.items()}
            for record in sorted(answer.records, key=lambda record: record[is_now.name])
        )
        yield _Column(tracer, feed, name, now, before)


def _has_risen(now: float, before: float, rows: int, *, most: float) -> bool:
    """A share that used to be at most this."""
    error = math.sqrt(before / rows)
    return before <= most and now > max(before + _STANDARD_ERRORS * error, 2 * before)


def _size(value: Expr) -> Expr:
    return exp.Ln(this=exp.Nullif(this=exp.Abs(this=as_double(value)), expression=exp.convert(0)))


def _is_negative(value: Expr) -> Expr:
    return as_double(choice([(value < 0, 1)], 0))
