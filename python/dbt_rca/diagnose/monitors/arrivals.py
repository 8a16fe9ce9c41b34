"""A source that received too few or too many rows."""

import math
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.attribution.ranking import rank_segments
from dbt_rca.diagnose.candidates.bad_input import arrived_bad
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.duplicates import Duplicates
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.judge import Ground
from dbt_rca.diagnose.monitors.headcount import Headcount
from dbt_rca.diagnose.monitors.staleness import last_delivery
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Prevention
from dbt_rca.domain.wording import clipped, counted, listed
from dbt_rca.sql.build import (
    any_of,
    column,
    column_names,
    count_if,
    fails,
    greatest,
    is_null,
    least,
)
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows, repeated
from dbt_rca.sql.variants import without
from dbt_rca.trace.refs import bookkeeping, declared_keys, is_own_key, loading_of, row_identity


def unusual_arrivals(walk: Headcount, source: Stored) -> list[Candidate]:
    """Rows may also be there under other values, without a time, or twice."""
    other = _relabelled(walk, source) or (_misdated if walk.gap < 0 else _resent)(walk, source)
    if other:
        return other
    tracer, timed = walk.tracer, column_names(walk.judged)
    why = f"{source.label} has {counted(round(walk.observed), 'row')}{_scope(walk)} {walk.when}"
    usual = f", where about {round(walk.expected):,} are usual" if walk.has_history else ""
    trail = walk.trail.saying(why + usual)
    ranking = rank_segments(tracer, walk.compared) if walk.observed and walk.has_history else None
    trail = ranking.told(trail) if ranking else trail
    found = Candidate(
        cause=Cause.MISSING_DATA,
        category=Category.DATA,
        origin=tracer.origin(source),
        trail=trail,
        # No replay can bring back rows, so it is the counts at each step that show it.
        ground=Ground.COUNTS if walk.has_history else None,
        prevention=Prevention(
            node=source.node,
            test="dbt_rca.row_count",
            arguments={"timestamp_column": timed[0]} if len(timed) == 1 else {},
        )
        if source.node
        else None,
        next_step=f"Check the job that loads {source.label}, and ask its sender for the rest.",
    )
    if walk.gap < 0:
        has_stopped = not walk.observed and walk.scope == exp.true()
        return [
            replace(found, trail=last_delivery(tracer, source, trail)[0]) if has_stopped else found
        ]
    found = replace(
        found,
        cause=Cause.VOLUME_SPIKE,
        next_step=(
            f"Ask the sender of {source.label} whether the extra rows are real."
            " If they are, add the date to the test's exclude_dates."
        ),
    )
    if ranking is None or ranking.cell.before.rows / walk.periods > ranking.cell.now.rows / 5:
        return [found]  # The extra rows cannot be told from the ordinary ones.
    extra = walk.rows.where(ranking.condition)
    return [
        replace(
            found,
            trail=trail.saying(f"those rows are new{from_batches(tracer, extra)}"),
            rows=extra,
            cure={source: without(tracer.graph, extra)},
            cure_claim="without that segment",
        )
    ]


def _scope(walk: Headcount) -> str:
    if walk.scope == exp.true():
        return ""
    is_written_out = not walk.scope.find(exp.Query)
    return (
        f" with {clipped(walk.tracer.show(walk.scope), 120)}"
        if is_written_out
        else " of those groups"
    )


def _relabelled(walk: Headcount, source: Stored) -> list[Candidate]:
    """The rows outside the scope changed by as much, the other way."""
    names = column_names(walk.scope)
    if not names or not walk.has_history:
        return []
    measures = {"judged_period": count_if(walk.judged), "usual_periods": count_if(walk.usual)}
    answer = walk.tracer.ask(Rows(source, fails(walk.scope)).select(measures))
    expected = answer["usual_periods"] / walk.periods
    change = answer["judged_period"] - expected
    if not 0.5 <= -change / walk.gap <= 2 or abs(change) < 2 * math.sqrt(expected):
        return []
    why = (
        f"{source.label} has about as many rows as usual {walk.when},"
        f" but some {round(abs(walk.gap)):,} of them have other values of {listed(names)}"
    )
    shown = answer.evidence(f"The other rows of {source.label}, then and usually")
    return [
        Candidate(
            cause=Cause.DISTRIBUTION_SHIFT,
            category=Category.DATA,
            origin=walk.tracer.origin(source, column=names[0] if len(names) == 1 else None),
            trail=walk.trail.showing(shown).saying(why),
            next_step=f"Ask the sender of {source.label} what changed in {listed(names)}.",
        )
    ]


def _misdated(walk: Headcount, source: Stored) -> list[Candidate]:
    """New rows without a time, or with one that is far off, fall into no period."""
    tracer, timed = walk.tracer, column_names(walk.judged)
    if len(timed) != 1:
        return []
    time, loaded = column(timed[0]), loading_of(tracer, source).time
    kind, before, new = (
        tracer.type_of(source, timed[0]),
        walk.compared.before,
        Rows(source, walk.scope),
    )
    ways = {Cause.NULL_IN_SOURCE: is_null(time)}
    if loaded and loaded != time and walk.has_history:
        new = new.where(loaded > before.select({"t": greatest(loaded)}).subquery())
        if kind and kind.is_type(*exp.DataType.TEMPORAL_TYPES):
            oldest = before.select({"t": least(time)}).subquery()
            day = exp.Interval(this=exp.Literal.string(1), unit=exp.var("DAY"))
            ways[Cause.BAD_VALUE_IN_SOURCE] = any_of(time < oldest - day, time > loaded + day)
    for cause, way in ways.items():
        if 0.5 <= tracer.count(new.where(way)) / -walk.gap <= 2:
            trail = walk.trail.saying(
                f"the rows are there, but their {timed[0]} puts them in no period"
            )
            return [arrived_bad(tracer, new.where(way), timed, cause, (), trail)]
    return []


def _resent(walk: Headcount, source: Stored) -> list[Candidate]:
    tracer, names = walk.tracer, row_identity(walk.tracer, source)
    if not declared_keys(tracer.project, source.node) and not is_own_key(names[0], source.label):
        names = tuple(name for name in source.columns if name not in bookkeeping(tracer, source))
    key = tuple(map(column, names))
    now, before = (
        Duplicates(tracer=tracer, rows=repeated(tracer.graph, rows, key), key=key, trail=walk.trail)
        for rows in (walk.rows, walk.compared.before)
    )
    answer = tracer.counts(copies=now.size(), usual_copies=before.size())
    # Rows that have always repeated are no copies, but like events.
    if (
        answer["copies"] < walk.gap / 2
        or answer["usual_copies"] / walk.periods > walk.expected / 20
    ):
        return []
    return now.at_source(source)
