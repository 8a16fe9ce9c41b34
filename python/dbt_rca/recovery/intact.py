"""Finds the snapshots in which a repair would change nothing. It only reads."""

from contextlib import suppress
from typing import Any

from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, Reader
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.evidence import clues_for
from dbt_rca.recovery.reasons import to_fix
from dbt_rca.recovery.repairs.shape import Shape
from dbt_rca.recovery.repairs.snapshot import SnapshotRepair
from dbt_rca.recovery.repairs.spelling import Spelling, Types
from dbt_rca.recovery.repairs.workbench import Workbench
from dbt_rca.recovery.replay import Replay
from dbt_rca.sql.flatten import Untraceable


def intact_snapshots(debts: Debts, reader: Reader, replay: Replay) -> frozenset[str]:
    """Until a fault is mended, the versions that it made agree with the input, and look sound."""
    if to_fix(debts):
        return frozenset()
    nodes = (debts.project.nodes[one] for one in sorted(debts.to_repair - debts.uncertain))
    snapshots = [one for one in nodes if one.kind == "snapshot" and _is_foreseeable(debts, one)]
    replay.expect(snapshots)
    return frozenset(one.id for one in snapshots if _is_intact(debts, one, reader, replay))


def _is_foreseeable(debts: Debts, snapshot: Node) -> bool:
    """Whether SQL alone says what its input will hold once the steps before it have run."""
    above = (debts.project.nodes[one] for one in debts.project.ancestors(snapshot.id))
    return not any(
        one.keeps_history
        or one.language != "sql"
        or (one.kind == "seed" and one.id in debts.to_build)
        for one in above
    )


def _is_intact(debts: Debts, node: Node, reader: Reader, replay: Replay) -> bool:
    reader.renew()
    with suppress(QueryFailed, BudgetSpent, Untraceable):
        bench, compiled = _Rehearsal(reader, node), {node.id: replay.sql(node)}
        shape = Shape(debts.project, node, bench.types, bench.sql, compiled)
        repair = SnapshotRepair(bench, shape, clues_for(debts, node, compiled, (), {}))
        return not repair.repeated_keys() and repair.patch() is None
    return False


class _Rehearsal(Workbench):
    """Has no writer. Each work table is a subquery instead."""

    def __init__(self, reader: Reader, node: Node) -> None:
        self._reader = reader
        self.node = node
        self.table = node.relation or ""
        self.sql = Spelling(reader.dialect)
        self.types = dict(reader.columns([self.table])[self.table])

    def row(self, query: str) -> tuple[Any, ...]:
        return tuple(self._reader.query(query)[0].values())

    def stage(self, query: str) -> str:
        return f"({query})"

    def types_of(self, staged: str) -> Types:
        """If the input lacks one of these columns, the query fails and the repair stays."""
        return self.types
