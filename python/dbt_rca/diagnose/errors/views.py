"""The SQL of a view or an ephemeral model runs only in its readers, so its errors show there."""

from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.probes import Probe
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Incident, Origin
from dbt_rca.domain.project import Node
from dbt_rca.sql.build import column
from dbt_rca.sql.conditions import spelled

_IN_A_DEFINITION = ("missing-column", "stale-view", "type-mismatch")
_IN_INLINED_SQL = ("invalid-sql", "type-mismatch", "syntax", "missing-function")


def in_deepest_view(failure: Failure) -> Failure:
    """The same failure, moved to the view furthest up that fails like it on its own."""
    project = failure.scene.project
    for parent in (project.nodes[each] for each in project.parents(failure.node.id)):
        if parent.materialized == "view" and failure.is_like(_read(failure, parent)):
            return in_deepest_view(replace(failure, node=parent))
    return failure


def in_deepest_ephemeral(failure: Failure) -> Failure:
    """The same, for SQL that dbt wrote into the node's."""
    project, probes = failure.scene.project, failure.probes
    parents = project.parents(failure.node.id) if failure.verdict.kind in _IN_INLINED_SQL else ()
    for parent in (project.nodes[each] for each in parents):
        if parent.materialized == "ephemeral" and failure.is_like(
            probes.plan(parent.compiled_code)
        ):
            return in_deepest_ephemeral(replace(failure, node=parent))
    return failure


def was_valid(failure: Failure) -> bool:
    """The view that the warehouse holds has this error too, though it was checked when created."""
    is_view = failure.node.materialized == "view"
    return failure.is_in_view or (is_view and failure.is_like(_read(failure, failure.node)))


def explain_stale_view(failure: Failure) -> Incident | None:
    """Trino stores a view's columns, and refuses the view once its `select *` gives others."""
    project, view = failure.scene.project, failure.node
    parents = [project.nodes[each] for each in project.parents(view.id)]
    if not failure.is_in_view or len(parents) != 1:
        return None
    [read] = parents
    account = {
        "statement": f"The columns of {read.label} changed beneath the view {view.label}",
        "next_step": f"Build {view.label} again.",
    }
    if read.is_input:
        origin = Origin(node=read.id, file=read.file)
        return failure.upstream_incident(read, origin=origin, **account)
    return failure.incident(cause=Cause.OUTDATED_TABLE, **account)


def _read(failure: Failure, view: Node) -> Probe | None:
    probes = failure.probes
    if failure.verdict.kind in _IN_A_DEFINITION:
        return probes.plan(f"select * from {view.relation}")
    # For a model, the search for the rows at fault goes through its views anyway.
    if failure.verdict.category is not Category.DATA or not failure.result.node.startswith("test."):
        return None
    check, stored = failure.node.check, list(probes.spellings(view).values())
    names = [spelled(check.column, stored)] if check and check.column else stored
    computed = [exp.Max(this=exp.cast(column(name), "varchar")) for name in names if name]
    query = exp.select(*computed).sql(probes.dialect)
    return probes.run(f"{query} from {view.relation}") if computed else None
