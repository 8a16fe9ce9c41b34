"""The one rule for which columns of a row are shown: keys, source references and those at fault."""

from collections.abc import Iterable, Sequence
from functools import cache, partial

from sqlglot import exp

from dbt_rca.domain.incident import Row
from dbt_rca.sql.build import Expr, column
from dbt_rca.sql.columns import Place, copies, lineage
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.reach import deciding
from dbt_rca.trace.refs import loading_of, row_identity
from dbt_rca.trace.tracer import Tracer

ROWS_SHOWN = 10


def sample(
    tracer: Tracer,
    rows: Rows,
    at_fault: Iterable[Place] = (),
    *,
    order: Sequence[Expr] = (),
    limit: int = ROWS_SHOWN,
) -> tuple[Row, ...]:
    """A few of the rows, masked for showing. No other column leaves the warehouse."""
    if not (names := needed_columns(tracer, rows.relation, at_fault)):
        return ()
    query = rows.select({name: column(name) for name in names}).limit(limit)
    query = query.order_by(*order) if order else query
    with tracer.searching():
        records = tracer.glance(query).records
    return tracer.privacy.masked(rows.relation, records or tracer.ask(query).records)


def needed_columns(tracer: Tracer, relation: Relation, at_fault: Iterable[Place]) -> list[str]:
    """The columns at fault may lie further down. A computed one needs all that it is made from."""
    graph, definition = tracer.graph, tracer.models.definition
    starts = [(step, name) for step, name in (*at_fault, *tracer.asked) if name in step.columns]
    needed = {place for start in starts for place in lineage(graph, start, definition)}
    naming = cache(partial(_naming_columns, tracer))

    def is_needed(name: str) -> bool:
        return all(
            source in naming(table) or not needed.isdisjoint(copies((table, source), definition))
            for table, source in lineage(graph, (relation, name), lambda _: None)
            if isinstance(table, Stored)
        )

    return list(filter(is_needed, relation.columns))


def tested_columns(tracer: Tracer, failing: Relation) -> list[Place]:
    """Those that decide which rows a test fails on."""

    def is_own(step: Relation) -> bool:
        return step.node == failing.node and not isinstance(step, Stored)

    steps = in_order([failing], lambda step: step.reads if is_own(step) else ())
    return [place for step in filter(is_own, steps) for place in deciding(tracer.graph, step)]


def _naming_columns(tracer: Tracer, table: Stored) -> set[str]:
    loading = loading_of(tracer, table)
    timed = [found.name for found in loading.time.find_all(exp.Column)] if loading.time else []
    return {*row_identity(tracer, table), *loading.batch, *timed}
