"""An engine's error may quote the row that it choked on."""

import re

from msgspec.structs import replace

from dbt_rca.config.secrets import MASK
from dbt_rca.domain.causes import Category
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.project import Project
from dbt_rca.domain.run import Run
from dbt_rca.external.logs.credentials import WHOLE_ROW

WITHHELD = "the engine's message is withheld, since it may quote a pii value; it is in dbt's log"

# After these words, engines and Python quote a value.
_QUOTED_VALUE = re.compile(
    r"(invalid input \w+ for (?:type|enum) [^:\n]*: |out of range: |Could not convert string |"
    r"[Cc]annot cast (?:value )?|Could not parse string |[Dd]uplicate key (?!value)|Key \(.*?\)=|"
    r"KeyError: |invalid literal for [^:\n]*: |to float: |Numeric value |The value )"
    r"""(?:".*"|'.*'|\(.*\))"""
)


def without_quoted_values(text: str) -> str:
    """For a log, whose errors cannot be tied to a node."""
    return _QUOTED_VALUE.sub(rf"\1{MASK}", text)


def without_whole_rows(run: Run) -> Run:
    """Of a row, only the value at fault is needed, and the rest of the message has that."""
    results = (
        replace(result, message=WHOLE_ROW.sub(MASK, result.message)) if result.message else result
        for result in run.results
    )
    return replace(run, results=tuple(results))


def without_private_values(project: Project, incident: Incident) -> Incident:
    failed = [node for node in (incident.origin.node, *incident.symptoms) if node]
    # An exception in a Python model may quote anything, as a KeyError does its key.
    raised = incident.category is Category.LOGIC and any(
        node in project.nodes and project.nodes[node].language == "python" for node in failed
    )
    if not raised and incident.category not in (Category.DATA, Category.UNKNOWN):
        return incident
    if not project.private_near(*failed):
        return incident
    evidence = [item for item in incident.evidence if not any("error" in r for r in item.result)]
    return replace(incident, because=(WITHHELD, *incident.because[1:]), evidence=tuple(evidence))
