"""Reads which rows of a source are held, and writes the query for the rest."""

from collections.abc import Collection, Iterable

import msgspec
import sqlglot
from sqlglot import exp

from dbt_rca.domain.holds import Filter, Ledger, key_of, schema_beside
from dbt_rca.domain.reading import QueryFailed, Reader
from dbt_rca.sql.build import Expr, all_of, any_of, column, fails, filtered, holds, identifier

HELD, RELEASED = "held_", "released_"
"""How a ledger's name starts. dbt looks only for the first, so a past hold costs it no query."""


def beside_target(reader: Reader, suffix: str, name: str | exp.Identifier) -> exp.Table:
    database, schema = reader.home
    return exp.Table(
        this=identifier(name) if isinstance(name, str) else name.copy(),
        db=identifier(schema_beside(schema, suffix)),
        catalog=identifier(database) if database else None,
    )


def ledger_table(reader: Reader, relation: str | None, state: str = HELD) -> exp.Table:
    return beside_target(reader, "holds", state + key_of(relation))


def read_ledger(
    reader: Reader, relation: str | None, states: Collection[str] = (HELD, RELEASED)
) -> Ledger | None:
    tables = (ledger_table(reader, relation, state) for state in states)
    named = {table.sql(reader.dialect): table for table in tables}
    there = reader.columns(list(named))
    return next((ledger_in(reader, table) for name, table in named.items() if name in there), None)


def ledger_in(reader: Reader, table: exp.Table) -> Ledger:
    [record] = reader.query(exp.select(column("document")).from_(table).sql(reader.dialect))
    try:
        return msgspec.json.decode(record["document"], type=Ledger)
    except msgspec.DecodeError as error:
        where = table.sql(reader.dialect)
        raise QueryFailed(f"The holds in {where} need a later dbt-rca ({error}).") from None


def table_at(relation: str, dialect: str) -> Expr:
    """A table, or on DuckDB a file or a reader of files."""
    table: Expr = sqlglot.parse_one(f"select 1 from {relation}", read=dialect).args["from_"].this
    return table


def as_written(condition: str | None) -> Expr:
    """A stored condition is never parsed again, so that every reader gets the same rows."""
    return exp.Paren(this=exp.Var(this=condition)) if condition else exp.false()


def passing(source: Expr, filters: Iterable[Filter], also: Expr | None = None) -> exp.Query:
    """With a star, so that it takes on whatever columns the source gets."""
    each = list(filters)
    dropped = [as_written(one.dropped) for one in each if one.dropped]
    repeated = [as_written(one.deduplicated) for one in each if one.deduplicated]
    everything = exp.select("*").from_(source.copy())
    left = all_of(also, *map(fails, dropped))
    if not repeated:
        return filtered(everything, left)
    is_repeated = holds(any_of(*repeated))
    once = everything.where(all_of(left, is_repeated)).distinct()
    return exp.union(everything.where(all_of(left, exp.not_(is_repeated))), once, distinct=False)
