"""What a command that runs or explains dbt returns."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from dbt_rca.domain.holds import Hold
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.run import Status


class RunSummary(Struct, frozen=True, kw_only=True):
    command: str | None = None
    invocation_id: str | None = None
    dbt_version: str | None = None
    project: str | None = None
    adapter: str | None = None
    target: str | None = None
    job: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    counts: Mapping[str, int] = {}
    error: str | None = None


class Report(Struct, frozen=True, kw_only=True):
    schema_version: Literal[1] = 1
    status: Status
    run: RunSummary = RunSummary()
    incidents: tuple[Incident, ...] = ()
    held: tuple[Hold, ...] = ()
    """The source rows that are in quarantine."""
    notes: tuple[str, ...] = ()
    """What the reader should know about the diagnosis itself, such as a spent budget."""

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))
