"""Gathers what a job's record says about one table that keeps history."""

from collections.abc import Iterator, Mapping

from dbt_rca.domain.footprints import Footprint
from dbt_rca.domain.project import Node
from dbt_rca.recovery.debts import Debts
from dbt_rca.recovery.nodes import with_ancestors, with_descendants
from dbt_rca.recovery.reasons import to_fix
from dbt_rca.recovery.repairs.assessment import Evidence
from dbt_rca.recovery.repairs.recording import sql_of
from dbt_rca.recovery.shifts import before_shifts, shifts_above
from dbt_rca.recovery.windows import lifetime
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.relations import Relation
from dbt_rca.worlds.world import Edits, World


def evidence_on(debts: Debts, node: Node, world: World, before: Mapping[str, Relation]) -> Evidence:
    """`before` has the rows that tables which keep history held before they were repaired."""
    project, record = debts.project, debts.aftermath
    lineage = with_ancestors(project, [node.id])
    symptoms = {one for incident in record.incidents for one in incident.symptoms}
    standing = [
        project.nodes[one]
        for one in sorted(symptoms & project.nodes.keys())
        if one not in debts.survey.changed or project.nodes[one].kind != "test"
        if lineage.intersection(with_ancestors(project, [one]))
    ]
    to_mend = [
        one
        for one in to_fix(debts)
        if one.severity == "error" and lineage.intersection(one.began_in)
    ]
    releases = [one.is_release for one in shifts_above(debts, node)]
    is_only_released = releases and all(releases) and node.id not in debts.exposed_to_faults
    if is_only_released and node.kind == "snapshot":  # Each version that it holds was true.
        return Evidence()
    return Evidence(
        footprints=record.footprints,
        failed_tests=[one for one in standing if one.kind == "test"],
        earlier=list(_earlier(debts, node, world, before, symptoms)),
        is_exposed=node.id in debts.exposed_to_faults and bool(standing),
        is_mended=not to_mend,
        may_be_mended=all(one.id in debts.survey.unchecked for one in to_mend),
        is_release=any(releases),
        is_uncertain=node.id in debts.uncertain,
        is_origin=any(one.origin.node == node.id for one in record.incidents),
        window=lifetime(node, debts.launch) if node.is_microbatch else None,
    )


def _earlier(
    debts: Debts, node: Node, world: World, before: Mapping[str, Relation], symptoms: set[str]
) -> Iterator[tuple[World, bool]]:
    project, models = debts.project, world.tracer.models
    repaired = [one for one in project.ancestors(node.id) if one in before]
    for one in repaired:
        world = world.holding(models.table(project.nodes[one]), before[one])
    yield from ((one, False) for one in before_shifts(debts, node, world))
    seen: list[bytes] = []
    for footprint in (one for one in debts.aftermath.footprints if node.id in one.tables):
        table, edited = footprint.tables[node.id], set(debts.survey.changed)
        if not table.follows_code:  # Then only an edit on the way to the failure is a mend.
            edited &= with_ancestors(project, symptoms)
        if footprint.sql not in seen and (edits := _undoing(world, node, footprint, edited)):
            seen.append(footprint.sql)
            yield world.editing(edits), table.is_complete and not (table.follows_code or repaired)
    if repaired and not seen:
        yield world, False


def _undoing(world: World, node: Node, footprint: Footprint, edited: set[str]) -> Edits:
    project, models = world.tracer.project, world.tracer.models
    above = (project.nodes[one] for one in project.ancestors(node.id))
    then = sql_of(footprint)
    changed, edits = with_descendants(project, edited), {}
    for one in (node, *(one for one in above if one.relation and not one.keeps_history)):
        sql = then.get(one.id)
        if sql and one.id in changed and sql != models.full_sql(one):
            try:
                edits[models.defined_by(one)] = models.defined_as(one, sql)
            except Untraceable:
                return {}
    return edits
