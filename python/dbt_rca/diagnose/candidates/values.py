"""Nulls and other values that a test rejects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from sqlglot import exp

from dbt_rca.diagnose.candidates import expressions, hints, nulls
from dbt_rca.diagnose.candidates.absence import Absent
from dbt_rca.diagnose.candidates.bad_input import arrived_bad
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.crossed_columns import crossed_in_branch
from dbt_rca.diagnose.candidates.lack import Orphans
from dbt_rca.diagnose.candidates.loads import is_confined
from dbt_rca.diagnose.candidates.outliers import odd_one_out
from dbt_rca.diagnose.candidates.rescaling import rescaled_numbers
from dbt_rca.diagnose.candidates.skipped import never_updated
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import Expr, column, fails, substitute
from dbt_rca.sql.relations import Relation, Select, SetOperation, Stored
from dbt_rca.sql.rows import Joined, Rows, branch_rows, joined_behind
from dbt_rca.worlds.values import is_type

_NESTED = exp.DataType.NESTED_TYPES | {exp.DType.JSON, exp.DType.VARIANT}


class BadValues(ValueWalk):
    def at_source(self, stored: Stored) -> list[Candidate]:
        trail = self.trail.forking(hints.RIGHT_VALUES, when=self._is_ordinary_here(stored))
        found = arrived_bad(self.tracer, self.rows, self.columns, self.cause, self.suspects, trail)
        if found.cause is not Cause.BAD_VALUE_IN_SOURCE:
            return [found]
        return [self._rescaled_text(found) or replace(found, is_an_outlier=self.stood_out)]

    def at_table(self, stored: Stored) -> Self:
        is_one = len(self.columns) == 1
        if is_one and is_type(self.tracer, stored, self.columns[0], exp.DataType.NUMERIC_TYPES):
            return replace(self, as_numbers=(self.rows, self.columns[0]))
        return self

    def _rescaled_text(self, found: Candidate) -> Candidate | None:
        """Numbers that come as text or JSON show a new unit only once a model has read them."""
        if self.as_numbers is None or self.as_numbers[0].relation is self.rows.relation:
            return None
        rows, name = self.as_numbers
        distortion = rescaled_numbers(self.tracer, rows, fails(rows.condition), name)
        if distortion is None or self.columns[1:] or not is_confined(self.tracer, self.rows):
            return None
        why = f"as {name} in {rows.relation.label}, it {distortion.words}"
        trail = found.trail.showing(distortion.evidence).saying(why).forking(hints.SIMPLY_WRONG)
        return replace(found, cause=distortion.cause, trail=trail)

    def _is_ordinary_here(self, stored: Stored) -> bool:
        """No test rejects these values. What was made of them stood out, and they do not."""
        if self.complaint or self.cause is not Cause.BAD_VALUE_IN_SOURCE or not self.stood_out:
            return False
        kinds = exp.DataType.NUMERIC_TYPES | exp.DataType.TEMPORAL_TYPES
        if any(is_type(self.tracer, stored, name, _NESTED) for name in self.columns):
            return True  # Another of its fields may say why.
        if not all(is_type(self.tracer, stored, name, kinds) for name in self.columns):
            return False
        odd = odd_one_out(self.tracer, self.rows, list(map(column, self.columns)))
        return odd is None or not odd.is_far

    def only_in_table(self, node: Node, computed: Self) -> list[Candidate]:
        found = never_updated(self.tracer, node, self.rows, self.trail)
        return [found] if found else super().only_in_table(node, computed)

    def misholding(self, found: Candidate, computed: Self) -> Candidate:
        return replace(found, misheld=(self.rows,), misheld_columns=self.columns)

    def through_set(self, step: SetOperation) -> list[Candidate]:
        branches = branch_rows(self.tracer.graph, self.rows)
        answer = self.tracer.counts(
            **{f"branch_{n}": rows.count() for n, rows in enumerate(branches, 1)}
        )
        trail = self.trail.showing(answer.evidence(f"Bad rows in each branch of {step.label}"))
        findings: list[Candidate] = []
        for rows, held in zip(branches, answer.records[0].values(), strict=True):
            names = dict(zip(step.columns, rows.relation.columns, strict=False))
            if step.body.args.get("by_name"):
                names = {name: name for name in rows.relation.columns}
            if held and not set(self.columns) <= names.keys():
                why = (
                    f"a branch of the union in {self.tracer.name_of(step)} has no {self.columns[0]}"
                )
                findings.append(self.on(trail).stuck(why))
            elif held and (
                found := crossed_in_branch(self.tracer, step, rows, self.columns, trail)
            ):
                findings.append(found)
            elif held:
                renamed = {old: column(new) for old, new in names.items()}
                complaint = self.complaint and substitute(self.complaint, renamed)
                columns = tuple(names[name] for name in self.columns)
                findings += replace(
                    self, rows=rows, trail=trail, complaint=complaint, columns=columns
                ).follow()
        return findings

    def through_select(self, step: Select) -> list[Candidate]:
        joined = joined_behind(self.tracer.graph, self.rows)
        if len(self.columns) == 1:
            return self.explain(joined, step.outputs[self.columns[0]])
        values = {name: step.outputs[name] for name in self.columns}
        return expressions.among_several(self, joined, values)

    def explain(self, joined: Joined, value: Expr) -> list[Candidate]:
        while type(value) in (exp.Paren, exp.Cast):
            value = value.this
        return (nulls.explain if self.is_null else expressions.explain)(self, joined, value)

    def lacking(
        self, rows: Rows, key: Sequence[Expr], wanted: Relation, orphans: Orphans | None = None
    ) -> list[Candidate]:
        return Absent(
            tracer=self.tracer,
            rows=rows,
            trail=self.trail,
            key=tuple(key),
            wanted=wanted,
            orphans=orphans,
            values=BadValues,
        ).follow()
