"""A node's SQL as a full refresh would run it, where that takes no start of dbt."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from dbt_rca.domain.project import Node, Project

_IS_INCREMENTAL = "is_incremental"


def plain_sql(project: Project, node: Node) -> str | None:
    """An ephemeral parent may be left as its `cte_name`, and `is_incremental()` blocks left in."""
    if node.compiled_code and node.materialized != "incremental":
        return node.compiled_code
    from jinja2 import TemplateError

    with suppress(TemplateError, LookupError, TypeError, ValueError, ArithmeticError):
        return _rendered(project, node) or (
            node.compiled_code if _only_adds(project, node) else None
        )
    return None


def _rendered(project: Project, node: Node) -> str | None:
    """None if it uses a macro, a var or anything else that only dbt knows."""
    from jinja2 import StrictUndefined, meta
    from jinja2.sandbox import SandboxedEnvironment

    parents = [project.nodes[one] for one in project.parents(node.id)]
    uses = Counter((one.source_name, one.name) for one in parents)
    names = {
        key: one.relation or one.cte_name
        for one in parents
        if uses[key := (one.source_name, one.name)] == 1
    }
    context: dict[str, Callable[..., object] | str | None] = {
        "this": node.relation,
        "ref": lambda *path, **_: names[None, path[-1]],
        "source": lambda source, table: names[source, table],
        "config": lambda *_, **__: "",
        _IS_INCREMENTAL: lambda: False,
    }
    jinja = SandboxedEnvironment(undefined=StrictUndefined)
    template = jinja.parse(node.raw_code)
    if meta.find_undeclared_variables(template) - context.keys():
        return None
    return jinja.from_string(template).render(context)


def _only_adds(project: Project, node: Node) -> bool:
    """Whether an increment's SQL is the full SQL with some text added."""
    from jinja2 import Environment, nodes

    template = Environment(extensions=["jinja2.ext.do"]).parse(node.raw_code)
    blocks = [
        block
        for block in template.find_all(nodes.If)
        if isinstance(block.test, nodes.Call) and not (block.else_ or block.elif_)
        if block.test.node == nodes.Name(_IS_INCREMENTAL, "load")
        if all(isinstance(part, nodes.Output) for part in block.body)
    ]
    uses = sum(name.name == _IS_INCREMENTAL for name in template.find_all(nodes.Name))
    is_batched = node.config.get("incremental_strategy") == "microbatch"
    return uses == len(blocks) and not is_batched and not _asked_by_a_macro(project, node)


def _asked_by_a_macro(project: Project, node: Node) -> bool:
    seen, pending = set(), list(node.macros)
    while pending:
        if (macro := project.macros.get(pending.pop())) and macro.id not in seen:
            seen.add(macro.id)
            pending += macro.macros
    called = (one for name in seen for one in project.macros[name].macros)
    return any(one.endswith(f".{_IS_INCREMENTAL}") for one in called)
