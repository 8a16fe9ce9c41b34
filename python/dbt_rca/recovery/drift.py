"""Tells whether a table still holds what its SQL gives. It only reads."""

from collections.abc import Mapping, Sequence

from dbt_rca.domain.incident import SourceRef
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, Reader
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.repairs.clues import rows_of_each
from dbt_rca.recovery.repairs.history import aged_out
from dbt_rca.recovery.repairs.patch import tally, with_digests
from dbt_rca.recovery.repairs.scope import ALL_ROWS
from dbt_rca.recovery.repairs.shape import Shape
from dbt_rca.recovery.repairs.spelling import Spelling, subquery
from dbt_rca.recovery.repairs.versions import copied_columns, is_open
from dbt_rca.recovery.seeds import is_outdated


def differs(
    debts: Debts,
    node: Node,
    reader: Reader,
    compiled: Mapping[str, str],
    refs: Sequence[SourceRef] = (),
) -> bool:
    """With `refs`, only in the rows that these name. What cannot be compared differs."""
    if node.kind == "seed":
        return is_outdated(debts, node, reader)
    if node.id not in compiled:
        return True
    reader.renew()
    try:
        types = reader.columns([node.relation or ""])[node.relation or ""]
        shape = Shape(debts.project, node, types, Spelling(reader.dialect), compiled)
        if shape.accumulates:
            return False
        if refs:
            named = rows_of_each(refs, shape.compared, shape.sql)
            return bool(named and reader.query(_differences(shape, f"({' or '.join(named)})")))
        is_edited = node.id in debts.survey.changed
        is_wider = is_edited and _gained_columns(shape, reader)
        return is_wider or bool(reader.query(_differences(shape)))
    except (QueryFailed, BudgetSpent):
        return True


def _gained_columns(shape: Shape, reader: Reader) -> bool:
    rows = reader.query(f"select * from {subquery(shape.compiled[shape.node.id])} as m limit 1")
    return any(row.keys() - shape.types.keys() for row in rows)


def _differences(shape: Shape, rows: str = ALL_ROWS) -> str:
    """A query that gives a row unless the table holds what its SQL gives, history aside."""
    node, sql = shape.node, shape.sql
    is_snapshot = node.kind == "snapshot"
    compared = copied_columns(shape) if is_snapshot else shape.compared
    values = ", ".join(_comparable(shape, name, kind) for name, kind in compared.items())
    model = f"select {values} from {subquery(shape.compiled[node.id])} as m"
    current = is_open(shape) if is_snapshot else ALL_ROWS
    table = f"(select {values} from {node.relation} as m where {current})"
    is_incremental = node.materialized == "incremental"
    recent = f"not {aged_out(shape, 'rca_model', shape.key)}" if is_incremental else ALL_ROWS
    held = with_digests(sql, table, compared, f"{recent} and {rows}")
    counts = tally(held, with_digests(sql, "rca_model", compared, rows))
    return f"with rca_model as ({model}) select 1 as differs from ({counts}) as d limit 1"


def _comparable(shape: Shape, name: str, kind: str) -> str:
    """Sums of floats vary in their last digits, and a stored time may have gained precision."""
    column, sql = shape.sql.name(name), shape.sql
    if sql.is_float(kind):
        return f"cast({column} as real) as {column}"
    is_cast = sql.is_temporal(kind) or (shape.node.keeps_history and sql.is_number(kind))
    return f"cast({column} as {kind}) as {column}" if is_cast else column
