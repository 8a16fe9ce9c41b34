"""Gathers what a failure says about the rows of one table that is to be repaired."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import SourceRef
from dbt_rca.domain.project import Node
from dbt_rca.domain.run import Outcome
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.nodes import with_ancestors
from dbt_rca.recovery.repairs.clues import Clues

# The rows that these name were left out, or lost their parent. They were true when they were taken.
_OF_TRUE_ROWS = (Cause.ROWS_DROPPED, Cause.MISSING_PARENT, Cause.MISSING_DATA, Cause.LATE_DATA)
_OF_TRUE_KEYS = (Cause.DUPLICATE_IN_SOURCE, Cause.DUPLICATE_LOOKUP_ROW)


def related_tests(debts: Debts, node: Node) -> list[Node]:
    """The failed tests that share an ancestor with it."""
    project = debts.project
    lineage = with_ancestors(project, [node.id])
    failed = (project.nodes[one] for one in sorted(debts.having(Outcome.FAILED, Outcome.WARNED)))
    return [t for t in failed if t.kind == "test" and lineage.intersection(project.ancestors(t.id))]


def clues_for(
    debts: Debts,
    node: Node,
    compiled: Mapping[str, str],
    rebuilt: Collection[str],
    copies: Mapping[str, str],
) -> Clues:
    """`copies` are those that this resume has taken so far, by node."""
    if node.id not in debts.affected | debts.aftermath.suspects:
        return Clues()
    project = debts.project
    upstream = project.ancestors(node.id)
    refs = tuple(
        ref
        for incident in debts.aftermath.incidents
        for ref in incident.source_refs
        if ref.node in upstream
    )
    tests = tuple(related_tests(debts, node))
    direct = Clues(
        follows_a_fault=True,
        refs=refs,
        spurious=tuple(ref for ref in _spurious(debts, node) if ref.node in upstream),
        failed_tests=tests,
        compiled=compiled,
    )
    if _input_went_back(debts, node):
        return direct
    keeping_history = [one.id for one in project.nodes.values() if one.keeps_history]
    tables = (debts.affected & debts.aftermath.done).difference(
        rebuilt, keeping_history, project.descendants(*keeping_history)
    )
    witnesses = [project.nodes[one] for one in sorted(tables)]
    began_upstream = (
        debts.origins.keys() & upstream
        or node.id in debts.survey.drifted | debts.aftermath.suspects
    )
    errors = [incident for incident in debts.incidents if incident.severity == "error"]
    edited = debts.survey.changed.intersection([node.id, *upstream])
    of_code = [
        one for one in errors if one.category is Category.LOGIC and one.origin.node in edited
    ]
    of_rows = [one for one in errors if any(ref.node in upstream for ref in one.source_refs)]
    first_seen = (debts.aftermath.first_seen.get(one.id) for one in (*of_code, *of_rows))
    return replace(
        direct,
        since=max(filter(None, first_seen), default=None),
        code_was_at_fault=bool(of_code),
        code_was_edited=bool(edited),
        witnesses=(
            *(one.relation for one in witnesses if one.relation and one.materialized == "table"),
            *(copies[one] for one in upstream if one in copies),
        ),
        inputs=tuple(filter(None, (project.nodes[one].relation for one in upstream))),
        whole_inputs=_whole_inputs(debts, node),
        mend_removed_rows=bool(began_upstream) or debts.aftermath.diagnosed_late,
    )


def _spurious(debts: Debts, node: Node) -> Iterator[SourceRef]:
    """A key alone does not tell the fault's version from a true one that was taken before it."""
    has_run = node.id not in debts.having(Outcome.SKIPPED) or node.id in debts.aftermath.done
    for incident in debts.aftermath.incidents:
        if incident.category is not Category.LOGIC and incident.cause not in _OF_TRUE_ROWS:
            by_key = has_run and incident.cause not in _OF_TRUE_KEYS
            yield from (ref for ref in incident.source_refs if by_key or not ref.by_key)


def _whole_inputs(debts: Debts, node: Node) -> tuple[str, ...] | None:
    """The sources, if a var or a variable may have chosen a slice of them, such as one day."""
    given = debts.launch.location.get("vars") or {}
    lineage = [debts.project.nodes[one] for one in with_ancestors(debts.project, [node.id])]
    marks = ["env_var(", *(f"{quote}{name}{quote}" for name in given for quote in "'\"")]
    if not any(mark in one.raw_code for one in lineage for mark in marks):
        return None
    return tuple(sorted(one.relation for one in lineage if one.is_input and one.relation))


def _input_went_back(debts: Debts, node: Node) -> bool:
    """Then a version that is newer than the input is the true one."""
    went_back = any(one.cause is Cause.SNAPSHOT_UPDATED_AT for one in debts.incidents)
    return node.kind == "snapshot" and went_back
