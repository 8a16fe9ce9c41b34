"""One pass over each side that sorts nothing. It says whether they differ, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.comparing.tables import SIDE, Pair
from dbt_rca.domain.reading import Record
from dbt_rca.sql.build import Expr, as_double, column, count, greatest, select, total, union_all
from dbt_rca.sql.rows import Rows

BUCKETS = 1024
_BUCKET = column("rca_bucket")


@dataclass(frozen=True)
class Checksums:
    names: Sequence[str]
    key: Sequence[str]
    bucket: Expr
    """Which bucket a row falls into: by its key, or else by all its exact values."""
    sides: tuple[dict[int, Record], dict[int, Record]]
    """The measures of each bucket, before and after."""

    @property
    def buckets(self) -> list[int]:
        """Those whose rows differ."""
        return self._differing("n", "whole")

    def buckets_of(self, name: str) -> list[int]:
        """Those in which a column differs."""
        return self._differing(f"c{self.names.index(name)}")

    @property
    def columns(self) -> list[str]:
        """Those whose values differ, key by key if there is a key."""
        return [name for name in self.names if name not in self.key and self._differs("c", name)]

    @property
    def has_rare_repeats(self) -> bool:
        """The buckets' sizes vary by as much as the squares of each key's copies add up to."""
        for side, rows in zip(self.sides, self.rows(), strict=True):
            if sum(r["n"] ** 2 for r in side.values()) - rows**2 / BUCKETS > 2 * rows:
                return False
        return True

    def rows(self, buckets: Sequence[int] = range(BUCKETS)) -> tuple[int, int]:
        old, new = (sum(int(side[b]["n"]) for b in buckets if b in side) for side in self.sides)
        return old, new

    def sums(self, name: str) -> tuple[float, float]:
        """Zeros, unless it holds numbers."""
        old, new = self._totals("s", name)
        return old, new

    def has_as_many_nulls(self, name: str) -> bool:
        return not self._differs("nulls", name)

    def _differing(self, *measures: str) -> list[int]:
        old, new = ({b: [r[m] for m in measures] for b, r in side.items()} for side in self.sides)
        return sorted(b for b in old.keys() | new.keys() if old.get(b) != new.get(b))

    def _differs(self, measure: str, name: str) -> bool:
        old, new = self._totals(measure, name)
        return old != new

    def _totals(self, measure: str, name: str) -> list[float]:
        field = f"{measure}{self.names.index(name)}"
        return [sum(r.get(field) or 0 for r in side.values()) for side in self.sides]


def checksums_of(pair: Pair, names: Sequence[str], key: Sequence[str] = ()) -> Checksums:
    def low_bits(columns: Sequence[str], limit: int) -> Expr:
        hashed = pair.digests.identity(pair.hashable(columns))
        return exp.paren(exp.BitwiseAnd(this=hashed, expression=exp.convert(limit - 1)))

    placing = key or [name for name in names if not pair.is_float(name)]
    bucket = low_bits(placing, BUCKETS) if placing else exp.convert(0)
    measures = {"n": count(), "whole": total(low_bits(names, 2**32))}
    for at, name in enumerate(names):
        measures[f"nulls{at}"] = count() - count(column(name))
        if name not in key:
            measures[f"c{at}"] = total(low_bits([*key, name], 2**32))
        if name not in key and pair.is_number(name):
            measures[f"s{at}"] = total(as_double(column(name)))

    def summed(rows: Rows) -> exp.Select:
        small = exp.cast(bucket, "smallint")  # An engine can then group without a hash table.
        marked = rows.select({**rows.relation.every_column(), _BUCKET.name: small})
        return select(
            {SIDE.name: greatest(SIDE), _BUCKET.name: _BUCKET} | measures, marked
        ).group_by(_BUCKET)

    both = exp.select("*").from_(union_all(*map(summed, pair.sides)).subquery("q"))
    records = pair.tracer.ask(both, 2 * BUCKETS).records
    old, new = ({r[_BUCKET.name]: r for r in records if r[SIDE.name] == n} for n in (-1, 1))
    return Checksums(names, key, bucket, (old, new))
