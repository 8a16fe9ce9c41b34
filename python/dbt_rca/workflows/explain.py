"""`explain`: diagnoses the latest run, whether dbt-rca or plain dbt made it."""

from contextlib import suppress

from msgspec.structs import replace

from dbt_rca.dbt_io.files import RUN_RESULTS, SOURCES
from dbt_rca.dbt_io.locate import is_project, require_project
from dbt_rca.dbt_io.profile import project_setting, require_target
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.run import Status
from dbt_rca.domain.terminal import Terminal
from dbt_rca.workflows.diagnosis import report_on
from dbt_rca.workflows.finished import Finished
from dbt_rca.workflows.workspace import Workspace


def explain(
    flags: Flags,
    *,
    warehouse: bool = True,
    notify: bool = False,
    terminal: Terminal | None = None,
) -> Finished:
    workspace = Workspace.open(flags, terminal, need_project=False)
    location = workspace.location
    has_results = any((location.target_path / name).exists() for name in (RUN_RESULTS, SOURCES))
    if not has_results and not flags.target_path:
        require_project(location)
    invocation = workspace.latest()
    if warehouse and (flags.target or flags.profile):
        require_target(invocation.location)
    if stranger := _stranger(workspace, invocation):
        if notify:
            raise RcaError(f"--notify needs the project that the run belongs to. {stranger}")
        invocation = _as_foreign(invocation, stranger, flags, warehouse)
        report = report_on(workspace, invocation, warehouse=False)
        return Finished(workspace, invocation, report)
    # Imported here, since artifacts from elsewhere have no use for the state store.
    from dbt_rca.workflows.lingering import lingering_after
    from dbt_rca.workflows.recording import record_run
    from dbt_rca.workflows.sketching import footprint_request, sketch

    request = footprint_request(workspace, invocation) if warehouse else None
    report = report_on(workspace, invocation, request, warehouse=warehouse, strict=True)
    _keep_if_good(workspace, invocation)
    plan = sketch(workspace, invocation, report, request.footprint if request else None)
    # History keeps the first diagnosis of a run, so one without evidence is not offered to it.
    if notify or (warehouse and invocation.run.invocation_id):
        lingering = lingering_after(workspace, invocation, report, read=warehouse)
        report = record_run(
            workspace, invocation, report, lingering, notify=notify, warehouse=warehouse
        )
    return Finished(workspace, invocation, report, plan)


def _stranger(workspace: Workspace, invocation: Invocation) -> str | None:
    """Why this folder's warehouse and history say nothing about the artifacts, if so."""
    folder = workspace.location.project_dir
    if not is_project(folder):
        return f"There is no dbt project in {folder}."
    name = project_setting(folder, "name")
    packages = {node.package for node in invocation.project.nodes.values()}
    if name and packages and name not in {invocation.project.name, *packages}:
        return f"The artifacts are from the project {invocation.project.name}, not from {name}."
    return None


def _as_foreign(invocation: Invocation, why: str, flags: Flags, warehouse: bool) -> Invocation:
    run, notes = invocation.run, invocation.notes
    if invocation.project.root and not flags.target_path:
        # Nobody asked for them, so they must not pass for this project's own results.
        run = replace(run, status=Status.DID_NOT_RUN, error=why)
    elif warehouse:
        notes += (f"The warehouse was not read. {why}",)
    return replace(
        invocation,
        run=run,
        notes=notes,
        project=replace(invocation.project, root=None),
        location=replace(invocation.location, target=run.args.get("target")),
    )


def _keep_if_good(workspace: Workspace, invocation: Invocation) -> None:
    """So that a team on plain dbt also has a last good run to compare a failure with."""
    run, archive = invocation.run, workspace.archive
    if run.status.exit_code or not invocation.project.nodes or invocation.notes:
        return
    location = replace(invocation.location, target=workspace.target_of_run(invocation).name or None)
    if all(entry.invocation_id != run.invocation_id for entry in archive.runs()):
        with suppress(RcaError):
            archive.finish(archive.begin(location, None, None, None), run)
