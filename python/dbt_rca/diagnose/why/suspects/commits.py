"""Recent edits to the code. The cure is the SQL or the seed from before."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from dbt_rca.dbt_io.git import current_commit
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.changes.git_history import Edit, GitHistory
from dbt_rca.diagnose.changes.parts import parts_of
from dbt_rca.diagnose.judge import Ground
from dbt_rca.diagnose.why.past import code_at
from dbt_rca.diagnose.why.question import Question
from dbt_rca.diagnose.why.suspects.suspect import Search, Suspect
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.incident import Origin
from dbt_rca.domain.wording import in_utc
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.worlds.world import Edits

_MOST_COMMITS = 3
_LINES_SHOWN = 8
_RECENT = timedelta(days=7)
_REPLAYABLE = (
    ChangeKind.CODE,
    ChangeKind.MACRO,
    ChangeKind.VAR,
    ChangeKind.CONFIG,
    ChangeKind.SEED,
)


def is_in_git(question: Question) -> bool:
    root = question.tracer.project.root
    return bool(root and current_commit(root))


def changed_code(search: Search) -> Iterator[Suspect]:
    """Newest first. Each file alone, then the whole commit, whose files may only work together."""
    scene, project = search.scene, search.scene.project
    ids = (search.question.node.id, *project.ancestors(search.question.node.id))
    nodes = [project.nodes[each] for each in ids]
    past = search.question.past
    history = GitHistory(project.root, None, past.commit if past else None)
    edits = (
        e for node in nodes for part in parts_of(project, node) for e in history.edits(node, part)
    )
    commits: dict[str, list[Change]] = {}
    for edit in sorted(edits, key=lambda edit: edit.age):
        if edit.base and edit.change.kind in _REPLAYABLE and _is_recent(search, edit):
            commits.setdefault(edit.base, []).append(edit.change)
    for base, changes in list(commits.items())[:_MOST_COMMITS]:
        scene.progress(f"Compiling the project as of commit {base[:7]}")
        earlier = code_at(scene, search.tracer, base, nodes)
        files = dict.fromkeys(change.file for change in changes)
        groups = [[change for change in changes if change.file == file] for file in files]
        for group in [*groups, changes] if groups[1:] else groups:
            if cure := _undoing(search, group, earlier):
                yield Suspect(_finding(group[0], cure))
    if len(commits) > _MOST_COMMITS:
        raise Untraceable(f"only the last {_MOST_COMMITS} commits were tried")


def _is_recent(search: Search, edit: Edit) -> bool:
    question, at = search.question, edit.change.at
    if at is None:
        return True
    if question.past:
        return bool(question.past.commit) or at > question.past.moment
    return at > (in_utc(question.began) if question.began else datetime.now(UTC) - _RECENT)


def _undoing(search: Search, changes: Sequence[Change], earlier: Edits) -> Edits:
    """An ephemeral model is a part of the SQL of those below it."""
    project, edited = search.scene.project, {change.node for change in changes}
    while inlined := {
        child
        for each in edited
        if project.nodes[each].relation is None
        for child in project.children(each)
        if child not in edited
    }:
        edited |= inlined
    return {table: defined for table, defined in earlier.items() if table.node in edited}


def _finding(change: Change, cure: Edits) -> Candidate:
    see = f"See git show {change.commit[:7]}. " if change.commit else ""
    added = None if change.kind is ChangeKind.SEED else "\n".join(change.added[:_LINES_SHOWN])
    return Candidate(
        cause=Cause.CODE_CHANGE,
        category=Category.LOGIC,
        origin=Origin(
            node=change.node,
            file=change.file,
            line=change.line,
            sql=added or None,
            commit=change.commit,
        ),
        trail=Trail().saying(change.summary),
        cure=cure,
        cure_claim="with the code from before the change",
        ground=Ground.EARLIER_STATE,
        began=change.at,
        is_new_code=True,
        next_step=f"{see}Revert or correct {change.file}, unless the new figure is meant.",
    )
