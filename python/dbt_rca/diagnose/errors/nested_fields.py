"""SQL that ran as it is no longer fits what is inside a source's struct, list or map."""

import re

from dbt_rca.diagnose.changes import changes_in
from dbt_rca.diagnose.errors.blame import ran_before
from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.places import mentions
from dbt_rca.domain.incident import Incident, Origin

_NESTED = re.compile(r"(struct|row|record|object|map|array)\b", re.IGNORECASE)


def explain_lost_field(failure: Failure) -> Incident | None:
    node, project, field = failure.node, failure.scene.project, failure.column
    if not (field and ran_before(failure)):
        return None
    above = [project.nodes[each] for each in project.ancestors(node.id) if each in project.nodes]
    holders = [
        (source, name)
        for source in above
        if source.is_input
        for name, kind in (failure.probes.stored(source) or {}).items()
        if _NESTED.match(kind) and not mentions(kind, field) and _reads(failure, name, field)
    ]
    if len(holders) != 1 or changes_in(failure.scene, [node.id, *(each.id for each in above)]):
        return None
    [(source, name)] = holders
    return failure.upstream_incident(
        source,
        f"{node.label} read {name}.{field} in the last good run, and no code has changed since",
        statement=f"The column {name} of {source.label} no longer has the field {field}",
        origin=Origin(node=source.id, column=name, file=source.file),
        next_step=f"Have {field} restored in {source.label}, or adapt {node.label} to its fields.",
    )


def _reads(failure: Failure, column: str, field: str) -> bool:
    way = rf"\b{re.escape(column)}\W{{1,4}}(\w+\W{{1,4}})?{re.escape(field)}\b"
    return bool(re.search(way, failure.node.compiled_code or "", re.IGNORECASE))
