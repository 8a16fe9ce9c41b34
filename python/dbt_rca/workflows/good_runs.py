"""Shares the last good run through the state store, so that any checkout diagnoses alike."""

from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from dbt_rca.config.durations import duration
from dbt_rca.config.secrets import SECRETS
from dbt_rca.config.settings import Settings
from dbt_rca.dbt_io.latest import best_good_run, unmasked
from dbt_rca.dbt_io.profile import name_of
from dbt_rca.dbt_io.results import FRESHNESS
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.targets import Target
from dbt_rca.state.good_runs import GoodRuns
from dbt_rca.state.store import Store, open_store


def share_if_good(store: Store, target: Target, invocation: Invocation, settings: Settings) -> None:
    """A store in the project's folder needs no copy of what `.dbt_rca/runs` holds."""
    run, project = invocation.run, invocation.project
    is_whole = settings.state_url and run.results and project.nodes and not invocation.notes
    if is_whole and run.started_at and not run.status.exit_code and run.command != FRESHNESS:
        shared = GoodRuns(store, name_of(invocation.location.project_dir), target)
        shared.save(run, project, datetime.now(UTC) - duration(settings.history.retention))


def shared_or_own(
    url: str, target: Target, own: Invocation | None, current: Invocation
) -> Invocation | None:
    """Another machine may have made a later good run than this folder has."""
    folder = current.location.project_dir
    with suppress(RcaError):
        shared = GoodRuns(open_store(folder, url), name_of(folder), target)
        best = best_good_run([*([own.run] if own else []), *shared.runs()], current.run)
        if best is None or (own and best.invocation_id == own.run.invocation_id):
            return own
        if project := shared.project_of(best):
            project, best = SECRETS.restored((project, best))
            found = Invocation(
                project=replace(project, root=current.project.root),
                run=best,
                location=replace(current.location, vars=best.args.get("vars") or {}),
            )
            return unmasked(found, current.location)
    return own
