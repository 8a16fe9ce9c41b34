"""`diff`: what the working tree does to the data, compared with its base."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dbt_rca.config.durations import duration
from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.checkout import base_commit, checked_out
from dbt_rca.dbt_io.files import MANIFEST
from dbt_rca.dbt_io.home import HOME
from dbt_rca.dbt_io.profile import read_profile, require_target
from dbt_rca.dbt_io.secret_inputs import learn_from_files
from dbt_rca.dbt_io.sides import compile_sides
from dbt_rca.domain.diff import Diff, Explanation, TestDiff
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.history import Episode
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Project
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from dbt_rca.domain.sides import Side
from dbt_rca.notify import github
from dbt_rca.report import Context, render
from dbt_rca.workflows.workspace import Workspace

if TYPE_CHECKING:
    from dbt_rca.comparing.versions import Versions


@dataclass(frozen=True)
class Compared:
    diff: Diff
    project: Project
    """The working tree's, with the nodes that it removes."""


def diff(
    workspace: Workspace,
    base: str | None = None,
    state: Path | None = None,
    select: Sequence[str] = (),
) -> Compared:
    workspace.terminal.progress("Compiling both versions")
    loading = Thread(target=_load_modules, args=[read_profile(workspace.location).get("type")])
    loading.start()
    try:
        name, before, after = _sides(workspace, base, state, select)
    finally:
        loading.join()
    from dbt_rca.comparing.comparison import compare
    from dbt_rca.comparing.versions import Versions
    from dbt_rca.warehouse import open_reader

    with open_reader(workspace.location, workspace.settings.budget) as reader:
        reader.connect()
        try:
            both = Versions(before, after, reader)
            found = compare(both, _open_incidents(workspace), workspace.terminal.progress)
        except ReadError as error:
            raise RcaError(str(error)) from error
        found = replace(found, base=name, tests=with_causes(both, found.tests, workspace))
    project = replace(after.project, nodes={**before.project.nodes, **after.project.nodes})
    return Compared(SECRETS.scrub(found), project)


def publish(workspace: Workspace, compared: Compared) -> list[str]:
    """On GitHub Actions: the step's summary and the pull request's comment. Returns problems."""
    alerts, location = workspace.settings.alerts, workspace.location
    if not (alerts.github and github.is_present(os.environ)):
        return []
    shown = compared.diff if alerts.row_values else _without_values(compared.diff)
    text = render(shown, "markdown", Context(project=compared.project))
    marker, seconds = f"diff {compared.project.name} {location.target}", duration(alerts.timeout)
    problems = github.add_to_summary(lambda _: text, os.environ)
    has_news = bool(shown.models or shown.tests)
    return problems + github.publish_comment(
        text, marker, os.environ, seconds.total_seconds(), create=has_news
    )


def with_causes(
    both: "Versions", tests: Sequence[TestDiff], workspace: Workspace | None = None
) -> tuple[TestDiff, ...]:
    """Diagnoses the run that a build would be, with the base as its last good run."""
    red = [test for test in tests if test.after in ("warn", "fail") and test.before != "fail"]
    if not red:
        return tuple(tests)
    from dbt_rca.diagnose import diagnose
    from dbt_rca.diagnose.run_context import GoodRun, RunContext

    now, outcomes = datetime.now(UTC), {"warn": Outcome.WARNED, "fail": Outcome.FAILED}
    models = (n for n in both.head.project.nodes.values() if n.kind in ("model", "seed"))
    built = [NodeResult(node=n.id, status="success", outcome=Outcome.OK) for n in models]
    failed = [
        NodeResult(
            node=t.node, status=str(t.after), outcome=outcomes[str(t.after)], failures=t.failures
        )
        for t in red
    ]
    passed = [NodeResult(node=t.node, status="pass", outcome=Outcome.OK) for t in red if t.before]
    good = Run(status=Status.PASSED, results=(*built, *passed), started_at=now, finished_at=now)
    scene = RunContext(
        project=both.head.as_refreshed,
        run=replace(good, status=Status.FAILED, results=(*built, *failed)),
        reader=both.head.as_built,
        compiler=both.head,
        last_good=GoodRun(project=both.base.as_refreshed, run=good),
    )
    if workspace:
        scene = replace(scene, progress=workspace.terminal.progress)
    incidents = diagnose(scene).incidents

    def causes_of(test: TestDiff) -> tuple[Explanation, ...]:
        return tuple(_explanation(one) for one in incidents if test.node in one.symptoms)

    return tuple(replace(test, causes=causes_of(test)) for test in tests)


def _explanation(incident: Incident) -> Explanation:
    def reworded(text: str) -> str:
        return text.replace("the last good run", "the base")

    trigger = incident.trigger
    return Explanation(
        statement=incident.statement,
        cause=incident.cause,
        confidence=incident.confidence,
        origin=incident.origin,
        trigger=trigger and replace(trigger, summary=reworded(trigger.summary)),
        because=tuple(map(reworded, incident.because)),
    )


def _sides(
    workspace: Workspace, base: str | None, state: Path | None, select: Sequence[str]
) -> tuple[str, Side, Side]:
    location = workspace.location
    if base and state:
        raise RcaError("Give either --base or --state, not both.")
    if flag := next((term for term in select if term.startswith("-")), None):
        raise RcaError(f"--select takes nodes, not {flag}.")
    require_target(location)
    folder = _state_folder(location.project_dir, state) if state else None
    commit = None if folder else base_commit(location.project_dir, base)
    SECRETS.allow([commit])
    with checked_out(location.project_dir, commit) if commit else nullcontext() as files:
        if files:
            learn_from_files(replace(location, project_dir=files))
        before, after = compile_sides(location, select, files=files, state=folder)
    if select and not (
        after.compiled.selected or before.compiled.selected or "state:" in str(select)
    ):
        raise RcaError(f"--select {' '.join(select)} matches nothing. Try it with `dbt ls`.")
    return commit or str(state), before, after


def _state_folder(project_dir: Path, state: Path) -> Path:
    """dbt starts a relative path at the project, and people often at their own folder."""
    for folder in (project_dir / state, state.absolute()):
        if (folder / MANIFEST).is_file():
            return folder
    raise RcaError(f"There is no {MANIFEST} in {state}. Give --state the folder that holds one.")


def _open_incidents(workspace: Workspace) -> list[Episode]:
    """Of any target: a read-only role is often a target of its own."""
    local = workspace.location.project_dir / HOME / "state.db"
    if not (workspace.settings.state_url or local.exists()):
        return []
    from dbt_rca.state.episodes import open_in_project
    from dbt_rca.workflows.state import project_name, store_of

    try:
        with store_of(workspace).read() as connection:
            return open_in_project(connection, project_name(workspace))
    except RcaError as error:
        workspace.terminal.warn(f"Open incidents are left out. {error}")
        return []


def _without_values(found: Diff) -> Diff:
    from dbt_rca.diagnose.masking import without_quoted_values

    def quiet(text: str | None) -> str | None:
        return text and without_quoted_values(text)

    models = (
        replace(
            model,
            columns=tuple(replace(one, samples=()) for one in model.columns),
            error=quiet(model.error),
            reason=quiet(model.reason),
        )
        for model in found.models
    )
    tests = (
        replace(test, causes=tuple(replace(one, because=(), trigger=None) for one in test.causes))
        for test in found.tests
    )
    return replace(found, models=tuple(models), tests=tuple(tests))


def _load_modules(adapter: object) -> None:
    """They take seconds, which can pass while dbt compiles."""
    import dbt_rca.comparing.comparison  # noqa: F401
    from dbt_rca.warehouse.profile import import_adapter

    import_adapter(str(adapter))
