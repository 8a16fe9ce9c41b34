"""One run of an incremental model, as dbt makes it."""

from contextlib import suppress

from sqlglot import exp

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node, as_names
from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    choice,
    column,
    fails,
    identifier,
    is_null,
    named,
    numbered,
    union_all,
)
from dbt_rca.sql.conditions import bind_columns, parse_condition, spelled
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import as_stored_in
from dbt_rca.worlds.world import World

MERGE_SETTINGS = (
    *("incremental_predicates", "predicates"),
    *("merge_update_columns", "merge_exclude_columns"),
)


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
    return merged(world.tracer, node, held, next_rows(world, node, held))


def merged(
    tracer: Tracer, node: Node, held: Relation, selected: Relation, without: str = ""
) -> Relation:
    """The table after a run that selects these rows. `without` is one of `MERGE_SETTINGS`."""
    staying, coming, columns = Rows(held), Rows(selected), selected.every_column()
    written = coming.select(columns)
    if key := unique_key(tracer, node):
        matched = among(key, coming.select(numbered(key)))
        visible = [] if without.endswith("predicates") else visible_to_the_merge(tracer, node)
        staying = staying.where(fails(all_of(matched, *visible)))
        if not without.endswith("columns") and (frozen := _never_updated(node, selected)):
            written = _keeping(frozen, key, Rows(held, all_of(*visible)), coming)
    return tracer.graph.define(f"{node.name}_after", union_all(staying.select(columns), written))


def _never_updated(node: Node, rows: Relation) -> list[str]:
    updated, excluded = (
        {spelled(name, rows.columns) for name in as_names(node.config.get(setting))}
        for setting in ("merge_update_columns", "merge_exclude_columns")
    )
    merges = node.config.get("incremental_strategy") in (None, "merge")
    return [n for n in rows.columns if merges and (n in excluded or (updated and n not in updated))]


def _keeping(frozen: list[str], key: list[Expr], held: Rows, coming: Rows) -> exp.Select:
    """The coming rows, each with the stored values of those columns if it replaces a row."""
    keys, columns = numbered(key, "rca_key_"), coming.relation.every_column()
    old, new = (rows.select({**keys, **columns}) for rows in (held, coming))
    is_new = is_null(column(next(iter(keys)), "old"))
    outputs = {name: column(name, "new") for name in columns}
    kept = {name: choice([(is_new, outputs[name])], column(name, "old")) for name in frozen}
    on = all_of(*(column(name, "old").eq(column(name, "new")) for name in keys))
    query = exp.select(*named({**outputs, **kept})).from_(new.subquery(identifier("new")))
    return query.join(old.subquery(identifier("old")), on=on, join_type="left")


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
