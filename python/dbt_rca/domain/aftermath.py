"""What a job's failed runs have left to put right. It is kept until a resume succeeds."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from dbt_rca.domain.footprints import Footprint
from dbt_rca.domain.holds import Shift
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.run import NodeResult

FAVOR_STATE = "--favor-state"


class Launch(Struct, frozen=True, kw_only=True):
    """How the failed run was started."""

    command: str = "build"
    selection: tuple[str, ...] = ()
    """The arguments that chose its nodes."""
    options: tuple[str, ...] = ()
    """The arguments that every step repeats."""
    location: Mapping[str, Any] = {}
    """Its profile, profiles_dir, target and vars, named as in run_results.json."""
    names_target: bool = False
    full_refresh: bool = False
    event_time_start: datetime | None = None
    event_time_end: datetime | None = None
    started_at: datetime
    invocation_id: str | None = None
    is_known: bool = True
    """False when dbt recorded no arguments."""

    @property
    def builds(self) -> bool:
        return self.command in ("build", "run", "seed", "snapshot")

    @property
    def runs_tests(self) -> bool:
        return self.command in ("build", "test")

    @property
    def favors_state(self) -> bool:
        """dbt then reads whatever a command does not select from another target."""
        return FAVOR_STATE in self.options

    @property
    def reads_a_sample(self) -> bool:
        """Its tables are not meant to hold all that their SQL gives."""
        return any(option.startswith(("--empty", "--sample")) for option in self.options)


class ChangedTable(Struct, frozen=True, kw_only=True):
    node: str
    relation: str
    copy: str
    """How to read its rows as they were."""
    checksum: str | None = None
    """Of the table as the resume left it. None if the resume was killed before it was taken."""
    is_being_undone: bool = False


class LastResume(Struct, frozen=True, kw_only=True):
    """The latest that changed a table which keeps history."""

    tables: tuple[ChangedTable, ...]
    launch: Launch
    earlier: "Aftermath | None" = None
    """The record that it started from, kept until the job next runs."""


class Aftermath(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    target: str = ""
    as_of: datetime
    """Runs that started before this are accounted for."""
    launch: Launch | None = None
    """None when nothing is owed."""
    problems: tuple[NodeResult, ...] = ()
    """The latest result of each node that has not passed since."""
    done: frozenset[str] = frozenset()
    """The nodes that succeeded in the latest failed run, or after it."""
    scope: frozenset[str] = frozenset()
    """Every node that the failed runs reached."""
    unfinished: bool = False
    """The latest failed run did not get to the end of its selection."""
    killed: bool = False
    """It was stopped while it may have been writing."""
    incidents: tuple[Incident, ...] = ()
    first_seen: Mapping[str, datetime] = {}
    """For each incident, the start of the first of the runs in a row that failed for it."""
    diagnosed_late: bool = False
    """The cause may have been mended before the diagnosis, which would then mislead."""
    uncertain: frozenset[str] = frozenset()
    """Tables that keep history, and whose last write may or may not have committed."""
    suspects: frozenset[str] = frozenset()
    """Tables that may still hold rows of a fault that later runs got past."""
    owed: frozenset[str] = frozenset()
    """What a resume set out to rebuild or repair, without finishing."""
    spared: frozenset[str] = frozenset()
    """Tables in which the last resume kept history, for a resume that allows its loss."""
    fingerprints: Mapping[str, str] = {}
    """The code of each node when it failed, to tell what was mended since."""
    footprints: tuple[Footprint, ...] = ()
    shifts: tuple[Shift, ...] = ()
    copies: Mapping[str, str] = {}
    """For each table that a resume has changed since the failure, its rows before that."""
    last_resume: LastResume | None = None

    @property
    def open_symptoms(self) -> set[str]:
        return {one.node for one in self.problems if one.needs_attention}

    @property
    def has_failed(self) -> bool:
        left = self.problems or self.unfinished or self.owed or self.suspects or self.shifts
        return bool(self.launch and left)
