"""`init`: plan the change, show it, and make it once the user agrees."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, date, datetime

from dbt_rca.dbt_io.current import parse_project
from dbt_rca.dbt_io.profile import project_setting
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Project
from dbt_rca.domain.wording import listed
from dbt_rca.onboarding.changes import applied
from dbt_rca.onboarding.package import FOLDER, installation
from dbt_rca.onboarding.properties import place
from dbt_rca.onboarding.proposal import Proposal
from dbt_rca.onboarding.source_macro import source_macro
from dbt_rca.onboarding.survey import survey
from dbt_rca.workflows.workspace import Workspace


def init(workspace: Workspace, agrees: Callable[[], bool]) -> None:
    terminal, root = workspace.terminal, workspace.location.project_dir
    terminal.progress("Parsing the project")
    project = parse_project(workspace.location)
    listing, package_files = installation(project, root)
    edits, omissions = place(_survey(workspace, project), project, root)
    if any(node.kind == "source" for node in project.nodes.values()):
        try:
            edits += source_macro(project, root, package_files)
        except RcaError as error:
            terminal.say(f"Not set up for `dbt-rca quarantine`. {error}")

    for edit in listing + edits:
        terminal.say(edit.diff(root) + "\n")
    if package_files:
        terminal.say(f"The dbt package will be copied to {FOLDER}/ and installed.\n")
    left_out = defaultdict(list)
    for omission in omissions:
        left_out[omission.name, omission.reason.rstrip(".")].append(omission.node.label)
    for (name, reason), labels in left_out.items():
        terminal.say(f"No {name} for {listed(labels, len(labels), 'or')}: {reason}.")
    if not (listing or package_files or edits):
        terminal.say("Nothing to change.")
    elif not agrees():
        terminal.say("Nothing was written. To make these changes, run `dbt-rca init --yes`.")
    else:
        with applied(package_files + listing + edits):
            _check_that_it_parses(workspace)
        terminal.say("Done. Commit the changes, then run `dbt-rca build`.")


def _survey(workspace: Workspace, project: Project) -> list[Proposal]:
    today = _today(workspace)
    workspace.terminal.progress("Reading the sources")
    with workspace.connect(project) as (reader, _):
        try:
            if any(node.kind == "source" for node in project.nodes.values()):
                reader.connect()
        except RcaError as error:
            workspace.terminal.warn(f"Going by the project's files alone. {error}")
            return survey(project, None, today)
        return survey(project, reader, today)


def _today(workspace: Workspace) -> date:
    """By the clock that the tests will use."""
    location = workspace.location
    variables = {**(project_setting(location.project_dir, "vars") or {}), **location.vars}
    pinned = variables.get("rca_now")
    try:
        return date.fromisoformat(str(pinned)[:10]) if pinned else datetime.now(UTC).date()
    except ValueError as error:
        raise RcaError(f"The var rca_now is {pinned}. Write it as 2024-06-01 06:00:00.") from error


def _check_that_it_parses(workspace: Workspace) -> None:
    workspace.terminal.progress("Checking the change")
    try:
        parse_project(workspace.location)
    except RcaError as error:
        raise RcaError(f"The change was taken back, because with it {error}") from error
