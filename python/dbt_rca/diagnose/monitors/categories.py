"""Categories that appeared, vanished or changed their share."""

from dataclasses import replace
from statistics import median

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.distortions import corrected
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.diagnose.monitors.counts import wrong_volume
from dbt_rca.diagnose.monitors.periods import Periods
from dbt_rca.domain.causes import Cause
from dbt_rca.sql.build import Expr, as_text, column, count, count_if
from dbt_rca.sql.rows import Rows

_MOST_CATEGORIES = 4


def changed_categories(alarm: Alarm, name: str, periods: Periods) -> list[Candidate]:
    """Shares add up to one, so a change in one category shows in the others too."""
    new = alarm.having("rca_reason", "new_category")
    part = new or _furthest_from_usual(alarm, name, periods)
    rows = _rows_of(part, name)
    findings = _newcomers(alarm, part, name, periods) if new else _resized(part, rows, periods)
    shares = exp.cast(count_if(_is_in(part, name)), "double") / count()
    metric = periods.chart(
        alarm.tracer, part.failing_rows(), f"share of those values of {name}", shares
    )
    return [replace(found, metric=metric) for found in findings]


def _newcomers(alarm: Alarm, new: Alarm, name: str, periods: Periods) -> list[Candidate]:
    tracer = alarm.tracer
    rows = _rows_of(new, name).where(periods.judged)
    findings = new.bad_values(rows, name, Cause.BAD_VALUE_IN_SOURCE)
    gone = alarm.having("rca_reason", "missing_category")
    if not gone or len(findings) != 1 or len(gone.by("rca_category")) != 1:
        return findings
    found, old = findings[0], gone["rca_category"]
    if found.cause is not Cause.BAD_VALUE_IN_SOURCE or not (found.rows and found.origin.column):
        return findings
    if tracer.privacy.is_private(alarm.table, name):
        return findings
    renamed = corrected(tracer, found.rows, found.origin.column, exp.Literal.string(old))
    return [
        replace(
            found,
            trail=found.trail.saying(f"it seems to be a new spelling of {old!r}, which is gone"),
            cure={found.rows.relation: renamed},
            second_cure={},
            cure_claim="with the earlier spelling in those rows",
        )
    ]


def _resized(alarm: Alarm, rows: Rows, periods: Periods) -> list[Candidate]:
    observed, usual = _counts(alarm, rows, periods)
    if observed == usual:
        return [alarm.stuck("that value has as many rows as usual, and the others changed")]
    return wrong_volume(alarm, rows, periods, observed, usual)[0].follow()


def _furthest_from_usual(alarm: Alarm, name: str, periods: Periods) -> Alarm:
    def distance(part: Alarm) -> float:
        observed, usual = _counts(part, _rows_of(part, name), periods)
        return abs(observed - usual)

    by_change = sorted(alarm.by("rca_category"), key=lambda part: -abs(part.total("rca_change")))
    return max(by_change[:_MOST_CATEGORIES], key=distance)


def _counts(alarm: Alarm, rows: Rows, periods: Periods) -> tuple[float, float]:
    counts = periods.series(alarm.tracer, rows, count())[1]
    earlier = [age for age in counts if age]
    usual = [counts[age] for age in [a for a in earlier if a % periods.season == 0] or earlier]
    return counts.get(0, 0), median(usual or [0])


def _rows_of(alarm: Alarm, name: str) -> Rows:
    return alarm.failing_rows().where(_is_in(alarm, name))


def _is_in(alarm: Alarm, name: str) -> Expr:
    return alarm.matching({"rca_category": as_text(column(name))})
