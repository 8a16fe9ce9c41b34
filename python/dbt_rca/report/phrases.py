"""The phrases that every format uses for a run and its incidents."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime

from dbt_rca.domain.causes import Cause, Confidence
from dbt_rca.domain.incident import (
    Dependent,
    Exposure,
    Incident,
    Origin,
    Row,
    SourceRef,
    Timeline,
    Value,
)
from dbt_rca.domain.project import Project
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Status
from dbt_rca.domain.wording import clipped, counted, in_utc, listed
from dbt_rca.report.context import Context

MARKS = {Status.PASSED: "✓", Status.WARNED: "!", Status.FAILED: "✗", Status.DID_NOT_RUN: "✗"}

_TROUBLE = {
    "failure": ("fail", "error", "runtime error", "partial success"),
    "warning": ("warn",),
    "skip": ("skipped",),
}
_REPEATS = (Cause.DUPLICATE_IN_SOURCE, Cause.DUPLICATE_LOOKUP_ROW, Cause.REDELIVERED_BATCH)
_LONGEST_VALUE = 200
_SEMANTIC_KINDS = ("semantic_model", "metric", "saved_query")


def headline(report: Report) -> str:
    """Such as `1 incident behind 4 failures and 11 skips`."""
    counts = report.run.counts
    totals = {noun: sum(counts.get(name, 0) for name in names) for noun, names in _TROUBLE.items()}
    trouble = listed(counted(total, noun) for noun, total in totals.items() if total)
    incidents = counted(len(report.incidents), "incident")
    if report.status is Status.DID_NOT_RUN:
        return f"Did not run: {incidents}" if report.incidents else "Did not run"
    if report.incidents and report.run.command == "logs":
        # One failure is often logged several times, so entries are not counted as failures.
        levels = {"error": counts.get("error", 0), "warning": counts.get("warn", 0)}
        entries = (counted(n, f"{it} entry", f"{it} entries") for it, n in levels.items() if n)
        return f"{incidents} in {listed(entries)}"
    if report.incidents:
        return f"{incidents} behind {trouble}" if trouble else incidents
    if report.status is Status.WARNED and not counts:
        return "Warned: nothing was verified"
    if report.status is Status.WARNED and report.notes and not trouble:
        return "Warned: nothing failed, but see the notes"
    if report.status is not Status.PASSED:
        return f"{report.status.capitalize()}: {trouble or 'no cause was found'}"
    passed = counts.get("pass", 0) + counts.get("success", 0)
    return f"No incidents: {counted(passed, 'node')} passed" if passed else "No incidents"


def unexplained_error(report: Report) -> str | None:
    """Why the run did not run, unless an incident already quotes it."""
    error = (report.run.error or "").strip()
    last_line = " ".join(error.rpartition("\n")[2].split())
    said = " ".join(" ".join((one.statement, *one.because)) for one in report.incidents)
    return error if error and last_line.lower() not in " ".join(said.lower().split()) else None


def worst_first(incidents: Iterable[Incident]) -> list[Incident]:
    return sorted(incidents, key=lambda incident: incident.severity != "error")


def tally(incidents: Iterable[Incident]) -> str:
    """The commonest causes, such as `sql-error ×31 and late-data ×2`."""
    causes = Counter(incident.cause for incident in incidents)
    return listed((f"{cause} ×{count:,}" for cause, count in causes.most_common()), limit=4)


def tags(incident: Incident) -> list[str]:
    """Such as `data` and `proven`."""
    flags = {"warning": incident.severity == "warning", "transient": incident.transient}
    # Two unknowns in a row would say nothing more than one.
    kinds = dict.fromkeys([incident.category.value, incident.confidence.value])
    return [*kinds, *(flag for flag, is_set in flags.items() if is_set)]


def value_text(value: Value) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return clipped(str(value), _LONGEST_VALUE)


def row_text(row: Row) -> str:
    return ", ".join(f"{column} = {value_text(value)}" for column, value in row.items())


def _blamed(ref: SourceRef, incident: Incident) -> str:
    """A repeated key names the sound row too."""
    is_the_key = ref.node == incident.origin.node and list(ref.values) == [incident.origin.column]
    is_repeated = incident.cause in _REPEATS and ref.by_key and is_the_key and ref.rows > 1
    share = f"{ref.rows - 1:,} of " if is_repeated else ""
    return f"{row_text(ref.values)} ({share}{counted(ref.rows, 'row')})"


def refs_text(incident: Incident, context: Context) -> str:
    """With their table's name, unless that is the origin."""
    refs = incident.source_refs
    elsewhere = {ref.node: None for ref in refs if ref.node != incident.origin.node}
    place = f" in {listed(context.labels(elsewhere))}" if elsewhere else ""
    blamed = (_blamed(ref, incident) for ref in refs if not ref.is_first_copy)
    at_fault = listed(blamed, limit=3) + place
    first = listed((row_text(ref.values) for ref in refs if ref.is_first_copy), limit=2)
    return f"{at_fault}, repeating {first}" if first else at_fault


def dependents_text(dependents: Iterable[Dependent], limit: int) -> str:
    """Such as `export.orders (dataset) and Churn (dashboard, Growth)`."""
    return listed(
        (f"{one.name} ({', '.join(filter(None, [one.kind, one.owner]))})" for one in dependents),
        limit,
    )


def position(file: str | None, line: int | None) -> str | None:
    return f"{file}:{line}" if file and line else file


def origin_label(incident: Incident) -> str:
    """Without a cause, the node is only as far as the fault could be followed."""
    return "Traced to" if incident.confidence is Confidence.UNKNOWN else "Origin"


def origin_text(origin: Origin, context: Context) -> str:
    known = [
        origin.node and context.label(origin.node),
        origin.column and f"column {origin.column}",
        position(origin.file, origin.line),
        origin.commit and f"commit {origin.commit[:7]}",
    ]
    return " · ".join(filter(None, known))


def reading(
    nodes: Collection[str], exposures: Iterable[Exposure], project: Project
) -> list[Exposure]:
    """Those that read one of the nodes, directly or through metrics."""

    def reads(node_id: str) -> bool:
        # An exposure that the manifest no longer holds may have read any of them.
        parents = project.parents(node_id) or nodes
        metrics = (one for one in parents if one.partition(".")[0] in _SEMANTIC_KINDS)
        return not set(parents).isdisjoint(nodes) or any(map(reads, metrics))

    return [one for one in exposures if reads(one.node)]


def impact_facts(incident: Incident, context: Context, limit: int) -> list[tuple[str, str]]:
    """What is wrong and what is only stale, each with the exposures that read it."""
    impact = incident.impact
    misled = reading(impact.wrong, impact.exposures, context.project)
    others = [one for one in impact.exposures if one not in misled]
    behind = reading(impact.stale, others, context.project)
    groups = {
        "Wrong now": (impact.wrong, misled),
        "Stale": (impact.stale, behind),
        "Affects": ((), [one for one in others if one not in behind]),
    }
    facts = []
    for label, (nodes, exposures) in groups.items():
        names = listed(context.labels(nodes), limit), listed((e.label for e in exposures), limit)
        if any(names):
            facts.append((label, " → ".join(filter(None, names))))
    if impact.beyond_dbt:
        facts.append(("Beyond dbt", dependents_text(impact.beyond_dbt, limit)))
    return facts


def next_text(incident: Incident) -> str:
    if not incident.runbook:
        return incident.next_step
    return f"{incident.next_step.removesuffix('.')} (runbook: {incident.runbook})".strip()


def caution(incident: Incident) -> str:
    if incident.outcome_unknown:
        return "The failed statement may have committed. Check the table before a rerun."
    return ""


def moments(timeline: Timeline) -> list[tuple[str, datetime]]:
    """The times that are known, earliest first."""
    named = {"Began": timeline.began, "Impacted": timeline.impacted, "Detected": timeline.detected}
    known = [(label, in_utc(moment)) for label, moment in named.items() if moment]
    return sorted(known, key=lambda pair: pair[1])


def other_stories(incident: Incident) -> list[str]:
    return [f"{other.story} To settle it: {other.settled_by}" for other in incident.alternatives]
