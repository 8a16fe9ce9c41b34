"""Holds an answer against what was planted. It reads only the public fields of an incident."""

from dataclasses import dataclass

from support.mutants.faults import Truth

# These say that a source sent wrong rows, or too few.
_OF_A_SOURCE = {
    *("redelivered-batch", "duplicate-in-source", "duplicate-lookup-row", "null-in-source"),
    *("bad-value-in-source", "unparsable-value", "missing-parent", "late-data", "missing-data"),
    *("volume-spike", "distribution-shift", "unit-change", "sign-flip", "time-shift"),
    "schema-change",
}


@dataclass(frozen=True)
class Score:
    right: bool
    """Each fault has one true incident, and there is no other."""
    proven: bool
    """It is right, and each incident is proven."""
    wrongly_proven: tuple[str, ...]
    """What is false in each proven incident that matches no fault."""


def score(truths: tuple[Truth, ...], incidents) -> Score:
    errors = [[falsehood(truth, incident) for truth in truths] for incident in incidents]
    told = sorted(row.index(None) if None in row else -1 for row in errors)
    right = told == list(range(len(truths)))
    are_proven = [incident.confidence == "proven" for incident in incidents]
    false = (row for row, is_proven in zip(errors, are_proven, strict=True) if is_proven)
    return Score(right, right and all(are_proven), tuple(" / ".join(r) for r in false if all(r)))


def falsehood(truth: Truth, incident) -> str | None:
    origin = (incident.origin.node or "nothing").rpartition(".")[2]
    said = f"{incident.cause} in {origin}"
    if origin not in truth.origins:
        return f"{said}: the origin is {truth.origins[0]}"
    if not truth.source_causes:
        if incident.category not in ("logic", "configuration") or incident.cause in _OF_A_SOURCE:
            return f"{said}, category {incident.category}: the model is at fault"
        if incident.cause == "code-change" and not truth.was_edited:
            return f"{said}: no commit brought the bug"
        return None
    if incident.category not in ("data", "dependency") or incident.cause not in truth.source_causes:
        return f"{said}, category {incident.category}: it is {truth.source_causes[0]}"
    if origin != truth.origins[0]:
        return None
    if truth.column and incident.origin.column not in (None, truth.column):
        return f"{said}.{incident.origin.column}: the column is {truth.column}"
    named = {ref.values.get("file_name") for ref in incident.source_refs} - {None}
    if truth.files and (innocent := named - set(truth.files)):
        return f"{said}: no row of {min(innocent)} is at fault"
    return None
