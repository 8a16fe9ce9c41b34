"""Columns that some model or test equates with given ones, and which so hold the same values."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

from sqlglot import exp

from dbt_rca.dbt_io.plain_sql import plain_sql
from dbt_rca.domain.project import Node, Project
from dbt_rca.sql.build import Expr
from dbt_rca.sql.columns import Place, lineage, places_in
from dbt_rca.sql.flatten import Untraceable, parse_query
from dbt_rca.sql.graph import Graph, in_order
from dbt_rca.sql.relations import Relation, Select, Stored
from dbt_rca.trace.models import Models

StoredColumn = tuple[str | None, str]
"""A node, and a column of its table."""


def joined_columns(
    project: Project,
    graph: Graph,
    models: Models,
    names: Iterable[str],
    is_given: Callable[[Place], bool],
) -> set[StoredColumn]:
    """Through any number of joins. `names` are what the given columns are called somewhere."""
    nodes = _may_join(project, graph, names)
    models.expect([node.id for node in nodes])
    pairs = [pair for node in nodes for pair in _equated(graph, models, node)]

    @cache
    def stored(place: Place) -> set[StoredColumn]:
        behind = lineage(graph, place, models.definition)
        return {(table.node, name) for table, name in behind if isinstance(table, Stored)}

    found: set[StoredColumn] = set()
    while reached := {
        source
        for known, other in pairs
        if not stored(other) <= found and (stored(known) & found or is_given(known))
        for source in stored(other)
    }:
        found |= reached
    return found


def _may_join(project: Project, graph: Graph, names: Iterable[str]) -> list[Node]:
    """A sieve by names alone, which spares most models the warehouse and the full analysis."""
    waiting = {node.id: _text(project, node) for node in project.nodes.values() if _can_join(node)}
    links: dict[str, set[str]] = {}
    joins: dict[str, set[str] | None] = {}
    known: set[str] = set()
    new = given = {name.lower() for name in names}
    while new:
        known |= new
        for node_id in [each for each, text in waiting.items() if any(n in text for n in new)]:
            del waiting[node_id]
            joins[node_id] = _link_names(project, graph, project.nodes[node_id], links, given)
        new = {other for name in known for other in links.get(name, ())} - known
    return [project.nodes[each] for each, used in joins.items() if used is None or used & known]


def _can_join(node: Node) -> bool:
    """Of the generic tests, only those that compare tables or look a key up."""
    looks_up = node.check is None or len(node.parents) > 1 or "field" in node.check.arguments
    return node.language == "sql" and node.kind in ("model", "snapshot", "test") and looks_up


def _text(project: Project, node: Node) -> str:
    macros = (project.macros[each].code for each in node.macros if each in project.macros)
    return (node.compiled_code or " ".join([node.raw_code, str(node.check), *macros])).lower()


def _link_names(
    project: Project, graph: Graph, node: Node, links: dict[str, set[str]], given: set[str]
) -> set[str] | None:
    """Links the names that the node renames or equates. Gives the latter, or None in doubt."""
    if (sql := node.compiled_code or plain_sql(project, node)) is None:
        return None
    try:
        query = parse_query(sql, graph)
    except Untraceable:
        return set()
    used = {name.name.lower() for join in query.find_all(exp.Join) for name in _using(join)}
    pairs = [(_names(left), _names(right)) for left, right in _equalities(query)]
    used |= {name for left, right in pairs if left and right for name in left | right}
    renames = [(_names(each.this), {each.alias.lower()}) for each in query.find_all(exp.Alias)]
    # Only a given column makes each of several that it is made from as private as itself.
    back = [(alias, parts) for parts, alias in renames if len(parts) == 1 or alias <= given]
    for left, right in (*pairs, *(pair[::-1] for pair in pairs), *renames, *back):
        for name in left:
            links.setdefault(name, set()).update(right)
    return None if any(join.method == "NATURAL" for join in query.find_all(exp.Join)) else used


def _equated(graph: Graph, models: Models, node: Node) -> Iterator[tuple[Place, Place]]:
    """Each pair, both ways round."""

    def own_reads(step: Relation) -> tuple[Relation, ...]:
        return () if isinstance(step, Stored) else step.reads

    with suppress(Untraceable):
        for step in in_order([models.defined_by(node)], own_reads):
            for left, right in _equalities(step.body) if isinstance(step, Select) else ():
                assert isinstance(step, Select)
                for one in places_in(graph, step, left):
                    for other in places_in(graph, step, right):
                        yield from ((one, other), (other, one))


def _equalities(query: Expr) -> Iterator[tuple[Expr, Expr]]:
    for found in query.find_all(exp.EQ, exp.NullSafeEQ, exp.In):
        if not isinstance(found, exp.In):
            yield found.this, found.expression
        elif (inner := found.args.get("query")) is not None:
            yield from ((found.this, output) for output in inner.unnest().selects)


def _using(join: exp.Join) -> list[Expr]:
    return join.args.get("using") or []


def _names(expression: Expr) -> set[str]:
    return {found.name.lower() for found in expression.find_all(exp.Column)}
