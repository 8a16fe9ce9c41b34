"""One run of dbt, from its entry in the archive to its verdict."""

import threading

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.archive import Archive
from dbt_rca.dbt_io.artifacts import read_project
from dbt_rca.dbt_io.git import current_commit
from dbt_rca.dbt_io.launch import Launch, conclude
from dbt_rca.dbt_io.process import find_dbt, run_dbt
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Location
from dbt_rca.domain.terminal import Terminal


def invoke(
    argv: tuple[str, ...],
    location: Location,
    terminal: Terminal,
    *,
    job: str | None = None,
    stop: threading.Event | None = None,
) -> Invocation:
    """Trouble with the archive or the manifest becomes a note, and never changes the verdict."""
    find_dbt()
    archive, launch = Archive(location.project_dir), Launch.prepare(argv, location)
    commit = current_commit(location.project_dir)
    SECRETS.allow([job, commit])
    notes: tuple[str, ...] = ()
    try:
        entry = archive.begin(location, job, commit, launch)
    except RcaError as error:
        entry, notes = None, (f"This run was not archived. {error}",)

    ended = run_dbt(argv, terminal, env=launch.env, stop=stop)
    run = replace(conclude(launch, ended), commit=commit)

    # First, since the manifest shows secrets that the archive must leave out.
    try:
        project, doubts = read_project(
            location.target_path, run, location.project_dir, is_fresh=True
        )
    except RcaError as error:
        project, doubts = Project(root=location.project_dir), (str(error),)
    try:
        if entry:
            archive.finish(entry, run)
    except RcaError as error:
        notes = (f"This run was not archived. {error}",)
    return Invocation(
        project=project,
        run=run,
        location=location,
        job=job,
        notes=notes + doubts,
        signalled=ended.signalled,
    )
