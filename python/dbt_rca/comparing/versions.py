"""Each node of the base and of the working tree, as a table that can be read without a build."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from graphlib import TopologicalSorter

from msgspec.structs import replace

from dbt_rca.comparing.edits import edited_nodes, read_by
from dbt_rca.comparing.literals import first_snapshot, seed_query
from dbt_rca.comparing.obstacles import obstacle_in
from dbt_rca.comparing.tables import family_of
from dbt_rca.domain.jinja import asks_for_columns, asks_for_rows, asks_for_types, jinja_of
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import Reader
from dbt_rca.domain.sides import Side
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.splicing import reading
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.unbuilt import Unbuilt


class WouldNotRun(Exception):
    """The message is dbt's or the engine's."""


class Versions:
    """Models are recomputed from the sources, so a table that is out of date misleads nobody."""

    def __init__(self, base: Side, head: Side, reader: Reader) -> None:
        self.unbuilt = Unbuilt(reader)
        self.reader = self.unbuilt.view()
        self.base, self.head = Version(self, base), Version(self, head)
        self.edited = edited_nodes(base, head, reader.dialect)
        self.reached = {*self.edited, *head.project.descendants(*self.edited)}
        self.same: set[str] = set()
        """Reached, and found to hold the same rows. The base's table then serves both."""
        self.read_as_built: dict[str, str] = {}
        """Models that the change leaves alone, and why each was not recomputed."""

    def stored(self, node_id: str) -> str | None:
        """Its table in the warehouse. With --state, that may be another target's."""
        nodes = (version.project.nodes.get(node_id) for version in (self.base, self.head))
        names = [node.relation for node in nodes if node and node.relation]
        there = self.reader.columns(names)
        return next((name for name in names if name in there), None)

    def is_alike(self, node_id: str) -> bool:
        return node_id in self.same or (
            node_id not in self.reached and node_id in self.head.project.nodes
        )


class Version:
    def __init__(self, both: Versions, side: Side) -> None:
        self.both, self.side, self.project = both, side, side.project
        self._tables: dict[str, str] = {}
        self._continued: set[str] = set()

    def table(self, node_id: str) -> str:
        """What to write after `from` for a node, as its children would read it."""
        if node_id not in self._tables:
            self._tables[node_id] = self._table(self.project.nodes[node_id])
        return self._tables[node_id]

    def continue_from(self, node_id: str, table: str) -> None:
        """An incremental model is read as this table, and not as its full refresh."""
        self._tables[node_id] = table
        self._continued.add(node_id)

    def replayed(self, node: Node) -> str:
        """The rows of the node's own SQL or file. Raises `Untraceable` if they cannot be had."""
        if why := obstacle_in(self.side, node) or self._misled(node):
            raise Untraceable(why)
        if error := self.side.compiled.errors.get(node.id):
            if self.project.root is None:
                raise Untraceable("it cannot be compiled from the manifest")
            raise WouldNotRun(error)
        if node.kind == "seed":
            return self._seed(node)
        if node.compiled_code is None:
            raise Untraceable("its SQL is not at hand")
        return self.query(node, node.compiled_code)

    def query(self, node: Node, sql: str, own: str | None = None) -> str:
        """Some SQL of the node's, on this version's inputs. `own` stands for `this`."""
        parents = read_by(self.project, node)
        tables = {str(parent.relation): self.table(parent.id) for parent in parents}
        tables |= {node.relation: own} if own and node.relation else {}
        moved = {relation: table for relation, table in tables.items() if relation != table}
        return self.both.unbuilt.define(reading(sql, moved, self.both.reader.dialect))

    @cached_property
    def as_built(self) -> Reader:
        """The warehouse, as it would be after a build of this version."""
        return self.both.unbuilt.view(self._named_in)

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self.project, self.as_built, self)

    def compile(self, node_ids: Sequence[str], *, full_refresh: bool) -> Mapping[str, str]:
        """It is a `Compiler` that starts no dbt."""
        nodes, later = self.project.nodes, self.side.compiled.increments
        known = {each: nodes[each].compiled_code for each in node_ids if each in nodes}
        found = known if full_refresh else {n: later.get(n, sql) for n, sql in known.items()}
        return {each: sql for each, sql in found.items() if sql}

    def compile_at(self, commit: str, node_ids: Sequence[str]) -> Mapping[str, str]:
        return {}

    @cached_property
    def as_refreshed(self) -> Project:
        """The project, in which an incremental model that was recomputed is a plain table."""
        nodes = {
            node.id: replace(node, config={**node.config, "materialized": "table"})
            for node in self.project.nodes.values()
            if node.materialized == "incremental" and node.id not in self._continued
        }
        return replace(self.project, nodes={**self.project.nodes, **nodes})

    def _named_in(self, sql: str) -> Mapping[str, str]:
        tables, text = {}, sql.lower()
        for node in self.project.nodes.values():
            if node.holds_data and node.relation and (node.identifier or "").lower() in text:
                with suppress(Untraceable, WouldNotRun):
                    tables[node.relation] = self.table(node.id)
        return {relation: table for relation, table in tables.items() if relation != table}

    def _table(self, node: Node) -> str:
        both = self.both
        if node.kind == "source":
            is_moved = node.id in self.side.compiled.moved_sources
            return str((both.head.project.nodes[node.id] if is_moved else node).relation)
        owner = both.base if node.id in both.same else both.head
        if both.is_alike(node.id) and self is not owner:
            return owner.table(node.id)
        if node.kind == "snapshot" and (stored := both.stored(node.id)):
            return stored
        try:
            table = self.replayed(node)
        except (Untraceable, WouldNotRun) as error:
            why = "it does not compile" if isinstance(error, WouldNotRun) else str(error)
            if isinstance(error, WouldNotRun) and not both.is_alike(node.id):
                raise
            if not (stored := both.stored(node.id)):
                raise Untraceable(f"{node.label} is not built, and {why}") from None
            if node.kind != "seed":
                both.read_as_built[node.id] = why
            return stored
        if node.kind == "snapshot":
            return both.unbuilt.define(first_snapshot(node, table, both.reader.dialect))
        return table

    def _seed(self, seed: Node) -> str:
        file = self.side.compiled.seeds.get(seed.id)
        if file and not file.digest and (stored := self.both.stored(seed.id)):
            return stored  # A manifest has no rows, but its build has loaded them.
        if file is None or file.rows is None:
            raise Untraceable("its file is too large to write into a query, or is not at hand")
        return self.both.unbuilt.define(seed_query(file, self.both.reader.dialect))

    def _misled(self, node: Node) -> str | None:
        """Jinja that asks the warehouse hears of the built tables, not of this version's."""
        jinja, both = jinja_of(self.project, node), self.both
        if not (asks_for_rows(jinja) or asks_for_columns(jinja)):
            return None
        for parent in (one for one in read_by(self.project, node) if one.kind != "source"):
            built, table = str(parent.relation), self.table(parent.id)
            found = both.reader.columns([built, table])
            if built not in found:
                return f"its Jinja reads {parent.label}, which is not built"
            typed = asks_for_types(jinja) and not both.is_alike(parent.id)
            if table in found and _shape(found[built], typed) != _shape(found[table], typed):
                return f"its Jinja reads {parent.label}, which is built with other columns"
            if asks_for_rows(jinja) and not both.is_alike(parent.id):
                return f"its Jinja queries {parent.label}, which changes"
        return None


def in_build_order(project: Project, node_ids: Collection[str]) -> list[Node]:
    graph = {each: project.parents(each) for each in sorted(node_ids)}
    order = TopologicalSorter(graph).static_order()
    return [project.nodes[each] for each in order if each in node_ids]


def _shape(columns: Mapping[str, str], typed: bool) -> list[tuple[str, str]]:
    return [(name.lower(), family_of(kind) if typed else "") for name, kind in columns.items()]
