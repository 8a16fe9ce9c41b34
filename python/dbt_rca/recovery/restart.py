"""Whether a failed command may simply run again: for `auto` locks, plans and retries."""

from collections.abc import Iterable, Iterator, Sequence, Set

from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Node, Project, unquoted
from dbt_rca.domain.run import Outcome, Run
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.launch import command_in, is_full_refresh
from dbt_rca.recovery.nodes import is_buildable, restart_risk
from dbt_rca.recovery.refusals import wrote_nothing

_WRITTEN_BY = {
    "build": ("model", "snapshot", "seed"),
    "run": ("model",),
    "seed": ("seed",),
    "snapshot": ("snapshot",),
}


def restart_risks(
    project: Project, run: Run, incidents: Sequence[Incident] = (), done: Set[str] = frozenset()
) -> list[str]:
    """Why the next run should not simply try again. Empty when it may.

    `done` is what earlier runs built of the same command.
    """
    outcomes = {result.node: result.outcome for result in run.results}
    broken = [n for n, outcome in outcomes.items() if outcome in (Outcome.ERRORED, Outcome.UNKNOWN)]
    touched = [node for node in broken if not _is_untouched(project, node, incidents)]
    failed = [node for node, outcome in outcomes.items() if outcome is Outcome.FAILED]
    tested = [parent for test in failed for parent in _tested(project, test)]
    wrong = [node for one in incidents if one.severity == "error" for node in one.impact.wrong]
    written = [node for node in wrong if outcomes.get(node) is Outcome.OK]
    risks = _risks(project, [*touched, *failed, *tested, *written])
    built = {node for node, outcome in outcomes.items() if outcome is Outcome.OK} | set(done)
    repeats = _repeats(project, built, broken, incidents, full_refresh=is_full_refresh(run))
    return list((dict(repeats) | dict(_null_keys(project, failed, incidents)) | risks).values())


def crash_risks(project: Project, argv: Sequence[str]) -> list[str]:
    """The same for a run that left no trace of how far it got."""
    kinds = _WRITTEN_BY.get(command_in(argv), ())
    nodes = [node.id for node in project.nodes.values() if node.kind in kinds]
    return list((dict(_repeats(project, nodes)) | _risks(project, nodes)).values())


def rerun_risk(debts: Debts) -> str | None:
    """Why the failed command, run from the top, could add a row twice."""
    project, incidents = debts.project, debts.incidents
    broken = debts.having(Outcome.ERRORED, Outcome.UNKNOWN)
    built = debts.aftermath.done
    if debts.aftermath.killed:  # What could have started, for all that is known.
        built |= debts.unreached.difference(project.descendants(*debts.unbuilt))
    if not debts.launch.builds:
        built = frozenset(node.id for node in _nodes(project, built) if not is_buildable(node))
    found = _repeats(project, built, broken, incidents, full_refresh=debts.launch.full_refresh)
    return next((f"{risk}." for _, risk in found), None)


def may_retry(project: Project, run: Run, incidents: Sequence[Incident]) -> bool:
    """Whether the nodes that did not pass may be tried again, without those that did."""
    if not run.results and any(one.cause.ends_the_run for one in incidents):
        return not crash_risks(project, run.argv or ())
    begun = [result.node for result in run.results if result.needs_attention]
    return not (_risks(project, begun) or any(_repeats(project, (), begun)))


def _repeats(
    project: Project,
    built: Iterable[str],
    broken: Iterable[str] = (),
    incidents: Sequence[Incident] = (),
    *,
    full_refresh: bool = False,
) -> Iterator[tuple[str, str]]:
    """What has been written already, and would be written again, by node."""
    # Imported here, so that a green run does not pay for sqlglot.
    from dbt_rca.recovery.repeats import appends_again, inserts_beside

    whole, begun = set(built), set(broken)
    hooks = {node.id for node in project.nodes.values() if node.kind == "operation"}
    for node in _nodes(project, sorted(whole | begun | hooks if whole or begun else ())):
        if "restart_safe" in node.rca:
            risk = restart_risk(node)
        elif node.kind == "operation":
            risk = inserts_beside(project, node)
        elif not is_buildable(node):
            risk = None
        elif node.id not in whole and wrote_nothing(project, node.id, incidents):
            risk = inserts_beside(project, node, refused=True)
        else:
            again = node.id in whole or not restart_risk(node)
            risk = appends_again(project, node, full_refresh=full_refresh) if again else None
            risk = risk or inserts_beside(project, node)
        if risk:
            yield node.id, risk


def _null_keys(
    project: Project, failed: Iterable[str], incidents: Sequence[Incident]
) -> Iterator[tuple[str, str]]:
    """A null matches no key, so its row is added on every run."""
    found = {one.origin.node or "" for one in incidents if one.cause.repeats_rows}
    for test in _nodes(project, failed):
        tested = project.nodes.get(test.tested_node or "")
        if tested and test.check and test.check.name == "not_null":
            key = {unquoted(column).lower() for column in tested.unique_key}
            found |= {tested.id} if unquoted(test.check.column or "").lower() in key else set()
    for node in _nodes(project, sorted(found)):
        if node.keeps_history and "restart_safe" not in node.rca:
            yield node.id, f"{node.label} has rows without a key, which a rerun can add again"


def _is_untouched(project: Project, node_id: str, incidents: Sequence[Incident]) -> bool:
    """One that is marked by hand may do more than write its table."""
    node = project.nodes.get(node_id)
    if node is None or "restart_safe" in node.rca:
        return False
    return wrote_nothing(project, node_id, incidents)


def _tested(project: Project, test: str) -> Sequence[str]:
    node = project.nodes.get(test)
    return [node.tested_node] if node and node.tested_node else project.parents(test)


def _risks(project: Project, node_ids: Iterable[str]) -> dict[str, str]:
    return {node.id: risk for node in _nodes(project, node_ids) if (risk := restart_risk(node))}


def _nodes(project: Project, node_ids: Iterable[str]) -> Iterator[Node]:
    return (project.nodes[one] for one in node_ids if one in project.nodes)
