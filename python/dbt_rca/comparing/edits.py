"""Which nodes the change touches itself. Macros, vars and packages show in the compiled SQL."""

from contextlib import suppress

from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.sides import Side
from dbt_rca.sql.build import identifier
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.splicing import reading

# How a table takes its rows in. No replay of its SQL shows what these do.
WRITING_SETTINGS = (
    *("unique_key", "incremental_strategy", "incremental_predicates", "predicates"),
    *("merge_update_columns", "merge_exclude_columns", "event_time", "begin", "batch_size"),
    *("lookback", "strategy", "updated_at", "check_cols", "hard_deletes"),
    *("invalidate_hard_deletes", "dbt_valid_to_current", "snapshot_meta_column_names"),
)
_OTHER_SETTINGS = (
    *("materialized", "column_types", "delimiter", "pre-hook", "post-hook", "sql_header"),
    *("severity", "error_if", "warn_if", "fail_calc", "limit"),
)
_KINDS = ("model", "seed", "snapshot", "test", "unit_test", "function")


def edited_nodes(base: Side, head: Side, dialect: str) -> set[str]:
    """Of the working tree, new ones included."""
    nodes = (node for node in head.project.nodes.values() if node.kind in _KINDS)
    return {node.id for node in nodes if _is_edited(base, head, node, dialect)}


def read_by(project: Project, node: Node) -> list[Node]:
    """The tables in its compiled SQL, which takes in that of its ephemeral parents."""
    found: dict[str, Node] = {}
    for parent in (project.nodes[each] for each in project.parents(node.id)):
        behind = read_by(project, parent) if parent.materialized == "ephemeral" else [parent]
        found |= {one.id: one for one in behind if one.holds_data and one.relation}
    return list(found.values())


def settings_changed(old: Node, new: Node, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _setting(old, name) != _setting(new, name)]


def placeless(base: Side, side: Side, node_id: str, sql: str, dialect: str) -> str:
    """A node's SQL, whatever the schema or the alias under which each model is built."""
    node = side.project.nodes[node_id]
    names = {
        str(one.relation): identifier(one.id).sql(dialect)
        for one in (node, *read_by(side.project, node))
        if one.relation and (one.kind != "source" or one.id in base.compiled.moved_sources)
    }
    return reading(sql, names, dialect)


def _increment_differs(base: Side, head: Side, node: Node, dialect: str) -> bool:
    old, new = (side.compiled.increments.get(node.id) for side in (base, head))
    return not _is_same_sql(base, head, node.id, (old, new), dialect)


def _is_edited(base: Side, head: Side, new: Node, dialect: str) -> bool:
    if (old := base.project.nodes.get(new.id)) is None or new.id in base.doubts:
        return True
    if settings_changed(old, new, WRITING_SETTINGS + _OTHER_SETTINGS):
        return True
    if _contract(old) != _contract(new):
        return True
    if new.kind == "seed":
        then, now = (side.compiled.seeds.get(new.id) for side in (base, head))
        if then and now and then.digest:
            return then.digest != now.digest
        return old.checksum != new.checksum or (then is None) != (now is None)
    if old.compiled_code is None or new.compiled_code is None:
        is_same = (old.raw_code, old.checksum, old.parents) == (
            new.raw_code,
            new.checksum,
            new.parents,
        )
        return (
            not is_same or old.compiled_code != new.compiled_code or _reads_moved(base, head, new)
        )
    sql = old.compiled_code, new.compiled_code
    return not _is_same_sql(base, head, new.id, sql, dialect) or _increment_differs(
        base, head, new, dialect
    )


def _reads_moved(base: Side, head: Side, node: Node) -> bool:
    """Without SQL to compare, a source that is now another table shows only here."""
    sources = (one for one in read_by(head.project, node) if one.kind == "source")
    then = base.project.nodes
    return any(
        one.id in then and then[one.id].relation != one.relation
        for one in sources
        if one.id not in base.compiled.moved_sources
    )


def _is_same_sql(
    base: Side, head: Side, node_id: str, texts: tuple[str | None, str | None], dialect: str
) -> bool:
    old, new = texts
    if old is None or new is None or old == new:
        return old == new
    with suppress(Untraceable):
        then = placeless(base, base, node_id, old, dialect)
        return then == placeless(base, head, node_id, new, dialect)
    return False


def _setting(node: Node, name: str) -> object:
    value = node.config.get(name) or None
    return value.lower() if name == "severity" and isinstance(value, str) else value


def _contract(node: Node) -> list[tuple[str, str | None]]:
    return [(column.name, column.data_type) for column in node.columns if node.has_contract]
