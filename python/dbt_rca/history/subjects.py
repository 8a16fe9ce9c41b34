"""The jobs and exposures that made a promise about time, with what is known of each."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct

from dbt_rca.config.deadlines import Promise
from dbt_rca.domain.history import RunFacts
from dbt_rca.domain.incident import Exposure
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.run import NodeResult, Outcome, Run
from dbt_rca.state.timings import Timings

# Reaches the start of a weekly deadline's window.
_LOOK_BACK = timedelta(days=8)


class Subject(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    promise: Promise
    exposure: Exposure | None = None
    watched_since: datetime
    ready_times: Sequence[Sequence[datetime]]
    """When each part was lately ready: the job itself, or each model that the exposure reads."""
    last_ran_at: datetime | None
    in_run: bool = False
    results: tuple[NodeResult, ...] = ()
    """The part of the current run that it waited for."""
    seconds: float | None = None
    """How long the current run took to make it ready. None if it did not."""

    def ready_after(self, start: datetime) -> datetime | None:
        """When all of its parts had first been ready since `start`."""
        firsts = [min((t for t in part if t > start), default=None) for part in self.ready_times]
        return max(filter(None, firsts)) if all(firsts) else None


def job_subjects(
    promises: Mapping[str, Promise],
    timings: Timings,
    now: datetime,
    current: tuple[RunFacts, Run] | None,
) -> Iterator[Subject]:
    """After a run, a job that this target has never seen is left out, unless it names the target.

    Otherwise every developer's build would report that production's jobs did not run.
    """
    for job, promise in promises.items():
        if promise.target not in (None, timings.scope.target):
            continue
        first, last = timings.span(job)
        expected_here = promise.target or current is None
        if not (since := first or (timings.span(None)[0] if expected_here else None)):
            continue
        facts, run = current if current and current[0].job == job else (None, None)
        yield Subject(
            id=f"job:{job}",
            name=f"Job {job}",
            promise=promise,
            watched_since=since,
            ready_times=[timings.completions(job, now - _LOOK_BACK, now)],
            last_ran_at=last,
            in_run=run is not None,
            results=run.results if run else (),
            seconds=facts.seconds if facts and facts.complete else None,
        )


def exposure_subjects(
    project: Project, timings: Timings, now: datetime, run: Run | None, problems: list[str]
) -> Iterator[Subject]:
    for node in project.nodes.values():
        promise = _promise_of(node, problems) if node.kind == "exposure" else None
        if promise is None or promise.target not in (None, timings.scope.target):
            continue
        parts = _tables_read(project, node.id)
        first, last = timings.node_span(parts)
        if first is None:
            continue
        upstream = set(project.ancestors(node.id))
        results = tuple(each for each in (run.results if run else ()) if each.node in upstream)
        own = [result for result in results if result.node in parts]
        built = [result.finished_at or now for result in own if result.outcome is Outcome.OK]
        yield Subject(
            id=node.id,
            name=f"Exposure {node.name}",
            promise=promise,
            exposure=Exposure(node=node.id, name=node.name, owner=node.owner_name, url=node.url),
            watched_since=first,
            ready_times=[timings.builds(part, now - _LOOK_BACK, now) for part in parts],
            last_ran_at=last,
            in_run=bool(own),
            results=results,
            seconds=_seconds(run, max(built)) if run and built and len(built) == len(own) else None,
        )


def _seconds(run: Run, until: datetime) -> float:
    return (until - (run.started_at or until)).total_seconds()


def _promise_of(exposure: Node, problems: list[str]) -> Promise | None:
    declared = {
        key: value for key, value in exposure.rca.items() if key in Promise.__struct_fields__
    }
    try:
        return msgspec.convert(declared, Promise) if declared else None
    except msgspec.ValidationError as error:
        problems.append(f"meta.rca of exposure {exposure.name} was ignored: {error}.")
        return None


def _tables_read(project: Project, node_id: str) -> set[str]:
    """The nearest upstream nodes that dbt builds, looking through metrics and ephemeral models."""
    found = set()
    for parent in map(project.nodes.__getitem__, project.parents(node_id)):
        if not parent.holds_data or parent.materialized == "ephemeral":
            found |= _tables_read(project, parent.id)
        elif not parent.is_input:
            found.add(parent.id)
    return found
