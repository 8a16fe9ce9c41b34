"""Notes the rows at fault in an input, so that they can be found again once they are mended."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace
from sqlglot import exp

from dbt_rca.domain.footprints import Suspects
from dbt_rca.recovery.repairs.cells import MOST_CELLS, listing
from dbt_rca.sql.build import (
    Expr,
    all_of,
    any_of,
    choice,
    column,
    count,
    count_distinct,
    count_if,
    fails,
    greatest,
    holds,
    select,
    total,
    when,
)
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import bookkeeping, known_key, loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.trace.values import as_utc
from dbt_rca.worlds.faults import BadRows
from dbt_rca.worlds.values import Digests
from dbt_rca.worlds.world import World

_MOST_BATCHES = 1000


@dataclass
class Roles:
    """Conditions that pick the suspects out of their table."""

    tracer: Tracer
    digests: Digests
    table: Relation
    suspects: Suspects

    @cached_property
    def blamed(self) -> Expr:
        suspects, time = self.suspects, loading_of(self.tracer, self.table).time
        if suspects.loaded_by and time:
            last = exp.convert(f"{suspects.loaded_by:%Y-%m-%d %H:%M:%S.%f}")
            return holds(exp.cast(time, "timestamp") > exp.cast(last, "timestamp(6)"))
        if suspects.is_whole_batches:
            return self.in_batches
        known = listing(self.identity(suspects.key), suspects.rows)
        if suspects.is_inverted:
            return exp.not_(known)
        if not suspects.lookalikes:
            return known
        return all_of(
            known, exp.not_(listing(self.identity(self.table.columns), suspects.lookalikes))
        )

    @cached_property
    def sibling(self) -> Expr:
        suspects = self.suspects
        return any_of(self.in_batches, listing(self.identity(suspects.key), suspects.siblings))

    @property
    def in_batches(self) -> Expr:
        return listing(self.identity(self.suspects.batch), self.suspects.batches)

    @property
    def values(self) -> Expr:
        return self.identity([*self.suspects.key, *self.suspects.columns])

    def identity(self, names: Sequence[str]) -> Expr:
        return self.digests.identity(self.digests.values(self.table, names))

    def tally_in(self, world: World) -> dict[str, int]:
        role, rows = column("rca_role"), world.relation(self.table)
        marked = {
            **self.table.every_column(),
            role.name: choice([(self.blamed, 1), (self.sibling, 2)], 0),
        }
        whole = self.digests.checksum(self.digests.values(self.table, self.table.columns))
        measures = {
            "keys": count_distinct(when(role.eq(1), self.identity(self.suspects.key))),
            "blamed": count_if(role.eq(1)),
            "in_batches": count_if(self.in_batches),
            "siblings": count_if(role.eq(2)),
            "unchanged": count_if(
                all_of(role.eq(2), listing(self.values, self.suspects.sibling_values))
            ),
            "others": count_if(role.eq(0)),
            "checksum": total(when(role > 0, whole)),
        }
        answer = self.tracer.ask(select(measures, select(marked, rows.name)))
        return {name: int(answer[name] or 0) for name in measures}


def roles_in(tracer: Tracer, digests: Digests, noted: Iterable[Suspects]) -> list[Roles]:
    """Of those whose table and columns are still there."""
    found = []
    for one in noted:
        with suppress(Untraceable, KeyError):
            table = tracer.models.table(tracer.project.nodes[one.node])
            if {*one.key, *one.batch, *one.columns} <= set(table.columns):
                found.append(Roles(tracer, digests, table, one))
    return found


def note_bad_rows(tracer: Tracer, digests: Digests, bad: BadRows) -> Suspects | None:
    """None if they are too many to list, and have no batch to go by."""
    rows, table = bad.rows, bad.rows.relation
    loading = loading_of(tracer, table)
    bare = Suspects(
        node=table.node or "",
        key=bad.copies_of or _lasting_key(tracer, bad),
        columns=bad.columns,
        batch=loading.batch,
        are_copies=bool(bad.copies_of),
    )
    roles = Roles(tracer, digests, table, bare)
    batches = _their_batches(tracer, bad)
    ids = _ids(tracer, batches, roles.identity(loading.batch), _MOST_BATCHES) if batches else None
    found = replace(bare, batches=ids or ())
    if (blamed := _ids(tracer, rows, roles.identity(bare.key))) is None:
        return replace(found, is_whole_batches=True) if ids else None
    key = digests.values(table, bare.key)
    alike = Rows(table, keyed(key, rows.keys(tracer.graph, key))).where(fails(rows.condition))
    if (lookalikes := _ids(tracer, alike, roles.identity(table.columns))) is None:
        return None
    others = batches.where(fails(rows.condition)) if batches and ids else None
    siblings = _ids(tracer, others, roles.identity(bare.key)) if others else None
    values = _ids(tracer, others, roles.values) if others and siblings and bad.columns else None
    return replace(
        found,
        rows=blamed,
        lookalikes=lookalikes,
        siblings=siblings or (),
        sibling_values=values or (),
    )


def note_present_rows(tracer: Tracer, digests: Digests, table: Relation) -> Suspects | None:
    """For an input that lacks rows: which it has, by key or else by load."""
    loading = loading_of(tracer, table)
    bare = Suspects(node=table.node or "", key=(), is_inverted=True)
    identity = Roles(tracer, digests, table, bare).identity
    for key in filter(None, (_lasting_key(tracer, BadRows(Rows(table))), loading.batch)):
        if (present := _ids(tracer, Rows(table), identity(key))) is not None:
            return replace(bare, key=key, rows=present)
    if loading.time is None:
        return None
    last = tracer.ask(Rows(table).select({"t": greatest(exp.cast(loading.time, "timestamp"))}))
    return replace(bare, loaded_by=as_utc(last["t"]))


def _lasting_key(tracer: Tracer, bad: BadRows) -> tuple[str, ...]:
    table = bad.rows.relation
    if (key := known_key(tracer, table)) and set(key).isdisjoint(bad.columns):
        return key
    passing = {*bad.columns, *bookkeeping(tracer, table)}
    return tuple(name for name in table.columns if name not in passing)


def _their_batches(tracer: Tracer, bad: BadRows) -> Rows | None:
    """All rows of their files, unless that is most of the table. Of copies, the later file."""
    rows, table = bad.rows, bad.rows.relation
    loading = loading_of(tracer, table)
    if not loading.batch or (bad.copies_of and loading.time is None):
        return None
    if bad.copies_of and loading.time:
        newest = exp.Subquery(this=rows.select({"t": greatest(loading.time)}))
        rows = rows.where(loading.time.eq(newest))
    batch = list(map(column, loading.batch))
    whole = Rows(table, keyed(batch, rows.keys(tracer.graph, batch)))
    sizes = tracer.ask(Rows(table).select({"theirs": count_if(whole.condition), "n": count()}))
    return whole if sizes["theirs"] * 2 <= sizes["n"] else None


def _ids(tracer: Tracer, rows: Rows, value: Expr, most: int = MOST_CELLS) -> tuple[int, ...] | None:
    records = tracer.ask(rows.select({"id": value}).distinct().limit(most + 1), most + 1).records
    return tuple(sorted(int(record["id"]) for record in records)) if len(records) <= most else None
