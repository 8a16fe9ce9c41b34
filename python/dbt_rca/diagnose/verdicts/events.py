"""One load that came again, or one outage, is one incident in however many tables it shows."""

from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import replace

from dbt_rca.diagnose.monitors.staleness import WHOLE_LOADER
from dbt_rca.domain.causes import Cause, Confidence
from dbt_rca.domain.incident import Incident, SourceRef
from dbt_rca.domain.project import Project

_ONE_DELIVERY = timedelta(hours=1)
_IN_EVERY_COLUMN = (Cause.BAD_VALUE_IN_SOURCE, Cause.UNIT_CHANGE, Cause.SIGN_FLIP, Cause.TIME_SHIFT)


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
    if a.cause is not b.cause or not (ours and theirs) or ours.kind != "source":
        return False
    if ours.source_name != theirs.source_name:
        return False
    if a.cause is Cause.REDELIVERED_BATCH:
        both_copies = list(zip(a.source_refs[:2], b.source_refs[:2], strict=False))
        return len(both_copies) == 2 and all(_came_together(*pair) for pair in both_copies)
    if ours is theirs and a.cause in _IN_EVERY_COLUMN:
        return bool(a.source_refs) and a.source_refs == b.source_refs
    if a.cause is Cause.LATE_DATA:
        return True
    return a.cause is Cause.MISSING_DATA and all(map(_is_an_outage, (a, b)))


def _came_together(a: SourceRef, b: SourceRef) -> bool:
    if a.last_seen and b.last_seen:
        return abs(a.last_seen - b.last_seen) <= _ONE_DELIVERY
    return not a.by_key and a.values == b.values


def _is_an_outage(incident: Incident) -> bool:
    """The table is stale, and no other of its source has been loaded since."""
    is_stale = incident.origin.node in incident.symptoms
    return is_stale and all(each.hypothesis != WHOLE_LOADER for each in incident.ruled_out)


def _joined(project: Project, first: Incident, second: Incident) -> Incident:
    also = f"{project.label(second.began_in[0])} shows the same: {second.because[-1]}"
    elsewhere = [node for node in second.began_in if node not in first.began_in]
    do_the_same = f" Do the same for {project.label(elsewhere[0])}." if elsewhere else ""
    return replace(
        first,
        because=(*first.because, also),
        confidence=max(first.confidence, second.confidence, key=list(Confidence).index),
        severity="error" if "error" in (first.severity, second.severity) else "warning",
        other_sources=(*first.other_sources, *elsewhere),
        alternatives=tuple(dict.fromkeys((*first.alternatives, *second.alternatives))),
        source_refs=(*first.source_refs, *(second.source_refs if elsewhere else ())),
        symptoms=tuple(dict.fromkeys((*first.symptoms, *second.symptoms))),
        evidence=(*first.evidence, *second.evidence),
        next_step=first.next_step + do_the_same,
    )
