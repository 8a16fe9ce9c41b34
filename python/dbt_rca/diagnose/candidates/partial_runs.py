"""Replays an increment with its bound where an earlier run had it: inside the rows of one key."""

from collections.abc import Sequence

from sqlglot import exp

from dbt_rca.diagnose.candidates.watermarks import Watermark
from dbt_rca.domain.incident import Evidence
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import (
    Expr,
    among,
    column,
    count_distinct,
    count_if,
    greatest,
    least,
    numbered,
    over,
    select,
    swapped,
)
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.sql.variants import variant
from dbt_rca.trace.homes import rows_in
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.increments import stored_table
from dbt_rca.worlds.values import Digests, as_stored_in

_BOUNDS_FROM_EACH_END = 12


def edge_inside_a_key(
    tracer: Tracer,
    node: Node,
    watermark: Watermark,
    at_issue: tuple[Sequence[Expr], Relation],
    names: Sequence[str],
) -> Evidence | None:
    """Shows that one wrong key holds just what a run gives that misses its older input rows."""
    graph, table, (key, keys) = tracer.graph, stored_table(tracer, node), at_issue
    defined, increment = tracer.models.defined_by(node), tracer.models.next_increment(node)
    if (place := watermark.compared_column()) is None or increment is None:
        return None
    first = Rows(table, keyed(key, keys)).select(numbered(key)).order_by(*key).limit(1)
    is_the_key = among(key, Rows(graph.define("rca_one_key", first)).select())
    if (inputs := rows_in(tracer, Rows(defined, is_the_key), place[0])) is None:
        return None
    digests, value = Digests.of(tracer), column(place[1])
    row = digests.identity(digests.values(table, names))
    stored, right = (Rows(r, is_the_key) for r in (table, as_stored_in(tracer, table, defined)))
    sizes = tracer.counts(
        bounds=inputs.select({"n": count_distinct(value)}),
        stored=stored.count(),
        right=right.count(),
    )
    ranked = inputs.select({"bound": value, "n": over(exp.DenseRank(), order=[value])})
    for n in _from_both_ends(sizes["bounds"]):
        bound = exp.Subquery(this=select({"v": least(column("bound"))}, ranked, column("n").eq(n)))
        run = Rows(
            as_stored_in(tracer, table, _from(tracer, increment, watermark, bound)), is_the_key
        )
        alike = {
            name: count_if(among([row], rows.select(numbered([row]))))
            for name, rows in (("as_stored", stored), ("as_in_a_rebuild", right))
        }
        answer = tracer.ask(run.select({"rows_of_that_run": count_if(exp.true()), **alike}))
        gives, as_stored, as_right = (int(n or 0) for n in answer.records[0].values())
        is_stored = 0 < gives == as_stored and (node.only_appends or gives == sizes["stored"])
        if is_stored and not gives == as_right == sizes["right"]:
            is_late = _came_later(tracer, inputs, value < bound, value >= bound)
            claim = f"A run of {node.label} that starts inside one wrong key gives its stored rows"
            return None if is_late else answer.evidence(claim)
    return None


def _from_both_ends(bounds: int) -> list[int]:
    """The first bound leaves no row out, which shows an increment whose SQL differs."""
    ends = (n for step in range(_BOUNDS_FROM_EACH_END) for n in (bounds - step, step + 1))
    return [n for n in dict.fromkeys(ends) if 0 < n <= bounds]


def _from(tracer: Tracer, increment: Relation, watermark: Watermark, bound: Expr) -> Relation:
    step = watermark.step
    assert watermark.compared is not None
    compared = step.columns_in(watermark.compared)[0]
    body = swapped(step.body, watermark.predicate, compared >= bound)
    return variant(tracer.graph, increment, {step: tracer.graph.rewrite(step, body)})


def _came_later(tracer: Tracer, inputs: Rows, left_out: Expr, read: Expr) -> bool:
    """Then the rows that it misses were not there to be read. They are late."""
    if (time := loading_of(tracer, inputs.relation).time) is None:
        return False
    newest = (
        exp.Subquery(this=inputs.where(c).select({"t": greatest(time)})) for c in (left_out, read)
    )
    return bool(tracer.ask(exp.select((next(newest) > next(newest)).as_("n")))["n"])
