"""Puts the artifacts' and git's accounts together, and gets the SQL from before each change."""

from collections.abc import Callable, Iterator, Sequence
from math import inf

from msgspec.structs import replace

from dbt_rca.config.placeholders import MASK, is_whole, with_values_of
from dbt_rca.diagnose.changes.clocks import holds_its_time
from dbt_rca.diagnose.changes.differences import differences
from dbt_rca.diagnose.changes.git_history import COMMITS_PER_FILE, Edit, GitHistory
from dbt_rca.diagnose.changes.parts import parts_of
from dbt_rca.diagnose.run_context import GoodRun, RunContext
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.project import Node, unquoted
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.wording import listed

_COMMITS_COMPILED = 3
# An export of the project has today's packages, and the other kinds have no earlier SQL.
_REPLAYABLE = (ChangeKind.CODE, ChangeKind.MACRO, ChangeKind.VAR, ChangeKind.CONFIG)


def changes_in(
    scene: RunContext, node_ids: Sequence[str], relevant: Callable[[Change], bool] = lambda _: True
) -> list[Change]:
    """Newest first. Only `relevant` ones are kept, which saves compiling the project for others."""
    good = scene.last_good
    history = GitHistory(scene.project.root, scene.run.commit, good.run.commit if good else None)
    known = scene.project.nodes
    nodes = [known[each] for each in dict.fromkeys(node_ids) if each in known]
    edits = [
        edit
        for node in nodes
        for edit in (_since(scene, good, history, node) if good else _lately(scene, history, node))
        if relevant(edit.change)
    ]
    edits.sort(key=lambda edit: edit.age)
    return _with_earlier_sql(scene, edits) + list(filter(relevant, _undelivered(scene, nodes)))


def _lately(scene: RunContext, history: GitHistory, node: Node) -> Iterator[Edit]:
    for part in parts_of(scene.project, node):
        yield from history.edits(node, part)


def _since(scene: RunContext, good: GoodRun, history: GitHistory, node: Node) -> Iterator[Edit]:
    """Each difference, as the commits that made it where git has them."""
    found = differences(scene, good, node)
    in_git = list(_lately(scene, history, node)) if found else []
    sql = _good_sql(good, node) if found and not holds_its_time(scene, good, node) else None
    edits: list[Edit] = []
    for difference in found:
        made = [edit for edit in in_git if edit.change.file == difference.file]
        made = made if good.run.commit else made[:1]
        # More commits than were looked at may lie between, so what is left has no commit.
        if not made or len(made) >= COMMITS_PER_FILE:
            made.append(Edit(difference, good.run.commit if difference.file else None, age=inf))
        edits += [edit for edit in made if edit not in edits]
    # The good run's SQL undoes all of the changes, so it stands only before the oldest.
    oldest = max((edit.age for edit in edits), default=0)
    for edit in edits:
        undone = replace(edit.change, earlier_sql=sql)
        yield replace(edit, change=undone) if edit.age == oldest else edit


def _good_sql(good: GoodRun, node: Node) -> str | None:
    """An incremental run's SQL is left out: its watermark has moved, so it selects nothing.

    So is SQL with a secret in it that is no longer known.
    """
    old = good.project.nodes.get(node.id)
    if old is None or not old.compiled_code:
        return None
    current = node.compiled_code or ""
    sql = with_values_of(current, old.compiled_code)
    is_masked = not is_whole(sql) or sql.count(MASK) > current.count(MASK)
    return None if is_masked or (old.relation and old.relation in sql) else sql


def _with_earlier_sql(scene: RunContext, edits: Sequence[Edit]) -> list[Change]:
    wanted: dict[str | None, list[str]] = {}
    for edit in edits:
        if edit.base and edit.change.kind in _REPLAYABLE and not edit.change.earlier_sql:
            wanted.setdefault(edit.base, []).append(edit.change.node)
    compiled = {}
    for base, node_ids in list(wanted.items())[:_COMMITS_COMPILED]:
        if base and scene.compiler:
            scene.progress(f"Compiling the project as of commit {base[:7]}")
            compiled[base] = scene.compiler.compile_at(base, list(dict.fromkeys(node_ids)))
    changes = []
    for edit in edits:
        change = edit.change
        sql = change.earlier_sql
        if not sql and change.kind in _REPLAYABLE:
            sql = compiled.get(edit.base or "", {}).get(change.node)
        is_same = sql == scene.project.nodes[change.node].compiled_code
        changes.append(replace(change, earlier_sql=None if is_same else sql))
    return changes


def _undelivered(scene: RunContext, nodes: Sequence[Node]) -> Iterator[Change]:
    """A green run reads nothing from the warehouse, so the earlier schema is the documented one."""
    sources = {n.relation: n for n in nodes if n.kind == "source" and n.relation and n.columns}
    try:
        described = scene.reader.columns(list(sources)) if scene.reader and sources else {}
    except ReadError:
        return
    for relation, columns in described.items():
        source, present = sources[relation], set(map(str.lower, columns))
        names = (unquoted(column.name) for column in source.columns)
        if gone := [name for name in names if name.lower().partition(".")[0] not in present]:
            yield Change(
                node=source.id,
                kind=ChangeKind.SOURCE_SCHEMA,
                summary=f"{source.label} does not have the documented {listed(gone)}",
                file=source.file,
                removed=tuple(gone),
            )
