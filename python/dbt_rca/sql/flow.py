"""Which columns of which tables a query is made from, and which only decide its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from dbt_rca.sql.build import Expr
from dbt_rca.sql.columns import Definition, Place, is_volatile, lineage, places_in
from dbt_rca.sql.graph import Graph, Settled, in_order
from dbt_rca.sql.relations import Relation, Select, Stored, aggregates, windows

_DECIDING = ("where", "group", "having", "qualify", "distinct", "windows")


@dataclass
class Flow:
    graph: Graph
    root: Relation
    definition: Definition
    """A table that it gives no definition for is a leaf."""
    _lineages: dict[Place, list[Place]] = field(default_factory=dict)

    @cached_property
    def steps(self) -> list[Relation]:
        return in_order([self.root], self._behind)

    @cached_property
    def leaves(self) -> list[Stored]:
        return [step for step in self.steps if isinstance(step, Stored) and not self._behind(step)]

    @cached_property
    def driving(self) -> set[Relation]:
        """The leaves whose rows become the query's, unlike those that it looks things up in."""

        def first(step: Relation) -> tuple[Relation, ...]:
            leading = step.inputs[0].relation if isinstance(step, Select) and step.inputs else None
            return (leading,) if leading else self._behind(step)

        return set(in_order([self.root], first)).intersection(self.leaves)

    def sources(self, name: str) -> set[Place]:
        """The leaves' columns that the values of a column come from."""
        return self._in_leaves((self.root, name))

    def tables(self, name: str) -> set[Relation]:
        """The leaves that can change a column's value. Any row of a group changes its count."""
        return {leaf for leaf, _ in self.sources(name)} | (
            self.driving if self.is_summary(name) else set()
        )

    def is_summary(self, name: str) -> bool:
        return any(aggregates(value) or windows(value) for value in self.expressions(name))

    def is_volatile(self, name: str) -> bool:
        return any(map(is_volatile, self.expressions(name)))

    def expressions(self, name: str) -> list[Expr]:
        """All that a column's value passes through."""
        places = self._lineage((self.root, name))
        return [step.outputs[at] for step, at in places if isinstance(step, Select)]

    @cached_property
    def deciding(self) -> set[Place]:
        """The leaves' columns that joins, filters and groupings read."""
        places = (places_in(self.graph, step, clause) for step, clause in self._clauses())
        return {leaf for some in places for place in some for leaf in self._in_leaves(place)}

    @cached_property
    def read(self) -> set[Place]:
        return self.deciding.union(*map(self.sources, self.root.columns))

    @property
    def rows_depend_on_the_clock(self) -> bool:
        return any(is_volatile(clause) for _, clause in self._clauses())

    def _clauses(self) -> Iterator[tuple[Select, Expr]]:
        for step in self.steps:
            if isinstance(step, Select):
                joins = [join.args.get("on") for join in step.body.args.get("joins") or ()]
                for part in (*joins, *(step.body.args.get(name) for name in _DECIDING)):
                    parts = part if isinstance(part, list) else [part]
                    yield from ((step, one) for one in parts if isinstance(one, exp.Expr))
                yield from ((step, key) for key in step.group_keys or ())

    def _in_leaves(self, place: Place) -> set[Place]:
        return {found for found in self._lineage(place) if found[0] in self.leaves}

    def _lineage(self, place: Place) -> list[Place]:
        if place not in self._lineages:
            self._lineages[place] = lineage(self.graph, place, self.definition)
        return self._lineages[place]

    def _behind(self, step: Relation) -> tuple[Relation, ...]:
        if isinstance(step, Stored):
            return (defined,) if (defined := self.definition(step)) else ()
        return () if isinstance(step, Settled) else step.reads
