"""`dbt-rca postmortem`: reads what was recorded of an incident, and queries no warehouse."""

from datetime import UTC, datetime
from pathlib import Path

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.postmortem import Postmortem
from dbt_rca.domain.targets import Target
from dbt_rca.report import Context
from dbt_rca.report.postmortem.facts import jobs_of, postmortem_of
from dbt_rca.state.locks import Locks
from dbt_rca.workflows.history import latest_project, past_incident, recent_history
from dbt_rca.workflows.state import project_name, store_of
from dbt_rca.workflows.workspace import Workspace

_TEAM_TEMPLATE = "dbt_rca_postmortem.md.j2"
_LARGEST_TEMPLATE = 1024**2
_AUDIT_ENTRIES = 10_000


def postmortem(
    workspace: Workspace, incident_id: str | None = None, template: Path | None = None
) -> tuple[Postmortem, Context]:
    text = _template_text(workspace, template)
    episode, report, earlier = past_incident(workspace, incident_id)
    locks = Locks(
        store_of(workspace), project_name(workspace), Target(workspace.location.target or "")
    )
    project = latest_project(workspace)
    history = recent_history(workspace, days=(datetime.now(UTC) - episode.opened_at).days + 2)
    listings = (locks.listing(job, _AUDIT_ENTRIES) for job in jobs_of(episode, history))
    facts = postmortem_of(
        episode,
        report.run,
        earlier=earlier,
        history=history,
        audit=[entry for listing in listings for entry in listing.audit],
        project=project,
    )
    return facts, Context(project=project, template=text)


def _template_text(workspace: Workspace, chosen: Path | None) -> str | None:
    path = chosen or workspace.location.project_dir / _TEAM_TEMPLATE
    if not (chosen or path.exists()):
        return None
    try:
        if path.stat().st_size > _LARGEST_TEMPLATE:
            raise RcaError(f"{path} is larger than 1 MiB, the most that a template may be.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RcaError(f"Cannot read the template {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise RcaError(f"The template {path} is not UTF-8. Save it as UTF-8.") from None
