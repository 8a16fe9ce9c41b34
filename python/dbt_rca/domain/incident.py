"""An incident: one fault, however many nodes it broke. Field names are the public JSON."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from msgspec import Struct

from dbt_rca.domain.causes import Category, Cause, Confidence

Value = str | int | float | bool | None
Row = Mapping[str, Value]
Finder = Literal["marquez", "datahub", "text_match"]


class Origin(Struct, frozen=True, kw_only=True):
    """Where the fault began, not where it showed."""

    node: str | None = None
    column: str | None = None
    file: str | None = None
    line: int | None = None
    sql: str | None = None
    """The join, predicate or expression at fault."""
    commit: str | None = None


class Trigger(Struct, frozen=True, kw_only=True):
    """A sound change, in data or in code, that brought the origin's fault to light."""

    summary: str
    node: str | None = None
    commit: str | None = None


class Alternative(Struct, frozen=True, kw_only=True):
    """Another story that fits the same evidence."""

    story: str
    settled_by: str
    """The one question or query whose answer decides between the two."""
    cause: Cause = Cause.UNKNOWN
    category: Category = Category.UNKNOWN
    origin: Origin = Origin()


class SourceRef(Struct, frozen=True, kw_only=True):
    """A file, batch or key that holds rows at fault."""

    node: str
    values: Row
    rows: int
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    by_key: bool = False
    """The values are the rows' own keys, since the node has no file or batch columns."""
    is_first_copy: bool = False
    """These rows came first, and a later batch repeats them."""


class Evidence(Struct, frozen=True, kw_only=True):
    claim: str
    sql: str | None = None
    result: tuple[Row, ...] = ()


class RuledOut(Struct, frozen=True, kw_only=True):
    hypothesis: str
    because: str


class Timeline(Struct, frozen=True, kw_only=True):
    began: datetime | None = None
    detected: datetime | None = None
    impacted: datetime | None = None


class Exposure(Struct, frozen=True, kw_only=True):
    node: str
    name: str
    owner: str | None = None
    url: str | None = None

    @property
    def label(self) -> str:
        return f"{self.name} ({self.owner})" if self.owner else self.name


class Dependent(Struct, frozen=True, kw_only=True):
    """Something outside dbt that reads an affected table, directly or not."""

    id: str
    """The lineage server's id for it, or the file's path."""
    name: str
    kind: str
    """Such as `dataset`, `job`, `dashboard` or `file`."""
    owner: str | None = None
    found_by: Finder
    via: str
    """The nearest affected node."""
    hops: int = 1
    """How far it is from that node. A job and what it writes are one hop."""


class Impact(Struct, frozen=True, kw_only=True):
    wrong: tuple[str, ...] = ()
    """Models and snapshots that hold or show bad data now."""
    stale: tuple[str, ...] = ()
    """Those that were not rebuilt, and so are only behind."""
    exposures: tuple[Exposure, ...] = ()
    owners: tuple[str, ...] = ()
    beyond_dbt: tuple[Dependent, ...] = ()


class PathStep(Struct, frozen=True, kw_only=True):
    """A node on the way from the origin to a symptom, and the bad rows counted there."""

    node: str
    rows: int | None = None


class MetricPoint(Struct, frozen=True, kw_only=True):
    period: str
    value: float
    low: float | None = None
    high: float | None = None


class Metric(Struct, frozen=True, kw_only=True):
    """The measure that went wrong, over time, with the band that was expected."""

    name: str
    points: tuple[MetricPoint, ...]


class Prevention(Struct, frozen=True, kw_only=True):
    """A generic test that would have caught the fault at its origin."""

    node: str
    test: str
    column: str | None = None
    arguments: Mapping[str, object] = {}


class Incident(Struct, frozen=True, kw_only=True):
    id: str
    """The same fault has the same id in every run."""
    statement: str
    """What is wrong, in counts and names. It holds no row values."""
    because: tuple[str, ...] = ()
    """The chain of whys, from the symptom to the origin. It may quote row values."""
    cause: Cause = Cause.UNKNOWN
    category: Category = Category.UNKNOWN
    confidence: Confidence = Confidence.UNKNOWN
    severity: Literal["error", "warning"] = "error"
    transient: bool = False
    """The fault may clear by itself. That does not make a rerun safe."""
    outcome_unknown: bool = False
    """The failed statement may have committed, so check the table before a rerun."""
    origin: Origin = Origin()
    other_sources: tuple[str, ...] = ()
    """The other source tables that the same load, or the same outage, hit."""
    trigger: Trigger | None = None
    alternatives: tuple[Alternative, ...] = ()
    source_refs: tuple[SourceRef, ...] = ()
    symptoms: tuple[str, ...] = ()
    bad_rows: int | None = None
    path: tuple[PathStep, ...] = ()
    samples: tuple[Row, ...] = ()
    """A few rows at fault, as the origin holds them, with `pii` columns masked."""
    metric: Metric | None = None
    evidence: tuple[Evidence, ...] = ()
    ruled_out: tuple[RuledOut, ...] = ()
    contributing: tuple[str, ...] = ()
    prevention: Prevention | None = None
    timeline: Timeline = Timeline()
    impact: Impact = Impact()
    next_step: str = ""
    runbook: str = ""
    """The cause's name, or the team's own `meta.rca.runbook`."""

    @property
    def began_in(self) -> tuple[str, ...]:
        return (self.origin.node, *self.other_sources) if self.origin.node else ()


def incident_id(*parts: str | None) -> str:
    """A short id from what identifies a fault, such as its cause, node and column."""
    return hashlib.sha256("\0".join(part or "" for part in parts).encode()).hexdigest()[:8]
