"""What a change to the code does to the data. Field names are the JSON of `dbt-rca diff`."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from dbt_rca.domain.causes import Cause, Confidence
from dbt_rca.domain.incident import Exposure, Origin, Row, Trigger, Value

TestStatus = Literal["pass", "warn", "fail", "error", "skipped"]
FAILING = ("fail", "error")


class ModelStatus(StrEnum):
    SAME = "same"
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    UNKNOWN = "unknown"


class RowDiff(Struct, frozen=True, kw_only=True):
    """Null for what was not counted."""

    before: int | None = None
    after: int | None = None
    added: int | None = None
    removed: int | None = None
    changed: int | None = None


class ValueChange(Struct, frozen=True, kw_only=True):
    key: Row = {}
    before: Value
    after: Value


class ColumnDiff(Struct, frozen=True, kw_only=True):
    name: str
    changed: int
    """The rows in which its value differs. For a column that is added or dropped, all rows."""
    change: Literal["values", "added", "dropped", "retyped"] = "values"
    type_before: str | None = None
    type_after: str | None = None
    sum_change: float | None = None
    """As a share of its sum before."""
    samples: tuple[ValueChange, ...] = ()


class ModelDiff(Struct, frozen=True, kw_only=True):
    """A model, seed or snapshot that the change reaches."""

    node: str
    status: ModelStatus
    rows: RowDiff = RowDiff()
    columns: tuple[ColumnDiff, ...] = ()
    key: tuple[str, ...] = ()
    """What rows were matched by. Without one, a row that changes is removed and added."""
    volatile: tuple[str, ...] = ()
    """Columns that come out differently each time, and were not compared."""
    reason: str | None = None
    """Why it is unknown, or what its rows stand for."""
    error: str | None = None
    """Set if it would not run."""
    needs_repair: bool | None = None
    """For a built incremental model: whether its next run would leave rows of the old code."""
    exposures: tuple[Exposure, ...] = ()


class Explanation(Struct, frozen=True, kw_only=True):
    """As in an incident."""

    statement: str
    cause: Cause = Cause.UNKNOWN
    confidence: Confidence = Confidence.UNKNOWN
    origin: Origin = Origin()
    trigger: Trigger | None = None
    because: tuple[str, ...] = ()


class TestDiff(Struct, frozen=True, kw_only=True):
    node: str
    before: TestStatus | None
    """Null on the side that lacks the test."""
    after: TestStatus | None
    failures: int | None = None
    causes: tuple[Explanation, ...] = ()

    @property
    def starts_to_fail(self) -> bool:
        return self.after in FAILING and self.before not in FAILING


class MendedIncident(Struct, frozen=True, kw_only=True):
    id: str
    statement: str


class Diff(Struct, frozen=True, kw_only=True):
    schema_version: Literal[1] = 1
    base: str = ""
    """A commit, or the folder of a manifest."""
    models: tuple[ModelDiff, ...] = ()
    """Parents come before their children."""
    tests: tuple[TestDiff, ...] = ()
    """Those whose status would differ."""
    unknown_tests: tuple[str, ...] = ()
    """Those that the change reaches, and that could not be replayed."""
    mends: tuple[str, ...] = ()
    """The ids of open incidents whose failures would all end."""
    mended: tuple[MendedIncident, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        breaks = any(model.error for model in self.models)
        return int(breaks or any(test.starts_to_fail for test in self.tests))
