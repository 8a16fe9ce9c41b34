"""Counts the rows that two tables differ in, and the rows in which each column does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from dbt_rca.comparing.checksums import BUCKETS, Checksums, bucket_of
from dbt_rca.comparing.tables import Pair
from dbt_rca.domain.diff import RowDiff
from dbt_rca.domain.reading import Record
from dbt_rca.sql.build import (
    Expr,
    all_of,
    any_of,
    choice,
    column,
    fails,
    greatest,
    least,
    one_of,
    select,
    total,
    when,
)
from dbt_rca.sql.relations import Relation
from dbt_rca.worlds.delta import GAINED, KEY, LOST, Delta

# The last digits of a floating-point sum depend on the order of its rows.
_FLOAT_NOISE = 1e-11
_COLUMNS_SAMPLED = 12


@dataclass(frozen=True)
class Sample:
    """Not masked yet."""

    key: Record
    before: object
    after: object


@dataclass(frozen=True)
class Counted:
    rows: RowDiff
    columns: Mapping[str, int] = field(default_factory=dict)
    samples: Mapping[str, Sequence[Sample]] = field(default_factory=dict)


def count_changes(
    pair: Pair, names: Sequence[str], key: Sequence[str], sums: Checksums, *, is_steady: bool
) -> Counted:
    """`is_steady` says that a key falls into the same bucket in every statement."""
    before, after = sums.before, sums.after
    if not sums.buckets:
        return Counted(RowDiff(before=before, after=after, added=0, removed=0, changed=0))
    if not (before and after):
        return Counted(RowDiff(before=before, after=after, added=after, removed=before, changed=0))
    match, compared = _matching(pair, names, key, sums)
    sides = pair.sides
    if key and is_steady and len(sums.buckets) < BUCKETS / 2:
        chosen = one_of(bucket_of(pair, key), map(exp.convert, sums.buckets))
        sides = sides[0].where(chosen), sides[1].where(chosen)
    carried: dict[str, Expr] = {f"key{at}": column(name) for at, name in enumerate(key)}
    matched = pair.hashable(match) or [exp.convert(0)]
    values = [*matched, *pair.hashable(compared)]
    followed = [column(name) for name in compared]
    delta = Delta(pair.tracer, *sides, values, matched, pair.digests, carried, followed)
    keys = pair.tracer.graph.define("rca_changes", delta.keys())
    is_whole = before == after and not key
    differs = [_differs(pair, name, at, compared, is_whole) for at, name in enumerate(compared)]
    records = pair.tracer.ask(_totals(keys, differs), 3 * _COLUMNS_SAMPLED).records
    added, removed, changed = (int(records[0][n] or 0) for n in ("added", "removed", "changed"))
    if not key:
        added, removed, changed = added + changed, removed + changed, 0
    rows = RowDiff(before=before, after=after, added=added, removed=removed, changed=changed)
    if not (key or is_whole):
        return Counted(rows)
    counts = {name: int(records[0][f"changed{at}"] or 0) for at, name in enumerate(compared)}
    samples = {name: _samples(records, at, key) for at, name in enumerate(compared)}
    return Counted(rows, {name: n for name, n in counts.items() if n}, samples)


def _matching(
    pair: Pair, names: Sequence[str], key: Sequence[str], sums: Checksums
) -> tuple[Sequence[str], list[str]]:
    """What rows are matched by, and what is compared in those that match.

    Without a key, the columns that stay as they are tell which of the others change.
    """
    match = key or [name for name in names if name not in sums.columns]
    if key and sums.columns:
        return key, list(sums.columns)
    if not key and (not sums.columns or sums.before != sums.after):
        match = [name for name in names if not pair.is_float(name)]
    return match, [name for name in names if name not in match]


def _differs(pair: Pair, name: str, at: int, compared: Sequence[str], is_whole: bool) -> Expr:
    """Of a key with several rows, only the greatest values are at hand."""
    old, new = column(f"old{at}"), column(f"new{at}")
    differs: Expr = exp.paren(exp.NullSafeNEQ(this=old.copy(), expression=new.copy()))
    if pair.is_float(name):
        sizes = [exp.Abs(this=value.copy()) for value in (old, new)]
        smaller = choice([(sizes[0] < sizes[1], sizes[0])], sizes[1])
        differs = all_of(differs, fails(exp.Abs(this=old - new) <= smaller * _FLOAT_NOISE))
    return any_of(differs, _is_several()) if is_whole or len(compared) == 1 else differs


def _is_several() -> Expr:
    return any_of(LOST > 1, GAINED > 1)


def _totals(keys: Relation, differs: Sequence[Expr]) -> exp.Select:
    """The counts, beside each key that one of them picks as a sample."""
    paired = choice([(LOST < GAINED, LOST)], GAINED)
    measures = {
        "added": total(GAINED - paired),
        "removed": total(LOST - paired),
        "changed": total(when(any_of(_is_several(), *differs), paired)),
    }
    picks: dict[str, Expr] = {}
    for at, condition in enumerate(differs):
        measures[f"changed{at}"] = total(when(condition, paired))
        if at < _COLUMNS_SAMPLED:
            chosen = when(all_of(condition, LOST.eq(1), GAINED.eq(1)), KEY)
            odd = when((KEY % 2).eq(1), chosen)
            ways = (least(chosen), greatest(chosen), least(odd))
            picks |= {f"pick{at}_{n}": pick for n, pick in enumerate(ways)}
    query = exp.select("*").from_(select(measures | picks, keys.name).subquery("totals"))
    if not picks:
        return query
    every = select(keys.every_column(), keys.name).subquery("picked")
    return query.join(every, on=one_of(KEY, map(column, picks)), join_type="left")


def _samples(records: Sequence[Record], at: int, key: Sequence[str]) -> list[Sample]:
    picked = {records[0].get(f"pick{at}_{n}") for n in range(3)} - {None}
    found = [
        Sample({name: r[f"key{n}"] for n, name in enumerate(key)}, r[f"old{at}"], r[f"new{at}"])
        for r in records
        if r.get(KEY.name) in picked
    ]
    return sorted(found, key=lambda sample: [(len(str(v)), str(v)) for v in sample.key.values()])
