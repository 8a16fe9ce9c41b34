"""A node's edits according to git: those not yet committed, then the latest commits."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.dbt_io import git
from dbt_rca.diagnose.changes.parts import Part, described
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.project import Node

COMMITS_PER_FILE = 3


class Edit(Struct, frozen=True):
    change: Change
    base: str | None
    """The commit that holds the project as it was before."""
    age: float
    """How many commits came after it. Their times cannot tell: a rebase gives many the same."""


class GitHistory:
    """Is empty unless the project is committed."""

    def __init__(self, root: Path | None, head: str | None, since: str | None) -> None:
        self._root = root or Path()
        self._since = since
        self._file_at = cache(partial(git.file_at, self._root))
        self._commits_between = cache(partial(git.commits_between, self._root))
        head = (head or git.current_commit(root)) if root else None
        self._head = head if head and self._file_at(head, "dbt_project.yml") else None

    def edits(self, node: Node, part: Part) -> Iterator[Edit]:
        """Newest first."""
        if self._head is None or (working := self._working_copy(part.file)) is None:
            return
        if change := _change(node, part, self._file_at(self._head, part.file), working):
            summary = f"{change.summary} and is not committed"
            yield Edit(replace(change, summary=summary), self._head, age=-1)
        commits = git.commits_touching(
            self._root, [part.file], until=self._head, since=self._since, limit=COMMITS_PER_FILE
        )
        for commit in commits:
            # A first commit, or the first of a shallow clone, adds everything and says nothing.
            if commit.parent is None or not self._file_at(commit.parent, "dbt_project.yml"):
                continue
            before, after = (self._file_at(at, part.file) for at in (commit.parent, commit.id))
            if change := _change(node, part, before, after or ""):
                summary = f"{change.summary} in commit {commit.id[:7]}"
                line = change.line if after == working else None
                dated = replace(change, summary=summary, line=line, commit=commit.id, at=commit.at)
                yield Edit(dated, commit.parent, self._commits_between(commit.id, self._head))

    def _working_copy(self, file: str) -> str | None:
        try:
            return (self._root / file).read_text(encoding="utf-8-sig", errors="replace")
        except OSError:
            return None


def _change(node: Node, part: Part, before: str | None, after: str) -> Change | None:
    old, new = part.excerpt(before or ""), part.excerpt(after)
    if old == new:
        return None
    kind, summary = part.kind, f"{part.file} was {'added' if before is None else 'edited'}"
    if before is None and part.file == node.file:
        kind = ChangeKind.NEW_NODE
    elif kind is ChangeKind.VAR:
        summary = f"a var that {node.label} reads was changed in {part.file}"
    return replace(described(node, part.kind, part.file, old, new), kind=kind, summary=summary)
