"""Tells the errors that left a table as it was from those that may have come after its write."""

from collections.abc import Iterable, Mapping

from dbt_rca.domain.causes import Cause
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Node, Project

# The code names something that is not there, or is not valid. No row had a part in that.
MISTAKES = (
    *(Cause.SQL_ERROR, Cause.COMPILATION_ERROR, Cause.CODE_CHANGE, Cause.CONTRACT_VIOLATION),
    *(Cause.MISSING_RELATION, Cause.MISSING_DEPENDENCY, Cause.UNIT_TEST_FAILURE),
)
_REFUSED = (*MISTAKES, Cause.UNPARSABLE_VALUE, Cause.DIVISION_BY_ZERO)
_ROLL_BACK = ("duckdb", "postgres")


def wrote_nothing(project: Project, node_id: str, incidents: Iterable[Incident]) -> bool:
    """Of a node that ended in an error."""
    node = project.nodes[node_id]
    its = [incident for incident in incidents if node_id in incident.symptoms]
    if not its or any(one.cause not in _REFUSED or one.outcome_unknown for one in its):
        return False
    if not node.config.get("post-hook"):
        return True
    # A hook's error can pass for the model's, so the diagnosis alone is not enough.
    is_in_its_sql = all(one.origin.node == node_id and one.origin.line for one in its)
    return is_in_its_sql and project.adapter in _ROLL_BACK and _commits_last(node)


def _commits_last(node: Node) -> bool:
    return all(
        isinstance(hook, Mapping)
        and hook.get("transaction")
        and "commit" not in str(hook.get("sql")).lower()
        for hook in node.config["post-hook"]
    )
