"""The arguments that a suggested dbt_rca test needs in order to run, and to fail on the fault."""

from collections.abc import Mapping
from datetime import timedelta

from sqlglot import exp

from dbt_rca.domain.incident import Prevention
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.wording import counted
from dbt_rca.sql.columns import copies
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Tracer

_USUAL_HOURS = (24, 12, 6, 3)


def name_upstream(tracer: Tracer, relation: Relation, name: str, node: str | None) -> str | None:
    """What that node calls the column which this one is a copy of."""
    try:
        behind = copies((relation, name), tracer.models.definition)
    except ReadError:  # A suggestion must not cost the diagnosis.
        return None
    return next((r.spell(n) for r, n in behind if isinstance(r, Stored) and r.node == node), None)


def distribution_test(tracer: Tracer, table: Relation, name: str) -> Prevention | None:
    """It compares periods: by load time, or else by the table's first time or date."""
    if not (isinstance(table, Stored) and table.node):
        return None
    loaded = loading_of(tracer, table).time
    first = [found.name for found in loaded.find_all(exp.Column)] if loaded else []
    kinds = {each: tracer.type_of(table, each) for each in (*first, *table.columns)}
    times = [n for n, kind in kinds.items() if kind and kind.is_type(*exp.DataType.TEMPORAL_TYPES)]
    times.sort(key=lambda each: each not in first and table.types[each].lower() == "date")
    if not times:
        return None
    arguments = {"columns": [name], "timestamp_column": table.spell(times[0])}
    return Prevention(node=table.node, test="dbt_rca.distribution", arguments=arguments)


def watermark_test(
    tracer: Tracer, node: Node, source: Stored, marks: tuple[str, str]
) -> Prevention | None:
    """`marks` name the watermark in the model and in its source, which must hold the key too."""
    upstream, defined = tracer.node_of(source), tracer.models.defined_by(node)
    names = dict([marks])
    for part in node.unique_key:
        own = spelled(part, defined.columns)
        if not (own and (theirs := name_upstream(tracer, defined, own, source.node))):
            return None
        names[own] = theirs
    if upstream is None:
        return None
    renamed = {own: theirs for own, theirs in names.items() if own.lower() != theirs.lower()}
    arguments: Mapping[str, object] = {
        "upstream": _as_ref(upstream),
        "watermark_column": marks[0],
        **({"upstream_columns": renamed} if renamed else {}),
    }
    return Prevention(node=node.id, test="dbt_rca.incremental_watermark", arguments=arguments)


def max_age_below(delay: timedelta) -> str:
    """The longest usual limit that a load this late has passed."""
    return counted(next((n for n in _USUAL_HOURS if timedelta(hours=n) < delay), 1), "hour")


def _as_ref(node: Node) -> str:
    if node.source_name:
        return f"source('{node.source_name}', '{node.name}')"
    package = f"'{node.package}', " if node.is_namesake else ""
    version = f", v='{node.version}'" if node.version else ""
    return f"ref({package}'{node.name}'{version})"
