"""Tells the errors that left a table as it was from those that may have come after its write."""

from collections.abc import Iterable, Mapping

from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Node, Project


def wrote_nothing(project: Project, node_id: str, incidents: Iterable[Incident]) -> bool:
    """Of a node that ended in an error."""
    node = project.nodes[node_id]
    its = [incident for incident in incidents if node_id in incident.symptoms]
    if not its or any(not one.cause.stops_a_statement or one.outcome_unknown for one in its):
        return False
    if not node.config.get("post-hook"):
        return True
    from dbt_rca.warehouse.engines import engine_for  # A green run does not pay for sqlglot.

    # A hook's error can pass for the model's, so the diagnosis alone is not enough.
    is_in_its_sql = all(one.origin.node == node_id and one.origin.line for one in its)
    return (
        is_in_its_sql and engine_for(project.adapter or "").rolls_back_hooks and _commits_last(node)
    )


def _commits_last(node: Node) -> bool:
    return all(
        isinstance(hook, Mapping)
        and hook.get("transaction")
        and "commit" not in str(hook.get("sql")).lower()
        for hook in node.config["post-hook"]
    )
