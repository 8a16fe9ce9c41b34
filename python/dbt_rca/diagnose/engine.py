"""Sends each failure to the rules for its kind, and completes the incidents that come back."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.diagnose.errors import explain_errors
from dbt_rca.diagnose.masking import WITHHELD, without_private_values, without_whole_rows
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.symptoms import is_failed_check, unexplained
from dbt_rca.domain.causes import Confidence
from dbt_rca.domain.incident import Incident, Timeline
from dbt_rca.domain.runbook import runbook_for
from dbt_rca.impact.blast import Blast

if TYPE_CHECKING:
    from dbt_rca.worlds.faults import Traces


class Diagnosis(Struct, frozen=True):
    incidents: tuple[Incident, ...]
    notes: tuple[str, ...] = ()
    withheld: Mapping[str, str] = {}
    """What to keep in place of the message of each node whose error may quote a private value."""
    traces: "Traces | None" = None


def diagnose(scene: RunContext) -> Diagnosis:
    """Every result that needs attention ends up in an incident."""
    said = {result.node: result.message for result in scene.run.results}
    scene = replace(scene, run=without_whole_rows(scene.run))
    withheld = {r.node: r.message or "" for r in scene.run.results if r.message != said[r.node]}
    troubled = [result for result in scene.run.results if result.needs_attention]
    checks = [result for result in troubled if is_failed_check(result)]
    errors = explain_errors(scene, [r for r in troubled if not is_failed_check(r)])
    errors = [without_private_values(scene.project, incident) for incident in errors]
    withheld |= {node: WITHHELD for e in errors if WITHHELD in e.because for node in e.symptoms}
    notes: Sequence[str] = ()
    traces = None
    if scene.reader is None:
        incidents = [*errors, *(unexplained(scene.project, result) for result in checks)]
    else:
        # Imported here, so that explaining artifacts alone stays quick.
        from dbt_rca.diagnose.verdicts.inquiry import inquire

        incidents, notes, traces = inquire(scene, checks, errors)
    return Diagnosis(completed(scene, incidents), tuple(notes), withheld, traces)


def completed(scene: RunContext, incidents: Sequence[Incident]) -> tuple[Incident, ...]:
    """With their impact, runbook and times, the most urgent first."""
    blast = Blast(scene.project, scene.run, scene.reader)
    return tuple(sorted((_completed(scene, blast, each) for each in incidents), key=_urgency))


def _completed(scene: RunContext, blast: Blast, incident: Incident) -> Incident:
    nodes = scene.project.nodes
    impact = blast.of(incident)
    concerned = [incident.origin.node, *incident.symptoms, *(step.node for step in incident.path)]
    own = (nodes[n].rca.get("runbook") for n in concerned if n and n in nodes)
    finished = [blast.finished_at(node) for node in incident.symptoms]
    detected = min(filter(None, finished), default=scene.run.finished_at)
    return replace(
        incident,
        impact=impact,
        runbook=str(next(filter(None, own), runbook_for(incident.cause, incident.category))),
        timeline=Timeline(
            began=_not_after(incident.timeline.began, detected),
            detected=detected,
            impacted=blast.reached_consumers_at(impact),
        ),
    )


def _not_after(began: datetime | None, detected: datetime | None) -> datetime | None:
    """A load time in the future says nothing about when the fault began."""
    return None if began and detected and began > detected else began


def _urgency(incident: Incident) -> tuple[bool, int, int, str]:
    sureness = list(Confidence).index(incident.confidence)
    return incident.severity != "error", sureness, -len(incident.symptoms), incident.statement
