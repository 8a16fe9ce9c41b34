"""The answer of `why`: where a number moved, and whether a fault moved it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from dbt_rca.domain.incident import Evidence, Incident, Metric, Row, RuledOut


class Asked(Struct, frozen=True, kw_only=True):
    """The options of `why`, as they were typed."""

    metric: str
    where: str | None = None
    against: str | None = None
    since: str | None = None
    by: Sequence[str] = ()


class MetricVerdict(StrEnum):
    FAULT = "fault"
    REAL_CHANGE = "real_change"
    USUAL = "usual"
    UNKNOWN = "unknown"


class Segment(Struct, frozen=True, kw_only=True):
    """The rows that have these values. No row is in two segments."""

    values: Row
    value: float | None
    expected: float | None
    share: float
    """Of the whole change. It is above 1 where other rows moved the other way."""
    mix: float = 0
    """In a ratio, the part of `share` that is due to its weight. The rest is due to its rate."""
    upstream: Mapping[str, str] = {}
    """For each of its columns that the model lacks, the node that has it."""


class Why(Struct, frozen=True, kw_only=True):
    schema_version: Literal[1] = 1
    node: str
    metric: str
    value: float | None
    """None where the metric is null, as an average of no rows is."""
    expected: float
    verdict: MetricVerdict
    statement: str
    segments: tuple[Segment, ...] = ()
    """Best first."""
    incidents: tuple[Incident, ...] = ()
    without: float | None = None
    """The value without those incidents. None if they are in the baseline."""
    unexplained: float | None = None
    """The share of the change that is left without them."""
    ruled_out: tuple[RuledOut, ...] = ()
    history: Metric | None = None
    evidence: tuple[Evidence, ...] = ()
    notes: tuple[str, ...] = ()


def figure(number: float | None) -> str:
    if number is None:
        return "null"
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"
