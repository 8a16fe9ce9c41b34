"""The steps of a project's SQL: each table, CTE, subquery and union branch is one relation.

A relation's body reads other relations by their names in the `Graph`, so any of them can be
queried alone, and a query can mix the steps of several models.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from dbt_rca.sql.build import (
    Expr,
    all_of,
    column,
    conjuncts,
    filtered,
    identifier,
    named,
    own_nodes,
    select,
    substitute,
)


@dataclass(eq=False, kw_only=True)
class Relation:
    name: str
    columns: tuple[str, ...]
    body: Expr
    node: str | None = None
    """The dbt node that this holds, or whose SQL it is a part of."""
    label: str = ""
    """What that SQL calls it."""
    reads: tuple["Relation", ...] = ()

    def spell(self, name: str) -> str:
        """A column's name for people."""
        return name

    def every_column(self) -> dict[str, Expr]:
        return {name: column(name) for name in self.columns}


@dataclass(eq=False, kw_only=True)
class Stored(Relation):
    """A table, view or file. Its body is the reference to it."""

    types: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, str] = field(default_factory=dict)

    def spell(self, name: str) -> str:
        return self.spellings.get(name, name)


@dataclass(eq=False, kw_only=True)
class Opaque(Relation):
    """It can be queried, but its rows cannot be followed: a recursive CTE or a pivot."""


@dataclass(eq=False, kw_only=True)
class SetOperation(Relation):
    """Its branches are the relations that it reads."""

    _outputs: dict[Relation, dict[str, Expr]] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_union(self) -> bool:
        return isinstance(self.body, exp.Union)

    def outputs_of(self, branch: Relation) -> Mapping[str, Expr]:
        """What each of these columns is in one branch."""
        if branch not in self._outputs:
            self._outputs[branch] = self._read_from(branch)
        return self._outputs[branch]

    def _read_from(self, branch: Relation) -> dict[str, Expr]:
        if self.body.args.get("by_name"):
            sources = [name if name in branch.columns else None for name in self.columns]
        else:
            sources = list(branch.columns)
        # Alone, a bare null has no type, and Postgres would compare it as text.
        written = branch.outputs if isinstance(branch, Select) else {}
        return {
            name: column(source) if source and written.get(source) != exp.null() else exp.null()
            for name, source in zip(self.columns, sources, strict=False)
        }


@dataclass(eq=False, kw_only=True)
class Input:
    """One item of a from clause."""

    alias: str
    relation: Relation | None
    """None for what is written in place: values, unnest, a lateral subquery."""
    join: exp.Join | None
    optional: bool
    """An outer join may put nulls in its place."""

    @property
    def conditions(self) -> list[Expr]:
        return conjuncts(self.join.args.get("on")) if self.join else []

    @property
    def marker(self) -> exp.Column:
        """Under `Select.joined(marked=...)`: not null where one of its rows took part."""
        return column(f"rca_row_{self.alias}", self.alias)


@dataclass(eq=False, kw_only=True)
class Select(Relation):
    """One select, with its stars expanded and every column qualified by its input."""

    body: exp.Select
    inputs: tuple[Input, ...] = ()

    @cached_property
    def outputs(self) -> dict[str, Expr]:
        return {item.alias_or_name: item.unalias() for item in self.body.expressions}

    @cached_property
    def sources(self) -> dict[str, Expr]:
        """All that it reads under an alias, in its subqueries too."""
        found = self.body.find_all(exp.Table, exp.Subquery, exp.Lateral, exp.Unnest)
        return {source.alias: source for source in found if source.alias}

    @property
    def filters(self) -> list[Expr]:
        return conjuncts(self.body.args.get("where"))

    @cached_property
    def group_keys(self) -> list[Expr] | None:
        """None when it does not aggregate, and empty when all rows make one group."""
        group, outputs = self.body.args.get("group"), list(self.outputs.values())
        if group is None:
            return [] if self.body.args.get("having") or any(map(aggregates, outputs)) else None
        if group.args.get("all"):
            keys = [e for e in outputs if not aggregates(e) and not windows(e)]
        else:
            keys = group.expressions
        return [] if self.has_subtotals else [key for key in keys if key.find(exp.Column)]

    @property
    def has_subtotals(self) -> bool:
        group = self.body.args.get("group")
        return bool(group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets))

    @property
    def distinct_on(self) -> list[Expr]:
        distinct = self.body.args.get("distinct")
        on = distinct.args.get("on") if distinct else None
        return [self.expand(key) for key in on.expressions or [on]] if on else []

    @property
    def is_distinct(self) -> bool:
        return bool(self.body.args.get("distinct")) and not self.distinct_on

    @property
    def is_limited(self) -> bool:
        return any(self.body.args.get(clause) for clause in ("limit", "offset", "sample"))

    @property
    def picks_rows(self) -> bool:
        """Rows that pass the joins and the where clause may still be left out."""
        late = self.body.args.get("having") or self.body.args.get("qualify")
        return bool(late or self.distinct_on or self.is_limited)

    @cached_property
    def compares_rows(self) -> bool:
        """It has a window or a `distinct on`."""
        parts = [*self.outputs.values(), *conjuncts(self.body.args.get("qualify"))]
        return bool(self.distinct_on) or any(map(windows, parts))

    def expand(self, expression: Expr) -> Expr:
        """Rewrites an expression over these columns as one over the inputs."""
        return substitute(expression, self.outputs)

    def input(self, alias: str) -> Input:
        return next(item for item in self.inputs if item.alias == alias)

    def columns_in(self, *expressions: Expr) -> list[exp.Column]:
        """The inputs' columns that the expressions use, also from inside a subquery."""
        aliases = {item.alias for item in self.inputs}
        found = (c for e in expressions for c in e.find_all(exp.Column) if c.table in aliases)
        return list({(c.table, c.name): c for c in found if not _shadowed(c)}.values())

    def inputs_in(self, *expressions: Expr) -> list[Input]:
        used = {found.table for found in self.columns_in(*expressions)}
        return [item for item in self.inputs if item.alias in used]

    def partition_of(self, window: exp.Window) -> list[Expr]:
        defined = {w.name: w for w in self.body.args.get("windows") or ()}
        base = defined.get(window.alias)
        keys: list[Expr] = window.args.get("partition_by") or []
        return keys or (self.partition_of(base) if base is not None else [])

    def joined(
        self,
        outputs: Mapping[str, Expr],
        where: Expr | None = None,
        *,
        marked: Sequence[Input] = (),
        through: int | None = None,
    ) -> exp.Select:
        """Selects from the joined and filtered inputs, before any grouping.

        With `through`, only the inputs up to that position are joined, and nothing is filtered.
        """
        query = exp.Select(expressions=named(outputs))
        if start := self.body.args.get("from_"):
            query.set("from_", start.copy())
        joins = self.body.args.get("joins") or []
        query.set("joins", [join.copy() for join in joins[:through]])
        mark(query, marked, exp.Literal.number(1))
        return filtered(query, all_of(*(self.filters if through is None else ()), where))

    def with_outputs(self, extra: Mapping[str, Expr]) -> exp.Select:
        """The whole select, with further columns."""
        query = self.body.copy()
        query.set("expressions", [*query.expressions, *named(extra)])
        return query


def mark(
    query: exp.Select, inputs: Sequence[Input], value: Expr, where: Expr | None = None
) -> None:
    """Gives those inputs of the query their marker column."""
    wanted = {item.alias: item for item in inputs}
    for source in list(sources_of(query)):
        item = wanted.get(source.alias)
        if item and item.relation:
            outputs = {**item.relation.every_column(), item.marker.name: value}
            source.replace(
                select(outputs, item.relation.name, where).subquery(identifier(item.alias))
            )


def sources_of(query: exp.Select) -> Iterator[Expr]:
    if start := query.args.get("from_"):
        yield start.this
    for join in query.args.get("joins") or ():
        yield join.this


def windows(expression: Expr) -> list[exp.Window]:
    return [node for node in own_nodes(expression) if isinstance(node, exp.Window)]


def aggregates(expression: Expr) -> list[Expr]:
    """The calls that reduce a group to one value, unlike those over a window."""
    found: list[Expr] = []
    for node in own_nodes(expression):
        if isinstance(node, exp.AggFunc):
            call: Expr = node
            while isinstance(call.parent, _CALL_CLAUSES) and call.arg_key == "this":
                call = call.parent
            if not (isinstance(call.parent, exp.Window) and call.arg_key == "this"):
                found.append(node)
    return found


_CALL_CLAUSES = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)


def _shadowed(found: exp.Column) -> bool:
    """A subquery around it has an input of the same name."""
    query = found.find_ancestor(exp.Select)
    while query is not None and query.parent is not None:
        if any(source.alias_or_name == found.table for source in sources_of(query)):
            return True
        query = query.find_ancestor(exp.Select)
    return False
