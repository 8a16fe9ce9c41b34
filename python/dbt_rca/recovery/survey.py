"""Looks at the project and the warehouse as they are now. It only reads."""

from collections.abc import Callable

from msgspec.structs import replace

from dbt_rca.domain.reading import Reader, ReadError
from dbt_rca.recovery.compiling import CleanSql
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.drift import differs
from dbt_rca.recovery.intact import intact_snapshots
from dbt_rca.recovery.mended import corrected, mended, mended_elsewhere
from dbt_rca.recovery.nodes import buildable, in_order, with_ancestors, with_descendants
from dbt_rca.recovery.repairs.workbench import temporary_table
from dbt_rca.recovery.replay import Replay


def surveyed(
    debts: Debts, reader: Reader, clean: CleanSql, progress: Callable[[str], None]
) -> tuple[Debts, list[str]]:
    """The debts with what the warehouse shows, and warnings. What cannot be read is rebuilt."""
    replay = Replay(debts.project, reader, clean)
    try:
        progress("Looking for missing and leftover tables")
        debts = _with_tables(debts, reader)
        progress("Checking where the fault was mended")
        if inputs := corrected(debts, reader, clean):
            debts = _with_tables(_seeing(debts, corrected=inputs), reader)
        if elsewhere := mended_elsewhere(debts, replay):
            debts = _with_tables(_seeing(debts, mended_elsewhere=elsewhere), reader)
        progress("Comparing tables with their SQL")
        compared = _seeing(debts, drifted=frozenset(_drifted(debts, reader, clean)))
        progress("Checking what has been mended")
        checked = _seeing(compared, mended=mended(compared, reader, replay))
        return _seeing(checked, intact=intact_snapshots(checked, reader, replay)), []
    except ReadError as error:
        warning = f"The warehouse was not read, so the plan may be wider than needed. {error}"
        return _seeing(debts, drifted=frozenset(debts.doubts - debts.affected)), [warning]


def _seeing(debts: Debts, **found: frozenset[str]) -> Debts:
    return replace(debts, survey=replace(debts.survey, **found))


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
    return _seeing(debts, missing=missing, leftovers=leftovers)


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
        if not is_settled and differs(debts, node, reader, compiled):
            drifted.add(node.id)
    return drifted


def _keeping_history(debts: Debts) -> set[str]:
    return {node.id for node in debts.project.nodes.values() if node.keeps_history}
