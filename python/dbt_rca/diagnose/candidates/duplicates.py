"""Several rows for one key."""

from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.collisions import colliding_key, ingredients
from dbt_rca.diagnose.candidates.defect import Defect
from dbt_rca.diagnose.candidates.fan_out import Lead, multiplying_inputs
from dbt_rca.diagnose.candidates.finer_rows import (
    keeps_the_unbeaten,
    kept_ties,
    key_taken_as_unique,
    reduces,
    replaces,
    tied_on,
    too_wide_a_partition,
    unused_ranking,
)
from dbt_rca.diagnose.candidates.grain import Doubt, Verdict, is_declared_unique, judge
from dbt_rca.diagnose.candidates.grouping import wider_grain
from dbt_rca.diagnose.candidates.history import duplicated_by_runs
from dbt_rca.diagnose.candidates.overlap import overlapping_branches
from dbt_rca.diagnose.candidates.redelivery import arrived_twice
from dbt_rca.domain.causes import Category
from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import (
    Expr,
    column,
    column_names,
    substitute,
    unqualified,
)
from dbt_rca.sql.columns import plain_column
from dbt_rca.sql.relations import Select, SetOperation, Stored, aggregates, windows
from dbt_rca.sql.rows import Joined, Rows, branch_rows, joined_behind, repeated, surplus_of
from dbt_rca.trace.refs import is_own_key


@dataclass(frozen=True, kw_only=True)
class Duplicates(Defect):
    key: tuple[Expr, ...]
    doubt: Doubt | None = None
    """The join or grouping that is at fault instead, if these rows prove to be legitimate."""
    is_lookup: bool = False
    suspect: Candidate | None = None
    """With no such doubt: the SQL that is at fault if most of the source's keys repeat."""
    reader: Candidate | None = None
    """The first suspect on the way. It must pick a version, if the source sends several."""
    was_reduced: bool = False
    """The suspect tries to keep one row for each key, so nothing above it is asked to."""

    counted_as = "Surplus rows"

    def size(self) -> exp.Select:
        return surplus_of(self.rows, self.key)

    def at_table(self, stored: Stored) -> Self | Candidate:
        if self.doubt is None:
            node = self.tracer.node_of(stored)
            is_promised = is_declared_unique(self.tracer, stored, self.key) or bool(
                node and node.kind == "snapshot"
            )
            return replace(self, suspect=None, was_reduced=False) if is_promised else self
        verdict, evidence = judge(self.tracer, self.doubt, self.rows, self.key)
        if verdict is Verdict.GRAIN:
            return self.doubt.confirmed(evidence)
        if verdict is Verdict.RESTATED:
            found = arrived_twice(self.tracer, self.rows, self.key, self.trail, self.is_lookup)
            return found.or_else(
                f"Or the SQL is at fault: {self.doubt.finding.trail.because[-1]}.",
                f"May {stored.label} have several rows for one key?",
            )
        is_named = any(is_own_key(name, stored.label) for name in column_names(*self.key))
        doubt = replace(self.doubt, is_named_key=self.doubt.is_named_key or is_named)
        return replace(self, suspect=None, doubt=None if verdict is Verdict.DATA else doubt)

    def at_source(self, stored: Stored) -> list[Candidate]:
        suspect = None if self.is_lookup and not self.was_reduced else self.suspect
        reader = suspect if self.was_reduced else self.reader or suspect
        suspects = (suspect, reader) if suspect and reader else None
        found = arrived_twice(
            self.tracer, self.rows, self.key, self.trail, self.is_lookup, suspects
        )
        if all(map(plain_column, self.key)) or found.category is not Category.DATA:
            return [found]
        as_they_came = replace(self, key=tuple(map(column, column_names(*self.key))))
        if self.tracer.ask(as_they_came.size())["n"]:
            return [found]
        key = listed(map(self.tracer.show, self.key))
        story = f"Or the rows are sound, and {key} makes different keys alike."
        return [found.or_else(story, "Do those rows stand for one thing, or for several?")]

    def stuck(self, why: str) -> Candidate:
        return self.doubt.confirmed() if self.doubt and self.doubt.is_usual else super().stuck(why)

    def only_in_table(self, node: Node, computed: Self) -> list[Candidate]:
        found = duplicated_by_runs(self.tracer, node, self.rows, self.key, self.trail)
        return [found] if found else super().only_in_table(node, computed)

    def misholding(self, found: Candidate, computed: Self) -> Candidate:
        return replace(found, misheld=(self.rows,), repeats=tuple(column_names(*self.key)))

    def through_set(self, step: SetOperation) -> list[Candidate]:
        tracer = self.tracer
        branches = [self._in_branch(step, rows) for rows in branch_rows(tracer.graph, self.rows)]
        if not step.is_union:
            return branches[0].follow()
        named = {f"branch_{n}": branch for n, branch in enumerate(branches, 1)}
        answer = tracer.counts(**{name: branch.size() for name, branch in named.items()})
        trail = self.trail.showing(answer.evidence(f"Surplus rows in each branch of {step.label}"))
        keyed_rows = [(branch.rows, branch.key) for branch in branches]
        overlap = overlapping_branches(tracer, step, self.key, keyed_rows, trail, self.suspect)
        if overlap is None:
            trail = trail.clearing("union overlap", f"no key is in two branches of {step.label}")
        within = [branch._narrowed().on(trail) for name, branch in named.items() if answer[name]]
        findings = [found for branch in within for found in branch.follow()]
        return self._or_doubt(findings + self._unless_doubted([overlap] if overlap else []))

    def through_select(self, step: Select) -> list[Candidate]:
        key = [step.expand(part) for part in self.key]
        if any(aggregates(part) or windows(part) for part in key):
            return [self.stuck(f"{step.label} computes the key from several rows")]
        walk = self
        if step.compares_rows and step.picks_rows:
            let_through = f"The deduplication in {self.tracer.name_of(step)} let them through."
            walk = self.on(self.trail.noting(let_through))
        grouped = step.group_keys is not None or step.is_distinct
        joined = joined_behind(self.tracer.graph, self.rows)
        if not grouped and (
            wide := too_wide_a_partition(self.tracer, self.rows, joined, key, self.trail)
        ):
            return self._unless_doubted([wide])
        if self.doubt is None and (idle := unused_ranking(self.tracer, self.rows, key, self.trail)):
            return [idle]
        node = self.tracer.node_of(step)
        is_a_snapshot = node is not None and node.kind == "snapshot"
        if not (self.was_reduced or is_a_snapshot) and replaces(self.suspect, step, key):
            suspect = key_taken_as_unique(self.tracer, step, key, self.trail)
            walk = replace(walk, suspect=suspect, reader=(self.suspect and self.reader) or suspect)
        is_reduced = keeps_the_unbeaten(self.tracer, step, key)
        is_reduced = is_reduced or (self.doubt is None and reduces(self.tracer, step))
        if is_reduced and not self.was_reduced:
            suspect = key_taken_as_unique(self.tracer, step, key, self.trail)
            walk = replace(walk, suspect=suspect, was_reduced=True, doubt=None)
        if not (grouped or step.inputs[1:]) and (ties := tied_on(self.rows, key)):
            why = f"{self.tracer.name_of(step)} keeps all that tie on {listed(column_names(*ties))}"
            if tied := kept_ties(self.tracer, self.rows, key, self.trail.saying(why)):
                return [tied]
            walk, key = walk.on(walk.trail.saying(why)), [*key, *ties]
        return walk.among(joined, key, grouped=grouped)

    def among(self, joined: Joined, key: list[Expr], *, grouped: bool = False) -> list[Candidate]:
        """Goes on from a select's joined rows. If `grouped`, the duplicates are of its groups."""
        tracer, step, trail = self.tracer, joined.step, self.trail
        if not all(map(plain_column, key)):
            if collision := colliding_key(tracer, joined, key, trail):
                return self._unless_doubted([collision])
            key = ingredients(step, key)
        if not grouped and len(step.inputs) == 1 and step.inputs[0].relation:
            rows = joined.rows_of(tracer.graph, step.inputs[0])
            return replace(self, rows=rows, key=tuple(map(unqualified, key))).follow()
        leads = (wider_grain if grouped else multiplying_inputs)(tracer, joined, key, trail)
        return self._or_doubt([found for lead in leads for found in self._along(lead)])

    def _along(self, lead: Lead | Candidate) -> list[Candidate]:
        if isinstance(lead, Candidate):
            return self._unless_doubted([lead])
        doubt, is_lookup = self._deciding(lead.doubt), self.is_lookup or lead.is_lookup
        inner = replace(self, rows=lead.rows, key=lead.key, trail=lead.trail)
        inner = replace(inner, doubt=doubt, is_lookup=is_lookup)
        inner = inner if lead.is_whole else inner._narrowed()
        return inner._or_doubt(inner.follow())

    def _deciding(self, inner: Doubt | None) -> Doubt | None:
        """Of two joins or groupings that may be at fault, the first that broke a promise."""
        outer = self.doubt
        if outer is None or inner is None or outer.expects_one or inner.is_unreadable:
            return inner or outer
        return outer.unless(inner.finding)

    def _in_branch(self, step: SetOperation, rows: Rows) -> Self:
        outputs = step.outputs_of(rows.relation)
        return replace(self, rows=rows, key=tuple(substitute(part, outputs) for part in self.key))

    def _narrowed(self) -> Self:
        return replace(self, rows=repeated(self.tracer.graph, self.rows, self.key))

    def _or_doubt(self, findings: list[Candidate]) -> list[Candidate]:
        """If the input turned out to have another grain, that is the whole answer."""
        if self.doubt is None:
            return findings
        itself = [found for found in findings if found.origin == self.doubt.finding.origin]
        return itself[:1] or findings or [self.doubt.confirmed()]

    def _unless_doubted(self, findings: list[Candidate]) -> list[Candidate]:
        """SQL that repeats a key is not at fault if nothing promised one row for each."""
        doubt = self.doubt
        if doubt is None or not findings or doubt.expects_one:
            return findings
        return [doubt.unless(findings[0]).confirmed()]
