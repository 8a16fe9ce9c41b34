"""Questions about a project's SQL and tables that scan no table, and never raise."""

from collections.abc import Mapping
from contextlib import suppress

import sqlglot
from msgspec import Struct
from msgspec.structs import replace
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.dialects import dialect_of
from dbt_rca.domain.incident import Evidence
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import QueryFailed, ReadError
from dbt_rca.warehouse.engines import tables_read_beside

_VALUES_READ = 20


class Probe(Struct, frozen=True):
    sql: str
    error: str | None

    def evidence(self, claim: str) -> Evidence:
        return Evidence(claim=claim, sql=self.sql)


class Probes:
    """An answer is None, or empty, when the warehouse or the SQL is not at hand."""

    def __init__(self, scene: RunContext) -> None:
        self._scene = scene
        self._probed: dict[str, Probe] = {}
        self._listed: dict[tuple[str | None, str | None], list[str] | None] = {}
        self.problem: str | None = None
        """Why the warehouse last gave no answer."""
        self.dialect = dialect_of(scene.project.adapter)

    def renew(self) -> None:
        self.problem = None
        if self._scene.reader:
            self._scene.reader.renew()

    def plan(self, sql: str | None) -> Probe | None:
        """Whether the engine accepts a query: its names exist and its types fit."""
        return self.run(f"select * from (\n{sql}\n) as probe where 1 = 0") if sql else None

    def run(self, sql: str) -> Probe | None:
        if sql not in self._probed and self._scene.reader:
            try:
                self._scene.reader.query(sql)
                self._probed[sql] = Probe(sql, None)
            except QueryFailed as error:
                self._probed[sql] = Probe(sql, str(error))
            except ReadError as error:
                self.problem = str(error)
        return self._probed.get(sql)

    def stored(self, node: Node) -> Mapping[str, str] | None:
        """Its types by lower-case column name. Empty if the relation cannot be read."""
        types = self._types(node)
        return types and {name.lower(): kind for name, kind in types.items()}

    def tables_beside(self, node: Node) -> list[str] | None:
        """The names of all the tables and views in its schema."""
        address, reader = (node.database, node.schema), self._scene.reader
        if reader and node.schema and address not in self._listed:
            table = exp.table_("any", node.schema, node.database, quoted=True)
            with suppress(SqlglotError):  # As dbt quotes it.
                table = exp.to_table(node.relation or table, dialect=self.dialect)
            self._listed[address] = None
            with suppress(ReadError):
                self._listed[address] = tables_read_beside(reader, table)
        return self._listed.get(address)

    def some_values(self, node: Node, name: str) -> list[object]:
        """A few of a column, to judge its type by. They are never shown."""
        reader, spelled = self._scene.reader, self.spellings(node).get(name)
        with suppress(ReadError):
            if reader and spelled:
                query = exp.select(exp.column(spelled, quoted=True)).limit(_VALUES_READ)
                rows = reader.query(query.from_(exp.var(node.relation)).sql(self.dialect))
                return [value for row in rows for value in row.values() if value is not None]
        return []

    def type_in(self, sql: str | None, name: str) -> str | None:
        """The type of a column that a query gives. Empty if it gives none of that name."""
        source = f"(\n{sql}\n) as probe"
        with suppress(ReadError):
            if sql and self._scene.reader and (types := self._scene.reader.columns([source])):
                return {n.lower(): kind for n, kind in types[source].items()}.get(name.lower(), "")
        return None

    def spellings(self, node: Node) -> Mapping[str, str]:
        """Its columns as the warehouse spells them, by lower-case name."""
        return {name.lower(): name for name in self._types(node) or ()}

    def folded(self, name: str, *, quoted: bool = True) -> str:
        """A name as the engine compares it."""
        dialect = sqlglot.Dialect.get_or_raise(self.dialect)
        return dialect.normalize_identifier(exp.to_identifier(name, quoted=quoted)).name

    def sql_of(self, node: Node) -> str | None:
        """A run compiles only what it selects, so the SQL of a parent may cost a dbt start."""
        scene = self._scene
        if node.is_input or node.language != "sql":
            return None
        if node.compiled_code or not scene.compiler or node.id not in scene.project.nodes:
            return node.compiled_code
        upstream = (scene.project.nodes[each] for each in scene.project.ancestors(node.id))
        lacking = [each.id for each in upstream if not (each.compiled_code or each.is_input)]
        return scene.compiler.compile([node.id, *lacking], full_refresh=True).get(node.id)

    def parse(self, sql: str | None) -> exp.Query | None:
        with suppress(SqlglotError, RecursionError):
            tree = sqlglot.parse_one(sql, read=self.dialect) if sql else None
            return tree if isinstance(tree, exp.Query) else None
        return None

    def node_read(self, table: exp.Table, reader: Node) -> Node | None:
        """The node behind a table in the reader's SQL. Under --defer, with that as its relation."""
        project = self._scene.project
        upstream = [project.nodes[each] for each in project.ancestors(reader.id)]
        own = next((node for node in upstream if self._is_relation_of(table, node)), None)
        if own or not self._scene.run.args.get("defer"):
            return own
        built = (node for node in upstream if node.relation and node.kind != "source")
        deferred = next((node for node in built if node.identifier == table.name), None)
        relation = ".".join(part.sql(self.dialect) for part in table.parts)
        return replace(deferred, relation=relation) if deferred and table.db else None

    def swapped(self, sql: str | None, node: Node, stand_in: str | None) -> str | None:
        """A query that reads `stand_in` wherever it read the node."""
        tree, replacement = self.parse(sql), self.parse(stand_in)
        if tree is None or replacement is None:
            return None
        for cte in list(tree.find_all(exp.CTE)):
            if cte.alias == node.cte_name:
                cte.set("this", replacement.copy())
        for table in list(tree.find_all(exp.Table)):
            if self._is_relation_of(table, node):
                alias = table.args.get("alias") or exp.to_identifier(node.identifier or node.name)
                table.replace(replacement.subquery(alias))
        return tree.sql(self.dialect)

    def _is_relation_of(self, table: exp.Table, node: Node) -> bool:
        own = self.parse(f"select * from {node.relation}" if node.relation else None)
        named = own.find(exp.Table) if own else None
        return named is not None and _address(named) == _address(table)

    def _types(self, node: Node) -> Mapping[str, str] | None:
        if not (node.relation and self._scene.reader):
            return None
        try:
            return self._scene.reader.columns([node.relation]).get(node.relation, {})
        except ReadError as error:
            self.problem = str(error)
            return None


def _address(table: exp.Table) -> tuple[str, ...]:
    return tuple((part.name or part.sql()).lower() for part in table.parts)
