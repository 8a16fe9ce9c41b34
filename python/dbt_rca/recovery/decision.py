"""What becomes of one table that keeps history. A plan and its resume both ask here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from dbt_rca.domain.plan import Question, RowCounts
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.wording import counted, in_utc
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.evidence import evidence_on
from dbt_rca.recovery.nodes import has_hooks, is_protected
from dbt_rca.recovery.repairs.assessment import Answer, Assessment
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.patch import Patch
from dbt_rca.recovery.repairs.questions import about_doubts
from dbt_rca.recovery.repairs.reshaping import is_reshaped
from dbt_rca.sql.build import column, fails, greatest
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.worlds.world import World

_SMALLEST_ZONE_STEP = timedelta(minutes=15)


@dataclass(frozen=True)
class Answers:
    """What the person who resumes has said."""

    to_doubts: Answer | None = None
    tables: Collection[str] = ()
    """It is only about these, if any are named."""
    everywhere: bool = False
    """Also for the tables that there is no question about."""

    def about(self, node: Node) -> Answer | None:
        return self.to_doubts if not self.tables or node.id in self.tables else None

    def resolved_in(self, project: Project) -> "Answers":
        return replace(self, tables={project.find(name).id for name in self.tables})


NO_ANSWERS = Answers()


@dataclass
class Decision:
    """Raises `Untraceable` or `ReadError` where the table cannot be compared with its SQL."""

    debts: Debts
    node: Node
    world: World
    before: Mapping[str, Relation]
    answers: Answers

    @cached_property
    def assessment(self) -> Assessment:
        evidence = evidence_on(self.debts, self.node, self.world, self.before)
        return Assessment(self.world, self.node, evidence)

    @property
    def comparison(self) -> Comparison:
        return self.assessment.comparison

    @cached_property
    def doubt(self) -> Question | None:
        """Whether or not it has been answered."""
        if not self.is_refresh_owed:
            return about_doubts(self.assessment)
        lost = 0 if self.node.id in self.debts.aftermath.done else self._lost_by_a_refresh.removed
        saw = f"The full refresh that the failed run asked for would remove {counted(lost, 'row')}."
        return Question(node=self.node.id, saw=saw) if lost else None

    @property
    def question(self) -> Question | None:
        is_beside_it = self.is_refresh_owed and self.answers.about(self.node) is not Answer.TAKE_ALL
        return self.doubt if self.answers.about(self.node) is None or is_beside_it else None

    @cached_property
    def patch(self) -> Patch | None:
        return self.assessment.patch(self._answer)

    @property
    def kept(self) -> int:
        """The rows that differ from the SQL, and that the patch leaves alone."""
        if self.node.kind == "snapshot":
            return 0
        counts = self._refresh_after(self.patch)
        return counts.changed + counts.removed

    @property
    def is_refresh_owed(self) -> bool:
        return self.debts.launch.full_refresh and not is_protected(self.node)

    @property
    def calls_for_a_refresh(self) -> bool:
        """The table cannot take what its edited SQL gives, and a rebuild loses nothing."""
        debts, facts = self.debts, self.comparison.facts
        is_new = self.node.id in debts.survey.changed | debts.failures
        if (
            is_protected(self.node)
            or self.node.is_microbatch
            or not is_new
            or not is_reshaped(facts)
        ):
            return False
        return self._answer is Answer.TAKE_ALL or self.is_all_derived

    @property
    def is_all_derived(self) -> bool:
        """Apart from the fault's rows, the table holds nothing that its SQL does not give."""
        facts = self.comparison.facts
        is_plain = facts.compared == list(facts.table.columns) and not facts.volatile
        return is_plain and not self._lost_by_a_refresh

    def needs_a_run(self, patched: Relation | None, *, was_changed: bool) -> bool:
        """Of dbt, once the table holds these rows."""
        debts, node = self.debts, self.node
        is_owed = node.id in debts.unbuilt
        if node.kind == "snapshot" or node.is_microbatch:
            return is_owed or node.kind == "snapshot"
        if is_owed and node.id not in debts.uncertain | debts.aftermath.owed:
            return True
        after = replace(self.comparison, patched=patched)
        if after.facts.accumulates:
            return is_owed and not self._has_the_failed_runs_stamp()
        if after.would_repeat_rows:
            return False
        return is_owed or (was_changed and has_hooks(node)) or after.has_new_rows

    @property
    def _answer(self) -> Answer:
        answer = self.answers.about(self.node)
        return answer if answer and (self.answers.everywhere or self.doubt) else Answer.KEEP

    @cached_property
    def _lost_by_a_refresh(self) -> RowCounts:
        return self._refresh_after(self.assessment.patch())

    def _refresh_after(self, patch: Patch | None) -> RowCounts:
        """The rows that a full refresh would change, remove and bring back."""
        comparison = self.comparison
        held = Rows(patch.result, comparison.held.condition) if patch else comparison.held
        wanted = comparison.wanted.where(fails(comparison.unloaded))
        steady = [n for n in comparison.facts.compared if n not in comparison.facts.volatile]
        return comparison.delta(held, wanted, steady).counts()

    def _has_the_failed_runs_stamp(self) -> bool:
        facts = self.comparison.facts
        newest = {"t": greatest(column(next(filter(facts.is_time, facts.stamps))))}
        today = self.comparison.typed(self.world.relation(facts.defined)).relation
        answer = facts.tracer.counts(
            held=Rows(facts.table).select(newest), now=Rows(today).select(newest)
        )
        held, current, now = answer["held"], answer["now"], datetime.now(UTC)
        if held is None or current is None:
            return False
        # A stamp may be a local time, or `current_date - 1`.
        if isinstance(current, datetime):
            steps = round((in_utc(current) - now) / _SMALLEST_ZONE_STEP)
            return in_utc(held) >= self.debts.launch.started_at + steps * _SMALLEST_ZONE_STEP
        return bool(held >= self.debts.launch.started_at.date() + (current - now.date()))
