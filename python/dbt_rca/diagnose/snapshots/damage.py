"""Versions that contradict each other, though the snapshot's input is sound today."""

from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.snapshots.versions import Snapshot
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Prevention
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import (
    Expr,
    all_of,
    any_of,
    column,
    count,
    count_distinct,
    count_if,
    greatest,
    is_null,
    least,
    not_null,
    row_key,
    select,
    when,
)
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.rows import Rows

_WORDS = {
    "several_current": "more than one current version",
    "overlapping": "versions that overlap",
    "inverted": "a version that ends before it starts",
    "frozen": "a version with no start, which no run will ever close",
}


def damaged_history(snapshot: Snapshot, keys: Expr, trail: Trail) -> list[Candidate]:
    tracer, node, versions = snapshot.tracer, snapshot.node, _versions(snapshot, keys)
    start, end, next_start = column("valid_from"), column("valid_to"), column("next_start")
    faults = {
        "several_current": all_of(is_null(end), column("current_versions") > 1),
        "overlapping": any_of(next_start < end, all_of(is_null(end), not_null(column("next_end")))),
        "inverted": end < start,
        "frozen": is_null(start),
    }
    is_damaged = any_of(*faults.values())
    measures = {name: count_distinct(when(fault, column("k"))) for name, fault in faults.items()}
    answer = tracer.ask(select(measures, versions))
    kinds = [
        f"{counted(answer[n], 'key')} with {words}" for n, words in _WORDS.items() if answer[n]
    ]
    if not kinds:
        return []
    damaged = keyed(
        snapshot.key, tracer.graph.keys(select({"k": column("k")}, versions, is_damaged))
    )
    trail = trail.showing(answer.evidence(f"Keys in {node.label} whose versions contradict"))
    trail = trail.saying(f"{node.label} itself has {listed(kinds)}")
    found = Candidate(
        cause=Cause.SNAPSHOT_DAMAGED,
        category=Category.DATA,
        origin=tracer.origin(snapshot.table),
        trail=trail.saying(
            "its input is sound today, so the damage is from an earlier run or edit"
        ),
        cure={snapshot.table: snapshot.started_over(damaged)},
        cure_claim="with the history of those keys started over",
        prevention=Prevention(node=node.id, test="dbt_rca.snapshot_history"),
        next_step=f"Rerunning will not mend {node.label}. Repair its history with dbt-rca resume.",
    )
    return [(answer["several_current"] > 1 and _written_twice(snapshot, found, trail)) or found]


def _versions(snapshot: Snapshot, keys: Expr) -> exp.Select:
    """Each version, with what follows it for the same key."""
    start, end = snapshot.valid_from, snapshot.valid_to
    order = [exp.Ordered(this=value.copy(), nulls_first=False) for value in (start, end)]

    def per_key(call: Expr, *, ordered: bool = True) -> Expr:
        return exp.Window(
            this=call,
            partition_by=[part.copy() for part in snapshot.key],
            order=exp.Order(expressions=[each.copy() for each in order]) if ordered else None,
            over="OVER",
        )

    return Rows(snapshot.table, keys).select(
        {
            "k": row_key(snapshot.key),
            "valid_from": start,
            "valid_to": end,
            "next_start": per_key(exp.Lead(this=start.copy())),
            "next_end": per_key(exp.Lead(this=end.copy())),
            "current_versions": per_key(count_if(is_null(end)), ordered=False),
        }
    )


def _written_twice(snapshot: Snapshot, found: Candidate, trail: Trail) -> Candidate | None:
    """Two runs at once double all that one of them adds, where other damage hits a few keys."""
    tracer, since = snapshot.tracer, column("valid_from")
    same = [*snapshot.key, *map(column, snapshot.content)]
    each = snapshot.current.select({"valid_from": least(snapshot.valid_from), "copies": count()})
    each = each.group_by(*same)
    doubled = column("copies") > 1
    first, last = (
        exp.Subquery(this=select({"t": extreme(since)}, each, doubled))
        for extreme in (least, greatest)
    )
    measures = {"versions": count(), "written_twice": count_if(doubled)}
    answer = tracer.ask(select(measures, each, all_of(since >= first, since <= last)))
    if not 1 < answer["written_twice"] == answer["versions"]:
        return None
    why = (
        "every version from that time is there twice, as after two runs at once,"
        " or after a resent batch that has since been removed"
    )
    shown = answer.evidence("Current versions that began in the same span as the doubled ones")
    return replace(
        found,
        cause=Cause.OVERLAPPING_RUNS,
        category=Category.CONCURRENCY,
        trail=trail.showing(shown).saying(why).forking(hints.MENDED_SINCE),
        next_step=(
            "Run this job through dbt-rca, whose lock keeps runs apart,"
            " and remove the copies with dbt-rca resume."
        ),
    )
