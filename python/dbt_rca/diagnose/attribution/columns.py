"""Which columns are worth splitting by."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbt_rca.sql.build import column, count, count_distinct, numbered, select
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import bookkeeping
from dbt_rca.trace.tracer import Tracer

LABELS = (*exp.DataType.TEXT_TYPES, *exp.DataType.INTEGER_TYPES, exp.DType.BOOLEAN, exp.DType.ENUM)
_SAMPLED = 20_000
_MOST_COLUMNS = 24
_MOST_VALUES = 1000
_FEW_VALUES = 12


def types_of(tracer: Tracer, relation: Relation) -> Mapping[str, exp.DataType]:
    """Those that are known. Unless it is a table, the engine is asked."""
    if isinstance(relation, Stored):
        kinds = {name: tracer.type_of(relation, name) for name in relation.columns}
        return {name: kind for name, kind in kinds.items() if kind}
    query = f"({tracer.graph.sql(Rows(relation).select())}) as q"
    described = tracer.reader.columns([query]).get(query, {})
    types = {}
    for name, text in zip(relation.columns, described.values(), strict=False):
        with suppress(SqlglotError, ValueError):
            types[name] = exp.DataType.build(text, dialect=tracer.graph.dialect)
    return types


def of_type(types: Mapping[str, exp.DataType], kinds: Iterable[exp.DType]) -> list[str]:
    wanted = tuple(kinds)
    return [name for name, kind in types.items() if kind.is_type(*wanted)]


def labels_of(tracer: Tracer, table: Relation) -> list[str]:
    """The columns that may name a segment, and may be shown."""
    loads = bookkeeping(tracer, table)
    names = (name for name in of_type(types_of(tracer, table), LABELS) if name not in loads)
    return [name for name in names if not tracer.privacy.is_private(table, name)]


def few_valued(tracer: Tracer, rows: Rows, names: Sequence[str]) -> list[str]:
    """By a sample of the rows. An id names a row, and not a segment."""
    if not names:
        return []
    sample = rows.select({name: column(name) for name in names}).limit(_SAMPLED)
    sizes = numbered(count_distinct(column(name)) for name in names)
    answer = tracer.ask(select({"n": count(), **sizes}, sample))
    variety = {name: answer[size] for name, size in zip(names, sizes, strict=True)}
    most = min(_MOST_VALUES, max(answer["n"] / 2, _FEW_VALUES))
    fewest = sorted((name for name in variety if variety[name] <= most), key=variety.__getitem__)
    return [name for name in variety if name in fewest[:_MOST_COLUMNS]]
