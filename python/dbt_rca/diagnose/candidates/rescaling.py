"""A batch whose numbers are in another unit or have the other sign, or whose clock is off."""

import math
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.distortions import Distortion
from dbt_rca.diagnose.candidates.time_shifts import shifted_time
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.reading import Record
from dbt_rca.sql.build import (
    Expr,
    any_of,
    column,
    count,
    count_distinct,
    count_if,
    fails,
    greatest,
    holds,
    least,
    select,
)
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Tracer

_FACTORS = (100, 1000, 1_000_000, 1_000_000_000)
# These lie near other factors or near ordinary growth, so only a close fit counts.
_CLOSE_FACTORS = (10, 60, 3600)
_FEWEST_ROWS = 3


def rescaled_batch(tracer: Tracer, found: Candidate, bad: Rows, *names: str) -> Candidate | None:
    """Widens a finding to the whole batch, if the rows that the test caught are only its tip."""
    table = bad.relation
    batch = [column(part) for part in loading_of(tracer, table).batch]
    if not isinstance(table, Stored) or not batch:
        return None
    whole = Rows(table, keyed(batch, bad.keys(tracer.graph, batch)))
    others = fails(whole.condition)
    rescaled = (rescaled_numbers(tracer, whole, others, name, fewest=2) for name in names)
    distortion = shifted_time(tracer, whole, others, names) or next(filter(None, rescaled), None)
    return distortion.finding(tracer, found.trail) if distortion else None


def rescaled_part(tracer: Tracer, trail: Trail, bad: Rows, *names: str) -> Candidate | None:
    """The bad rows alone, as from one device: converted, nearly all lie among the others."""
    for name in names if isinstance(bad.relation, Stored) else ():
        distortion = rescaled_numbers(tracer, bad, fails(bad.condition), name)
        if distortion is None or distortion.cause is not Cause.UNIT_CHANGE:
            continue
        usual = Rows(bad.relation, fails(bad.condition))
        low, high = (
            exp.Subquery(this=usual.select({"v": f(column(name))})) for f in (least, greatest)
        )
        fitting = count_if(distortion.undone.between(low, high))
        sizes = {"n": count(), "fitting": fitting, "values": count_distinct(column(name))}
        answer = tracer.ask(bad.select(sizes))
        if answer["fitting"] >= answer["n"] * 0.9 and answer["values"] > 1:
            words = distortion.words.replace("in every row", f"in {answer['n']:,} rows")
            return replace(distortion, words=words, doubt=hints.SIMPLY_WRONG).finding(tracer, trail)
    return None


def rescaled_numbers(
    tracer: Tracer, rows: Rows, usual: Expr, name: str, fewest: int = _FEWEST_ROWS
) -> Distortion | None:
    """Compares the rows with the usual ones of their table."""
    table = rows.relation
    kind = tracer.type_of(table, name) if isinstance(table, Stored) else None
    if kind is None or not kind.is_type(*exp.DataType.NUMERIC_TYPES):
        return None
    value, number = column("value"), exp.cast(column(name), "double")
    both = Rows(table, any_of(rows.condition, usual)).where(column(name).neq(0))
    flagged = both.select({"value": number, "is_suspect": holds(rows.condition)})
    # A mean of logarithms, since one huge value must not pass for a change of unit.
    size = exp.Ln(this=exp.Abs(this=value.copy()))
    measures = {
        "is_suspect": column("is_suspect"),
        "n": count(),
        "negative": count_if(value < 0),
        "mean_log": exp.Avg(this=size),
        "spread_log": exp.StddevPop(this=size.copy()),
    }
    answer = tracer.ask(select(measures, flagged).group_by(column("is_suspect")))
    sides = {bool(record["is_suspect"]): record for record in answer.records}
    if len(sides) < 2 or sides[True]["n"] < fewest:
        return None
    mine, theirs = sides[True], sides[False]
    undone: exp.Expr
    if abs(mine["negative"] / mine["n"] - theirs["negative"] / theirs["n"]) > 0.8:
        cause, words, undone = Cause.SIGN_FLIP, "has the opposite sign", -number
    elif factor := _factor(mine, theirs):
        cause, words = Cause.UNIT_CHANGE, f"is about {_times(factor)} its usual size"
        undone = number / exp.cast(exp.Literal.number(factor), "double")
    else:
        return None
    hidden = ("mean_log", "spread_log") if tracer.privacy.is_private(table, name) else ()
    shown = [{n: v for n, v in record.items() if n not in hidden} for record in answer.records]
    return Distortion(
        cause=cause,
        rows=rows,
        name=name,
        words=f"{words} in every row",
        undone=undone,
        evidence=answer.evidence(f"Sign and size of {name} in those rows, and usually", shown),
        doubt=hints.SIMPLY_WRONG if mine["n"] < _FEWEST_ROWS else None,
    )


def _factor(mine: Record, theirs: Record) -> float | None:
    """A new unit moves all values alike, so their relative spread stays."""
    shift = mine["mean_log"] - theirs["mean_log"]
    if not math.isfinite(shift) or mine["spread_log"] > theirs["spread_log"] + 1:
        return None
    error = theirs["spread_log"] / math.sqrt(mine["n"])
    allowed = dict.fromkeys(_FACTORS, min(0.35 + 3 * error, 1))
    allowed |= dict.fromkeys(_CLOSE_FACTORS if error < 0.1 else (), 0.1 + error)
    misfit = {factor: abs(abs(shift) - math.log(factor)) for factor in allowed}
    best = min((f for f in allowed if misfit[f] < allowed[f]), key=misfit.__getitem__, default=None)
    return best and (best if shift > 0 else 1 / best)


def _times(factor: float) -> str:
    return f"×{factor:,.0f}" if factor > 1 else f"1/{1 / factor:,.0f} of"
