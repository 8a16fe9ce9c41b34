"""A join whose rows find no partner, or several, more often than they used to."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.duplicates import Duplicates
from dbt_rca.diagnose.candidates.unmatched import unmatched_join
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.diagnose.why.scopes import Scope, conditions_of
from dbt_rca.diagnose.why.suspects.partners import loosely_joined, with_stand_ins
from dbt_rca.diagnose.why.suspects.suspect import Search, Suspect
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Origin
from dbt_rca.domain.reading import Record
from dbt_rca.sql.build import (
    Expr,
    all_of,
    any_of,
    column,
    column_names,
    count_if,
    is_null,
    named,
    not_null,
    substitute,
    table,
)
from dbt_rca.sql.columns import steady_columns
from dbt_rca.sql.relations import Input, Select
from dbt_rca.sql.rows import Joined, Rows, equalities
from dbt_rca.trace.refs import known_key
from dbt_rca.trace.tracer import Tracer

_SIDES = ("now", "before")
_HARDLY_EVER = 0.01
_TIMES_AS_OFTEN = 4


def changed_joins(search: Search) -> Iterator[Suspect]:
    for step, item, scope in search.upstream.joins:
        joins = _Joins(search, step, item, scope)
        if joins.outer:
            yield from joins.multiplying(joins.outer)
            yield from joins.losing(joins.outer) if search.question.is_over_time else ()


@dataclass(frozen=True)
class _Joins:
    search: Search
    step: Select
    start: Input
    scope: Scope

    @property
    def tracer(self) -> Tracer:
        return self.search.tracer

    @cached_property
    def outer(self) -> Select | None:
        """The step's joins, outward from the input that has the two sides, and all outer ones."""
        step, start, node = self.step, self.start, self.tracer.node_of(self.step)
        assert start.relation is not None
        query = exp.Select(expressions=named({"one": exp.convert(1)}))
        query, placed = query.from_(table(start.relation.name, start.alias)), [start]
        for _ in step.inputs:
            for item in step.inputs:
                if item not in placed and item.relation and (on := self._ties(item, placed)):
                    partner = table(item.relation.name, item.alias)
                    query = query.join(partner, on=all_of(*on), join_type="left")
                    placed.append(item)
        own = [part for part in step.filters if step.inputs_in(part) == [start]]
        query = query.where(all_of(*own))
        derived = self.tracer.models.derive(node, query) if node and placed[1:] else None
        return derived if isinstance(derived, Select) else None

    def _ties(self, item: Input, placed: Sequence[Input]) -> list[Expr]:
        """A filter on the partner alone is no part of the match."""
        step, ties = self.step, []
        for part in conditions_of(step):
            read = step.inputs_in(part)
            is_near = item in read and set(read) <= {item, *placed}
            if is_near and (read[1:] or part in item.conditions):
                ties.append(part)
        return ties if any(step.inputs_in(part)[1:] for part in ties) else []

    @cached_property
    def sides(self) -> dict[str, Expr]:
        qualified = {name: column(name, self.start.alias) for name in self.scope.relation.columns}
        conditions = (substitute(side, qualified) for side in (self.scope.now, self.scope.before))
        return dict(zip(_SIDES, conditions, strict=True))

    def _counts(self, outer: Select, through: int) -> Record:
        """The rows on each side after that many joins, and those that each join left alone."""
        partners, measures = outer.inputs[1 : through + 1], {}
        for side, rows in self.sides.items():
            measures[side] = count_if(rows)
            for item in partners:
                measures[f"{side}_{item.alias}"] = count_if(all_of(rows, _is_alone(item)))
        both = all_of(any_of(*self.sides.values()), *outer.filters)
        return self.tracer.ask(
            outer.joined(measures, both, marked=partners, through=through)
        ).records[0]

    def multiplying(self, outer: Select) -> Iterator[Suspect]:
        last = len(outer.inputs) - 1
        if self._counts(outer, last)["now"] <= self._counts(outer, 0)["now"]:
            return
        for position, item in enumerate(outer.inputs[1:], 1):
            given, made = self._counts(outer, position - 1), self._counts(outer, position)
            now, before = (made[side] / given[side] - 1 if given[side] else 0 for side in _SIDES)
            is_new = now > before * _TIMES_AS_OFTEN
            is_meant = before > _HARDLY_EVER and self._has_a_key_of_its_own(item)
            if now and not is_meant and (is_new or self.search.is_blind):
                yield from (Suspect(f, is_old=not is_new) for f in self._repeats(item, is_new))

    def _has_a_key_of_its_own(self, item: Input) -> bool:
        assert item.relation is not None
        joined_on = column_names(*(own for own, _ in equalities(item.conditions, item.alias)))
        return not set(known_key(self.tracer, item.relation)) <= set(joined_on)

    def _repeats(self, item: Input, is_new: bool) -> list[Candidate]:
        tracer, start = self.tracer, self.start
        key: list[Expr] = [
            column(name, start.alias) for name in steady_columns(tracer.graph, self.scope.relation)
        ]
        walk = Duplicates(tracer=tracer, rows=Rows(self.step), key=(), trail=Trail())
        findings = walk.among(Joined(self.step, self.sides["now"]), key)
        return [found for found in findings if found.cure]

    def losing(self, outer: Select) -> Iterator[Suspect]:
        counts = self._counts(outer, len(outer.inputs) - 1)
        for item in outer.inputs[1:] if counts["now"] and counts["before"] else ():
            alone = counts[f"now_{item.alias}"]
            usual = counts[f"before_{item.alias}"] / counts["before"]
            due = usual * counts["now"]
            is_new = alone > _TIMES_AS_OFTEN * due + 3 * math.sqrt(due)
            is_rare = usual <= _HARDLY_EVER
            if alone and (is_new or self.search.is_blind):
                for found in self._unmatched(outer, item):
                    if found.category is Category.DATA or is_rare or not is_new:
                        found = found if is_rare or not is_new else _perhaps_meant(found)
                        yield Suspect(found, is_old=not is_new)

    def _unmatched(self, outer: Select, item: Input) -> list[Candidate]:
        """The walk names the cause. Its cure drops the rows, and here they must be matched."""
        tracer, own = self.tracer, self.step.input(item.alias)
        alone, either = (
            Joined(outer, rows).where(_is_alone(item), item)
            for rows in (self.sides["now"], any_of(*self.sides.values()))
        )
        walk = BadValues(tracer=tracer, rows=Rows(outer), trail=Trail(), columns=(item.alias,))
        findings = unmatched_join(walk, alone, item)
        cure = with_stand_ins(tracer, self.step, own, either, item, self.search.measured)
        cures = {
            "cure": cure,
            "cure_claim": f"with a usual row of {_label(item)} for each such key",
        }
        return [
            replace(
                found,
                origin=self._at_the_join(found, own),
                **cures,  # type: ignore[arg-type]
                second_cure=loosely_joined(tracer, self.step, own),
            )
            for found in findings
            if found.cause is not Cause.UNKNOWN
        ][:1]

    def _at_the_join(self, found: Candidate, own: Input) -> Origin:
        is_here = found.cause is Cause.JOIN_MISMATCH and found.origin.node == self.step.node
        return self.tracer.origin(self.step, own.join) if is_here and own.join else found.origin


def _label(item: Input) -> str:
    return item.relation.label if item.relation else item.alias


def _is_alone(item: Input) -> Expr:
    """A row with a null key asks for nothing."""
    asked = (other for _, other in equalities(item.conditions, item.alias))
    return all_of(is_null(item.marker), *map(not_null, asked))


def _perhaps_meant(found: Candidate) -> Candidate:
    return found.or_else(
        "Or more of the rows really have no partner, as some never had.",
        "Does the system behind that source hold those keys?",
    )
