"""Cures for a join that finds no partner."""

from collections.abc import Collection

from sqlglot import exp

from dbt_rca.diagnose.attribution.columns import of_type, types_of
from dbt_rca.diagnose.candidates.spelling import bare_key
from dbt_rca.sql.build import (
    all_of,
    column,
    count,
    identifier,
    named,
    over,
    row_number,
    select,
    union_all,
)
from dbt_rca.sql.columns import Place, plain_column
from dbt_rca.sql.relations import Input, Select
from dbt_rca.sql.rows import Joined, Rows, equalities
from dbt_rca.sql.variants import reading_instead
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.world import Edits

_MOST_DONORS = 5000


def with_stand_ins(
    tracer: Tracer,
    step: Select,
    item: Input,
    alone: Joined,
    outer: Input,
    measured: Collection[Place],
) -> Edits:
    """Each missing key borrows a row of the partner, with average amounts: an estimate.

    Of a key such as a currency and a day, it borrows from the same currency.
    """
    partner = item.relation
    assert partner is not None
    pairs = equalities(outer.conditions, outer.alias)
    asked = {found.name: other for own, other in pairs if (found := plain_column(own))}
    if not asked:
        return {}
    types = types_of(tracer, partner)
    is_dated = set(asked) & set(of_type(types, exp.DataType.TEMPORAL_TYPES))
    kinds = [n for n in of_type(types, exp.DataType.TEXT_TYPES) if n in asked and is_dated]
    alike = list(map(column, kinds))
    amounts = {
        name: over(exp.Avg(this=column(name)), alike)
        for name in of_type(types, exp.DataType.NUMERIC_TYPES)
        if (partner, name) in measured and name not in asked
    }
    places = {"rca_n": row_number(alike), "rca_of": over(count(), alike)}
    some = Rows(partner).select().limit(_MOST_DONORS)
    donors = select(partner.every_column() | amounts | places, some)
    keys = {name: column(name) for name in asked}
    wanted = select(keys | {"rca_n": row_number()}, alone.select(asked).distinct())
    turn = exp.Mod(this=column("rca_n", "wanted"), expression=column("rca_of", "donors")) + 1
    same = (column(name, "wanted").eq(column(name, "donors")) for name in kinds)
    outputs = {
        name: column(name, "wanted" if name in asked else "donors") for name in partner.columns
    }
    borrowed = exp.select(*named(outputs)).from_(wanted.subquery(identifier("wanted")))
    on = all_of(*same, column("rca_n", "donors").eq(turn))
    borrowed = borrowed.join(donors.subquery(identifier("donors")), on=on)
    filled = tracer.graph.rewrite(partner, union_all(Rows(partner).select(), borrowed))
    return {step: reading_instead(tracer.graph, step, item, filled)}


def loosely_joined(tracer: Tracer, step: Select, item: Input) -> Edits:
    """Its keys are compared without regard to letter case, spaces or leading zeros."""
    body = step.body.copy()
    conditions = (join.args.get("on") for join in body.args.get("joins") or ())
    tests = [test for on in conditions if on for test in on.find_all(exp.EQ)]
    tied = [test for test in tests if equalities([test], item.alias)]
    for test in tied:
        test.replace(bare_key(test.this).eq(bare_key(test.expression)))
    return {step: tracer.graph.rewrite(step, body)} if tied else {}
