"""A table, view or file that does not exist: whose is it, and why is it not there?"""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlglot import exp

from dbt_rca.config.placeholders import may_be_same
from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.mistakes import explain_mistake
from dbt_rca.diagnose.errors.places import mentions
from dbt_rca.diagnose.errors.rivals import NAMED, UNGROUNDED, weighed
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.errors import nearest
from dbt_rca.domain.incident import Alternative, Incident, Origin, incident_id
from dbt_rca.domain.project import Node, Project
from dbt_rca.domain.run import Outcome
from dbt_rca.domain.wording import counted, listed

UNSELECTED = incident_id(Cause.MISSING_RELATION, "unselected")


def explain_missing_relation(failure: Failure) -> Incident | None:
    missing = missing_node(failure)
    if missing is None:
        return _written_by_hand(failure)
    stored = failure.probes.stored(missing)
    # From outside, a relation that the role may not see looks just like one that is not there.
    may_be_there = failure.verdict.kind == "missing-or-hidden" or stored
    moved = () if stored else _pointed_elsewhere(failure, missing)
    reason, next_step = _why(failure, missing)
    if stored:
        reason, next_step = f"{missing.label} is back, so it came late or was being replaced", ""
    ran = {result.node for result in failure.scene.run.results}
    is_unselected = not stored and missing.kind != "source" and missing.id not in ran
    return failure.incident(
        f"{failure.node.label} reads {missing.label}, which was not in the warehouse",
        reason,
        id=UNSELECTED if is_unselected else incident_id(Cause.MISSING_RELATION, missing.id),
        statement=f"{missing.label} {'did' if stored else 'does'} not exist",
        confidence=weighed(
            NAMED if missing.is_input else UNGROUNDED, doubted=may_be_there or moved
        ),
        alternatives=moved,
        transient=bool(stored),
        origin=Origin(node=missing.id, file=missing.file),
        next_step=next_step or f"Run again, and make the job wait for {missing.label}.",
    )


def _pointed_elsewhere(failure: Failure, missing: Node) -> tuple[Alternative, ...]:
    """An edit gave the source another address, so its loader may have done nothing wrong."""
    good = failure.scene.last_good
    old = good.project.nodes.get(missing.id) if good and missing.kind == "source" else None
    if old is None or may_be_same(old.relation or "", missing.relation or ""):
        return ()
    return (
        Alternative(
            story=f"{missing.label} was {old.relation} in the last good run, and the edit to"
            f" {missing.file} is the mistake.",
            settled_by=f"Is the loader meant to write to {missing.relation} now?",
            cause=Cause.BAD_CONFIGURATION,
            category=Category.CONFIGURATION,
            origin=Origin(node=missing.id, file=missing.file),
        ),
    )


def as_one_selection(project: Project, merged: Incident, each: Sequence[Incident]) -> Incident:
    """Nodes that the selection left out, and that were never built, are one fault."""
    missing = list(dict.fromkeys(project.label(one.origin.node or "") for one in each))
    if len(missing) == 1:
        return merged
    only_tests = all(node.startswith("test.") for node in merged.symptoms)
    readers = counted(len(merged.symptoms), "test" if only_tests else "node")
    remedy = (
        "Pass --indirect-selection cautious to leave those tests out"
        if only_tests
        else "Defer to a target where they exist"
    )
    return replace(
        merged,
        statement=f"{readers} read {len(missing)} nodes that this selection does not build",
        because=(merged.because[0], f"{listed(missing)} are not selected, and not in this target"),
        contributing=(),
        next_step=f"{remedy}, or select the missing nodes too.",
    )


def missing_node(failure: Failure) -> Node | None:
    named = (failure.verdict.relation or "").replace(":", ".").lower()
    project, parts = failure.scene.project, named.split(".")
    ids = [*project.ancestors(failure.node.id), failure.node.id]
    upstream = [project.nodes[each] for each in ids if each in project.nodes]
    stored = [node for node in upstream if node.relation and node.holds_data]
    if failure.verdict.kind == "missing-file":
        path = failure.verdict.relation
        return next((node for node in stored if path and path in (node.relation or "")), None)
    tables = [node for node in stored if _address(node)[-len(parts) :] == parts]
    schemas = [node for node in stored if _address(node)[:-1][-len(parts) :] == parts]
    # Several schemas may hold a table of that name, and some engines do not say which they mean.
    fitting = sorted(tables or schemas, key=lambda node: bool(failure.probes.stored(node)))
    is_bare = len(parts) == 1 and _reads_bare(failure, named)
    return None if is_bare else next(iter(fitting), None)


def _address(node: Node) -> list[str]:
    return [(part or "").lower() for part in (node.database, node.schema, node.identifier)]


def _reads_bare(failure: Failure, name: str) -> bool:
    """The SQL has the name without a schema, as for a CTE, and defines no such CTE."""
    tree = failure.probes.parse(failure.node.compiled_code)
    if tree is None or name in (cte.alias.lower() for cte in tree.find_all(exp.CTE)):
        return False
    return any(table.name.lower() == name and not table.db for table in tree.find_all(exp.Table))


def _why(failure: Failure, missing: Node) -> tuple[str, str]:
    label = missing.label
    if missing.kind == "source":
        near = _nearest_table(failure, missing)
        hint = f"; the nearest name in its schema is {near}" if near else ""
        reason = f"{label} was not loaded, or was renamed or dropped{hint}"
        return reason, f"Check the job that loads {label}, and its name in {missing.file}."
    outcome = next((r.outcome for r in failure.scene.run.results if r.node == missing.id), None)
    if outcome is Outcome.OK:
        reason = f"this run built {label}, and it was then dropped, perhaps by a cascade"
        return reason, f"Look for a hook or another run that drops {label} or what it reads."
    is_test = failure.node.kind == "test"
    other_way = "pass --indirect-selection cautious" if is_test else "defer to where it exists"
    return f"this run did not build {label}", f"Build {label} first, or {other_way}."


def _nearest_table(failure: Failure, missing: Node) -> str | None:
    names = failure.probes.tables_beside(missing) or failure.message.suggested
    return nearest(missing.identifier or missing.name, names)


def _written_by_hand(failure: Failure) -> Incident | None:
    """A name that no ref() or source() gave: a CTE's, mistyped, or that of a table."""
    name = (failure.verdict.relation or "").rpartition(".")[2].lower()
    if not (mentions(failure.node.raw_code, name) and _reads_bare(failure, name)):
        return None
    tree, project = failure.probes.parse(failure.node.compiled_code), failure.scene.project
    known = {
        node.name: f"ref('{node.name}')" for node in project.nodes.values() if node.kind == "model"
    }
    known |= {cte.alias: cte.alias for cte in tree.find_all(exp.CTE)} if tree else {}
    near = nearest(name, known)
    return explain_mistake(
        failure,
        name,
        statement=f"{failure.node.label} reads {name}, which is neither a CTE nor a table",
        cause=Cause.SQL_ERROR,
        category=Category.LOGIC,
        next_step=f"Correct {name}{f' to {known[near]}' if near else ''} in {failure.node.file}.",
    )
