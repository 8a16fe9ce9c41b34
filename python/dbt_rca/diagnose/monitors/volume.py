"""Too few or too many rows in a period, followed up for as long as the input shows the same."""

from dataclasses import replace
from typing import Self

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.differences import differences
from dbt_rca.diagnose.monitors.arrivals import unusual_arrivals
from dbt_rca.diagnose.monitors.headcount import NEXT_TO_NONE, Headcount
from dbt_rca.diagnose.monitors.operators import losing_more, multiplying_more
from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import counted
from dbt_rca.sql.build import (
    Expr,
    all_of,
    any_of,
    conjuncts,
    count_if,
    substitute,
    unqualified,
)
from dbt_rca.sql.relations import Input, Relation, Select, SetOperation, Stored, aggregates, windows
from dbt_rca.sql.rows import Rows, is_correlated

# An input explains a change if it has at least this share of it.
_EXPLAINS = 0.5


class Volume(Headcount):
    def at_source(self, stored: Stored) -> list[Candidate]:
        own = self._measured(stored, self.scope, self.judged, self.usual, otherwise=self.expected)
        if own.gap / self.gap < _EXPLAINS:
            return [own.stuck(f"{stored.label} holds about as many rows for earlier periods")]
        return unusual_arrivals(own, stored)

    def only_in_table(self, node: Node, computed: Self) -> list[Candidate]:
        table = self.rows.relation
        if node.materialized == "incremental" and isinstance(table, Stored):
            return differences(self.tracer, node, table, computed.rows.relation, self.trail)
        return super().only_in_table(node, computed)

    def through_set(self, step: SetOperation) -> list[Candidate]:
        branches = []
        for branch in step.reads if step.is_union else step.reads[:1]:
            conditions = (
                substitute(part, step.outputs_of(branch))
                for part in (self.scope, self.judged, self.usual)
            )
            branches.append(self._measured(branch, *conditions, otherwise=NEXT_TO_NONE))
        if not self.has_history:
            return [self.stuck(f"no history shows what each branch of {step.label} should give")]
        worst = max(branches, key=lambda branch: branch.gap / self.gap)
        if worst.gap / self.gap < _EXPLAINS / 2:
            return [self.stuck(f"no single branch of {step.label} changed enough")]
        return [
            found
            for branch in branches
            if branch.gap / self.gap >= _EXPLAINS / 2
            for found in branch.follow()
        ]

    def through_select(self, step: Select) -> list[Candidate]:
        judged, usual = (_row_by_row(step.expand(part)) for part in (self.judged, self.usual))
        timed = step.inputs_in(judged) or list(step.inputs[:1])
        if len(timed) != 1 or timed[0].relation is None or not _is_own(step, timed[0], judged):
            return [self.stuck(f"{self.tracer.name_of(step)} computes the time of its rows")]
        item, source, parts = timed[0], timed[0].relation, conjuncts(step.expand(self.scope))
        scope = all_of(*(unqualified(part) for part in parts if _is_own(step, item, part)))
        judged, usual = unqualified(judged), unqualified(usual)
        is_whole = all(_is_own(step, item, part) for part in parts)
        if is_whole and len(step.inputs) == 1 and not (step.filters or _merges_rows(step)):
            return self._at(source, scope, judged, usual).follow()
        inner = self._measured(source, scope, judged, usual, otherwise=self.expected)
        # With a part of the scope left behind, other rows than those that were judged count too.
        inner = inner.on(inner.trail.forking(hints.OTHER_ROWS, when=not is_whole))
        blame = losing_more if self.gap < 0 else multiplying_more
        if findings := blame(inner, step, item):
            return findings
        if filters := [unqualified(f) for f in step.filters if _is_own(step, item, f)]:
            narrowed = all_of(scope, *filters)
            inner = inner._measured(source, narrowed, judged, usual, otherwise=self.expected)
        in_proportion = inner.gap / inner.expected * self.expected / self.gap >= _EXPLAINS
        if not in_proportion and inner.gap / self.gap < _EXPLAINS:
            why = f"the change begins in {self.tracer.name_of(step)}, whose input is as usual"
            return [self.on(inner.trail).stuck(why)]
        trail = inner.trail.forking(hints.OTHER_ROWS, when=not in_proportion)
        if step.filters or len(step.inputs) > 1:
            because = f"the change is already in what {self.tracer.name_of(step)} reads"
            trail = trail.clearing("a filter or join", because)
        return inner.on(trail).follow()

    def stuck(self, why: str) -> Candidate:
        """The period's rows are not at fault, so none are named."""
        return replace(super().stuck(why), rows=None)

    def _at(self, relation: Relation, scope: Expr, judged: Expr, usual: Expr) -> Self:
        rows = Rows(relation, all_of(scope, judged))
        return replace(self, rows=rows, scope=scope, judged=judged, usual=usual)

    def _measured(
        self, relation: Relation, scope: Expr, judged: Expr, usual: Expr, *, otherwise: float
    ) -> Self:
        """The same walk in another relation, with that one's own counts."""
        measures = {"judged_period": count_if(judged), "usual_periods": count_if(usual)}
        both = Rows(relation, all_of(scope, any_of(judged, usual)))
        answer = self.tracer.ask(both.select(measures))
        earlier = counted(self.periods, "earlier period")
        shown = answer.evidence(f"Rows of {relation.label} {self.when}, and in {earlier}")
        is_new = self.has_history and shown not in self.trail.evidence
        return replace(
            self._at(relation, scope, judged, usual),
            observed=answer["judged_period"],
            expected=answer["usual_periods"] / self.periods or otherwise,
            trail=self.trail.showing(shown) if is_new else self.trail,
        )


def _row_by_row(condition: Expr) -> Expr:
    """A group's first or last time is the time of one of its rows."""
    plain: Expr = condition.transform(lambda n: n.this if isinstance(n, exp.Min | exp.Max) else n)
    return condition if windows(condition) else plain


def _is_own(step: Select, item: Input, condition: Expr) -> bool:
    """It can be said of that input's rows alone."""
    if aggregates(condition) or windows(condition) or is_correlated(step, condition):
        return False
    return step.inputs_in(condition) in ([], [item])


def _merges_rows(step: Select) -> bool:
    return step.picks_rows or step.is_distinct or step.group_keys is not None
