"""dbt refuses to build a model whose columns break its enforced contract."""

from sqlglot import exp

from dbt_rca.comparing.literals import as_written
from dbt_rca.comparing.tables import described, family_of
from dbt_rca.domain.project import Node, unquoted
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import named
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.unbuilt import Unbuilt

# The adapters' own names for a type.
_ALIASES = {"string": "text"}


def contract_broken(tracer: Tracer, unbuilt: Unbuilt, node: Node, table: str) -> str | None:
    """As in dbt, a type's size does not count."""
    if not (node.has_contract and node.columns):
        return None
    graph, kinds = tracer.graph, {unquoted(c.name).lower(): c.data_type for c in node.columns}
    if missing := [name for name, kind in kinds.items() if not kind]:
        return f"its contract gives no data_type for {listed(missing)}"
    blank = {
        name: exp.Cast(this=exp.null(), to=as_written(_ALIASES.get(str(kind).lower(), str(kind))))
        for name, kind in kinds.items()
    }
    promised = unbuilt.define(exp.Select(expressions=named(blank)).sql(graph.dialect))
    wanted, found = (
        {
            name.lower(): family_of(kind)
            for name, kind in described(tracer, t, node.id).types.items()
        }
        for t in (promised, table)
    )
    wrong = [name for name in {**wanted, **found} if wanted.get(name) != found.get(name)]
    return f"it breaks its contract in {listed(wrong)}" if wrong else None
