"""How a node differs from what it was in the last good run, going by the two runs' artifacts."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from dbt_rca.config.placeholders import may_be_same
from dbt_rca.dbt_io.lines import line_in_file
from dbt_rca.diagnose.changes.clocks import has_only_moved_on, passed_vars
from dbt_rca.diagnose.changes.parts import described, is_own, jinja_of, macros_of, variables_of
from dbt_rca.diagnose.run_context import GoodRun, RunContext
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import listed

_SINCE = "since the last good run"
_HARMLESS_CONFIG = frozenset({"meta", "tags", "docs", "persist_docs", "group", "access"})
# With any of these, the same code and vars compile to other SQL from one run to the next.
_UNSTEADY = re.compile(
    r"\b(run_started_at|invocation_id|modules|run_query|statement|adapter\.get_\w+|is_incremental)\b"
)


def differences(scene: RunContext, good: GoodRun, node: Node) -> list[Change]:
    old = good.project.nodes.get(node.id)
    if old is None:
        return [_noted(node, ChangeKind.NEW_NODE, node.file, f"{node.label} is new")]
    found = [*_in_definition(scene, old, node), *_in_macros(scene, good, node)]
    return found + list(_in_variables(scene, good, node, unexplained=not found))


def _in_definition(scene: RunContext, old: Node, node: Node) -> Iterator[Change]:
    if node.kind == "source":
        if _differ(old.relation, node.relation) or _declared(old) != _declared(node):
            what = f"the definition of {node.label} changed"
            yield _noted(node, ChangeKind.SOURCE_SCHEMA, node.file, what)
        return
    if node.kind == "seed" and old.checksum != node.checksum:
        yield _noted(node, ChangeKind.SEED, node.file, f"{node.file} was edited")
    elif _is_edited(old.raw_code, node.raw_code) or _differ(old.check, node.check):
        kind = ChangeKind.CODE if is_own(scene.project, node.id) else ChangeKind.PACKAGE
        change = described(node, kind, node.file, old.raw_code, node.raw_code)
        line = change.line and line_in_file(
            scene.project, node.file, node.raw_code, change.line - 1
        )
        yield replace(change, summary=f"{node.file} was edited {_SINCE}", line=line)
    keys = (old.config.keys() & node.config.keys()) - _HARMLESS_CONFIG
    if settings := sorted(key for key in keys if _differ(old.config[key], node.config[key])):
        what = f"the {listed(settings)} config of {node.label} changed"
        yield _noted(node, ChangeKind.CONFIG, node.properties_file or node.file, what)


def _in_macros(scene: RunContext, good: GoodRun, node: Node) -> Iterator[Change]:
    packages = set()
    for macro in macros_of(scene.project, node):
        old = good.project.macros.get(macro.id)
        if old is None or not _is_edited(old.code, macro.code):
            continue
        _, package, name = macro.id.split(".", 2)
        if is_own(scene.project, macro.id):
            change = described(node, ChangeKind.MACRO, macro.file, old.code, macro.code)
            yield replace(change, summary=f"the macro {name} in {macro.file} was edited {_SINCE}")
        elif package not in packages:
            packages.add(package)
            what = f"the package {package} changed"
            yield _noted(node, ChangeKind.PACKAGE, "package-lock.yml", what)


def _in_variables(
    scene: RunContext, good: GoodRun, node: Node, *, unexplained: bool
) -> Iterator[Change]:
    names = variables_of(scene.project, node)
    before, now = passed_vars(good.run), passed_vars(scene.run)
    differing = [name for name in names if before.get(name) != now.get(name)]
    unexplained = unexplained and not differing
    if passed := [n for n in differing if not has_only_moved_on(before.get(n), now.get(n))]:
        yield _noted(node, ChangeKind.VAR, None, f"the var {listed(passed)} changed in --vars")
    elif names and unexplained and _compiles_differently(scene, good, node):
        # No artifact holds the vars of dbt_project.yml, or the environment.
        what = f"a variable that {node.label} reads ({', '.join(names)}) changed"
        yield _noted(node, ChangeKind.VAR, "dbt_project.yml", what)


def _compiles_differently(scene: RunContext, good: GoodRun, node: Node) -> bool:
    def differs(each: Node) -> bool:
        old = good.project.nodes.get(each.id)
        sql = (old.compiled_code if old else None, each.compiled_code)
        is_told_the_time = "env_var" in jinja_of(scene.project, each) and has_only_moved_on(*sql)
        return all(sql) and _differ(*sql) and not is_told_the_time

    parents = (scene.project.nodes[each] for each in scene.project.parents(node.id))
    inlined = (parent for parent in parents if parent.materialized == "ephemeral")
    is_steady = not _UNSTEADY.search(jinja_of(scene.project, node))
    return is_steady and differs(node) and not any(map(differs, inlined))


def _differ(stored: object, current: object) -> bool:
    """A secret that was left out of the good run's record is no change."""
    return stored != current and not may_be_same(str(stored), str(current))


def _is_edited(stored: str, current: str) -> bool:
    return _differ("\n".join(stored.splitlines()), "\n".join(current.splitlines()))


def _declared(node: Node) -> dict[str, str]:
    return {column.name: column.data_type for column in node.columns if column.data_type}


def _noted(node: Node, kind: ChangeKind, file: str | None, what: str) -> Change:
    return Change(node=node.id, kind=kind, file=file, summary=f"{what} {_SINCE}")
