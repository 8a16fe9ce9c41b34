"""The keys that a source lacks, and the rows that ask for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.domain.incident import Evidence, Origin
from dbt_rca.domain.reading import Record
from dbt_rca.sql.build import Expr, as_text, column, count, greatest, least, numbered
from dbt_rca.sql.columns import plain_column
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Answer, Tracer
from dbt_rca.trace.values import as_value

_SAMPLE = 100


@dataclass(frozen=True)
class Orphans:
    """The rows that ask for the keys."""

    joined: Joined
    asked: tuple[Expr, ...]
    share: float
    """Of all the rows that look for a partner."""
    blame_part: Callable[[Trail, Expr], list[Candidate]]
    blame_join: Callable[[Trail, str], Candidate | None]

    def blame_values(self, trail: Trail, part: int = 0) -> list[Candidate]:
        """Follows one part of their own keys up instead."""
        return self.blame_part(trail, self.asked[part])

    def rows(self, tracer: Tracer) -> tuple[Rows, list[str]] | None:
        """In the input that they come from, with its columns that ask."""
        step = self.joined.step
        item = step.inputs_in(*self.asked)[0]
        columns = [c.name for c in step.columns_in(*self.asked) if c.table == item.alias]
        return (self.joined.rows_of(tracer.graph, item), columns) if item.relation else None

    def cure(self, tracer: Tracer) -> dict[Relation, Relation]:
        return {self.joined.step: self.joined.without(tracer.graph)}


@dataclass
class Lack:
    """The keys that a source lacks."""

    tracer: Tracer
    parent: Stored
    key: Sequence[Expr]
    wanted: Relation
    rewriting: Origin | None = None
    """The expression that a model makes the key with, if it is not just the source's column."""

    @cached_property
    def loaded(self) -> Expr | None:
        return loading_of(self.tracer, self.parent).time

    @cached_property
    def is_numbered(self) -> bool:
        kind = self.tracer.type_of(self.parent, self.key[0].name) if len(self.key) == 1 else None
        return kind is not None and kind.is_type(*exp.DataType.INTEGER_TYPES)

    @cached_property
    def text_parts(self) -> list[int]:
        """The parts of the key that are a column of text."""
        plain = {n: own.name for n, part in enumerate(self.key) if (own := plain_column(part))}
        kinds = {n: self.tracer.type_of(self.parent, name) for n, name in plain.items()}
        return [n for n, kind in kinds.items() if kind and kind.is_type(*exp.DataType.TEXT_TYPES)]

    @cached_property
    def facts(self) -> Answer:
        held = Rows(self.parent)
        facts = {"missing_keys": count(), "rows_in_source": exp.Subquery(this=held.count())}
        if self.loaded:
            facts["last_loaded"] = exp.Subquery(this=held.select({"t": greatest(self.loaded)}))
        for part in self.text_parts:
            asked = as_text(column(self.wanted.columns[part]))
            facts |= {f"key_{part}_first": least(asked), f"key_{part}_last": greatest(asked)}
        return self.tracer.ask(Rows(self.wanted).select(facts))

    @property
    def evidence(self) -> Evidence:
        """Without the keys themselves, which may be private."""
        facts = self.facts.records[0].items()
        shown = {name: as_value(fact) for name, fact in facts if not name.startswith("key_")}
        return self.facts.evidence(f"What {self.parent.label} holds instead", [shown])

    def asked_for(self, part: int) -> list[str]:
        """The first and the last of the wanted values of a text part."""
        return [self.facts[f"key_{part}_{end}"] or "" for end in ("first", "last")]

    def held(self, part: int) -> list[str]:
        """Some of the source's values of a text part."""
        return [row[f"k{part}"] for row in self._sample if row[f"k{part}"] is not None]

    @cached_property
    def _sample(self) -> Sequence[Record]:
        some = Rows(self.parent).select(numbered(map(as_text, self.key)))
        return self.tracer.ask(some.limit(_SAMPLE)).records

    @cached_property
    def ends(self) -> list[int] | None:
        """The range of the wanted keys and of the source's, if they are whole numbers."""
        if not self.is_numbered:
            return None
        sides = ((self.wanted, column(self.wanted.columns[0])), (self.parent, self.key[0]))
        queries = (Rows(r).select({"k": end(key)}) for r, key in sides for end in (least, greatest))
        answer = self.tracer.counts(**{f"end_{n}": query for n, query in enumerate(queries)})
        ends = list(answer.records[0].values())
        return ends if all(isinstance(end, int) for end in ends) else None
