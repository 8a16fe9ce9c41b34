"""The schema of a table that is missing or forbidden, and whether all of it is."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from sqlglot import exp

from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.missing_relation import missing_node
from dbt_rca.domain.incident import Incident, Origin
from dbt_rca.domain.project import Node
from dbt_rca.domain.run import Outcome
from dbt_rca.domain.wording import counted, listed


@dataclass(frozen=True)
class Schema:
    name: str
    """In lower case, after its database where that is known."""
    is_absent: bool = False
    """The engine says so, or lists no table in it."""
    is_present: bool = False

    @property
    def label(self) -> str:
        return self.name.rpartition(".")[2]


def schema_behind(failure: Failure) -> Schema | None:
    verdict, node = failure.verdict, missing_node(failure)
    named = (verdict.schema or "").replace(":", ".").lower()
    if node and node.schema and named.rpartition(".")[2] in ("", node.schema.lower()):
        tables = failure.probes.tables_beside(node)
        is_absent = bool(named) or tables == []
        is_present = not is_absent and (bool(tables) or _was_used(failure, node))
        return Schema(_schema_of(node), is_absent, is_present)
    if named:
        return Schema(named, is_absent=True)
    qualifier, _, table = (verdict.relation or "").replace(":", ".").lower().rpartition(".")
    # An engine that names the table alone has found its schema.
    name = qualifier or _as_written(failure, table)
    return Schema(name, is_present=not qualifier) if name else None


def as_one_schema(schema: Schema, merged: Incident, failures: Sequence[Failure]) -> Incident:
    nodes = {node.id: node for each in failures if (node := missing_node(each))}
    named = {(each.verdict.relation or "").lower() for each in failures if not each.verdict.schema}
    tables = sorted(node.label for node in nodes.values()) or sorted(named)
    is_hidden = any(each.verdict.kind == "missing-or-hidden" for each in failures)
    gone = "missing, or hidden from this role" if is_hidden else "missing"
    statement = f"{counted(len(tables), 'table')} of the schema {schema.label} are {gone}"
    if any(each.verdict.schema for each in failures):
        statement = f"The schema {schema.label} is {gone}"
    elif schema.is_absent:
        statement = f"The schema {schema.label} is {gone}, or empty"
    reasons = [f"the run needed {listed(tables)}"] if tables else []
    if not schema.is_absent and not schema.is_present:
        reasons.append("no table of that schema was read, so all of it may be gone")
    first = nodes[min(nodes)] if nodes else None
    return replace(
        merged,
        statement=statement,
        because=(merged.because[0], *reasons),
        origin=Origin(node=first.id, file=first.file) if first else merged.origin,
        contributing=(),
        next_step=f"Check the job that creates and loads {schema.label}, and that this target"
        " names the right database and schema.",
    )


def _schema_of(node: Node) -> str:
    return ".".join(filter(None, (node.database, node.schema))).lower()


def _was_used(failure: Failure, missing: Node) -> bool:
    """This run read another source in the schema."""
    project = failure.scene.project
    built = (r.node for r in failure.scene.run.results if r.outcome is Outcome.OK)
    read = (project.nodes[parent] for node in built for parent in project.parents(node))
    return any(node.kind == "source" and _schema_of(node) == _schema_of(missing) for node in read)


def _as_written(failure: Failure, name: str) -> str:
    tree = failure.probes.parse(failure.node.compiled_code)
    tables = (t for t in tree.find_all(exp.Table) if t.name.lower() == name) if tree else ()
    return next((".".join(filter(None, (t.catalog, t.db))).lower() for t in tables), "")
