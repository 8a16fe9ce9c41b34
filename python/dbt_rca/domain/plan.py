"""The steps that put a warehouse right after a failure, and what came of running them."""

from collections.abc import Mapping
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
    """Change the rows that the fault made in a table that keeps history."""
    REFRESH = "refresh"
    """Copy a table that keeps history, then rebuild it whole."""
    TEST = "test"


class Window(Struct, frozen=True, kw_only=True, order=True):
    """A run of microbatches. The end is not included."""

    start: datetime
    end: datetime


class RowCounts(Struct, frozen=True, kw_only=True):
    added: int = 0
    changed: int = 0
    removed: int = 0

    @property
    def total(self) -> int:
        return self.added + self.changed + self.removed

    def __bool__(self) -> bool:
        return bool(self.total)

    def __str__(self) -> str:
        counts = {"added": self.added, "changed": self.changed, "removed": self.removed}
        return ", ".join(f"{n:,} {done}" for done, n in counts.items() if n) or "no change"


class Choice(Struct, frozen=True, kw_only=True):
    command: str
    effect: str


class Question(Struct, frozen=True, kw_only=True):
    """Rows of a table that may be the fault's or history. Until it is answered, none is changed."""

    node: str
    saw: str
    rows: RowCounts = RowCounts()
    """What today's values would do to the rows in doubt."""
    query: str | None = None
    """It selects them, unless they are many or their key is private."""
    choices: tuple[Choice, ...] = ()
    """The narrowest comes first."""


class Step(Struct, frozen=True, kw_only=True):
    action: Action
    nodes: tuple[str, ...]
    command: str
    reason: str
    tests: tuple[str, ...] = ()
    """The tests that a build step runs along with its nodes."""
    window: Window | None = None
    rows: Mapping[str, RowCounts] = {}
    """What the step does to each of its tables, where that could be counted."""


class Repair(Struct, frozen=True, kw_only=True):
    """What a resume did to one table that keeps history."""

    node: str
    method: Literal["none", "rows", "microbatches", "full_refresh"]
    summary: str
    removed: int = 0
    added: int = 0
    changed: int = 0
    kept: int = 0
    """Rows that differ from today's SQL for other reasons than the fault, and were left alone."""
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
    questions: tuple[Question, ...] = ()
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


class Undone(Struct, frozen=True, kw_only=True):
    """What `undo` puts back."""

    schema_version: Literal[1] = 1
    job: str = DEFAULT_JOB
    rows: Mapping[str, RowCounts] = {}
    """For each table. A row whose values change back counts as removed and added."""
    is_done: bool = False
    outdated: tuple[str, ...] = ()
    """The tables below them, which stay as the resume built them."""
