"""Bad rows that are all the rows of one kind, such as a change log's first deletions."""

from collections.abc import Sequence

from sqlglot import exp

from dbt_rca.domain.incident import Alternative
from dbt_rca.sql.build import column, count_distinct, count_if, fails, holds, select, when
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import bookkeeping
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import is_type

_MOST_COLUMNS = 12
_MOST_LABELS = 8
_ROWS_PER_LABEL = 5


def kind_of_their_own(tracer: Tracer, rows: Rows, wrong: Sequence[str]) -> Alternative | None:
    """They share a label that no other row has, so what they hold may be right for that kind."""
    table = rows.relation
    if not isinstance(table, Stored):
        return None
    kinds = exp.DataType.TEXT_TYPES | {exp.DType.BOOLEAN}
    skipped = {*wrong, *bookkeeping(tracer, table)}
    names = [n for n in table.columns if n not in skipped and is_type(tracer, table, n, kinds)]
    if not (names := names[:_MOST_COLUMNS]):
        return None
    is_bad = column("rca_is_bad")
    flagged = Rows(table).select(
        {**{n: column(n) for n in names}, is_bad.name: holds(rows.condition)}
    )
    measures = {"others": count_if(fails(is_bad))}
    for at, label in enumerate(map(column, names)):
        measures[f"all_{at}"] = count_distinct(label)
        measures[f"theirs_{at}"] = count_distinct(when(is_bad, label))
        measures[f"others_{at}"] = count_distinct(when(fails(is_bad), label))
    answer = tracer.ask(select(measures, flagged))
    most = min(_MOST_LABELS, answer["others"] // _ROWS_PER_LABEL)
    for at, name in enumerate(map(table.spell, names)):
        usual = answer[f"others_{at}"]
        if answer[f"theirs_{at}"] == 1 and 0 < usual <= most and answer[f"all_{at}"] > usual:
            return Alternative(
                story=f"Or they are valid, as only they have that {name}, and the SQL is not.",
                settled_by=f"What should rows with that {name} hold?",
            )
    return None
