"""Chooses the narrowest safe repair for a table that keeps history, and carries it out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from dbt_rca.domain.plan import Repair, Window
from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import counted
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.evidence import clues_for
from dbt_rca.recovery.nodes import is_microbatch, is_protected
from dbt_rca.recovery.repairs.incremental import Comparison
from dbt_rca.recovery.repairs.patch import Patch
from dbt_rca.recovery.repairs.scope import event_hours
from dbt_rca.recovery.repairs.shape import Shape
from dbt_rca.recovery.repairs.snapshot import SnapshotRepair
from dbt_rca.recovery.repairs.workbench import Workbench, workbench
from dbt_rca.recovery.windows import lifetime, windows_over
from dbt_rca.warehouse.writer import Writer


class Unrepairable(Exception):
    """The table was left as it is. The message completes a sentence that starts with its name."""


@dataclass(frozen=True)
class Repaired:
    repair: Repair
    reruns: Sequence[Window | None] = ()
    """The runs of dbt that finish the repair."""
    is_final: bool = False
    """A later run of its batches would wipe out history, so there must be none."""


@dataclass
class Repairer:
    debts: Debts
    writer: Writer
    allow_loss: bool
    say: Callable[[str], None]
    copies: dict[str, str] = field(default_factory=dict)

    def repair(
        self,
        node: Node,
        compiled: Mapping[str, str],
        rebuilt: Collection[str],
        *,
        whole: bool = False,
        covered: Window | None = None,
    ) -> Repaired:
        """`whole` asks for a full refresh. `covered` are batches that a later step reruns."""
        with workbench(self.writer, node) as bench:
            if not bench.types:
                absent = Repair(node=node.id, method="full_refresh", summary="Built it anew.")
                return Repaired(absent, [self._lifetime(node)])
            if node.language != "sql":
                return self._refresh(bench, "is not SQL, so what a rebuild would lose is not known")
            if node.id not in compiled:
                raise Unrepairable(f"does not compile. See `dbt compile --select {node.name}`.")
            shape = Shape(self.debts.project, node, bench.types, bench.sql, compiled)
            clues = clues_for(self.debts, node, compiled, rebuilt, self.copies)
            if node.kind == "snapshot":
                return self._snapshot(SnapshotRepair(bench, shape, clues))
            comparison = Comparison(bench, shape, clues, self.debts.launch, self.allow_loss)
            if whole or comparison.is_reshaped:
                lost = comparison.lost_by_a_refresh()
                loss = f"needs a full refresh, but holds {counted(lost, 'row')} that its SQL lacks"
                return self._refresh(bench, loss if lost else None)
            if repeated := comparison.newly_repeated_keys():
                keys = counted(repeated, "repeated key")
                raise Unrepairable(f"would get {keys} from its SQL. Mend its input first.")
            if is_microbatch(node):
                return self._microbatches(comparison, covered)
            return Repaired(self._patch(bench, comparison.patch(), comparison.kept))

    def _snapshot(self, repair: SnapshotRepair) -> Repaired:
        if repeated := repair.repeated_keys():
            keys = counted(repeated, "repeated key")
            raise Unrepairable(f"still has {keys} in its input. Mend that first.")
        return Repaired(self._patch(repair.bench, repair.patch()))

    def _microbatches(self, comparison: Comparison, covered: Window | None) -> Repaired:
        """dbt reruns the batches, unless that would wipe out history that lies in them."""
        bench, patch, kept = comparison.bench, comparison.patch(), comparison.kept
        sides = (patch.incoming, patch.outgoing) if patch else ()
        hours = (hour for side in sides for hour in event_hours(bench, side))
        windows = windows_over(bench.node, (hour for hour in hours if not _within(hour, [covered])))
        history = event_hours(bench, comparison.history) if comparison.history else []
        if any(_within(hour, [*windows, covered]) for hour in history):
            return Repaired(self._patch(bench, patch, kept), is_final=True)
        # A merge, which is how Postgres writes a batch, would not remove the surplus rows.
        repair = self._patch(bench, patch, kept, only_delete=True)
        return Repaired(replace(repair, method="microbatches") if patch else repair, windows)

    def _patch(
        self, bench: Workbench, patch: Patch | None, kept: int = 0, *, only_delete: bool = False
    ) -> Repair:
        history = (
            f" Kept {counted(kept, 'row')} that its source no longer holds."
            " To remove them too, resume with --allow-loss."
        ) * bool(kept)
        summary = f"No row had to change.{history}"
        repair = Repair(node=bench.node.id, method="none", summary=summary, kept=kept)
        if patch is None:
            return repair
        repair = self._copied(bench, repair)
        patch.apply(only_delete=only_delete)
        changes = f"Took out {counted(patch.removed, 'row')} and put in {patch.added:,}."
        return replace(
            repair,
            method="rows",
            summary=changes + history,
            removed=patch.removed,
            added=patch.added,
        )

    def _refresh(self, bench: Workbench, loss: str | None) -> Repaired:
        node = bench.node
        if is_protected(node) and not loss:
            loss = "needs a full refresh, but has full_refresh: false"
        if loss and not self.allow_loss:
            raise Unrepairable(f"{loss}. To copy and rebuild it all the same, add --allow-loss.")
        repair = Repair(node=node.id, method="full_refresh", summary="Rebuilt it whole.")
        repair = self._copied(bench, repair, reshaped=True)
        if is_protected(node):  # dbt ignores --full-refresh for it.
            self.writer.execute(bench.drop_sql)
        return Repaired(repair, [self._lifetime(node)])

    def _copied(self, bench: Workbench, repair: Repair, *, reshaped: bool = False) -> Repair:
        copy = self.copies[bench.node.id] = bench.copy()
        restore = bench.restore_sql(copy, reshaped=reshaped)
        # Said at once, since a kill would take the final report with it.
        self.say(f"Copied {bench.node.label} to {copy}.")
        return replace(repair, copy=copy, restore=restore)

    def _lifetime(self, node: Node) -> Window | None:
        return lifetime(node, self.debts.launch) if is_microbatch(node) else None


def _within(moment: datetime, windows: Sequence[Window | None]) -> bool:
    return any(window and window.start <= moment < window.end for window in windows)
