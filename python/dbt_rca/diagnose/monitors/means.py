"""A column of numbers whose level moved."""

import math
from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.attribution.comparison import Comparison
from dbt_rca.diagnose.attribution.ranking import rank_segments
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.distortions import Distortion
from dbt_rca.diagnose.candidates.rescaling import rescaled_numbers
from dbt_rca.domain.causes import Cause
from dbt_rca.sql.build import Expr, any_of, column, count, when
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Answer, Tracer

_STANDARD_ERRORS = 4
# Beyond this many times the usual spread, a few extreme rows moved the mean, not all of them.
_WIDER = 4
_EXTREME = 6


@dataclass(frozen=True)
class _Spread:
    rows: int
    mean: float
    deviation: float


def moved_numbers(
    tracer: Tracer, compared: Comparison, name: str, trail: Trail
) -> Candidate | None:
    """Narrows the move down to a segment if it can, and names it if it has a name."""
    if not has_moved(tracer, compared, name):
        return None
    if ranking := rank_segments(tracer, compared, column(name), [name]):
        trail, segment = ranking.told(trail), ranking.condition
        own = replace(compared, usual=compared.before.where(segment).condition)
        # A segment has its own usual level, unless it is new, as a file is.
        compared = own if tracer.count(own.before) else compared
        compared = replace(compared, judged=compared.judged.where(segment))
    rescaled = rescaled_numbers(tracer, compared.judged, compared.usual, name)
    distortion = rescaled or _shifted(tracer, compared, name)
    return distortion.finding(tracer, trail) if distortion else None


def has_moved(
    tracer: Tracer, compared: Comparison, name: str, like: Relation | None = None
) -> bool:
    """By more than chance explains. `like` is the table that has the column's type."""
    table = like or compared.judged.relation
    kind = tracer.type_of(table, name) if isinstance(table, Stored) else None
    if kind is None or not kind.is_type(*exp.DataType.NUMERIC_TYPES):
        return False
    now, usual, _ = _spreads(tracer, compared, name)
    if not (now.rows and usual.rows):
        return False
    error = usual.deviation * math.sqrt(1 / now.rows + 1 / usual.rows)
    if abs(now.mean - usual.mean) > _STANDARD_ERRORS * error + 1e-9 * abs(usual.mean):
        return True
    # With a long tail the mean says little, and the typical size still does.
    return like is None and bool(rescaled_numbers(tracer, compared.judged, compared.usual, name))


def _shifted(tracer: Tracer, compared: Comparison, name: str) -> Distortion | None:
    now, usual, answer = _spreads(tracer, compared, name)
    if not (now.rows and usual.rows):
        return None
    private = tracer.privacy.is_private(compared.judged.relation, name)
    value, mean = exp.cast(column(name), "double"), _number(usual.mean)
    figures = "" if private else f": its mean is {now.mean:,.4g}, and usually {usual.mean:,.4g}"
    scale = _number(usual.deviation / now.deviation if now.deviation else 0)
    whole = Distortion(
        cause=Cause.DISTRIBUTION_SHIFT,
        rows=compared.judged,
        name=name,
        words=f"is {'higher' if now.mean > usual.mean else 'lower'} than usual{figures}",
        undone=(value - _number(now.mean)) * scale + mean,
        evidence=answer.evidence(f"{name} in those rows, and usually", [] if private else None),
    )
    if now.deviation <= _WIDER * usual.deviation:
        return whole
    extreme = compared.judged.where(
        exp.Abs(this=value - mean) > _number(_EXTREME * usual.deviation)
    )
    if not 0 < (rows := tracer.count(extreme)) <= now.rows / 2:
        return whole
    words = f"is far outside its usual range in {rows:,} of {now.rows:,} rows"
    return replace(whole, cause=Cause.BAD_VALUE_IN_SOURCE, rows=extreme, words=words, undone=mean)


def _spreads(tracer: Tracer, compared: Comparison, name: str) -> tuple[_Spread, _Spread, Answer]:
    sides = {"judged": compared.judged.condition, "usual": compared.usual}
    measures: dict[str, Expr] = {}
    for side, condition in sides.items():
        value = when(condition, exp.cast(column(name), "double"))
        measures[f"{side}_rows"] = count(value)
        measures[f"{side}_mean"] = exp.Avg(this=value)
        measures[f"{side}_deviation"] = exp.StddevPop(this=value.copy())
    answer = tracer.ask(Rows(compared.judged.relation, any_of(*sides.values())).select(measures))
    now, usual = (
        _Spread(*(answer[f"{side}_{part}"] or 0 for part in ("rows", "mean", "deviation")))
        for side in sides
    )
    return now, usual, answer


def _number(value: float) -> Expr:
    return exp.cast(exp.Literal.string(repr(float(value))), "double")
