"""Asks the warehouse about relations, and keeps each answer with the SQL behind it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from dbt_rca.dbt_io.lines import line_in_file
from dbt_rca.domain.compiling import Compiler
from dbt_rca.domain.incident import Evidence, Origin, Row
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import QueryFailed, Reader, Record
from dbt_rca.sql.build import Expr, column, named, numbered, row_key, substitute
from dbt_rca.sql.columns import Place
from dbt_rca.sql.graph import Graph, Pinned
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows, groups_kept
from dbt_rca.sql.stored_types import stored_type
from dbt_rca.sql.variants import variant
from dbt_rca.sql.wording import line_of, shown
from dbt_rca.trace.models import Models
from dbt_rca.trace.pins import Pins
from dbt_rca.trace.privacy import Privacy
from dbt_rca.trace.values import as_value
from dbt_rca.warehouse.engines import engine_for

_SCALED = exp.DataType.TEMPORAL_TYPES | exp.DataType.REAL_TYPES
_HASHED_TOGETHER = 100
_WITHHELD = "The query failed, and the message is withheld, since it may quote a pii value."


@dataclass(frozen=True)
class Answer:
    graph: Graph
    query: exp.Query
    records: Sequence[Record]
    is_partial: bool = False
    """It holds for only some of the keys, so it is no evidence."""

    def __getitem__(self, name: str) -> Any:
        """A value of the first row."""
        return self.records[0][name]

    def evidence(self, claim: str, shown_rows: Iterable[Row] | None = None) -> Evidence:
        """Counts are shown as they are. Row values must come masked, in `shown_rows`."""
        if shown_rows is None:
            shown_rows = ({name: as_value(v) for name, v in r.items()} for r in self.records)
        sql = self.graph.sql(self.query, pretty=True)
        return Evidence(claim=claim, sql=sql, result=tuple(shown_rows))


class Tracer:
    def __init__(self, project: Project, reader: Reader, compiler: Compiler | None = None) -> None:
        self.project = project
        self.reader = reader
        self.graph = Graph(reader.dialect, engine_for(reader.dialect).respell)
        self.models = Models(project, self.graph, reader, compiler)
        self.privacy = Privacy(project, self.graph, self.models)
        self.asked: list[Place] = []
        """The columns in a user's condition."""
        self._answers: dict[str, Sequence[Record]] = {}
        self._pins = Pins(self.graph, reader)
        self._glances: list[Answer] | None = None

    def ask(self, query: exp.Query, rows: int | None = None) -> Answer:
        """Runs a query over the graph's relations. The same one is never sent twice."""
        if (text := self.graph.text_of(query)) not in self._answers:
            self._answers[text] = self._send(query, self._pins.exactly(query), rows)
        return Answer(self.graph, query, self._answers[text])

    @contextmanager
    def searching(self) -> Iterator[list[Answer]]:
        """Within it, `glance` may ask about some of the keys only. Gives each such answer."""
        outer, self._glances = self._glances, []
        try:
            yield self._glances
        finally:
            self._glances = outer

    def glance(self, query: exp.Query) -> Answer:
        """For a query that any keys will do for, as one that steers a walk to a replay of all."""
        if self._glances is None or (some := self._pins.sampled(query)) is None:
            return self.ask(query)
        self._glances.append(Answer(self.graph, query, self._send(query, some), is_partial=True))
        return self._glances[-1]

    def peek(self, relation: Relation, limit: int) -> Answer:
        """Any few of its rows, as they are now.

        A test that groups a whole table to keep a few groups does so once. Later it is run on
        the keys of those groups, and in full only if that finds nothing.
        """
        query = Rows(relation).select().limit(limit)
        with suppress(QueryFailed):
            if records := self._from_groups_kept(relation, limit):
                return Answer(self.graph, query, records)
        return Answer(self.graph, query, self.reader.query(self.graph.sql(query)))

    def counts(self, **queries: exp.Select) -> Answer:
        """Several one-value queries, in one statement."""
        values = {name: exp.Subquery(this=query) for name, query in queries.items()}
        return self.ask(exp.Select(expressions=named(values)))

    def count(self, rows: Rows) -> int:
        return int(self.ask(rows.count())["n"])

    def node_of(self, relation: Relation) -> Node | None:
        return self.project.nodes.get(relation.node or "")

    def name_of(self, relation: Relation) -> str:
        """The node that it is, or is a part of."""
        return self.project.label(relation.node) if relation.node else relation.label

    def show(self, expression: Expr) -> str:
        return shown(self.graph, expression)

    def origin(
        self, relation: Relation, fragment: Expr | None = None, column: str | None = None
    ) -> Origin:
        node, column = self.node_of(relation), column and relation.spell(column)
        if node is None or fragment is None:
            return Origin(node=relation.node, column=column, file=node.file if node else None)
        line = line_of(fragment, self.models.compiled_text(relation), node.raw_code)
        line = line and line_in_file(self.project, node.file, node.raw_code, line - 1)
        return Origin(
            node=node.id, column=column, file=node.file, line=line, sql=self.show(fragment)
        )

    def behind_table(self, rows: Rows, definition: Relation) -> Rows:
        """The same condition on a table's SQL. Keys are spelled as the table's types spell them."""
        stored = rows.relation
        assert isinstance(stored, Stored)
        condition = exp.Paren(this=rows.condition.copy())
        typed = self.as_stored(stored, definition)
        for text in list(condition.find_all(exp.Cast)):
            if text.to.is_type("text") and not text.find_ancestor(exp.Query):
                text.set("this", substitute(text.this, typed))
        absent = {name: exp.null() for name in stored.columns if name not in definition.columns}
        return Rows(definition, substitute(condition.this, absent))

    def as_stored(self, stored: Stored, definition: Relation) -> Mapping[str, Expr]:
        """The definition's columns, rounded and padded as storing them in the table does."""
        typed: dict[str, Expr] = {}
        for name in stored.columns:
            if name in definition.columns:
                kind = self.type_of(stored, name)
                scaled = kind and kind.this in _SCALED
                typed[name] = exp.Cast(this=column(name), to=kind) if scaled else column(name)
        return typed

    def type_of(self, stored: Stored, name: str) -> exp.DataType | None:
        return stored_type(stored, name, self.graph.dialect)

    def _send(self, query: exp.Query, pinned: Pinned, rows: int | None = None) -> Sequence[Record]:
        try:
            return self.reader.query(self.graph.sql(query, pinned), rows)
        except QueryFailed:
            nodes = filter(None, (relation.node for relation in self.graph.read_by(query)))
            if self.project.private_near(*nodes):
                raise QueryFailed(_WITHHELD) from None
            raise

    def _from_groups_kept(self, relation: Relation, limit: int) -> Sequence[Record]:
        graph = self.graph
        if (kept := groups_kept(graph, relation)) is None:
            return ()
        on_keys = kept.step.body.where(kept.condition)
        quick = variant(graph, relation, {kept.step: graph.rewrite(kept.step, on_keys)})
        query = Rows(quick).select().limit(limit)
        return self.reader.query(graph.sql(query, self._pins.partly(on_keys)))


def groups_of(rows: Rows, key: Sequence[Expr], measures: Mapping[str, Expr]) -> exp.Select:
    """One row for each value of the key."""
    query = rows.select({**numbered(key), **measures})
    return query.group_by(*(part.copy() for part in key)) if key else query


def fingerprint(values: Iterable[Expr]) -> Expr:
    """A short `row_key` for wide rows. Engines limit how deep an expression may be."""
    parts = list(values)
    if len(parts) > _HASHED_TOGETHER:
        starts = range(0, len(parts), _HASHED_TOGETHER)
        return fingerprint(fingerprint(parts[at : at + _HASHED_TOGETHER]) for at in starts)
    return exp.MD5(this=exp.cast(row_key(parts), "text", copy=False))
