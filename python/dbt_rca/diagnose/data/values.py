"""Nulls and other values that a test rejects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from dbt_rca.diagnose.data import expressions, nulls
from dbt_rca.diagnose.data.bad_input import arrived_bad
from dbt_rca.diagnose.data.crossed_columns import crossed_in_branch
from dbt_rca.diagnose.data.defect import Defect
from dbt_rca.diagnose.data.finding import Finding, dead_end
from dbt_rca.diagnose.data.skipped import never_updated
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import Expr, column, column_names, count_if, substitute, unqualified
from dbt_rca.sql.relations import Input, Select, SetOperation, Stored
from dbt_rca.sql.rows import Joined, branch_rows, joined_behind


@dataclass(frozen=True, kw_only=True)
class BadValues(Defect):
    columns: tuple[str, ...]
    """Where the bad values are. In a select's own terms, they are what it calls its outputs."""
    complaint: Expr | None = None
    """The condition that makes a value bad, while it can still be said of the columns alone."""
    cause: Cause = Cause.BAD_VALUE_IN_SOURCE
    """What it is called if it came from the source."""
    suspects: tuple[Finding, ...] = ()
    """Expressions on the way. The last is at fault if the source's rows prove to be ordinary."""
    seeks_a_shift: bool = False
    """Nothing points at these values yet, so only a batch that changed as a whole counts."""

    @property
    def is_null(self) -> bool:
        return self.cause is Cause.NULL_IN_SOURCE

    def at_source(self, stored: Stored) -> list[Finding]:
        return [
            arrived_bad(self.tracer, self.rows, self.columns, self.cause, self.suspects, self.trail)
        ]

    def only_in_table(self, node: Node, computed: Self) -> list[Finding]:
        found = never_updated(self.tracer, node, self.rows, self.trail)
        return [found] if found else super().only_in_table(node, computed)

    def misholding(self, found: Finding, computed: Self) -> Finding:
        return replace(found, misheld=(self.rows,), misheld_columns=self.columns)

    def through_set(self, step: SetOperation) -> list[Finding]:
        branches = branch_rows(self.tracer.graph, self.rows)
        answer = self.tracer.counts(
            **{f"branch_{n}": rows.count() for n, rows in enumerate(branches, 1)}
        )
        trail = self.trail.showing(answer.evidence(f"Bad rows in each branch of {step.label}"))
        findings: list[Finding] = []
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

    def through_select(self, step: Select) -> list[Finding]:
        joined = joined_behind(self.tracer.graph, self.rows)
        if len(self.columns) == 1:
            return self.explain(joined, step.outputs[self.columns[0]])
        values = {name: step.outputs[name] for name in self.columns}
        return expressions.among_several(self, joined, values)

    def explain(self, joined: Joined, value: Expr) -> list[Finding]:
        """Why does this expression give a bad value for these joined rows?"""
        while type(value) in (exp.Paren, exp.Cast):
            value = value.this
        return (nulls.explain if self.is_null else expressions.explain)(self, joined, value)

    def into(
        self, joined: Joined, item: Input, columns: Sequence[str], complaint: Expr | None = None
    ) -> list[Finding]:
        """Goes on in one input. The complaint is in the select's terms."""
        if item.relation is None or not set(columns) <= set(item.relation.columns):
            why = (
                f"the value comes from {item.alias},"
                f" which {self.tracer.name_of(joined.step)} builds in place"
            )
            return [self.lost_in(joined, why)]
        rows = joined.rows_of(self.tracer.graph, item)
        plain = (
            unqualified(complaint)
            if complaint and set(column_names(complaint)) <= set(columns)
            else None
        )
        return replace(self, rows=rows, columns=tuple(columns), complaint=plain).follow()

    def about(self, value: Expr) -> Expr | None:
        """The complaint, said of an expression."""
        return self.complaint and substitute(self.complaint, {self.columns[0]: value})

    def seeking(self, cause: Cause) -> Self:
        return replace(self, cause=cause, complaint=None)

    def split(self, joined: Joined, claim: str, **parts: Expr) -> tuple[Self, dict[str, int]]:
        """How many of the joined rows meet each condition."""
        answer = self.tracer.ask(
            joined.select({name: count_if(part) for name, part in parts.items()})
        )
        sizes = {name: int(answer[name]) for name in parts}
        return self.on(self.trail.showing(answer.evidence(claim))), sizes

    def blaming(
        self, joined: Joined, value: Expr, why: str, cause: Cause = Cause.WRONG_EXPRESSION
    ) -> Finding:
        """The expression is at fault: good values went in."""
        tracer, step = self.tracer, joined.step
        item = next((i for i in step.inputs_in(value) if i.relation), None)
        name = self.columns[0]
        # A constant has no place of its own in the file, so its column's is taken.
        written = value if step.columns_in(value) else step.outputs.get(name, value)
        return Finding(
            cause=cause,
            category=Category.LOGIC,
            origin=tracer.origin(step, written, name if name in step.columns else None),
            trail=self.trail.saying(why),
            rows=joined.rows_of(tracer.graph, item) if item else None,
            columns=tuple(c.name for c in step.columns_in(value) if item and c.table == item.alias),
            next_step=f"Correct the expression for {name} in {tracer.name_of(step)}.",
        )

    def lost_in(self, joined: Joined, why: str) -> Finding:
        origin = self.tracer.origin(joined.step, column=self.columns[0] if self.columns else None)
        rows = self.rows if self.rows.relation is joined.step else None
        return dead_end(origin, self.trail, why, rows)
