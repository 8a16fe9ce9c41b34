"""Gathers what history, the lock's audit trail and the project say of an incident."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from dbt_rca.domain.causes import Cause
from dbt_rca.domain.history import Episode, History
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.locks import AuditEntry
from dbt_rca.domain.postmortem import Event, Postmortem, Severity
from dbt_rca.domain.project import Project
from dbt_rca.domain.report import RunSummary
from dbt_rca.domain.wording import counted, in_utc, listed
from dbt_rca.report.phrases import reading
from dbt_rca.report.postmortem.prevention import suggested_test

_LOCK_EVENTS = {
    "released": "Lock released",
    "kept": "Lock kept",
    "reclaimed": "Lock reclaimed",
    "unlocked": "Lock removed",
    "forced": "Lock removed by force",
    "paused": "Job paused",
    "enabled": "Job enabled",
}


def postmortem_of(
    episode: Episode,
    run: RunSummary,
    *,
    earlier: Sequence[Episode],
    history: History,
    audit: Sequence[AuditEntry],
    project: Project,
) -> Postmortem:
    incident, prevention = episode.incident, episode.incident.prevention
    deadlines = tuple(_deadlines(episode, history))
    origin = project.nodes.get(incident.origin.node or "")
    return Postmortem(
        incident=incident,
        run=run,
        state=episode.closed_as or "open",
        severity=_severity(incident, deadlines, project),
        events=_events(episode, history, audit),
        detected_at=episode.opened_at,
        resolved_at=episode.closed_at if episode.closed_as == "resolved" else None,
        failed_runs=episode.sightings,
        deadlines=deadlines,
        earlier=tuple(before.opened_at for before in earlier),
        suggested_test=suggested_test(prevention, project) if prevention else None,
        owner=origin.owner_name if origin else None,
    )


def jobs_of(episode: Episode, history: History) -> list[str]:
    """The job that first saw the incident, and the last one if that is another."""
    first = (run.job for run in history.runs if run.finished_at == episode.opened_at)
    return list(dict.fromkeys([next(first, episode.job), episode.job]))


def _severity(incident: Incident, deadlines: Sequence[str], project: Project) -> Severity:
    impact = incident.impact
    if misled := reading(impact.wrong, impact.exposures, project):
        return Severity("high", f"wrong data reached {listed(one.name for one in misled)}")
    if deadlines:
        return Severity("high", "a deadline was missed or put at risk")
    if impact.wrong:
        return Severity("medium", f"wrong data reached {counted(len(impact.wrong), 'model')}")
    if impact.exposures:
        return Severity("medium", f"{listed(one.name for one in impact.exposures)} fell behind")
    if impact.stale:
        return Severity("low", f"{counted(len(impact.stale), 'model')} fell behind")
    return Severity("low", "no model or exposure is known to have been affected")


def _deadlines(episode: Episode, history: History) -> Iterator[str]:
    """Those of the incident's own job or exposures."""
    reached = set(episode.incident.impact.exposures)
    for other in history.incidents:
        exposures = other.incident.impact.exposures
        related = reached.intersection(exposures) if exposures else other.job == episode.job
        at_once = _during(episode, other.opened_at) or _during(other, episode.opened_at)
        if other.incident.cause is Cause.MISSED_DEADLINE and related and at_once:
            yield other.incident.statement


def _during(episode: Episode, moment: datetime) -> bool:
    return episode.opened_at <= moment <= (episode.closed_at or moment)


def _events(episode: Episode, history: History, audit: Sequence[AuditEntry]) -> tuple[Event, ...]:
    timeline = episode.incident.timeline
    began, impacted = (moment and in_utc(moment) for moment in (timeline.began, timeline.impacted))
    jobs = jobs_of(episode, history)
    resumes = [
        Event(run.started_at, "Resumed", f"the resume {run.status.replace('_', ' ')}")
        for run in history.runs
        if run.command == "resume" and run.job in jobs and _during(episode, run.started_at)
    ]
    end = "Closed" if episode.closed_as == "removed" else "Resolved"
    how = {"resolved": "what had failed passed again", "removed": "what had failed was deleted"}
    events = [
        Event(began, "Began"),
        Event(impacted, "Impacted"),
        Event(episode.opened_at, "Detected", f"by job {jobs[0]}"),
        *_lock_events(episode, audit),
        *resumes,
        Event(episode.closed_at, end, how.get(episode.closed_as or "", "still open")),
    ]
    # An event of unknown time keeps its place in the story. The others fill theirs in order.
    dated = iter(sorted((e for e in events if e.at), key=lambda e: e.at or episode.opened_at))
    return tuple(next(dated) if event.at else event for event in events)


def _lock_events(episode: Episode, audit: Sequence[AuditEntry]) -> Iterator[Event]:
    """They say what was done and why, and never by whom."""
    entries = sorted(
        (e for e in audit if e.action in _LOCK_EVENTS and _during(episode, e.at)),
        key=lambda entry: entry.at,
    )
    for index, entry in enumerate(entries):
        # Every later run releases the lock too, which tells nothing.
        if entry.action != "released" or index == 0:
            reason = "its holder had died" if entry.action == "reclaimed" else entry.reason
            yield Event(entry.at, _LOCK_EVENTS[entry.action], reason or "")
