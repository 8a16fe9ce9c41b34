"""Reads --metric, and takes it apart into sums that can be split by segment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbt_rca.domain.errors import RcaError
from dbt_rca.sql.build import Expr, as_double, choice, column_names, count, not_null, over, when
from dbt_rca.sql.columns import is_volatile
from dbt_rca.sql.conditions import bind_columns
from dbt_rca.sql.graph import Graph
from dbt_rca.sql.relations import Relation

_SHAPES = (
    "--metric must be one aggregate: a sum, count, count(distinct), avg, or a ratio of these,"
    ' such as --metric "sum(revenue)".'
)
_NOT_ONE_VALUE = (exp.Query, exp.Window, exp.DML, exp.DDL, exp.Command, exp.Placeholder)


class NotAFraction(Exception):
    pass


@dataclass(frozen=True)
class Term:
    """The sum of a value, or the number of its distinct values."""

    value: Expr
    weight: float = 1
    is_count: bool = False
    is_distinct: bool = False

    def per_row(self, group: Sequence[Expr]) -> Expr:
        """Rows that repeat a distinct value share it, so that segments still add up."""
        value = as_double(self.value)
        if self.is_distinct:
            copies = over(count(), [*group, self.value])
            value = when(not_null(self.value), _divided(exp.convert(1), copies))
        value = exp.Coalesce(this=value, expressions=[exp.convert(0)])
        return value if self.weight == 1 else value * as_double(exp.convert(self.weight))


Terms = tuple[Term, ...]


@dataclass(frozen=True)
class Fraction:
    top: Terms
    bottom: Terms = ()
    is_exact: bool = True
    """Otherwise it only moves as the metric does, as for a ratio of two averages."""

    def times(self, factor: float) -> "Fraction":
        return replace(self, top=tuple(replace(t, weight=t.weight * factor) for t in self.top))


def per_row(terms: Terms, group: Sequence[Expr]) -> Expr:
    return reduce(lambda left, right: left + right, (term.per_row(group) for term in terms))


@dataclass(frozen=True)
class Measure:
    text: str
    expression: Expr
    fraction: Fraction

    @property
    def columns(self) -> list[str]:
        return column_names(self.expression)

    @property
    def terms(self) -> Terms:
        return (*self.fraction.top, *self.fraction.bottom)

    @property
    def of_nothing(self) -> float | None:
        """Its value where there are no rows."""
        return None if self.fraction.bottom else 0


def read_measure(text: str, graph: Graph, table: Relation, owner: str) -> Measure:
    try:
        parsed = [statement for statement in sqlglot.parse(text, read=graph.dialect) if statement]
    except (SqlglotError, RecursionError) as error:
        raise RcaError(f"--metric is not valid SQL: {text!r}. {_SHAPES}") from error
    if len(parsed) != 1 or parsed[0].find(*_NOT_ONE_VALUE) or is_volatile(parsed[0]):
        raise RcaError(f"{_SHAPES} It may only read the model's columns.")
    expression = bind_columns(parsed[0].unalias(), table.columns, owner)
    try:
        fraction = fraction_of(expression, aggregate_of)
    except NotAFraction:
        raise RcaError(f"{_SHAPES} {text!r} is not.") from None
    # Whole numbers would be divided to a whole number on some engines, and zero is no divisor.
    for division in reversed(list(expression.find_all(exp.Div))):
        if division.find(exp.AggFunc):
            safe = _divided(division.this, division.expression)
            expression = safe if division is expression else expression
            division.replace(safe)
    return Measure(" ".join(text.split()), expression, fraction)


def fraction_of(expression: Expr, leaf: Callable[[Expr], Fraction]) -> Fraction:
    """`leaf` reads whatever is no arithmetic."""
    found = _read(expression, leaf)
    if not isinstance(found, Fraction):
        raise NotAFraction
    return found


def aggregate_of(call: Expr) -> Fraction:
    only = None
    if isinstance(call, exp.Filter):
        call, only = call.this, call.expression.this
    if not isinstance(call, exp.Sum | exp.Avg | exp.Count | exp.CountIf):
        raise NotAFraction
    value = exp.convert(1) if call.this is None or call.this.is_star else call.this
    is_distinct = isinstance(value, exp.Distinct)
    if value.find(exp.AggFunc) or (is_distinct and not isinstance(call, exp.Count)):
        raise NotAFraction
    if is_distinct:
        parts = value.expressions
        value = parts[0] if len(parts) == 1 else exp.Tuple(expressions=[p.copy() for p in parts])
    if isinstance(call, exp.CountIf):
        value = when(value, exp.convert(1))
    value = when(only, value) if only else value
    ones = value if isinstance(value, exp.Literal) else choice([(not_null(value), 1)], 0)
    counted = Term(value if is_distinct else ones, is_count=True, is_distinct=is_distinct)
    if isinstance(call, exp.Sum | exp.Avg):
        return Fraction((Term(value),), (counted,) * isinstance(call, exp.Avg))
    return Fraction((counted,))


def _divided(top: Expr, bottom: Expr) -> Expr:
    divisor = exp.Nullif(this=as_double(bottom), expression=exp.convert(0))
    return exp.Div(this=as_double(top), expression=divisor, typed=True)


def _read(part: Expr, leaf: Callable[[Expr], Fraction]) -> Fraction | float:
    if isinstance(part, exp.Paren | exp.Cast | exp.Round | exp.Nullif | exp.Coalesce):
        return _read(part.this, leaf)
    if isinstance(part, exp.Literal) and part.is_number:
        return float(part.name)
    if isinstance(part, exp.Neg):
        return _product(_read(part.this, leaf), -1)
    if isinstance(part, exp.Case) and len(guarded := list(part.find_all(exp.Div))) == 1:
        branches = [*(branch.args["true"] for branch in part.args["ifs"]), part.args.get("default")]
        return _read(next((b for b in branches if b and b.find(exp.Div)), guarded[0]), leaf)
    if not isinstance(part, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.SafeDivide):
        return leaf(part)
    left, right = _read(part.this, leaf), _read(part.expression, leaf)
    if isinstance(part, exp.Mul):
        return _product(left, right)
    if isinstance(part, exp.Add | exp.Sub):
        return _sum(left, _product(right, -1) if isinstance(part, exp.Sub) else right)
    if isinstance(right, Fraction) and isinstance(left, Fraction):
        return Fraction(left.top, right.top, is_exact=not (left.bottom or right.bottom))
    if isinstance(right, Fraction) or not right:
        raise NotAFraction
    return _product(left, 1 / right)


def _product(left: Fraction | float, right: Fraction | float) -> Fraction | float:
    if not isinstance(right, Fraction):
        return left.times(right) if isinstance(left, Fraction) else left * right
    if isinstance(left, Fraction):
        raise NotAFraction
    return right.times(left)


def _sum(left: Fraction | float, right: Fraction | float) -> Fraction | float:
    if not isinstance(left, Fraction):
        return _sum(right, left) if isinstance(right, Fraction) else left + right
    if not isinstance(right, Fraction):
        right = Fraction(left.bottom, left.bottom).times(right)
    if left.bottom != right.bottom or not right.top:
        raise NotAFraction
    return replace(left, top=(*left.top, *right.top))
