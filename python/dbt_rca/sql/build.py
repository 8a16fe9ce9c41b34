"""Small pieces of SQL, as sqlglot trees. Every function copies what it is given."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import TypeVar

from sqlglot import exp

Expr = exp.Expr
E = TypeVar("E", bound=Expr)

KEY_SEPARATOR = chr(31)
NULL_KEY = "-"


def identifier(name: str) -> exp.Identifier:
    return exp.to_identifier(name, quoted=True)


def column(name: str, table: str | None = None) -> exp.Column:
    return exp.Column(this=identifier(name), table=identifier(table) if table else None)


def table(name: str, alias: str | None = None) -> exp.Table:
    named = exp.TableAlias(this=identifier(alias)) if alias else None
    return exp.Table(this=identifier(name), alias=named)


def written(rows: Iterable[Iterable[object]], names: Iterable[str]) -> exp.Select:
    """Rows of literals. sqlglot's own builder cannot quote the names."""
    columns = list(map(identifier, names))
    values = exp.Values(
        expressions=[exp.convert(tuple(row)) for row in rows],
        alias=exp.TableAlias(this=exp.to_identifier("v"), columns=columns),
    )
    return exp.select(*(exp.column(name.copy()) for name in columns)).from_(values)


def named(expressions: Mapping[str, Expr]) -> list[Expr]:
    return [exp.Alias(this=e.copy(), alias=identifier(name)) for name, e in expressions.items()]


def numbered(expressions: Iterable[E], prefix: str = "k") -> dict[str, E]:
    return {f"{prefix}{position}": e for position, e in enumerate(expressions)}


def select(
    outputs: Mapping[str, Expr], source: str | exp.Query, where: Expr | None = None
) -> exp.Select:
    """Reads a relation by name, or a query."""
    read = table(source) if isinstance(source, str) else source.subquery("q")
    return filtered(exp.Select(expressions=named(outputs), from_=exp.From(this=read)), where)


def filtered(query: exp.Select, condition: Expr | None) -> exp.Select:
    return query if condition is None or condition == exp.true() else query.where(condition.copy())


def all_of(*conditions: Expr | None) -> Expr:
    kept = [c for c in conditions if c is not None and c != exp.true()]
    return exp.and_(*kept) if kept else exp.true()


def any_of(*conditions: Expr) -> Expr:
    return exp.or_(*conditions) if conditions else exp.false()


def is_null(value: Expr) -> Expr:
    return exp.Is(this=_operand(value), expression=exp.null())


def not_null(value: Expr) -> Expr:
    return exp.Not(this=exp.Paren(this=is_null(value)))


def holds(condition: Expr) -> Expr:
    """True or false, never null, so that it can be negated or grouped by."""
    return exp.Coalesce(this=condition.copy(), expressions=[exp.false()])


def fails(condition: Expr) -> Expr:
    return exp.Not(this=holds(condition))


def when(condition: Expr, value: Expr) -> Expr:
    return exp.Case(ifs=[exp.If(this=condition.copy(), true=value.copy())])


def count(value: Expr | None = None) -> Expr:
    return exp.Count(this=value.copy() if value else exp.Star())


def count_if(condition: Expr) -> Expr:
    return count(when(condition, exp.Literal.number(1)))


def count_distinct(value: Expr) -> Expr:
    return exp.Count(this=exp.Distinct(expressions=[value.copy()]))


def least(value: Expr) -> Expr:
    return exp.Min(this=value.copy())


def greatest(value: Expr) -> Expr:
    return exp.Max(this=value.copy())


def as_text(value: Expr) -> Expr:
    return exp.Cast(this=value.copy(), to=exp.DataType(this=exp.DataType.Type.TEXT))


def as_double(value: Expr) -> Expr:
    return exp.Cast(this=value.copy(), to=exp.DataType.build("double"))


def total(value: Expr) -> Expr:
    return exp.Sum(this=value.copy())


def choice(branches: Iterable[tuple[Expr, Expr | int]], otherwise: Expr | int | None) -> Expr:
    """A `case`."""
    ifs = [exp.If(this=test.copy(), true=exp.convert(then, copy=True)) for test, then in branches]
    default: Expr = exp.convert(otherwise, copy=True)
    return exp.Case(ifs=ifs, default=default) if ifs else default


def union_all(*queries: exp.Query) -> exp.Query:
    return reduce(lambda left, right: exp.union(left, right, distinct=False), queries)


def row_number(partition: Iterable[Expr] = (), order: Iterable[Expr] = ()) -> Expr:
    return over(exp.RowNumber(), partition, order)


def over(call: Expr, partition: Iterable[Expr] = (), order: Iterable[Expr] = ()) -> Expr:
    ordered = [e.copy() for e in order]
    return exp.Window(
        this=call.copy(),
        partition_by=[e.copy() for e in partition],
        order=exp.Order(expressions=ordered) if ordered else None,
        over="OVER",
    )


def descending(value: Expr) -> Expr:
    return exp.Ordered(this=value.copy(), desc=True, nulls_first=False)


def row_key(values: Iterable[Expr]) -> Expr:
    """One text that is equal when all the values are, nulls included.

    `is not distinct from` would say the same, but Postgres and Trino cannot hash-join on it.
    """
    parts: list[Expr] = []
    for value in values:
        marked = exp.DPipe(this=exp.Literal.string("="), expression=as_text(value))
        parts.append(exp.Coalesce(this=marked, expressions=[exp.Literal.string(NULL_KEY)]))
        parts.append(exp.Chr(expressions=[exp.Literal.number(ord(KEY_SEPARATOR))]))
    if not parts:
        return exp.Literal.string("")
    return reduce(lambda left, right: exp.DPipe(this=left, expression=right), parts[:-1])


def key_parts(key: Expr) -> list[Expr]:
    """The values that a `row_key` is made of, in their place. None for any other expression."""
    pieces = key.flatten() if isinstance(key, exp.DPipe) else [key]
    marked = [piece.this for piece in pieces if isinstance(piece, exp.Coalesce)]
    texts = [part.expression for part in marked if isinstance(part, exp.DPipe)]
    values = [text.this for text in texts if isinstance(text, exp.Cast)]
    return values if row_key(values) == key else []


def one_of(value: Expr, choices: Iterable[Expr]) -> Expr:
    return exp.In(this=_operand(value), expressions=list(choices))


def among(values: Iterable[Expr], query: exp.Query) -> Expr:
    """The values are a row of the query, by SQL's equality: nulls match nothing."""
    parts = [_operand(value) for value in values]
    subject = parts[0] if len(parts) == 1 else exp.Tuple(expressions=parts)
    return exp.In(this=subject, query=exp.Subquery(this=query.copy()))


def conjuncts(condition: Expr | None) -> list[Expr]:
    if condition is None:
        return []
    if isinstance(condition, exp.Where | exp.Having | exp.Qualify | exp.Paren):
        return conjuncts(condition.this)
    if isinstance(condition, exp.And):
        return [part for side in condition.flatten(unnest=False) for part in conjuncts(side)]
    return [] if condition == exp.true() else [condition]


def own_nodes(expression: Expr) -> Iterator[Expr]:
    """The parts of an expression, without entering its subqueries."""
    return expression.walk(prune=lambda node: isinstance(node, exp.Query))


def own_columns(expression: Expr) -> list[exp.Column]:
    return [node for node in own_nodes(expression) if isinstance(node, exp.Column)]


def column_names(*expressions: Expr) -> list[str]:
    return list(dict.fromkeys(c.name for e in expressions for c in own_columns(e)))


def swapped(query: exp.Select, part: Expr, instead: Expr) -> exp.Select:
    """A copy, with `instead` wherever that part stands."""
    changed = query.copy()
    for same in [node for node in changed.find_all(type(part)) if node == part]:
        same.replace(instead.copy())
    return changed


def substitute(expression: Expr, values: Mapping[str, Expr]) -> Expr:
    """Puts in what each unqualified column stands for."""
    result = exp.Paren(this=expression.copy())
    for found in own_columns(result):
        if not found.table and found.name in values:
            value = values[found.name]
            found.replace(value.copy() if found.parent is result else _operand(value))
    substituted: Expr = result.this.pop()
    return substituted


def unqualified(expression: Expr) -> Expr:
    result = expression.copy()
    for found in own_columns(result):
        found.set("table", None)
    return result


def _operand(value: Expr) -> Expr:
    binds_loosely = isinstance(value, exp.Binary | exp.Not | exp.Neg | exp.Predicate)
    return exp.Paren(this=value.copy()) if binds_loosely else value.copy()
