"""Tells which nodes were edited between a failure and its resume."""

import hashlib
import json
from collections.abc import Mapping

from dbt_rca.domain.project import Node, Project

# The settings that decide a table's rows. A new tag or owner does not call for a rebuild.
_SHAPING = (
    *("materialized", "incremental_strategy", "unique_key", "event_time", "begin", "batch_size"),
    *("strategy", "updated_at", "check_cols", "column_types", "delimiter"),
)
# Those that decide whether it runs or passes, with dbt's defaults. Other files may set them.
_RUNNING: Mapping[str, object] = {
    **dict.fromkeys(("pre-hook", "post-hook", "sql_header", "grants", "where")),
    "on_schema_change": "ignore",
    "severity": "error",
    "error_if": "!= 0",
}


def fingerprints(project: Project) -> dict[str, str]:
    macros: dict[tuple[str, ...], str] = {}
    found = {}
    for node in project.nodes.values():
        if node.macros not in macros:
            macros[node.macros] = _digest(_macro_code(project, node))
        settings = [node.config.get(name) for name in _SHAPING]
        settings += _running(node)
        found[node.id] = _digest([node.checksum, node.relation, settings, macros[node.macros]])
    return found


def changed_since(earlier: Mapping[str, str], project: Project) -> frozenset[str]:
    """Edited and new nodes. With nothing to compare against, none."""
    current = fingerprints(project) if earlier else {}
    return frozenset(node for node, mark in current.items() if earlier.get(node) != mark)


def _running(node: Node) -> list[object]:
    found: list[object] = [
        (name, value)
        for name, default in _RUNNING.items()
        if (value := node.config.get(name)) and str(value).lower() != default
    ]
    if node.has_contract:
        found += [(column.name, column.data_type) for column in node.columns]
    return found


def _macro_code(project: Project, node: Node) -> list[str]:
    """Of every macro that it calls, however indirectly."""
    code: dict[str, str] = {}
    built_in = ("macro.dbt.", f"macro.dbt_{project.adapter}.")
    pending = list(node.macros)
    while pending:
        macro = project.macros.get(pending.pop())
        # dbt adds its own macros to a node as it runs it, so they would pass for an edit.
        if macro and macro.id not in code and not macro.id.startswith(built_in):
            code[macro.id] = macro.code
            pending += macro.macros
    return [code[name] for name in sorted(code)]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:12]
