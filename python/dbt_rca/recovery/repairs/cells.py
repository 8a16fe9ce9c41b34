"""A table's rows as digests, in cells: by key while they are few, and by day when they are many."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from dbt_rca.domain.footprints import Size
from dbt_rca.recovery.repairs.facts import TableFacts
from dbt_rca.sql.build import Expr, column, count, least, numbered, one_of, select, total
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.rows import Rows
from dbt_rca.worlds.values import Digests

MOST_CELLS = 10_000
_MOST_DIGESTS = 400_000
_BUCKETS = 4096
CLOCK, VERSION, START = "rca_clock", "rca_version", "rca_start"
_CELL = "rca_cell"

Row = dict[str, Any]


@dataclass
class Cell:
    rows: list[tuple[Row, int]] = field(default_factory=list)
    """Each with its number of copies. A day is one row, whose digests are sums."""

    def __len__(self) -> int:
        return sum(copies for _, copies in self.rows)

    def on(self, names: Iterable[str]) -> Counter[tuple[int, ...]]:
        ordered, found = sorted(names), Counter[tuple[int, ...]]()
        for row, copies in self.rows:
            found[tuple(row[name] for name in ordered)] += copies
        return found

    @property
    def clock(self) -> Any:
        return min((r[CLOCK] for r, _ in self.rows if r.get(CLOCK) is not None), default=None)


@dataclass(frozen=True)
class Cells:
    facts: TableFacts
    digests: Digests
    key: Sequence[Expr]
    size: Size = "row"
    day: str | None = None

    @property
    def row_id(self) -> Expr:
        return self.digests.identity(self.key)

    @property
    def id(self) -> Expr:
        if self.day:
            return self.digests.identity([exp.cast(column(self.day), "date")])
        return self.row_id % _BUCKETS if self.size == "bucket" else self.row_id

    def among(self, ids: Collection[int]) -> Expr:
        return listing(self.id, ids)

    def holding(self, query: Callable[["Cells"], exp.Select]) -> tuple["Cells", set[int]]:
        """The finest cells in which a query for one column of cell ids has few enough."""
        most = min(MOST_CELLS, _MOST_DIGESTS // len(self.facts.compared))
        for cells, limit in ((self, most), (self.coarser(), MOST_CELLS)):
            found = self.facts.tracer.ask(query(cells).distinct().limit(limit + 1), limit + 1)
            if len(found.records) <= limit:
                return cells, {int(next(iter(record.values()))) for record in found.records}
        raise Untraceable(f"its rows in question span more than {MOST_CELLS:,} days")

    def fetch(self, rows: Rows, *, versions: bool = False) -> dict[int, Cell]:
        """`versions` is for a snapshot's own table."""
        facts, names = self.facts, self.facts.compared
        values = numbered(facts.values(names), "rca_v")
        extra: dict[str, Expr] = {CLOCK: column(facts.clock)} if facts.clock else {}
        if versions and self.size == "row":
            extra |= {START: column(facts.meta["dbt_valid_from"]), VERSION: self.version_id}
        marked = rows.select({_CELL: self.id, "rca_key": self.row_id, **values, **extra})
        # Bound to its key, a value cannot pass for another row's in a sum.
        hashes = {at: self.digests.checksum([column("rca_key"), column(at)]) for at in values}
        kept = {name: column(name) for name in (_CELL, *extra)}
        hashed = select(kept | hashes, marked)
        if self.size == "row":
            grouped = kept | {at: column(at) for at in values}
            query = select(grouped | {"rca_copies": count()}, hashed).group_by(*grouped.values())
        else:
            sums = {at: total(column(at)) for at in values} | {n: least(column(n)) for n in extra}
            outputs = {_CELL: column(_CELL), **sums, "rca_copies": exp.convert(1)}
            query = select(outputs, hashed).group_by(column(_CELL))
        limit = 10 * MOST_CELLS
        records = facts.tracer.ask(query, limit + 1).records
        if len(records) > limit:
            raise Untraceable("too many of its rows share the keys in question")
        found: dict[int, Cell] = {}
        for record in records:
            row = {name: int(record[at]) for name, at in zip(names, values, strict=True)}
            row |= {name: record[name] for name in extra}
            cell = found.setdefault(int(record[_CELL]), Cell())
            cell.rows.append((row, int(record["rca_copies"])))
        return found

    @property
    def version_id(self) -> Expr:
        facts = self.facts
        start = column(facts.meta["dbt_valid_from"])
        return self.digests.identity([*self.key, start, *facts.values(facts.compared)])

    def coarser(self) -> "Cells":
        facts = self.facts
        names = (name for name in (facts.clock, *facts.compared) if name)
        day = next((n for n in names if facts.is_time(n) and n not in facts.looked_up), None)
        return replace(self, size="day" if day else "bucket", day=day)


def listing(value: Expr, ids: Collection[int]) -> Expr:
    return one_of(value, map(exp.Literal.number, sorted(ids))) if ids else exp.false()
