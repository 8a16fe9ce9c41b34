"""Today's data and code, with some relations replaced."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from dbt_rca.domain.project import Node
from dbt_rca.sql.build import select
from dbt_rca.sql.graph import Settled, in_order
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.variants import variant
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.seeds import seed_rows

Edits = Mapping[Relation, Relation]


@dataclass(frozen=True)
class World:
    """A table below an edit is recomputed from its SQL, unless it keeps history."""

    tracer: Tracer
    edits: Edits = field(default_factory=dict)
    refreshes: bool = False
    """Tables that keep history are recomputed too, as by a full refresh."""
    kept: Collection[str] = ()
    """Nodes whose tables stay as they are stored."""
    unbuilt: frozenset[str] = frozenset()
    """Rebuilt nodes that have no table yet. Under --defer, others read another target's."""

    def relation(self, root: Relation) -> Relation:
        """What it would hold here. It is the root itself if no edit reaches it."""
        edits = {**self._deferred(root), **self.edits}
        return variant(self.tracer.graph, root, edits, self.definition) if edits else root

    def definition(self, stored: Stored) -> Relation | None:
        node = self.tracer.node_of(stored)
        is_kept = node and (node.id in self.kept or (node.keeps_history and not self.refreshes))
        return None if is_kept else self.tracer.models.definition(stored)

    def behind(self, relation: Relation) -> tuple[Relation, ...]:
        """What it reads here."""
        if not isinstance(relation, Stored):
            return relation.reads
        return (defined,) if (defined := self.definition(relation)) else ()

    def editing(self, edits: Edits) -> "World":
        return replace(self, edits={**self.edits, **edits})

    def holding(self, table: Relation, rows: Relation) -> "World":
        """The table holds these rows, whatever else is edited."""
        fixed = select(rows.every_column(), rows.name)
        return self.editing({table: self.tracer.graph.define(table.label, fixed, Settled)})

    def rebuilding(self, nodes: Collection[Node]) -> "World":
        """Raises `Untraceable` for one whose SQL cannot stand in for it."""
        models, built = self.tracer.models, [node for node in nodes if node.relation]
        there = self.tracer.reader.columns([str(node.relation) for node in built])
        edits: dict[Relation, Relation] = {}
        for node in (node for node in built if node.relation in there):
            table = models.table(node)
            is_seed = node.kind == "seed" and isinstance(table, Stored)
            edits[table] = (
                seed_rows(self.tracer, node, table) if is_seed else models.defined_by(node)
            )
        unbuilt = {node.id for node in built if node.relation not in there and not node.is_input}
        return replace(self.editing(edits), unbuilt=self.unbuilt | unbuilt)

    def _deferred(self, root: Relation) -> Edits:
        if not self.unbuilt:
            return {}
        models = self.tracer.models
        steps = in_order([root, *self.edits.values()], models.behind)
        tables = (one for one in steps if isinstance(one, Stored) and one.node in self.unbuilt)
        return {table: defined for table in tables if (defined := models.definition(table))}
