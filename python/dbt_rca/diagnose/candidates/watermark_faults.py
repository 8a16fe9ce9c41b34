"""Why a watermark passed over rows. The first rule that fits is the answer."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.candidates.watermarks import Watermark
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted, lasting
from dbt_rca.sql.build import Expr, among, column, column_names, greatest, least
from dbt_rca.sql.columns import copies
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Answer, Tracer
from dbt_rca.trace.values import as_utc

_CHANGE_TIMES = ("updated", "modified", "changed")


@dataclass
class Skipped:
    tracer: Tracer
    table: Stored
    watermark: Watermark
    rows: Rows
    """The skipped rows, in the table that the model reads."""
    name: str
    """The column there that the watermark is compared with."""
    own: str | None
    """The model's column that the watermark is taken from."""
    are_updates: bool

    @cached_property
    def loaded(self) -> Expr | None:
        return loading_of(self.tracer, self.rows.relation).time

    @cached_property
    def facts(self) -> Answer:
        source, value = Rows(self.rows.relation), column(self.name)
        held = Rows(self.table) if self.own else source
        mark = column(self.own or self.name)
        queries = {
            "skipped_rows": self.rows.count(),
            "oldest_skipped": self.rows.select({"t": least(value)}),
            "watermark": held.select({"t": greatest(mark)}),
            "with_a_value_that_the_model_holds": self.rows.where(
                among([value], held.select({"t": mark}))
            ).count(),
        }
        if self.loaded:
            arrival = exp.Subquery(this=self.rows.select({"t": least(self.loaded)}))
            earlier = source.where(self.loaded < arrival)
            queries["watermark_when_they_arrived"] = earlier.select({"t": greatest(value)})
            queries["last_loaded"] = source.select({"t": greatest(self.loaded)})
        return self.tracer.counts(**queries)

    @property
    def watermark_then(self) -> Any:
        return self.facts["watermark_when_they_arrived" if self.loaded else "watermark"]

    def behind(self, watermark: Any) -> timedelta | None:
        """How far the oldest of them is behind it, if they are times."""
        first, last = as_utc(self.facts["oldest_skipped"]), as_utc(watermark)
        return last - first if first and last and last > first else None

    @property
    def lead(self) -> int:
        """Whether, by their load time, they came behind (-1), at (0) or ahead of (1) the watermark.

        Rows that were ahead and still skipped became visible later than their load time says.
        """
        oldest, then = self.facts["oldest_skipped"], self.watermark_then
        return -1 if then is None else _is_after(oldest, then) - _is_after(then, oldest)

    @property
    def arrival_column(self) -> str | None:
        """The load time, unless that is what the watermark is on."""
        return (
            next((n for n in column_names(self.loaded) if n != self.name), None)
            if self.loaded
            else None
        )

    @property
    def changed_in_place(self) -> bool:
        unmoved = self.facts["with_a_value_that_the_model_holds"] == self.facts["skipped_rows"]
        return self.are_updates and bool(unmoved)


def watermark_fault(skipped: Skipped, late: Candidate) -> Candidate | None:
    """`late` is the answer if nothing is wrong but the time that the rows came."""
    tracer, facts, model = skipped.tracer, skipped.facts, skipped.table.label
    oldest, mark = facts["oldest_skipped"], facts["watermark"]
    if mark is None or oldest is None or _is_after(oldest, mark, days=skipped.watermark.skips):
        return None
    private = tracer.privacy.is_private(skipped.rows.relation, skipped.name)
    claim = f"The skipped rows' {skipped.name} against the watermark of {model}"
    home = next(iter(homes_of(tracer, skipped.rows, [skipped.name])), skipped.rows)
    how_many = counted(facts["skipped_rows"], "update" if skipped.are_updates else "row")
    trail = late.trail.showing(facts.evidence(claim, [] if private else None))
    late = replace(
        late, trail=trail.saying(f"{model} skipped {how_many}{from_batches(tracer, home)}")
    )
    for rule in (_in_the_future, _two_columns, _does_not_move):
        if found := rule(skipped, late):
            return found
    if skipped.changed_in_place:
        return None
    return _gap(skipped, late) or _on_event_time(skipped, late) or _late(skipped, late)


def _in_the_future(skipped: Skipped, late: Candidate) -> Candidate | None:
    tracer, table, own = skipped.tracer, skipped.table, skipped.own
    last_load = as_utc(skipped.facts["last_loaded"]) if skipped.arrival_column else None
    horizon = (last_load or _before_a_leap(skipped) or datetime.now(UTC)) + timedelta(days=1)
    mark = as_utc(skipped.facts["watermark"])
    if own is None or mark is None or mark <= horizon:
        return None
    future = Rows(
        table,
        column(own) > exp.cast(exp.Literal.string(f"{horizon:%Y-%m-%d %H:%M:%S}"), "timestamp"),
    )
    home = next(filter(tracer.count, homes_of(tracer, future, [own])), None)
    names = dict(copies((table, own), tracer.models.definition))
    came_from = f"{home.relation.label}{from_batches(tracer, home)}" if home else "an earlier run"
    return replace(
        late,
        cause=Cause.FUTURE_WATERMARK,
        category=Category.DATA if home else Category.LOGIC,
        origin=tracer.origin(home.relation, column=names.get(home.relation))
        if home
        else late.origin,
        trail=late.trail.saying(
            f"its watermark is in the future, through a {own} from {came_from}"
        ),
        rows=home,
        columns=(),
        next_step=(
            f"Correct the future {own} at its source,"
            f" and cap the watermark of {table.label} at the present."
        ),
    )


def _before_a_leap(skipped: Skipped) -> datetime | None:
    """The newest skipped time, if the model's times leap from there by more than all their past."""
    if skipped.own is None or skipped.behind(skipped.facts["watermark"]) is None:
        return None
    newest, own = skipped.rows.select({"t": greatest(column(skipped.name))}), column(skipped.own)
    answer = skipped.tracer.counts(
        first=Rows(skipped.table).select({"t": least(own)}),
        newest=newest,
        following=Rows(skipped.table, own > exp.Subquery(this=newest)).select({"t": least(own)}),
    )
    first, last, following = map(as_utc, answer.records[0].values())
    if not (first and last and following):
        return None
    return last if following - last > last - first > timedelta(days=1) else None


def _two_columns(skipped: Skipped, late: Candidate) -> Candidate | None:
    own, compared = skipped.own, (skipped.rows.relation, skipped.name)
    if own is None or compared in copies((skipped.table, own), skipped.tracer.models.definition):
        return None
    why = f"its watermark compares {skipped.name} with the greatest {own}, which is another column"
    found = _in_the_code(
        late, Cause.WRONG_WATERMARK_COLUMN, why, "Use one column on both sides of the watermark."
    )
    return replace(found, rows_are_unusual=False)


def _does_not_move(skipped: Skipped, late: Candidate) -> Candidate | None:
    times = [
        c for c in skipped.rows.relation.columns if any(word in c.lower() for word in _CHANGE_TIMES)
    ]
    if not skipped.changed_in_place or not times or skipped.name in times:
        return None
    newest = {"changed": greatest(column(times[0])), "compared": greatest(column(skipped.name))}
    answer = skipped.tracer.ask(skipped.rows.select(newest))
    changed, compared = as_utc(answer["changed"]), as_utc(answer["compared"])
    if answer["changed"] is None or (changed and compared and changed <= compared):
        return None  # That column did not move either.
    why = f"its watermark is on {skipped.name}, which does not move when a row changes"
    return _in_the_code(
        late, Cause.WRONG_WATERMARK_COLUMN, why, f"Put the watermark on {times[0]}."
    )


def _gap(skipped: Skipped, late: Candidate) -> Candidate | None:
    watermark = skipped.watermark
    if not (watermark.skips or (skipped.lead == 0 and not watermark.rereads)):
        return None
    why = (
        f"its watermark leaves out rows at the boundary: {skipped.tracer.show(watermark.predicate)}"
    )
    return _in_the_code(
        late,
        Cause.WATERMARK_GAP,
        why,
        "Let the watermark include its boundary, and merge on a unique_key.",
    )


def _on_event_time(skipped: Skipped, late: Candidate) -> Candidate | None:
    if skipped.arrival_column is None or skipped.watermark.rereads or skipped.lead > 0:
        return None
    why = f"they arrived late, and its watermark is on {skipped.name}, not on the time of arrival"
    fix = f"Put the watermark on {skipped.arrival_column}.{_lookback(skipped)}"
    return _in_the_code(late, Cause.WRONG_WATERMARK_COLUMN, why, fix)


def _late(skipped: Skipped, late: Candidate) -> Candidate:
    behind = skipped.behind(skipped.watermark_then)
    lag = f", by up to {lasting(behind)}" if behind else ""
    why = f"they arrived late: their {skipped.name} was already behind its watermark{lag}"
    return replace(
        late, trail=late.trail.saying(why), next_step=late.next_step + _lookback(skipped)
    )


def _lookback(skipped: Skipped) -> str:
    lag = skipped.behind(skipped.facts["watermark"])
    return f" A lookback of more than {lasting(lag)} would reach these rows." if lag else ""


def _in_the_code(late: Candidate, cause: Cause, why: str, fix: str) -> Candidate:
    return replace(
        late,
        cause=cause,
        trail=late.trail.saying(why),
        next_step=f"{fix} Then dbt-rca resume backfills the model.",
    )


def _is_after(value: Any, mark: Any, days: int = 0) -> bool:
    first, second = as_utc(value), as_utc(mark)
    return first > second + timedelta(days=days) if first and second else bool(value > mark)
