"""With no trace of the fault's rows: the differences that may be its work."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from dbt_rca.domain.project import Node
from dbt_rca.recovery.repairs.by_name import columns_tested
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.versions import is_open
from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    any_of,
    column,
    fails,
    greatest,
    holds,
    least,
    select,
)
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.rows import Rows
from dbt_rca.worlds.delta import GAINED, KEY, LOST

_CLOCK = column("rca_clock")


def unexplained_rows(comparison: Comparison, tests: Sequence[Node], began: Any) -> Expr:
    """`began` is the clock of the oldest row that is known to be the fault's."""
    facts, held = comparison.facts, comparison.held
    wanted = comparison.wanted.where(fails(comparison.unloaded))
    places = [columns_tested(facts.tracer, test) for test in tests]
    # The clock alone changes a volatile column, but so may a fault in what it is made of.
    names = [n for n in facts.compared if n not in facts.volatile or facts.flow.sources(n)]
    if places and all(places):
        tested = set().union(*filter(None, places))
        flow = Flow(facts.tracer.graph, facts.defined, facts.tracer.models.definition)
        if tested.isdisjoint(flow.read) and facts.table not in {table for table, _ in tested}:
            return exp.false()
        names = [n for n in names if n not in facts.volatile or flow.sources(n) & tested]
        if tested.isdisjoint(flow.deciding) and tested & flow.read:
            names = [n for n in names if flow.sources(n) & tested or flow.is_summary(n)]
    if facts.node.kind == "snapshot":
        return _unseen_by_the_next_snapshot(comparison, names)
    delta = comparison.delta(held, wanted, names)
    is_changed = all_of(LOST > 0, GAINED > 0)
    recent: Expr = exp.true()
    if facts.clock and began is not None:
        recent = exp.Cast(this=exp.convert(str(began)), to=facts.type_of(facts.clock)) <= _CLOCK
    elif facts.clock:
        # A purge takes old rows and cuts through the oldest that are left. A mend takes new ones.
        clock = column(facts.clock)
        first = _one(wanted, least(clock))
        is_cut = all_of(_CLOCK.eq(first), _one(held, least(clock)) < first)
        last_shared = _one(held.where(comparison.having_keys_of(wanted)), greatest(clock))
        recent = any_of(all_of(is_changed, fails(is_cut)), fails(last_shared > _CLOCK))
    if any(
        test.check is None and len(test.parents) > 1 and facts.node.id in test.parents
        for test in tests
    ):
        recent = any_of(recent, LOST.eq(0))  # It may have failed for a row that is missing.
    return holds(among([comparison.cells.row_id], select({KEY.name: KEY}, delta.keys(), recent)))


def _unseen_by_the_next_snapshot(comparison: Comparison, names: Sequence[str]) -> Expr:
    """Current versions unlike the input that have its `updated_at`, or are the last run's."""
    facts = comparison.facts
    current = comparison.held.where(is_open(facts))
    if facts.node.config.get("strategy") == "timestamp" and facts.clock:
        dated = comparison.cells.digests.identity([*comparison.cells.key, column(facts.clock)])
        current = current.where(among([dated], comparison.wanted.select({"dated": dated})))
    else:
        start = column(facts.meta["dbt_valid_from"])
        current = current.where(start.eq(_one(comparison.held, greatest(start))))
    keys = comparison.delta(current, comparison.wanted, names).keys()
    changed = select({KEY.name: KEY}, keys, all_of(LOST > 0, GAINED > 0))
    return holds(among([comparison.cells.row_id], changed))


def _one(rows: Rows, value: Expr) -> Expr:
    return exp.Subquery(this=rows.select({"t": value}))
