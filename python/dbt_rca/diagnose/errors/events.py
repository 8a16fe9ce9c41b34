"""Errors that differ in their words or their nodes, and still come from one event."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.schemas import as_one_schema, schema_behind
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Incident, incident_id
from dbt_rca.domain.project import Project

Explained = tuple[Failure, Incident]
_BY_ONE_LIMIT = ("memory", "statement-timeout", "client-timeout", "input-output")
_ABSENT = ("missing-relation", "missing-or-hidden")


@dataclass(frozen=True)
class Event:
    id: str
    fewest: int = 2
    """How many different faults it takes to tell of it."""
    retell: Callable[[Incident, Sequence[Explained]], Incident] | None = None
    """Words the incident for all of them."""


def event_behind(failure: Failure, incident: Incident) -> Event | None:
    """What may have broken this node and others, each in a way of its own."""
    verdict, message = failure.verdict, failure.message
    if failure.is_of_run or incident.cause is not verdict.cause:
        return None
    if verdict.kind in _ABSENT:
        return _absent_schema(failure, incident)
    if verdict.kind == "missing-file" and verdict.relation:
        return _event(verdict.kind, str(PurePosixPath(verdict.relation.replace("\\", "/")).parent))
    if verdict.kind == "permission" and verdict.relation:
        schema = schema_behind(failure)
        return _event(verdict.kind, schema.name if schema else "")
    if verdict.category is Category.CONCURRENCY:
        return _event(verdict.cause)
    if verdict.kind in _BY_ONE_LIMIT:
        return _event(verdict.kind)
    if verdict.category is Category.DATA:
        return _same_rows(failure)
    # A line of a node's own file is a mistake of its own, however many others have made it too.
    if incident.origin.line or verdict.category is not Category.LOGIC:
        return None
    shared = next(iter(message.macro_files), None) or message.quoted_sql
    if shared is None or _is_dbts_own(shared):
        return None
    return _event(verdict.kind, shared, message.fingerprint(failure.node.name))


def _event(*parts: str) -> Event:
    return Event(incident_id("event", *parts))


def _absent_schema(failure: Failure, incident: Incident) -> Event | None:
    schema = schema_behind(failure)
    if schema is None:
        return None
    # Two tables can leave a schema that is still there for two reasons. More hardly do.
    fewest = 1 if schema.is_absent else 3 if schema.is_present else 2

    def retell(merged: Incident, group: Sequence[Explained]) -> Incident:
        return as_one_schema(schema, merged, [each for each, _ in group])

    return Event(incident_id(Cause.MISSING_RELATION, "schema", schema.name), fewest, retell)


def _same_rows(failure: Failure) -> Event | None:
    """With a warehouse, the rows are traced instead, and tell exactly."""
    if failure.scene.reader:
        return None
    gist, project = failure.message.gist, failure.scene.project
    if failure.node.id in project.nodes:
        # SQL that is not stored runs anew in each node that reads it.
        shared = sorted(_unstored_behind(project, failure.node.id))
        return _event(failure.verdict.kind, gist, *shared) if shared else None
    quotes_a_value = "'" in gist or '"' in gist
    return _event(failure.verdict.kind, gist) if quotes_a_value else None


def _unstored_behind(project: Project, node_id: str) -> set[str]:
    """The furthest views and ephemeral models whose SQL runs as part of the node's."""

    def furthest(each: str) -> Iterator[str]:
        for parent in project.parents(each):
            if project.nodes[parent].materialized in ("view", "ephemeral"):
                yield from _unstored_behind(project, parent) or [parent]

    return set(furthest(node_id))


def _is_dbts_own(file: str) -> bool:
    return file.startswith(("macros/materializations/", "macros/etc/", "macros/adapters/"))
