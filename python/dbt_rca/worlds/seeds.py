"""A seed's file as a relation, so that an edit to it can be replayed before it is loaded."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from dbt_rca.dbt_io.seeds import UNREADABLE, seed_lines
from dbt_rca.domain.project import Node, Project
from dbt_rca.sql.build import written
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import as_stored_in

_MOST_VALUES = 30_000


def seed_rows(
    tracer: Tracer,
    seed: Node,
    table: Relation,
    as_text: Sequence[str] = (),
    project: Project | None = None,
) -> Relation:
    """In the types that its table has, which dbt keeps unless it is fully refreshed."""
    assert isinstance(table, Stored)
    try:
        header, *rows = filter(None, seed_lines(project or tracer.project, seed))
    except UNREADABLE as error:
        raise Untraceable(f"the file of {seed.label} cannot be read") from error
    if [name.strip().lower() for name in header] != [name.lower() for name in table.columns]:
        raise Untraceable(f"{seed.label} has other columns than its table")
    if len(rows) * len(header) > _MOST_VALUES or any(len(row) != len(header) for row in rows):
        raise Untraceable(f"{seed.label} is too large to write into a query, or is ragged")
    cells = [tuple(None if c.strip().lower() in ("", "null") else c for c in row) for row in rows]
    query = written(cells or [(None,) * len(header)], table.columns)
    file = tracer.graph.define(f"{seed.name}_file", query if rows else query.where(exp.false()))
    retyped = replace(table, types={**table.types, **dict.fromkeys(as_text, "varchar")})
    return as_stored_in(tracer, retyped, file)
