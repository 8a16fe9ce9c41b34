"""What keeps a node's SQL from saying what its table would hold. Each reason is a clause."""

import re
from collections.abc import Mapping

from dbt_rca.comparing.edits import WRITING_SETTINGS, settings_changed
from dbt_rca.domain.project import Node
from dbt_rca.domain.sides import Side
from dbt_rca.domain.wording import listed

_PLAIN = (
    *("table", "view", "incremental", "ephemeral", "materialized_view", "dynamic_table"),
    *("external", "seed", "snapshot", "test"),
)
_CHANGES_ROWS = re.compile(
    r"\b(update|delete\s+from|insert\s+into|merge\s+into|truncate(\s+table)?)\s+\{\{-?\s*this\b"
    r"|\balter\s+table\s+\{\{-?\s*this\b[^;]*\bcolumn\b",
    re.IGNORECASE,
)
_CALL = re.compile(r"(\w+)\s*\(")


def obstacle_in(side: Side, node: Node) -> str | None:
    if node.language != "sql":
        return f"it is a {node.language.capitalize()} model"
    if node.materialized and node.materialized not in _PLAIN:
        return f"its materialization, {node.materialized}, may do anything"
    if node.id in side.compiled.writers:
        return "its Jinja writes to the warehouse"
    if _CHANGES_ROWS.search(_hooks(side, node, "post-hook")):
        return "a post-hook changes its rows"
    return side.doubts.get(node.id)


def obstacle_between(base: Side, head: Side, old: Node, new: Node) -> str | None:
    if old.config.get("sql_header") != new.config.get("sql_header"):
        return "its sql_header changes"
    hooks = _hooks(base, old, "pre-hook"), _hooks(head, new, "pre-hook")
    if new.keeps_history and hooks[0] != hooks[1] and any(map(_CHANGES_ROWS.search, hooks)):
        return "a pre-hook that changes its rows is edited"
    if new.kind == "snapshot" and (names := settings_changed(old, new, WRITING_SETTINGS)):
        return f"what later snapshots record depends on its {listed(names)}, which changes"
    return None


def _hooks(side: Side, node: Node, kind: str) -> str:
    """With the macros that they call."""
    hooks = (one.get("sql") for one in node.config.get(kind) or () if isinstance(one, Mapping))
    text = "\n".join(filter(None, hooks))
    macros = side.project.macros_by_name
    called = (macro.code for name in _CALL.findall(text) for macro in macros.get(name, ()))
    # A macro that is handed the table calls it something else.
    own = (re.sub(r"\{\{-?\s*(relation|table|model)\w*", "{{ this", code) for code in called)
    return "\n".join([text, *own]) if "this" in text else "\n".join([text, *called])
