"""Mends a snapshot's history. Versions that the fault made go or are corrected, and the others of
their key are chained again: one is current, and no two overlap."""

from collections.abc import Sequence

import sqlglot
from sqlglot import exp

from dbt_rca.recovery.repairs.cells import listing
from dbt_rca.recovery.repairs.comparison import Comparison
from dbt_rca.recovery.repairs.facts import TableFacts
from dbt_rca.recovery.repairs.patch import Move, Patch
from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    any_of,
    choice,
    column,
    count,
    holds,
    is_null,
    named,
    select,
    table,
)
from dbt_rca.sql.rows import Rows
from dbt_rca.worlds.delta import KEY, Delta
from dbt_rca.worlds.values import as_stored_in

# Each step adds these columns to the last one's.
_JUDGING = (
    {
        "rca_latest": "not rca_matches and row_number() over"
        " (partition by rca_key, rca_matches order by rca_from desc) = 1",
    },
)
_CHAINING = (
    {
        "rca_has_rival": "row_number() over (partition by rca_key, rca_from, rca_to, rca_made"
        " order by rca_matches desc, rca_content) > 1",
        "rca_is_repeat": "rca_from > min(rca_from)"
        " over (partition by rca_key, rca_open, rca_content, rca_made)",
        "rca_follows_match": "rca_from >= min(case when rca_matches and rca_open and not rca_made"
        " then rca_from end) over (partition by rca_key)",
    },
    {
        "rca_dropped": "coalesce(rca_made or rca_has_rival or (rca_keyless and not rca_present)"
        " or (rca_from is null and rca_input_is_dated)"
        " or (rca_open and (rca_is_repeat or (rca_follows_match and not rca_matches))), false)",
    },
    {
        "rca_lost_current": "count(case when rca_dropped and rca_open then 1 end)"
        " over (partition by rca_key) > 0",
        "rca_heir": "lead(rca_made) over (partition by rca_key order by rca_from, rca_made)",
    },
)
_ORDER = "partition by rca_key order by rca_open, rca_open and rca_matches, rca_from, rca_to"
_CLOSING = (
    {"rca_start": f"max(rca_from) over ({_ORDER} rows unbounded preceding)"},
    {"rca_next": f"lead(rca_start) over ({_ORDER})"},
)
_NEW_END = """case
    when rca_next is not null and (rca_open or rca_heir or (rca_lost_current and not rca_gaps)
        or rca_to not between rca_start and rca_next) then rca_next
    when rca_next is null and rca_lost_current and rca_present then rca_never
    when rca_to < rca_start then rca_start
    else rca_to
end"""


def is_open(facts: TableFacts) -> Expr:
    end = column(facts.meta["dbt_valid_to"])
    return holds(any_of(is_null(end), end.eq(_end_of_time(facts))))


def repeated_input_keys(comparison: Comparison) -> int:
    """While there are any, the next snapshot would do harm again."""
    keys = comparison.wanted.select({KEY.name: comparison.cells.row_id})
    repeated = select({KEY.name: KEY}, keys).group_by(KEY).having(count() > 1)
    return int(comparison.world.tracer.ask(select({"n": count()}, repeated))["n"])


def patch_of_versions(comparison: Comparison, moves: Sequence[Move], damaged: Expr) -> Patch | None:
    """A move that names no version takes today's values for the latest that differs from them."""
    facts, tracer = comparison.facts, comparison.world.tracer
    held = comparison.held.where(any_of(damaged, *(move.rows for move in moves)))
    step = _adding(_beside_the_input(comparison, held, moves), _JUDGING)
    step = _adding(_corrected(comparison, step, moves), _CHAINING)
    step = _adding(select(_all_of(step), step, exp.not_(column("rca_dropped"))), _CLOSING)
    dates = {
        facts.meta["dbt_valid_from"]: column("rca_start"),
        facts.meta["dbt_valid_to"]: _parsed(_NEW_END),
    }
    after = tracer.graph.define("mended", select(facts.table.every_column() | dates, step))
    rows, cells = Rows(as_stored_in(tracer, facts.table, after)), comparison.cells
    values = cells.digests.values(facts.table, facts.table.columns)
    delta = Delta(tracer, held, rows, values, cells.key, cells.digests)
    if not (counts := delta.counts()):
        return None
    keys = Rows(tracer.graph.define("changing", delta.keys()))
    return Patch(
        comparison, keys, rows.where(among([cells.row_id], keys.select({KEY.name: KEY}))), counts
    )


def _beside_the_input(comparison: Comparison, held: Rows, moves: Sequence[Move]) -> exp.Select:
    facts, cells, graph = comparison.facts, comparison.cells, comparison.world.tracer.graph
    config = facts.node.config
    marks = {
        KEY.name: cells.row_id,
        "rca_content": cells.digests.identity(facts.values(facts.compared)),
    }
    own = {
        "rca_version": cells.version_id,
        "rca_move": choice(((holds(move.rows), at) for at, move in enumerate(moves)), -1),
        "rca_open": is_open(facts),
        "rca_keyless": any_of(*map(is_null, cells.key)),
        "rca_from": column(facts.meta["dbt_valid_from"]),
        "rca_to": column(facts.meta["dbt_valid_to"]),
        "rca_never": _end_of_time(facts),
        # A gap between two versions is sound where deletions are recorded.
        "rca_gaps": exp.convert(
            bool(config.get("invalidate_hard_deletes"))
            or config.get("hard_deletes") in ("invalidate", "new_record")
        ),
    }
    versions = graph.define("versions", held.select(facts.table.every_column() | marks | own))
    given = graph.define("given", comparison.wanted.select(facts.table.every_column() | marks))
    is_dated = config.get("strategy") == "timestamp" and facts.clock
    outputs: dict[str, Expr] = {name: column(name, "v") for name in versions.columns}
    outputs |= {_todays(facts, name): column(name, "i") for name in facts.compared}
    outputs |= {
        "rca_present": exp.not_(is_null(column(KEY.name, "i"))),
        "rca_matches": holds(column("rca_content", "v").eq(column("rca_content", "i"))),
        "rca_input_is_dated": exp.not_(is_null(column(is_dated or KEY.name, "i"))),
    }
    query = exp.Select(expressions=named(outputs)).from_(table(versions.name, "v"))
    same_key = column(KEY.name, "v").eq(column(KEY.name, "i"))
    return query.join(table(given.name, "i"), on=same_key, join_type="left")


def _corrected(comparison: Comparison, step: exp.Select, moves: Sequence[Move]) -> exp.Select:
    facts, version, present = comparison.facts, column("rca_version"), column("rca_present")
    dropped, corrected = [], []
    for at, move in enumerate(moves):
        take = move.take
        latest = all_of(column("rca_move").eq(at), column("rca_latest"))
        if take.dropped or take.corrected:
            dropped.append(listing(version, take.dropped))
            corrected.append((listing(version, take.corrected), take.kept))
        elif not take.only_copies:
            dropped.append(all_of(latest, exp.not_(present)))
            corrected.append((all_of(latest, present), take.kept))
    outputs = _all_of(step)
    for name in facts.compared:
        changing = any_of(*(rows for rows, kept in corrected if name not in kept))
        outputs[name] = choice([(changing, column(_todays(facts, name)))], column(name))
    return select(outputs | {"rca_made": any_of(*dropped)}, step)


def _adding(step: exp.Select, stages: Sequence[dict[str, str]]) -> exp.Select:
    for stage in stages:
        step = select(_all_of(step) | {name: _parsed(sql) for name, sql in stage.items()}, step)
    return step


def _parsed(sql: str) -> Expr:
    parsed = sqlglot.parse_one(sql, read="duckdb")
    return parsed.transform(lambda n: column(n.name) if isinstance(n, exp.Column) else n)


def _all_of(step: exp.Select) -> dict[str, Expr]:
    return {name: column(name) for name in step.named_selects}


def _todays(facts: TableFacts, name: str) -> str:
    return f"rca_today_{facts.compared.index(name)}"


def _end_of_time(facts: TableFacts) -> Expr:
    written = facts.node.config.get("dbt_valid_to_current") or "null"
    kind = facts.type_of(facts.meta["dbt_valid_to"])
    return exp.Cast(this=sqlglot.parse_one(str(written), read=facts.tracer.graph.dialect), to=kind)
