"""Counts the rows that two tables differ in, and the rows in which each column does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from sqlglot import exp

from dbt_rca.comparing.checksums import BUCKETS, Checksums
from dbt_rca.comparing.tables import Pair
from dbt_rca.domain.diff import RowDiff
from dbt_rca.domain.reading import Record
from dbt_rca.sql.build import (
    Expr,
    all_of,
    any_of,
    choice,
    column,
    count,
    fails,
    greatest,
    least,
    not_null,
    numbered,
    one_of,
    select,
    total,
    when,
)
from dbt_rca.sql.relations import Relation
from dbt_rca.worlds.delta import GAINED, KEY, LOST, Delta

# The last digits of a floating-point sum depend on the order of its rows.
_FLOAT_NOISE = 1e-11
_COLUMNS_SAMPLED, _BUCKETS_SAMPLED, _MANY_ROWS = 12, 3, 100_000
_ALONE = column("rca_alone")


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
    unsteady: Sequence[str] | None = None
    """The columns without which both sides have the same rows, if there are such."""
    repeats_alike: bool = False
    """No key is repeated on one side unless it is as often on the other."""


def count_changes(pair: Pair, sums: Checksums, *, is_steady: bool) -> Counted:
    """`is_steady` says that a row falls into the same bucket in every statement."""
    key, (before, after), buckets = sums.key, sums.rows(), sums.buckets
    counts = partial(RowDiff, before=before, after=after)
    if not buckets:
        return Counted(counts(added=0, removed=0, changed=0), unsteady=(), repeats_alike=True)
    if not (before and after):
        return Counted(counts(added=after, removed=before, changed=0))
    sides, sizes = pair.sides, (before, after)
    if is_steady and len(buckets) < BUCKETS / 2:
        chosen = one_of(sums.bucket, map(exp.convert, buckets))
        sides, sizes = (sides[0].where(chosen), sides[1].where(chosen)), sums.rows(buckets)
    match, compared = _matching(pair, sums)
    matched = pair.hashable(match) or [exp.convert(0)]
    carried: dict[str, Expr] = {f"key{at}": column(name) for at, name in enumerate(key)}
    values, followed = pair.hashable(sums.names), [column(name) for name in compared]
    delta = Delta(pair.tracer, *sides, values, matched, pair.digests, carried, followed)
    is_whole = before == after and not key
    differs = [_differs(pair, name, at, compared, is_whole) for at, name in enumerate(compared)]

    def totals(keys: exp.Select, *, condensed: bool) -> Sequence[Record]:
        define = partial(pair.tracer.graph.define, "rca_changes")
        tallied, names = _tallied(define(keys), differs)
        if condensed:
            sampled = compared[:_COLUMNS_SAMPLED]
            wanted = _BUCKETS_SAMPLED if max(sizes) > _MANY_ROWS else BUCKETS
            tallied = _condensed(tallied, names, [sums.buckets_of(n)[:wanted] for n in sampled])
        query = _totals(define(tallied), names, len(compared))
        return pair.tracer.ask(query, 3 * _COLUMNS_SAMPLED).records

    # A join costs a third of netting the rows, but is right only where no key is repeated.
    records = totals(delta.joined(), condensed=True) if key and sums.has_rare_repeats else ()
    is_unique = bool(records) and _has_each_once(records[0], sizes)
    records = records if is_unique else totals(delta.keys(), condensed=False)
    found = {name: int(records[0][name] or 0) for name in ("added", "removed", "changed")}
    added, removed, changed = found.values()
    keeps_rows = not (added or removed or (key and records[0]["several"]))
    rows = (
        counts(**found)
        if key
        else counts(added=added + changed, removed=removed + changed, changed=0)
    )
    if not (key or is_whole):
        return Counted(rows)
    columns = {name: int(records[0][f"changed{at}"] or 0) for at, name in enumerate(compared)}
    return Counted(
        rows,
        {name: n for name, n in columns.items() if n},
        {name: _samples(records, at, key) for at, name in enumerate(compared)},
        unsteady=compared if keeps_rows else None,
        repeats_alike=is_unique,
    )


def _has_each_once(totals: Record, sizes: tuple[int, int]) -> bool:
    """A repeated key multiplies the rows that it is joined to, or is alone twice."""
    added, removed, paired = (int(totals[name] or 0) for name in ("added", "removed", "paired"))
    return (paired + removed, paired + added) == sizes and totals["alone"] == added + removed


def _matching(pair: Pair, sums: Checksums) -> tuple[Sequence[str], list[str]]:
    """What rows are matched by, and what is compared in those that match.

    Without a key, the columns that stay as they are tell which of the others change.
    """
    names, changing, (before, after) = sums.names, sums.columns, sums.rows()
    match = sums.key or [name for name in names if name not in changing]
    if sums.key and changing:
        return sums.key, changing
    if not sums.key and (not changing or before != after):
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


def _tallied(keys: Relation, differs: Sequence[Expr]) -> tuple[exp.Select, list[str]]:
    """Beside each key, what it adds to each count. Also the names of those counts."""
    flags = numbered(map(exp.paren, differs), "differs")
    paired = choice([(LOST < GAINED, LOST)], GAINED)
    counts = {
        "added": GAINED - paired,
        "removed": LOST - paired,
        "changed": choice([(any_of(_is_several(), *map(column, flags)), paired)], 0),
        "paired": paired,
        "several": choice([(_is_several(), 1)], 0),
    }
    counts |= numbered((choice([(column(flag), paired)], 0) for flag in flags), "changed")
    outputs = {**keys.every_column(), **counts, _ALONE.name: when(paired.eq(0), KEY)}
    return select(outputs, select(keys.every_column() | flags, keys.name)), list(counts)


def _condensed(
    tallied: exp.Select, counts: Sequence[str], buckets: Sequence[Sequence[int]]
) -> exp.Select:
    """Sums up all keys but those to be sampled: for each column, those of some `buckets`."""
    bucket = exp.paren(exp.BitwiseAnd(this=KEY.copy(), expression=exp.convert(BUCKETS - 1)))
    is_kept = (
        all_of(column(f"changed{at}") > 0, one_of(bucket, map(exp.convert, own)))
        for at, own in enumerate(buckets)
        if own
    )
    others = [
        name for name in tallied.named_selects if name not in (*counts, KEY.name, _ALONE.name)
    ]
    marked = {n: column(n) for n in tallied.named_selects} | {KEY.name: when(any_of(*is_kept), KEY)}
    outputs: dict[str, Expr] = {KEY.name: KEY, _ALONE.name: _ALONE}
    outputs |= {name: total(column(name)) for name in counts}
    outputs |= {name: greatest(when(not_null(KEY), column(name))) for name in others}
    return select(outputs, select(marked, tallied)).group_by(KEY, _ALONE)


def _totals(tallied: Relation, counts: Sequence[str], columns: int) -> exp.Select:
    """The counts, beside each key that one of them picks as a sample."""
    measures = {name: total(column(name)) for name in counts} | {"alone": count(_ALONE)}
    picks: dict[str, Expr] = {}
    for at in range(min(columns, _COLUMNS_SAMPLED)):
        chosen = when(all_of(column(f"changed{at}") > 0, LOST.eq(1), GAINED.eq(1)), KEY)
        ways = (least(chosen), greatest(chosen), least(when((KEY % 2).eq(1), chosen)))
        picks |= {f"pick{at}_{n}": pick for n, pick in enumerate(ways)}
    query = exp.select("*").from_(select(measures | picks, tallied.name).subquery("totals"))
    if not picks:
        return query
    values = {n: value for n, value in tallied.every_column().items() if n not in counts}
    picked = select(values, tallied.name).subquery("picked")
    return query.join(picked, on=one_of(KEY, map(column, picks)), join_type="left")


def _samples(records: Sequence[Record], at: int, key: Sequence[str]) -> list[Sample]:
    picked = {records[0].get(f"pick{at}_{n}") for n in range(3)} - {None}
    found = [
        Sample({name: r[f"key{n}"] for n, name in enumerate(key)}, r[f"old{at}"], r[f"new{at}"])
        for r in records
        if r.get(KEY.name) in picked
    ]
    return sorted(found, key=lambda sample: [(len(str(v)), str(v)) for v in sample.key.values()])
