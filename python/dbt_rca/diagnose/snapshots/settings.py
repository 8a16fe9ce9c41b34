"""Changes that a snapshot will never record, since its settings leave them out."""

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.snapshots.versions import Snapshot
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import Expr, all_of, column, fails
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.rows import Rows


def unwatched_changes(snapshot: Snapshot, keys: Expr, trail: Trail) -> list[Candidate]:
    tracer, node = snapshot.tracer, snapshot.node
    written = node.config.get("check_cols")
    if node.config.get("strategy") != "check" or not isinstance(written, list | tuple):
        return []
    named = {spelled(name, snapshot.content) for name in written}
    watched = [name for name in snapshot.content if name in named]
    typed = tracer.as_stored(snapshot.table, snapshot.input)

    def is_current(names: list[str]) -> Expr:
        held = snapshot.current.keys(tracer.graph, [*snapshot.key, *map(column, names)])
        return keyed([*snapshot.key, *(typed[name] for name in names)], held)

    missed = {
        name: Rows(snapshot.input, all_of(keys, is_current(watched), fails(is_current([name]))))
        for name in snapshot.content
        if name not in named
    }
    if not missed:
        return []
    answer = tracer.counts(**{f"column_{n}": r.count() for n, r in enumerate(missed.values())})
    sizes = dict(zip(missed, answer.records[0].values(), strict=True))
    if not (names := [name for name in missed if sizes[name]]):
        return []
    rows = Rows(snapshot.input, all_of(keys, is_current(watched), fails(is_current(names))))
    why = (
        f"the check_cols of {node.label} leave out {listed(names)},"
        f" so it missed {counted(tracer.count(rows), 'change')}"
    )
    claim = f"Rows that differ from their current version in {node.label}, by unwatched column"
    changed = keyed(snapshot.key, rows.keys(tracer.graph, snapshot.key))
    found = Candidate(
        cause=Cause.BAD_CONFIGURATION,
        category=Category.CONFIGURATION,
        origin=tracer.origin(snapshot.table, column=names[0]),
        trail=trail.showing(answer.evidence(claim, [sizes])).saying(why),
        rows=rows,
        columns=tuple(names),
        cure={snapshot.table: snapshot.started_over(changed)},
        cure_claim="with those changes recorded",
        next_step=f"Add {listed(names)} to the check_cols of {node.label}, and run it.",
    )
    return [found]


def ignored_deletes(snapshot: Snapshot, keys: Expr, trail: Trail) -> list[Candidate]:
    tracer, node = snapshot.tracer, snapshot.node
    config = node.config
    if (
        config.get("invalidate_hard_deletes")
        or (config.get("hard_deletes") or "ignore") != "ignore"
    ):
        return []
    present = Rows(snapshot.input).keys(tracer.graph, snapshot.key)
    is_gone = all_of(keys, fails(keyed(snapshot.key, present)))
    answer = tracer.ask(snapshot.current.where(is_gone).count())
    if not answer["n"]:
        return []
    gone = counted(answer["n"], "key")
    why = f"{node.label} ignores deletes, and holds as current {gone} that left its input"
    shown = answer.evidence(f"Current versions in {node.label} whose key is not in its input")
    found = Candidate(
        cause=Cause.BAD_CONFIGURATION,
        category=Category.CONFIGURATION,
        origin=tracer.origin(snapshot.table),
        trail=trail.showing(shown).saying(why),
        cure={snapshot.table: snapshot.started_over(is_gone)},
        cure_claim="without those keys",
        next_step=f"Set hard_deletes: invalidate on {node.label}, and run it.",
    )
    return [
        found.or_else("Or its input lacks those rows by mistake.", "Were they deleted on purpose?")
    ]
