"""The warehouse's tables as relations, and the nodes that they belong to."""

from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbt_rca.domain.holds import VIEW_SCHEMA, Filter, key_of, obeys_holds
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import Reader
from dbt_rca.sql.graph import Graph
from dbt_rca.sql.relations import Stored
from dbt_rca.trace.holds import HELD, ledger_table, passing, read_ledger

_DESCRIBED_TOGETHER = 100


class Tables:
    def __init__(self, project: Project, graph: Graph, reader: Reader) -> None:
        self._project, self._graph, self._reader = project, graph, reader
        self._found: dict[str, Stored] = {}

    def of(self, node: Node) -> Stored | None:
        """None if it is not in the warehouse."""
        reference = self._reference(node)
        return self.at(reference, node, node) if reference else None

    def owner(self, reference: exp.Table, reader: Node) -> Node | None:
        """The node that a reference in the reader's SQL means."""
        if source := self._source_behind(reference, reader):
            return source
        wanted, name = self._identity(reference), reference.name.lower()
        alike = [n for n in self._readable(reader) if name in str(n.relation).lower()]
        known = {self._identity(own): n for n in alike if (own := self._reference(n))}
        # A query may leave out the database, and under --defer it reads another schema.
        shortened = (n for identity, n in known.items() if identity.endswith(f".{wanted}"))
        parents = (n for n in alike if n.id in reader.parents and n.kind != "source")
        deferred = (n for n in parents if (n.identifier or "").lower() == name)
        return known.get(wanted) or next(shortened, None) or next(deferred, None)

    def at(self, reference: exp.Table, owner: Node | None, reader: Node) -> Stored | None:
        """A source lacks its held rows, whether the SQL was compiled before the hold or after."""
        if owner and self._source_behind(reference, reader):
            reference = self._reference(owner) or reference
        identity = self._identity(reference)
        if identity in self._found:
            return self._found[identity]
        body, name = _bare(reference), _bare(reference).sql(self._graph.dialect)
        if owner and (own := self._reference(owner)) and self._identity(own) == identity:
            body, name = _bare(own), str(owner.relation)
        # One statement describes the tables that the walk will come to.
        nearby = [str(node.relation) for node in self._readable(reader)][:_DESCRIBED_TOGETHER]
        types = self._reader.columns([name, *nearby, *self._ledgers_near(reader)]).get(name)
        if not types:
            return None
        label = owner.label if owner else reference.name or "file"
        spellings = {self._graph.fold(column): column for column in types}
        stored = self._found[identity] = Stored(
            name=self._graph.new_name(f"stored_{label}"),
            columns=tuple(spellings),
            spellings=spellings,
            types={folded: types[column] for folded, column in spellings.items()},
            body=self._less_held_rows(body, owner),
            node=owner.id if owner else None,
            label=label,
        )
        self._graph.register(stored)
        return stored

    def _source_behind(self, reference: exp.Table, reader: Node) -> Node | None:
        """If the reference is to a hold's view."""
        if not (found := VIEW_SCHEMA.search(reference.db)):
            return None
        sources = (node for node in self._readable(reader) if node.kind == "source")
        return next((node for node in sources if key_of(node.relation) == found[1]), None)

    def _less_held_rows(self, table: exp.Table, owner: Node | None) -> exp.Expr:
        """Not the view itself, which a loader may have dropped."""
        if owner and owner.kind == "source" and (filters := self._filters(owner)):
            return passing(table, filters).subquery("rca_passing")
        return table

    def _filters(self, source: Node) -> list[Filter]:
        if not obeys_holds(self._project):
            return []
        if (then := self._project.held_then.get(source.id)) is not None:
            ledger = read_ledger(self._reader, source.relation)
            return [rule.filter for rule in ledger.rules if rule.token in then] if ledger else []
        ledger = read_ledger(self._reader, source.relation, [HELD])
        return [rule.filter for rule in ledger.active] if ledger else []

    def _ledgers_near(self, reader: Node) -> list[str]:
        near = self._readable(reader)[:_DESCRIBED_TOGETHER] if obeys_holds(self._project) else []
        tables = (ledger_table(self._reader, n.relation) for n in near if n.kind == "source")
        return [table.sql(self._reader.dialect) for table in tables]

    def _readable(self, reader: Node) -> list[Node]:
        upstream = (self._project.nodes[n] for n in self._project.ancestors(reader.id))
        return [node for node in (*upstream, reader) if node.relation and node.holds_data]

    def _reference(self, node: Node) -> exp.Table | None:
        with suppress(SqlglotError):
            query = sqlglot.parse_one(f"select 1 from {node.relation}", read=self._graph.dialect)
            source = query.args["from_"].this
            return source if isinstance(source, exp.Table) else None
        return None

    def _identity(self, reference: exp.Table) -> str:
        if isinstance(reference.this, exp.Identifier):
            return ".".join(part.name for part in reference.parts).lower()
        return _bare(reference).sql(self._graph.dialect, comments=False).lower()


def holds_rows(reference: exp.Table) -> bool:
    """A table or a reader of files, unlike a function such as generate_series."""
    call = reference.this
    name = call.name if isinstance(call, exp.Anonymous) else call.key
    return isinstance(call, exp.Identifier) or str(name).lower().startswith("read")


def _bare(reference: exp.Table) -> exp.Table:
    parts = {part: reference.args.get(part) for part in ("this", "db", "catalog")}
    return exp.Table(**{part: value.copy() for part, value in parts.items() if value})
