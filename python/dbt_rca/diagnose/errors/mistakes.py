"""SQL or Jinja that is wrong as it is written: the file, the line and the commit."""

import re
from typing import Any

from msgspec.structs import replace

from dbt_rca.dbt_io.lines import line_in_file
from dbt_rca.diagnose.changes.parts import jinja_of
from dbt_rca.diagnose.errors.blame import blame, is_new, ran_before
from dbt_rca.diagnose.errors.failure import Failure
from dbt_rca.diagnose.errors.places import mentions, place_of_error, place_of_word
from dbt_rca.diagnose.errors.rivals import NAMED, weighed
from dbt_rca.diagnose.errors.views import in_deepest_ephemeral
from dbt_rca.domain.changes import Change, ChangeKind
from dbt_rca.domain.errors import nearest
from dbt_rca.domain.incident import Incident, Origin, incident_id

# Unlike an ambiguous column, these cannot come from a change in what the node reads.
_WRONG_ANYWHERE = ("syntax", "missing-function", "undefined-name", "compilation", "missing-node")
_QUERIES = re.compile(r"\b(run_query|statement|get_columns_in_relation)\s*\(")


def explain_mistake(failure: Failure, word: str | None = None, **fields: Any) -> Incident:
    failure = in_deepest_ephemeral(failure)
    node, project = failure.node, failure.scene.project
    word = word or (failure.verdict.name or "").rpartition(".")[2] or failure.column
    raised = failure.place if failure.place.line else None
    spot = raised or _jinja_place(failure, word) or place_of_error(failure, node, word)
    owner = project.nodes.get(spot.node or "", node) if spot else node

    def touches(change: Change) -> bool:
        is_added = change.kind is ChangeKind.NEW_NODE
        return is_added or bool(spot and spot.sql and spot.sql in change.added)

    found = blame(failure, list({node.id: node, owner.id: owner}.values()), touches)
    change = found.change
    origin = spot or failure.place
    if change and change.file and found.cure and (not spot or change.file != spot.file):
        origin = Origin(node=change.node, file=change.file, line=change.line)
    # SQL that ran as it is, or that Jinja writes from rows, may have been broken by the data.
    is_suspect = change or not (ran_before(failure) or _QUERIES.search(jinja_of(project, node)))
    is_own_fault = failure.verdict.kind in _WRONG_ANYWHERE and is_suspect
    is_recent = change and is_new(failure.scene, change)
    story = NAMED if is_own_fault and origin.line else found.trial
    # An old commit's SQL may run only because it does not touch what has changed since.
    doubted = fields.get("alternatives") or not (is_recent or is_own_fault)
    if origin.file and (origin.line or found.cure) and failure.verdict.shared != "message":
        fields.setdefault("id", incident_id(failure.verdict.cause, origin.file))
    where = f"{origin.file}{f', line {origin.line}' if origin.line else ''}"
    return failure.incident(
        *([f"the fault is written in {where}"] if spot and origin is spot else []),
        *_suggestion(failure, word),
        *found.because,
        confidence=weighed(story, doubted=doubted),
        origin=replace(origin, column=failure.column or None, commit=found.commit),
        evidence=found.evidence,
        ruled_out=found.ruled_out,
        **fields,
    )


def _jinja_place(failure: Failure, word: str) -> Origin | None:
    """dbt counts lines from the start of the code that it was rendering."""
    message, node, project = failure.message, failure.node, failure.scene.project
    own = [file for file in message.macro_files if _is_in_project(failure, file)]
    if message.line and not own and (message.file or node.file):
        is_its_own = failure.is_of_run or node.is_in(message.file or "")
        file = node.file if is_its_own else message.file or node.file
        text = node.raw_code if file == node.file else ""
        lines = text.splitlines()
        return Origin(
            node=node.id or None,
            file=file,
            line=line_in_file(project, file, text, message.line - 1),
            sql=lines[message.line - 1].strip() if message.line <= len(lines) else None,
        )
    if own:
        place = place_of_word(project, replace(node, raw_code=""), word)
        return place if place.file == own[0] else Origin(node=node.id, file=own[0])
    if failure.verdict.cause in ("compilation-error", "missing-dependency", "bad-configuration"):
        place = place_of_word(project, node, word)
        return place if place.line else None
    return None


def _is_in_project(failure: Failure, file: str) -> bool:
    project = failure.scene.project
    ours = (m for m in project.macros.values() if m.id.startswith(f"macro.{project.name}."))
    return any(macro.file == file for macro in ours)


def _suggestion(failure: Failure, word: str) -> list[str]:
    good, project = failure.scene.last_good, failure.scene.project
    project = project if project.nodes or not good else good.project
    names = {
        "undefined-name": [macro.rpartition(".")[2] for macro in project.macros],
        "missing-node": [node.name for node in project.nodes.values() if node.holds_data],
    }.get(failure.verdict.kind, ())
    near = nearest(word, names)
    if near is None or mentions(near, word):
        return []
    return [f"nothing is named {word}; the nearest name is {near}"]
