"""A snapshot's input is judged first. Only a key with sound input counts as damaged."""

from collections.abc import Iterable

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail, dead_end
from dbt_rca.diagnose.candidates.defect import why_not
from dbt_rca.diagnose.candidates.duplicates import Duplicates
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.diagnose.snapshots.damage import damaged_history
from dbt_rca.diagnose.snapshots.settings import ignored_deletes, unwatched_changes
from dbt_rca.diagnose.snapshots.unseen import unseen_changes
from dbt_rca.diagnose.snapshots.versions import snapshot_of
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.build import Expr, all_of, any_of, column, column_names, fails, is_null
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.rows import Rows, repeated
from dbt_rca.trace.tracer import Tracer


def current_versions(tracer: Tracer, node: Node) -> Rows:
    return snapshot_of(tracer, node).current


def into_snapshots(tracer: Tracer, findings: Iterable[Candidate]) -> list[Candidate]:
    """A walk ends at a snapshot that differs from its input. This says why it does."""
    return [inner for found in findings for inner in _within(tracer, found)]


def _within(tracer: Tracer, found: Candidate) -> list[Candidate]:
    node = tracer.project.nodes.get(found.origin.node or "")
    if not (node and node.kind == "snapshot" and found.at_the_table and found.misheld):
        return [found]
    kept = found.or_else(
        f"Or {node.label} rightly keeps those versions, and what reads it must allow for them.",
        f"Were those rows of {node.label} true at their time?",
    )
    try:
        return snapshot_fault(tracer, node, found.at_the_table, found.misheld[0]) or [kept]
    except (Untraceable, ReadError) as error:
        return [dead_end(found.origin, found.at_the_table, why_not(error), found.misheld[0])]


def snapshot_fault(
    tracer: Tracer, node: Node, trail: Trail, rows: Rows | None = None
) -> list[Candidate]:
    """Nothing, if the snapshot is sound or only waits for its next run.

    With `rows`, of any relation that has the key's columns, only their keys are looked at.
    """
    snapshot = snapshot_of(tracer, node)
    key, graph, names = snapshot.key, tracer.graph, column_names(*snapshot.key)
    chosen: Expr = all_of()
    if rows and set(names) <= set(rows.relation.columns):
        chosen = keyed(key, rows.keys(graph, key))
    no_key = any_of(*map(is_null, key))
    keyless = Rows(snapshot.input, all_of(chosen, no_key))
    twice = repeated(graph, Rows(snapshot.input, all_of(chosen, fails(no_key))), key)
    answer = tracer.counts(with_a_null_key=keyless.count(), sharing_a_key=twice.count())
    trail = trail.showing(answer.evidence(f"Rows in the input of {node.label} with a bad key"))
    findings: list[Candidate] = []
    if answer["sharing_a_key"]:
        why = f"the input of {node.label} has several rows for one {snapshot.key_names}"
        findings += Duplicates(tracer=tracer, rows=twice, key=key, trail=trail.saying(why)).follow()
    for name in names if answer["with_a_null_key"] else ():
        nulls = keyless.where(is_null(column(name)))
        why = f"{name} is null in the input of {node.label}, so each run adds those rows again"
        if len(names) == 1 or tracer.count(nulls):
            findings += BadValues(
                tracer=tracer,
                rows=nulls,
                columns=(name,),
                cause=Cause.NULL_IN_SOURCE,
                trail=trail.saying(why),
            ).follow()
    if findings:
        chosen = all_of(chosen, fails(keyed(key, twice.keys(graph, key))))
    else:
        trail = trail.clearing(
            "duplicate or null keys in the input", f"{node.label} reads one row for each key"
        )
    sound = all_of(chosen, fails(no_key))
    faults = [
        *into_snapshots(tracer, findings),
        *unseen_changes(snapshot, sound, trail),
        *damaged_history(snapshot, sound, trail),
    ]
    # A setting may be meant, so it is only named where nothing else is wrong.
    return (
        faults
        or unwatched_changes(snapshot, sound, trail)
        or ignored_deletes(snapshot, sound, trail)
    )
