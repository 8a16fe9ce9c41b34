"""An incremental model's next run, on the table that it has today."""

from difflib import SequenceMatcher

from msgspec.structs import replace

from dbt_rca.comparing.edits import placeless
from dbt_rca.comparing.outcomes import Outcome
from dbt_rca.comparing.tables import SIDE, Pair, described, fault_of
from dbt_rca.comparing.versions import Version, Versions, WouldNotRun
from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import all_of, column, count, count_if, select, union_all
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.splicing import tokens_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.increments import merged
from dbt_rca.worlds.values import as_stored_in

_REPLACING_PARTS = ("insert_overwrite", "replace_where", "microbatch")


def can_foresee(node: Node) -> bool:
    return node.config.get("incremental_strategy") not in _REPLACING_PARTS


def branch_differs(both: Versions, node: Node) -> bool:
    """Whether the change is also to what only the later runs do."""
    dialect = both.reader.dialect

    def branch(version: Version) -> list[tuple[list[str], list[str]]]:
        side = version.side
        texts = (side.project.nodes[node.id].compiled_code, side.compiled.increments.get(node.id))
        spliced = (placeless(both.base.side, side, node.id, text or "", dialect) for text in texts)
        full, later = ([token.text for token in tokens_of(sql, dialect)] for sql in spliced)
        steps = SequenceMatcher(None, full, later, autojunk=False).get_opcodes()
        return [(full[a:b], later[c:d]) for step, a, b, c, d in steps if step != "equal"]

    return branch(both.base) != branch(both.head)


def fault_of_next_run(tracer: Tracer, version: Version, node: Node, stored: str) -> str | None:
    if error := version.side.compiled.increment_errors.get(node.id):
        return error
    fault = fault_of(tracer, _selected_next(version, node, stored), node.id)
    return str(fault) if fault else None


def require_a_next_run(version: Version, node: Node, stored: str, pair: Pair) -> None:
    """Raises `WouldNotRun`, for a change that only a full refresh would take."""
    tracer, setting = pair.tracer, node.config.get("on_schema_change") or "ignore"
    held, old, new = described(tracer, stored, node.id).columns, pair.before, pair.after
    lost = [name for name in held if name in old.columns and name not in new.columns]
    gained = [name for name in new.columns if name not in (*held, *old.columns)]
    if setting == "fail" and (lost or gained):
        raise WouldNotRun("its columns change, and on_schema_change is fail: refresh it fully")
    if setting == "ignore" and lost:
        raise WouldNotRun(
            f"its next run would insert {listed(lost)}, which its SQL no longer has:"
            " refresh it fully, or set on_schema_change"
        )
    if fault := fault_of_next_run(tracer, version, node, stored):
        raise WouldNotRun(fault)


def after_next_run(tracer: Tracer, version: Version, node: Node, stored: str) -> str:
    """What it would then hold, in the columns and types that it has."""
    table = described(tracer, stored, node.id)
    coming = described(tracer, _selected_next(version, node, stored), node.id)
    there = replace(node, relation=stored)
    held = merged(tracer, there, table, as_stored_in(tracer, table, coming))
    spelled = {table.spell(name): column(name) for name in table.columns}
    return version.both.unbuilt.define(tracer.graph.sql(select(spelled, held.name)))


def needs_repair(version: Version, node: Node, stored: str, outcome: Outcome) -> bool:
    """Whether its next run leaves out a row that the change brings, or in one that it takes."""
    pair = outcome.pair
    if pair is None:
        return True
    tracer, names = pair.tracer, outcome.compared
    held = after_next_run(tracer, version, node, stored) if can_foresee(node) else stored
    table = described(tracer, held, node.id)
    new = filter(pair.is_reshaped, pair.after.columns)
    if any(table.types.get(name) != pair.after.types[name] for name in new):
        return True
    sides = (
        *pair.sides,
        pair.rows_of(as_stored_in(tracer, pair.after, table), 0, pair.after.types),
    )
    row = column("rca_row")
    marks = {row.name: pair.digests.identity(pair.hashable(names)), SIDE.name: SIDE}
    before, kept, after = (count_if(SIDE.eq(side)) for side in (-1, 0, 1))
    left = select({row.name: row}, union_all(*(rows.select(marks) for rows in sides)))
    left = left.group_by(row).having(all_of(before.neq(after), kept.neq(after)))
    return bool(tracer.ask(select({"n": count()}, left))["n"])


def _selected_next(version: Version, node: Node, stored: str) -> str:
    if (sql := version.side.compiled.increments.get(node.id)) is None:
        raise Untraceable("its incremental SQL is not at hand")
    return version.query(node, sql, stored)
