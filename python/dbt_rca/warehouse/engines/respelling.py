"""Rewrites that several engines need of a query, where sqlglot leaves it as it is."""

from collections.abc import Callable

from sqlglot import exp

TypeOf = Callable[[exp.Expr], exp.DataType | None]


def order_numberings(query: exp.Expr) -> None:
    """For engines whose `row_number()` needs an order. There, a number is a constant."""
    for window in query.find_all(exp.Window):
        is_unordered = not window.args.get("order") and not window.alias
        if is_unordered and isinstance(window.this, exp.RowNumber):
            window.set("order", exp.Order(expressions=[exp.convert(1)]))


def texts_in(query: exp.Expr) -> list[exp.Cast]:
    """The casts to text, innermost first."""
    return [cast for cast in query.find_all(exp.Cast) if cast.to.is_type("text")][::-1]


def call(name: str, *arguments: exp.Expr | str | int) -> exp.Expr:
    """A function in the engine's own spelling."""
    return exp.Anonymous(this=name, expressions=[exp.convert(a, copy=True) for a in arguments])
