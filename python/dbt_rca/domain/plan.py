"""The steps that put a warehouse right after a failure, and what came of running them."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from dbt_rca.domain.locks import DEFAULT_JOB, Lock


class Action(StrEnum):
    CLEAR = "clear"
    """Drop the temporary tables that a failed run left."""
    BUILD = "build"
    REPAIR = "repair"
    """Compare a table that keeps history with its SQL, and change the rows that are wrong."""
    REFRESH = "refresh"
    """Copy a table that keeps history, then rebuild it whole."""
    TEST = "test"


class Window(Struct, frozen=True, kw_only=True, order=True):
    """A run of microbatches. The end is not included."""

    start: datetime
    end: datetime


class Step(Struct, frozen=True, kw_only=True):
    action: Action
    nodes: tuple[str, ...]
    command: str
    reason: str
    tests: tuple[str, ...] = ()
    """The tests that a build step runs along with its nodes."""
    window: Window | None = None


class Repair(Struct, frozen=True, kw_only=True):
    """What a resume did to one table that keeps history."""

    node: str
    method: Literal["none", "rows", "microbatches", "full_refresh"]
    summary: str
    removed: int = 0
    added: int = 0
    kept: int = 0
    """Rows that were left alone because their source no longer holds them."""
    copy: str | None = None
    restore: str | None = None
    """SQL that puts the table back as it was."""


class Resumed(Struct, frozen=True, kw_only=True):
    status: Literal["passed", "failed"]
    built: tuple[str, ...] = ()
    repairs: tuple[Repair, ...] = ()
    verified: tuple[str, ...] = ()
    """The tests that ran after the last change to what they check, and passed."""
    problems: tuple[str, ...] = ()
    """What is still wrong, a sentence each."""


class Plan(Struct, frozen=True, kw_only=True):
    schema_version: Literal[1] = 1
    job: str = DEFAULT_JOB
    target: str | None = None
    target_arguments: tuple[str, ...] = ()
    """What sends a dbt-rca command to the failure's target."""
    lock: Lock | None = None
    steps: tuple[Step, ...] = ()
    fix_first: tuple[str, ...] = ()
    """Faults that no rerun cures, a sentence each."""
    safe_from_top: bool = True
    """Whether running the failed command again would also put everything right."""
    why: str = ""
    """The sentence that explains `safe_from_top`."""
    warnings: tuple[str, ...] = ()
    total_nodes: int = 0
    """The project's models, seeds and snapshots."""
    resumed: Resumed | None = None
    """Set once `resume` has run the steps."""

    def nodes(self, *actions: Action) -> tuple[str, ...]:
        """The nodes of the steps with these actions, each once."""
        chosen = (node for step in self.steps if step.action in actions for node in step.nodes)
        return tuple(dict.fromkeys(chosen))

    @property
    def rebuilt(self) -> tuple[str, ...]:
        repaired = self.repaired
        return tuple(n for n in self.nodes(Action.BUILD, Action.REFRESH) if n not in repaired)

    @property
    def repaired(self) -> tuple[str, ...]:
        return self.nodes(Action.REPAIR)
