"""A label that a source never sent before, in the place of one that it always did."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.attribution.cells import EVERYTHING, IS_NOW, TOP, Cell, Facts, split
from dbt_rca.diagnose.attribution.columns import few_valued, labels_of, of_type, types_of
from dbt_rca.diagnose.attribution.ranking import quoted
from dbt_rca.diagnose.candidates.candidate import Trail
from dbt_rca.diagnose.candidates.distortions import Distortion
from dbt_rca.diagnose.why.suspects.suspect import Feed, Search, Suspect
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import as_double, choice, column, column_names, holds, one_of
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Answer, Tracer

# The old value has lost this many rows for each that the new one has, give or take.
_LEAST_LOST, _MOST_LOST = 0.6, 1.7
_FEWEST_ROWS = 5


def changed_spellings(search: Search) -> Iterator[Suspect]:
    tracer = search.tracer
    for feed in search.feeds if search.question.is_over_time else ():
        table, timed = feed.table, [] if feed.is_joined else column_names(feed.now.condition)
        texts = of_type(types_of(tracer, table), exp.DataType.TEXT_TYPES)
        read = [n for n in labels_of(tracer, table) if n in texts and (table, n) in search.read]
        if not (names := few_valued(tracer, feed.before, [n for n in read if n not in timed])):
            continue
        marks = {IS_NOW.name: holds(feed.now.condition), TOP.name: as_double(exp.convert(1))}
        query = feed.compared.both.select(marks | {name: column(name) for name in names})
        facts = Facts(Rows(tracer.graph.define("rca_facts", query)), names)
        splits, answer = split(tracer, facts, [EVERYTHING])
        for name, cells in splits[EVERYTHING].items():
            if renamed := _renamed(cells, feed.compared.periods):
                yield _suspect(tracer, feed, name, renamed, answer)


def _renamed(cells: Mapping[object, Cell], periods: int) -> dict[str, str]:
    """For each new value, the earlier one that it looks like or has taken the rows of."""
    named = {value: cell for value, cell in cells.items() if isinstance(value, str)}
    old = {value: cell for value, cell in named.items() if cell.before.rows}
    new = {value: cell.now.rows for value, cell in named.items() if value not in old}
    whole = sum(cells.values(), Cell())
    if not (old and new):
        return {}
    scale = whole.now.rows / whole.before.rows
    lost = {value: cell.before.rows * scale - cell.now.rows for value, cell in old.items()}
    bare = {_bare(value): value for value in sorted(old, key=lambda value: old[value].before.rows)}
    renamed = {value: bare[_bare(value)] for value in new if _bare(value) in bare}
    for value in sorted(new.keys() - renamed.keys(), key=lambda value: -new[value]):
        rows = new[value]
        free = [each for each in old if each not in renamed.values()]
        loser = min(free, key=lambda each: abs(lost[each] - rows), default=None)
        if loser is None or rows < _FEWEST_ROWS:
            break
        # A value that comes on top of the others takes a like share from each of them.
        diluted = rows * old[loser].before.rows / whole.before.rows
        is_singled_out = lost[loser] - diluted > (rows - diluted) / 2
        is_on_top = whole.now.rows - whole.before.rows / periods > rows / 2
        if (is_singled_out or not is_on_top) and _LEAST_LOST <= lost[loser] / rows <= _MOST_LOST:
            renamed[value] = loser
    return renamed


def _bare(value: str) -> str:
    return re.sub(r"[\W_]+", "", value).casefold().lstrip("0")


def _suspect(
    tracer: Tracer, feed: Feed, name: str, renamed: dict[str, str], answer: Answer
) -> Suspect:
    value, table = column(name), feed.table
    pairs = (f"{quoted(new)} for {quoted(old)}" for new, old in renamed.items())
    earlier = ((value.eq(exp.convert(new)), exp.convert(old)) for new, old in renamed.items())
    respelled = Distortion(
        cause=Cause.BAD_VALUE_IN_SOURCE,
        rows=feed.now.where(one_of(value, map(exp.convert, renamed))),
        name=name,
        words=f"says {listed(pairs, 3)}",
        undone=choice(earlier, value),
        evidence=answer.evidence(f"The values of {name} in {table.label}, on each side", ()),
    )
    found = replace(
        respelled.finding(tracer, Trail()),
        cure_claim="with the earlier spelling in those rows",
    )
    if any(_bare(new) != _bare(old) for new, old in renamed.items()):
        found = found.or_else(
            "Or the new value means something else, and the models are right not to count it.",
            f"What does the sender of {table.label} mean by it?",
        )
    return Suspect(found)
