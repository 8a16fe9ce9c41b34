"""Faults that only a table with history can have: its SQL is right, and its runs went wrong."""

from collections.abc import Sequence
from dataclasses import replace

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.defect import outdated_table
from dbt_rca.diagnose.candidates.watermarks import watermark_of
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Prevention
from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import (
    Expr,
    among,
    column,
    column_names,
    count,
    count_distinct,
    count_if,
    fails,
    is_null,
    numbered,
    row_key,
)
from dbt_rca.sql.columns import steady_columns
from dbt_rca.sql.conditions import spelled
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer


def duplicated_by_runs(
    tracer: Tracer, node: Node, rows: Rows, key: Sequence[Expr], trail: Trail
) -> Candidate | None:
    """A full refresh would not repeat these keys. Why did the runs?"""
    if not node.keeps_history:
        return None
    table, defined = rows.relation, tracer.models.defined_by(node)
    merges = node.config.get("incremental_strategy") != "append"
    unique_key = [
        name for part in node.unique_key if merges and (name := spelled(part, table.columns))
    ]
    content = [name for name in steady_columns(tracer.graph, defined) if name in table.columns]
    measures = {
        "copies": count(),
        "different_rows": count_distinct(row_key(map(column, content))),
        "unique_keys": count_distinct(row_key(map(column, unique_key))),
        **{f"null_{name}": count_if(is_null(column(name))) for name in unique_key},
    }
    answer = tracer.ask(rows.select(measures))
    claim = f"The repeated rows in {node.label}, by content and by unique_key"
    names = column_names(*key)
    found = replace(
        outdated_table(tracer, node, rows, defined, trail),
        trail=trail.showing(answer.evidence(claim)),
        rows=tracer.behind_table(rows, defined),
        columns=tuple(name for name in names if name in defined.columns),
        category=Category.LOGIC,
        prevention=Prevention(node=node.id, test="dbt_rca.duplicates", arguments={"key": names}),
    )
    are_exact = answer["different_rows"] < answer["copies"]
    if not unique_key:
        below = (tracer.node_of(each.relation) for each, _ in trail.tables)
        if merger := next((n for n in below if n and n is not node and n.unique_key), None):
            story = f"Or {node.label} is a log, and {merger.label} fails to keep one row of each."
            found = found.or_else(story, f"May {node.label} hold several versions of a row?")
        return _appended(tracer, node, found, listed(names), are_exact)
    if nulls := [part for part in unique_key if answer[f"null_{part}"]]:
        why = f"the unique_key of {node.label} is null in {listed(nulls)}, so each run adds them"
        found = replace(found, origin=tracer.origin(table, column=nulls[0]), rows_are_unusual=True)
        return _because(found, Cause.NULL_UNIQUE_KEY, why, f"Fill or coalesce {listed(nulls)}.")
    merging = f"{node.label} merges on {listed(unique_key)}"
    if answer["unique_keys"] == answer["copies"]:
        own = list(map(column, unique_key))
        if not tracer.count(rows.where(fails(among(own, Rows(defined).select(numbered(own)))))):
            return None  # Its SQL gives each of those rows, so it is their values that are stale.
        why = f"{merging}, which changes while {listed(names)} stays"
        fix = f"Set the unique_key of {node.label} to {listed(names)}."
        return _because(found, Cause.MISSING_UNIQUE_KEY, why, fix)
    return _two_runs(found, merging) if are_exact else None


def _appended(tracer: Tracer, node: Node, found: Candidate, key: str, are_exact: bool) -> Candidate:
    """With no unique_key, only the watermark keeps a row from being added twice."""
    watermark = watermark_of(tracer, node) if are_exact and node.kind == "model" else None
    if watermark and not watermark.rereads:
        return _two_runs(found, f"{node.label} never reads a row twice")
    if watermark and not watermark.looks_back:
        found = replace(found, origin=tracer.origin(watermark.step, watermark.predicate))
        why = f"{node.label} has no unique_key, and each run reads the last one's final rows again"
        fix = f"Give {node.label} the unique_key {key}, or leave the boundary out of its watermark."
        return _because(found, Cause.WATERMARK_OVERLAP, why, fix)
    again = "the same rows again" if are_exact else "a changed row beside its old version"
    why = f"{node.label} does not merge on a unique_key, so a run adds {again}"
    fix = f"Make {node.label} merge on the unique_key {key}."
    return _because(found, Cause.MISSING_UNIQUE_KEY, why, fix)


def _two_runs(found: Candidate, guard: str) -> Candidate:
    why = f"{guard}, so the copies came from two runs at once"
    fix = "Run this job through dbt-rca, whose lock keeps runs apart, then resume."
    found = replace(
        found, category=Category.CONCURRENCY, trail=found.trail.forking(hints.MENDED_SINCE)
    )
    return _because(found, Cause.OVERLAPPING_RUNS, why, fix)


def _because(found: Candidate, cause: Cause, why: str, next_step: str) -> Candidate:
    return replace(found, cause=cause, trail=found.trail.saying(why), next_step=next_step)
