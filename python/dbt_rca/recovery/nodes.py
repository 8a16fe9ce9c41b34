"""What a node's configuration says about rebuilding it."""

from collections.abc import Iterable
from graphlib import TopologicalSorter

from dbt_rca.domain.project import Node, Project


def is_buildable(node: Node) -> bool:
    return node.holds_data and node.kind != "source" and node.materialized != "ephemeral"


def is_test(node: Node) -> bool:
    """One that dbt can run. Checks of other tools join a project without a selector."""
    return node.kind in ("test", "unit_test") and bool(node.fqn)


def is_protected(node: Node) -> bool:
    """dbt itself never rebuilds it."""
    return node.kind == "snapshot" or node.config.get("full_refresh") is False


def has_hooks(node: Node) -> bool:
    return bool(node.config.get("pre-hook") or node.config.get("post-hook"))


def restart_risk(node: Node) -> str | None:
    """Why it is not safe to run it again after a failure, if it is not."""
    declared = node.rca.get("restart_safe")
    if declared is not None:
        is_safe = str(declared).lower() == "true"  # Jinja in YAML gives text.
        return None if is_safe else f"{node.label} is marked restart_safe: false"
    if node.kind == "snapshot":
        return f"{node.label} is a snapshot, whose history a rerun can damage"
    if node.only_appends:
        return f"{node.label} only appends, so a rerun can keep bad rows or add rows twice"
    return None


def buildable(project: Project, node_ids: Iterable[str]) -> set[str]:
    return {one for one in node_ids if one in project.nodes and is_buildable(project.nodes[one])}


def with_descendants(project: Project, node_ids: Iterable[str]) -> set[str]:
    starts = set(node_ids)
    return starts.union(project.descendants(*starts))


def with_ancestors(project: Project, node_ids: Iterable[str]) -> set[str]:
    starts = set(node_ids)
    return starts.union(project.ancestors(*starts))


def in_order(project: Project) -> list[str]:
    """Every node, each after its parents."""
    graph = {node: project.parents(node) for node in sorted(project.nodes)}
    return list(TopologicalSorter(graph).static_order())


def inputs_of(project: Project, node_id: str) -> set[str]:
    """The relations that it reads, looking through ephemeral models."""
    found = set()
    for parent in project.parents(node_id):
        is_inlined = project.nodes[parent].materialized == "ephemeral"
        found |= inputs_of(project, parent) if is_inlined else {parent}
    return found
