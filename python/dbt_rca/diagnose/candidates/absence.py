"""Keys that should be there, followed up to where they were lost."""

from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.defect import Defect
from dbt_rca.diagnose.candidates.lack import Lack, Orphans
from dbt_rca.diagnose.candidates.lost_rows import why_lost
from dbt_rca.diagnose.candidates.orphans import never_arrived
from dbt_rca.diagnose.candidates.skipped import skipped_by_runs
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Origin
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import (
    Expr,
    among,
    column,
    column_names,
    count,
    fails,
    numbered,
    substitute,
    unqualified,
)
from dbt_rca.sql.relations import Relation, Select, SetOperation, Stored, aggregates, windows
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.losses import losing_operator


@dataclass(frozen=True, kw_only=True)
class Absent(Defect):
    """`rows` are those that have a wanted key, so at first there are none."""

    key: tuple[Expr, ...]
    wanted: Relation
    values: type[ValueWalk]
    """The walk that goes on where a join loses rows to a bad value in their key."""
    orphans: Orphans | None = None
    """The rows that ask for the keys."""
    is_summed: bool = False
    """They would be groups, and having no rows to sum up is not a fault in itself."""
    rewriting: Origin | None = None
    """The nearest expression to the source that changes the key."""

    counted_as = "Missing keys"

    def size(self) -> exp.Select:
        return self._still_wanted().select({"n": count()})

    def at_source(self, stored: Stored) -> list[Candidate]:
        lack = Lack(self.tracer, stored, self.key, self.wanted, self.rewriting)
        trail = self.trail.forking(hints.NEVER_DUE, when=self.is_summed)
        # Rows that are summed up are nobody's parents.
        return [
            replace(found, cause=Cause.MISSING_DATA)
            if self.is_summed and found.cause is Cause.MISSING_PARENT
            else found
            for found in never_arrived(lack, self.orphans, trail)
        ]

    def only_in_table(self, node: Node, computed: Self) -> list[Candidate]:
        found = skipped_by_runs(self.tracer, node, computed.rows, self.trail)
        return [found] if found else super().only_in_table(node, computed)

    def misholding(self, found: Candidate, computed: Self) -> Candidate:
        return replace(found, misheld=(computed.rows,))

    def through_set(self, step: SetOperation) -> list[Candidate]:
        branches = step.reads if step.is_union else step.reads[:1]
        each = [
            self._at(
                branch, [substitute(part, step.outputs_of(branch)) for part in self.key]
            ).follow()
            for branch in branches
        ]
        lost = [found for findings in each for found in findings if _had_the_keys(found)]
        return lost or [
            replace(found, trail=found.trail.forking(hints.NEVER_DUE, when=len(each) > 1))
            for found in each[0]
        ]

    def through_select(self, step: Select) -> list[Candidate]:
        tracer, key = self.tracer, [step.expand(part) for part in self.key]
        key = [
            part.this if isinstance(part, exp.Coalesce) and len(step.inputs_in(part)) > 1 else part
            for part in key
        ]
        item = next(iter(step.inputs_in(*key)), None)
        own = [
            n
            for n, part in enumerate(key)
            if step.inputs_in(part) == [item] and not (aggregates(part) or windows(part))
        ]
        if item is None or item.relation is None or not own:
            return [self.stuck(f"{tracer.name_of(step)} computes the key, and never gives these")]
        here = self._of_parts(own) if len(own) < len(key) else self
        is_partial = len(own) < sum(map(bool, map(step.columns_in, key)))
        here = here.on(here.trail.forking(hints.ANOTHER_VALUE, when=is_partial))
        inner = here._at(item.relation, [unqualified(key[n]) for n in own])
        inner = replace(inner, is_summed=self.is_summed or step.group_keys is not None)
        values = (step.outputs[name] for name in column_names(*self.key) if name in step.outputs)
        if changed := [value for value in values if not isinstance(value, exp.Column)]:
            inner = replace(inner, rewriting=tracer.origin(step, changed[0]))
        if len(step.inputs) == 1 and not step.filters and not step.picks_rows:
            return inner.follow()
        answer = tracer.counts(rows_in_input=inner.rows.count(), keys_not_in_input=inner.size())
        trail = self.trail.showing(
            answer.evidence(f"Whether {step.label} is given the missing keys")
        )
        findings: list[Candidate] = []
        if answer["rows_in_input"] and (closed := inner.on(trail)._gone_from_a_snapshot()):
            return closed
        if answer["rows_in_input"] and (loss := losing_operator(tracer, step, item, inner.rows)):
            findings += why_lost(tracer, loss, trail, self.orphans, self.values)
        if answer["keys_not_in_input"]:
            cleared = (
                inner.trail
                if findings
                else inner.trail.clearing(
                    "a filter or join dropping them", f"they never reach {tracer.name_of(step)}"
                )
            )
            findings += inner.on(cleared)._narrowed(bool(answer["rows_in_input"])).follow()
        return findings or [
            self.on(trail).stuck(
                f"{tracer.name_of(step)} has each part of the key, but not together"
            )
        ]

    def _gone_from_a_snapshot(self) -> list[Candidate]:
        """It has only past versions of keys that have left its input."""
        table, node = self.rows.relation, self.tracer.node_of(self.rows.relation)
        if not (isinstance(table, Stored) and node and node.kind == "snapshot"):
            return []
        today = self._at(self.tracer.models.defined_by(node), list(self.key))
        if self.tracer.count(today.rows):
            return []
        why = f"{node.label} holds only past versions of them"
        return today.on(self.trail.saying(why).forking(hints.DELETED)).follow()

    def _at(self, relation: Relation, key: list[Expr]) -> Self:
        return replace(
            self, key=tuple(key), rows=Rows(relation, among(key, Rows(self.wanted).select()))
        )

    def _still_wanted(self) -> Rows:
        present = self.rows.select(numbered(self.key))
        return Rows(self.wanted, fails(among(map(column, self.wanted.columns), present)))

    def _narrowed(self, some_are_present: bool) -> Self:
        if not some_are_present:
            return self
        wanted = self.tracer.graph.define("rca_wanted", self._still_wanted().select())
        return replace(self, wanted=wanted)._at(self.rows.relation, list(self.key))

    def _of_parts(self, positions: list[int]) -> Self:
        parts = numbered(column(self.wanted.columns[n]) for n in positions)
        wanted = self.tracer.graph.define("rca_wanted", Rows(self.wanted).select(parts).distinct())
        return replace(self, wanted=wanted)


def _had_the_keys(found: Candidate) -> bool:
    """Of a union's branches, all but one lack any given key."""
    return found.category is Category.LOGIC or bool(found.rivals)
