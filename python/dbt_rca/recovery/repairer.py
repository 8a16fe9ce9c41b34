"""Carries out the decision on a table that keeps history, once all that it reads is right."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from dbt_rca.domain.aftermath import ChangedTable
from dbt_rca.domain.plan import Question, Repair, RowCounts
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.domain.wording import counted
from dbt_rca.recovery.compiling import PlanCompiler
from dbt_rca.recovery.copies import checksum_of, restore_sql, script_for, take_copy, temporary_table
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.decision import Answers, Decision
from dbt_rca.recovery.foresight import about_the_whole, earlier_rows
from dbt_rca.recovery.repairs.assessment import Answer
from dbt_rca.recovery.repairs.versions import repeated_input_keys
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.trace.tracer import Tracer
from dbt_rca.warehouse.engines.engine import Swap
from dbt_rca.warehouse.writer import Writer
from dbt_rca.worlds.world import World


class Unrepairable(Exception):
    """The table was left as it is. The message completes a sentence that starts with its name."""


class Asked(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question


@dataclass(frozen=True)
class Repaired:
    repair: Repair
    needs_a_run: bool


@dataclass
class Repairer:
    debts: Debts
    writer: Writer
    compiler: PlanCompiler
    answers: Answers
    say: Callable[[str], None]
    remember: Callable[[tuple[ChangedTable, ...]], None] = lambda _: None
    """Is told of each copy before its table is changed, since a kill may follow."""
    changed: dict[str, ChangedTable] = field(default_factory=dict)

    def repair(self, node: Node) -> Repaired:
        untouched = Repair(node=node.id, method="none", summary="No row had to change.")
        if not self._exists(node):
            return Repaired(untouched, needs_a_run=True)
        with self.writer.under(node.header):
            try:
                decision = self._decided(node)
                patch, awaits_a_run = decision.patch, decision.assessment.awaits_a_run
            except (Untraceable, QueryFailed) as error:
                self._ask_about_the_whole(node, error)
                is_sure = node.id in self.debts.unbuilt - self.debts.uncertain
                return Repaired(untouched, needs_a_run=is_sure or not node.only_appends)
            if node.kind == "snapshot" and (repeated := repeated_input_keys(decision.comparison)):
                keys = counted(repeated, "repeated key")
                raise Unrepairable(f"still has {keys} in its input. Mend that first.")
            repair = _described(untouched, patch.counts if patch else RowCounts(), decision.kept)
            was_changed = bool(patch) or node.id in self.debts.aftermath.copies
            after = patch.result if patch else None
            needs_a_run = awaits_a_run or decision.needs_a_run(after, was_changed=was_changed)
            swap = patch.swap() if patch else None
            if swap or awaits_a_run:
                repair = self._copied(node, repair, swap)
            if swap:
                self.writer.engine.swap(self.writer.execute, swap)
        self.take_checksums(node.id)
        return Repaired(repair, needs_a_run)

    def prepare_refresh(self, node: Node) -> Repair:
        repair = Repair(node=node.id, method="full_refresh", summary="Rebuilt it whole.")
        if not self._exists(node):
            return repair
        with self.writer.under(node.header):
            try:
                loses_nothing = self._decided(node).is_all_derived
            except (Untraceable, QueryFailed) as error:
                is_allowed = self.answers.about(node) is Answer.TAKE_ALL
                if not is_allowed and node.id not in self.debts.aftermath.done:
                    raise Asked(about_the_whole(node, error)) from None
                loses_nothing = False
        engine = self.writer.engine
        if engine.can_write and engine.copy_outlasts_a_refresh(node.config):
            return self._copied(node, repair)
        if not ((loses_nothing and engine.can_write) or self.debts.launch.full_refresh):
            raise Unrepairable(
                "was left as it is, since a full refresh may lose rows and no private copy can"
                " be kept here. To do without one, run the step's dbt command yourself."
            )
        return replace(repair, summary="Rebuilt it whole, without a copy: undo passes it over.")

    def clear(self, node: Node) -> None:
        """Where that was never tried, dbt is left to deal with what it staged."""
        if self.writer.engine.can_write:
            table = temporary_table(node, self.writer.dialect)
            self.writer.engine.drop(self.writer.execute, table)

    def take_checksums(self, *node_ids: str) -> None:
        """So that `undo` can tell whether anything else has written to them."""
        for one in self.changed.keys() & node_ids:
            table = self.changed[one]
            self.changed[one] = replace(table, checksum=checksum_of(self.writer, table.relation))
            self.remember(tuple(self.changed.values()))

    def _decided(self, node: Node) -> Decision:
        self.compiler.forget_what_tables_decide()
        tracer = Tracer(self.debts.project, self.writer, self.compiler)
        tracer.models.expect(sorted(self.debts.to_repair))
        copies = {one: table.copy for one, table in self.changed.items()}
        before = earlier_rows(tracer, node, {**copies, **self.debts.aftermath.copies})
        decision = Decision(self.debts, node, World(tracer), before, self.answers)
        if question := decision.question:
            raise Asked(question)
        return decision

    def _ask_about_the_whole(self, node: Node, error: Exception) -> None:
        is_in_doubt = node.id in self.debts.exposed | self.debts.uncertain
        if is_in_doubt and self.answers.about(node) is not Answer.KEEP:
            raise Asked(about_the_whole(node, error)) from None

    def _exists(self, node: Node) -> bool:
        return bool(self.writer.columns([str(node.relation)]))

    def _copied(self, node: Node, repair: Repair, swap: Swap | None = None) -> Repair:
        writer, relation = self.writer, str(node.relation)
        if writer.engine.is_known and not writer.engine.can_write:
            then = "resume again" if swap else "the step's dbt command"
            raise Unrepairable(
                "was left as it is, since no atomic repair was ever run on this engine. With"
                f" nothing else writing to it, review and run this SQL, and then {then}:\n"
                + script_for(writer, relation, swap)
            )
        if not (copy := writer.engine.can_write and take_copy(writer, relation)):
            kind = "connector" if writer.engine.can_write else "engine"
            rows = f" These rows would go (rca_goes = 1) and come:\n{swap.changes}" if swap else ""
            raise Unrepairable(
                f"was left as it is, since no repair was ever run on this {kind}.{rows}"
            )
        self.changed[node.id] = ChangedTable(node=node.id, relation=relation, copy=copy)
        self.remember(tuple(self.changed.values()))
        self.say(f"Copied {node.label} to {copy}.")
        return replace(repair, copy=copy, restore=restore_sql(writer, relation, copy))


def _described(repair: Repair, counts: RowCounts, kept: int) -> Repair:
    summary = f"Rows: {counts}." if counts else repair.summary
    if kept:
        summary += f" Kept {counted(kept, 'row')} unlike what its SQL gives today."
    return replace(
        repair,
        method="rows" if counts else "none",
        summary=summary,
        added=counts.added,
        changed=counts.changed,
        removed=counts.removed,
        kept=kept,
    )
