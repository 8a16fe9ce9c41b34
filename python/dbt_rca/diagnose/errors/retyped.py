"""An operation on the wrong type: did a column's type change, or is the SQL mistaken?"""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dbt_rca.diagnose.errors.blame import Blame, blame, is_latest, is_new, ran_before
from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.mistakes import explain_mistake
from dbt_rca.diagnose.errors.places import mentions, place_of_word
from dbt_rca.diagnose.errors.precedent import documented, edited_last
from dbt_rca.diagnose.errors.probes import Probe
from dbt_rca.diagnose.errors.rivals import (
    NAMED,
    UNGROUNDED,
    as_trigger,
    commit_instead,
    source_instead,
    weighed,
)
from dbt_rca.diagnose.errors.supply import End, Supply
from dbt_rca.diagnose.errors.views import was_valid
from dbt_rca.domain.causes import Cause, Confidence
from dbt_rca.domain.changes import Change
from dbt_rca.domain.incident import Incident, Origin
from dbt_rca.domain.project import Node

_COLUMNS_TRIED = 8
_CAST = re.compile(r"cast\s*\(|::|\bto_\w+\s*\(", re.IGNORECASE)
_FAMILIES = {
    "int": exp.DataType.NUMERIC_TYPES,
    "timestamp": exp.DataType.TEMPORAL_TYPES,
    "varchar": exp.DataType.TEXT_TYPES,
    "boolean": {exp.DataType.Type.BOOLEAN},
}
_WORDS = {"int": "a number", "timestamp": "a date or time", "varchar": "text", "boolean": "boolean"}


class Misfit(Struct, frozen=True):
    """A column of a parent with which, were it of another type, the SQL would be accepted."""

    end: End
    actual: str
    needed: str
    probe: Probe


def explain_retyped(failure: Failure) -> Incident | None:
    today = failure.probes.plan(failure.probes.sql_of(failure.node))
    misfits = list(_misfits(failure)) if today and today.error else []
    if not misfits:
        return None
    # In a comparison either side would do, and it is usually the one that turned into text.
    misfit = max(misfits, key=lambda it: (bool(_trace(failure, it)), it.needed != "varchar"))
    end, trace = misfit.end, _trace(failure, misfit)
    found = blame(failure, end.path, lambda _: False, end.column)
    change, scene = found.change, failure.scene
    if change and change.node == failure.node.id and (is_new(scene, change) or not trace):
        return _on_one_day(failure, misfit, change) if end.node.is_input else None
    # An old commit may have removed a cast that only today's data makes necessary.
    if change and change.node != failure.node.id and is_latest(scene, change):
        doubted = not (is_new(scene, change) or change.node == end.node.id)
        supplier = scene.project.nodes[change.node]
        return _retyped(failure, misfit, supplier, found, weighed(found.trial, doubted=doubted))
    if ran_before(failure):
        doubted = (len(misfits) > 1 and not trace) or not end.node.is_input or found.untested
        reason = f"{failure.node.label} ran with that column in the last good run"
        return _retyped(failure, misfit, end.node, found, weighed(NAMED, doubted=doubted), reason)
    if sign := trace or _weak_sign(failure):
        unblamed = Blame(ruled_out=found.ruled_out)
        return _retyped(failure, misfit, end.node, unblamed, weighed(UNGROUNDED), sign)
    return None


def _on_one_day(failure: Failure, misfit: Misfit, change: Change) -> Incident | None:
    """An edit needs a source's column to be of another type. None if the edit alone is at fault."""
    source, column = misfit.end.node, misfit.end.column
    if any(mentions(line, column) and _CAST.search(line) for line in change.removed):
        return None
    question = f"Was {column} {_WORDS[misfit.needed]} in {source.label} when the edit was written?"
    if trace := _trace(failure, misfit):
        retyped = _retyped(failure, misfit, source, Blame(), weighed(NAMED, doubted=True), trace)
        instead = commit_instead(change, Cause.SQL_ERROR, question)
        return replace(retyped, trigger=as_trigger(change), alternatives=(instead,))
    # The same signs, asked about the type that it has.
    family = family_of(misfit.actual, failure.probes.dialect) or ""
    own = replace(misfit.end, path=(failure.node, source))
    if _stored_trace(failure, own, family) or _holds_words(failure, misfit):
        return None
    instead = source_instead(source, column, f"changed the type of {column}", question)
    return explain_mistake(failure, alternatives=(instead,))


def _holds_words(failure: Failure, misfit: Misfit) -> bool:
    """Text without a digit never was a number or a time."""
    values = failure.probes.some_values(misfit.end.node, misfit.end.column)
    has_digits = any(character.isdigit() for value in values for character in str(value))
    return misfit.needed in ("int", "timestamp") and bool(values) and not has_digits


def family_of(spelled: str | None, dialect: str) -> str | None:
    try:
        kind = exp.DataType.build(spelled or "unknown", dialect=dialect).this
    except SqlglotError:
        return None
    return next((name for name, kinds in _FAMILIES.items() if kind in kinds), None)


def _misfits(failure: Failure) -> Iterator[Misfit]:
    probes, sql = failure.probes, failure.probes.sql_of(failure.node)
    supply = Supply(failure.scene.project, probes, through_renames=True)
    for parent, name in islice(_suspects(failure), _COLUMNS_TRIED):
        actual = (probes.stored(parent) or {})[name]
        for needed in (each for each in _FAMILIES if each != family_of(actual, probes.dialect)):
            probe = probes.plan(probes.swapped(sql, parent, _as(failure, parent, name, needed)))
            if probe and not probe.error:
                ends = [end for end in supply.output(parent, name, (failure.node,)) if end.found]
                here = End(path=(failure.node, parent), column=name, found=True)
                yield Misfit(ends[0] if ends else here, actual, needed, probe)
                break


def _suspects(failure: Failure) -> Iterator[tuple[Node, str]]:
    """The parents' columns that the SQL reads, those that the error points at first."""
    tree = failure.probes.parse(failure.probes.sql_of(failure.node))
    used = list(tree.find_all(exp.Column, exp.Identifier)) if tree else []
    computed = {each.name.lower() for each in used if _is_computed_with(each)}
    read = {each.name.lower() for each in used}
    tables = tree.find_all(exp.Table) if tree else ()
    parents = (failure.probes.node_read(table, failure.node) for table in tables)
    columns = [
        (parent, name, kind)
        for parent in {each.id: each for each in parents if each}.values()
        for name, kind in (failure.probes.stored(parent) or {}).items()
        if name in read
    ]

    def likeliness(column: tuple[Node, str, str]) -> tuple[bool, ...]:
        _, name, kind = column
        is_quoted = mentions(failure.message.quoted_sql or "", name)
        return is_quoted, mentions(failure.message.gist, kind.partition("(")[0]), name in computed

    return (column[:2] for column in sorted(columns, key=likeliness, reverse=True))


def _is_computed_with(used: exp.Expr) -> bool:
    return isinstance(used, exp.Column) and not isinstance(used.parent, exp.Select | exp.Alias)


def _as(failure: Failure, parent: Node, name: str, family: str) -> str:
    """The parent, with one column replaced by a null of another type."""
    outputs = (
        exp.alias_(exp.cast(exp.null(), family), each, quoted=True)
        if each.lower() == name
        else exp.column(each, quoted=True)
        for each in failure.probes.spellings(parent).values()
    )
    return f"{exp.select(*outputs).sql(failure.probes.dialect)} from {parent.relation}"


def _trace(failure: Failure, misfit: Misfit) -> str | None:
    """What shows that the column once had the type that is needed, as a clause."""
    valid = f"the view {failure.node.label} was valid when created"
    trace = _stored_trace(failure, misfit.end, misfit.needed)
    return trace or (valid if was_valid(failure) else None)


def _stored_trace(failure: Failure, end: End, family: str) -> str | None:
    dialect, declared = failure.probes.dialect, documented(end.node, end.column)
    if declared and family_of(declared.data_type, dialect) == family:
        return f"the project documents it as {declared.data_type}"
    for node in end.path[:-1]:
        kind = (failure.probes.stored(node) or {}).get(end.column)
        if family_of(kind, dialect) == family:
            return f"it was {kind} when {node.label} was last built"
    return None


def _weak_sign(failure: Failure) -> str | None:
    node = failure.node
    was_built = failure.probes.stored(node) and not edited_last(failure.scene.project, node)
    return f"{node.label} has been built before" if was_built else None


def _retyped(
    failure: Failure,
    misfit: Misfit,
    supplier: Node,
    found: Blame,
    confidence: Confidence,
    *signs: str,
) -> Incident:
    column, needed = failure.spelled(misfit.end.column, misfit.end.node), _WORDS[misfit.needed]
    place = place_of_word(failure.scene.project, supplier, column)
    accepted = misfit.probe.evidence(f"The engine accepts the SQL if {column} is {needed}")
    return failure.upstream_incident(
        supplier,
        f"{failure.node.label} needs {column} to be {needed}, and it is {misfit.actual}",
        *signs,
        *found.because,
        statement=f"{supplier.label} changed the type of {column} to {misfit.actual}",
        confidence=confidence,
        origin=Origin(
            node=supplier.id, column=column, file=place.file, line=place.line, commit=found.commit
        ),
        evidence=(accepted, *found.evidence),
        ruled_out=found.ruled_out,
        next_step=f"Have the type of {column} restored in {supplier.label}, or cast it where it"
        " is first read.",
    )
