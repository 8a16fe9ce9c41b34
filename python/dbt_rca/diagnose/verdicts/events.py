"""One load that came again, or one outage, is one incident in however many tables it shows."""

from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import replace

from dbt_rca.domain.causes import Cause, Confidence
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Project

# How far apart one event may begin in two tables. Each has its own limit for being stale.
_APART = {
    Cause.REDELIVERED_BATCH: timedelta(hours=1),
    Cause.MISSING_DATA: timedelta(days=1),
}


def one_for_each_event(project: Project, incidents: Iterable[Incident]) -> list[Incident]:
    events: list[Incident] = []
    for one in incidents:
        same = next((n for n, e in enumerate(events) if _are_one_event(project, e, one)), None)
        if same is None:
            events.append(one)
        else:
            first, second = sorted((events[same], one), key=lambda each: each.began_in)
            events[same] = _joined(project, first, second)
    return events


def _are_one_event(project: Project, a: Incident, b: Incident) -> bool:
    ours, theirs = (project.nodes.get(one.origin.node or "") for one in (a, b))
    if a.cause is not b.cause or a.cause not in _APART or not (ours and theirs):
        return False
    if ours.kind != "source" or ours.source_name != theirs.source_name:
        return False
    began, also = a.timeline.began, b.timeline.began
    if began and also:
        return abs(began - also) <= _APART[a.cause]
    newest = [one.source_refs[0] for one in (a, b) if one.source_refs]
    return len(newest) == 2 and not newest[0].by_key and newest[0].values == newest[1].values


def _joined(project: Project, first: Incident, second: Incident) -> Incident:
    also = f"{project.label(second.began_in[0])} shows the same: {second.because[-1]}"
    return replace(
        first,
        because=(*first.because, also),
        confidence=max(first.confidence, second.confidence, key=list(Confidence).index),
        severity="error" if "error" in (first.severity, second.severity) else "warning",
        other_sources=(*first.other_sources, *second.began_in),
        alternatives=tuple(dict.fromkeys((*first.alternatives, *second.alternatives))),
        source_refs=(*first.source_refs, *second.source_refs),
        symptoms=tuple(dict.fromkeys((*first.symptoms, *second.symptoms))),
        evidence=(*first.evidence, *second.evidence),
        next_step=f"{first.next_step} Do the same for {project.label(second.began_in[0])}.",
    )
