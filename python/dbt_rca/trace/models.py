"""A project's nodes as relations: what each one stores, and the SQL that defines it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbt_rca.config.placeholders import is_whole
from dbt_rca.domain.compiling import Compiler
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import Reader
from dbt_rca.sql.build import Expr, column, named, select
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.flatten import (
    Flattener,
    Untraceable,
    outside_tables,
    parse_query,
)
from dbt_rca.sql.graph import Graph
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.trace.tables import Tables, holds_rows


class Models:
    def __init__(
        self, project: Project, graph: Graph, reader: Reader, compiler: Compiler | None
    ) -> None:
        self._project, self._graph, self._reader, self._compiler = project, graph, reader, compiler
        self._tables = Tables(project, graph, reader)
        self._definitions: dict[str, Relation | Untraceable] = {}
        self._compiled: dict[str, str | None] = {}
        self._increments: dict[str, Relation] = {}
        self._text: dict[Relation, str] = {}
        self._expected: dict[str, None] = {}

    @property
    def compiler(self) -> Compiler | None:
        return self._compiler

    def expect(self, node_ids: Sequence[str]) -> None:
        """Names the nodes that will be traced, so that one dbt start compiles for them all."""
        self._expected.update(dict.fromkeys(node_ids))

    def describe(self, nodes: Sequence[Node]) -> None:
        """Reads the columns of many tables in one statement."""
        self._reader.columns([node.relation for node in nodes if node.relation])

    def table(self, node: Node) -> Relation:
        """What reading the node gives."""
        if node.relation is None:
            return self.defined_by(node)
        if (stored := self._tables.of(node)) is None:
            raise _unreadable(node.label)
        return stored

    def defined_by(self, node: Node) -> Relation:
        """The node's SQL on today's inputs, as a full refresh would run it."""
        if node.id not in self._definitions:
            try:
                self._definitions[node.id] = self._define(node)
            except Untraceable as error:
                self._definitions[node.id] = Untraceable(f"{node.label} was not followed: {error}")
        if isinstance(defined := self._definitions[node.id], Untraceable):
            raise defined
        return defined

    def definition(self, stored: Stored) -> Relation | None:
        """None for a source, and for a model that cannot be followed."""
        node = self._project.nodes.get(stored.node or "")
        if node is not None and not node.is_input:
            with suppress(Untraceable):
                return self.defined_by(node)
        return None

    def behind(self, relation: Relation) -> tuple[Relation, ...]:
        """What a relation reads. For a table, that is its SQL."""
        if not isinstance(relation, Stored):
            return relation.reads
        return (defined,) if (defined := self.definition(relation)) else ()

    def next_increment(self, node: Node) -> Relation | None:
        """What the next run of an incremental model would add."""
        sql = node.compiled_code
        if self._compiler and not (sql and node.relation and node.relation in sql):
            others = (self._project.nodes[one] for one in self._expected)
            wanted = [node.id, *(one.id for one in others if one.materialized == "incremental")]
            sql = self._compiler.compile(wanted, full_refresh=False).get(node.id)
        if sql and node.id not in self._increments:
            try:
                self._increments[node.id] = self.query(node, sql)
            except Untraceable:
                self._increments[node.id] = self.verbatim(_bracketed(sql))
        return self._increments.get(node.id)

    def as_written(self, node: Node) -> Relation:
        """What its SQL gives, also where that cannot be taken apart."""
        try:
            return self.defined_by(node)
        except Untraceable:
            if node.language != "sql" or (sql := self.full_sql(node)) is None:
                raise
            return self.verbatim(_bracketed(sql))

    def verbatim(self, source: str) -> Relation:
        """Whatever may follow `from`, passed to the engine untouched."""
        whole = f"(select * from {source}) as q"
        if not is_whole(source) or not (types := self._reader.columns([whole]).get(whole)):
            raise Untraceable("its SQL does not run on today's tables")
        outputs = {self._graph.fold(name): column(name) for name in types}
        query = exp.Select(expressions=named(outputs), from_=exp.From(this=exp.var(source)))
        return self._graph.define("as_written", query)

    def query(self, node: Node, sql: str, instead: Mapping[str, Relation] = {}) -> Relation:
        """Any SQL, read as if it were the node's. `instead` stands in for tables, by node."""
        if not is_whole(sql):
            raise Untraceable("it ran with a variable that has been changed or unset since")
        parsed = parse_query(sql, self._graph)
        for reference in outside_tables(parsed):
            self._graph.reserve(reference.name)
        ephemeral = {
            parent.cte_name.lower(): parent.id
            for parent in self._upstream(node)
            if parent.materialized == "ephemeral"
        }
        flattener = Flattener(
            self._graph, node.id, partial(self._find, node, instead), ephemeral, self._describe, {}
        )
        root = flattener.flatten(parsed, node.name)
        pending = [root]
        while pending:
            if (step := pending.pop()) not in self._text and not isinstance(step, Stored):
                self._text[step] = sql
                pending += step.reads
        return root

    def derive(self, node: Node, query: exp.Query) -> Relation:
        """A query of our own over the graph's relations, to be followed as the node's."""
        known = {relation.name: relation for relation in self._graph.read_by(query)}
        flattener = Flattener(self._graph, node.id, lambda _: None, {}, self._describe, known)
        return flattener.flatten(query, node.name)

    def compiled_text(self, step: Relation) -> str:
        return self._text.get(step, "")

    def _define(self, node: Node) -> Relation:
        if node.language != "sql":
            raise Untraceable(f"it is a {node.language.capitalize()} model")
        if (sql := self.full_sql(node)) is None:
            raise Untraceable("its compiled SQL is not at hand")
        return self.defined_as(node, sql)

    def defined_as(self, node: Node, sql: str) -> Relation:
        """What a full refresh would give, if this were the node's SQL."""
        root = self.query(node, sql)
        return self._as_first_snapshot(node, root) if node.kind == "snapshot" else root

    def full_sql(self, node: Node) -> str | None:
        if not _needs_compiling(node):
            return node.compiled_code
        if node.id not in self._compiled and self._compiler:
            starts = [node.id, *self._expected]
            nearby = (self._project.nodes[n] for n in [*starts, *self._project.ancestors(*starts)])
            wanted = sorted({n.id for n in nearby if _needs_compiling(n)} - self._compiled.keys())
            self._compiled |= dict.fromkeys(wanted)
            self._compiled |= self._compiler.compile(wanted, full_refresh=True)
        return self._compiled.get(node.id)

    def _as_first_snapshot(self, node: Node, root: Relation) -> Relation:
        """Every row is current, as after the snapshot's first run."""
        names = snapshot_columns(node)
        changed = spelled(str(node.config.get("updated_at") or ""), root.columns)
        since: Expr = column(changed) if changed else exp.CurrentTimestamp()
        current = node.config.get("dbt_valid_to_current")
        meta = {
            "dbt_scd_id": exp.cast(exp.Uuid(), "text"),
            "dbt_updated_at": since,
            "dbt_valid_from": since,
            "dbt_valid_to": self._expression(current) or exp.cast(exp.null(), "timestamp"),
            "dbt_is_deleted": exp.Literal.string("False"),
        }
        outputs = root.every_column()
        outputs |= {self._graph.fold(names[n], quoted=False): e for n, e in meta.items()}
        return self.derive(node, select(outputs, root.name))

    def _expression(self, sql: object) -> Expr | None:
        with suppress(SqlglotError):
            return (
                sqlglot.parse_one(sql, read=self._graph.dialect) if isinstance(sql, str) else None
            )
        return None

    def _upstream(self, node: Node) -> list[Node]:
        return [self._project.nodes[n] for n in self._project.ancestors(node.id)]

    def _find(
        self, reader: Node, instead: Mapping[str, Relation], reference: exp.Table
    ) -> Relation | None:
        owner = self._tables.owner(reference, reader) if reference.this else None
        if owner and owner.id in instead:
            return instead[owner.id]
        if owner is None and not (reference.this and holds_rows(reference)):
            return None
        if stored := self._tables.at(reference, owner, reader):
            return stored
        if owner and not owner.is_input and owner.id != reader.id:
            return self.defined_by(owner)  # Never built, but its SQL says what it would hold.
        raise _unreadable(owner.label if owner else reference.name)

    def _describe(self, query: exp.Query) -> Sequence[str]:
        name = f"({self._graph.sql(query)}) as q"
        if not (types := self._reader.columns([name]).get(name)):
            raise Untraceable("its SQL does not run on today's tables")
        return list(types)


def snapshot_columns(node: Node) -> Mapping[str, str]:
    """What this snapshot calls each of dbt's own columns."""
    renamed = node.config.get("snapshot_meta_column_names") or {}
    usual = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")
    return {name: renamed.get(name) or name for name in usual}


def _bracketed(sql: str) -> str:
    """On lines of its own, since it may end in a comment."""
    return f"(\n{sql.strip().removesuffix(';')}\n) as q"


def _needs_compiling(node: Node) -> bool:
    has_sql = node.kind in ("model", "snapshot", "test") and node.language == "sql"
    return has_sql and (node.materialized == "incremental" or not node.compiled_code)


def _unreadable(name: str) -> Untraceable:
    return Untraceable(f"{name} cannot be read in the warehouse")
