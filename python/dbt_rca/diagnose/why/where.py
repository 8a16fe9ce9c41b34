"""The segments that hold the move, among the model's columns and those that aggregates dropped."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.attribution import search
from dbt_rca.diagnose.attribution.cells import BOTTOM, IS_NOW, TOP, Facts, condition_of
from dbt_rca.diagnose.attribution.columns import (
    LABELS,
    few_valued,
    of_type,
    types_of,
)
from dbt_rca.diagnose.why.detail import RATIO, Detail, Widening
from dbt_rca.diagnose.why.measure import Fraction, Term, per_row
from dbt_rca.diagnose.why.question import Question
from dbt_rca.diagnose.why.sides import AGE
from dbt_rca.domain.incident import Evidence
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.domain.why import Segment
from dbt_rca.sql.build import all_of, column, column_names, select
from dbt_rca.sql.columns import Place, lineage
from dbt_rca.sql.conditions import known_column, spelled
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import bookkeeping

_MOST_AGGREGATES = 3
_CLOSE = 0.01


@dataclass(frozen=True)
class Where:
    segments: tuple[Segment, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Level:
    """The model in more or less detail, today and for `--since` as it was."""

    now: Detail
    then: Relation | None
    places: dict[str, Place]
    """Each column that both have."""


def check_columns(question: Question, by: Sequence[str]) -> None:
    if unknown := [name for name in by if not spelled(name, question.table.columns)]:
        known = list(_level(question, _MOST_AGGREGATES, everywhere=True).places)
        for name in unknown:
            known_column(name, known, f"{question.node.label}, with what it reads,")


def where_it_moved(question: Question, by: Sequence[str]) -> Where:
    notes: tuple[str, ...] = ()
    for level in _levels(question, by):
        is_own = level.now.relation is question.table
        try:
            if found := _searched(question, level, by, is_own):
                return replace(found, notes=notes * is_own)
        except QueryFailed:
            if is_own:
                raise
        notes = (
            f"Only the columns of {question.node.label} were searched:"
            " the rows behind it do not add up to its figures.",
        )
    return Where(notes=notes)


def _levels(question: Question, by: Sequence[str]) -> Iterator[_Level]:
    """The finest first."""
    own = _level(question, 0)
    depth = 0 if by and _has_all(own, by) and not _may_be_a_ratio(question) else _MOST_AGGREGATES
    while depth:
        level = _level(question, depth)
        level = level if _has_all(level, by) else _level(question, depth, everywhere=True)
        if level.now.relation is question.table:
            break
        yield level
        depth = max(min(level.now.depth, depth) - 1, 0)
    yield own


def _has_all(level: _Level, by: Sequence[str]) -> bool:
    return all(spelled(name, list(level.places)) for name in by)


def _may_be_a_ratio(question: Question) -> bool:
    """One row's value, such as a day's average order."""
    measure = question.gauge.measure
    call = measure.expression
    is_plain = isinstance(call, exp.Sum | exp.Avg) and isinstance(call.this, exp.Column)
    return is_plain and all(rows == 1 for rows in question.reading.rows.values())


def _level(question: Question, depth: int, everywhere: bool = False) -> _Level:
    tracer, table, past, measure = (
        question.tracer,
        question.table,
        question.past,
        question.gauge.measure,
    )
    wants_ratio = bool(depth) and _may_be_a_ratio(question)
    counts = any(term.is_count for term in measure.terms) and not wants_ratio
    measured = [] if counts else measure.columns
    widening = Widening(tracer.graph, tracer.models.definition, depth, everywhere, wants_ratio)
    now = widening.of(table, measured)
    then = past and replace(widening, definition=past.definition).of(table, measured).relation
    places = {name: (table, name) for name in table.columns} | dict(now.dropped)
    shared = {name: place for name, place in places.items() if not then or name in then.columns}
    return _Level(now, past.relation(then) if past and then else None, shared)


def _searched(question: Question, level: _Level, by: Sequence[str], is_own: bool) -> Where | None:
    """None if its rows do not add up to the model's."""
    tracer, measure = question.tracer, question.gauge.measure
    chosen = [known for name in by if (known := spelled(name, list(level.places)))]
    if not (names := list(dict.fromkeys(chosen)) if by else _candidates(question, level)):
        return None
    fraction, read = measure.fraction, measure.columns
    if level.now.has_ratio:
        fraction, read = (
            Fraction((Term(column(RATIO[0])),), (Term(column(RATIO[1])),)),
            [*read, *RATIO],
        )
    columns = {name: column(name) for name in (*names, *read)}
    aged = question.sides.rows(level.now.relation, columns, level.then)
    sums = {TOP.name: per_row(fraction.top, [AGE])}
    sums |= {BOTTOM.name: per_row(fraction.bottom, [AGE])} if fraction.bottom else {}
    outputs = {IS_NOW.name: AGE.eq(0), AGE.name: AGE, **sums, **columns}
    rows = Rows(tracer.graph.define("rca_facts", select(outputs, aged)))
    is_unknown = fraction.bottom and question.sides.may_overlap
    periods = None if is_unknown else len(question.sides.earlier)
    counted = search.Search(tracer, Facts(rows, names, periods), keep=chosen)
    if not (is_own or _adds_up(question, counted)):
        return None
    found = counted.attribution()
    segments = found.segments
    if not (fraction.is_exact and not any(t.is_distinct for t in measure.terms)):
        segments = [_exactly(question, rows, segment) for segment in segments]
    told = tuple(_told(question, level, names, segment) for segment in segments)
    claim = f"{measure.text} by each of {len(names)} columns, in both sets of rows"
    return Where(told, (found.answer.evidence(claim, ()),))


def _candidates(question: Question, level: _Level) -> list[str]:
    """Not what is measured, nor what tells the two sides apart."""
    tracer, table, sides = question.tracer, question.table, question.sides
    types = types_of(tracer, level.now.relation)
    measured = {
        place
        for name in question.gauge.measure.columns
        for place in lineage(tracer.graph, (table, name), tracer.models.definition)
    }
    texts = of_type(types, exp.DataType.TEXT_TYPES)
    is_ratio = question.gauge.measure.fraction.bottom or level.now.has_ratio
    telling = [] if question.past else column_names(*sides.ages.values())
    names = [
        name
        for name in of_type(types, LABELS)
        if name in level.places and name not in (*telling, *level.now.blurred)
        if level.places[name] not in measured or (name in texts and not is_ratio)
        if not _is_hidden(question, level.places[name])
    ]
    rows = Rows(level.now.relation, all_of(sides.now.or_(sides.before)))
    return few_valued(tracer, rows, names)


def _is_hidden(question: Question, place: Place) -> bool:
    tracer = question.tracer
    behind = lineage(tracer.graph, place, tracer.models.definition)
    tables = [(r, name) for r, name in behind if isinstance(r, Stored)][:1]
    return tracer.privacy.is_private(*place) or any(n in bookkeeping(tracer, r) for r, n in tables)


def _adds_up(question: Question, counted: search.Search) -> bool:
    effects = counted.effects
    pairs = (
        (effects.value(effects.whole), question.value),
        (effects.expected(effects.whole), question.expected),
    )
    close = max(_CLOSE * abs(question.expected), abs(question.move) / 20)
    return all(math.isclose(mine or 0, theirs or 0, abs_tol=close) for mine, theirs in pairs)


def _exactly(question: Question, rows: Rows, segment: search.Segment) -> search.Segment:
    """A value that is counted in several segments counts whole in each."""
    metric, inside = question.gauge.measure.expression, rows.where(condition_of(segment.key))
    answer = question.tracer.ask(inside.select({AGE.name: AGE, "v": metric}).group_by(AGE))
    values = {r[AGE.name]: float(r["v"]) for r in answer.records if r["v"] is not None}
    value, nothing = values.pop(0, question.gauge.measure.of_nothing), segment.expected
    periods = len(values) if question.gauge.measure.fraction.bottom else len(question.sides.earlier)
    return replace(
        segment, value=value, expected=sum(values.values()) / periods if values else nothing
    )


def _told(question: Question, level: _Level, names: list[str], segment: search.Segment) -> Segment:
    tracer, values, upstream = question.tracer, {}, {}
    for name, value in sorted(segment.key, key=lambda pair: names.index(pair[0])):
        relation, own = level.places[name]
        label = relation.spell(own) if name == own else name
        values[label] = tracer.privacy.masked(relation, [{own: value}])[0][own]
        if relation is not question.table:
            behind = lineage(tracer.graph, (relation, own), tracer.models.definition)
            tables = [tracer.node_of(r) for r, n in behind if isinstance(r, Stored) and n == own]
            nodes = [node for node in tables if node]
            # The first model to have it is where a reader would look it up.
            home = next((n.id for n in reversed(nodes) if not n.is_input), None)
            home = home or next((node.id for node in nodes), None)
            upstream[label] = home or relation.node or relation.label
    return Segment(
        values=values,
        value=segment.value,
        expected=segment.expected,
        share=round(segment.share, 4),
        mix=round(segment.mix, 4) + 0,
        upstream=upstream,
    )
