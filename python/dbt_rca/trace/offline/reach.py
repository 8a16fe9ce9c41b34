"""Follows a column through the outlines of the nodes below it."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

from sqlglot import exp

from dbt_rca.domain.project import Node, Project
from dbt_rca.sql.conditions import known_column, spelled
from dbt_rca.sql.flatten import Untraceable, parse_query
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, Select, Stored
from dbt_rca.trace.offline import doubts
from dbt_rca.trace.offline.doubts import Unsettled, is_partial, is_written
from dbt_rca.trace.offline.outlines import Outline, Outlines
from dbt_rca.trace.reach import ROWS, columns_hit


def reached_offline(
    project: Project, dialect: str, catalog: Mapping[str, Sequence[str]], start: Node, column: str
) -> tuple[list[str], list[str]]:
    """What `reached_by` gives. Raises `Unsettled` if that depends on the warehouse."""
    outlines = Outlines(project, dialect, catalog)
    listed = outlines.columns(start)
    is_shown = spelled(column, listed) is not None
    if is_shown or not (is_partial(listed) or catalog):
        name = known_column(column, listed, start.label)
    elif is_partial(listed) and start.relation:
        name = outlines.assume(start, column)
    else:
        raise Unsettled  # It may be newer than the catalog.
    below = [n for n in project.descendants(start.id) if project.nodes[n].holds_data]
    hit, notes, carriers = {start.id: {name}}, [], {start.id}
    for node_id in TopologicalSorter({n: project.parents(n) for n in below}).static_order():
        node = project.nodes[node_id]
        if node_id == start.id or not any(hit.get(parent) for parent in node.parents):
            continue
        try:
            outline = outlines.of(node)
        except Untraceable as error:
            hit[node_id] = {ROWS}
            notes.append(f"{error}. It is taken to use the column.")
            continue
        steps = in_order([outline.root], lambda step: step.reads)
        _settle(outline, steps, hit)
        hit[node_id] = columns_hit(outline.graph, node, outline.root, hit)
        if not is_shown:
            carrying = _carrying(steps, name, carriers)
            is_shown = any(_names(step, name, carrying) for step in steps)
            carriers |= {node_id} if outline.root in carrying else set()
    if not is_shown:
        raise Unsettled  # The name may be a typing error.
    return [node_id for node_id in below if hit.get(node_id)], notes


def _settle(outline: Outline, steps: Sequence[Relation], hit: Mapping[str, set[str]]) -> None:
    followed = {name for step in steps for name in hit.get(step.node or "", ())} - {ROWS}
    if not followed:
        return  # Whatever reads those rows is reached, whichever columns it takes.
    for step in steps:
        if doubts.counts_positions(step):
            raise Unsettled
        if isinstance(step, Select):
            doubts.bind_unlisted(outline.graph, step, followed)
    if any(is_partial(step.columns) for step in steps) and doubts.needs_every_name(
        parse_query(outline.sql, outline.graph), steps
    ):
        raise Unsettled


def _carrying(steps: Sequence[Relation], name: str, carriers: set[str]) -> set[Relation]:
    """The steps that can have a column of this name only if the start has."""
    found: set[Relation] = {s for s in steps if isinstance(s, Stored) and s.node in carriers}
    for step in steps:
        if isinstance(step, Select) and len(step.inputs) == 1 and step.inputs[0].relation in found:
            is_its_own = f"{name}_1" in step.columns or not isinstance(
                step.outputs.get(name), exp.Column
            )
            if not is_its_own and step.outputs[name].name == name:
                found.add(step)
    return found


def _names(step: Relation, name: str, carrying: set[Relation]) -> bool:
    """Whether the step would not run without the column."""
    if not isinstance(step, Select):
        return False
    aliases = {item.alias for item in step.inputs if item.relation in carrying}
    defined = [value for alias, value in step.outputs.items() if alias in (name, f"{name}_1")]
    # Beside an alias of that name, a bare mention elsewhere may mean the alias.
    is_aliased = any(type(value) is not exp.Column or value.name != name for value in defined)
    others = [*step.outputs.values(), *step.filters, *(step.body.args.get("joins") or ())]
    bare = (defined if is_aliased else others) if len(step.inputs) == 1 else []
    return any(
        is_written(found.args["table"]) or (is_written(found.this) and any(part is b for b in bare))
        for part in others
        for found in part.find_all(exp.Column)
        if found.name == name and found.table in aliases
    )
