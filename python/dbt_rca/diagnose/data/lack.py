"""The keys that a source lacks, and the rows that ask for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dbt_rca.diagnose.data.finding import Finding, Trail
from dbt_rca.domain.incident import Evidence, Origin
from dbt_rca.sql.build import Expr, as_text, column, greatest, least
from dbt_rca.sql.columns import plain_column
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Answer, Tracer

_ENDS = {"first_key": least, "last_key": greatest}


@dataclass(frozen=True)
class Orphans:
    """The rows that ask for the keys."""

    joined: Joined
    asked: tuple[Expr, ...]
    share: float
    """Of all the rows that look for a partner."""
    blame_part: Callable[[Trail, Expr], list[Finding]]
    blame_join: Callable[[Trail, str], Finding | None]

    def blame_values(self, trail: Trail, part: int = 0) -> list[Finding]:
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
    def _type(self) -> exp.DataType | None:
        own = plain_column(self.key[0]) if len(self.key) == 1 else None
        return self.tracer.type_of(self.parent, own.name) if own else None

    @property
    def is_numbered(self) -> bool:
        return self._type is not None and self._type.is_type(*exp.DataType.INTEGER_TYPES)

    @property
    def is_text(self) -> bool:
        return self._type is not None and self._type.is_type(*exp.DataType.TEXT_TYPES)

    @property
    def evidence(self) -> Evidence:
        """Without the keys themselves, which may be private."""
        shown = {name: n for name, n in self.facts.records[0].items() if name not in _ENDS}
        return self.facts.evidence(f"What {self.parent.label} holds instead", [shown])

    @property
    def examples(self) -> list[str]:
        """The first and the last of the wanted keys, if they are text."""
        return [self.facts[name] for name in _ENDS] if self.is_text else []

    @cached_property
    def facts(self) -> Answer:
        held, wanted = Rows(self.parent), Rows(self.wanted)
        queries = {"missing_keys": wanted.count(), "rows_in_source": held.count()}
        if self.loaded:
            queries["last_loaded"] = held.select({"t": greatest(self.loaded)})
        if self.is_text:
            asked = as_text(column(self.wanted.columns[0]))
            queries |= {name: wanted.select({"k": end(asked)}) for name, end in _ENDS.items()}
        return self.tracer.counts(**queries)

    @cached_property
    def ends(self) -> list[int] | None:
        """The range of the wanted keys and of the source's, if they are whole numbers."""
        if not (self.is_numbered and isinstance(self.key[0], exp.Column)):
            return None
        sides = ((self.wanted, column(self.wanted.columns[0])), (self.parent, self.key[0]))
        queries = (Rows(r).select({"k": end(key)}) for r, key in sides for end in (least, greatest))
        answer = self.tracer.counts(**{f"end_{n}": query for n, query in enumerate(queries)})
        ends = list(answer.records[0].values())
        return ends if all(isinstance(end, int) for end in ends) else None
