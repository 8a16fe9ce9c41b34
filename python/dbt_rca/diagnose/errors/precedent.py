"""Signs of whether a column used to be there, for when no recorded change says so."""

from contextlib import suppress
from difflib import SequenceMatcher

from dbt_rca.diagnose.changes.parts import is_own
from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.places import mentions
from dbt_rca.diagnose.errors.supply import End
from dbt_rca.diagnose.errors.views import was_valid
from dbt_rca.domain.errors import nearest
from dbt_rca.domain.project import Column, Node, Project, unquoted

# Files that a checkout or a copy writes together are closer in time than this.
_SECONDS_APART = 2
_ALIKE = 0.7


def nearest_column(failure: Failure, end: End, *, unused: bool = False) -> str | None:
    """With `unused`, among those that the failed SQL does not read, as a new name would be."""
    names = unused_columns(failure, end) if unused else _columns(failure, end)
    words = set(end.column.split("_"))
    longer = [name for name in names if words <= set(name.split("_"))]
    alike = [name for name in names if SequenceMatcher(None, end.column, name).ratio() > _ALIKE]
    near = nearest(end.column, longer or alike) or next(iter(longer), None)
    return near and failure.spelled(near, end.node)


def unused_columns(failure: Failure, end: End) -> tuple[str, ...]:
    code = failure.node.raw_code
    return tuple(name for name in _columns(failure, end) if not mentions(code, name))


def _columns(failure: Failure, end: End) -> tuple[str, ...]:
    return end.columns or tuple(map(str.lower, failure.message.suggested))


def documented(node: Node, name: str) -> Column | None:
    return next((each for each in node.columns if unquoted(each.name).lower() == name), None)


def trace_of_column(failure: Failure, end: End) -> str | None:
    """What shows that the supplier once had the column, as a clause."""
    if was_valid(failure):
        return f"the view {failure.node.label} was valid when it was created"
    if documented(end.node, end.column):
        return f"the project documents {end.column} as a column of {end.node.label}"
    if failure.node.keeps_history and not mentions(failure.node.raw_code, end.column):
        return f"the table {failure.node.label} has the column from earlier runs"
    for node in end.path:
        if node.holds_data and end.column in (failure.probes.stored(node) or ()):
            return f"{node.label} had the column when it was last built"
    return None


def seems_supplier(failure: Failure, end: End) -> str | None:
    """Weaker signs, tried in turn. Gives the reason if they point at the supplier."""
    project, reader = failure.scene.project, failure.node
    near = (nearest_column(failure, end) or "").lower()
    if near and (is_slip(end.column, near) or documented(end.node, near)):
        return None
    if failure.alike > 1:
        return f"{failure.alike} nodes expect the column"
    if edited_last(project, end.node):
        return f"{end.node.file} is the file that was saved last"
    stored = failure.probes.stored(reader)
    if edited_last(project, reader) or not reader.holds_data or (stored and near in stored):
        return None
    return f"{reader.label} has been built before" if _was_built(failure) else None


def is_slip(typed: str, meant: str) -> bool:
    """A letter was dropped, added or swapped. People who rename a column change whole words."""
    if typed.replace("_", "") == meant.replace("_", "") or typed.count("_") != meant.count("_"):
        return False
    shared = sum(block.size for block in SequenceMatcher(None, typed, meant).get_matching_blocks())
    return max(len(typed), len(meant)) - shared <= 1


def edited_last(project: Project, node: Node) -> bool:
    saved = {}
    for each in project.nodes.values():
        is_written_here = each.kind in ("model", "snapshot") and is_own(project, each.id)
        if project.root and each.file and is_written_here:
            with suppress(OSError):
                saved[each.file] = (project.root / each.file).stat().st_mtime
    own = saved.pop(node.file or "", 0)
    return bool(saved) and own > max(saved.values()) + _SECONDS_APART


def _was_built(failure: Failure) -> bool:
    """Postgres drops a view along with what it reads, so the tables below it count too."""
    project = failure.scene.project
    ids = [failure.node.id, *project.descendants(failure.node.id)]
    built = [project.nodes[i] for i in ids if i in project.nodes and project.nodes[i].holds_data]
    return any(map(failure.probes.stored, built[:5]))
