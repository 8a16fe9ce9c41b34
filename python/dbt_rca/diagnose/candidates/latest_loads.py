"""What is new in each source's latest load, whatever SQL lies between it and the failure."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.bad_input import arrived_bad
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.loads import ONE_LOAD
from dbt_rca.diagnose.candidates.outliers import far_outside
from dbt_rca.diagnose.candidates.rescaling import rescaled_numbers
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.sql.build import (
    Expr,
    all_of,
    as_double,
    column,
    count_if,
    fails,
    greatest,
    is_null,
    least,
    when,
)
from dbt_rca.sql.columns import lineage
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import bookkeeping, loading_of
from dbt_rca.trace.samples import tested_columns
from dbt_rca.trace.tracer import Answer, Tracer
from dbt_rca.worlds.values import is_type

_COUNTS_UP = re.compile(r"(^|_)(id|key|no|number|seq)$", re.IGNORECASE)
_MOST_SOURCES = 4
_MOST_COLUMNS = 20
_SCALES = 1.5
"""In natural logarithms. A smaller move of a column's typical size is not looked into."""


def changes_in_the_latest_loads(symptom: Symptom, trail: Trail) -> Iterator[Candidate]:
    """Each cure gives the rows other values. Leaving a load out would end most failures."""
    tracer = symptom.tracer
    flow = Flow(tracer.graph, symptom.failing, tracer.models.definition)
    inputs = (leaf for leaf in flow.leaves if (node := tracer.node_of(leaf)) and node.is_input)
    loaded = [(leaf, time) for leaf in inputs if (time := loading_of(tracer, leaf).time)]
    own = tested_columns(tracer, symptom.failing)
    tested = {at for place in own for at, _ in lineage(tracer.graph, place, flow.definition)}
    for table, time in sorted(loaded, key=lambda pair: pair[0] not in tested)[:_MOST_SOURCES]:
        read = {name for leaf, name in flow.deciding if leaf is table} - bookkeeping(tracer, table)
        if not read:
            continue
        with suppress(QueryFailed):
            yield from _changes(tracer, _latest(table, time), sorted(read)[:_MOST_COLUMNS], trail)


def _latest(table: Stored, time: Expr) -> Rows:
    moment = exp.cast(time, "timestamp")
    hours = exp.Literal.string(round(ONE_LOAD.total_seconds() / 3600))
    span = exp.Interval(this=hours, unit=exp.var("HOUR"))
    return Rows(
        table, moment > exp.Subquery(this=Rows(table).select({"t": greatest(moment)})) - span
    )


def _changes(tracer: Tracer, new: Rows, names: Sequence[str], trail: Trail) -> Iterator[Candidate]:
    table, is_new = new.relation, column("rca_is_new")
    assert isinstance(table, Stored)
    numbers = [n for n in names if is_type(tracer, table, n, exp.DataType.NUMERIC_TYPES)]
    measures: dict[str, Expr] = {}
    for age, within in (("new", is_new), ("old", fails(is_new))):
        measures[f"{age}_rows"] = count_if(within)
        for at, name in enumerate(names):
            value = column(name)
            measures[f"{age}_null_{at}"] = count_if(all_of(within, is_null(value)))
            if name in numbers:
                size = exp.Abs(this=as_double(value))
                logged = exp.Ln(this=when(all_of(within, size > 0), size))
                measures[f"{age}_size_{at}"] = exp.Avg(this=logged)
                measures[f"{age}_least_{at}"] = least(when(within, as_double(value)))
                measures[f"{age}_most_{at}"] = greatest(when(within, as_double(value)))
                measures[f"{age}_negative_{at}"] = count_if(all_of(within, value < 0))
    flagged = Rows(table).select({**{n: column(n) for n in names}, is_new.name: new.condition})
    answer = tracer.ask(Rows(tracer.graph.define("rca_loads", flagged)).select(measures))
    if not (answer["new_rows"] and answer["old_rows"]):
        return
    for at, name in enumerate(names):
        if name in numbers:
            now, before = (answer[f"{age}_size_{at}"] for age in ("new", "old"))
            signs = [answer[f"{a}_negative_{at}"] / answer[f"{a}_rows"] for a in ("new", "old")]
            has_moved = None not in (now, before) and abs(now - before) > _SCALES
            if has_moved or abs(signs[0] - signs[1]) > 0.5:
                distortion = rescaled_numbers(tracer, new, fails(new.condition), name)
                yield from [distortion.finding(tracer, trail)] if distortion else []
            elif signs[0] and not signs[1]:
                negative = new.where(column(name) < 0)
                distortion = rescaled_numbers(tracer, negative, fails(new.condition), name)
                doubted = trail.forking(hints.RIGHT_VALUES)
                yield from [distortion.finding(tracer, doubted)] if distortion else []
            if (far := _far_out(answer, at, new, name)) and not has_moved:
                doubted = trail.forking(hints.RIGHT_VALUES)
                found = arrived_bad(tracer, far, [name], Cause.BAD_VALUE_IN_SOURCE, (), doubted)
                yield found.with_second_cure()
        if answer[f"new_null_{at}"] and not answer[f"old_null_{at}"]:
            nulls, doubted = new.where(is_null(column(name))), trail.forking(hints.RIGHT_VALUES)
            found = arrived_bad(tracer, nulls, [name], Cause.NULL_IN_SOURCE, (), doubted)
            yield found.with_second_cure()


def _far_out(answer: Answer, at: int, new: Rows, name: str) -> Rows | None:
    """The new rows that lie far outside the range of the earlier loads, if any do."""
    ends = [answer[f"{age}_{end}_{at}"] for age in ("old", "new") for end in ("least", "most")]
    if None in ends or _COUNTS_UP.search(name):
        return None
    low, high, new_low, new_high = ends
    width = (high - low) or abs(high)
    if not (new_high > high + width or new_low < low - width or new_low < 0 <= low):
        return None
    old, value = Rows(new.relation, fails(new.condition)), column(name)
    usual = (exp.Subquery(this=old.select({"v": end(value)})) for end in (least, greatest))
    return new.where(far_outside(value, *usual))
