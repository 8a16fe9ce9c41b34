"""What one column reaches: by its values, or by deciding which rows there are."""

from collections.abc import Mapping
from graphlib import TopologicalSorter

from sqlglot import exp

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import Expr
from dbt_rca.sql.columns import Place, made_from, places_in
from dbt_rca.sql.conditions import known_column
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import Graph, in_order
from dbt_rca.sql.relations import Relation, Select, SetOperation, Stored
from dbt_rca.trace.tracer import Tracer

# Stands among the columns for the set of rows itself, and so for every column too.
ROWS = ""


def reached_by(tracer: Tracer, start: Node, column: str) -> tuple[list[str], list[str]]:
    """The nodes that the column reaches, and notes on any that are only assumed to be reached."""
    project = tracer.project
    below = [n for n in project.descendants(start.id) if project.nodes[n].holds_data]
    tracer.models.expect([start.id, *below])
    try:
        own = tracer.models.table(start) if start.is_input else tracer.models.defined_by(start)
    except Untraceable:
        try:
            own = tracer.models.table(start)
        except Untraceable as error:
            raise RcaError(f"{error}, so its columns are not known. Build it first.") from error
    hit = {start.id: {known_column(column, own.columns, start.label)}}
    notes = []
    for node_id in TopologicalSorter({n: project.parents(n) for n in below}).static_order():
        node = project.nodes[node_id]
        if node_id == start.id or not any(hit.get(parent) for parent in node.parents):
            continue
        try:
            tracer.reader.renew()
            hit[node_id] = columns_hit(tracer.graph, node, tracer.models.defined_by(node), hit)
        except Untraceable as error:
            hit[node_id] = {ROWS}
            notes.append(f"{error}. It is taken to use the column.")
    return [node_id for node_id in below if hit.get(node_id)], notes


def columns_hit(
    graph: Graph, node: Node, root: Relation, earlier: Mapping[str, set[str]]
) -> set[str]:
    def is_earlier(step: Relation) -> bool:
        return isinstance(step, Stored) or step.node != node.id

    hit: dict[Relation, set[str]] = {}
    for step in in_order([root], lambda relation: () if is_earlier(relation) else relation.reads):
        if is_earlier(step):
            hit[step] = earlier.get(step.node or "", set())
        elif any(ROWS in hit[read] for read in step.reads) or any(
            n in hit[r] for r, n in deciding(graph, step)
        ):
            hit[step] = {ROWS}
        else:
            sources = {
                name: made_from(graph, (step, name), lambda _: None) for name in step.columns
            }
            hit[step] = {
                name for name in step.columns if any(n in hit[r] for r, n in sources[name])
            }
    merged_on = {name.lower() for name in node.unique_key}
    return {ROWS} if any(name.lower() in merged_on for name in hit[root]) else hit[root]


def deciding(graph: Graph, step: Relation) -> list[Place]:
    """The input columns that decide which rows a step gives."""
    if not isinstance(step, Select):
        keeps_all = (
            isinstance(step, SetOperation) and step.is_union and not step.body.args.get("distinct")
        )
        return [] if keeps_all else [(read, name) for read in step.reads for name in read.columns]
    clauses = ["where", "having", "qualify", *(["order"] if step.picks_rows else [])]
    clauses += ["group"] if step.has_subtotals else []
    parts: list[Expr] = [step.expand(c) for name in clauses if (c := step.body.args.get(name))]
    parts += [*(step.body.args.get("joins") or ()), *(step.body.args.get("windows") or ())]
    parts += [
        *(step.group_keys or ()),
        *step.distinct_on,
        *(step.outputs.values() if step.is_distinct or _picks_by_all(step) else ()),
    ]
    return list(places_in(graph, step, *parts))


def _picks_by_all(step: Select) -> bool:
    order = step.body.args.get("order")
    keys = order.expressions if order and step.picks_rows else ()
    return any(isinstance(key.this, exp.Var) and key.this.name.upper() == "ALL" for key in keys)
