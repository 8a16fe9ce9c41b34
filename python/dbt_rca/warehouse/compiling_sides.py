"""Compiles two versions of a project in one dbt process, which `read_only_dbt` has disarmed.

Both see the same clock and invocation id, so that Jinja which prints them is no change.
"""

import datetime
import hashlib
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from dbt_rca.domain.sides import COMPILED_FILE, Compiled, CompileJob, SeedFile

_PARSE_CACHE = "partial_parse.msgpack"
_MOST_SEED_BYTES = 1_000_000
_MOST_BYTES_IF_UNCHANGED = 20_000
_FULL = {"should_full_refresh": lambda: True}
_INCREMENT = {"should_full_refresh": lambda: False, "is_incremental": lambda: True}


@dataclass
class SideCompiler:
    jobs: Sequence[CompileJob]
    """The working tree's comes first."""
    writers: set[str | None]
    _job: CompileJob = field(init=False)
    _found: Compiled = field(init=False)
    _manifests: list[Any] = field(default_factory=list)

    def run(self) -> None:
        _stop_the_clock()
        found = [self._compile(job) for job in self.jobs]
        for at, (job, compiled) in enumerate(zip(self.jobs, found, strict=True)):
            if job.select and not any(each.problem for each in found):
                compiled.selected = _selected(job, self._manifests[at], compiled)
            Path(job.folder, COMPILED_FILE).write_bytes(msgspec.json.encode(compiled))

    def compile_node(self, runner: Any, manifest: Any) -> Any:
        """Takes the place of `CompileRunner.compile`."""
        from dbt.adapters.exceptions import FailedToConnectError

        node, found = runner.node, self._found
        self._manifests[-1] = manifest
        try:
            if node.resource_type == "seed":
                found.seeds[node.unique_id] = self._seed(node, runner, manifest)
            elif node.resource_type in ("model", "snapshot", "test") and node.language == "sql":
                if node.config.materialized == "incremental":
                    self._increment(node, runner, manifest)
                found.sql[node.unique_id] = _rendered(node, runner, manifest, _FULL)
        except FailedToConnectError:
            raise
        except Exception as error:
            found.errors[node.unique_id] = _said(error)
        return node

    def _compile(self, job: CompileJob) -> Compiled:
        from dbt.cli.main import dbtRunner

        self._job, self._found = job, Compiled()
        self.writers.clear()
        with suppress(OSError):  # dbt then parses only the files that differ.
            shutil.copy(Path(self.jobs[0].folder, _PARSE_CACHE), job.folder)
        argv = ["compile", "--select", "fqn:*", "--no-populate-cache", "--no-defer", *job.where]
        try:
            manifest = self._stored_manifest(job.manifest) if job.manifest else None
        except Exception as error:
            return Compiled(problem=_said(error))
        self._manifests.append(manifest)
        ended = dbtRunner(manifest=manifest).invoke(argv)
        if not ended.success:
            said = ended.exception or next((r.message for r in ended.result if r.message), "")
            self._found.problem = _said(said) or "dbt gave no reason."
        self._found.writers = set(filter(None, self.writers))
        return self._found

    def _increment(self, node: Any, runner: Any, manifest: Any) -> None:
        try:
            self._found.increments[node.unique_id] = _rendered(node, runner, manifest, _INCREMENT)
        except Exception as error:
            self._found.increment_errors[node.unique_id] = _said(error)

    def _seed(self, node: Any, runner: Any, manifest: Any) -> SeedFile:
        from dbt.context.providers import generate_runtime_model_context

        if self._job.manifest:
            return SeedFile(digest="")
        config = runner.config
        is_own = node.package_name == config.project_name
        folder = Path("." if is_own else Path(config.packages_install_path, node.package_name))
        content = Path(config.project_root, folder, node.original_file_path).read_bytes()
        digest, most = hashlib.sha256(content).hexdigest(), _MOST_SEED_BYTES
        with suppress(OSError):
            twin = self._job.twin and Path(self._job.twin, folder, node.original_file_path)
            most = _MOST_BYTES_IF_UNCHANGED if twin and twin.read_bytes() == content else most
        if len(content) > most:
            return SeedFile(digest=digest)
        table = generate_runtime_model_context(node, config, manifest)["load_agate_table"]()
        types = {
            name: node.config.column_types.get(name) or runner.adapter.convert_type(table, at)
            for at, name in enumerate(table.column_names)
        }
        rows = [[None if cell is None else _cell(cell) for cell in row] for row in table.rows]
        return SeedFile(digest=digest, types=types, rows=rows)

    def _stored_manifest(self, path: str) -> Any:
        from dbt.artifacts.schemas.manifest import WritableManifest
        from dbt.contracts.graph.manifest import Manifest

        manifest = Manifest.from_writable_manifest(WritableManifest.read_and_check_versions(path))
        for node in manifest.nodes.values():
            _as_parsed(node)
        manifest.build_flat_graph()
        today = self._manifests[0].sources if self._manifests[0] else {}
        self._found.moved_sources = {
            name
            for name, source in manifest.sources.items()
            if name in today and _declaration(source) == _declaration(today[name])
        }
        return manifest


def _rendered(node: Any, runner: Any, manifest: Any, context: dict[str, Any]) -> str:
    if not node.is_ephemeral:  # A child may have compiled it already.
        _as_parsed(node)
    return str(runner.compiler.compile_node(node, manifest, context, write=False).compiled_code)


def _as_parsed(node: Any) -> None:
    if node.resource_type != "seed":
        node.compiled, node.compiled_code, node._pre_injected_sql = False, None, None
        node.extra_ctes, node.extra_ctes_injected = [], False


def _declaration(source: Any) -> tuple[object, ...]:
    written = (getattr(source, f"unrendered_{part}", None) for part in ("database", "schema"))
    return (*written, source.identifier, source.meta, source.source_meta)


def _selected(job: CompileJob, manifest: Any, compiled: Compiled) -> set[str]:
    from dbt.cli.main import dbtRunner

    shown = ["--output", "json", "--output-keys", "unique_id", "--quiet"]
    ended = dbtRunner(manifest=manifest).invoke(["ls", *job.select, *shown, *job.where])
    if not ended.success:
        compiled.problem = f"--select is not valid: {_said(ended.exception)}"
    return {msgspec.json.decode(line)["unique_id"] for line in ended.result or ()}


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return format(value, "f") if hasattr(value, "as_tuple") else str(value)


def _said(error: object) -> str:
    return str(getattr(error, "msg", None) or error or "").strip()


def _stop_the_clock() -> None:
    from dbt.context.base import BaseContext

    moment, generate = datetime.datetime.now(datetime.UTC), BaseContext.generate_builtins
    first: dict[str, object] = {}

    class Stopped(datetime.datetime):
        @classmethod
        def now(cls, tz: datetime.tzinfo | None = None) -> Any:
            return moment.astimezone(tz) if tz else moment.astimezone().replace(tzinfo=None)

        @classmethod
        def utcnow(cls) -> Any:
            return moment.replace(tzinfo=None)

        @classmethod
        def today(cls) -> Any:
            return cls.now()

    def generate_builtins(context: Any) -> dict[str, Any]:
        members: dict[str, Any] = generate(context)
        for name in ("invocation_id", "run_started_at"):
            if members.get(name):
                members[name] = first.setdefault(name, members[name])
        clock = {**members["modules"]["datetime"], "datetime": Stopped}
        return members | {"modules": {**members["modules"], "datetime": clock}}

    BaseContext.generate_builtins = generate_builtins
