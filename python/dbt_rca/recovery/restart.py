"""The judgment behind an `auto` lock."""

from collections.abc import Iterable, Sequence

from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Outcome, Run
from dbt_rca.recovery.launch import command_in
from dbt_rca.recovery.nodes import restart_risk
from dbt_rca.recovery.refusals import wrote_nothing

_WRITTEN_BY = {"build": ("model", "snapshot", "seed"), "run": ("model",), "snapshot": ("snapshot",)}


def restart_risks(project: Project, run: Run, incidents: Sequence[Incident] = ()) -> list[str]:
    """Why the next run should not simply try again. Empty when it may."""
    outcomes = {result.node: result.outcome for result in run.results}
    broken = [n for n, outcome in outcomes.items() if outcome in (Outcome.ERRORED, Outcome.UNKNOWN)]
    broken = [node for node in broken if not _is_untouched(project, node, incidents)]
    failed = [node for node, outcome in outcomes.items() if outcome is Outcome.FAILED]
    tested = [parent for test in failed for parent in _tested(project, test)]
    wrong = [node for one in incidents if one.severity == "error" for node in one.impact.wrong]
    written = [node for node in wrong if outcomes.get(node) is Outcome.OK]
    return _risks(project, [*broken, *failed, *tested, *written])


def crash_risks(project: Project, argv: Sequence[str]) -> list[str]:
    """The same for a run that left no trace of how far it got."""
    kinds = _WRITTEN_BY.get(command_in(argv), ())
    return _risks(project, (node.id for node in project.nodes.values() if node.kind in kinds))


def _is_untouched(project: Project, node_id: str, incidents: Sequence[Incident]) -> bool:
    """One that is marked by hand may do more than write its table."""
    node = project.nodes.get(node_id)
    if node is None or "restart_safe" in node.rca:
        return False
    return wrote_nothing(project, node_id, incidents)


def _tested(project: Project, test: str) -> Sequence[str]:
    node = project.nodes.get(test)
    return [node.tested_node] if node and node.tested_node else project.parents(test)


def _risks(project: Project, node_ids: Iterable[str]) -> list[str]:
    nodes = (project.nodes[one] for one in dict.fromkeys(node_ids) if one in project.nodes)
    return [risk for node in nodes if (risk := restart_risk(node))]
