"""What the artifacts alone say about a check that found bad data."""

from typing import Literal

from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.incident import Incident, Origin, incident_id
from dbt_rca.domain.project import Node, Project, as_names, label_of, unquoted
from dbt_rca.domain.run import NodeResult, Outcome
from dbt_rca.domain.wording import counted, listed

_KEY_ARGUMENTS = ("combination_of_columns", "column_list", "key")


def is_failed_check(result: NodeResult) -> bool:
    is_check = result.node.startswith(("test.", "source."))
    return is_check and result.outcome in (Outcome.FAILED, Outcome.WARNED)


def severity_of(result: NodeResult) -> Literal["error", "warning"]:
    return "warning" if result.outcome is Outcome.WARNED else "error"


def tested_nodes(project: Project, check_id: str) -> list[str]:
    check = project.nodes.get(check_id)
    if check is None or check.kind == "source":
        return [check_id] if check_id.startswith("source.") else []
    return [check.tested_node] if check.tested_node else list(project.parents(check_id))


def statement_of(project: Project, result: NodeResult) -> str:
    """One line, in counts and names."""
    if result.node.startswith("source."):
        return f"{project.label(result.node)} {result.message or 'is not fresh'}".rstrip(".")
    test = project.nodes.get(result.node)
    nodes = tested_nodes(project, result.node)
    tested = listed(map(project.label, nodes), 3)
    number = result.failures or 0
    at_least = "at least " if test and number and test.config.get("limit") == number else ""
    if test and test.check and number and (said := _monitor_says(project, test, number, at_least)):
        return f"{tested or test.name} {said}"
    if test and test.check and number and (wrong := _what_is_wrong(project, test, number)):
        return f"{tested or test.name} has {at_least}{wrong}"
    name = test.check.name if test and test.check and tested else label_of(result.node)
    rows = f" with {at_least}{counted(number, 'row')}" if number else ""
    verb = "fail" if len(nodes) > 1 else "fails"
    return f"{tested} {verb} {name}{rows}" if tested else f"{name} fails{rows}"


def unexplained(project: Project, result: NodeResult, why: str = "") -> Incident:
    tested = next(iter(tested_nodes(project, result.node)), None)
    node, test = project.nodes.get(tested or ""), project.nodes.get(result.node)
    column = unquoted(test.check.column) if test and test.check and test.check.column else None
    origin = Origin(node=tested, column=column, file=node.file if node else None)
    if result.node.startswith("source."):
        return _stale_source(project, result, origin)
    return Incident(
        id=incident_id("check", result.node),
        statement=statement_of(project, result),
        because=(why,) if why else (),
        category=Category.DATA,
        severity=severity_of(result),
        origin=origin,
        symptoms=(result.node,),
        bad_rows=result.failures,
        next_step="Run the test's compiled SQL, and give one of its rows to dbt-rca trace."
        if why
        else "Run dbt-rca explain where it can read the warehouse, to trace the rows.",
    )


def _stale_source(project: Project, result: NodeResult, origin: Origin) -> Incident:
    return Incident(
        id=incident_id("absent", result.node),
        statement=statement_of(project, result),
        because=("no newer row has arrived within the limit that its freshness sets",),
        cause=Cause.MISSING_DATA,
        category=Category.DEPENDENCY,
        confidence=Confidence.LIKELY,
        severity=severity_of(result),
        origin=origin,
        symptoms=(result.node,),
        next_step=f"Check the job that loads {project.label(result.node)}, and its sender.",
    )


def _what_is_wrong(project: Project, test: Node, number: int) -> str | None:
    assert test.check is not None
    name, arguments, column = test.check.name, test.check.arguments, test.check.column
    key = as_names(next(filter(None, map(arguments.get, _KEY_ARGUMENTS)), column))
    if key and name in ("unique", "unique_combination_of_columns", "duplicates"):
        return f"{number:,} duplicated {key[0] if len(key) == 1 else '(' + ', '.join(key) + ')'}"
    parent = _other_parents(project, test) or "its parent"
    wording = {
        "not_null": f"{number:,} null {column}",
        "accepted_values": f"{counted(number, 'unexpected value')} in {column}",
        "accepted_range": f"{counted(number, 'row')} with {column} out of range",
        "relationships": f"{counted(number, 'row')} whose {column} is not in {parent}",
    }
    return wording.get(name) if column else None


def _monitor_says(project: Project, test: Node, number: int, at_least: str) -> str | None:
    """A dbt_rca test's failure rows stand for groups, columns or keys, and not for bad rows."""
    check = test.check
    if check is None or check.package != "dbt_rca":
        return None
    arguments = check.arguments

    def names(argument: str, otherwise: str = "") -> str:
        return listed(as_names(arguments.get(argument) or check.column), 3, "or") or otherwise

    def some(noun: str) -> str:
        return f"{at_least}{counted(number, noun)}"

    upstream = _other_parents(project, test) or "its upstream"
    period = arguments.get("period") or "day"
    groups = listed(as_names(arguments.get("group_by")))
    in_groups = f", in {some('group')} by {groups}" if groups else ""
    by_groups = f", by {groups}" if groups else ""
    lately = f"in the last full {period}"
    return {
        "row_count": f"has an unusual number of rows {lately}{in_groups}"
        if names("timestamp_column")
        else f"has too few rows{in_groups}",
        "freshness": f"is not fresh by its {names('timestamp_column', 'time')}{by_groups}",
        "null_rate": f"has too many nulls in {names('columns', 'its columns')}{by_groups}",
        "distribution": f"has unusual values of {names('columns', 'a column')} {lately}{by_groups}",
        "incremental_watermark": f"is out of step with {upstream} for {some('key')}",
        "reconciliation": f"differs from {upstream} in {some('total')}",
        "backlog": f"is further behind {upstream} than its limit allows",
        "rescued_rows": f"has rows that the loader could not parse{in_groups}",
        "schema": f"differs from its pinned schema in {some('column')}",
        "snapshot_key": f"has {some('key')} that a snapshot could not track",
        "snapshot_history": f"has {some('contradiction')} in its history",
    }.get(check.name)


def _other_parents(project: Project, test: Node) -> str:
    return listed(project.label(node) for node in test.parents if node != test.tested_node)
