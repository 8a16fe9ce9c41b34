"""The rows that a user asks about."""

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, ReadError
from dbt_rca.sql.build import column_names
from dbt_rca.sql.columns import as_of_now
from dbt_rca.sql.conditions import bind_columns, parse_condition
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer


def chosen_rows(tracer: Tracer, node: Node, where: str) -> tuple[Rows, int]:
    condition = as_of_now(parse_condition(where, tracer.graph))
    tracer.models.expect([node.id])
    try:
        table = tracer.models.table(node)
        rows = Rows(table, bind_columns(condition, table.columns, node.label))
        tracer.asked = [(table, name) for name in column_names(rows.condition)]
        return rows, tracer.count(rows)
    except Untraceable as error:
        raise RcaError(f"{error}. Build it first, or check --target.") from error
    except QueryFailed as error:
        raise RcaError(f"The warehouse refused --where on {node.label}: {error}") from error
    except BudgetSpent as error:
        raise RcaError(f"{error} Raise `budget` in dbt_rca.yml to go further.") from error
    except ReadError as error:
        raise RcaError(str(error)) from error
