"""Takes `impact` and incidents past dbt, and sends test results as OpenLineage events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.profile import read_profile
from dbt_rca.domain.answers import Downstream
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.incident import Dependent, Incident
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.locks import DEFAULT_JOB
from dbt_rca.domain.project import Project
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Location
from dbt_rca.external.lineage import events
from dbt_rca.external.lineage.catalog import Catalog
from dbt_rca.external.lineage.datahub import DataHub
from dbt_rca.external.lineage.marquez import Marquez
from dbt_rca.external.lineage.naming import namespace_of
from dbt_rca.external.server import Server
from dbt_rca.impact.beyond import Beyond
from dbt_rca.impact.text_search import text_matches
from dbt_rca.workflows.workspace import Workspace

_MOST_FOR_IMPACT, _MOST_FOR_INCIDENT = 2000, 100


def impact_beyond_dbt(
    workspace: Workspace, project: Project, answer: Downstream, folders: Sequence[Path]
) -> Downstream:
    starts = [answer.node, *answer.nodes]
    found: list[Dependent] = []
    notes = list(answer.notes)
    if folders:
        found, search_notes = text_matches(project, workspace.location, starts, folders)
        notes += search_notes
    for finder in workspace.settings.lineage.servers:
        with _asking(finder, workspace, project, workspace.location) as beyond:
            found += beyond.dependents(starts, _MOST_FOR_IMPACT)
            notes += beyond.notes
    if found and answer.column:
        notes.append("Beyond dbt, whole tables are followed: some may not use the column.")
    found.sort(key=lambda dependent: dependent.found_by == "text_match")
    return replace(answer, beyond_dbt=tuple(found), notes=tuple(notes))


def incidents_beyond_dbt(workspace: Workspace, invocation: Invocation, report: Report) -> Report:
    """A server that fails costs only the rest of its answer."""
    project = invocation.project
    found: list[list[Dependent]] = [[] for _ in report.incidents]
    notes = list(report.notes)
    for finder in workspace.settings.lineage.servers:
        try:
            with _asking(finder, workspace, project, invocation.location) as beyond:
                for incident, dependents in zip(report.incidents, found, strict=True):
                    for each in beyond.dependents(_affected(project, incident), _MOST_FOR_INCIDENT):
                        dependents.append(each)
                notes += beyond.notes
        except RcaError as error:
            notes.append(f"What is affected beyond dbt is not fully known. {error}")
        except KeyboardInterrupt:
            notes.append("The search for what is affected beyond dbt was interrupted.")
            break
    incidents = (
        replace(incident, impact=replace(incident.impact, beyond_dbt=tuple(dependents)))
        for incident, dependents in zip(report.incidents, found, strict=True)
    )
    return replace(report, incidents=tuple(incidents), notes=tuple(notes))


def send_events(workspace: Workspace, invocation: Invocation) -> list[str]:
    """Returns what went wrong."""
    settings, location = workspace.settings.lineage.events, invocation.location
    try:
        namespace = _namespace(workspace, location)
        job = invocation.job or DEFAULT_JOB
        made = SECRETS.scrub(
            events.events_of(
                invocation.project, invocation.run, job, namespace, settings.job_namespace
            )
        )
    except RcaError as error:
        return [f"No OpenLineage events were made. {error}"]
    deliveries = [
        (settings.file, partial(events.append_to, location.project_dir / settings.file)),
        (settings.url, partial(events.post, settings)),
    ]
    problems = []
    for destination, deliver in deliveries:
        try:
            if destination and made:
                deliver(made)
        except RcaError as error:
            problems.append(f"The OpenLineage events were not delivered. {error}")
    return problems


@contextmanager
def _asking(
    finder: str, workspace: Workspace, project: Project, location: Location
) -> Iterator[Beyond]:
    settings = workspace.settings.lineage
    catalog: Catalog
    if finder == "marquez":
        namespace = _namespace(workspace, location)
        server = Server("Marquez", "lineage.marquez", settings.marquez)
        catalog = Marquez(server, project, namespace)
    else:
        server = Server("DataHub", "lineage.datahub", settings.datahub)
        catalog = DataHub(server, project, settings.datahub)
    workspace.terminal.progress(f"Asking {server.label}")
    with server:
        yield Beyond(catalog, project, settings.depth, workspace.settings.budget.seconds)


def _namespace(workspace: Workspace, location: Location) -> str:
    return workspace.settings.lineage.namespace or namespace_of(read_profile(location))


def _affected(project: Project, incident: Incident) -> list[str]:
    """A source or seed is never listed as wrong, but others may read it too."""
    origin = project.nodes.get(incident.origin.node or "")
    inputs = [origin.id] if origin and origin.is_input else []
    nodes = (*incident.impact.wrong, *incident.impact.stale, *inputs)
    return [node for node in nodes if node in project.nodes]
