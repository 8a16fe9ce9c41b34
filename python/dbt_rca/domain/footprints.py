"""Where a fault reached in the tables that keep history, as seen before it was mended.

It holds salted digests and counts, never a row's values. It goes when its failure is settled.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from msgspec import Struct

Size = Literal["row", "day", "bucket"]


class Suspects(Struct, frozen=True, kw_only=True):
    """The rows at fault in one input, and the others of their batch."""

    node: str
    key: tuple[str, ...]
    """The columns by which a row is recognised after its mend."""
    columns: tuple[str, ...] = ()
    """Those that are wrong. With none, any may be."""
    rows: tuple[int, ...] = ()
    lookalikes: tuple[int, ...] = ()
    """Sound rows that share such a key, each by all of its columns."""
    batch: tuple[str, ...] = ()
    batches: tuple[int, ...] = ()
    siblings: tuple[int, ...] = ()
    sibling_values: tuple[int, ...] = ()
    """Each of those with its values in the wrong columns."""
    is_whole_batches: bool = False
    """The rows at fault were too many to list."""
    are_copies: bool = False
    is_inverted: bool = False
    """The input lacked rows, and `rows` or `loaded_by` say which it had."""
    loaded_by: datetime | None = None
    tally: Mapping[str, int] = {}


class TableFootprint(Struct, frozen=True, kw_only=True):
    key: tuple[str, ...]
    """SQL over the table's columns."""
    size: Size = "row"
    """What one cell stands for."""
    day: str | None = None
    columns: tuple[str, ...] = ()
    inputs: Mapping[str, int] = {}
    """The size or the checksum of each table that it is made from."""
    cells: bytes = b""
    """For each cell, its measures and the digests of the rows that the faulty input gave."""
    runs: tuple[int, ...] = ()
    """In a table to which every run adds all of its source, the failed run's stamp."""
    newest: int | None = None
    """The digest of the latest clock that it held."""
    starts_earlier: bool = False
    held_wrongly: tuple[int, ...] = ()
    left_out: tuple[int, ...] = ()
    made_by_code: tuple[int, ...] = ()
    """The cells that faulty code wrote. Their inputs may be gone by the time that it is mended."""
    made_size: Size = "row"
    wrong_columns: tuple[str, ...] = ()
    is_complete: bool = True
    """Every fault above the table is accounted for."""
    is_proven: bool = True
    follows_code: bool = False
    """A fault above it is in the code."""


class Footprint(Struct, frozen=True, kw_only=True):
    """Of one failed run."""

    version: Literal[1] = 1
    salt: int
    suspects: tuple[Suspects, ...] = ()
    tables: Mapping[str, TableFootprint] = {}
    sql: bytes = b""
    """The full-refresh SQL of those tables and their ancestors, as it was."""

    def covers(self, earlier: "Footprint") -> bool:
        """It is of the same code and the same rows, seen again."""

        def has(one: Suspects) -> bool:
            alike = (s for s in self.suspects if (s.node, s.key) == (one.node, one.key))
            is_listed = not (one.is_inverted or one.is_whole_batches)
            return any(s == one or (is_listed and {*one.rows} <= {*s.rows}) for s in alike)

        def repeats(node: str, one: TableFootprint) -> bool:
            own = self.tables.get(node)
            named = {*own.held_wrongly, *own.left_out} if own else set()
            return bool(
                own and own.runs == one.runs and {*one.held_wrongly, *one.left_out} <= named
            )

        tables = all(repeats(node, one) for node, one in earlier.tables.items())
        return tables and self.sql == earlier.sql and all(map(has, earlier.suspects))
