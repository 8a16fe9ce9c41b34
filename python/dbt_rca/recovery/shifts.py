"""What a hold or a release means for a table that keeps history.

The source is never written to, so what the table was built from can still be read.
"""

from collections.abc import Iterator

from dbt_rca.domain.holds import Shift
from dbt_rca.domain.project import Node
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.nodes import inputs_of
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.holds import read_ledger
from dbt_rca.worlds.holds import under
from dbt_rca.worlds.world import World


def before_shifts(debts: Debts, node: Node, world: World) -> Iterator[World]:
    """The world before each, since the table may have been written between any two."""
    project, tracer = debts.project, world.tracer
    for shift in reversed(shifts_above(debts, node)):
        source = project.nodes[shift.source]
        _require_a_way(world, node, source)
        ledger = read_ledger(tracer.reader, source.relation)
        if ledger is None and shift.before:
            raise Untraceable(f"the record of what was held of {source.label} is gone")
        rules = ledger.rules if ledger else ()
        world = under(world, source, (one.filter for one in rules if one.token in shift.before))
        tracer.count(Rows(world.relation(tracer.models.table(source))))  # Its columns may be gone.
        if not (shift.is_release and node.kind == "snapshot"):  # Its next run adds those versions.
            yield world


def shifts_above(debts: Debts, node: Node) -> list[Shift]:
    above = set(debts.project.ancestors(node.id))
    return [one for one in debts.aftermath.shifts if one.source in above]


def _require_a_way(world: World, node: Node, source: Node) -> None:
    """SQL that cannot be followed would look the same with the rows and without them."""
    project = world.tracer.project
    below, pending, seen = set(project.descendants(source.id)), [node], {node.id}
    while pending:
        world.tracer.models.defined_by(step := pending.pop())
        inputs = (inputs_of(project, step.id) & below) - seen
        seen |= inputs
        pending += (project.nodes[one] for one in inputs if not project.nodes[one].keeps_history)
