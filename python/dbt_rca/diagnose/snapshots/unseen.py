"""Changes that the timestamp strategy will never record, since `updated_at` did not move on."""

from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.candidates.symptom import Cure
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.diagnose.snapshots.versions import Snapshot
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted
from dbt_rca.sql.build import (
    Expr,
    all_of,
    column,
    column_names,
    count,
    count_if,
    greatest,
    is_null,
    row_key,
    select,
)
from dbt_rca.sql.columns import copies
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of


def unseen_changes(snapshot: Snapshot, keys: Expr, trail: Trail) -> list[Candidate]:
    tracer, name = snapshot.tracer, snapshot.updated_at
    if name is None or not snapshot.content:
        return []
    changed = _changed_rows(snapshot, keys, name)
    new, recorded = column("updated_at"), column("recorded_at")
    ways = {"is_null": is_null(new), "went_back": new < recorded, "stood_still": new.eq(recorded)}
    answer = tracer.ask(select({way: count_if(how) for way, how in ways.items()}, changed))
    claim = f"Rows that differ from their current version in {snapshot.node.label}, by their {name}"
    trail = trail.showing(answer.evidence(claim))
    findings: list[Candidate] = []
    for way, how in ways.items():
        if not answer[way]:
            continue
        missed = keyed(snapshot.key, tracer.graph.keys(select({"k": column("k")}, changed, how)))
        why = (
            f"{snapshot.node.label} takes a change only with a later {name},"
            f" so it missed {counted(answer[way], 'change')}"
        )
        rows, told = Rows(snapshot.input, missed), trail.saying(why)
        found = (
            _null_time(snapshot, rows, name, told)
            if way == "is_null"
            else [_old_time(snapshot, rows, name, told, way.replace("_", " "))]
        )
        mended: Cure = {snapshot.table: snapshot.started_over(missed)}
        claim = "with those changes recorded"
        findings += [replace(each, cure=mended, second_cure={}, cure_claim=claim) for each in found]
    return findings


def _changed_rows(snapshot: Snapshot, keys: Expr, name: str) -> exp.Select:
    """For each input row that differs from its one current version: its key and both times."""
    typed = snapshot.tracer.as_stored(snapshot.table, snapshot.input)
    key, content = row_key(snapshot.key), snapshot.content
    today = Rows(snapshot.input, keys).select(
        {
            "k": key,
            "content": row_key(typed[n] for n in content),
            "t": typed.get(name, column(name)),
        }
    )
    versions = snapshot.current.select(
        {
            "k": key,
            "content": greatest(row_key(map(column, content))),
            "t": greatest(snapshot.valid_from),
        }
    )
    held = versions.group_by(key).having(count().eq(1)).subquery("held")
    outputs = {
        "k": column("k", "q"),
        "updated_at": column("t", "q"),
        "recorded_at": column("t", "held"),
    }
    differs = column("content", "q").neq(column("content", "held"))
    return select(outputs, today).join(
        held, on=all_of(outputs["k"].eq(column("k", "held")), differs)
    )


def _null_time(snapshot: Snapshot, rows: Rows, name: str, trail: Trail) -> list[Candidate]:
    walk = BadValues(
        tracer=snapshot.tracer, rows=rows, trail=trail, columns=(name,), cause=Cause.NULL_IN_SOURCE
    )
    return [
        replace(found, cause=Cause.SNAPSHOT_UPDATED_AT)
        if found.cause is Cause.NULL_IN_SOURCE
        else found
        for found in walk.follow()
    ]


def _old_time(snapshot: Snapshot, rows: Rows, name: str, trail: Trail, how: str) -> Candidate:
    """The source is at fault only if the time and all that may have changed come from it alone."""
    tracer, node = snapshot.tracer, snapshot.node
    homes = homes_of(tracer, rows, [name, *snapshot.content])
    same = dict(copies((snapshot.input, name), tracer.models.definition))
    if len(homes) != 1 or homes[0].relation not in same:
        return Candidate(
            cause=Cause.SNAPSHOT_UPDATED_AT,
            category=Category.LOGIC,
            origin=tracer.origin(snapshot.table, column=name),
            trail=trail.saying(f"{name} {how} while other columns changed").forking(hints.BAD_ROWS),
            next_step=(
                f"Make {name} move with every table that {node.label} reads,"
                " or use the check strategy."
            ),
        )
    source, own = homes[0].relation, same[homes[0].relation]
    why = f"{own} {how} in {source.label} while the rows changed{from_batches(tracer, homes[0])}"
    return Candidate(
        cause=Cause.SNAPSHOT_UPDATED_AT,
        category=Category.DATA,
        origin=tracer.origin(source, column=own),
        trail=trail.saying(why),
        # An edit of the SQL in between changes rows too, and leaves their time as it was.
        if_always_so=hints.EDITED_SQL if how == "stood still" else None,
        rows=homes[0],
        named_by=tuple(n for n in column_names(*snapshot.key) if n in source.columns),
        next_step=(
            f"Have {source.label} move {own} forward with every change,"
            f" or give {node.label} the check strategy."
        ),
    )
