"""Carries numbers from the rows of tables to the rows that a query makes of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from sqlglot import exp

from dbt_rca.sql.build import Expr, column, identifier, named, over, select, total
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.graph import Settled
from dbt_rca.sql.relations import Relation, Select, SetOperation, Stored, sources_of, windows
from dbt_rca.worlds.world import World

MODULUS = 2**32


@dataclass
class Provenance:
    """Each measure of a result row is its sum over the input rows that the row depends on.

    Where rows cannot be followed, as into a subquery or a pivot, it depends on all of them.
    """

    world: World
    flow: Flow
    names: Sequence[str]
    leaf: Callable[[Stored, Relation], tuple[Relation, Mapping[str, Expr]]]
    """For a leaf and its rows in this world: where to read them, and their measures."""
    _done: dict[Relation, Relation] = field(default_factory=dict)

    def result(self) -> Relation:
        for step in self.flow.steps:
            self._done[step] = self._measured(step)
        return self._done[self.flow.root]

    def _measured(self, step: Relation) -> Relation:
        if isinstance(step, Stored):
            if defined := self.flow.definition(step):
                return self._done[defined]
            rows, measures = self.leaf(step, self.world.relation(step))
            return self._adding(step, rows, measures)
        if isinstance(step, Select) and not step.has_subtotals:
            return self._select(step)
        if isinstance(step, SetOperation) and step.is_union:
            return self._union(step)
        reads = () if isinstance(step, Settled) else step.reads
        whole = {name: _plus(self._of_all(read, name) for read in reads) for name in self.names}
        return self._adding(step, self.world.relation(step), whole)

    def _adding(self, step: Relation, rows: Relation, measures: Mapping[str, Expr]) -> Relation:
        own = {name: column(name) for name in rows.columns if not name.startswith("rca_role")}
        added = {name: measures.get(name, exp.convert(0)) for name in self.names}
        return self._define(step, select(own | added, rows.name))

    def _select(self, step: Select) -> Relation:
        graph, body = self.world.tracer.graph, step.body.copy()
        joined = {item.alias for item in step.inputs if item.relation}
        direct = [source for source in sources_of(body) if source.alias_or_name in joined]
        consulted: list[Relation] = []
        for reference in list(body.find_all(exp.Table)):
            if read := graph.get(reference):
                is_joined = any(reference is source for source in direct)
                consulted += [] if is_joined else [read]
                instead = self._done[read] if is_joined else self.world.relation(read)
                reference.set("this", identifier(instead.name))
        measures = {}
        for name in self.names:
            own = _plus(
                exp.func("coalesce", column(name, alias), exp.convert(0)) for alias in joined
            )
            own = own if step.group_keys is None else total(own)
            others = (self._of_all(read, name) for read in dict.fromkeys(consulted))
            measures[name] = _bounded(_plus([*_spread(step, own), *others]))
        body.set("expressions", [*body.expressions, *named(measures)])
        if not step.is_distinct:
            return self._define(step, body)
        body.set("distinct", None)
        return self._one_of_each(step, body)

    def _union(self, step: SetOperation) -> Relation:
        graph = self.world.tracer.graph
        branches = tuple(self._in_place(branch) for branch in step.reads)
        body = exp.Union(distinct=False, by_name=step.body.args.get("by_name"))
        name, columns = graph.new_name(step.label), (*step.columns, *self.names)
        every = replace(step, name=name, columns=columns, body=body, reads=branches)
        graph.register(every)
        if not step.body.args.get("distinct"):
            return every
        return self._one_of_each(step, select(every.every_column(), every.name))

    def _in_place(self, branch: Relation) -> Relation:
        done = self._done[branch]
        outputs = {name: column(name) for name in (*branch.columns, *self.names)}
        is_alike = done.columns == tuple(outputs)
        return done if is_alike else self._define(branch, select(outputs, done.name))

    def _one_of_each(self, step: Relation, rows: exp.Select) -> Relation:
        sums = {name: _bounded(total(column(name))) for name in self.names}
        query = select(step.every_column() | sums, rows).group_by(*step.every_column().values())
        return self._define(step, query)

    def _of_all(self, read: Relation, name: str) -> Expr:
        whole = exp.func("coalesce", total(column(name)), exp.convert(0))
        return exp.Subquery(this=select({name: _bounded(whole)}, self._done[read].name))

    def _define(self, step: Relation, query: exp.Query) -> Relation:
        return self.world.tracer.graph.define(f"{step.label}_fed", query)


def _spread(step: Select, own: Expr) -> list[Expr]:
    """A row depends on its window's frame, or on its whole partition if it is ranked."""
    qualify = step.body.args.get("qualify")
    found = [w for e in (*step.outputs.values(), *filter(None, [qualify])) for w in windows(e)]
    sums = [over(total(own), step.distinct_on)] if step.distinct_on else []
    for window in found:
        call = window.find(exp.AggFunc)
        if isinstance(call, exp.Sum | exp.Avg | exp.Count | exp.Min | exp.Max):
            framed = window.copy()
            framed.set("this", total(own))
            sums.append(exp.func("coalesce", framed, exp.convert(0)))
        else:
            sums.append(over(total(own), step.partition_of(window)))
    return [own, *dict.fromkeys(sums)] if found else sums or [own]


def _plus(terms: Iterable[Expr]) -> Expr:
    listed = sorted(terms, key=str)
    return reduce(lambda left, right: left + right, listed) if listed else exp.convert(0)


def _bounded(value: Expr) -> Expr:
    return exp.cast(exp.Mod(this=exp.paren(value), expression=exp.convert(MODULUS)), "bigint")
