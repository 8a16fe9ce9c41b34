"""Arithmetic that sound values can break: a divisor of zero, and clocks that start again."""

from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Rival
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.sql.build import Expr, column, count, count_if, own_nodes
from dbt_rca.sql.columns import Place, copies, lineage, places_in
from dbt_rca.sql.relations import Select, Stored
from dbt_rca.sql.rows import Joined
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import is_type

_CYCLIC_UNITS = ("minute", "hour", "day", "dow", "isodow", "doy", "week", "month", "quarter")
_CYCLIC_CALLS = (exp.Minute, exp.Hour, exp.Day, exp.DayOfWeek, exp.DayOfYear, exp.Week, exp.Month)
_CLOCKS = {exp.DType.TIME, exp.DType.TIMETZ}
_DIFFERENCES = (exp.Sub, exp.DateDiff, exp.TimestampDiff, exp.TimeDiff)


def by_zero(walk: ValueWalk, joined: Joined, value: Expr) -> list[Candidate]:
    """Where that is no error, it gives infinity or NaN. A zero that no source sent is the SQL's."""
    tracer, step = walk.tracer, joined.step
    divisors = (node.expression.unnest() for node in own_nodes(value) if isinstance(node, exp.Div))
    for divisor in filter(step.columns_in, divisors):
        zero = exp.paren(divisor).eq(0)
        answer = tracer.ask(joined.select({"bad_rows": count(), "by_zero": count_if(zero)}))
        if answer["by_zero"] < max(answer["bad_rows"], 1):
            continue
        why = f"{tracer.name_of(step)} divides by {tracer.show(divisor)}, which is zero there"
        walk = walk.on(walk.trail.showing(answer.evidence(f"The bad rows of {step.label}")))
        suspect = replace(
            walk.blaming(joined, value, why, Cause.DIVISION_BY_ZERO),
            cure={step: joined.without(tracer.graph)},
            next_step=f"Divide by nullif({tracer.show(divisor)}, 0) in {tracer.name_of(step)}.",
        )
        onward = replace(walk.seeking(Cause.DIVISION_BY_ZERO), suspects=(suspect,))
        found = onward.on(suspect.trail).explain(joined, divisor)
        return found if found and all(f.category is Category.DATA for f in found) else [suspect]
    return []


def wrapped_around(walk: ValueWalk, joined: Joined, value: Expr) -> list[Candidate]:
    """A span is reckoned from times of day, or months, while the whole times are in order."""
    tracer, step = walk.tracer, joined.step
    for span in (node for node in own_nodes(value) if isinstance(node, _DIFFERENCES)):
        if overnight := _past_midnight(walk, joined, span):
            return [overnight]
        end, start = (_cut_from(tracer, step, side) for side in (span.this, span.expression))
        if not (end and start and end != start and end[0] is start[0]):
            continue
        item = step.inputs_in(span)[0]
        homes = homes_of(tracer, joined.rows_of(tracer.graph, item)) if item.relation else []
        for home in (home for home in homes if home.relation is end[0]):
            in_order = count_if(column(end[1]) >= column(start[1]))
            answer = tracer.counts(
                rows=home.count(),
                in_order=home.select({"n": in_order}),
                backwards=joined.select({"n": count_if(span.this < span.expression)}),
            )
            if answer["backwards"] and answer["in_order"] == answer["rows"]:
                claim = f"The rows of {home.relation.label} where {end[1]} follows {start[1]}"
                why = (
                    f"{tracer.name_of(step)} reckons {walk.columns[0]} from only a part of"
                    f" {start[1]} and {end[1]}, which starts again between them"
                )
                shown = walk.on(walk.trail.showing(answer.evidence(claim)))
                found = shown.blaming(joined, span, why)
                return [replace(found, cure={step: joined.without(tracer.graph)})]
    return []


def _past_midnight(walk: ValueWalk, joined: Joined, span: Expr) -> Candidate | None:
    """The source has only times of day, so an end before its start is on the next day."""
    tracer, step, sides = walk.tracer, joined.step, (span.this, span.expression)
    starts = list(places_in(tracer.graph, step, *sides))
    places = {p for at in starts for p in copies(at, tracer.models.definition)}
    times = [(t, n) for t, n in places if isinstance(t, Stored) and is_type(tracer, t, n, _CLOCKS)]
    if len(starts) != 2 or len({name for _, name in times}) < 2:
        return None
    answer = tracer.ask(joined.select({"n": count(), "backwards": count_if(sides[0] < sides[1])}))
    if not 0 < answer["n"] == answer["backwards"]:
        return None
    why = f"{tracer.name_of(step)} reckons {walk.columns[0]} from times of day, over midnight"
    trail = walk.trail.showing(
        answer.evidence("The bad rows, and those that end before they start")
    )
    found = walk.on(trail).blaming(joined, span, why).against(Rival(hints.BAD_ROWS))
    return replace(found, cure={step: joined.without(tracer.graph)})


def _cut_from(tracer: Tracer, step: Select, value: Expr) -> Place | None:
    """The one source column that the value is made of, if only by parts that go round."""
    definition = tracer.models.definition
    starts = places_in(tracer.graph, step, value)
    places = [place for start in starts for place in lineage(tracer.graph, start, definition)]
    values = [value, *(at.outputs[name] for at, name in places if isinstance(at, Select))]
    nodes = [node for each in values for node in each.walk()]
    sources = {p for p in places if isinstance(p[0], Stored) and not definition(p[0])}
    is_cut = any(map(_goes_round, nodes)) and not any(map(_names_the_year, nodes))
    return sources.pop() if is_cut and len(sources) == 1 else None


def _goes_round(node: Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type("time", "timetz")
    is_a_part = isinstance(node, exp.Extract) and node.name.lower() in _CYCLIC_UNITS
    return is_a_part or isinstance(node, _CYCLIC_CALLS)


def _names_the_year(node: Expr) -> bool:
    return isinstance(node, exp.Year) or (isinstance(node, exp.Extract) and not _goes_round(node))
