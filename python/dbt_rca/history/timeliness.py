"""Turns broken promises and slow runs into incidents that name the nodes responsible."""

from collections.abc import Iterable
from datetime import datetime
from statistics import median

from msgspec import Struct

from dbt_rca.domain.causes import Cause, Confidence
from dbt_rca.domain.history import RunFacts
from dbt_rca.domain.incident import Impact, Incident, Origin, Timeline, incident_id
from dbt_rca.domain.run import Run
from dbt_rca.domain.wording import lasting
from dbt_rca.history.blame import Blame, blockers, slowest
from dbt_rca.history.promises import Verdict, verdicts
from dbt_rca.history.subjects import Subject
from dbt_rca.state.timings import Timings

_FEWEST_EARLIER_RUNS = 5
_SLOW_FACTOR = 2
_SLOW_EXTRA_SECONDS = 60

_NEXT_STEPS = {
    "deadline": "Get the job to finish, and tell the owners of what is late",
    "max_duration": "Look at what changed in the slowest nodes: their SQL, their input, the load",
    "every": "Check the scheduler, and `dbt-rca locks` for a lock or a pause",
}


class Timeliness(Struct, frozen=True):
    incidents: tuple[Incident, ...] = ()
    kept: frozenset[str] = frozenset()
    """The ids of the incidents that are shown to be over."""

    def __or__(self, other: "Timeliness") -> "Timeliness":
        return Timeliness(self.incidents + other.incidents, self.kept | other.kept)


def judge_promises(
    subjects: Iterable[Subject], timings: Timings, now: datetime, facts: RunFacts | None = None
) -> Timeliness:
    incidents, kept = [], set()
    for subject in subjects:
        for verdict in verdicts(subject, now):
            key = incident_id(Cause.MISSED_DEADLINE, subject.id, verdict.promise)
            if verdict.state == "kept":
                kept.add(key)
            else:
                if facts and subject.seconds is not None:
                    blame = slowest(subject.results, timings.usual_node_seconds(facts))
                else:
                    blame = blockers(subject.results)
                incidents.append(_broken_promise(key, subject, verdict, blame, now))
    return Timeliness(tuple(incidents), frozenset(kept))


def judge_speed(run: Run, facts: RunFacts, timings: Timings) -> Timeliness:
    """Compares a run with earlier complete runs of the same job and selection."""
    earlier = timings.comparable_seconds(facts) if facts.complete else []
    if len(earlier) < _FEWEST_EARLIER_RUNS:
        return Timeliness()
    key = incident_id(Cause.SLOW_RUN, facts.job, facts.selection)
    usual = median(earlier)
    if facts.seconds < max(usual * _SLOW_FACTOR, usual + _SLOW_EXTRA_SECONDS):
        return Timeliness(kept=frozenset({key}))
    statement = f"Job {facts.job} took {lasting(facts.seconds)}, against a usual {lasting(usual)}"
    blame = slowest(run.results, timings.usual_node_seconds(facts))
    incident = Incident(
        id=key,
        statement=statement + blame.clause,
        cause=Cause.SLOW_RUN,
        confidence=Confidence.LIKELY,
        severity="warning",
        origin=Origin(node=blame.node),
        evidence=blame.evidence,
        timeline=Timeline(began=facts.started_at, detected=facts.finished_at),
        next_step=_NEXT_STEPS["max_duration"],
        runbook=Cause.SLOW_RUN.value,
    )
    return Timeliness((incident,))


def _broken_promise(
    key: str, subject: Subject, verdict: Verdict, blame: Blame, now: datetime
) -> Incident:
    exposure = subject.exposure
    cause = Cause.SLOW_RUN if verdict.promise == "max_duration" else Cause.MISSED_DEADLINE
    return Incident(
        id=key,
        statement=verdict.statement + blame.clause,
        cause=cause,
        confidence=Confidence.LIKELY if blame.node else Confidence.UNKNOWN,
        severity="error" if verdict.state == "breached" else "warning",
        origin=Origin(node=blame.node),
        evidence=blame.evidence,
        timeline=Timeline(detected=now),
        impact=Impact(
            exposures=(exposure,) if exposure else (),
            owners=(exposure.owner,) if exposure and exposure.owner else (),
        ),
        next_step=_NEXT_STEPS[verdict.promise],
        runbook=cause.value,
    )
