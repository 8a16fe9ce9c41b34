"""What a diagnosis hands to a repair: the rows behind an incident, while they can be read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.world import Edits


@dataclass(frozen=True)
class BadRows:
    rows: Rows
    """In a source, a seed or a table that is out of date."""
    columns: tuple[str, ...] = ()
    """Those that are wrong."""
    copies_of: tuple[str, ...] = ()
    """The key, if the rows are wrong only in being there several times."""


@dataclass(frozen=True, eq=False)
class Fault:
    origin: str | None
    shown_in: str
    """The test or model that failed."""
    bad: tuple[BadRows, ...] = ()
    lacks_rows: bool = False
    """The origin is short of rows, so those that it gets from now on are the mend."""
    is_proven: bool = False
    is_in_code: bool = False
    cure: Edits = field(default_factory=dict)
    drops_rows: bool = False
    """The code leaves rows out, and computes none wrongly."""
    misheld: tuple[Rows, ...] = ()
    """Where the origin's own table is wrong: rows that it holds, and rows that its SQL gives."""
    columns: tuple[str, ...] = ()
    """The columns that are wrong in those, if that is known."""
    is_located: bool = True
    """Otherwise the cause is unknown or already mended, and these are only what it left."""


@dataclass(frozen=True)
class Traces:
    tracer: Tracer
    faults: Sequence[Fault]
