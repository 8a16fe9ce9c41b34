"""A walk after bad values, as the rules for each kind of expression see it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from dbt_rca.diagnose.candidates.branches import Branch, branches_of
from dbt_rca.diagnose.candidates.candidate import Candidate, dead_end
from dbt_rca.diagnose.candidates.defect import Defect
from dbt_rca.diagnose.candidates.lack import Orphans
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.sql.build import Expr, column_names, count_if, substitute, unqualified
from dbt_rca.sql.relations import Input, Relation
from dbt_rca.sql.rows import Joined, Rows


@dataclass(frozen=True, kw_only=True)
class ValueWalk(Defect):
    columns: tuple[str, ...]
    """Where the bad values are. In a select's own terms, they are what it calls its outputs."""
    complaint: Expr | None = None
    """The condition that makes a value bad, while it can still be said of the columns alone."""
    cause: Cause = Cause.BAD_VALUE_IN_SOURCE
    """What it is called if it came from the source."""
    suspects: tuple[Candidate, ...] = ()
    """Expressions on the way. The last is at fault if the source's rows prove to be ordinary."""
    stood_out: bool = False
    """They are followed only because an expression over them was out of its usual range."""
    as_numbers: tuple[Rows, str] | None = None
    """The last table on the way in which the values were a column of numbers."""
    seeks_a_shift: bool = False
    """Nothing points at these values yet, so only a batch that changed as a whole counts."""

    @property
    def is_null(self) -> bool:
        return self.cause is Cause.NULL_IN_SOURCE

    @abstractmethod
    def explain(self, joined: Joined, value: Expr) -> list[Candidate]:
        """Why does this expression give a bad value for these joined rows?"""

    @abstractmethod
    def lacking(
        self, rows: Rows, key: Sequence[Expr], wanted: Relation, orphans: Orphans | None = None
    ) -> list[Candidate]:
        """The value is bad for want of these keys. `rows` are those that have one."""

    def into(
        self, joined: Joined, item: Input, columns: Sequence[str], complaint: Expr | None = None
    ) -> list[Candidate]:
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

    def by_branch(
        self, joined: Joined, case: exp.Case | exp.If, rows: str
    ) -> tuple[Self, list[Branch]]:
        """The branches that the joined rows take. `rows` is what the evidence calls those."""
        branches = {f"branch_{n}": branch for n, branch in enumerate(branches_of(case), 1)}
        claim = f"{rows} by the branch that they take for {self.columns[0]}; the last is the else"
        walk, sizes = self.split(joined, claim, **{name: b.taken for name, b in branches.items()})
        return walk, [branch for name, branch in branches.items() if sizes[name]]

    def blaming(
        self, joined: Joined, value: Expr, why: str, cause: Cause = Cause.WRONG_EXPRESSION
    ) -> Candidate:
        """The expression is at fault: good values went in."""
        tracer, step = self.tracer, joined.step
        item = next((i for i in step.inputs_in(value) if i.relation), None)
        name = self.columns[0]
        # A constant has no place of its own in the file, so its column's is taken.
        written = value if step.columns_in(value) else step.outputs.get(name, value)
        return Candidate(
            cause=cause,
            category=Category.LOGIC,
            origin=tracer.origin(step, written, name if name in step.columns else None),
            trail=self.trail.saying(why),
            rows=joined.rows_of(tracer.graph, item) if item else None,
            columns=tuple(c.name for c in step.columns_in(value) if item and c.table == item.alias),
            next_step=f"Correct the expression for {name} in {tracer.name_of(step)}.",
        )

    def lost_in(self, joined: Joined, why: str) -> Candidate:
        origin = self.tracer.origin(joined.step, column=self.columns[0] if self.columns else None)
        rows = self.rows if self.rows.relation is joined.step else None
        return dead_end(origin, self.trail, why, rows)
