"""A source's batches on each side, in series: those that one sender delivers again and again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlglot import exp

from dbt_rca.diagnose.attribution.columns import of_type, types_of
from dbt_rca.diagnose.why.suspects.suspect import Feed
from dbt_rca.domain.reading import Record
from dbt_rca.sql.build import (
    Expr,
    as_text,
    choice,
    column,
    column_names,
    count,
    descending,
    greatest,
    holds,
    least,
    one_of,
    select,
    total,
)
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import batch_column, bookkeeping, loading_of
from dbt_rca.trace.tracer import Answer, Tracer
from dbt_rca.trace.values import as_utc

_MOST_BATCHES = 3000
_FEWEST_ROWS = 3
_ONE_NIGHT = timedelta(hours=12)
# What differs within a series: a date, else any number, else the whole name.
_VARYING = (r"\d{4}([-_/]?)\d\d\1\d\d([T_ -]?\d\d([-:]?\d\d){1,2})?", r"\d+", r".+")


@dataclass(frozen=True)
class Batch:
    name: str
    rows: int
    rows_now: int
    rows_before: int
    loaded: datetime | None
    first: datetime | None
    """The time of its first row."""

    @property
    def is_now(self) -> bool:
        return self.rows_now * 2 > self.rows

    @property
    def is_before(self) -> bool:
        return self.rows_before * 2 > self.rows


@dataclass(frozen=True)
class Series:
    now: Sequence[Batch]
    """With those that came when they were due, wherever their rows lie."""
    before: Sequence[Batch]


@dataclass(frozen=True)
class Batches:
    label: Expr
    series: Sequence[Series]
    answer: Answer

    def among(self, batches: Sequence[Batch]) -> Expr:
        names = [exp.convert(batch.name) for batch in batches]
        return one_of(self.label, names) if names else exp.false()


def event_time(tracer: Tracer, feed: Feed, kinds: Sequence[exp.DType]) -> str | None:
    """The time that the question picks rows by, or else any that is the row's own."""
    loads, asked = bookkeeping(tracer, feed.table), column_names(feed.now.condition)
    times = [name for name in of_type(types_of(tracer, feed.table), kinds) if name not in loads]
    return min(times, key=lambda name: name not in asked, default=None)


def batches_of(tracer: Tracer, feed: Feed, lag: timedelta) -> Batches | None:
    """None where the source names no batches, or they are too small or too many to go by."""
    loading = loading_of(tracer, feed.table)
    name = batch_column(tracer, feed.table)
    if (label := column(name) if name else loading.time) is None:
        return None
    time = event_time(tracer, feed, list(exp.DataType.TEMPORAL_TYPES))
    measures = {
        "n": count(),
        "rows_now": total(choice([(holds(feed.scope.now), 1)], 0)),
        "rows_before": total(choice([(holds(feed.before.condition), 1)], 0)),
        "loaded": greatest(loading.time) if loading.time else exp.cast(exp.null(), "date"),
        "first": least(column(time)) if time else exp.cast(exp.null(), "date"),
    }
    grouped = Rows(feed.table).select({"batch": label, **measures}).group_by(label)
    outputs = {"batch": as_text(column("batch")), **{name: column(name) for name in measures}}
    is_reached = (column("rows_now") + column("rows_before")) > 0
    order = map(descending, (choice([(is_reached, 1)], 0), column("loaded")))
    query = select(outputs, grouped).order_by(*order).limit(_MOST_BATCHES)
    answer = tracer.ask(query, _MOST_BATCHES)
    batches = [_batch(record) for record in answer.records if record["batch"] is not None]
    before = [batch for batch in batches if batch.is_before]
    is_cut_off = len(batches) == _MOST_BATCHES and batches[-1].rows_now + batches[-1].rows_before
    if not before or is_cut_off or sum(one.rows for one in before) < _FEWEST_ROWS * len(before):
        return None
    return Batches(as_text(label), _in_series(batches, feed.compared.periods, lag), answer)


def _batch(record: Record) -> Batch:
    rows, now, before = (int(record[name]) for name in ("n", "rows_now", "rows_before"))
    loaded, first = as_utc(record["loaded"]), as_utc(record["first"])
    return Batch(record["batch"], rows, now, before, loaded, first)


def _in_series(batches: Sequence[Batch], periods: int, lag: timedelta) -> list[Series]:
    for varying in _VARYING:
        groups: dict[str, list[Batch]] = {}
        for batch in batches:
            groups.setdefault(re.sub(varying, "*", batch.name), []).append(batch)
        series = [_series(group, lag) for group in groups.values()]
        recurring = (one for one in series if one.now and len(one.before) >= periods)
        if sum(len(one.before) for one in recurring) * 5 >= sum(b.is_before for b in batches):
            break
    return series


def _series(batches: Sequence[Batch], lag: timedelta) -> Series:
    before = [batch for batch in batches if batch.is_before]
    loads = [batch.loaded for batch in before if batch.loaded]
    due = [time + lag for time in loads if time + lag > max(loads) + _ONE_NIGHT]

    def was_due(batch: Batch) -> bool:
        loaded = None if batch.is_before else batch.loaded
        return bool(loaded and any(abs(loaded - time) < _ONE_NIGHT for time in due))

    return Series([batch for batch in batches if batch.is_now or was_due(batch)], before)
