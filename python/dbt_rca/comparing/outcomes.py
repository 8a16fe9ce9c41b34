"""What the walk down the models has found out about one of them."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from dbt_rca.comparing.checksums import checksums_of
from dbt_rca.comparing.rows import Sample, count_changes
from dbt_rca.comparing.tables import Pair, count_of
from dbt_rca.comparing.volatility import is_random, reads_the_clock, volatile_columns
from dbt_rca.domain.diff import ColumnDiff, ModelDiff, ModelStatus, RowDiff
from dbt_rca.domain.project import Node, Project
from dbt_rca.sql.conditions import spelled
from dbt_rca.trace.refs import is_own_key, unique_columns
from dbt_rca.worlds.unbuilt import Unbuilt


@dataclass(frozen=True)
class Outcome:
    diff: ModelDiff
    hides: str | None = None
    """Why nothing below it can be replayed, as in "it reads orders, which ..."."""
    pair: Pair | None = None
    compared: Sequence[str] = ()
    unsteady: set[str] | None = None
    """If it keeps its rows and the order of its columns: those whose values may differ."""
    settled: Collection[tuple[str, str]] = ()
    """Built-in tests, each with its column, that would find as many failures on both sides."""
    samples: Mapping[str, Sequence[Sample]] = field(default_factory=dict)
    base_fails: bool = False

    def saying(self, **fields: object) -> "Outcome":
        return dataclasses.replace(self, diff=replace(self.diff, **fields))


def unknown(node: Node, reason: str) -> Outcome:
    diff = ModelDiff(node=node.id, status=ModelStatus.UNKNOWN, reason=reason)
    return Outcome(diff, hides="cannot be replayed")


def would_not_run(node: Node, error: str) -> Outcome:
    diff = ModelDiff(
        node=node.id, status=ModelStatus.UNKNOWN, reason="it would not run", error=error
    )
    return Outcome(diff, hides="would not run")


def compared(pair: Pair, unbuilt: Unbuilt, projects: Sequence[Project]) -> Outcome:
    tracer, node_id = pair.tracer, str(pair.after.node)
    tables = [side.body.name for side in (pair.before, pair.after)]
    key = _tested_key(projects, node_id, pair.common)
    old, new = (volatile_columns(tracer, unbuilt, table, node_id, key) for table in tables)
    names = [name for name in pair.common if name not in old & new]
    key = key if set(key) <= set(names) else ()
    if not names:
        return _by_counts(pair)
    sums = checksums_of(pair, names, key)
    varies = reads_the_clock(unbuilt, *tables) or any(is_random(unbuilt, t) for t in tables)
    is_steady = not (varies or any(map(pair.is_float, key)))
    counted = count_changes(pair, sums, is_steady=is_steady)
    rows = counted.rows
    columns = _columns(pair, rows, counted.columns, {n: sums.sums(n) for n in counted.columns})
    diff = ModelDiff(
        node=node_id,
        status=_status(rows, columns),
        rows=rows,
        columns=columns,
        key=tuple(map(pair.after.spell, key)),
        volatile=tuple(pair.after.spell(name) for name in pair.common if name not in names),
    )
    reshaped = {n for n in (*pair.before.columns, *pair.after.columns) if pair.is_reshaped(n)}
    keeps_rows = counted.unsteady is not None and pair.keeps_order
    steady = [name for name in names if name not in old | new]
    settled = [("not_null", name) for name in steady if sums.has_as_many_nulls(name)]
    if counted.repeats_alike and len(key) == 1 and pair.is_plain(key[0]):
        settled.append(("unique", key[0]))
    return Outcome(
        diff,
        pair=pair,
        compared=[*key, *sums.columns] if key else names,
        unsteady={*(counted.unsteady or ()), *old, *new, *reshaped} if keeps_rows else None,
        settled=settled,
        samples=counted.samples,
    )


def _by_counts(pair: Pair) -> Outcome:
    """No column can be compared."""
    before, after = (count_of(pair.tracer, side) for side in (pair.before, pair.after))
    kept = min(before, after) if pair.common else 0
    rows = RowDiff(before=before, after=after, added=after - kept, removed=before - kept, changed=0)
    columns = _columns(pair, rows, {}, {})
    node_id = str(pair.after.node)
    return Outcome(
        ModelDiff(node=node_id, status=_status(rows, columns), rows=rows, columns=columns)
    )


def _status(rows: RowDiff, columns: Sequence[ColumnDiff]) -> ModelStatus:
    differs = rows.added or rows.removed or rows.changed or columns
    return ModelStatus.CHANGED if differs else ModelStatus.SAME


def _columns(
    pair: Pair, rows: RowDiff, counts: Mapping[str, int], sums: Mapping[str, tuple[float, float]]
) -> tuple[ColumnDiff, ...]:
    before, after, found = pair.before, pair.after, []
    for name in dict.fromkeys((*after.columns, *before.columns)):
        one = ColumnDiff(
            name=(after if name in after.columns else before).spell(name),
            changed=counts.get(name, 0),
            sum_change=_share(*sums[name]) if name in sums else None,
        )
        typed = replace(one, type_before=before.types.get(name), type_after=after.types.get(name))
        if name not in before.columns:
            found.append(replace(typed, change="added", changed=rows.after or 0))
        elif name not in after.columns:
            found.append(replace(typed, change="dropped", changed=rows.before or 0))
        elif pair.is_retyped(name):
            found.append(replace(typed, change="retyped"))
        elif one.changed:
            found.append(one)
    return tuple(found)


def _share(before: float, after: float) -> float | None:
    share = (after - before) / abs(before) if before else float("nan")
    return round(share, 9) if abs(share) < float("inf") else None


def _tested_key(projects: Sequence[Project], node_id: str, columns: Sequence[str]) -> Sequence[str]:
    """Of several, the one that looks most like the table's id."""
    keys: list[tuple[str, ...]] = []
    for project in projects:
        node, tests = project.nodes[node_id], map(project.nodes.get, project.children(node_id))
        keys += [node.unique_key] if node.kind == "snapshot" else []
        keys += [unique_columns(test) for test in tests if test and _holds_for_all(test, node_id)]
    found = (tuple(spelled(name, columns) or "" for name in key) for key in keys if key)
    label = projects[0].label(node_id)

    def rank(key: tuple[str, ...]) -> tuple[bool, int, int]:
        return not is_own_key(key[0], label), len(key), columns.index(key[0])

    return min((key for key in found if all(key)), key=rank, default=())


def _holds_for_all(test: Node, node_id: str) -> bool:
    if test.check is None or test.tested_node != node_id or test.config.get("where"):
        return False
    is_about_counts = "count" in test.check.name or "proportion" in test.check.name
    return not (is_about_counts or test.check.arguments.get("row_condition"))
