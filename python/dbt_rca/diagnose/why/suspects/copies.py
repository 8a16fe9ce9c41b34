"""Rows that a source holds twice, under the same ids or under new ones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.attribution.columns import LABELS, of_type, types_of
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.candidates.redelivery import arrived_twice
from dbt_rca.diagnose.why.suspects.suspect import Feed, Search, Suspect
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import (
    Expr,
    all_of,
    as_text,
    column,
    column_names,
    conjuncts,
    count,
    count_distinct,
    count_if,
    greatest,
    numbered,
    one_of,
    over,
    select,
    total,
)
from dbt_rca.sql.rows import Rows, repeated
from dbt_rca.sql.variants import without
from dbt_rca.trace.refs import batch_column, bookkeeping, known_key, loading_of
from dbt_rca.trace.tracer import Tracer, groups_of
from dbt_rca.worlds.values import Digests

ID = re.compile(r"(^|_)(id|uuid|guid|key|ref|no|number|token)$", re.IGNORECASE)
_SAMPLED = 20_000
# Beyond this share of repeats in the earlier rows, alike rows are alike events.
_RARE = 0.03
_FEWEST_ROWS = 10


def resent_rows(search: Search) -> Iterator[Suspect]:
    for feed in search.feeds:
        if found := _Copies(search.tracer, feed).suspect():
            yield found


class _Copies:
    def __init__(self, tracer: Tracer, feed: Feed) -> None:
        self._tracer, self._feed, self._table = tracer, feed, feed.table
        self._loads = {*bookkeeping(tracer, feed.table), batch_column(tracer, feed.table)}
        self._content = [name for name in feed.table.columns if name not in self._loads]
        # A copy has the times of its original, and another load.
        parts = conjuncts(feed.now.condition)
        own = (part for part in parts if self._loads.isdisjoint(column_names(part)))
        self._pool = Rows(feed.table, all_of(*own))

    def suspect(self) -> Suspect | None:
        key = known_key(self._tracer, self._table)
        if key and (found := self._by(key)):
            return found
        ids = (*key, *self._unique())
        content = tuple(name for name in self._content if name not in ids)
        plain = tuple(name for name in content if not ID.search(name)) or content
        # Rows that repeat at all do so in these columns.
        if not (plain and self._surplus(self._pool, plain)[1]):
            return None
        return self._by(content) or self._by(plain) or self._twin_batch(plain)

    def _unique(self) -> list[str]:
        """No copy has the same value in these, so they can only be new ids."""
        labels = of_type(types_of(self._tracer, self._table), LABELS)
        if not (names := [name for name in labels if name in self._content]):
            return []
        sample = self._pool.select({name: column(name) for name in names}).limit(_SAMPLED)
        sizes = numbered(count_distinct(column(name)) for name in names)
        answer = self._tracer.ask(select({"n": count(), **sizes}, sample))
        return [name for name, at in zip(names, sizes, strict=True) if answer[at] == answer["n"]]

    def _values(self, names: Sequence[str]) -> list[Expr]:
        return Digests.of(self._tracer).values(self._table, names)

    def _surplus(self, rows: Rows, names: Sequence[str]) -> tuple[int, int]:
        """How many rows there are, and how many of them repeat another."""
        groups = groups_of(rows, self._values(names), {"n": count()})
        answer = self._tracer.ask(select({"n": total(column("n")), "keys": count()}, groups))
        return int(answer["n"] or 0), int(answer["n"] or 0) - answer["keys"]

    def _by(self, names: Sequence[str]) -> Suspect | None:
        tracer, key = self._tracer, list(map(column, names))
        rows, surplus = self._surplus(self._pool, names)
        if not surplus:
            return None
        earlier, usual = self._surplus(self._feed.before, names)
        # Chance makes more rows alike where there are more rows.
        crowding = max(rows * self._feed.compared.periods / (earlier or 1), 1)
        by_chance = usual / (earlier or 1) * rows * crowding
        if not earlier or usual > earlier * _RARE or surplus <= 3 * by_chance + 2 * bool(usual):
            return None
        copies = repeated(tracer.graph, self._pool, key)
        is_lookup = self._feed.is_joined and _is_asked_for(self._feed, names)
        found = arrived_twice(tracer, copies, key, Trail(), is_lookup)
        renewed = [name for name in self._content if name not in names]
        if not renewed or names == known_key(tracer, self._table):
            return Suspect(found)
        label = self._table.label
        why = (
            f"{label} holds {counted(surplus, 'row')} a second time under new values of"
            f" {listed(renewed)}{from_batches(tracer, copies)}"
        )
        advice = f"Remove the copies from {label}, and ask its sender why they came with new ids."
        return Suspect(replace(found, trail=replace(found.trail, because=(why,)), next_step=advice))

    def _twin_batch(self, names: Sequence[str]) -> Suspect | None:
        """Where rows are often alike, only a whole batch that equals another is a copy."""
        tracer, table = self._tracer, self._table
        loading = loading_of(tracer, table)
        if not ((name := batch_column(tracer, table)) and names):
            return None
        batch = as_text(column(name))
        measures = {
            "n": count(),
            "checksum": total(Digests.of(tracer).checksum(self._values(names))),
            "is_new": count_if(self._feed.now.condition),
            "loaded": greatest(loading.time or batch),
        }
        each = self._pool.select({"batch": batch, **measures}).group_by(batch)
        twins = select(
            {name: column(name) for name in ("batch", "n", "is_new")}
            | {"first": _first_of_its_twins()},
            each,
            column("n") >= _FEWEST_ROWS,
        )
        is_copy = all_of(column("batch").neq(column("first")), column("is_new") > 0)
        answer = tracer.ask(
            select({name: column(name) for name in ("batch", "first", "n")}, twins, is_copy)
        )
        if not answer.records:
            return None
        again = one_of(batch, [exp.convert(record["batch"]) for record in answer.records])
        rows = self._pool.where(again)
        why = f"{table.label} has the rows of an earlier batch again{from_batches(tracer, rows)}"
        shown = answer.evidence(f"Batches of {table.label} that equal an earlier one", ())
        found = Candidate(
            cause=Cause.REDELIVERED_BATCH,
            category=Category.DATA,
            origin=tracer.origin(table),
            trail=Trail().showing(shown).saying(why),
            rows=rows,
            cure={table: without(tracer.graph, rows)},
            cure_claim="without that batch",
            next_step=f"Remove the batch that came again from {table.label}.",
        )
        return Suspect(found)


def _first_of_its_twins() -> Expr:
    alike, order = (column("n"), column("checksum")), (column("loaded"), column("batch"))
    return over(exp.FirstValue(this=column("batch")), alike, order)


def _is_asked_for(feed: Feed, key: Sequence[str]) -> bool:
    """A join looks rows up by this key."""
    return set(key) <= {found.name for found in feed.now.condition.find_all(exp.Column)}
