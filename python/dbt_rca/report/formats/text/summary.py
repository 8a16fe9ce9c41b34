"""The summary that follows a run."""

from collections.abc import Collection, Iterator, Sequence

from rich.text import Text

from dbt_rca.domain.causes import Confidence
from dbt_rca.domain.commands import rca_command
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Status
from dbt_rca.domain.wording import clipped, counted, listed
from dbt_rca.report import phrases
from dbt_rca.report.context import Context
from dbt_rca.report.formats.text.layout import Layout, styled
from dbt_rca.report.pages.plan import effect, resume_command

_COLOURS = {Status.PASSED: "green", Status.WARNED: "yellow"}
_STYLES = {
    "SQL": "cyan",
    "Wrong now": "red",
    "Stale": "yellow",
    "Next": "bold",
    "Then": "bold",
    "More": "dim",
}
_TOLD_IN_FULL = 5
_TOLD_IN_BRIEF = 20
_MOST_NAMES = 4
_LONGEST_CLAUSE = 1200
_MOST_LINES = 11  # Below an incident's heading.
_ALWAYS = ("Origin", "Traced to", "Wrong now", "Caution", "Next", "Then")
_IF_THERE_IS_ROOM = (
    *("Or", "Trigger", "Or hold", "Beyond dbt", "SQL", "Also", "Stale"),
    *("Affects", "At fault", "Seen in", "Ruled out"),
)
_MORE = ("More", "add --verbose")


def summary_lines(report: Report, context: Context, layout: Layout) -> Iterator[Text]:
    colour = _COLOURS.get(report.status, "red")
    title = styled(f"{phrases.MARKS[report.status]} {phrases.headline(report)}", f"bold {colour}")
    incidents = phrases.worst_first(report.incidents)
    if report.status is Status.PASSED and not incidents:
        remarks = (styled(" ".join(note.split()), "dim") for note in report.notes)
        yield Text(" · ").join([title, *remarks])
        return

    yield layout.tagged(title, tag_of(incidents[0])) if len(incidents) == 1 else title
    if error := phrases.unexplained_error(report):
        yield Text()
        yield from layout.hanging("  ", styled(error.strip()))
    then, notes = then_of(context), [("Note", note) for note in report.notes]
    if len(incidents) == 1:
        yield from [Text()] if context.verbose or error else []
        yield from incident_lines(incidents[0], context, layout, then)
        yield from fact_lines(notes, layout)
        return
    for number, incident in enumerate(incidents[:_TOLD_IN_FULL], start=1):
        yield Text()
        yield layout.tagged(Text(f"Incident {number} of {len(incidents)}"), tag_of(incident))
        yield from incident_lines(incident, context, layout)
    if rest := incidents[_TOLD_IN_FULL:]:
        yield Text()
        yield from _in_brief(rest, layout)
    yield from fact_lines([*then, *notes], layout)


def incident_lines(
    incident: Incident, context: Context, layout: Layout, then: Sequence[tuple[str, str]] = ()
) -> list[Text]:
    """What broke, why, what is wrong now and what to do. The rest is added while it fits."""
    facts = [fact for fact in (*_facts_of(incident, context), *then) if fact[1]]
    if context.verbose:
        return [*_story(incident.statement, incident.because, layout), *fact_lines(facts, layout)]

    def lines(because: Sequence[str], labels: Collection[str]) -> list[Text]:
        kept = [fact for fact in facts if fact[0] in labels]
        more = [] if (kept, because) == (facts, incident.because) else [_MORE]
        return [*_story(incident.statement, because, layout), *_labelled([*kept, *more], layout)]

    because, labels = incident.because, {*_ALWAYS}
    if len(whole := lines(because, dict(facts))) <= _MOST_LINES:
        return whole
    # A chain ends in the cause, and begins with what is nearest to the symptom.
    while len(because) > 1 and len(lines(because, labels)) > _MOST_LINES:
        because = (*because[:-2], because[-1])
    for label in _IF_THERE_IS_ROOM:
        if len(lines(because, {*labels, label})) <= _MOST_LINES:
            labels.add(label)
    return lines(because, labels)


def _story(statement: str, because: Sequence[str], layout: Layout) -> Iterator[Text]:
    yield from layout.hanging("  ", styled(clipped(statement, _LONGEST_CLAUSE), "bold"))
    for clause in because:
        lead = styled("    because ", "dim")
        yield from layout.hanging(lead, styled(clipped(clause, _LONGEST_CLAUSE)))


def _facts_of(incident: Incident, context: Context) -> list[tuple[str, str]]:
    ruled_out = (f"{item.hypothesis} ({item.because})" for item in incident.ruled_out)
    return [
        (phrases.origin_label(incident), phrases.origin_text(incident.origin, context)),
        ("SQL", clipped((incident.origin.sql or "").strip(), 400)),
        ("Trigger", incident.trigger.summary if incident.trigger else ""),
        ("At fault", phrases.refs_text(incident, context)),
        ("Seen in", listed((clipped(name, 60) for name in context.labels(incident.symptoms)), 3)),
        ("Ruled out", " · ".join(ruled_out)),
        *phrases.impact_facts(incident, context, _MOST_NAMES),
        ("Or", "\n".join(phrases.other_stories(incident))),
        ("Also", "\n".join(incident.contributing)),
        ("Caution", phrases.caution(incident)),
        ("Next", phrases.next_text(incident)),
        ("Or hold", _hold_command(incident, context)),
    ]


def fact_lines(facts: Sequence[tuple[str, str]], layout: Layout) -> list[Text]:
    return [Text(), *_labelled(facts, layout)] if facts else []


def _labelled(facts: Sequence[tuple[str, str]], layout: Layout) -> Iterator[Text]:
    shown = [(label, styled(text, _STYLES.get(label, ""))) for label, text in facts]
    return layout.labelled(shown, "  ")


def then_of(context: Context) -> list[tuple[str, str]]:
    plan = context.plan
    if not plan or not plan.steps:
        return []
    return [("Then", f"{resume_command(plan)}    {effect(plan, context)}")]


def _hold_command(incident: Incident, context: Context) -> str:
    plan, is_in_a_source = context.plan, (incident.origin.node or "").startswith("source.")
    if not (plan and is_in_a_source and incident.source_refs and incident.cause.can_be_held):
        return ""
    return rca_command(
        "quarantine", plan.job, incident.id, "--reason", incident.cause, *plan.target_arguments
    )


def tag_of(incident: Incident) -> Text:
    colour = "green" if incident.confidence is Confidence.PROVEN else "yellow"
    return Text(" · ".join(phrases.tags(incident)), colour)


def _in_brief(incidents: Sequence[Incident], layout: Layout) -> Iterator[Text]:
    title = f"{counted(len(incidents), 'more incident')}: {phrases.tally(incidents)}"
    yield from layout.hanging("", Text(title))
    for incident in incidents[:_TOLD_IN_BRIEF]:
        line = styled(clipped(" ".join(incident.statement.split()), 160))
        line.append(f" ({incident.cause})", "dim")
        yield from layout.hanging("  - ", line)
    hidden = len(incidents[_TOLD_IN_BRIEF:])
    more = f"And {hidden:,} more. " if hidden else ""
    advice = f"{more}For all of them, add: --report incidents.html"
    yield from layout.hanging("  ", Text(advice, "dim"))
