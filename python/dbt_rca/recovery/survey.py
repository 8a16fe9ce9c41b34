"""Looks at the project and the warehouse as they are now. It only reads."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from dbt_rca.domain.project import Node
from dbt_rca.domain.reading import BudgetSpent, QueryFailed, Reader, ReadError
from dbt_rca.recovery.compiling import CleanSql
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.mended import mended
from dbt_rca.recovery.nodes import buildable, in_order, with_ancestors, with_descendants
from dbt_rca.recovery.repairs.history import aged_out
from dbt_rca.recovery.repairs.patch import tally, with_digests
from dbt_rca.recovery.repairs.scope import ALL_ROWS
from dbt_rca.recovery.repairs.shape import Shape
from dbt_rca.recovery.repairs.spelling import Spelling, subquery
from dbt_rca.recovery.repairs.versions import copied_columns, is_open
from dbt_rca.recovery.repairs.workbench import temporary_table
from dbt_rca.recovery.seeds import is_outdated


def surveyed(
    debts: Debts, reader: Reader, clean: CleanSql, progress: Callable[[str], None]
) -> tuple[Debts, list[str]]:
    """The debts with what the warehouse shows, and warnings. What cannot be read is rebuilt."""
    try:
        progress("Looking for missing and leftover tables")
        debts = _with_tables(debts, reader)
        progress("Checking what has been mended")
        debts = replace(debts, survey=replace(debts.survey, mended=mended(debts, reader, clean)))
        progress("Comparing tables with their SQL")
        drifted, warnings = _drifted(debts, reader, clean), []
    except ReadError as error:
        drifted = debts.doubts - debts.affected
        warnings = [f"The warehouse was not read, so the plan may be wider than needed. {error}"]
    return replace(debts, survey=replace(debts.survey, drifted=frozenset(drifted))), warnings


def _with_tables(debts: Debts, reader: Reader) -> Debts:
    project = debts.project
    near = with_descendants(project, debts.to_build | debts.doubts | debts.failures)
    nodes = [project.nodes[one] for one in buildable(project, with_ancestors(project, near))]
    declared = {node.relation for node in project.nodes.values()}
    temporary = {
        node.id: name
        for node in nodes
        if node.keeps_history and node.id in debts.to_build | debts.doubts
        if (name := temporary_table(node, reader.dialect)) not in declared
    }
    found = reader.columns([*(node.relation or "" for node in nodes), *temporary.values()])
    missing = frozenset(node.id for node in nodes if node.relation not in found)
    # Without its table, what dbt staged may be all that is left of it.
    leftovers = frozenset(one for one, name in temporary.items() if name in found) - missing
    return replace(debts, survey=replace(debts.survey, missing=missing, leftovers=leftovers))


def _drifted(debts: Debts, reader: Reader, clean: CleanSql) -> set[str]:
    project, survey = debts.project, debts.survey
    leading = with_ancestors(project, debts.failures)
    doubts = debts.doubts - debts.implicated - (debts.unbuilt - _keeping_history(debts))
    drifted = doubts & survey.missing & (survey.changed | leading)
    candidates = [
        project.nodes[one]
        for one in in_order(project)
        if one in doubts - survey.missing
        if project.nodes[one].materialized != "view" or one in leading | survey.changed
    ]
    if debts.launch.reads_a_sample:
        return drifted
    compiled = clean.full(node.id for node in candidates if node.kind != "seed")
    for node in candidates:
        is_settled = node.id in with_descendants(project, drifted)
        if not is_settled and _differs(debts, node, reader, compiled):
            drifted.add(node.id)
    return drifted


def _keeping_history(debts: Debts) -> set[str]:
    return {node.id for node in debts.project.nodes.values() if node.keeps_history}


def _differs(debts: Debts, node: Node, reader: Reader, compiled: Mapping[str, str]) -> bool:
    """What cannot be compared counts as different."""
    if node.kind == "seed":
        return is_outdated(debts, node, reader)
    if node.id not in compiled:
        return True
    reader.renew()
    try:
        types = reader.columns([node.relation or ""])[node.relation or ""]
        shape = Shape(debts.project, node, types, Spelling(reader.dialect), compiled)
        if shape.accumulates:
            return False
        is_edited = node.id in debts.survey.changed
        is_wider = is_edited and _gained_columns(shape, reader)
        return is_wider or bool(reader.query(_differences(shape)))
    except (QueryFailed, BudgetSpent):
        return True


def _gained_columns(shape: Shape, reader: Reader) -> bool:
    rows = reader.query(f"select * from {subquery(shape.compiled[shape.node.id])} as m limit 1")
    return any(row.keys() - shape.types.keys() for row in rows)


def _differences(shape: Shape) -> str:
    """A query that gives a row unless the table holds what its SQL gives, history aside."""
    node, sql = shape.node, shape.sql
    is_snapshot = node.kind == "snapshot"
    compared = copied_columns(shape) if is_snapshot else shape.compared
    values = ", ".join(_comparable(shape, name, kind) for name, kind in compared.items())
    model = f"select {values} from {subquery(shape.compiled[node.id])} as m"
    current = is_open(shape) if is_snapshot else ALL_ROWS
    table = f"(select {values} from {node.relation} as m where {current})"
    is_incremental = node.materialized == "incremental"
    recent = f"not {aged_out(shape, 'rca_model', shape.key)}" if is_incremental else ALL_ROWS
    held = with_digests(sql, table, compared, recent)
    counts = tally(held, with_digests(sql, "rca_model", compared))
    return f"with rca_model as ({model}) select 1 as differs from ({counts}) as d limit 1"


def _comparable(shape: Shape, name: str, kind: str) -> str:
    """Sums of floats vary in their last digits, and a stored time may have gained precision."""
    column, sql = shape.sql.name(name), shape.sql
    if sql.is_float(kind):
        return f"cast({column} as real) as {column}"
    is_cast = sql.is_temporal(kind) or (shape.node.keeps_history and sql.is_number(kind))
    return f"cast({column} as {kind}) as {column}" if is_cast else column
