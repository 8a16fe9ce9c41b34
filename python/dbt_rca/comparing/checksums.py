"""One pass over each side that sorts nothing. It says whether they differ, and where."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.comparing.tables import SIDE, Pair
from dbt_rca.sql.build import Expr, column, count, select, total, union_all
from dbt_rca.sql.rows import Rows

BUCKETS = 1024
_BUCKET = column("rca_bucket")


@dataclass(frozen=True)
class Checksums:
    before: int
    after: int
    buckets: Sequence[int]
    """Those whose rows differ."""
    columns: Sequence[str]
    """Those whose values differ, key by key if there is a key."""
    sums: Mapping[str, tuple[float, float]]


def bucket_of(pair: Pair, key: Sequence[str]) -> Expr:
    return _modulo(pair.digests.identity(pair.hashable(key)), BUCKETS) if key else exp.convert(0)


def checksums_of(pair: Pair, names: Sequence[str], key: Sequence[str] = ()) -> Checksums:
    def checksum(columns: Sequence[str]) -> Expr:
        return total(_modulo(pair.digests.identity(pair.hashable(columns)), 2**32))

    others = [name for name in names if name not in key]
    numbers = [name for name in others if pair.is_number(name)]
    measures = {"n": count(), "whole": checksum(names)}
    measures |= {f"c{at}": checksum([*key, name]) for at, name in enumerate(others)}
    measures |= {f"s{at}": total(exp.cast(column(n), "double")) for at, n in enumerate(numbers)}

    def summed(rows: Rows) -> exp.Select:
        marked = rows.select({**rows.relation.every_column(), _BUCKET.name: bucket_of(pair, key)})
        groups = {SIDE.name: SIDE, _BUCKET.name: _BUCKET}
        return select(groups | measures, marked).group_by(*groups.values())

    both = exp.select("*").from_(union_all(*map(summed, pair.sides)).subquery("q"))
    records = pair.tracer.ask(both, 2 * BUCKETS).records
    old, new = ({r[_BUCKET.name]: r for r in records if r[SIDE.name] == n} for n in (-1, 1))

    def differing(measure: str) -> list[int]:
        buckets = sorted(old.keys() | new.keys())
        return [b for b in buckets if old.get(b, {}).get(measure) != new.get(b, {}).get(measure)]

    def totals(measure: str) -> tuple[float, float]:
        first, second = (sum(r[measure] or 0 for r in side.values()) for side in (old, new))
        return float(first), float(second)

    before, after = totals("n")
    return Checksums(
        before=int(before),
        after=int(after),
        buckets=sorted({*differing("whole"), *differing("n")}),
        columns=[name for at, name in enumerate(others) if differing(f"c{at}")],
        sums={name: totals(f"s{at}") for at, name in enumerate(numbers)},
    )


def _modulo(value: Expr, divisor: int) -> Expr:
    return exp.Mod(this=value, expression=exp.convert(divisor))
