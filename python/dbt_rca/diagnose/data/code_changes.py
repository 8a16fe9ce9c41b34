"""Blames a change only if the SQL from before it, on today's data, makes the failure go away."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from msgspec import structs

from dbt_rca.diagnose.changes import changes_in
from dbt_rca.diagnose.data.finding import Finding, Trail
from dbt_rca.diagnose.data.symptom import Cure, Symptom
from dbt_rca.diagnose.scene import Scene
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.incident import Origin
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, Stored

_MOST_REPLAYS = 6
_LINES_SHOWN = 8
# With no good run to compare with, a commit this old has had its chance to break things.
_RECENT = timedelta(days=7)


class CodeChanges:
    def __init__(self, scene: Scene, failed: Sequence[str]) -> None:
        self._scene, self._failed = scene, failed

    @cached_property
    def _changes(self) -> list[Change]:
        nodes = [*self._failed, *self._scene.project.ancestors(*self._failed)]
        return changes_in(self._scene, nodes, self._is_recent)

    def weigh(self, symptom: Symptom, findings: list[Finding]) -> list[Finding]:
        """The findings, with the change that is at fault instead, or with those ruled out."""
        edits = self._edits_behind(symptom.node.id) if findings else []
        if edits or not self._scene.last_good:
            findings = [_maybe_misread(found) for found in findings]
        if not edits and (self._scene.last_good or self._scene.run.commit):
            since = "since the last good run" if self._scene.last_good else "lately in git"
            return _cleared(findings, "code change", f"none {since}")
        for tried, changes in enumerate(edits):
            change = changes[0]
            cure = self._earlier(symptom, changes) if tried < _MOST_REPLAYS else {}
            # A table that any rebuild mends says nothing about its code.
            replayed = symptom.replay(cure)
            is_telling = replayed and not symptom.passes(symptom.replay({s: s for s in cure}))
            answer = replayed if is_telling and symptom.passes(replayed) else None
            if answer and not self._only_exposes(change, findings):
                return [symptom.proven(replace(self._blamed(findings, change), cure=cure), answer)]
            if is_telling and not answer:
                because = "the earlier SQL fails on today's data too"
                findings = _cleared(findings, change.summary, because)
            else:
                findings = [_beside(found, change) for found in findings]
        return findings

    def _edits_behind(self, node_id: str) -> list[list[Change]]:
        """One edit to a macro or a var changes several nodes, and is undone in all at once."""
        upstream = {node_id, *self._scene.project.ancestors(node_id)}
        edits: dict[tuple[str | None, str], list[Change]] = {}
        for change in self._changes:
            if change.node in upstream and change.kind is not ChangeKind.SOURCE_SCHEMA:
                edits.setdefault((change.commit, change.file or change.summary), []).append(change)
        return list(edits.values())

    def _is_recent(self, change: Change) -> bool:
        now = self._scene.run.started_at or datetime.now(UTC)
        return bool(self._scene.last_good) or change.at is None or now - change.at < _RECENT

    def _earlier(self, symptom: Symptom, changes: Sequence[Change]) -> Cure:
        cure: dict[Relation, Relation] = {}
        try:
            for change in changes:
                node, sql = self._scene.project.nodes[change.node], change.earlier_sql
                if sql:
                    earlier = symptom.tracer.models.query(node, sql)
                    cure |= dict.fromkeys(_roots(symptom, node.id), earlier)
        except (Untraceable, ReadError):
            return {}
        return cure

    def _only_exposes(self, change: Change, findings: Sequence[Finding]) -> bool:
        """Before a join or a column was added, no bad row could show through it."""
        only_adds = bool(change.commit and change.added) and not change.removed
        rows_are_bad = all(
            found.category is Category.DATA and found.confidence is Confidence.PROVEN
            for found in findings
        )
        return only_adds and rows_are_bad and not self._scene.last_good

    def _blamed(self, findings: Sequence[Finding], change: Change) -> Finding:
        """The walk's own finding if it is in the changed node, since that says more."""
        there = (
            f for f in findings if f.origin.node == change.node and f.category is Category.LOGIC
        )
        found = next(there, None) or self._unexplained(change, findings[0].trail)
        line = found.origin.line or change.line
        why = f"{change.summary}, and the SQL from before passes on today's data"
        see = f"See git show {change.commit[:7]}. " if change.commit else ""
        return replace(
            found,
            origin=structs.replace(found.origin, commit=change.commit, line=line),
            trail=replace(found.trail, is_sure=True).saying(why),
            cure_claim="with the SQL from before the change",
            began=change.at,
            next_step=see + found.next_step,
            is_new_code=True,
        )

    def _unexplained(self, change: Change, walked: Trail) -> Finding:
        node = self._scene.project.nodes[change.node]
        innocent = set(self._scene.project.ancestors(node.id))
        tables = tuple(table for table in walked.tables if table[0].relation.node not in innocent)
        file, added = change.file or node.file, "\n".join(change.added[:_LINES_SHOWN])
        return Finding(
            cause=Cause.CODE_CHANGE,
            category=Category.LOGIC,
            origin=Origin(node=node.id, file=file, sql=added or None),
            trail=Trail(evidence=walked.evidence[:1], tables=tables),
            next_step=f"Revert or correct {file}. If the change is meant, update the test.",
        )


def _roots(symptom: Symptom, node_id: str) -> list[Relation]:
    """Where the node's SQL stands behind the failure: once, or in each child if it is ephemeral."""
    if symptom.failing is None or symptom.failing.node == node_id:
        return list(filter(None, [symptom.failing]))

    def is_its_sql(step: Relation) -> bool:
        return step.node == node_id and not isinstance(step, Stored)

    behind = symptom.tracer.models.behind
    outside = (step for step in in_order([symptom.failing], behind) if not is_its_sql(step))
    return [read for step in outside for read in behind(step) if is_its_sql(read)]


def _cleared(findings: Sequence[Finding], hypothesis: str, because: str) -> list[Finding]:
    return [replace(found, trail=found.trail.clearing(hypothesis, because)) for found in findings]


def _maybe_misread(found: Finding) -> Finding:
    """Only a good run of the same code shows that the source was not always like this."""
    if not found.unless_new or found.confidence is not Confidence.PROVEN:
        return found
    trail = found.trail.noting(found.unless_new)
    return replace(found, trail=trail, confidence=Confidence.LIKELY, has_rival=True)


def _beside(found: Finding, change: Change) -> Finding:
    """A change that could not be tried is mentioned where it touches the origin."""
    if change.node != found.origin.node:
        return found
    origin = found.origin
    if origin.commit is None and (
        found.category is Category.LOGIC or change.kind is ChangeKind.SEED
    ):
        origin = structs.replace(origin, commit=change.commit)
    return replace(found, origin=origin, trail=found.trail.noting(f"Changed: {change.summary}."))
