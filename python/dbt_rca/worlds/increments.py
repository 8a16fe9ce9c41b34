"""One run of an incremental model, as dbt makes it."""

from contextlib import suppress

from sqlglot import exp

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node, as_names
from dbt_rca.sql.build import Expr, all_of, among, fails, numbered, union_all
from dbt_rca.sql.conditions import bind_columns, parse_condition
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import as_stored_in
from dbt_rca.worlds.world import World


def stored_table(tracer: Tracer, node: Node) -> Stored:
    table = tracer.models.table(node)
    if not isinstance(table, Stored):
        raise Untraceable(f"{node.label} has no table")
    return table


def unique_key(tracer: Tracer, node: Node) -> list[Expr]:
    """What a run matches stored rows by. Its parts are the user's SQL."""
    if node.only_appends:
        return []
    return _over_its_columns(tracer, node, node.unique_key)


def next_rows(world: World, node: Node, held: Relation) -> Relation:
    """What the next run selects, if the table holds these rows by then."""
    tracer, table = world.tracer, stored_table(world.tracer, node)
    increment = None if node.is_microbatch else tracer.models.next_increment(node)
    if increment is None:
        raise Untraceable(f"the next run of {node.label} cannot be foreseen")
    then = world if held is table else world.holding(table, held)
    return as_stored_in(tracer, table, then.relation(increment))


def after_run(world: World, node: Node, held: Relation) -> Relation:
    """What the table holds after that run."""
    tracer, coming = world.tracer, Rows(next_rows(world, node, held))
    staying = Rows(held)
    if key := unique_key(tracer, node):
        matched = among(key, coming.select(numbered(key)))
        staying = staying.where(fails(all_of(matched, *visible_to_the_merge(tracer, node))))
    columns = coming.relation.every_column()
    both = union_all(staying.select(columns), coming.select(columns))
    return tracer.graph.define(f"{node.name}_after", both)


def visible_to_the_merge(tracer: Tracer, node: Node) -> list[Expr]:
    """Its `incremental_predicates`. A stored row that fails one is never replaced."""
    written = node.config.get("incremental_predicates") or node.config.get("predicates")
    return _over_its_columns(tracer, node, as_names(written))


def _over_its_columns(tracer: Tracer, node: Node, texts: tuple[str, ...]) -> list[Expr]:
    columns = stored_table(tracer, node).columns
    with suppress(RcaError):
        parsed = (parse_condition(f"({text})", tracer.graph).unnest() for text in texts)
        parts = (p for e in parsed for p in (e.expressions if isinstance(e, exp.Tuple) else [e]))
        return [bind_columns(part, columns, node.label) for part in parts]
    return []
