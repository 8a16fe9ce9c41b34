"""Gets the SQL that a run's artifacts lack from a `dbt compile` that cannot write."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dbt_rca.dbt_io.arguments import selector
from dbt_rca.dbt_io.files import MANIFEST
from dbt_rca.dbt_io.git import exported
from dbt_rca.dbt_io.manifest import load_project
from dbt_rca.dbt_io.overlay import with_macro
from dbt_rca.dbt_io.scratch import WRITERS, scratch_run
from dbt_rca.dbt_io.secret_inputs import learn_from_artifacts
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.run import Location

_MOST_SELECTED = 500
_COMPILED_KINDS = ("model", "snapshot", "test")
# `is_incremental()` asks this, and dbt's own says no for a model with `full_refresh: false`.
_ALWAYS_REFRESH = "{% macro should_full_refresh() %}{{ return(true) }}{% endmacro %}"


class DbtCompiler:
    """Remembers each answer, failures included, since every question costs a dbt start."""

    def __init__(
        self,
        location: Location,
        project: Project,
        *,
        release: Callable[[], None] = lambda: None,
        args: Mapping[str, Any] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """`release` frees a DuckDB file for dbt. `args` are the run's, for its deferral.

        `variables` take the place of the environment's.
        """
        self._location = location
        self._project = project
        self._release = release
        self._variables = variables
        self._deferral = _deferral(args or {}, location)
        self._known: dict[tuple[str | None, bool], dict[str, str | None]] = {}
        self.writers: set[str] = set()
        """The nodes whose Jinja, or an ephemeral parent's, had a write left out in any compile."""

    def compile(self, node_ids: Sequence[str], *, full_refresh: bool) -> Mapping[str, str]:
        return self._answer(node_ids, None, full_refresh)

    def compile_at(self, commit: str, node_ids: Sequence[str]) -> Mapping[str, str]:
        return self._answer(node_ids, commit, True)

    def _answer(self, ids: Sequence[str], commit: str | None, full_refresh: bool) -> dict[str, str]:
        known = self._known.setdefault((commit, full_refresh), {})
        nodes = [self._project.nodes[each] for each in ids if each in self._project.nodes]
        missing = [node for node in nodes if node.id not in known and node.kind in _COMPILED_KINDS]
        if missing:
            self._release()
            known |= dict.fromkeys(node.id for node in missing)
            try:
                known |= self._compile_at(commit, missing, full_refresh)
            except (RcaError, OSError):
                return {}
        return {each: sql for each in ids if (sql := known.get(each))}

    def _compile_at(
        self, commit: str | None, nodes: list[Node], full_refresh: bool
    ) -> dict[str, str]:
        if commit is None:
            return self._compile_fully(self._location, nodes, full_refresh)
        with exported(self._location.project_dir, commit) as folder:
            if folder is None:
                return {}
            # The parse cache describes today's files, so it is not offered to dbt.
            then = replace(self._location, project_dir=folder, target_path=folder / "target")
            return self._compile_fully(then, nodes, full_refresh)

    def _compile_fully(
        self, location: Location, nodes: list[Node], full_refresh: bool
    ) -> dict[str, str]:
        if full_refresh and any(map(_ignores_full_refresh, nodes)):
            with with_macro(location, _ALWAYS_REFRESH) as overlaid:
                return self._compile(overlaid, nodes, full_refresh)
        return self._compile(location, nodes, full_refresh)

    def _compile(self, location: Location, nodes: list[Node], full_refresh: bool) -> dict[str, str]:
        if "--favor-state" in self._deferral:  # It would hide what the run built in this target.
            above = map(self._project.nodes.get, self._project.ancestors(*(n.id for n in nodes)))
            nodes = [*nodes, *(n for n in above if n and n.compiled_code and n not in nodes)]
        # A command line has a size limit, and without --select the default selector would apply.
        terms = map(selector, nodes) if len(nodes) <= _MOST_SELECTED else ["fqn:*"]
        argv = ["compile", "--select", *terms, "--indirect-selection", "empty"]
        argv += ["--no-populate-cache", *self._deferral, *["--full-refresh"] * full_refresh]
        home = self._location.project_dir
        with scratch_run(argv, location, home, self._variables) as (folder, ended):
            if ended.code != 0:
                return {}
            self.writers.update((folder / WRITERS).read_text("utf-8").splitlines())
            project = load_project(folder / MANIFEST, location.project_dir)
            learn_from_artifacts(project, folder, is_fresh=True)
            compiled = project.nodes.values()
            return {node.id: node.compiled_code for node in compiled if node.compiled_code}


def _ignores_full_refresh(node: Node) -> bool:
    is_protected = node.config.get("full_refresh") is False
    return node.materialized == "incremental" and is_protected and not node.is_microbatch


def _deferral(args: Mapping[str, Any], location: Location) -> list[str]:
    """The state is found from the project's own folder, also when a copy of that is compiled."""
    state = args.get("defer_state") or args.get("state")
    if not (args.get("defer") and state):
        return []
    favor = ["--favor-state"] * bool(args.get("favor_state"))
    return ["--defer", "--state", str(location.project_dir / str(state)), *favor]
