"""The right answers. A story is written `origins / categories / causes`."""

import json
from dataclasses import dataclass

from benchmarks.sealed import REPOSITORY

ANY_FAULT_OF_THE_MODEL = "*"
NO_FAULT_OF_THE_MODEL = {
    *("redelivered-batch", "duplicate-in-source", "duplicate-lookup-row", "null-in-source"),
    *("bad-value-in-source", "unparsable-value", "division-by-zero", "missing-parent"),
    *("late-data", "missing-data", "volume-spike", "distribution-shift", "unit-change"),
    *("sign-flip", "time-shift", "schema-change", "snapshot-updated-at", "unknown"),
}


@dataclass(frozen=True)
class Story:
    origins: list[str]
    categories: list[str]
    causes: list[str]

    def told_by(self, incident, by_category=True):
        cause = incident.get("cause", "unknown")
        open_ended = ANY_FAULT_OF_THE_MODEL in self.causes and f"-{cause}" not in self.causes
        return (
            short_name(incident["origin"].get("node")) in self.origins
            and (not by_category or incident.get("category") in self.categories)
            and (cause in self.causes or (open_ended and cause not in NO_FAULT_OF_THE_MODEL))
        )


@dataclass(frozen=True)
class Label:
    """One expected incident."""

    stories: list[Story]
    may_be_proven: bool
    trigger: str | None


def labels_of(case):
    return [read_label(entry) for entry in case.spec.get("expect", [])]


def read_label(entry):
    """`is` lists wordings of one story; `either` lists rivals that the evidence cannot part."""
    entry = {"is": entry} if isinstance(entry, str) else entry
    texts = entry.get("either") or entry["is"]
    texts = [texts] if isinstance(texts, str) else texts
    stories = [Story(*(part.split() for part in text.split("/"))) for text in texts]
    return Label(stories, "either" not in entry, entry.get("trigger"))


def short_name(unique_id):
    """`raw.orders` for a source, else the node's own name."""
    kind, *parts = (unique_id or "").split(".")
    return ".".join(parts[1:] if kind == "source" else parts[1:2])


def problems(case, manifest):
    """Names in the label that no answer could match."""
    schema = REPOSITORY / "docs" / "schemas" / "report.schema.json"
    enums = json.loads(schema.read_text(encoding="utf-8"))["$defs"]
    nodes = {short_name(n) for part in ("nodes", "sources", "macros") for n in manifest[part]}
    unknown = set()
    for label in labels_of(case):
        unknown |= {label.trigger} - nodes - {None, "commit"}
        for story in label.stories:
            unknown |= set(story.origins) - nodes
            unknown |= set(story.categories) - set(enums["Category"]["enum"])
            causes = {cause.removeprefix("-") for cause in story.causes}
            unknown |= causes - {ANY_FAULT_OF_THE_MODEL, *enums["Cause"]["enum"]}
    return [f"the label names {name}, which does not exist" for name in sorted(unknown)]
