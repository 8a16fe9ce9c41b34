"""Two tables side by side, with their values in a form that both share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dbt_rca.domain.reading import QueryFailed
from dbt_rca.sql.build import Expr, as_text, column, count, numbered, select
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import Digests, is_type

SIDE = column("rca_side")
_FLOATS = (exp.DType.FLOAT, exp.DType.DOUBLE)
_NUMBERS = (*exp.DataType.INTEGER_TYPES, *exp.DataType.REAL_TYPES)
_MOMENTS = (exp.DType.DATE, exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.DATETIME)
_TEXTS = (exp.DType.TEXT, exp.DType.VARCHAR)
_ORDERED = (*_NUMBERS, *_MOMENTS, *_TEXTS, exp.DType.TIMESTAMPTZ)


class QuickDigests(Digests):
    """Only for comparing within one statement or two."""

    def identity(self, values: Iterable[Expr]) -> Expr:
        listed = list(values)
        return self.engine.quick_hash(listed) or super().identity(listed)


def described(tracer: Tracer, table: str, node_id: str) -> Stored:
    """Raises `QueryFailed` with the engine's words if it cannot be read."""
    body, graph = exp.Table(this=exp.var(table)), tracer.graph
    if not (types := tracer.reader.columns([table]).get(table)):
        tracer.reader.query(exp.select("*").from_(body).limit(0).sql(graph.dialect))
        raise Untraceable("the engine does not describe its columns")
    spellings = {graph.fold(name): name for name in types}
    stored = Stored(
        name=graph.new_name("rca_side"),
        columns=tuple(spellings),
        spellings=spellings,
        types={folded: types[name] for folded, name in spellings.items()},
        body=body,
        node=node_id,
        label=tracer.project.label(node_id),
    )
    graph.register(stored)
    return stored


def family_of(kind: str) -> str:
    """A type without its size."""
    return kind.partition("(")[0].lower()


def count_of(tracer: Tracer, table: Stored) -> int:
    """Every value is computed, so this fails where a build would."""
    values = numbered((count(column(name)) for name in table.columns), "values_")
    return int(tracer.ask(select({"n": count(), **values}, table.name))["n"])


def fault_of(tracer: Tracer, table: str, node_id: str) -> QueryFailed | None:
    try:
        count_of(tracer, described(tracer, table, node_id))
    except QueryFailed as error:
        return error
    return None


@dataclass(frozen=True)
class Pair:
    tracer: Tracer
    before: Stored
    after: Stored

    @cached_property
    def common(self) -> list[str]:
        return [name for name in self.after.columns if name in self.before.columns]

    @property
    def keeps_order(self) -> bool:
        """A `select *` in a union reads columns by their place."""
        return self.common == [name for name in self.before.columns if name in self.common]

    @cached_property
    def digests(self) -> Digests:
        return QuickDigests.of(self.tracer)

    @cached_property
    def sides(self) -> tuple[Rows, Rows]:
        """The columns in `common`, and `SIDE`, which is -1 before and 1 after."""
        return (
            self.rows_of(self.before, -1, self.before.types),
            self.rows_of(self.after, 1, self.after.types),
        )

    def rows_of(self, table: Relation, side: int, types: Mapping[str, str]) -> Rows:
        values = {name: self._comparable(name, types[name]) for name in self.common}
        query = select({**values, SIDE.name: exp.convert(side)}, table.name)
        return Rows(self.tracer.graph.define("rca_values", query))

    def hashable(self, names: Sequence[str]) -> list[Expr]:
        kinds: Mapping[str, str] = self.after.types
        return [
            column(n) if self._form(n) else self.digests.engine.hashable(column(n), kinds[n])
            for n in names
        ]

    def is_retyped(self, name: str) -> bool:
        return self.before.types[name] != self.after.types[name]

    def is_reshaped(self, name: str) -> bool:
        return name not in self.common or self.is_retyped(name)

    def is_plain(self, name: str) -> bool:
        """Its values are equal for the engine just if they are for us. Text may be collated."""
        return not (self._form(name) or self.is_float(name) or self._both(name, _TEXTS))

    def is_number(self, name: str) -> bool:
        return self._both(name, _NUMBERS)

    def is_float(self, name: str) -> bool:
        return self._form(name) == "double" or self._both(name, _FLOATS)

    def _comparable(self, name: str, kind: str) -> Expr:
        form, engine = self._form(name), self.digests.engine
        if form == "text":
            return engine.exact(as_text(engine.text(column(name), kind)))
        if form:
            return exp.cast(column(name), form)
        return engine.exact(column(name)) if self._both(name, _TEXTS) else column(name)

    def _form(self, name: str) -> str | None:
        """What both sides are cast to, if they cannot be compared as they are."""
        if not self.is_retyped(name):
            return None if self._both(name, _ORDERED) else "text"
        if self.is_number(name):
            return "text" if self._both(name, exp.DataType.INTEGER_TYPES) else "double"
        if self._both(name, _MOMENTS):
            return "timestamp"
        return "timestamptz" if self._both(name, (*_MOMENTS, exp.DType.TIMESTAMPTZ)) else "text"

    def _both(self, name: str, kinds: Iterable[exp.DType]) -> bool:
        listed = list(kinds)
        return all(is_type(self.tracer, t, name, listed) for t in (self.before, self.after))
