"""The statement-ready form of a change to a table's rows."""

from sqlglot import exp

from dbt_rca.sql.build import Expr, identifier, select, union_all
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.warehouse.engines.engine import GOES, MARK, Swap
from dbt_rca.worlds.delta import KEY
from dbt_rca.worlds.values import exact_type


def swap_of(tracer: Tracer, table: Stored, mark: Expr, going: Rows, coming: Rows) -> Swap:
    """The rows whose `mark` is a `KEY` of `going` make way for those that are `coming`."""
    blank = {n: exp.Cast(this=exp.null(), to=exact_type(table, n)) for n in table.columns}
    keys = going.select({KEY.name: KEY}).distinct()
    changes = union_all(
        select({MARK: KEY, GOES: exp.convert(1), **blank}, keys),
        coming.select(
            {MARK: exp.cast(exp.null(), "bigint"), GOES: exp.convert(0), **table.every_column()}
        ),
    )
    assert isinstance(table.body, exp.Table)
    sql = tracer.graph.sql(exp.select("*").from_(changes.subquery("changes")))
    return Swap(table.body, [identifier(name) for name in table.columns], sql, mark)
