"""Lets a question read the tables that the latest run took from another target."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from dbt_rca.dbt_io.artifacts import read_results
from dbt_rca.dbt_io.files import MANIFEST, RUN_RESULTS
from dbt_rca.dbt_io.locate import locate_run
from dbt_rca.dbt_io.manifest import load_project
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import Reader
from dbt_rca.domain.run import Run
from dbt_rca.workflows.workspace import Workspace


def deferred_run(workspace: Workspace) -> Run | None:
    """The latest run, if it went to this target with --defer."""
    here = workspace.location
    run = read_results(here.target_path / RUN_RESULTS)
    if run is None or not (run.args.get("defer") and _state(run.args)):
        return None
    then = locate_run(Flags(project_dir=here.project_dir), run.args)
    return run if (then.profile, then.target) == (here.profile, here.target) else None


def as_deferred(
    workspace: Workspace, project: Project, asked: Node, run: Run, reader: Reader
) -> Project:
    """The project with the node and its ancestors at the tables that dbt's `ref` would give."""
    try:
        state = load_project(workspace.location.project_dir / _state(run.args) / MANIFEST).nodes
    except RcaError as error:
        workspace.terminal.warn(f"The tables that the latest run deferred are not read. {error}")
        return project
    nodes = [
        node
        for node in (project.nodes[one] for one in (asked.id, *project.ancestors(asked.id)))
        if node.kind != "source" and node.relation and node.id in state and state[node.id].relation
    ]
    selected = {result.node for result in run.results}
    own = [node for node in nodes if node.id in selected or not run.args.get("favor_state")]
    built = reader.columns([str(node.relation) for node in own])
    moved = {node.id: _at(node, state[node.id]) for node in nodes if node.relation not in built}
    return replace(project, nodes={**project.nodes, **moved})


def _state(args: Mapping[str, Any]) -> str:
    return str(args.get("defer_state") or args.get("state") or "")


def _at(node: Node, other: Node) -> Node:
    place = ("database", "schema", "identifier", "relation")
    return replace(node, **{part: getattr(other, part) for part in place})
