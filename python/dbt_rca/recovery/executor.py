"""Runs a plan's steps. What lies behind a step that fails is left alone, and the rest goes on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.plan import Action, Question, Repair, Step
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.reading import ConnectionLost, ReadError
from dbt_rca.domain.run import NodeResult, Outcome
from dbt_rca.domain.wording import listed
from dbt_rca.recovery.builder import Builder, Halted
from dbt_rca.recovery.repairer import Asked, Repairer, Unrepairable
from dbt_rca.warehouse.connection import EngineError

_BY_DBT = (Action.BUILD, Action.TEST)


@dataclass
class Executor:
    builder: Builder
    repairer: Repairer

    repairs: list[Repair] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Other than failed nodes, which a diagnosis describes better."""
    questions: list[Question] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    halted: bool = False
    is_cut_off: bool = False
    """dbt could not run, or the warehouse could not be opened."""
    _settled: set[str] = field(default_factory=set)
    """Repaired, and in no need of a run."""

    @property
    def _project(self) -> Project:
        return self.repairer.debts.project

    def run(self, steps: Sequence[Step]) -> None:
        try:
            for number, step in enumerate(steps, start=1):
                self.builder.check_lock()
                if not self.builder.blocked.issuperset([*step.nodes, *step.tests]):
                    what = f"{step.action} {self._names(step.nodes)}"
                    self.builder.say(f"Step {number} of {len(steps)}: {what}")
                    self._run_step(step)
        except Halted as halt:
            self.halted = self.is_cut_off = True
            self.problems.append(str(halt))
        finally:
            with suppress(EngineError, ReadError, RcaError):  # `undo` then refuses.
                self.repairer.take_checksums(*(self.repairer.changed.keys() - self._settled))
            self.repairer.writer.release()

    def _run_step(self, step: Step) -> None:
        if step.action in _BY_DBT:
            nodes = [node for node in step.nodes if node not in (*step.tests, *self._settled)]
            self.builder.build(nodes, step.tests, step.window)
            return
        node, writer = self._project.nodes[step.nodes[0]], self.repairer.writer
        try:
            writer.await_writes_to(node.relation or "")
            if step.action is Action.CLEAR:
                self.repairer.clear(node)
            elif step.action is Action.REFRESH:
                self.repairs.append(self.repairer.prepare_refresh(node))
                self.builder.build([node.id], (), step.window, full_refresh=True)
            else:
                self._repair(node)
        except Asked as asked:
            self.questions.append(self.builder.commands.with_choices(asked.question))
            self.problems.append(f"{node.label} was left as it is, and needs your answer.")
            self.builder.block_behind(node.id)
        except (Unrepairable, EngineError, ReadError, RcaError) as error:
            why = error if isinstance(error, Unrepairable) else f"was not put right: {error}"
            self.problems.append(f"{node.label} {why}")
            self.is_cut_off |= isinstance(error, RcaError | ConnectionLost)
            self.builder.block_behind(node.id)

    def _repair(self, node: Node) -> None:
        done = self.repairer.repair(node)
        self.repairs.append(done.repair)
        result = NodeResult(node=node.id, status="repaired", outcome=Outcome.OK)
        self.builder.results[node.id] = result
        if done.needs_a_run:
            return
        self._settled.add(node.id)
        if node.id in self.repairer.debts.unbuilt:
            self.warnings.append(
                f"dbt did not run {node.label} or its hooks: a run would append rows that it"
                " already holds."
            )

    def _names(self, nodes: Sequence[str]) -> str:
        return listed(map(self._project.label, nodes), 3)
