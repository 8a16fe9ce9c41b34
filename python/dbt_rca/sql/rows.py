"""Sets of rows, and the rows of its inputs that each kind of relation made them from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from dbt_rca.sql.build import (
    Expr,
    all_of,
    column,
    conjuncts,
    count,
    count_distinct,
    fails,
    not_null,
    numbered,
    own_columns,
    own_nodes,
    row_key,
    row_number,
    select,
    substitute,
    unqualified,
)
from dbt_rca.sql.graph import Graph, keyed
from dbt_rca.sql.relations import (
    Input,
    Relation,
    Select,
    SetOperation,
    aggregates,
    mark,
    sources_of,
    windows,
)

_KEEPING_LEFT = (("LEFT", ""), ("LEFT", "OUTER"))
# Each step that uses a column twice doubles a condition on it, so a large one gives way to keys.
_LARGEST_CONDITION = 600


@dataclass(frozen=True)
class Rows:
    """The rows of a relation that meet a condition over its unqualified columns."""

    relation: Relation
    condition: Expr = field(default_factory=exp.true)

    def where(self, condition: Expr) -> "Rows":
        return Rows(self.relation, all_of(self.condition, condition))

    def select(self, outputs: Mapping[str, Expr] | None = None) -> exp.Select:
        return select(outputs or self.relation.every_column(), self.relation.name, self.condition)

    def count(self) -> exp.Select:
        return self.select({"n": count()})

    def keys(self, graph: Graph, values: Sequence[Expr]) -> Relation:
        return graph.keys(self.select({"k": row_key(values)}))


@dataclass(frozen=True)
class Joined:
    """The joined and filtered input rows of a select that meet a condition."""

    step: Select
    condition: Expr
    marked: tuple[Input, ...] = ()
    """The inputs whose markers the condition uses."""

    def where(self, condition: Expr, *marked: Input) -> "Joined":
        return Joined(self.step, all_of(self.condition, condition), (*self.marked, *marked))

    def select(self, outputs: Mapping[str, Expr]) -> exp.Select:
        return self.step.joined(outputs, self.condition, marked=self.marked)

    def numbered(self, outputs: Mapping[str, Expr], inputs: Sequence[Input]) -> exp.Select:
        """Selects with markers that tell the rows of each of those inputs apart."""
        step, query = self.step, self.step.joined(outputs, self.condition)
        matches_nearest = any(item.join and item.join.method for item in step.inputs)
        for item in inputs:
            # An engine moves no filter below a numbering, so it would number the whole table.
            own = [p for p in conjuncts(self.condition) if _is_only_about(step, item, p)]
            sooner = None if item.optional or matches_nearest else unqualified(all_of(*own))
            mark(query, [item], row_number(), sooner)
        return query

    def without(self, graph: Graph) -> Relation:
        """The select, leaving these rows out."""
        body = self.step.body.where(fails(self.condition))
        mark(body, self.marked, exp.Literal.number(1))
        return graph.rewrite(self.step, body)

    def rows_of(self, graph: Graph, item: Input) -> Rows:
        """Exactly the rows of one input that take part."""
        step = self.step
        assert item.relation is not None
        condition = all_of(*step.filters, self.condition)
        parts = conjuncts(condition)
        own = [part for part in parts if _is_only_about(step, item, part)]
        keeps_all = item is step.inputs[0] and all(
            other.join and (other.join.side, other.join.kind) in _KEEPING_LEFT
            for other in step.inputs[1:]
        )
        if keeps_all and len(own) == len(parts):
            return Rows(item.relation, unqualified(condition))
        # Rows that agree on every column that a condition reads share their fate.
        joins = step.body.args.get("joins") or ()
        deciding = [c for c in step.columns_in(condition, *joins) if c.table == item.alias]
        deciding = [c for c in deciding if c.name in item.relation.columns]
        taking_part = self.where(not_null(item.marker), item) if item.optional else self
        keys = graph.keys(taking_part.select({"k": row_key(deciding)}))
        # Its own conditions are implied, but are far cheaper for the engine to try first.
        return Rows(
            item.relation, all_of(*map(unqualified, own), keyed(map(unqualified, deciding), keys))
        )


def surplus_of(rows: Rows, key: Iterable[Expr]) -> exp.Select:
    """Counts the rows beyond one for each key."""
    return rows.select({"n": exp.Sub(this=count(), expression=count_distinct(row_key(key)))})


def repeated(graph: Graph, rows: Rows, key: Sequence[Expr]) -> Rows:
    """Those of the rows that share their key with another of them."""
    groups = rows.select({"k": row_key(key)}).group_by(*key).having(count() > 1)
    return rows.where(keyed(key, graph.keys(groups))) if key else rows


def joined_behind(graph: Graph, rows: Rows, *, partitions: bool = False) -> Joined:
    """The joined rows that a select made these from: for an aggregate, the whole groups.

    A window's own row is behind it. With `partitions`, so is the rest of its partition.
    """
    step = rows.relation
    assert isinstance(step, Select)
    condition = step.expand(rows.condition)
    is_large = sum(1 for _ in condition.walk()) > _LARGEST_CONDITION
    is_spread = any(isinstance(node, exp.Explode) for node in own_nodes(condition))
    is_grouped = step.has_subtotals or aggregates(condition)
    if partitions and (shared := shared_partition(step)) is not None:
        deciding = [key for key in shared if not aggregates(key)]
    elif not (step.picks_rows or is_grouped or windows(condition) or is_large or is_spread):
        return Joined(step, condition)
    elif step.group_keys is not None:
        deciding = step.group_keys
    else:
        late = [step.body.args.get(clause) for clause in ("qualify", "order", "windows")]
        clauses = [part for clause in late for part in _listed(clause)]
        deciding = [*step.columns_in(condition, *step.distinct_on, *map(step.expand, clauses))]
        if step.is_limited:
            deciding = [*step.columns_in(*deciding, *step.outputs.values())]
    extra = numbered(deciding, "rca_k")
    chosen = select({"k": row_key(map(column, extra))}, step.with_outputs(extra), rows.condition)
    return Joined(step, keyed(deciding, graph.keys(chosen)))


def groups_kept(graph: Graph, relation: Relation) -> Joined | None:
    """The rows of the groups that pass a `having`, if the relation only hands those groups on."""
    rows = Rows(relation)
    while isinstance(step := rows.relation, Select) and not (step.compares_rows or step.is_limited):
        if step.group_keys is not None:
            keeps_some = step.group_keys and step.picks_rows
            return joined_behind(graph, rows) if keeps_some else None
        if len(step.inputs) != 1 or step.reads != (step.inputs[0].relation,):
            break
        rows = joined_behind(graph, rows).rows_of(graph, step.inputs[0])
    return None


def shared_partition(step: Select) -> list[Expr] | None:
    """The keys that all of a select's windows and deduplications keep apart, if it has any."""
    parts = [*step.outputs.values(), *conjuncts(step.body.args.get("qualify"))]
    partitions = [step.partition_of(window) for part in parts for window in windows(part)]
    partitions += [step.distinct_on] if step.distinct_on else []
    if not partitions:
        return None
    return [key for key in partitions[0] if all(key in other for other in partitions)]


def branch_rows(graph: Graph, rows: Rows) -> list[Rows]:
    """The rows of each branch that reach these rows of a union, intersect or except."""
    step = rows.relation
    assert isinstance(step, SetOperation)
    condition = rows.condition
    if not step.is_union:
        whole = list(step.every_column().values())
        condition = keyed(whole, rows.keys(graph, whole))
    branches = step.reads[:1] if isinstance(step.body, exp.Except) else step.reads
    return [Rows(branch, substitute(condition, step.outputs_of(branch))) for branch in branches]


def consulted_rows(graph: Graph, joined: Joined) -> Iterator[Rows]:
    """At least the rows that a select's subqueries and semi-joins looked at for these rows."""
    step = joined.step
    direct = [
        s for s, item in zip(sources_of(step.body), step.inputs, strict=True) if item.relation
    ]
    for reference in step.body.find_all(exp.Table):
        relation = graph.get(reference)
        if relation is None or any(reference is source for source in direct):
            continue
        pairs = list(_correlations(step, reference))
        if not pairs:
            yield Rows(relation)
            continue
        outer = graph.keys(joined.select({"k": row_key(value for _, value in pairs)}))
        yield Rows(relation, keyed((unqualified(own) for own, _ in pairs), outer))


def equalities(conditions: Iterable[Expr], alias: str) -> list[tuple[Expr, Expr]]:
    """For each `mine = other`: the side that reads only this input, and the side that does not."""
    sides = [(c.this, c.expression) for c in conditions if isinstance(c, exp.EQ | exp.NullSafeEQ)]
    return [
        (own, other)
        for left, right in sides
        for own, other in ((left, right), (right, left))
        if _tables(own) == {alias} and _tables(other) and alias not in _tables(other)
    ]


def _tables(expression: Expr) -> set[str]:
    return {found.table for found in own_columns(expression)}


def is_correlated(step: Select, condition: Expr) -> bool:
    return any(step.columns_in(query) for query in condition.find_all(exp.Query))


def _is_only_about(step: Select, item: Input, condition: Expr) -> bool:
    """It can be asked of the input's rows alone."""
    known = item.relation.columns if item.relation else ()
    is_own = all(c.table == item.alias and c.name in known for c in step.columns_in(condition))
    return is_own and not is_correlated(step, condition)


def _correlations(step: Select, reference: exp.Table) -> Iterator[tuple[Expr, Expr]]:
    """Equalities that tie a subquery's table to the select around it."""
    query = reference.find_ancestor(exp.Select)
    if query is None or query is step.body:
        return
    inner = {source.alias_or_name for source in sources_of(query)}
    outer = {item.alias for item in step.inputs if item.relation} - inner
    pairs = equalities(conjuncts(query.args.get("where")), reference.alias)
    yield from ((own, other) for own, other in pairs if _tables(other) <= outer)


def _listed(clause: Expr | list[Expr] | None) -> list[Expr]:
    return clause if isinstance(clause, list) else [clause] if clause else []
