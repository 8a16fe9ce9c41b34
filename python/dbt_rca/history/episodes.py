"""Follows incidents from run to run. One is resolved once its checks and tables are right."""

from collections.abc import Mapping, Sequence, Set
from datetime import datetime
from uuid import uuid4

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.domain.causes import Cause
from dbt_rca.domain.history import Episode
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from dbt_rca.domain.wording import counted, lasting, utc

_ABOUT_TIME = (Cause.MISSED_DEADLINE, Cause.SLOW_RUN)


class Observation(Struct, frozen=True, kw_only=True):
    """What one run showed. A check is a node, a job's ability to run, or a promise about time."""

    at: datetime
    job: str
    run_id: str | None = None
    incidents: tuple[Incident, ...] = ()
    passed: Set[str] = frozenset()
    failed: Set[str] = frozenset()
    nodes: Set[str] | None = None
    """Every node that exists, when the run was sound enough to tell."""
    lingering: Mapping[str, str] = {}
    """The incidents that only wrong tables keep open, each with the job that failed."""


def observe(run: Run, project: Project, bare: Observation) -> Observation:
    """Adds what the run's results show."""
    failed = {result.node for result in run.results if result.needs_attention}
    passed = {result.node for result in run.results if _really_passed(result, run)} - failed
    observation = replace(bare, failed=failed)
    ran = run.status is not Status.DID_NOT_RUN and bool(run.results)
    job_check = _job_check(bare.job)
    own = (each for each in bare.incidents if each.id not in bare.lingering)
    if ran and all(job_check not in _checks(each, observation) for each in own):
        passed.add(job_check)
    broken = any(result.outcome in (Outcome.ERRORED, Outcome.UNKNOWN) for result in run.results)
    nodes = {*project.nodes, *(result.node for result in run.results)}
    return replace(
        observation,
        passed={*bare.passed, *passed} if ran else bare.passed,
        nodes=nodes if ran and project.nodes and not broken else None,
    )


def advance(
    open_episodes: Sequence[Episode], past: Mapping[str, Sequence[Episode]], seen: Observation
) -> list[Episode]:
    """The episodes that change. `past` has each incident's closed ones, newest first."""
    unclaimed = {incident.id: incident for incident in seen.incidents}
    changed = []
    for episode in open_episodes:
        incident = unclaimed.pop(episode.incident.id, None)
        if seen.at < episode.last_seen_at:
            continue  # Old artifacts say nothing of the present.
        after = _seen_again(episode, incident, seen) if incident else _not_seen(episode, seen)
        if after != episode:
            changed.append(after)
    for incident in unclaimed.values():
        earlier = past.get(incident.id, ())
        if not earlier or seen.at >= (earlier[0].closed_at or seen.at):
            changed.append(_opened(incident, earlier, seen))
    return changed


def with_recurrence(incident: Incident, closed: Sequence[Episode], at: datetime) -> Incident:
    """The incident, saying when it happened before."""
    earlier = [episode for episode in closed if (episode.closed_at or at) <= at]
    if not earlier:
        return incident
    last = earlier[0]
    sentence = f"This happened {counted(len(earlier), 'time')} before, last {utc(last.opened_at)}"
    if last.seconds_to_recover is not None:
        sentence += f", when recovery took {lasting(last.seconds_to_recover)}"
    return replace(incident, contributing=(*incident.contributing, sentence))


def _really_passed(result: NodeResult, run: Run) -> bool:
    on_all_rows = not (run.args.get("empty") or run.args.get("sample"))
    executed = result.status not in ("no-op", "reused")
    return result.outcome is Outcome.OK and executed and on_all_rows


def _job_check(job: str) -> str:
    return f"job:{job}"


def _checks(incident: Incident, seen: Observation) -> set[str]:
    if incident.cause in _ABOUT_TIME:
        return {incident.id}
    if incident.id in seen.lingering:
        return {_job_check(seen.lingering[incident.id])}
    return set(incident.symptoms).intersection(seen.failed) or {_job_check(seen.job)}


def _opened(incident: Incident, earlier: Sequence[Episode], seen: Observation) -> Episode:
    return Episode(
        key=uuid4().hex,
        incident=incident,
        job=seen.job,
        run_id=seen.run_id,
        opened_at=seen.at,
        last_seen_at=seen.at,
        failing=tuple(sorted(_checks(incident, seen))),
        times_before=len(earlier),
        previously_at=earlier[0].opened_at if earlier else None,
    )


def _seen_again(episode: Episode, incident: Incident, seen: Observation) -> Episode:
    failing = set(episode.failing).difference(seen.passed) | _checks(incident, seen)
    return replace(
        episode,
        incident=incident,
        job=seen.job,
        run_id=seen.run_id or episode.run_id,
        last_seen_at=seen.at,
        sightings=episode.sightings + 1,
        failing=tuple(sorted(failing)),
    )


def _not_seen(episode: Episode, seen: Observation) -> Episode:
    failing = tuple(check for check in episode.failing if check not in seen.passed)
    episode = replace(episode, failing=failing)
    if not failing:
        seconds = (seen.at - episode.opened_at).total_seconds()
        return replace(episode, closed_at=seen.at, closed_as="resolved", seconds_to_recover=seconds)
    # Only the job that saw a check can miss it: other jobs may not load the tool that defines it.
    can_tell = seen.job == episode.job and set(failing) <= set(episode.incident.symptoms)
    if can_tell and seen.nodes is not None and seen.nodes.isdisjoint(failing):
        return replace(episode, closed_at=seen.at, closed_as="removed")
    return episode
