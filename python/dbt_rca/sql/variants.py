"""What a relation would hold if some of the relations behind it were different."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from sqlglot import exp

from dbt_rca.sql.build import Expr, column, fails, identifier, not_null, row_number, select
from dbt_rca.sql.columns import Definition
from dbt_rca.sql.graph import Graph, Settled, in_order
from dbt_rca.sql.relations import Input, Relation, Select, SetOperation, Stored, sources_of
from dbt_rca.sql.rows import Rows


def variant(
    graph: Graph,
    root: Relation,
    changes: Mapping[Relation, Relation],
    definition: Definition = lambda _: None,
) -> Relation:
    """The root, recomputed with the changes in place. It is the root itself if none reaches it.

    A table between a change and the root is replaced by its `definition`.
    """
    changed: dict[Relation, Relation] = {}
    for relation in reached(root, changes, definition):
        if relation in changes:
            changed[relation] = changed.get(changes[relation], changes[relation])
        elif isinstance(relation, Stored) and (defined := definition(relation)):
            changed[relation] = changed[defined]
        else:
            changed[relation] = _reading(graph, relation, changed)
    return changed.get(root, root)


def reached(
    root: Relation, changes: Mapping[Relation, Relation], definition: Definition
) -> list[Relation]:
    """The changed relations and all between them and the root, each after what it reads."""

    def reads(relation: Relation) -> tuple[Relation, ...]:
        if relation in changes:
            return (changes[relation],)
        if isinstance(relation, Stored):
            return (defined,) if (defined := definition(relation)) else ()
        return () if isinstance(relation, Settled) else relation.reads

    found: dict[Relation, None] = {}
    for relation in in_order([root], reads):
        if relation in changes or any(read in found for read in reads(relation)):
            found[relation] = None
    return list(found)


def without(graph: Graph, rows: Rows) -> Relation:
    """The relation, less these rows."""
    return graph.rewrite(rows.relation, Rows(rows.relation, fails(rows.condition)).select())


def with_usual_values(graph: Graph, rows: Rows, names: Sequence[str]) -> Relation:
    """The relation, with these rows borrowing those columns from one of the others."""
    others = Rows(rows.relation, fails(rows.condition))
    columns = rows.relation.every_column()
    for name in names:
        usual = others.where(not_null(column(name))).select({name: column(name)}).limit(1)
        columns[name] = exp.Subquery(this=usual)
    both = exp.union(others.select(), rows.select(columns), distinct=False)
    return graph.rewrite(rows.relation, both)


def one_per_key(
    graph: Graph, rows: Rows, key: Sequence[Expr], order: Sequence[Expr] = ()
) -> Relation:
    """The relation, with only one of these rows for each key."""
    columns = rows.relation.every_column()
    ranked = rows.select({**columns, "rca_copy": row_number(key, order)})
    first = select(columns, ranked, column("rca_copy").eq(1))
    others = Rows(rows.relation, fails(rows.condition)).select()
    return graph.rewrite(rows.relation, exp.union(others, first, distinct=False))


def reading_instead(graph: Graph, step: Select, item: Input, other: Relation) -> Relation:
    """The select, with another relation as one of its inputs."""
    body = step.body.copy()
    source = next(source for source in sources_of(body) if source.alias == item.alias)
    source.set("this", identifier(other.name))
    return graph.rewrite(step, body)


def _reading(graph: Graph, relation: Relation, changed: Mapping[Relation, Relation]) -> Relation:
    if isinstance(relation, SetOperation):
        branches = tuple(changed.get(branch, branch) for branch in relation.reads)
        other = replace(relation, name=graph.new_name(f"{relation.label}_if"), reads=branches)
        graph.register(other)
        return other
    body = relation.body.copy()
    for reference in body.find_all(exp.Table):
        if (read := graph.get(reference)) and read in changed:
            reference.set("this", identifier(changed[read].name))
    return graph.rewrite(relation, cast(exp.Query, body))
