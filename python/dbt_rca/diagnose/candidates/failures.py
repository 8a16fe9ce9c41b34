"""Follows a test's rows through its own SQL, to the walk that fits what it complains of."""

from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import complaints, hints
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.defect import Defect
from dbt_rca.diagnose.candidates.duplicates import Duplicates
from dbt_rca.diagnose.candidates.expressions import among_several
from dbt_rca.diagnose.candidates.unmatched import without_partner
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import (
    Expr,
    all_of,
    column,
    conjuncts,
    count,
    count_distinct,
    count_if,
    row_key,
    substitute,
    unqualified,
)
from dbt_rca.sql.relations import Input, Select, SetOperation, Stored, aggregates, windows
from dbt_rca.sql.rows import Joined, branch_rows, joined_behind

_MOST_COMPLAINTS = 3
_NO_CONDITION = "the test has no condition that points at a column"


@dataclass(frozen=True, kw_only=True)
class Failures(Defect):
    complaint: Expr | None = None
    """The outermost condition that the test's rows meet, once one is found."""
    are_counted: bool = False
    """The test only counts these rows, so its conditions may just say which rows to count."""

    def at_source(self, stored: Stored) -> list[Candidate]:
        return [self.stuck(_NO_CONDITION)]

    def through_set(self, step: SetOperation) -> list[Candidate]:
        if not step.is_union:
            return [self.stuck("the test compares whole rows")]
        findings: list[Candidate] = []
        for rows in filter(self.tracer.count, branch_rows(self.tracer.graph, self.rows)):
            outputs = step.outputs_of(rows.relation)
            complaint = self.complaint and substitute(self.complaint, outputs)
            findings += replace(self, rows=rows, complaint=complaint).follow()
        return findings

    def through_select(self, step: Select) -> list[Candidate]:
        joined = joined_behind(self.tracer.graph, self.rows)
        late = [*conjuncts(step.body.args.get("having")), *conjuncts(step.body.args.get("qualify"))]
        conditions = [step.expand(self.complaint)] if self.complaint else late or step.filters
        if conditions:
            return self._about(joined, all_of(*conditions))
        if len(step.inputs) == 1 and step.group_keys is None:
            return self._into(joined, step.inputs[0])
        return [self.stuck(_NO_CONDITION)]

    def _about(self, joined: Joined, complaint: Expr) -> list[Candidate]:
        """Each alternative that holds. Of conditions that hold together, only the rarest."""
        step, complaint = joined.step, complaints.plainly(complaint)
        if not isinstance(complaint, exp.And | exp.Or):
            return self._about_one(joined, complaint)
        parts = [part for part in complaint.flatten() if part.find(exp.Column, exp.AggFunc)]
        of_many_rows = [part for part in parts if aggregates(part) or windows(part)]
        if len(parts) < 2 or of_many_rows:
            return self._about(joined, (of_many_rows or parts)[0]) if parts else []
        if isinstance(complaint, exp.Or):
            sizes = self._sizes(joined.select(_counts(parts)))
            holding = [part for part, size in zip(parts, sizes, strict=True) if size]
            each = (self._about(joined.where(part), part) for part in holding[:_MOST_COMPLAINTS])
            return [found for findings in each for found in findings]
        telling = [part for part in parts if not complaints.only_scopes(step, part)] or parts
        # Beside a model that lacks the rows, a source that lacks them only lists exceptions.
        lookups = {part: self._looked_up(part) for part in telling}
        if any(node and not node.is_input for node in lookups.values()):
            telling = [part for part, node in lookups.items() if not (node and node.is_input)]
        return self._about(joined, self._rarest(step, telling))

    def _looked_up(self, complaint: Expr) -> Node | None:
        lookup = complaints.failed_lookup(self.tracer.graph, complaints.plainly(complaint))
        return self.tracer.node_of(lookup[1]) if lookup else None

    def _about_one(self, joined: Joined, complaint: Expr) -> list[Candidate]:
        tracer, step = self.tracer, joined.step
        complaint = self._counting_rows(step, complaint)
        if (key := complaints.repeated_key(step, complaint)) is not None:
            if windows(complaint):
                joined = joined_behind(tracer.graph, self.rows, partitions=True)
            twice = Duplicates(tracer=tracer, rows=self.rows, trail=self.trail, key=())
            return twice.among(joined, key)
        if aggregates(complaint) and (found := self._counted(joined, complaint)):
            return found
        subjects = {self._name(step, value): value for value in complaints.subjects_of(complaint)}
        walk = BadValues(tracer=tracer, rows=self.rows, trail=self.trail, columns=tuple(subjects))
        if lookup := complaints.failed_lookup(tracer.graph, complaint):
            return without_partner(walk, joined, *lookup, complaint)
        if item := _own_step_behind(step, complaint):
            return self._into(joined, item, unqualified(complaint))
        if not subjects:
            return [self.stuck(_NO_CONDITION)]
        if (value := complaints.null_in(complaint)) is not None:
            return walk.seeking(Cause.NULL_IN_SOURCE).explain(joined, value)
        names = {value: column(name) for name, value in subjects.items()}
        said = None if complaint.find(exp.Query) else complaint.transform(lambda n: names.get(n, n))
        walk = replace(
            walk,
            complaint=said,
            trail=self.trail.forking(hints.ONLY_COUNTED, when=self.are_counted),
        )
        if len(subjects) == 1:
            return walk.explain(joined, next(iter(subjects.values())))
        return among_several(walk, joined, subjects)

    def _counting_rows(self, step: Select, complaint: Expr) -> Expr:
        """`count(distinct id)` is `count(*)` where no two rows of a group share an id."""
        calls = aggregates(complaint)
        if len(calls) != 1 or not isinstance(distinct := calls[0].this, exp.Distinct):
            return complaint
        plain = complaint.transform(lambda node: count() if node == calls[0] else node)
        if not isinstance(calls[0], exp.Count) or not complaints.repeated_key(step, plain):
            return complaint
        ids = count_distinct(row_key([*(step.group_keys or ()), *distinct.expressions]))
        answer = self.tracer.ask(step.joined({"all_rows": count(), "ids": ids}))
        return plain if answer["all_rows"] == answer["ids"] else complaint

    def _counted(self, joined: Joined, complaint: Expr) -> list[Candidate]:
        """Behind a count or a rate are the rows that it counts, or the few that it does not."""
        step, calls = joined.step, aggregates(complaint)
        if condition := complaints.counted_condition(complaint):
            rarer = self._rarest(step, [condition, exp.not_(condition)])
            return self._about(joined.where(rarer), rarer)
        if not all(isinstance(call, exp.Count) for call in calls) or not step.inputs:
            return []
        counted = replace(self, are_counted=True)
        if step.filters:
            return counted._about(joined, all_of(*step.filters))
        return counted._into(joined, (step.inputs_in(*calls) or step.inputs)[0])

    def _into(self, joined: Joined, item: Input, complaint: Expr | None = None) -> list[Candidate]:
        if item.relation is None or (self.are_counted and item.relation.node != joined.step.node):
            return [self.stuck(_NO_CONDITION)]
        rows = joined.rows_of(self.tracer.graph, item)
        return replace(self, rows=rows, complaint=complaint).follow()

    def _rarest(self, step: Select, conditions: list[Expr]) -> Expr:
        if len(conditions) == 1:
            return conditions[0]
        sizes = self._sizes(step.joined(_counts(conditions), through=len(step.inputs)))
        return min(zip(conditions, sizes, strict=True), key=lambda pair: (not pair[1], pair[1]))[0]

    def _sizes(self, query: exp.Select) -> list[int]:
        return list(self.tracer.ask(query).records[0].values())

    def _name(self, step: Select, value: Expr) -> str:
        is_plain = isinstance(value, exp.Column) and len(step.inputs) == 1
        return value.name if is_plain else self.tracer.show(value)


def _counts(conditions: list[Expr]) -> dict[str, Expr]:
    return {f"condition_{n}": count_if(condition) for n, condition in enumerate(conditions, 1)}


def _own_step_behind(step: Select, complaint: Expr) -> Input | None:
    """An earlier step of the same test that all of the complaint is about."""
    inputs = step.inputs_in(complaint)
    if len(inputs) != 1 or aggregates(complaint) or windows(complaint) or complaint.find(exp.Query):
        return None
    inner = inputs[0].relation
    is_own = inner is not None and not isinstance(inner, Stored) and inner.node == step.node
    return inputs[0] if is_own and not inputs[0].optional else None
