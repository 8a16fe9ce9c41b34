"""A column that does not exist: did its supplier lose it, or was its name mistyped?"""

from dataclasses import replace as amend

from msgspec.structs import replace
from sqlglot import exp

from dbt_rca.diagnose.errors.blame import Blame, blame, is_latest, is_new, ran_before
from dbt_rca.diagnose.errors.classify import verdict_of
from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.places import mentions, place_of_error, place_of_word
from dbt_rca.diagnose.errors.precedent import (
    is_slip,
    nearest_column,
    seems_supplier,
    trace_of_column,
    unused_columns,
)
from dbt_rca.diagnose.errors.rivals import (
    NAMED,
    UNGROUNDED,
    as_trigger,
    commit_instead,
    source_instead,
    weighed,
)
from dbt_rca.diagnose.errors.supply import End, Supply
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.incident import Evidence, Incident, Origin, incident_id
from dbt_rca.domain.project import Node
from dbt_rca.domain.wording import listed


def explain_missing_column(failure: Failure) -> Incident | None:
    ends = _ends(failure)
    if not ends:
        return None
    end = max(ends, key=lambda each: _fit(failure, each))
    if end.outdated:
        return _outdated(failure, end)
    if end.node is end.path[0] and not failure.node.keeps_history:
        found = _blame(failure, end)
        # SQL that ran as it is must have got its list of columns from a var or from the data.
        is_written = bool(found.change) or not ran_before(failure)
        return _mistyped(
            failure, end, found, weighed(NAMED, doubted=len(ends) > 1 or not is_written)
        )
    return _weigh(failure, end, is_sole=len(ends) == 1)


def explain_misreported_column(failure: Failure) -> Incident | None:
    """Inside a subquery, DuckDB reports a column that a table lacks as an unknown table."""
    tree, table = failure.probes.parse(failure.node.compiled_code), failure.verdict.name
    columns = tree.find_all(exp.Column) if tree and table and failure.scene.reader else ()
    for name in dict.fromkeys(column.name for column in columns if column.table == table):
        verdict = verdict_of("missing-column", column=f"{table}.{name}")
        if incident := explain_missing_column(amend(failure, verdict=verdict)):
            return incident
    return None


def _ends(failure: Failure) -> list[End]:
    """Where the references that cannot be resolved would get the column from."""
    supply, name = Supply(failure.scene.project, failure.probes), failure.column.lower()
    table = (failure.verdict.column or "").lower().removesuffix(f".{name}").rpartition(".")[2]
    table = table if failure.verdict.column != failure.column else ""
    searches = list(supply.references(failure.node, name, table))
    if failure.is_in_view or failure.node.keeps_history:
        # A stored view or a table's history may need a column that the SQL never names.
        searches.append(supply.output(failure.node, name))
    failed = (ends for ends in searches if not any(end.found for end in ends))
    return list({end.node.id: end for ends in failed for end in ends}.values())


def _fit(failure: Failure, end: End) -> tuple[bool, ...]:
    had_it = bool(trace_of_column(failure, end))
    return end.outdated, had_it, bool(nearest_column(failure, end, unused=True)), end.node.is_input


def _blame(failure: Failure, end: End) -> Blame:
    def touches(change: Change) -> bool:
        was, now = (mentions("\n".join(it), end.column) for it in (change.removed, change.added))
        if change.node == _reader(failure, end).id:
            return change.kind is ChangeKind.NEW_NODE or (now and not was)
        return was

    path = (failure.node, *(node for node in end.path if node.id != failure.node.id))
    return blame(failure, path, touches, end.column)


def _weigh(failure: Failure, end: End, *, is_sole: bool) -> Incident:
    found, scene = _blame(failure, end), failure.scene
    change, trace = found.change, trace_of_column(failure, end)
    doubted = not (is_sole and end.node.is_input and end.columns) or found.untested
    if change and change.node != _reader(failure, end).id:
        is_reloaded = change.kind is ChangeKind.SEED and not doubted and ran_before(failure)
        lost_by = scene.project.nodes[change.node]
        return _lost(failure, end, lost_by, found, weighed(NAMED if is_reloaded else found.trial))
    if change:
        # An old commit's SQL also runs if it predates a column that the supplier has since lost.
        replaced = mentions("\n".join(change.removed), nearest_column(failure, end) or "")
        is_fresh = bool(scene.last_good) or (is_new(scene, change) and not trace)
        if is_fresh and end.node.is_input:
            return _on_one_day(failure, end, found, change)
        if replaced or is_fresh or (is_latest(scene, change) and not trace):
            confidence = weighed(found.trial, doubted=not (replaced or is_fresh))
            return _mistyped(failure, end, found, confidence)
        found, doubted = Blame(ruled_out=found.ruled_out), True
    if ran_before(failure):
        reason = f"{failure.node.label} read the column in the last good run"
        return _lost(failure, end, end.node, found, weighed(NAMED, doubted=doubted), reason)
    if sign := trace or seems_supplier(failure, end):
        story = NAMED if failure.is_in_view and len(end.path) == 2 else UNGROUNDED
        return _lost(failure, end, end.node, found, weighed(story, doubted=doubted), sign)
    return _mistyped(failure, end, found, weighed(UNGROUNDED))


def _on_one_day(failure: Failure, end: End, found: Blame, change: Change) -> Incident:
    """An edit began to read a column that a source lacks. Undoing it ends the error either way."""
    source, name = end.node, failure.spelled(end.column, end.node)
    question = f"Did {source.label} have {name} when the edit was written?"
    # The reader's own table may have had a column of that name, made from another.
    if trace := trace_of_column(failure, replace(end, path=end.path[1:])):
        unblamed = Blame(ruled_out=found.ruled_out)
        lost = _lost(failure, end, source, unblamed, weighed(NAMED, doubted=True), trace)
        instead = commit_instead(change, Cause.SQL_ERROR, question)
        return replace(lost, trigger=as_trigger(change), alternatives=(instead,))
    was, now = "\n".join(change.removed), "\n".join(change.added)
    near = (nearest_column(failure, end) or "").lower()
    swapped = any(mentions(was, each) and not mentions(now, each) for each in end.columns)
    # The edit misspells a column or gives one up, or it read this very name from elsewhere.
    is_telling = swapped or mentions(was, near) or is_slip(end.column, near)
    is_telling = is_telling or mentions(was, end.column) or not mentions(now, end.column)
    rivals = () if is_telling else (source_instead(source, name, f"lost {name}", question),)
    mistyped = _mistyped(failure, end, found, weighed(found.trial, doubted=rivals))
    return replace(mistyped, alternatives=rivals)


def _reader(failure: Failure, end: End) -> Node:
    """The node in whose file the reference stands, which may be an ephemeral one."""
    inlined = (node for node in end.path[:2] if node.materialized == "ephemeral")
    owner = next(inlined, failure.node)
    return failure.node if mentions(failure.node.raw_code, end.column) else owner


def _lost(
    failure: Failure, end: End, supplier: Node, found: Blame, confidence: Confidence, *signs: str
) -> Incident:
    name, near = failure.spelled(end.column, end.node), nearest_column(failure, end, unused=True)
    change, readers = found.change, _reader(failure, end).label
    place = place_of_word(failure.scene.project, supplier, near or "")
    origin = Origin(
        node=supplier.id,
        column=name,
        file=change.file if change else supplier.file,
        line=None if supplier.is_input else place.line or (change.line if change else None),
        commit=found.commit,
    )
    renamed = f"; the nearest name is {near}" if near else ""
    remedy = f"drop it in {readers}"
    if near:
        remedy = f"read {near} in {readers}, if that is its new name"
    elif unused := [failure.spelled(each, end.node) for each in unused_columns(failure, end)]:
        remedy += f". If it was renamed: {failure.node.label} does not read {listed(unused)}"
    return failure.upstream_incident(
        supplier,
        f"{readers} expects {name} from {supplier.label}, which does not have it",
        *signs,
        *found.because,
        statement=f"{supplier.label} no longer has the column {name}{renamed}",
        confidence=confidence,
        origin=origin,
        evidence=(*_listing(end), *found.evidence),
        ruled_out=found.ruled_out,
        next_step=f"Have {name} restored in {supplier.label}, or {remedy}.",
    )


def _mistyped(failure: Failure, end: End, found: Blame, confidence: Confidence) -> Incident:
    project, reader = failure.scene.project, _reader(failure, end)
    place = place_of_error(failure, reader, end.column) or place_of_word(
        project, reader, end.column
    )
    name, near = failure.spelled(end.column, end.node), nearest_column(failure, end)
    supplier = "an earlier step of its SQL" if end.node is reader else end.node.label
    doubt = f"Nothing shows that {supplier} ever had {name}, but it may have been renamed."
    is_doubtful = not (confidence is Confidence.PROVEN or found.change or end.node is reader)
    return failure.incident(
        f"{reader.label} expects {name} from {supplier}, which does not have it",
        *found.because,
        id=incident_id(Cause.SQL_ERROR, place.file or reader.id, end.column),
        statement=f"{reader.label} reads the column {name}, which does not exist"
        + (f"; the nearest name is {near}" if near else ""),
        confidence=confidence,
        origin=replace(place, column=name, commit=found.commit),
        evidence=(*_listing(end), *found.evidence),
        ruled_out=found.ruled_out,
        next_step=f"Correct {name}{f' to {near}' if near else ''} in"
        f" {place.file or reader.label}. {doubt if is_doubtful else ''}".strip(),
    )


def _outdated(failure: Failure, end: End) -> Incident:
    table = end.node
    how = "Set on_schema_change on it and build it" if table.keeps_history else "Build it"
    return failure.incident(
        f"the SQL of {table.label} gives {end.column}, but its relation is from before that",
        id=incident_id(Cause.OUTDATED_TABLE, table.id),
        statement=f"{table.label} has not been built with its column {end.column}",
        cause=Cause.OUTDATED_TABLE,
        category=Category.CONFIGURATION if table.keeps_history else Category.DEPENDENCY,
        origin=Origin(node=table.id, column=end.column, file=table.file),
        evidence=_listing(end),
        next_step=f"{table.label} is behind its SQL. {how}, then {failure.node.label}.",
    )


def _listing(end: End) -> tuple[Evidence, ...]:
    claim = f"{end.node.label} has these columns, and not {end.column}"
    listing = Evidence(claim=claim, result=({"columns": ", ".join(end.columns)},))
    return (listing,) if end.columns else ()
