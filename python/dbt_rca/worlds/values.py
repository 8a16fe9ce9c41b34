"""Rows as a table stores them, and as numbers that are equal when the rows are."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.sql.build import Expr, column, row_key, select
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.trace.tracer import Tracer
from dbt_rca.warehouse.engines import Engine, engine_for


@dataclass(frozen=True)
class Digests:
    engine: Engine
    salt: int = 0

    @classmethod
    def of(cls, tracer: Tracer, salt: int = 0) -> "Digests":
        return cls(engine_for(tracer.reader.dialect), salt)

    def identity(self, values: Iterable[Expr]) -> Expr:
        """Long enough to tell the rows of any table apart."""
        return self.engine.hashed(row_key([exp.convert(self.salt), *values]), 15)

    def checksum(self, values: Iterable[Expr]) -> Expr:
        """Short enough to be summed."""
        return self.engine.hashed(row_key([exp.convert(self.salt), *values]), 8)

    def values(self, table: Relation, names: Iterable[str]) -> list[Expr]:
        """The columns, in a form that can be cast to text."""
        types = table.types if isinstance(table, Stored) else {}
        return [self.engine.text(column(name), types.get(name, "")) for name in names]


def steadied(total: Expr) -> Expr:
    """The last digits of a floating-point sum depend on the order of its rows."""
    return exp.Round(this=exp.cast(total, "double") * 10_000) + 0


def exact_type(table: Stored, name: str) -> exp.DataType:
    """In the engine's own spelling, which sqlglot might change."""
    return exp.DataType(this=exp.DType.USERDEFINED, kind=table.types[name])


def is_type(tracer: Tracer, table: Stored, name: str, kinds: Iterable[exp.DType]) -> bool:
    kind = tracer.type_of(table, name)
    return kind is not None and kind.is_type(*kinds)


def as_stored_in(tracer: Tracer, table: Stored, rows: Relation) -> Relation:
    """With the table's columns and types. Text is not cast, since that would cut it short."""
    outputs: dict[str, Expr] = {}
    for name in table.columns:
        kind = exact_type(table, name)
        if name not in rows.columns:
            outputs[name] = exp.Cast(this=exp.null(), to=kind)
        elif is_type(tracer, table, name, exp.DataType.TEXT_TYPES):
            outputs[name] = exp.cast(column(name), "text")
        else:
            outputs[name] = exp.Cast(this=column(name), to=kind)
    return tracer.graph.define(f"{table.label}_typed", select(outputs, rows.name))
