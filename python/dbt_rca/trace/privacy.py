"""Masks private columns, whatever they are called further up or down, or across a join."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from dbt_rca.config.secrets import MASK
from dbt_rca.domain.incident import Row, Value
from dbt_rca.domain.loader_columns import RESCUED_COLUMNS, is_credential
from dbt_rca.domain.project import Node, Project, unquoted
from dbt_rca.domain.reading import ReadError, Record
from dbt_rca.sql.columns import Place, copies, lineage
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import Graph
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.trace.joined_columns import StoredColumn, joined_columns
from dbt_rca.trace.models import Models
from dbt_rca.trace.values import as_value


class Privacy:
    def __init__(self, project: Project, graph: Graph, models: Models) -> None:
        self._project, self._graph, self._models = project, graph, models
        self._marked = {
            node.id: [column.name for column in node.columns if column.pii]
            for node in project.nodes.values()
            if node.has_pii
        }
        self._sources: dict[str, set[StoredColumn]] = {}
        self._known: dict[Place, bool] = {}

    def masked(self, relation: Relation, records: Iterable[Record]) -> tuple[Row, ...]:
        """Fields that are not columns of the relation, such as counts, are left as they are."""
        return tuple(
            {name: self._shown(relation, name, value) for name, value in record.items()}
            for record in records
        )

    def is_private(self, relation: Relation, name: str) -> bool:
        if name not in relation.columns:
            return False
        try:
            place = (relation, name)
            is_marked = bool(self._marked) and (self._is_marked(place) or self._is_joined(place))
        except ReadError:
            return True
        return is_marked or is_credential(name) or self._is_rescued(name)

    def _shown(self, relation: Relation, name: str, value: object) -> Value:
        if value is None or not self.is_private(relation, name):
            fields = _fields(value)
            shown = self._without_unread(fields)
            is_whole = shown is fields or shown == fields
            return as_value(value if is_whole else json.dumps(shown, default=str))
        if not self._is_rescued(name):
            return MASK
        # It holds whatever the loader could not place. The names of those fields are the finding.
        fields = _fields(value)
        if isinstance(fields, Mapping):
            return as_value(json.dumps(dict.fromkeys(map(str, fields), MASK)))
        return value if isinstance(value, bool) else MASK

    def _without_unread(self, value: object) -> object:
        """A document is a row of its own, with fields that no model has any use for."""
        if isinstance(value, list):
            return list(map(self._without_unread, value))
        if not isinstance(value, Mapping):
            return value
        return {
            str(name): self._without_unread(field)
            if str(name).lower() in self._code and not is_credential(str(name))
            else MASK
            for name, field in value.items()
        }

    @cached_property
    def _code(self) -> str:
        nodes = self._project.nodes.values()
        return " ".join(node.compiled_code or node.raw_code for node in nodes).lower()

    def _is_rescued(self, name: str) -> bool:
        return name.lower() in RESCUED_COLUMNS or name.lower() in self._rescued_names

    @cached_property
    def _rescued_names(self) -> set[str]:
        """Those that a `rescued_rows` test gives, and what they are called further up."""
        found = set()
        for test in self._project.nodes.values():
            check, tested = test.check, self._project.nodes.get(test.tested_node or "")
            if check and tested and check.name == "rescued_rows":
                name = unquoted(str(check.arguments.get("rescued_column") or check.column or ""))
                found.add(name.lower())
                with suppress(Untraceable, ReadError):
                    table = self._models.table(tested) if name and not tested.is_input else None
                    if table and (own := spelled(name, table.columns)):
                        same = copies((table, own), self._models.definition)
                        found |= {earlier.lower() for _, earlier in same}
        return found

    def _is_marked(self, place: Place) -> bool:
        if place not in self._known:
            self._known[place] = self._decide(place)
        return self._known[place]

    def _decide(self, place: Place) -> bool:
        node_id = place[0].node
        nearby = self._project.private_near(node_id) if node_id else list(self._marked)
        if not nearby:
            return False
        self._models.expect(nearby)
        names = [name for each in nearby for name in self._marked[each]]
        whole = {each for each in nearby if self._project.nodes[each].pii}
        sources = {source for each in nearby for source in self._sources_of(each)}
        for relation, name in lineage(self._graph, place, self._models.definition):
            if relation.node in whole or spelled(name, names) or (relation.node, name) in sources:
                return True
            if isinstance(relation, Stored) and self._hides_its_sources(relation):
                return True
        return False

    def _is_joined(self, place: Place) -> bool:
        behind = lineage(self._graph, place, self._models.definition) if self._joined else []
        return any((relation.node, name) in self._joined for relation, name in behind)

    @cached_property
    def _joined(self) -> set[StoredColumn]:
        nodes = [self._project.nodes[each] for each in self._marked]
        whole = [node for node in nodes if node.pii]
        self._models.describe(whole)
        names = [name for marked in self._marked.values() for name in marked]
        names += [name for node in whole for name in self._columns_of(node)]
        return joined_columns(self._project, self._graph, self._models, names, self._is_marked)

    def _columns_of(self, node: Node) -> tuple[str, ...]:
        with suppress(Untraceable):
            return self._models.table(node).columns
        return ()

    def _sources_of(self, node_id: str) -> set[StoredColumn]:
        """The stored columns that a node's marked columns are made from."""
        if node_id not in self._sources:
            node, found = self._project.nodes[node_id], set()
            with suppress(Untraceable):
                table = self._models.table(node) if node.is_input else self._models.defined_by(node)
                for marked in table.columns if node.pii else self._marked[node_id]:
                    if name := spelled(marked, table.columns):
                        behind = lineage(self._graph, (table, name), self._models.definition)
                        found |= {(r.node, column) for r, column in behind if isinstance(r, Stored)}
            self._sources[node_id] = found
        return self._sources[node_id]

    def _hides_its_sources(self, stored: Stored) -> bool:
        """A model that cannot be followed may have put a marked column anywhere."""
        upstream = self._project.ancestors(stored.node) if stored.node else []
        return any(n in self._marked for n in upstream) and not self._models.definition(stored)


def _fields(value: object) -> object:
    """The value, or the document that it spells in JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
