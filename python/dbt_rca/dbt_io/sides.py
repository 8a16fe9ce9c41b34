"""Compiles the working tree and its base, with an adapter that cannot write."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from dbt_rca.dbt_io.files import MANIFEST, PARSE_CACHE
from dbt_rca.dbt_io.launch import last_words
from dbt_rca.dbt_io.manifest import load_project
from dbt_rca.dbt_io.scratch import run_read_only, scratch_arguments
from dbt_rca.dbt_io.secret_inputs import learn_from_artifacts
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.jinja import jinja_of, prints_the_clock, reads_vars
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.run import Location
from dbt_rca.domain.sides import COMPILED_FILE, Compiled, CompileJob, Side


def compile_sides(
    location: Location, select: Sequence[str], *, files: Path | None, state: Path | None
) -> tuple[Side, Side]:
    """The base and the working tree. The base is a copy of the project, or a manifest's folder."""
    stored = load_project(state / MANIFEST) if state else None
    with TemporaryDirectory(prefix="dbt-rca-") as name:
        ours, theirs = Path(name, "head"), Path(name, "base")
        chosen = ["--select", *select, "--state", str(state or theirs)] if select else []
        root = location.project_dir
        jobs = [
            _job(location, root, ours, twin=files and str(files), select=chosen),
            _job(location, files or root, theirs, twin=str(root), select=chosen),
        ]
        jobs[1] = replace(jobs[1], manifest=str(state / MANIFEST) if state else None)
        with suppress(OSError):
            shutil.copy(location.target_path / PARSE_CACHE, ours)
        request = Path(name, "jobs.json")
        request.write_bytes(msgspec.json.encode(jobs))
        ended = run_read_only(["sides", str(request)], Path(name), root)
        if ended.code != 0:
            raise RcaError(f"dbt cannot compile the project:\n{last_words(ended)}")
        head = _side(ours, root, "the project")
        if stored is None:
            return _side(theirs, files, "the base"), head
        learn_from_artifacts(stored, state or theirs)
        return _as_its_vars_were(
            _side(theirs, None, f"the manifest in {state}", stored), stored
        ), head


def _job(location: Location, root: Path, folder: Path, **more: object) -> CompileJob:
    folder.mkdir()
    where = scratch_arguments(location, folder, root)
    return replace(CompileJob(where=where, folder=str(folder)), **more)


def _side(folder: Path, root: Path | None, name: str, project: Project | None = None) -> Side:
    compiled = msgspec.json.decode((folder / COMPILED_FILE).read_bytes(), type=Compiled)
    if compiled.problem:
        raise RcaError(f"dbt cannot compile {name}:\n{compiled.problem}")
    project = project or load_project(folder / MANIFEST, root)
    nodes = {
        key: replace(node, compiled_code=compiled.sql.get(key))
        for key, node in project.nodes.items()
    }
    project = replace(project, nodes=nodes)
    learn_from_artifacts(project, folder, is_fresh=True)
    return Side(project=project, compiled=compiled)


def _as_its_vars_were(side: Side, stored: Project) -> Side:
    """A manifest is compiled with today's vars. Only the SQL in it shows what they were."""
    nodes, doubts, compiled = dict(side.project.nodes), {}, side.compiled
    unsure = []
    for node in stored.nodes.values():
        then, jinja = node.compiled_code, jinja_of(stored, node)
        if not then and node.kind in ("model", "snapshot") and reads_vars(jinja):
            unsure.append(node.id)
        if not then or then in (compiled.sql.get(node.id), compiled.increments.get(node.id)):
            continue
        if node.id in compiled.errors or (reads_vars(jinja) and not prints_the_clock(jinja)):
            if _is_an_increment(node):
                doubts[node.id] = "it reads a var, and the manifest has only its incremental SQL"
            else:
                nodes[node.id] = replace(node, compiled_code=then)
                compiled.errors.pop(node.id, None)
    project = replace(side.project, nodes=nodes)
    return replace(side, project=project, doubts=doubts, with_todays_vars=tuple(unsure))


def _is_an_increment(node: Node) -> bool:
    if node.materialized != "incremental":
        return False
    return node.is_microbatch or "is_incremental" in node.raw_code + " ".join(node.macros)
