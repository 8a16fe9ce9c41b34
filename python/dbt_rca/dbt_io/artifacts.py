"""Reads one folder of dbt artifacts, and says where they do not belong together."""

from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from dbt_rca.dbt_io.files import MANIFEST, RUN_RESULTS, SOURCES, decode
from dbt_rca.dbt_io.manifest import project_of
from dbt_rca.dbt_io.results import FRESHNESS, run_of, status_of
from dbt_rca.dbt_io.secret_inputs import learn_from_artifacts
from dbt_rca.dbt_io.shapes import Manifest, Results
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Run, Status

LONG_AGO = datetime.min.replace(tzinfo=UTC)


def read_run(folder: Path) -> Run:
    """The run in run_results.json, with the findings of a freshness check made since."""
    run, freshness = read_results(folder / RUN_RESULTS), read_results(folder / SOURCES)
    if run is None:
        error = f"There is no {RUN_RESULTS} in {folder}. Run `dbt build` first."
        return freshness or Run(status=Status.DID_NOT_RUN, error=error)
    if freshness is None or (freshness.finished_at or LONG_AGO) <= (run.finished_at or LONG_AGO):
        return run
    results = run.results + freshness.results
    return replace(run, results=results, status=run.status if run.error else status_of(results))


def read_results(path: Path) -> Run | None:
    if not path.exists():
        return None
    return run_of(decode(path, Results), FRESHNESS if path.name == SOURCES else None)


def read_project(
    folder: Path, run: Run, root: Path | None, *, is_fresh: bool = False
) -> tuple[Project, tuple[str, ...]]:
    """The project as the run saw it, as far as the manifest shows that, and any doubts."""
    path = folder / MANIFEST
    if not path.exists():
        note = f"There is no {MANIFEST} beside the results, so lineage and impact are unknown."
        return Project(root=root), (note,) if run.results else ()
    manifest = decode(path, Manifest)
    project = with_run_sql(project_of(manifest, root), run)
    learn_from_artifacts(project, folder, run, is_fresh=is_fresh)
    if not run.results or manifest.metadata.invocation_id == run.invocation_id:
        return project, ()
    if not any(result.node in project.nodes for result in run.results):
        return Project(root=root), (f"{MANIFEST} has none of the run's nodes, and was ignored.",)
    return project, (f"{MANIFEST} is from another invocation, so lineage may have changed.",)


def with_run_sql(project: Project, run: Run) -> Project:
    """Any later dbt command rewrites the manifest, but the results keep the SQL that ran."""
    ran = {
        result.node: replace(project.nodes[result.node], compiled_code=result.compiled_code)
        for result in run.results
        if result.compiled_code and result.node in project.nodes
    }
    return replace(project, nodes={**project.nodes, **ran})
