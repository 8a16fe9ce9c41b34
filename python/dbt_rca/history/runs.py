"""Describes a run for the history."""

import hashlib
from datetime import datetime

import msgspec

from dbt_rca.domain.history import RunFacts
from dbt_rca.domain.run import Outcome, Run, Status
from dbt_rca.state.scope import Scope

_SELECTING_ARGUMENTS = ("select", "exclude", "selector", "full_refresh", "empty", "sample")


def facts_of(run: Run, scope: Scope, job: str, now: datetime) -> RunFacts:
    """The same results get the same id, however often they are explained."""
    ran = run.status is not Status.DID_NOT_RUN
    # When dbt did not run, any times are those of older artifacts.
    finished_at = (run.finished_at if ran or run.results else None) or now
    started_at = min(run.started_at or finished_at, finished_at) if run.results else finished_at
    statuses = [(result.node, result.status) for result in run.results]
    unbuilt = (Outcome.ERRORED, Outcome.SKIPPED, Outcome.UNKNOWN)
    named = {"project": scope.project, "target": scope.target}
    return RunFacts(
        run_id=_digest(named, (run.results and run.invocation_id) or finished_at, statuses),
        job=job,
        invocation_id=run.invocation_id,
        command=run.command,
        git_commit=run.commit,
        status=run.status.value,
        started_at=started_at,
        finished_at=finished_at,
        seconds=(finished_at - started_at).total_seconds(),
        complete=ran
        and bool(run.results)
        and not any(result.outcome in unbuilt for result in run.results),
        selection=_digest(
            run.command, [run.args.get(name) or None for name in _SELECTING_ARGUMENTS]
        ),
        nodes=len(run.results),
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:20]
