"""Says what was seen of the rows in doubt."""

from sqlglot import exp

from dbt_rca.domain.plan import Question
from dbt_rca.domain.wording import counted, listed
from dbt_rca.recovery.repairs.assessment import Assessment
from dbt_rca.recovery.repairs.patch import Patch
from dbt_rca.sql.build import (
    all_of,
    among,
    any_of,
    as_text,
    column,
    column_names,
    is_null,
    numbered,
    total,
    union_all,
)
from dbt_rca.sql.rows import Rows
from dbt_rca.worlds.delta import KEY

_MOST_NAMED = 100


def about_doubts(assessment: Assessment) -> Question | None:
    if (patch := assessment.doubted) is None:
        return None
    counts, tracer = patch.counts, assessment.world.tracer
    keys = _keys(patch)
    first = (" / ".join(str(value) for value in key.values()) for key in keys[:3])
    which = f", such as {' / '.join(keys[0])} {listed(first)}" if keys else ""
    rows = counted(counts.total, "row")
    saw = f"{rows} may or may not be the fault's{which}: {listed(assessment.doubts, last='or')}."
    if changing := _columns_that_differ(assessment):
        saw += f" They differ in {listed(changing, 6)}."
    if certain := assessment.patch():
        saw += f" The repair of {counted(certain.counts.total, 'other row')} waits for the answer."
    query = None
    if 0 < len(keys) <= _MOST_NAMED:
        each = (
            all_of(
                *(
                    is_null(column(n)) if v is None else as_text(column(n)).eq(exp.convert(v))
                    for n, v in key.items()
                )
            )
            for key in keys
        )
        table = assessment.comparison.facts.table
        query = tracer.graph.sql(exp.select("*").from_(table.body.copy()).where(any_of(*each)))
    return Question(node=assessment.node.id, saw=saw, rows=counts, query=query)


def _columns_that_differ(assessment: Assessment) -> list[str]:
    """In the rows that are both stored and given today."""
    comparison, cells = assessment.comparison, assessment.comparison.cells
    facts = comparison.facts
    if facts.node.kind == "snapshot":
        return []
    held, wanted = (s.where(assessment.in_doubt) for s in (comparison.held, comparison.wanted))
    values = numbered(facts.values(facts.compared))
    sums = {at: total(cells.digests.checksum([cells.row_id, v])) for at, v in values.items()}
    pairs = ((held, wanted), (wanted, held))
    shared = (one.where(comparison.having_keys_of(other)).select(sums) for one, other in pairs)
    stored, given = facts.tracer.ask(union_all(*shared)).records
    names = zip(values, facts.compared, strict=True)
    return [facts.table.spell(name) for at, name in names if stored[at] != given[at]]


def _keys(patch: Patch) -> list[dict[str, str | None]]:
    """None, if a part of them is private."""
    comparison = patch.comparison
    tracer, table = comparison.world.tracer, comparison.facts.table
    names = column_names(*comparison.cells.key)
    if any(tracer.privacy.is_private(table, name) for name in names):
        return []
    texts = dict(
        zip(names, map(as_text, comparison.cells.digests.values(table, names)), strict=True)
    )
    stored = comparison.held.where(
        among([comparison.cells.row_id], patch.keys.select({KEY.name: KEY}))
    )
    both = tracer.graph.define(
        "in_doubt", union_all(stored.select(texts), patch.rows.select(texts))
    )
    query = Rows(both).select().distinct().order_by(*map(column, names)).limit(_MOST_NAMED + 1)
    return list(tracer.ask(query, _MOST_NAMED + 1).records)
