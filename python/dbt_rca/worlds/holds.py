"""A source as dbt would see it under other holds than today's."""

from collections.abc import Iterable

from dbt_rca.domain.holds import Filter
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import select
from dbt_rca.trace.holds import passing, table_at
from dbt_rca.worlds.world import World


def under(world: World, source: Node, filters: Iterable[Filter]) -> World:
    tracer = world.tracer
    table = tracer.models.table(source)
    rows = passing(table_at(str(source.relation), tracer.reader.dialect), filters)
    return world.editing(
        {table: tracer.graph.define(table.label, select(table.every_column(), rows))}
    )
