"""From errors to incidents: the first rule that fits explains each, and alike ones merge."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as amend

from msgspec.structs import replace

from dbt_rca.diagnose.errors.contracts import explain_contract, explain_out_of_sync
from dbt_rca.diagnose.errors.failure import Failure, node_from_id
from dbt_rca.diagnose.errors.hooks import explain_hook
from dbt_rca.diagnose.errors.letter_case import explain_letter_case
from dbt_rca.diagnose.errors.merging import merged_incidents
from dbt_rca.diagnose.errors.messages import read_message
from dbt_rca.diagnose.errors.missing_column import (
    explain_misreported_column,
    explain_missing_column,
)
from dbt_rca.diagnose.errors.missing_relation import explain_missing_relation
from dbt_rca.diagnose.errors.mistakes import explain_mistake
from dbt_rca.diagnose.errors.nested_fields import explain_lost_field
from dbt_rca.diagnose.errors.parsing import node_behind
from dbt_rca.diagnose.errors.probes import Probes
from dbt_rca.diagnose.errors.retyped import explain_retyped
from dbt_rca.diagnose.errors.statuses import explain_silence, verdict_on
from dbt_rca.diagnose.errors.unit_tests import explain_unit_test
from dbt_rca.diagnose.errors.views import explain_stale_view, in_deepest_view
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Incident, incident_id
from dbt_rca.domain.run import NodeResult, Outcome, Status

Rule = Callable[[Failure], Incident | None]

_RULES: Mapping[str, tuple[Rule, ...]] = {
    "missing-column": (
        explain_lost_field,
        explain_missing_column,
        explain_letter_case,
        explain_mistake,
    ),
    "type-mismatch": (explain_retyped, explain_mistake),
    "invalid-sql": (explain_misreported_column, explain_mistake),
    "stale-view": (explain_stale_view,),
    "missing-relation": (explain_missing_relation,),
    "missing-or-hidden": (explain_missing_relation,),
    "missing-file": (explain_missing_relation,),
    "contract": (explain_contract,),
    "table-out-of-sync": (explain_out_of_sync,),
    "unit-test": (explain_unit_test,),
    "unknown": (explain_silence,),
    **dict.fromkeys(("syntax", "missing-function", "python"), (explain_mistake,)),
    **dict.fromkeys(
        ("compilation", "undefined-name", "missing-node", "missing-variable"), (explain_mistake,)
    ),
}


def explain_errors(scene: RunContext, results: Sequence[NodeResult]) -> list[Incident]:
    """Every result ends in one incident. A run that did not run gets one too."""
    probes = Probes(scene)
    failures = [_failure(scene, probes, result) for result in results]
    if scene.run.error or scene.run.status is Status.DID_NOT_RUN:
        of_run = _failure_of_run(scene, probes)
        # A `dbt compile` with errors builds nothing either, but its errors are the answer.
        has_errors = any(failure.node.kind != "source" for failure in failures)
        failures += [] if has_errors and of_run.verdict.cause is Cause.NO_RESULTS else [of_run]
    missed = Counter(failure.column.lower() for failure in failures if failure.column)
    explained = []
    for failure in failures:
        probes.renew()
        try:
            incident = _explain(amend(failure, alike=missed[failure.column.lower()]))
        except Exception as error:  # SQL that trips a rule must not cost the other incidents.
            incident, probes.problem = failure.incident(), f"dbt-rca met {error!r}."
        if probes.problem:
            incident = replace(incident, contributing=(f"Not all checks ran. {probes.problem}",))
        explained.append((failure, incident))
    return merged_incidents(explained)


def _failure(scene: RunContext, probes: Probes, result: NodeResult) -> Failure:
    return Failure(
        scene=scene,
        probes=probes,
        result=result,
        node=scene.project.nodes.get(result.node)
        or node_from_id(result.node, result.compiled_code),
        message=read_message(result.message or ""),
        verdict=verdict_on(result),
    )


def _failure_of_run(scene: RunContext, probes: Probes) -> Failure:
    error = scene.run.error or "dbt gave no reason."
    node = node_behind(scene, read_message(error))
    result = NodeResult(node=node.id, status="error", outcome=Outcome.ERRORED, message=error)
    if node.id:  # The manifest is from before the edit that stopped dbt.
        nodes = {**scene.project.nodes, node.id: node}
        scene = replace(scene, project=replace(scene.project, nodes=nodes))
    return amend(_failure(scene, probes, result), node=node, is_of_run=True)


def _explain(failure: Failure) -> Incident:
    if failure.scene.reader and failure.verdict.kind in _RULES:
        failure.scene.progress(f"Explaining the error of {failure.node.label}")
    if hook := explain_hook(failure):
        return hook
    failure = in_deepest_view(failure)
    explained = (rule(failure) for rule in _RULES.get(failure.verdict.kind, ()))
    incident = next(filter(None, explained), None) or failure.incident()
    return _as_broken_check(failure, incident)


def _as_broken_check(failure: Failure, incident: Incident) -> Incident:
    """A check that errors by its own fault has found nothing out about the data."""
    node, kind = failure.node, failure.verdict.kind
    is_check = node.kind in ("test", "unit_test", "source") and not failure.is_of_run
    is_its_fault = incident.origin.node == node.id and incident.category in (
        Category.DATA,
        Category.LOGIC,
    )
    if not (is_check and is_its_fault) or kind in ("unit-test", "failing-rows"):
        return incident
    what = f"The freshness of {node.label}" if node.kind == "source" else node.label
    return replace(
        incident,
        id=incident_id(Cause.BROKEN_CHECK, incident.id),
        statement=incident.statement or f"{what} could not be checked: {failure.verdict.summary}",
        cause=Cause.BROKEN_CHECK,
        category=Category.LOGIC,
        next_step=f"{incident.next_step} Until the check runs, the data is unchecked.",
    )
