"""The page of a run and its incidents."""

from collections.abc import Sequence

from msgspec.structs import replace

from dbt_rca.domain.incident import Incident
from dbt_rca.domain.report import Report, RunSummary
from dbt_rca.domain.wording import clipped, counted, lasting, listed, utc
from dbt_rca.report import phrases
from dbt_rca.report.context import Context
from dbt_rca.report.page import Block, Code, Facts, Page, Paragraph, Prose, Section
from dbt_rca.report.pages import parts
from dbt_rca.report.pages.plan import plan_page
from dbt_rca.report.runbooks import runbook_of

_TOLD_IN_FULL = 5
_MOST_NAMES = 12


def run_page(report: Report, context: Context) -> Page:
    """The answer to the worst incident is in plain view, and all else is one fold away."""
    incidents = phrases.worst_first(report.incidents)
    error = phrases.unexplained_error(report)
    told = [incident_section(incident, context) for incident in incidents[:_TOLD_IN_FULL]]
    rest = incidents[_TOLD_IN_FULL:]
    return Page(
        title=f"{phrases.MARKS[report.status]} {phrases.headline(report)}",
        sections=(
            *parts.section("", *([Code(error, "text")] if error else [])),
            *(
                replace(one, sections=_folded("Details and evidence", one.sections))
                for one in told[:1]
            ),
            *(replace(one, folded=True) for one in told[1:]),
            *parts.section(
                counted(len(rest), "more incident"), *incident_table(rest, context), folded=True
            ),
            *(
                replace(one, sections=_folded("Its steps", one.sections))
                for one in plan_section(context)
            ),
            *closing_sections(report),
        ),
    )


def _folded(title: str, sections: tuple[Section, ...]) -> tuple[Section, ...]:
    return (Section(title=title, sections=sections, folded=True),) if sections else ()


def closing_sections(report: Report) -> list[Section]:
    facts = parts.facts_section("Run", _run_facts(report.run), folded=bool(report.incidents))
    return [*parts.notes_section(report.notes), *facts]


def incident_section(incident: Incident, context: Context) -> Section:
    facts = Facts(
        (
            ("Cause", " · ".join(dict.fromkeys([incident.cause.value, *phrases.tags(incident)]))),
            (phrases.origin_label(incident), phrases.origin_text(incident.origin, context)),
            ("Seen in", listed(context.labels(incident.symptoms), _MOST_NAMES)),
            *phrases.impact_facts(incident, context, _MOST_NAMES),
            ("Owners", listed(incident.impact.owners, _MOST_NAMES)),
            ("Caution", phrases.caution(incident)),
            ("Next", phrases.next_text(incident)),
            ("Incident", incident.id),
        )
    )
    return Section(
        title=incident.statement,
        blocks=(*parts.bullets(f"because {clause}" for clause in incident.because), facts),
        sections=tuple(detail_sections(incident, context)),
    )


def detail_sections(incident: Incident, context: Context) -> list[Section]:
    dependents = parts.dependents_table(incident.impact.beyond_dbt, context)
    return [
        *_fault_sections(incident, context),
        *parts.section("All that is affected beyond dbt", *dependents, folded=True),
        *_proof_sections(incident),
    ]


def _fault_sections(incident: Incident, context: Context) -> list[Section]:
    """The SQL, batches and rows at fault."""
    refs = incident.source_refs
    trigger = [incident.trigger.summary] if incident.trigger else []
    what = "Keys" if all(ref.by_key for ref in refs) else "Batches"
    nodes = listed(dict.fromkeys(context.labels(ref.node for ref in refs)))
    return [
        *parts.section("Trigger", *parts.bullets(trigger)),
        *parts.section("SQL at fault", *parts.sql(incident.origin.sql)),
        *parts.section(f"{what} at fault in {nodes}", *parts.refs_table(refs, context)),
        *parts.section("Sample rows", *parts.table(incident.samples)),
    ]


def _proof_sections(incident: Incident) -> list[Section]:
    times = tuple((label, utc(moment)) for label, moment in phrases.moments(incident.timeline))
    ruled_out = (f"{item.hypothesis}: {item.because}" for item in incident.ruled_out)
    return [
        *parts.facts_section("Timeline", Facts(times)),
        *parts.section("Ruled out", *parts.bullets(ruled_out)),
        *parts.section("Other stories that fit", *parts.bullets(phrases.other_stories(incident))),
        *parts.section("Contributing factors", *parts.bullets(incident.contributing)),
        *parts.evidence_section(incident.evidence),
        *_runbook_section(incident),
    ]


def _runbook_section(incident: Incident) -> list[Section]:
    if runbook := runbook_of(incident):
        return parts.section(f"Runbook: {runbook.title}", Prose(runbook.body), folded=True)
    return []


def plan_section(context: Context) -> list[Section]:
    if not context.plan or not (context.plan.steps or context.plan.lock):
        return []
    page = plan_page(context.plan, context)
    return [Section(title="Resume plan", blocks=(Paragraph(page.title),), sections=page.sections)]


def incident_table(incidents: Sequence[Incident], context: Context) -> list[Block]:
    rows = [
        {
            "Incident": incident.id,
            "What is wrong": clipped(incident.statement, 160),
            "Cause": incident.cause.value,
            "Origin": context.label(incident.origin.node or ""),
        }
        for incident in incidents
    ]
    return parts.table(rows, limit=None)


def _run_facts(run: RunSummary) -> Facts:
    start, end = run.started_at, run.finished_at
    return Facts(
        (
            ("Project", run.project),
            ("Job", run.job),
            ("Command", run.command),
            ("Target", " on ".join(filter(None, [run.target, run.adapter]))),
            ("Started", utc(start) if start else None),
            ("Took", lasting(end - start) if start and end else None),
            ("Results", ", ".join(f"{count:,} {status}" for status, count in run.counts.items())),
            ("dbt", run.dbt_version),
            ("Invocation", run.invocation_id),
        )
    )
