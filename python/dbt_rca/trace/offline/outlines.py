"""Each node's columns and SQL, as far as dbt's files give them."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from dbt_rca.dbt_io.plain_sql import plain_sql
from dbt_rca.dbt_io.seeds import UNREADABLE, seed_lines
from dbt_rca.domain.project import Node, Project, unquoted
from dbt_rca.domain.reading import Record
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import Graph
from dbt_rca.sql.relations import Relation
from dbt_rca.trace.models import Models
from dbt_rca.trace.offline.doubts import UNLISTED, Unsettled


@dataclass(frozen=True)
class Outline:
    graph: Graph
    root: Relation
    sql: str


class Outlines:
    def __init__(
        self, project: Project, dialect: str, catalog: Mapping[str, Sequence[str]]
    ) -> None:
        self._project, self._dialect, self._catalog = project, dialect, catalog
        self._columns: dict[str, tuple[str, ...]] = {}

    def of(self, node: Node) -> Outline:
        """Its SQL over its inputs. Raises `Untraceable` where the warehouse would not help."""
        for parent in self._undescribed_above(node):
            self.columns(parent)
        sql = plain_sql(self._project, node) if node.language == "sql" else ""
        if sql is None:
            raise Unsettled
        # With only its inputs in sight, a node costs the same in a project of any size.
        inputs = self._inputs(node)
        alone = replace(node, compiled_code=sql, config={**node.config, "materialized": "table"})
        nearby = Project(nodes={one.id: one for one in (*inputs, alone)})
        graph = Graph(self._dialect)
        reader = _Listed(self._dialect, [(one, self._columns[one.id]) for one in inputs])
        root = Models(nearby, graph, reader, None).defined_by(alone)
        self._columns.setdefault(node.id, root.columns)
        return Outline(graph, root, sql)

    def columns(self, node: Node) -> tuple[str, ...]:
        """With `UNLISTED` among them, if there may be more."""
        if node.id not in self._columns and not node.is_input:
            with suppress(Unsettled, Untraceable):
                self.of(node)
        if node.id not in self._columns:
            documented = (self.folded(column.name) for column in node.columns)
            whole = self._header(node) or self._catalog.get(node.id)
            self._columns[node.id] = tuple(map(Graph(self._dialect).fold, whole or ())) or (
                UNLISTED,
                *documented,
            )
        return self._columns[node.id]

    def assume(self, node: Node, name: str) -> str:
        """Takes the node to have this column too, and gives it as the engine would spell it."""
        self._columns[node.id] = (*self.columns(node), self.folded(name))
        return self.folded(name)

    def folded(self, name: str) -> str:
        return Graph(self._dialect).fold(unquoted(name), quoted=unquoted(name) != name)

    def _header(self, node: Node) -> list[str]:
        with suppress(*UNREADABLE):
            if node.kind == "seed":
                return [name.strip() for name in next(seed_lines(self._project, node), [])]
        return []

    def _inputs(self, node: Node) -> list[Node]:
        """An ephemeral model's inputs count too, since its SQL is part of its child's."""
        found: dict[str, Node] = {}
        pending = list(self._project.parents(node.id))
        while pending:
            parent = self._project.nodes[pending.pop()]
            if parent.id not in found and parent.holds_data:
                found[parent.id] = replace(parent, relation=parent.relation or parent.cte_name)
                pending += [] if parent.relation else self._project.parents(parent.id)
        return list(found.values())

    def _undescribed_above(self, node: Node) -> list[Node]:
        """Parents before their children, without recursion: a chain may be thousands long."""
        done: dict[str, Node] = {}
        seen: set[str] = set()
        stack = [(one, False) for one in self._project.parents(node.id)]
        while stack:
            one, is_ready = stack.pop()
            if is_ready:
                done[one] = self._project.nodes[one]
            elif one not in seen and one not in self._columns:
                seen.add(one)
                stack += [(one, True), *((parent, False) for parent in self._project.parents(one))]
        return [one for one in done.values() if one.holds_data]


@dataclass(frozen=True)
class _Listed:
    """A `Reader` that knows the columns of these tables, and of no others."""

    dialect: str
    tables: Sequence[tuple[Node, Sequence[str]]]
    home: tuple[str, str] = ("", "")

    def columns(self, relations: Sequence[str]) -> Mapping[str, Mapping[str, str]]:
        return {name: dict.fromkeys(self._of(name), "") for name in relations}

    def _of(self, name: str) -> Sequence[str]:
        if name.startswith("("):  # A query that picks its columns as it runs, such as a pivot.
            raise Unsettled
        own = (columns for node, columns in self.tables if node.relation == name)
        # Under --defer, the SQL names another target's table.
        last = unquoted(name.rpartition(".")[2]).lower()
        alike = (
            columns
            for node, columns in self.tables
            if node.kind != "source" and (node.identifier or "").lower() == last
        )
        return next(own, None) or next(alike, (UNLISTED,))

    def under(self, header: str) -> nullcontext[None]:
        return nullcontext()

    def query(self, sql: str, rows: int | None = None) -> list[Record]:
        raise Unsettled

    def renew(self) -> None:
        """It has no budget."""
