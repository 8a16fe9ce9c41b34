"""The project as its files are now, parsed by dbt only when no manifest shows that."""

from collections.abc import Callable, Iterator
from pathlib import Path

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.artifacts import read_results, with_run_sql
from dbt_rca.dbt_io.files import MANIFEST, RUN_RESULTS, decode
from dbt_rca.dbt_io.launch import last_words
from dbt_rca.dbt_io.locate import locate_run
from dbt_rca.dbt_io.manifest import load_project, project_of
from dbt_rca.dbt_io.origin import target_of_run
from dbt_rca.dbt_io.profile import PROJECT_FILE, require_target
from dbt_rca.dbt_io.scratch import scratch_run
from dbt_rca.dbt_io.secret_inputs import learn_from_artifacts, source_folders
from dbt_rca.dbt_io.shapes import Manifest
from dbt_rca.dbt_io.targets import target_behind, target_of
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Location


def parse_project(location: Location) -> Project:
    require_target(location)
    with scratch_run(["parse"], location) as (folder, ended):
        if ended.code != 0:
            raise RcaError(f"dbt cannot parse the project:\n{last_words(ended)}")
        project = load_project(folder / MANIFEST, location.project_dir)
        learn_from_artifacts(project, folder, is_fresh=True)
        return project


def current_project(
    flags: Flags, location: Location, progress: Callable[[str], None], warn: Callable[[str], None]
) -> Project:
    path = location.target_path / MANIFEST
    if not path.exists():
        progress("Parsing the project")
        return parse_project(location)
    manifest = decode(path, Manifest)
    project = project_of(manifest, location.project_dir)
    run = read_results(location.target_path / RUN_RESULTS)
    if run and run.invocation_id == manifest.metadata.invocation_id:
        project = with_run_sql(project, run)
        then = locate_run(Flags(project_dir=location.project_dir), run.args)
        SECRETS.learn(then.vars)  # Its SQL was compiled with them.
        same_target = (then.profile, then.target) == (location.profile, location.target)
        same_target &= target_of_run(run, project, location).may_be(target_of(location))
        fits = same_target and (not flags.vars or then.vars == location.vars)
    else:
        same_target = target_behind(project, location) == target_of(location)
        fits = same_target and not (flags.target or flags.profile or flags.vars)
    learn_from_artifacts(project, location.target_path, run)
    if fits and not _edited_since(path, location.project_dir):
        return project
    progress("Parsing the project")
    try:
        return parse_project(location)
    except RcaError as error:
        if not fits:
            raise
        warn(f"Using {path}, which is older than the project's files. {error}")
        return project


def _edited_since(manifest: Path, project_dir: Path) -> bool:
    written = manifest.stat().st_mtime_ns
    return any(path.lstat().st_mtime_ns > written for path in _inputs(project_dir))


def _inputs(project_dir: Path) -> Iterator[Path]:
    """Folders count too: theirs is the only time that a deleted file changes."""
    yield from project_dir.glob(PROJECT_FILE)
    yield from project_dir.glob("package-lock.yml")
    for folder in source_folders(project_dir):
        yield folder
        yield from folder.rglob("*")
