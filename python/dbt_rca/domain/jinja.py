"""What a node's Jinja does besides printing SQL, as far as its text shows."""

import re

from dbt_rca.domain.project import Node, Project

_COLUMNS = re.compile(r"\bget_columns_in_(relation|query)\b|\bget_column_schema_from_query\b")
# The package's own way to ask for columns. Its query reads no row.
_DESCRIBING = re.compile(r"\bdbt_rca\.\w*_describe\b")
_TYPES = re.compile(r"\b(dtype|data_type|is_(string|number|numeric|integer|float))\b")
_QUERY = re.compile(r"\b(run_query|statement|adapter\.execute)\s*\(")
_VAR = re.compile(r"\bvar\s*[(.]")
_CLOCK = re.compile(r"\b(run_started_at|invocation_id|modules\.datetime)\b")


def jinja_of(project: Project, node: Node) -> str:
    """With that of its ephemeral parents, and of every macro but dbt's own."""
    built_in = ("macro.dbt.", f"macro.dbt_{project.adapter}.")
    nodes, macros = [node], dict[str, str]()
    for each in nodes:
        parents = (project.nodes[parent] for parent in project.parents(each.id))
        nodes += [one for one in parents if one.materialized == "ephemeral" and one not in nodes]
    pending = [name for each in nodes for name in each.macros]
    while pending:
        macro = project.macros.get(pending.pop())
        if not macro or macro.id.startswith(built_in) or _DESCRIBING.search(macro.id):
            continue
        if macro.id not in macros:
            macros[macro.id] = macro.code
            pending += macro.macros
    arguments = str(node.check.arguments) if node.check else ""
    return "\n".join([*(each.raw_code for each in nodes), arguments, *macros.values()])


def asks_for_columns(jinja: str) -> bool:
    return bool(_COLUMNS.search(jinja) or _DESCRIBING.search(jinja))


def asks_for_types(jinja: str) -> bool:
    return bool(_TYPES.search(jinja) or _DESCRIBING.search(jinja))


def asks_for_rows(jinja: str) -> bool:
    return bool(_QUERY.search(jinja))


def reads_vars(jinja: str) -> bool:
    return bool(_VAR.search(jinja))


def prints_the_clock(jinja: str) -> bool:
    return bool(_CLOCK.search(jinja))
