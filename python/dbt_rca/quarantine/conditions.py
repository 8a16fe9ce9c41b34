"""Turns a set of source rows into a condition that goes on picking them, and no later ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import (
    Expr,
    all_of,
    any_of,
    as_text,
    column,
    count_distinct,
    count_if,
    fails,
    greatest,
    is_null,
    least,
    one_of,
    select,
)
from dbt_rca.sql.columns import is_volatile
from dbt_rca.sql.conditions import bind_columns, parse_condition
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import Digests, exact_type, is_type

MOST_LISTED = 5_000
_MOST_SHOWN = 5
_WRITTEN_PLAINLY = (*exp.DataType.INTEGER_TYPES, *exp.DataType.TEXT_TYPES)
_ZONED = (exp.DType.TIMESTAMPTZ, exp.DType.TIMESTAMPLTZ)


@dataclass(frozen=True)
class Condition:
    sql: Expr
    shown: str

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(all_of(self.sql, other.sql), f"{self.shown} and {other.shown}")


def as_typed(tracer: Tracer, table: Stored, text: str) -> Condition:
    """A user's `--where`."""
    bound = bind_columns(parse_condition(text, tracer.graph), table.columns, table.label)
    if bound.find(exp.Query, exp.Window, exp.AggFunc):
        raise RcaError("--where must judge each row by itself, with no subquery or aggregate.")
    if is_volatile(bound):
        raise RcaError("--where would hold other rows each time. Write a fixed date or value.")
    shown = bound.copy()
    if any(tracer.privacy.is_private(table, one.name) for one in bound.find_all(exp.Column)):
        shown = shown.transform(lambda n: exp.convert("***") if isinstance(n, exp.Literal) else n)
    return Condition(bound, tracer.show(shown))


@dataclass(frozen=True)
class Describer:
    tracer: Tracer
    table: Stored

    def of(self, rows: Rows, identities: Sequence[Sequence[str]]) -> Condition | None:
        """Their load, if they are all of it. Else the first of `identities` that picks only them.

        Rows that are too many to list are held with the rest of their load.
        """
        loads = list(self._loads(rows))
        for load in loads:
            if self._is_exact(rows, load):
                return load
        for names in filter(None, identities):
            if own := self.listing(rows, names):
                for candidate in [load & own for load in loads] or [own]:
                    if self._is_exact(rows, candidate):
                        return candidate
        return loads[-1] if loads else None

    def listing(self, rows: Rows, names: Sequence[str]) -> Condition | None:
        """The rows with their values in these columns. A private value is only a digest."""
        tracer, table = self.tracer, self.table
        is_plain = len(names) == 1 and is_type(tracer, table, names[0], _WRITTEN_PLAINLY)
        is_plain = is_plain and not tracer.privacy.is_private(table, names[0])
        value = column(names[0]) if is_plain else self._digest(names)
        query = rows.select({"v": value}).distinct().limit(MOST_LISTED + 1)
        found = [record["v"] for record in tracer.ask(query, MOST_LISTED + 1).records]
        if len(found) > MOST_LISTED:
            return None
        known = [exp.convert(one) for one in sorted(one for one in found if one is not None)]
        tests = [value.eq(known[0]) if len(known) == 1 else one_of(value, known)] if known else []
        sql = any_of(*tests, *[is_null(value)] * (None in found))
        if is_plain and len(found) <= _MOST_SHOWN:
            return Condition(
                sql, f"({tracer.show(sql)})" if known and None in found else tracer.show(sql)
            )
        what = listed(map(table.spell, names), _MOST_SHOWN)
        return Condition(sql, f"{counted(len(found), 'listed value')} of {what}")

    def _loads(self, rows: Rows) -> Iterator[Condition]:
        """The wider first. Only those that take in all of the rows."""
        batch = loading_of(self.tracer, self.table).batch
        files = self.listing(rows, batch) if batch else None
        span = self._span(rows)
        if files and not (span and self._is_reused(rows, batch)):
            yield files
        if span:
            yield files & span if files else span

    def _span(self, rows: Rows) -> Condition | None:
        time = loading_of(self.tracer, self.table).time
        if not isinstance(time, exp.Column):
            return None
        ends = {"a": as_text(least(time)), "z": as_text(greatest(time))}
        answer = self.tracer.ask(rows.select(ends | {"undated": count_if(is_null(time))}))
        if answer["undated"] or answer["a"] is None:
            return None
        kind = exact_type(self.table, time.name)
        low, high = (exp.Cast(this=exp.convert(answer[end]), to=kind.copy()) for end in ends)
        when = answer["a"] if low == high else f"{answer['a']} to {answer['z']}"
        when = "***" if self.tracer.privacy.is_private(self.table, time.name) else when
        sql = exp.Between(this=time.copy(), low=low, high=high)
        return Condition(sql, f"{self.table.spell(time.name)} is {when}")

    def _is_reused(self, rows: Rows, batch: Sequence[str]) -> bool:
        """A file's name that has come with several loads will come with the next one too."""
        time, names = loading_of(self.tracer, self.table).time, list(map(column, batch))
        assert time is not None
        theirs = Rows(self.table, keyed(names, rows.keys(self.tracer.graph, names)))
        each = theirs.select({"n": count_distinct(time)}).group_by(*names)
        return bool(self.tracer.ask(select({"n": greatest(column("n"))}, each))["n"] > 1)

    def _is_exact(self, rows: Rows, candidate: Condition) -> bool:
        return not self.tracer.count(Rows(self.table, candidate.sql).where(fails(rows.condition)))

    def _digest(self, names: Sequence[str]) -> Expr:
        """It must not depend on the time zone of whoever reads the view."""
        digests, table = Digests.of(self.tracer), self.table
        return digests.identity(
            exp.TimeToUnix(this=value) if is_type(self.tracer, table, name, _ZONED) else value
            for name, value in zip(names, digests.values(table, names), strict=True)
        )
