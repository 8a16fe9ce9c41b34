"""Source rows that are kept from dbt, and where the warehouse notes that.

The macro `dbt_rca.filtered_source` finds a ledger by the same names.
"""

import hashlib
import re
from datetime import datetime
from typing import Literal

from msgspec import Struct

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Node, Project

FILTER_MACRO = "macro.dbt_rca.filtered_source"
SOURCE_MACRO = (
    "{% macro source(source_name, table_name) %}"
    "{{ return(dbt_rca.filtered_source(source_name, table_name)) }}"
    "{% endmacro %}"
)
VIEW_SCHEMA = re.compile(r"_rca_([0-9a-f]{8})\b")
"""Finds the key of a source in the name of its view's schema."""

_LONGEST_STEM = 48  # Postgres cuts a name at 63 characters.


class Hold(Struct, frozen=True, kw_only=True):
    id: str
    source: str
    incident: str | None = None
    rows: int
    where: str
    """Which rows, for a person to read. Private values are masked."""
    reason: str
    owner: str
    since: datetime


class Filter(Struct, frozen=True, kw_only=True):
    """SQL conditions over the source's columns."""

    dropped: str | None = None
    deduplicated: str | None = None
    """Of equal rows that meet it, one passes. No condition can tell them apart."""


class Rule(Struct, frozen=True, kw_only=True):
    token: str
    """Unlike an id, it is never used again."""
    hold: Hold
    filter: Filter
    symptoms: tuple[str, ...] = ()
    released_at: datetime | None = None
    """A released rule is kept for a while, since the repair needs to know what it held."""


class Ledger(Struct, frozen=True, kw_only=True):
    """The holds of one source table on one target."""

    version: Literal[1] = 1
    relation: str
    identifier: str
    rules: tuple[Rule, ...] = ()

    @classmethod
    def empty(cls, source: Node) -> "Ledger":
        return cls(relation=str(source.relation), identifier=source.identifier or source.name)

    @property
    def active(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.released_at is None)


class Shift(Struct, frozen=True, kw_only=True):
    """A hold or a release that the tables below its source do not show yet."""

    source: str
    before: tuple[str, ...]
    """The tokens of the rules that applied until then."""
    is_release: bool = False
    pending: frozenset[str] = frozenset()
    """What was built from the source, and has not been replaced since."""


class Effect(Struct, frozen=True, kw_only=True):
    """What a replay says of a hold or a release."""

    rows: int
    """That dbt would no longer see, or would see again."""
    source_rows: int
    sound_rows: int | None = None
    """Those of `rows` that no incident blames. None if no incident blames any."""
    corrections: int = 0
    """Those of `rows` that have other values than the row of their key that stays."""
    ends_failure: bool | None = None
    """None if nothing has failed, or it could not be replayed."""
    passing: tuple[str, ...] = ()
    """What failed, and would pass."""
    failing: tuple[str, ...] = ()
    """What failed, and still would."""
    breaking: tuple[str, ...] = ()
    """What passes, and would fail."""
    unknown: tuple[str, ...] = ()


class Quarantine(Struct, frozen=True, kw_only=True):
    """What `quarantine` and `release` print."""

    schema_version: Literal[1] = 1
    action: Literal["list", "hold", "release"]
    is_done: bool = True
    holds: tuple[Hold, ...] = ()
    effect: Effect | None = None
    notes: tuple[str, ...] = ()
    resume_command: str | None = None


def key_of(relation: str | None) -> str:
    name = str(relation).replace('"', "").lower()
    return hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()[:8]


def schema_beside(target_schema: str, suffix: str) -> str:
    """Not the target's own, whose grants are for other readers than the source's."""
    return f"{target_schema.lower()[:_LONGEST_STEM]}_rca_{suffix}"


def sources_at(project: Project, relation: str) -> list[Node]:
    """A project may declare one table twice."""
    sources = (node for node in project.nodes.values() if node.kind == "source")
    return [node for node in sources if key_of(node.relation) == key_of(relation)]


def can_hold(adapter: str | None) -> bool:
    """Holds have been run there. The package's `_can_hold` names the same adapters."""
    return adapter in (None, "duckdb", "postgres", "trino", "spark")


def require_support(adapter: str | None) -> None:
    if not can_hold(adapter):
        raise RcaError("Rows can be held only on DuckDB, Postgres, Trino and Spark.")


def obeys_holds(project: Project) -> bool:
    own = project.macros.get(f"macro.{project.name}.source")
    return can_hold(project.adapter) and own is not None and "dbt_rca.filtered_source" in own.code
