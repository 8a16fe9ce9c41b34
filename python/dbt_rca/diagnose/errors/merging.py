"""Makes one incident of all the failures that one fault, or one event, accounts for."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dbt_rca.diagnose.errors.events import Event, Explained, event_behind
from dbt_rca.diagnose.errors.missing_relation import UNSELECTED, as_one_selection
from dbt_rca.domain.causes import Cause, Confidence
from dbt_rca.domain.incident import Incident, Origin
from dbt_rca.domain.wording import listed

_SUREST_FIRST = list(Confidence)
_SYMPTOMS_EVIDENCED = 3


def merged_incidents(explained: Sequence[Explained]) -> list[Incident]:
    """In the order of their first failures."""
    faults: dict[str, list[Explained]] = {}
    for failure, incident in explained:
        faults.setdefault(incident.id, []).append((failure, incident))
    events: dict[str, list[tuple[Event | None, list[Explained]]]] = {}
    for fault_id, group in faults.items():
        event = None if fault_id == UNSELECTED else event_behind(*group[0])
        events.setdefault(event.id if event else fault_id, []).append((event, group))
    return [incident for alike in events.values() for incident in _of_one_event(alike)]


def _of_one_event(alike: Sequence[tuple[Event | None, list[Explained]]]) -> Iterator[Incident]:
    apart = [_merged(group) for _, group in alike]
    event = min(filter(None, (e for e, _ in alike)), key=lambda e: e.fewest, default=None)
    if event is None or len(apart) < event.fewest:
        yield from apart
        return
    group = [pair for _, each in alike for pair in each]
    # An event is no surer than the least sure of the faults that it joins.
    confidence = max((each.confidence for each in apart), key=_SUREST_FIRST.index)
    whole = replace(_merged(group), id=event.id, confidence=confidence)
    yield event.retell(whole, group) if event.retell else whole


def _merged(group: Sequence[Explained]) -> Incident:
    """The surest account of a fault stands for all of its failures."""
    failure, best = min(group, key=lambda pair: _SUREST_FIRST.index(pair[1].confidence))
    incidents = [incident for _, incident in group]
    nodes = [each.result.node for each, _ in group if not each.is_of_run]
    failed = listed(map(failure.scene.project.label, nodes), limit=3)
    stopped = f"dbt stopped at {best.origin.file}" if best.origin.file else "dbt did not finish"
    subject = f"{failed} failed" if len(nodes) == len(group) else stopped
    summary = failure.verdict.summary
    plain = summary.capitalize() if best.cause is Cause.NO_RESULTS else f"{subject}: {summary}"
    origin = replace(best.origin, node=best.origin.node or None)
    places = {each.origin.file or each.origin.node for each in incidents}
    if best.confidence is not Confidence.PROVEN and len(places) > 1:
        origin = Origin(column=origin.column)
    also = (each.statement for each in incidents if each.statement not in ("", best.statement))
    others = [each.evidence[0] for each in incidents if each is not best]
    merged = replace(
        best,
        statement=best.statement or plain,
        origin=origin,
        symptoms=tuple(dict.fromkeys(nodes)),
        ruled_out=tuple(dict.fromkeys(it for each in incidents for it in each.ruled_out)),
        contributing=(*best.contributing, *dict.fromkeys(also)),
        transient=all(each.transient for each in incidents),
        outcome_unknown=any(each.outcome_unknown for each in incidents),
        evidence=(*best.evidence, *others[: _SYMPTOMS_EVIDENCED - 1]),
    )
    if merged.id == UNSELECTED:
        return as_one_selection(failure.scene.project, merged, incidents)
    return merged
