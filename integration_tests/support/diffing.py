"""Compares two versions of a `MemoryWarehouse`'s project, without dbt."""

from msgspec.structs import replace

from dbt_rca.comparing.comparison import compare
from dbt_rca.comparing.versions import Versions
from dbt_rca.domain.project import label_of
from dbt_rca.domain.sides import Compiled, Side
from dbt_rca.workflows.diff import with_causes


def side_of(w):
    project, compiled = w.project, Compiled()
    models = [node for node in project.nodes.values() if node.kind in ("model", "snapshot")]
    full = w.compile([node.id for node in models], full_refresh=True)
    for node in (one for one in models if one.materialized == "incremental"):
        compiled.increments[node.id] = node.compiled_code
    nodes = {node.id: replace(node, compiled_code=full[node.id]) for node in models}
    return Side(project=replace(project, nodes={**project.nodes, **nodes}), compiled=compiled)


def diff_of(base, head, incidents=(), *, causes=False):
    """On the base's tables."""
    both = Versions(side_of(base), side_of(head), base)
    found = compare(both, incidents)
    return replace(found, tests=with_causes(both, found.tests)) if causes else found


def by_name(diff):
    return {label_of(model.node): model for model in diff.models}
