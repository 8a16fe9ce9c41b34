"""Runs dbt for a resume, retries what is transient and safe, and keeps every node's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event

from dbt_rca.domain.incident import Incident
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.plan import Window
from dbt_rca.domain.run import NodeResult, Outcome, Status
from dbt_rca.recovery.commands import Commands
from dbt_rca.recovery.nodes import is_test, with_descendants
from dbt_rca.recovery.restart import may_retry

RunDbt = Callable[[Sequence[str]], tuple[Invocation, Sequence[Incident]]]


class Halted(Exception):
    """No further step can run. The message says why."""


@dataclass
class Builder:
    commands: Commands
    run_dbt: RunDbt
    waits: Sequence[float]
    """Seconds before each retry."""
    stop: Event
    say: Callable[[str], None]

    results: dict[str, NodeResult] = field(default_factory=dict)
    blocked: set[str] = field(default_factory=set)
    """What lies behind a failure."""
    last: Invocation | None = None

    def build(
        self,
        nodes: Sequence[str],
        tests: Sequence[str] = (),
        window: Window | None = None,
        *,
        full_refresh: bool = False,
    ) -> None:
        nodes, tests = ([one for one in some if one not in self.blocked] for some in (nodes, tests))
        if not (nodes or tests):
            return
        for node in nodes:  # It may have been repaired, but is not done until dbt says so.
            self.results.pop(node, None)
        for wait in (*self.waits, None):
            argv = self.commands.dbt(nodes, tests, window, full_refresh=full_refresh)
            attempt, incidents = self._attempt(argv)
            nodes, tests = self._unfinished(nodes), self._unfinished(tests)
            if wait is None or not (nodes or tests) or not self._may_retry(attempt, incidents):
                break
            self.say(f"The error is transient. Trying again in {wait:g} s.")
            self.stop.wait(wait)
        if attempt.run.status is Status.DID_NOT_RUN:
            raise Halted(f"dbt did not finish. {attempt.run.error or ''}".strip())
        for node in (*nodes, *tests):
            self.block_behind(node)

    def block_behind(self, node_id: str) -> None:
        """As in dbt, a test holds back only what descends from all of its parents."""
        project = self.commands.project
        if not is_test(project.nodes[node_id]):
            self.blocked |= with_descendants(project, [node_id])
        elif parents := project.parents(node_id):
            self.blocked |= set.intersection(*(set(project.descendants(one)) for one in parents))

    def check_lock(self) -> None:
        if self.stop.is_set():
            raise Halted("The resume stopped, because it lost its lock.")

    def _attempt(self, argv: Sequence[str]) -> tuple[Invocation, Sequence[Incident]]:
        self.check_lock()
        self.last, incidents = self.run_dbt(argv)
        self.results |= {result.node: result for result in self.last.run.results}
        self.check_lock()
        if self.last.signalled:
            raise Halted("The resume was stopped. Run it again to go on.")
        return self.last, incidents

    def _may_retry(self, attempt: Invocation, incidents: Sequence[Incident]) -> bool:
        errors = [incident for incident in incidents if incident.severity == "error"]
        is_transient = bool(errors) and all(incident.transient for incident in errors)
        return is_transient and may_retry(self.commands.project, attempt.run, errors)

    def _unfinished(self, nodes: Sequence[str]) -> list[str]:
        passed = (Outcome.OK, Outcome.WARNED)
        return [n for n in nodes if n not in self.results or self.results[n].outcome not in passed]
