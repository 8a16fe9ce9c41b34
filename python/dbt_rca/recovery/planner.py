"""Orders the debts of a failure into steps. A pure function of its arguments."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dbt_rca.domain.plan import Action, Plan, RowCounts, Step, Window
from dbt_rca.recovery import reasons
from dbt_rca.recovery.commands import Commands
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.nodes import (
    buildable,
    in_order,
    is_protected,
    restart_risk,
    with_ancestors,
)
from dbt_rca.recovery.windows import lifetime, pending_window


def make_plan(debts: Debts, commands: Commands, start: str | None = None) -> Plan:
    """With `start`, the plan leaves out that node's ancestors and the steps before its own."""
    if start and start not in debts.to_build:
        asked = replace(debts.survey, drifted=debts.survey.drifted | {start})
        debts, start = replace(debts, survey=asked), None
    steps = list(_Steps(debts, commands, debts.to_build, debts.tests))
    left_out = _before(debts, steps, start) if start else set()
    if left_out:
        nodes = debts.to_build - left_out
        tests = {test for test in debts.tests if nodes.intersection(debts.project.parents(test))}
        steps = list(_Steps(debts, commands, nodes, tests))
    obstacle = reasons.against_rerun(debts)
    return Plan(
        job=commands.job,
        steps=tuple(steps),
        fix_first=reasons.fix_first(debts),
        questions=tuple(
            commands.with_choices(one) for one in debts.survey.questions if one.node not in left_out
        ),
        safe_from_top=obstacle is None,
        why=f"Do not just run the failed command again. {obstacle}"
        if obstacle
        else reasons.for_rerun(debts, bool(steps)),
        warnings=(*reasons.warnings(debts, left_out), *reasons.unfavored(debts, steps)),
        total_nodes=len(buildable(debts.project, debts.project.nodes)),
    )


def _before(debts: Debts, steps: Sequence[Step], start: str) -> set[str]:
    working = [step for step in steps if step.action is not Action.CLEAR]
    first = next(index for index, step in enumerate(working) if start in step.nodes)
    earlier = {node for step in working[:first] for node in step.nodes}
    return debts.to_build & earlier.union(debts.project.ancestors(start))


class _Steps:
    """Gathers nodes into as few dbt runs as the repairs between them allow.

    Whatever no repair waits for is built last.
    """

    def __init__(self, debts: Debts, commands: Commands, nodes: set[str], tests: set[str]) -> None:
        self._debts, self._commands, self._project = debts, commands, debts.project
        self._pending, self._tests = set(nodes), set(tests)
        self._alone = {node for node in nodes if self._action(node)}
        self._order = in_order(self._project)

    def __iter__(self) -> Iterator[Step]:
        for node in self._sorted(self._pending & self._debts.survey.leftovers):
            yield self._by_harness(Action.CLEAR, node)
        while self._alone:
            ready = self._alone.difference(self._project.descendants(*self._alone))
            upstream = set(self._project.ancestors(*ready))
            yield from self._build(self._pending & upstream, upstream)
            for node in self._sorted(ready):
                yield from self._on_its_own(node)
            self._alone -= ready
        if not (self._pending or self._tests or self._debts.to_build):
            self._pending = self._hook_carrier()
        yield from self._build(set(self._pending), set(self._project.nodes))

    def _action(self, node_id: str) -> Action | None:
        """How a node that cannot share a dbt run is put right."""
        node, debts = self._project.nodes[node_id], self._debts
        if node.materialized == "incremental" and node_id not in debts.survey.missing:
            if debts.launch.full_refresh and not is_protected(node):
                return Action.REFRESH
            if node_id in debts.survey.reshaped:
                return Action.REFRESH
        if node_id in debts.to_repair:
            return Action.REPAIR
        return Action.BUILD if node.is_microbatch else None

    def _on_its_own(self, node_id: str) -> Iterator[Step]:
        node, debts, action = self._project.nodes[node_id], self._debts, self._action(node_id)
        # Only dbt loads new rows, runs hooks and takes snapshots. It is spared what needs none.
        if action is not Action.REPAIR or node.is_microbatch:
            self._pending.remove(node_id)
        window = lifetime(node, debts.launch) if node.is_microbatch else None
        if action is Action.REFRESH:
            yield self._by_dbt(action, [node_id], [], window)
            return
        if action is Action.REPAIR:
            yield replace(self._by_harness(action, node_id), window=window)
        if node.is_microbatch and (action is Action.BUILD or node_id in debts.unbuilt):
            result = next((one for one in debts.aftermath.problems if one.node == node_id), None)
            window = pending_window(node, debts.launch, result, node_id in debts.survey.missing)
            yield self._by_dbt(Action.BUILD, [node_id], [], window)

    def _build(self, nodes: set[str], guarded: set[str]) -> Iterator[Step]:
        """With each test of `guarded` nodes whose inputs are all right by then."""
        self._pending -= nodes
        waiting = set(self._project.descendants(*self._pending))
        tests = {
            test
            for test in self._tests - waiting
            if not self._pending or guarded.intersection(self._project.parents(test))
        }
        self._tests -= tests
        if nodes:
            yield self._by_dbt(Action.BUILD, self._sorted(nodes), sorted(tests))
        elif tests:
            yield self._by_dbt(Action.TEST, [], sorted(tests))

    def _hook_carrier(self) -> set[str]:
        """dbt runs no hook without a node, so a failed hook is rerun with one that is harmless."""
        if not any(self._project.nodes[one].kind == "operation" for one in self._debts.failures):
            return set()
        ran = [self._project.nodes[one] for one in self._sorted(set(self._debts.aftermath.done))]
        self._tests = set([node.id for node in ran if node.kind == "test"][:1])
        safe = buildable(self._project, (node.id for node in ran if not restart_risk(node)))
        leaves = safe - with_ancestors(self._project, self._project.ancestors(*safe))
        return set() if self._tests else set(sorted(leaves)[:1])

    def _by_dbt(
        self, action: Action, nodes: list[str], tests: list[str], window: Window | None = None
    ) -> Step:
        argv = self._commands.dbt(nodes, tests, window, full_refresh=action is Action.REFRESH)
        return Step(
            action=action,
            nodes=tuple(nodes or tests),
            tests=tuple(tests),
            window=window,
            rows=self._rows(
                [n for n in nodes if action is Action.REFRESH or n not in self._debts.to_repair]
            ),
            command=shlex.join(["dbt", *argv]),
            reason=reasons.for_step(self._debts, action, nodes or tests, window),
        )

    def _by_harness(self, action: Action, node: str) -> Step:
        reason = reasons.for_step(self._debts, action, [node], None)
        command = self._commands.resume_from(node)
        rows = self._rows([node] if action is Action.REPAIR else [])
        return Step(action=action, nodes=(node,), command=command, reason=reason, rows=rows)

    def _rows(self, nodes: list[str]) -> dict[str, RowCounts]:
        counted = self._debts.survey.rows
        return {node: counted[node] for node in nodes if node in counted}

    def _sorted(self, nodes: set[str]) -> list[str]:
        return [node for node in self._order if node in nodes]
