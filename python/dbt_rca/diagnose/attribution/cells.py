"""Counts a measure by segment in the warehouse. One statement splits by every column."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields

from sqlglot import exp

from dbt_rca.domain.reading import Record
from dbt_rca.sql.build import (
    Expr,
    all_of,
    any_of,
    as_text,
    column,
    count,
    descending,
    holds,
    is_null,
    numbered,
    select,
    total,
    when,
)
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Answer, Tracer

IS_NOW, TOP, BOTTOM = column("rca_is_now"), column("rca_top"), column("rca_bottom")
SPLIT = column("rca_split")
MOST_CELLS = 4000

Key = frozenset[tuple[str, object]]
"""A value for each of some columns."""
EVERYTHING: Key = frozenset()


@dataclass(frozen=True)
class Facts:
    """Rows with `IS_NOW`, their part of the measure in `TOP`, and for a ratio in `BOTTOM`."""

    rows: Rows
    columns: Sequence[str]
    """Those to split by. Of two that tell the same, the earlier is named."""
    periods: float | None = 1
    """How many times the earlier rows cover what the judged ones do, if that is known."""

    @property
    def is_ratio(self) -> bool:
        return BOTTOM.name in self.rows.relation.columns


@dataclass(frozen=True)
class Sums:
    rows: float = 0
    top: float = 0
    top_squared: float = 0
    bottom: float = 0
    bottom_squared: float = 0
    product: float = 0

    def plus(self, other: "Sums", sign: int = 1) -> "Sums":
        return Sums(*(a + sign * b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Cell:
    now: Sums = Sums()
    before: Sums = Sums()

    def __add__(self, other: "Cell") -> "Cell":
        return Cell(self.now.plus(other.now), self.before.plus(other.before))

    def __sub__(self, other: "Cell") -> "Cell":
        return Cell(self.now.plus(other.now, -1), self.before.plus(other.before, -1))


Splits = dict[Key, dict[str, dict[object, Cell]]]
"""For each segment and column, the cell of each value."""


def split(tracer: Tracer, facts: Facts, parents: Sequence[Key]) -> tuple[Splits, Answer]:
    """Each parent's rows by each column. Past `MOST_CELLS`, the smallest cells are left out."""
    inside = numbered((holds(condition_of(key)) for key in parents if key), "rca_in")
    rows = facts.rows.where(any_of(*map(condition_of, parents))) if inside else facts.rows
    top, bottom = TOP, BOTTOM
    sums = {"rows": count(), "top": total(top), "top_squared": total(top * top)}
    if facts.is_ratio:
        sums |= {"bottom": total(bottom), "bottom_squared": total(bottom * bottom)}
        sums["product"] = total(top * bottom)
    read = [IS_NOW.name, top.name, *[bottom.name] * facts.is_ratio, *facts.columns]
    flagged = rows.select({name: column(name) for name in read} | inside)
    # Under names that no column has.
    sums = {f"rca_sum_{name}": value for name, value in sums.items()}
    groups = by_each(flagged, [IS_NOW.name, *inside], [[name] for name in facts.columns], sums)
    keys = {name: column(name) for name in (SPLIT.name, *inside, *facts.columns)}
    sides = {
        f"{name}_{side}": total(when(condition, column(name)))
        for side, condition in (("now", IS_NOW), ("before", IS_NOW.not_()))
        for name in sums
    }
    weight = total(exp.Abs(this=column("rca_sum_bottom" if facts.is_ratio else "rca_sum_top")))
    query = select(keys | sides, groups).group_by(*keys.values())
    answer = tracer.ask(query.order_by(descending(weight)).limit(MOST_CELLS), MOST_CELLS)
    found: Splits = {parent: {} for parent in parents}
    for record in answer.records:
        name, cell = facts.columns[record[SPLIT.name]], _cell(record)
        for position, parent in enumerate(parents):
            if record.get(f"rca_in{position}", True) and name not in dict(parent):
                cells = found[parent].setdefault(name, {})
                cells[record[name]] = cells.get(record[name], Cell()) + cell
    return found, answer


def by_each(
    rows: exp.Select,
    shared: Sequence[str],
    sets: Sequence[Sequence[str]],
    measures: Mapping[str, Expr],
) -> exp.Select:
    """Groups by each set of columns in one scan. `SPLIT` is the position of a row's set."""
    names = list(dict.fromkeys(name for names in sets for name in names))
    branches = [
        exp.If(
            this=all_of(*(exp.Grouping(expressions=[column(name)]).eq(0) for name in own)),
            true=exp.convert(position),
        )
        for position, own in sorted(enumerate(sets), key=lambda each: -len(each[1]))
    ]
    outputs = {SPLIT.name: exp.Case(ifs=branches)} | {n: column(n) for n in (*shared, *names)}
    tuples = [exp.Tuple(expressions=[column(n) for n in (*shared, *own)]) for own in sets]
    query = select({**outputs, **measures}, rows)
    query.set("group", exp.Group(expressions=[exp.GroupingSets(expressions=tuples)]))
    return query


def condition_of(key: Key) -> Expr:
    return all_of(*(has_value(column(name), value) for name, value in sorted(key, key=str)))


def has_value(subject: Expr, value: object) -> Expr:
    if value is None:
        return is_null(subject)
    if isinstance(value, str | int):
        return subject.eq(exp.convert(value))
    return as_text(subject).eq(exp.convert(str(value)))


def number(value: object) -> float:
    """Zero for null, and for what is not finite."""
    found = float(value or 0)  # type: ignore[arg-type]
    return found if math.isfinite(found) else 0


def _cell(record: Record) -> Cell:
    now, before = (
        Sums(*(number(record.get(f"rca_sum_{field.name}_{side}")) for field in fields(Sums)))
        for side in ("now", "before")
    )
    return Cell(now, before)
