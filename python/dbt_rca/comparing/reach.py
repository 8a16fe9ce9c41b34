"""Whether a model reads any of the columns that differ in its parents."""

from collections.abc import Mapping

from dbt_rca.comparing.versions import Version
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.splicing import words_of
from dbt_rca.trace.reach import columns_hit

# They read columns that the SQL does not name, in ways that lineage may not follow.
_UNNAMED = {"natural", "pivot", "unpivot", "columns", "#"}


def may_read(version: Version, node: Node, columns: Mapping[str, set[str]]) -> bool:
    """`columns` are by node. A name anywhere in its SQL counts, as it may become ambiguous."""
    tracer = version.tracer
    words = words_of(node.compiled_code or "", tracer.reader.dialect)
    own = {name.lower() for parent in node.parents for name in columns.get(parent, ())}
    if words & (own | _UNNAMED):
        return True
    try:
        return bool(columns_hit(tracer.graph, node, tracer.models.defined_by(node), columns))
    except (Untraceable, ReadError):
        return True
