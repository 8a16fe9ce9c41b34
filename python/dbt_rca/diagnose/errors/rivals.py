"""A commit and a change in a source's columns can land on one day, and give one error."""

from dbt_rca.diagnose.judge import UNTRIED, Ground, Trial, judge
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.changes import Change
from dbt_rca.domain.incident import Alternative, Origin, Trigger
from dbt_rca.domain.project import Node

NAMED = Trial(ground=Ground.NAMED_BY_ENGINE)
UNGROUNDED = Trial()


def weighed(story: Trial, *, doubted: object = False) -> Confidence:
    """`doubted` is true where another story fits that no query can try."""
    return judge(story, [UNTRIED] if doubted else [])


def as_trigger(change: Change) -> Trigger:
    return Trigger(summary=change.summary, node=change.node, commit=change.commit)


def commit_instead(change: Change, cause: Cause, settled_by: str) -> Alternative:
    return Alternative(
        story=f"The edit is the mistake: {change.summary}.",
        settled_by=settled_by,
        cause=cause,
        category=Category.LOGIC,
        origin=Origin(node=change.node, file=change.file, line=change.line, commit=change.commit),
    )


def source_instead(source: Node, column: str, how: str, settled_by: str) -> Alternative:
    return Alternative(
        story=f"The edit is sound, and {source.label} {how} since it was written.",
        settled_by=settled_by,
        cause=Cause.SCHEMA_CHANGE,
        category=Category.DATA,
        origin=Origin(node=source.id, column=column, file=source.file),
    )
