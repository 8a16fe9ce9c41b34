"""Rows that a range join finds in no range: the value is bad, a bound is, or a range is missing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.outliers import odd_one_out
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.sql.build import (
    Expr,
    count,
    count_distinct,
    holds,
    is_null,
    not_null,
    row_key,
    swapped,
)
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.trace.homes import homes_of

_INCLUSIVE: dict[type[Expr], type[Expr]] = {exp.GT: exp.GTE, exp.LT: exp.LTE}


@dataclass
class RangeJoin:
    walk: ValueWalk
    join: exp.Join
    alone: Joined
    """The rows that find nothing."""
    key: Sequence[Expr]
    """Their side of the join's equalities, if it has any."""
    ranges: Rows
    """The rows on the other side that have those keys."""

    def findings(self, mismatch: Candidate) -> list[Candidate]:
        """`mismatch` blames the join itself."""
        read = self.alone.step.columns_in(*self._bounds)
        points = [each for each in read if each.table != self.join.this.alias]
        if len(points) != 1:
            return [mismatch]
        point, tracer = points[0], self.walk.tracer
        walk = replace(self.walk, columns=(point.name,), suspects=())
        claim = f"Rows in no range, by whether {point.name} is null"
        walk, sizes = walk.split(self.alone, claim, is_null=is_null(point), is_set=not_null(point))
        findings: list[Candidate] = []
        if sizes["is_null"]:
            why = f"{point.name} is null, so it is in no range of {self.ranges.relation.label}"
            nulls = walk.seeking(Cause.NULL_IN_SOURCE).on(walk.trail.saying(why))
            findings += nulls.explain(self.alone.where(is_null(point)), point)
        if not sizes["is_set"]:
            return findings
        alone = self.alone.where(not_null(point))
        if open_ended := self._open_ended(alone, mismatch):
            return [*findings, open_ended]
        if (odd := odd_one_out(tracer, alone, [point])) and odd.is_far:
            why = f"{point.name} is far outside the ranges of {self.ranges.relation.label}"
            trail = walk.trail.showing(odd.evidence).saying(why).forking(hints.RIGHT_VALUES)
            return findings + walk.seeking(Cause.BAD_VALUE_IN_SOURCE).on(trail).explain(
                alone, point
            )
        found = self._on_a_bound(alone, mismatch) or self._a_fraction(alone, mismatch, point)
        return [*findings, found or self._in_a_gap(alone, mismatch)]

    @cached_property
    def _bounds(self) -> list[Expr]:
        bounds = self.join.find_all(exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
        return [bound for bound in bounds if len(self.alone.step.inputs_in(bound)) > 1]

    def _on_a_bound(self, alone: Joined, mismatch: Candidate) -> Candidate | None:
        for bound in (bound for bound in self._bounds if type(bound) in _INCLUSIVE):
            inclusive = _INCLUSIVE[type(bound)](**bound.copy().args)
            if trail := self._mended(alone, mismatch.trail, bound, inclusive):
                why = f"they lie on the bound of {self.walk.tracer.show(bound)}"
                return replace(mismatch, trail=trail.saying(why))
        return None

    def _a_fraction(self, alone: Joined, mismatch: Candidate, point: Expr) -> Candidate | None:
        """Ranges of whole numbers, such as 0 to 39 and 40 to 49, have no place for 39.5."""
        for bound in self._bounds:
            whole = bound.transform(lambda n: exp.Floor(this=n.copy()) if n == point else n)
            with suppress(QueryFailed):  # It is no number.
                if trail := self._mended(alone, mismatch.trail, bound, whole):
                    why = f"their {point.name} lies between two whole bounds"
                    return replace(mismatch, trail=trail.saying(why))
        return None

    def _open_ended(self, alone: Joined, mismatch: Candidate) -> Candidate | None:
        for bound in self._bounds:
            if trail := self._mended(
                alone, mismatch.trail, bound, exp.not_(holds(exp.not_(bound)))
            ):
                why = f"their range has a null end, which {self.walk.tracer.show(bound)} rejects"
                rival = f"Or that end should not be null in {self.ranges.relation.label}."
                return replace(mismatch, trail=trail.saying(why)).or_else(
                    rival, "Does a null end mean that the range is open?"
                )
        return None

    def _mended(self, alone: Joined, trail: Trail, bound: Expr, instead: Expr) -> Trail | None:
        """With another condition for that bound, each finds a range, and no row finds two."""
        tracer, rows = self.walk.tracer, {"n": count()}
        answer = tracer.counts(
            all_rows=alone.step.joined(rows),
            all_rows_then=swapped(alone.step.joined(rows), bound, instead),
            still_in_no_range=swapped(alone.select(rows), bound, instead),
        )
        if answer["all_rows_then"] != answer["all_rows"] or answer["still_in_no_range"]:
            return None
        return trail.showing(answer.evidence(f"The join with {tracer.show(instead)}"))

    def _in_a_gap(self, alone: Joined, mismatch: Candidate) -> Candidate:
        """A join that serves most rows and keys is sound."""
        tracer, step, rows = self.walk.tracer, alone.step, {"n": count()}
        keys = {"n": count_distinct(row_key(self.key))} if self.key else rows
        answer = tracer.counts(
            rows_in_no_range=alone.select(rows),
            all_rows=step.joined(rows),
            their_keys=alone.select(keys),
            all_keys=step.joined(keys),
        )
        trail = mismatch.trail.showing(answer.evidence("How much of the join finds no range"))
        if answer["rows_in_no_range"] * 2 > answer["all_rows"]:
            return replace(mismatch, trail=trail)
        ends = [c.name for c in step.columns_in(*self._bounds) if c.table == self.join.this.alias]
        homes = homes_of(tracer, self.ranges, ends)
        if len(homes) != 1 or answer["their_keys"] * 2 > answer["all_keys"]:
            return replace(mismatch, trail=trail.forking(hints.BAD_ROWS))
        source = homes[0].relation
        why = f"no range in {source.label} covers them, though most other rows find one"
        rival = "Or their values are wrong, or the join should allow for rows in no range."
        return replace(
            mismatch,
            cause=Cause.MISSING_PARENT,
            category=Category.DATA,
            origin=tracer.origin(source),
            trail=trail.saying(why),
            rows=homes[0] if self.key else None,
            next_step=f"Close the gap in the ranges of {source.label}, or correct the rows in it.",
        ).or_else(rival, f"Should the ranges of {source.label} leave no gap?")
