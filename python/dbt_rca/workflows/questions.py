"""The three questions that need no failure: trace, why-missing and impact."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.catalog import catalogued_columns
from dbt_rca.dbt_io.compiler import DbtCompiler
from dbt_rca.domain.answers import Downstream, Trace, WhyMissing
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import ReadError
from dbt_rca.impact.downstream import downstream
from dbt_rca.workflows.deferring import as_deferred, deferred_run
from dbt_rca.workflows.workspace import Workspace

if TYPE_CHECKING:
    from dbt_rca.trace.tracer import Tracer


def trace(workspace: Workspace, model: str, where: str) -> Trace:
    from dbt_rca.trace import backward

    project = workspace.project()
    node = project.find(model)
    with tracing(workspace, project, node) as tracer:
        return SECRETS.scrub(backward.trace(tracer, tracer.project.find(node.id), where))


def why_missing(workspace: Workspace, model: str, start: str, where: str) -> WhyMissing:
    from dbt_rca.trace import forward

    project = workspace.project()
    node, first = project.find(model), project.find(start)
    with tracing(workspace, project, node) as tracer:
        nodes = tracer.project.find(node.id), tracer.project.find(first.id)
        return SECRETS.scrub(forward.why_missing(tracer, *nodes, where))


def impact(
    workspace: Workspace, name: str, column: str | None = None, search: Sequence[Path] = ()
) -> Downstream:
    """`search` takes the place of the folders in the settings."""
    project, lineage = workspace.project(), workspace.settings.lineage
    answer = _within_dbt(workspace, project, project.find(name), column)
    folders = search or [workspace.location.project_dir / folder for folder in lineage.search]
    if not (folders or lineage.servers):
        return answer
    from dbt_rca.workflows.lineage import impact_beyond_dbt

    return SECRETS.scrub(impact_beyond_dbt(workspace, project, answer, folders))


def _within_dbt(
    workspace: Workspace, project: Project, node: Node, column: str | None
) -> Downstream:
    if column is None:
        return downstream(project, node)
    reached, notes = _from_artifacts(workspace, project, node, column) or _from_warehouse(
        workspace, project, node, column
    )
    return replace(downstream(project, node, reached), column=column, notes=tuple(notes))


def _from_artifacts(
    workspace: Workspace, project: Project, node: Node, column: str
) -> tuple[list[str], list[str]] | None:
    from dbt_rca.domain.dialects import dialect_of
    from dbt_rca.trace.offline.doubts import Unsettled
    from dbt_rca.trace.offline.reach import reached_offline

    try:
        catalog = catalogued_columns(workspace.location.target_path)
    except RcaError as error:
        workspace.terminal.warn(f"The catalog is not used. {error}")
        catalog = {}
    try:
        return reached_offline(project, dialect_of(project.adapter), catalog, node, column)
    except Unsettled:
        return None


def _from_warehouse(
    workspace: Workspace, project: Project, node: Node, column: str
) -> tuple[list[str], list[str]]:
    from dbt_rca.trace.reach import reached_by

    with tracing(workspace, project, node) as tracer:
        return reached_by(tracer, tracer.project.find(node.id), column)


@contextmanager
def tracing(workspace: Workspace, project: Project, asked: Node) -> Iterator["Tracer"]:
    from dbt_rca.trace.tracer import Tracer
    from dbt_rca.warehouse import open_reader

    workspace.terminal.progress("Reading the warehouse")
    location, run = workspace.location, deferred_run(workspace)
    with open_reader(location, workspace.settings.budget) as reader:
        reader.connect()
        try:
            if run:
                project = as_deferred(workspace, project, asked, run, reader)
            args = run.args if run else None
            yield Tracer(
                project, reader, DbtCompiler(location, project, release=reader.release, args=args)
            )
        except ReadError as error:
            raise RcaError(str(error)) from error
