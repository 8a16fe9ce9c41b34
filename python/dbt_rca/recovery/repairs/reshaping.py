"""Whether a model's SQL gives columns that no run would put into its table."""

from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbt_rca.recovery.repairs.facts import TableFacts
from dbt_rca.sql.rows import Rows

_FAMILIES = (
    exp.DataType.TEXT_TYPES,
    exp.DataType.INTEGER_TYPES,
    exp.DataType.REAL_TYPES,
    {exp.DType.DATE},
    exp.DataType.TEMPORAL_TYPES,
)


def is_reshaped(facts: TableFacts) -> bool:
    node, tracer = facts.node, facts.tracer
    on_change = node.config.get("on_schema_change") or "ignore"
    if node.kind == "snapshot" or on_change == "sync_all_columns":
        return False
    gained = set(facts.defined.columns) - set(facts.table.columns)
    lost = set(facts.table.columns) - set(facts.defined.columns)
    if (gained or lost) and on_change != "append_new_columns":
        return True
    if node.has_contract:
        return False
    query = f"({tracer.graph.sql(Rows(facts.defined).select())}) as q"
    given = tracer.reader.columns([query]).get(query, {})
    return any(
        _family(kind, facts) != _family(facts.table.types[folded], facts)
        for name, kind in given.items()
        if (folded := tracer.graph.fold(name)) in facts.table.types
    )


def _family(kind: str, facts: TableFacts) -> int | None:
    """Types of one family hold the same values, as long as these fit."""
    try:
        parsed = exp.DataType.build(kind, dialect=facts.tracer.graph.dialect)
    except SqlglotError:
        return None
    return next((at for at, kinds in enumerate(_FAMILIES) if parsed.this in kinds), None)
