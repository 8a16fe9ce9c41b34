"""A candidate for each recent change to the code. Its cure is the SQL from before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from sqlglot import exp

from dbt_rca.diagnose.candidates.symptom import Cure, Symptom
from dbt_rca.diagnose.changes import changes_in
from dbt_rca.diagnose.judge import UNTRIED, Trial
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.verdicts.guards import deciding_columns
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.build import column, select
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, SetOperation, Stored
from dbt_rca.trace.tracer import Answer

_MOST_REPLAYS = 6
# With no good run to compare with, a commit this old has had its chance to break things.
_RECENT = timedelta(days=7)


@dataclass(frozen=True)
class Undo:
    """One edit to a macro or a var changes several nodes, and is undone in all at once."""

    changes: Sequence[Change]
    cure: Cure
    trial: Trial = UNTRIED
    answer: Answer | None = None

    @property
    def change(self) -> Change:
        return self.changes[0]

    @property
    def cures(self) -> bool:
        return self.trial.cures

    def touches(self, node_id: str | None) -> bool:
        return any(change.node == node_id for change in self.changes)


class CodeChanges:
    def __init__(self, scene: RunContext, failed: Sequence[str]) -> None:
        self._scene, self._failed = scene, failed

    def behind(self, symptom: Symptom) -> list[Undo]:
        """Newest first, each tried. A commit whose files only work together is undone whole."""
        upstream = {symptom.node.id, *self._scene.project.ancestors(symptom.node.id)}
        edits: dict[tuple[str | None, str], list[Change]] = {}
        for change in self._changes:
            if change.node in upstream and change.kind is not ChangeKind.SOURCE_SCHEMA:
                edits.setdefault((change.commit, change.file or change.summary), []).append(change)
        undos = [
            _tried(symptom, changes) if n < _MOST_REPLAYS else Undo(changes, {})
            for n, changes in enumerate(edits.values())
        ]
        if any(undo.cures for undo in undos):
            return undos
        whole = next((undo for undo in _whole_commits(symptom, undos) if undo.cures), None)
        return [whole, *(u for u in undos if u.change not in whole.changes)] if whole else undos

    @cached_property
    def _changes(self) -> list[Change]:
        nodes = [*self._failed, *self._scene.project.ancestors(*self._failed)]
        return changes_in(self._scene, nodes, self._is_recent)

    def _is_recent(self, change: Change) -> bool:
        now = self._scene.run.started_at or datetime.now(UTC)
        return bool(self._scene.last_good) or change.at is None or now - change.at < _RECENT


def _whole_commits(symptom: Symptom, undos: Sequence[Undo]) -> Iterator[Undo]:
    for commit in list(dict.fromkeys(undo.change.commit for undo in undos))[:2]:
        parts = [undo for undo in undos if undo.change.commit == commit]
        if sum(bool(undo.change.earlier_sql) for undo in parts) > 1:
            yield _tried(symptom, [change for undo in parts for change in undo.changes])


def _tried(symptom: Symptom, changes: Sequence[Change]) -> Undo:
    cure = _earlier(symptom, changes)
    trial, answer = symptom.attempt(cure, walked=_tables_behind(symptom))
    if not trial.ends_it and (placed := _by_position(symptom, cure)) != cure:
        cure = placed
        trial, answer = symptom.attempt(cure, walked=_tables_behind(symptom))
    # The run is no control here, as nothing says that these tables hold what their SQL gives.
    if trial.ends_it and symptom.replay({step: step for step in cure}).ends_it:
        return Undo(changes, cure, Trial(ends_it=True))
    return Undo(changes, cure, trial, answer)


def _earlier(symptom: Symptom, changes: Sequence[Change]) -> Cure:
    """Upstream first, so that the earlier SQL of a model reads that of its parents."""
    tracer = symptom.tracer
    cure: dict[Relation, Relation] = {}
    earlier: dict[str, Relation] = {}
    try:
        for change in sorted(changes, key=lambda one: len(tracer.project.ancestors(one.node))):
            node = tracer.project.nodes[change.node]
            if change.earlier_sql and node.id not in earlier:
                earlier[node.id] = tracer.models.query(node, change.earlier_sql, dict(earlier))
                cure |= {
                    root: _with_later_columns(symptom, root, earlier[node.id])
                    for root in _roots(symptom, node.id)
                }
    except (Untraceable, ReadError):
        return {}
    return cure


def _with_later_columns(symptom: Symptom, today: Relation, earlier: Relation) -> Relation:
    """Null, so that today's readers run. One that the failure turns on cannot be made up."""
    tracer, added = symptom.tracer, [name for name in today.columns if name not in earlier.columns]
    if not added or deciding_columns(symptom, {}) & {(today, name) for name in added}:
        return earlier
    node = tracer.node_of(today)
    assert node is not None
    table = tracer.models.table(node)
    outputs = earlier.every_column()
    for name in added:
        kind = tracer.type_of(table, name) if isinstance(table, Stored) else None
        outputs[name] = exp.Cast(this=exp.null(), to=kind) if kind else exp.null()
    in_place = {name: outputs[name] for name in today.columns} | outputs
    return tracer.models.derive(node, select(in_place, earlier.name))


def _by_position(symptom: Symptom, cure: Cure) -> Cure:
    """For columns that changed places: a union of `select *` reads them by position."""
    behind = in_order([symptom.failing], symptom.tracer.models.behind)
    placed, has_a_union = dict(cure), any(isinstance(step, SetOperation) for step in behind)
    for today, earlier in cure.items() if has_a_union else ():
        node = symptom.tracer.node_of(today)
        if node and today.columns != earlier.columns and {*today.columns} == {*earlier.columns}:
            outputs = dict(zip(today.columns, map(column, earlier.columns), strict=True))
            placed[today] = symptom.tracer.models.derive(node, select(outputs, earlier.name))
    return placed


def _tables_behind(symptom: Symptom) -> list[Relation]:
    behind = in_order([symptom.failing], symptom.tracer.models.behind)
    return [step for step in behind if isinstance(step, Stored)]


def _roots(symptom: Symptom, node_id: str) -> list[Relation]:
    """Where the node's SQL stands behind the failure: once, or in each child if it is ephemeral."""
    if symptom.failing.node == node_id:
        return [symptom.failing]

    def is_its_sql(step: Relation) -> bool:
        return step.node == node_id and not isinstance(step, Stored)

    behind = symptom.tracer.models.behind
    outside = (step for step in in_order([symptom.failing], behind) if not is_its_sql(step))
    return [read for step in outside for read in behind(step) if is_its_sql(read)]
