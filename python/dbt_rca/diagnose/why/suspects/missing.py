"""Rows that a source usually has by now: a batch that is absent, short or misdated."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean

from sqlglot import exp

from dbt_rca.diagnose.attribution.ranking import rank_segments
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.time_shifts import shifted_time
from dbt_rca.diagnose.judge import Ground
from dbt_rca.diagnose.why.suspects.batches import Batch, Batches, Series, batches_of, event_time
from dbt_rca.diagnose.why.suspects.suspect import Feed, Search, Suspect
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Evidence, Prevention, Row
from dbt_rca.domain.reading import Record
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import Expr, all_of, column, column_names, count_distinct, count_if, one_of
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.rows import Rows
from dbt_rca.sql.variants import without
from dbt_rca.trace.refs import batch_column
from dbt_rca.trace.tracer import Tracer

_TIMESTAMPS = (exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.TIMESTAMPTZ)
_HABIT = 3
"""Something that held in this many periods is due in the next."""
_BEYOND_CHANCE = 8
"""Where this many rows are due, none is no accident."""
_SHORT, _FAR_SHORT = 0.93, 0.6
_INSIDE = 0.95
_WHOLE = 0.88  # February is not cut short.
_MOST_SERIES = 3


def missing_rows(search: Search) -> Iterator[Suspect]:
    question = search.question
    if question.lag is None:
        return
    lacks = [_Lack(search.tracer, feed, question.is_like_for_like) for feed in search.feeds]
    each = [(lack, batches_of(search.tracer, lack.feed, question.lag)) for lack in lacks]
    # Where several sources lack a day, the largest is named and the others are its rivals.
    each.sort(key=lambda pair: -sum(_rows(s.before) for s in pair[1].series) if pair[1] else 0)
    for lack, batches in each:
        yield from lack.suspects(batches)
    is_a_total = not question.gauge.measure.fraction.bottom
    if is_a_total and not (question.is_like_for_like or question.sides.may_overlap):
        for lack in lacks:
            lack.require_a_whole_period()


@dataclass(frozen=True)
class _Lack:
    tracer: Tracer
    feed: Feed
    is_like_for_like: bool

    @property
    def periods(self) -> int:
        return self.feed.compared.periods

    def suspects(self, batches: Batches | None) -> list[Suspect]:
        found = list(self._in_batches(batches)) if batches else []
        # A joined table lacks rows whenever the rows that ask for it do.
        if self.feed.is_joined or not self.is_like_for_like:
            return found
        now, usual = self._counts(batches)
        if now >= usual * _SHORT or any(not one.found.rivals for one in found):
            return found
        return (
            [whole] if (whole := self._all_at_once(now, usual)) else found or self._in_a_segment()
        )

    def require_a_whole_period(self) -> None:
        """A month that has only begun is no real change."""
        feed = self.feed
        time = event_time(self.tracer, feed, list(exp.DataType.TEMPORAL_TYPES))
        if time is None or feed.is_joined:
            return
        days = {"n": count_distinct(exp.cast(column(time), "date"))}
        answer = self.tracer.counts(now=feed.now.select(days), before=feed.before.select(days))
        if answer["now"] < (usual := answer["before"] / self.periods) * _WHOLE:
            held = f"{feed.table.label} has {counted(answer['now'], 'day')} of the period"
            raise Untraceable(f"{held}, and about {usual:.0f} of each earlier one")

    def _in_batches(self, batches: Batches) -> Iterator[Suspect]:
        regular = [one for one in batches.series if len(one.before) >= self.periods]
        regular.sort(key=lambda one: _rows(one.now) - _rows(one.before) / self.periods)
        absent = {id(one): self._absent(one, batches.series) for one in regular}
        if gone := [batch for some in absent.values() for batch in some]:
            yield self._never_came(batches, gone)
        for series in [one for one in regular if one.now and not absent[id(one)]][:_MOST_SERIES]:
            yield from self._misdated(batches, series) or self._short(batches, series)

    def _all_at_once(self, now: float, usual: float) -> Suspect | None:
        """Whatever the batches: no row at all, or none for some hours."""
        label = self.feed.table.label
        if not now and usual >= _BEYOND_CHANCE:
            why = f"{label} has no row for it, where about {usual:,.0f} are usual"
            return self._suspect(exp.true(), Trail().saying(why), is_sure=True)
        return self._cut_off(exp.true(), label, usual - now)

    def _in_a_segment(self) -> list[Suspect]:
        ranking = rank_segments(self.tracer, self.feed.compared)
        if ranking is None or ranking.cell.now.rows:
            return []
        due = ranking.cell.before.rows / self.periods
        why = f"{self.feed.table.label} has no row with {ranking.words}, and usually {due:,.0f}"
        trail = Trail(evidence=ranking.told(Trail()).evidence)
        return [self._suspect(ranking.condition, trail.saying(why))]

    def _counts(self, batches: Batches | None) -> tuple[float, float]:
        if batches and all(record["batch"] is not None for record in batches.answer.records):
            records = batches.answer.records
        else:
            now, before = (count_if(rows.condition) for rows in (self.feed.now, self.feed.before))
            sides = {"rows_now": now, "rows_before": before}
            records = self.tracer.ask(self.feed.compared.both.select(sides)).records
        now_rows, earlier = (sum(int(r[n]) for r in records) for n in ("rows_now", "rows_before"))
        return now_rows, earlier / self.periods

    def _absent(self, series: Series, every: Sequence[Series]) -> list[Batch]:
        """The earlier batches that are most like those which did not come."""
        due, scale = len(series.before) / self.periods, 1.0
        if not self.is_like_for_like:
            days = {batch.first.date() for one in every for batch in one.before if batch.first}
            own = [batch.first.date() for one in every for batch in one.now if batch.first]
            if not (days and own):
                return []
            scale = ((max(own) - min(own)).days + 1) * self.periods / len(days)
        lacking = due * scale - len(series.now)
        if not math.isclose(lacking, round(lacking), abs_tol=1e-6) or round(lacking) < 1:
            return []
        size = (_rows(series.before) / self.periods * scale - _rows(series.now)) / lacking
        if size < min(batch.rows for batch in series.before) / 2:
            return []  # The rows came, in fewer batches.
        alike = sorted(series.before, key=lambda batch: abs(batch.rows - size))
        return alike[: round(lacking) * self.periods]

    def _never_came(self, batches: Batches, alike: Sequence[Batch]) -> Suspect:
        latest = sorted(alike, key=lambda batch: (str(batch.loaded), batch.name), reverse=True)
        lacking = counted(len(alike) // self.periods, "batch", "batches")
        why = (
            f"{self.feed.table.label} lacks {lacking} that each earlier period had,"
            f" of about {_rows(alike) / self.periods:,.0f} rows, like {self._named(latest[:1])}"
        )
        trail = Trail().showing(self._shown(batches)).saying(why)
        return self._suspect(batches.among(alike), trail, is_sure=True)

    def _misdated(self, batches: Batches, series: Series) -> list[Suspect]:
        tracer, table = self.tracer, self.feed.table
        astray = [batch for batch in series.now if batch.rows_now < batch.rows * _INSIDE]
        inside = sum(batch.rows_before for batch in series.before) / _rows(series.before)
        if self.feed.is_joined or not astray or inside < (1 + _INSIDE) / 2:
            return []
        rows, timed = Rows(table, batches.among(astray)), column_names(self.feed.now.condition)
        if shift := shifted_time(
            tracer, rows, batches.among(series.before), timed, spans_days=True
        ):
            return [Suspect(shift.finding(tracer, Trail()))]
        lost = sum(batch.rows - batch.rows_now for batch in astray)
        why = (
            f"{self._named(astray)} came, but {listed(timed)} puts {counted(lost, 'row')} elsewhere"
        )
        trail = Trail().showing(self._shown(batches)).saying(why)
        evened = self._suspect(batches.among([*series.now, *series.before]), trail)
        found = replace(
            evened.found,
            cause=Cause.BAD_VALUE_IN_SOURCE,
            origin=tracer.origin(table, column=next(iter(timed), None)),
            rows=rows,
            columns=tuple(timed),
            ground=None,
            rivals=(),
            next_step=f"Ask the sender of {table.label} what changed in {listed(timed)}.",
        )
        return [replace(evened, found=found)]

    def _short(self, batches: Batches, series: Series) -> list[Suspect]:
        """A batch that is small all through the day counts only if the others are not."""
        usual = fmean(batch.rows for batch in series.before) * len(series.now)
        now, own = _rows(series.now), batches.among([*series.now, *series.before])
        if now >= usual * _SHORT or usual - now < _BEYOND_CHANCE:
            return []
        if cut := self._cut_off(own, self._named(series.now), usual - now):
            return [cut]
        others = [one for one in batches.series if one is not series and one.now and one.before]
        theirs = sum(fmean(batch.rows for batch in one.before) * len(one.now) for one in others)
        level = min(sum(_rows(one.now) for one in others) / theirs, 1) if theirs else 0
        if now >= usual * level * _FAR_SHORT or usual - now < 4 * math.sqrt(usual):
            return []
        why = (
            f"{self._named(series.now)} has {counted(now, 'row')}, where about {usual:,.0f} are"
            f" usual, and the other batches of {self.feed.table.label} are not that short"
        )
        return [self._suspect(own, Trail().showing(self._shown(batches)).saying(why))]

    def _cut_off(self, own: Expr, name: str, lacking: float) -> Suspect | None:
        """The rows lack for some hours of the day, and are as usual in the others."""
        tracer, feed = self.tracer, self.feed
        if (time := event_time(tracer, feed, _TIMESTAMPS)) is None:
            return None
        hour = exp.Extract(this=exp.var("HOUR"), expression=column(time))
        sides = {"judged": count_if(feed.now.condition), "earlier": count_if(feed.before.condition)}
        query = feed.compared.both.where(own).select({"hour": hour, **sides}).group_by(hour)
        answer = tracer.ask(query.order_by(column("hour")))
        empty = [r for r in answer.records if not r["judged"] and r["hour"] is not None]
        due = sum(record["earlier"] for record in empty) / self.periods
        if due < max(_BEYOND_CHANCE, lacking / 2) or not _are_adjacent(answer.records, empty):
            return None
        hours = [int(record["hour"]) for record in empty]
        why = (
            f"{name} has no row in {counted(len(hours), 'hour')} of the day,"
            f" which usually bring about {due:,.0f}"
        )
        trail = Trail().showing(answer.evidence(f"Rows of {name} by the hour of {time}"))
        return self._suspect(all_of(own, one_of(hour, map(exp.convert, hours))), trail.saying(why))

    def _suspect(self, alike: Expr, trail: Trail, *, is_sure: bool = False) -> Suspect:
        tracer, table = self.tracer, self.feed.table
        timed = [] if self.feed.is_joined else column_names(self.feed.now.condition)
        arguments = {"timestamp_column": timed[0]} if len(timed) == 1 else {}
        found = Candidate(
            cause=Cause.MISSING_DATA,
            category=Category.DATA,
            origin=tracer.origin(table),
            trail=trail,
            cure={table: without(tracer.graph, Rows(table, alike))},
            cure_claim="with such rows left out on both sides",
            ground=Ground.COUNTS,
            prevention=Prevention(node=table.node, test="dbt_rca.row_count", arguments=arguments)
            if table.node
            else None,
            next_step=f"Check the job that loads {table.label}, and ask its sender for the rest.",
        )
        if not (is_sure and self.periods >= _HABIT):
            found = found.or_else(
                "Or nothing is lost, and there was that much less to send.",
                f"Does the system behind {table.label} hold more rows for that time?",
            )
        return Suspect(found, evens=True)

    def _named(self, batches: Sequence[Batch]) -> str:
        table = self.feed.table
        is_private = self.tracer.privacy.is_private(table, batch_column(self.tracer, table) or "")
        return "a batch" if is_private else listed([batch.name for batch in batches], 3)

    def _shown(self, batches: Batches) -> Evidence:
        shown: list[Row] = [
            {
                "like": self._named((*one.now, *one.before)[:1]),
                "batches": len(one.now),
                "usual_batches": round(len(one.before) / self.periods, 1),
                "rows": _rows(one.now),
                "usual_rows": round(_rows(one.before) / self.periods),
            }
            for one in batches.series
            if one.now or one.before
        ]
        return batches.answer.evidence(f"The batches of {self.feed.table.label}", shown[:20])


def _rows(batches: Sequence[Batch]) -> int:
    return sum(batch.rows for batch in batches)


def _are_adjacent(hours: Sequence[Record], empty: Sequence[Record]) -> bool:
    """Few rows leave hours empty here and there. A cut leaves most of them in one run."""
    runs = (len(list(run)) for is_empty, run in groupby(hours, empty.__contains__) if is_empty)
    return max(runs) * 3 >= len(empty) * 2
