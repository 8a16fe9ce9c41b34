"""Bad rows that are all the rows of one kind, such as a change log's first deletions."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Rival
from dbt_rca.diagnose.candidates.phrases import some_values
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Alternative
from dbt_rca.sql.build import (
    any_of,
    column,
    count_distinct,
    count_if,
    fails,
    holds,
    least,
    select,
    when,
)
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import bookkeeping, loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import is_type

_NAMES_A_KIND = re.compile(r"(^|_)(op|operation|action|event|kind|type)$", re.IGNORECASE)
_NAMES_A_UNIT = re.compile(r"(^|_)(per|unit|uom|scale|exponent|type_id|version)$", re.IGNORECASE)
_MOST_COLUMNS = 12
_MOST_LABELS = 8
_ROWS_PER_LABEL = 5


def unless_a_new_kind(tracer: Tracer, found: Candidate) -> Candidate:
    """What a source's rows hold may be right for their kind, if no other row is of it."""
    assert found.rows is not None
    name = _own_label(tracer, found.rows, found.columns)
    if name is None:
        return found
    spelled, trail = found.rows.relation.spell(name), found.trail
    question = f"What should rows with that {spelled} hold?"
    tables = (rows.relation for rows, _ in trail.tables)
    model = next((t for t in tables if (n := tracer.node_of(t)) and n.kind == "model"), None)
    if model is None or not _NAMES_A_KIND.search(name):
        story = f"Or they are valid, as only they have that {spelled}, and the SQL is not."
        return replace(found, trail=trail.forking(Alternative(story=story, settled_by=question)))
    kind = f"{spelled} {some_values(tracer, found.rows, [name])}"
    unhandled = replace(
        found,
        cause=Cause.UNHANDLED_CASE,
        category=Category.LOGIC,
        origin=tracer.origin(model),
        trail=trail.saying(f"they are all the rows with {kind}, which {model.label} takes as any"),
        rows_are_unusual=True,
        prevention=None,
        next_step=f"Make {model.label} allow for rows with the new {spelled}.",
    )
    return unhandled.against(Rival(found.as_rival("Or those rows are wrong.", question).told))


def _own_label(tracer: Tracer, rows: Rows, wrong: Sequence[str]) -> str | None:
    """A column in which they share a label that no row of an earlier load has."""
    table = rows.relation
    if not isinstance(table, Stored):
        return None
    kinds = exp.DataType.TEXT_TYPES | {exp.DType.BOOLEAN}
    skipped = {*wrong, *bookkeeping(tracer, table)}
    names = [n for n in table.columns if n not in skipped and is_type(tracer, table, n, kinds)]
    names += [n for n in table.columns if n not in {*skipped, *names} and _NAMES_A_UNIT.search(n)]
    names.sort(key=lambda name: not _NAMES_A_KIND.search(name))
    if not (names := names[:_MOST_COLUMNS]):
        return None
    is_bad, is_other, time = (
        column("rca_is_bad"),
        column("rca_is_other"),
        loading_of(tracer, table).time,
    )
    before = time < exp.Subquery(this=rows.select({"t": least(time)})) if time else None
    flags = {
        is_bad.name: holds(rows.condition),
        is_other.name: holds(before or fails(rows.condition)),
    }
    flagged = Rows(table).select({**{n: column(n) for n in names}, **flags})
    measures = {"others": count_if(is_other)}
    for at, label in enumerate(map(column, names)):
        measures[f"all_{at}"] = count_distinct(when(any_of(is_bad, is_other), label))
        measures[f"theirs_{at}"] = count_distinct(when(is_bad, label))
        measures[f"others_{at}"] = count_distinct(when(is_other, label))
    answer = tracer.ask(select(measures, flagged))
    most = min(_MOST_LABELS, answer["others"] // _ROWS_PER_LABEL)
    for at, name in enumerate(names):
        usual = answer[f"others_{at}"]
        if answer[f"theirs_{at}"] == 1 and 0 < usual <= most and answer[f"all_{at}"] > usual:
            return name
    return None
