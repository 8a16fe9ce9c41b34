"""A model as it would be if its aggregates had kept their rows, and the columns of those rows.

Each aggregate gives way to its value for one row, so sums over the result stay what they were.
That fails for SQL such as `having`, so whoever uses the result checks its totals.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from dbt_rca.diagnose.why.measure import (
    Fraction,
    NotAFraction,
    Term,
    aggregate_of,
    fraction_of,
    per_row,
)
from dbt_rca.sql.build import Expr, column, identifier, named, select, union_all
from dbt_rca.sql.columns import Definition, Place, plain_column
from dbt_rca.sql.graph import Graph
from dbt_rca.sql.relations import (
    Input,
    Relation,
    Select,
    SetOperation,
    Stored,
    aggregates,
    sources_of,
)

RATIO = ("rca_ratio_top", "rca_ratio_bottom")


@dataclass(frozen=True)
class Detail:
    relation: Relation
    """It has the columns of the relation that it stands for, and the `dropped` ones."""
    dropped: Mapping[str, Place] = field(default_factory=dict)
    blurred: frozenset[str] = frozenset()
    """Columns that held a group's value, and now hold one row's."""
    depth: int = 0
    """How many aggregates were undone."""

    @property
    def has_ratio(self) -> bool:
        return RATIO[0] in self.relation.columns


@dataclass(frozen=True)
class Widening:
    graph: Graph
    definition: Definition
    depth: int
    """How many aggregates in a row may be undone."""
    everywhere: bool = False
    """Tables are looked behind also where no aggregate is."""
    wants_ratio: bool = False
    """If the one measured column is a ratio, its two sides are handed up as `RATIO`."""

    def of(self, relation: Relation, measured: Collection[str]) -> Detail:
        if isinstance(relation, Stored) and (defined := self.definition(relation)):
            if (measured and self.depth) or self.everywhere:
                inner = self.of(defined, measured)
                has_all = set(relation.columns) <= set(defined.columns)
                if has_all and (inner.depth or inner.has_ratio or self.everywhere):
                    return inner
        elif isinstance(relation, Select):
            return self._select(relation, measured)
        elif isinstance(relation, SetOperation) and relation.is_union:
            return self._union(relation, measured)
        return Detail(relation)

    def _select(self, step: Select, measured: Collection[str]) -> Detail:
        values = [step.outputs[name] for name in measured if name in step.outputs]
        is_grouped = step.group_keys is not None
        can_ungroup = self.depth and any(map(aggregates, values)) and not step.has_subtotals
        if step.is_distinct or (is_grouped and (step.is_limited or not can_ungroup)):
            return Detail(step)
        ratio = _ratio_in(values[0], is_grouped) if self.wants_ratio and values else None
        inputs = self._inputs(step, values, passes_ratio=ratio is None)
        body, keys = step.body.copy(), step.group_keys or []
        for source in sources_of(body):
            if source.alias in inputs:
                source.set("this", identifier(inputs[source.alias].relation.name))
        dropped, extra = _dropped(step, inputs)
        if ratio:
            extra |= {RATIO[0]: per_row(ratio.top, keys), RATIO[1]: per_row(ratio.bottom, keys)}
        for alias in (alias for alias, inner in inputs.items() if inner.has_ratio):
            extra |= {name: column(name, alias) for name in RATIO}
        outputs = {
            name: _for_one_row(value, keys if name in measured else None)
            for name, value in step.outputs.items()
        }
        body.set("expressions", named(outputs | extra))
        for clause in ("group", "having", "order") if is_grouped else ():
            body.set(clause, None)
        blurred = frozenset(
            name
            for name, value in step.outputs.items()
            if aggregates(value)
            or any(
                c.name in inputs[c.table].blurred
                for c in step.columns_in(value)
                if c.table in inputs
            )
        )
        depth = is_grouped + max((inner.depth for inner in inputs.values()), default=0)
        return Detail(self.graph.define(f"{step.label}_detail", body), dropped, blurred, depth)

    def _inputs(self, step: Select, values: list[Expr], passes_ratio: bool) -> dict[str, Detail]:
        """Only one input may gain rows, and none if those rows are counted."""
        feeding = step.inputs_in(*values)
        counts = any(value.find(exp.Count, exp.CountIf, exp.Avg) for value in values)
        is_copy = len(values) == 1 and _copied(values[0]) is not None
        inner = replace(
            self,
            depth=self.depth - (step.group_keys is not None),
            wants_ratio=self.wants_ratio and passes_ratio and is_copy,
        )

        def measured(item: Input) -> list[str]:
            read = [c.name for c in step.columns_in(*values) if c.table == item.alias]
            return read if feeding == [item] and not counts else []

        return {i.alias: inner.of(i.relation, measured(i)) for i in step.inputs if i.relation}

    def _union(self, step: SetOperation, measured: Collection[str]) -> Detail:
        if step.body.args.get("distinct"):
            return Detail(step)
        parts = []
        for branch in step.reads:
            outputs = step.outputs_of(branch)
            read = [outputs[name].name for name in measured if outputs[name] != exp.null()]
            parts.append((outputs, replace(self, wants_ratio=False).of(branch, read)))
        dropped = {n: place for _, inner in reversed(parts) for n, place in inner.dropped.items()}
        dropped = {name: place for name, place in dropped.items() if name not in step.columns}
        selects = (
            select(
                {
                    **outputs,
                    **{n: column(n) if n in inner.dropped else exp.null() for n in dropped},
                },
                inner.relation.name,
            )
            for outputs, inner in parts
        )
        blurred = (n for own, inner in parts for n in own if own[n].name in inner.blurred)
        relation = self.graph.define(f"{step.label}_detail", union_all(*selects))
        return Detail(relation, dropped, frozenset(blurred), max(i.depth for _, i in parts))


def _dropped(
    step: Select, inputs: Mapping[str, Detail]
) -> tuple[dict[str, Place], dict[str, Expr]]:
    """The inputs' columns that the select does not hand on. A namesake gets its table's name."""
    kept = {(c.table, c.name) for c in map(plain_column, step.outputs.values()) if c}
    places: dict[str, Place] = {}
    values: dict[str, Expr] = {}
    for alias, inner in inputs.items():
        own = step.input(alias).relation
        assert own is not None
        for name, place in {**{n: (own, n) for n in own.columns}, **inner.dropped}.items():
            if (alias, name) not in kept and name not in inner.blurred:
                is_taken = name in places or name in step.columns
                label = f"{place[0].label}.{place[1]}" if is_taken else name
                if label not in places:
                    places[label], values[label] = place, column(name, alias)
    return places, values


def _for_one_row(value: Expr, group: list[Expr] | None) -> Expr:
    """Without a `group`, the result need not add up, and only has to be of the right type."""
    result = exp.Paren(this=value.copy())
    for call in aggregates(result):
        whole = call.parent if isinstance(call.parent, exp.Filter) else call
        while isinstance(whole.parent, exp.IgnoreNulls | exp.RespectNulls | exp.WithinGroup):
            whole = whole.parent
        try:
            term = aggregate_of(whole).top[0]
        except NotAFraction:
            one = next(call.find_all(exp.Column), None)
            whole.replace(one.copy() if one and isinstance(call, exp.Min | exp.Max) else exp.null())
            continue
        if term.is_distinct:
            whole.replace(exp.convert(1) if group is None else term.per_row(group))
        else:
            whole.replace(exp.Paren(this=term.value.copy()))
    unwrapped: Expr = result.this
    if group is None or not aggregates(value):
        return unwrapped
    # Rounding each row would not add up to the rounded total.
    return unwrapped.this if isinstance(unwrapped, exp.Round) else unwrapped


def _ratio_in(value: Expr, is_grouped: bool) -> Fraction | None:
    def summed(part: Expr) -> Fraction:
        if not isinstance(part, exp.Column):
            raise NotAFraction
        return Fraction((Term(part),))

    try:
        found = fraction_of(value, aggregate_of if is_grouped else summed)
    except NotAFraction:
        return None
    return found if found.bottom else None


def _copied(value: Expr) -> exp.Column | None:
    while isinstance(value, exp.Round | exp.Coalesce):
        value = value.this
    return plain_column(value)
