"""Enters a run in the history, and adds to its report what only history can know."""

from collections.abc import Mapping
from datetime import UTC, datetime

import sqlalchemy as sa
from msgspec.structs import replace

from dbt_rca.config.durations import duration
from dbt_rca.config.settings import Settings
from dbt_rca.domain.history import RunFacts
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Status
from dbt_rca.history.episodes import Observation, advance, observe, with_recurrence
from dbt_rca.history.subjects import exposure_subjects, job_subjects
from dbt_rca.history.timeliness import judge_promises, judge_speed
from dbt_rca.state.episodes import EpisodeLog
from dbt_rca.state.runs import RunLog
from dbt_rca.state.scope import Scope
from dbt_rca.state.timings import Timings


def record(
    connection: sa.Connection,
    scope: Scope,
    settings: Settings,
    invocation: Invocation,
    facts: RunFacts,
    report: Report,
    lingering: Mapping[str, str] = {},
) -> Report:
    """A run that is already there changes nothing, and its report gets the same additions."""
    run, project, at = invocation.run, invocation.project, facts.finished_at
    runs, episodes = RunLog(connection, scope), EpisodeLog(connection, scope)
    is_new = not runs.has(facts.run_id)
    if is_new:
        cutoff = min(at, datetime.now(UTC)) - duration(settings.history.retention)
        episodes.forget_before(cutoff)
        runs.forget_before(cutoff)
        runs.add(facts, run)

    timings, problems = Timings(connection, scope), list[str]()
    subjects = [
        *job_subjects(settings.jobs, timings, at, (facts, run)),
        *exposure_subjects(project, timings, at, run, problems),
    ]
    timeliness = judge_promises(subjects, timings, at, facts) | judge_speed(run, facts, timings)
    found = report.incidents + timeliness.incidents
    past = episodes.closed([incident.id for incident in found]) if found else {}
    report = replace(
        report,
        status=Status.WARNED if found and report.status is Status.PASSED else report.status,
        incidents=tuple(with_recurrence(each, past.get(each.id, ()), at) for each in found),
        notes=(*report.notes, *problems),
    )
    if is_new:
        runs.attach(facts.run_id, report, settings.history.samples)
        seen = Observation(
            at=at,
            job=facts.job,
            run_id=facts.run_id,
            incidents=report.incidents,
            passed=timeliness.kept,
            lingering=lingering,
        )
        episodes.save(advance(episodes.open(), past, observe(run, project, seen)))
    return report
