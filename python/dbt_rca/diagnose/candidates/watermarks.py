"""The predicate by which an incremental model skips what it already holds."""

from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.domain.project import Node
from dbt_rca.sql.build import Expr
from dbt_rca.sql.columns import copies
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, Select, Stored
from dbt_rca.trace.tracer import Tracer


@dataclass(frozen=True)
class Watermark:
    step: Select
    predicate: Expr
    compared: Expr | None
    """The input's side of the comparison."""
    rereads: bool
    """It lets through rows that the last run took too."""
    looks_back: bool = False
    skips: bool = False
    """It leaves out rows just after the last that was taken."""
    extremes: tuple[Expr, ...] = ()
    """The `max` over the model's own table."""

    def compared_column(self) -> tuple[Stored, str] | None:
        """The stored column that it is compared with."""
        for found in self.step.columns_in(self.compared) if self.compared else ():
            if relation := self.step.input(found.table).relation:
                for stored, name in copies((relation, found.name), lambda _: None):
                    if isinstance(stored, Stored):
                        return stored, name
        return None

    def own_column(self, table: Stored, compared: str) -> str | None:
        """The model's column that it is taken from."""
        taken = [found.name for call in self.extremes for found in call.find_all(exp.Column)]
        return next((name for name in [*taken, compared] if name in table.columns), None)


def watermark_of(tracer: Tracer, node: Node) -> Watermark | None:
    increment = tracer.models.next_increment(node)
    if increment is None:
        return None
    table = tracer.models.table(node)
    steps = in_order([increment], lambda relation: relation.reads)
    bounds = {step for step in steps if _stored_behind(step) == {table}}
    full = in_order([tracer.models.defined_by(node)], lambda relation: relation.reads)
    always = {tracer.show(f) for step in full if isinstance(step, Select) for f in step.filters}
    for step in steps:
        if isinstance(step, Select) and step not in bounds:
            for predicate in step.filters:
                if tracer.show(predicate) not in always:
                    return _read(tracer, step, predicate, bounds)
    return None


def _read(tracer: Tracer, step: Select, predicate: Expr, bounds: set[Relation]) -> Watermark:
    def reads_own_table(side: Expr) -> bool:
        read = [*tracer.graph.read_by(side), *(item.relation for item in step.inputs_in(side))]
        return any(relation in bounds for relation in read)

    comparison = predicate.find(exp.GT, exp.GTE, exp.LT, exp.LTE)
    if comparison is None:
        return Watermark(step, predicate, None, rereads=not reads_own_table(predicate))
    compared, bound = comparison.this, comparison.expression
    if isinstance(comparison, exp.LT | exp.LTE):
        compared, bound = bound, compared
    parts = [bound, *(r.body for r in bounds if not isinstance(r, Stored))]
    looks_back = any(
        part.find(exp.Sub, exp.DateSub, exp.DateAdd, exp.Neg, *_ROUNDING) for part in parts
    )
    strict = isinstance(comparison, exp.GT | exp.LT)
    to_date = any(cast.to.is_type("date") for cast in compared.find_all(exp.Cast))
    rounded = to_date or bool(compared.find(*_ROUNDING, exp.Date))
    rereads = not strict or not reads_own_table(bound) or (looks_back and not rounded)
    skips = (strict and rounded) or (not looks_back and any(part.find(exp.Add) for part in parts))
    extremes = tuple(call for part in parts for call in part.find_all(exp.Max))
    return Watermark(step, predicate, compared, rereads and not skips, looks_back, skips, extremes)


_ROUNDING = (exp.DateTrunc, exp.TimestampTrunc)


def _stored_behind(relation: Relation) -> set[Relation]:
    return {r for r in in_order([relation], lambda step: step.reads) if isinstance(r, Stored)}
