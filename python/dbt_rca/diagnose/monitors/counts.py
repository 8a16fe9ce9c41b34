"""The tests `row_count` and `freshness`: rows that should be in a period, and are not."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from statistics import median

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.diagnose.monitors.lateness import SKEW, future_rows, late_rows
from dbt_rca.diagnose.monitors.periods import Band, Periods, with_zeros
from dbt_rca.diagnose.monitors.unjudged import no_rows, nothing_since, unusable
from dbt_rca.diagnose.monitors.volume import Volume
from dbt_rca.domain.causes import Cause
from dbt_rca.sql.build import count
from dbt_rca.sql.rows import Rows


def explain_row_count(alarm: Alarm) -> list[Candidate]:
    parts = (alarm.having("rca_reason", "empty", "low"), alarm.having("rca_reason", "high"))
    return [found for part in parts if part for found in _row_count(part)]


def explain_stopped(alarm: Alarm) -> list[Candidate]:
    """The reason `empty` of a test that counts no rows itself."""
    time = alarm.time_column() if alarm["rca_period_start"] else None
    return no_rows(alarm, _groups(alarm, has_any=False), time)


def explain_freshness(alarm: Alarm) -> list[Candidate]:
    rules = {
        "missing": _nothing_new,
        "late": late_rows,
        "future": future_rows,
        "no_load_time": _no_load_time,
    }
    return [found for part in alarm.by("rca_reason") for found in rules[part["rca_reason"]](part)]


def wrong_volume(
    alarm: Alarm, rows: Rows, periods: Periods, observed: float, expected: float
) -> tuple[Volume, dict[int, float]]:
    """The walk for some rows of the judged period, and their counts by age."""
    answer, counts = periods.series(alarm.tracer, rows, count())
    usual = periods.nearest(counts, expected)
    walk = Volume.of(
        alarm.tracer,
        rows,
        alarm.trail.showing(answer.evidence(f"Rows in each {periods.unit}")).forking(
            hints.NO_HISTORY, when=not usual
        ),
        judged=periods.judged,
        usual=periods.aged(usual),
        periods=len(usual),
        observed=observed,
        expected=expected,
        when=periods.when,
    )
    return walk, counts


def _row_count(alarm: Alarm) -> list[Candidate]:
    time = alarm.time_column(is_first_argument=True)
    periods = alarm.periods(time)
    observed, least = alarm.total("rca_rows"), alarm.total("rca_lower")
    expected = alarm.total("rca_expected")
    if alarm["rca_reason"] != "high":
        expected = max(expected, least)
    rows = _groups(alarm, has_any=alarm["rca_expected"] is not None or bool(observed))
    if periods is None:
        return Volume.of(
            alarm.tracer,
            rows,
            alarm.trail.forking(hints.NO_HISTORY),
            observed=observed,
            expected=expected,
        ).follow()
    walk, counts = wrong_volume(alarm, rows, periods, observed, expected)
    if not observed and not (counts and alarm.total("rca_expected")):
        return no_rows(alarm, rows, time)
    values = with_zeros(counts)
    band = least, alarm.total("rca_upper") or None
    metric = periods.metric(
        f"rows per {periods.unit}", values, lambda age: _seasonal(band, values, age, periods.season)
    )
    began = periods.clock.instant(periods.start)
    return [replace(found, metric=metric, began=found.began or began) for found in walk.follow()]


def _nothing_new(alarm: Alarm) -> list[Candidate]:
    clock, now = alarm.clock(alarm.named("timestamp_column")[0]), alarm["rca_now"]
    span = timedelta(seconds=float(alarm["rca_max_age_seconds"]))
    newest = max(filter(None, (record["rca_newest"] for record in alarm.records)), default=None)
    rows = _groups(alarm, has_any=newest is not None)
    return nothing_since(alarm, rows, clock, newest, now - span, now + SKEW)


def _no_load_time(alarm: Alarm) -> list[Candidate]:
    clock, now = alarm.clock(alarm.named("timestamp_column")[0]), alarm["rca_now"]
    span = timedelta(seconds=float(alarm["rca_max_age_seconds"]))
    rows = alarm.failing_rows().where(clock.between(now - span, now + SKEW))
    name = alarm.column(alarm.arguments.get("loaded_at_column") or alarm.node.loaded_at_field or "")
    return unusable(alarm, rows, name) or alarm.bad_values(rows, name, Cause.BAD_VALUE_IN_SOURCE)


def _groups(alarm: Alarm, *, has_any: bool) -> Rows:
    """A table without any rows fails once, with nulls for its groups."""
    is_named = any(alarm[name] is not None for name in alarm.keys)
    return alarm.failing_rows() if has_any or is_named else alarm.tested


def _seasonal(band: Band, counts: Mapping[int, float], age: int, season: int) -> Band:
    """The test gives a band for the judged period. Other weekdays get it in proportion."""
    judged, own = (
        median([n for other, n in counts.items() if other and other % season == turn] or [0])
        for turn in (0, age % season)
    )
    if not age or not judged:
        return (None, None) if age else band
    low, high = (end and end * own / judged for end in band)
    return low, high
