"""Goes through the tables in order, each in the world that the steps before it would leave.

It only reads.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from dbt_rca.domain.plan import Question, RowCounts
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.decision import Answers, Decision
from dbt_rca.recovery.nodes import in_order, is_protected, restart_risk, with_ancestors
from dbt_rca.recovery.repairs.assessment import Answer
from dbt_rca.recovery.repairs.facts import TableFacts
from dbt_rca.recovery.seeds import is_outdated
from dbt_rca.sql.build import Expr
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.delta import Delta
from dbt_rca.worlds.increments import after_run
from dbt_rca.worlds.values import as_stored_in
from dbt_rca.worlds.world import World

_UNKNOWN = (Untraceable, QueryFailed, BudgetSpent)
_MOST_COUNTED = 30


@dataclass
class Foresight:
    debts: Debts
    tracer: Tracer
    answers: Answers
    progress: Callable[[str], None]
    has_doubts: bool = False
    """There was a question, answered or not."""
    _after: dict[str, Relation] = field(default_factory=dict)
    """Tables that keep history, once the plan has run."""
    _unforeseen: set[str] = field(default_factory=set)
    _inexact: set[str] = field(default_factory=set)
    """dbt will add rows to them that no query foresees."""

    def walk(self) -> Debts:
        project = self.debts.project
        self.tracer.models.expect(sorted(self._in_question))
        for node in (project.nodes[one] for one in in_order(project)):
            if node.id in self._in_question:
                self.tracer.reader.renew()
                with self.tracer.reader.under(node.header):
                    (self._weigh if node.keeps_history else self._compare)(node)
        return self.debts

    def count(self) -> Debts:
        """The rows that the plan changes in each table, as far as one budget goes."""
        project, survey = self.debts.project, self.debts.survey
        planned = self.debts.to_build - survey.missing - {one.node for one in survey.questions}
        nodes = (project.nodes[one] for one in in_order(project) if one in planned)
        tables = [
            node for node in nodes if node.materialized != "view" and node.id not in survey.rows
        ]
        self.tracer.reader.renew()
        for node in sorted(tables, key=lambda one: not one.keeps_history)[:_MOST_COUNTED]:
            if self._inexact.isdisjoint(with_ancestors(project, [node.id])):
                self.progress(f"Counting the rows that would change in {node.label}")
                with suppress(*_UNKNOWN), self.tracer.reader.under(node.header):
                    self._note_rows(node, self._changes(node))
        return self.debts

    @property
    def _in_question(self) -> set[str]:
        debts = self.debts
        written = {one for one in debts.to_build if debts.project.nodes[one].keeps_history}
        return written | debts.doubts

    def _compare(self, node: Node) -> None:
        """A plain table that may be out of date."""
        debts, survey = self.debts, self.debts.survey
        leads_there = node.id in survey.changed | with_ancestors(debts.project, debts.failures)
        if node.id in debts.implicated | debts.unbuilt:
            return
        if node.id in survey.missing:
            differs = leads_there
        elif debts.launch.reads_a_sample or (node.materialized == "view" and not leads_there):
            differs = False
        else:
            self.progress(f"Comparing {node.label} with its SQL")
            differs = self._differs(node)
        if differs:
            self._note(drifted=node)

    def _differs(self, node: Node) -> bool:
        """What cannot be compared differs."""
        if node.kind == "seed":
            return is_outdated(self.debts, node, self.tracer.reader)
        with suppress(*_UNKNOWN):
            facts = TableFacts(self.tracer, node)
            is_reshaped = set(facts.defined.columns) != set(facts.table.columns)
            is_edited = node.id in self.debts.survey.changed
            return (is_reshaped and is_edited) or bool(_counts(facts, facts.defined, ()))
        return True

    def _weigh(self, node: Node) -> None:
        debts = self.debts
        if node.id in debts.survey.missing or debts.launch.reads_a_sample:
            return
        self.progress(f"Looking for the fault's rows in {node.label}")
        try:
            world = self._world(node)
            if world.edits:
                self.tracer.models.defined_by(node)  # As it is written, it would not see them.
        except _UNKNOWN:
            world = None
        try:
            if world and not self._is_simply_run(node):
                self._decide(node, world)
                return
        except _UNKNOWN as error:
            if isinstance(error, Untraceable):
                self._ask_about_the_whole(node, error)
        if self._is_simply_run(node):
            self._note(intact=node)
            self._foresee_run(node, world, None)
            return
        self._unforeseen.add(node.id)
        if node.id in debts.exposed | debts.traced:
            self._note(drifted=node)
        if node.language != "sql":
            self._ask_about_the_whole(node, Untraceable("it is not SQL"))

    def _is_simply_run(self, node: Node) -> bool:
        """It is owed a run, and nothing speaks against its rows."""
        debts = self.debts
        suspected = debts.to_repair | debts.doubts | debts.exposed
        is_unseen = node.language != "sql" and node.id not in debts.exposed | debts.uncertain
        is_owed = node.id in debts.unbuilt and not debts.launch.full_refresh
        return is_owed and (is_unseen or node.id not in suspected)

    def _decide(self, node: Node, world: World) -> None:
        debts, models = self.debts, self.tracer.models
        changing = (
            debts.project.nodes[one] for one in self._after if one not in debts.survey.intact
        )
        before = {one.id: models.table(one) for one in changing}
        before |= earlier_rows(self.tracer, node, debts.aftermath.copies)
        decision = Decision(debts, node, world, before, self.answers)
        assessment = decision.assessment
        self.has_doubts |= bool(decision.doubt)
        if question := decision.question:
            self._note(drifted=node)
            self._ask(question)
            return
        if decision.is_refresh_owed or decision.calls_for_a_refresh:
            self._note(drifted=node, reshaped=node)
            self._after[node.id] = decision.comparison.given_by(world).relation
            return
        patch, is_mended = decision.patch, assessment.is_mended
        if not (is_mended or patch) and assessment.holds_the_fault():
            self._note(drifted=node)
            self._unforeseen.add(node.id)
            return
        after, awaits = patch.result if patch else None, assessment.awaits_a_run
        was_changed = bool(patch) or node.id in debts.aftermath.copies
        is_due = node.id in debts.to_build or bool(patch)
        runs = awaits or (is_due and decision.needs_a_run(after, was_changed=was_changed))
        may_have_run = node.id in debts.uncertain | debts.aftermath.owed and restart_risk(node)
        if patch or awaits:
            self._note(drifted=node)
        elif not may_have_run:
            self._note(intact=node, **({} if runs else {"idle": node}))
        if patch:
            self._after[node.id] = patch.result
        if runs:
            self._foresee_run(node, world, after)
        if node.id in self._inexact or not runs:
            self._note_rows(node, patch.counts if patch else None)

    def _foresee_run(self, node: Node, world: World | None, held: Relation | None) -> None:
        with suppress(*_UNKNOWN):
            if world and node.kind != "snapshot":
                self._after[node.id] = after_run(
                    world, node, held or self.tracer.models.table(node)
                )
                return
        self._inexact.add(node.id)

    def _ask_about_the_whole(self, node: Node, error: Exception) -> None:
        if (
            node.id not in self.debts.exposed | self.debts.uncertain
            or node.id in self.debts.survey.reshaped
        ):
            return
        self.has_doubts = True
        if self.answers.about(node) is Answer.TAKE_ALL and not is_protected(node):
            self._note(reshaped=node)
        elif self.answers.about(node) is not Answer.KEEP:
            self._ask(about_the_whole(node, error))

    def _ask(self, question: Question) -> None:
        self._unforeseen.add(question.node)
        others = (one for one in self.debts.survey.questions if one.node != question.node)
        self._survey(questions=(*others, question))

    def _world(self, node: Node) -> World:
        debts, models = self.debts, self.tracer.models
        above = [debts.project.nodes[one] for one in debts.project.ancestors(node.id)]
        if any(one.id in self._unforeseen for one in above):
            raise Untraceable("what it reads is not known yet")
        plain = [one for one in above if one.id in debts.to_build and not one.keeps_history]
        world = World(self.tracer).rebuilding(plain)
        for one in (one for one in above if one.id in self._after):
            world = world.holding(models.table(one), self._after[one.id])
        return world

    def _changes(self, node: Node) -> RowCounts | None:
        if node.kind == "seed" or (node.keeps_history and node.id not in self._after):
            return None
        facts = TableFacts(self.tracer, node)
        after = self._after.get(node.id) or self._world(node).relation(
            self.tracer.models.defined_by(node)
        )
        return _counts(facts, after, facts.key())

    def _note_rows(self, node: Node, counts: RowCounts | None) -> None:
        if counts is not None:
            self._survey(rows={**self.debts.survey.rows, node.id: counts})

    def _note(self, **sets: Node) -> None:
        """Adds a node to each of these sets of the survey."""
        if "drifted" in sets and sets["drifted"].id in self.debts.implicated:
            del sets["drifted"]
        self._survey(
            **{name: getattr(self.debts.survey, name) | {n.id} for name, n in sets.items()}
        )

    def _survey(self, **found: object) -> None:
        self.debts = replace(self.debts, survey=replace(self.debts.survey, **found))


def about_the_whole(node: Node, error: Exception) -> Question:
    why = error if isinstance(error, Untraceable) else "the warehouse refused the query"
    return Question(node=node.id, saw=f"It cannot be compared with its SQL, since {why}.")


def earlier_rows(tracer: Tracer, node: Node, copies: Mapping[str, str]) -> dict[str, Relation]:
    """Of the tables above the node that a resume has changed. A copy may have been dropped."""
    found = {}
    for one in copies.keys() & tracer.project.ancestors(node.id):
        with suppress(Untraceable):
            table = TableFacts(tracer, tracer.project.nodes[one]).table
            found[one] = as_stored_in(tracer, table, tracer.models.verbatim(copies[one]))
    return found


def _counts(facts: TableFacts, after: Relation, key: Sequence[Expr]) -> RowCounts:
    steady = [
        name for name in facts.compared if name not in facts.volatile or facts.flow.sources(name)
    ]
    rows = Rows(as_stored_in(facts.tracer, facts.table, after))
    return Delta(facts.tracer, Rows(facts.table), rows, facts.values(steady), key).counts()
