"""The answer of `why`, on one screen."""

from collections.abc import Iterator

from rich.text import Text

from dbt_rca.domain.incident import Incident
from dbt_rca.domain.why import MetricVerdict, Why, figure
from dbt_rca.report import phrases
from dbt_rca.report.context import Context
from dbt_rca.report.formats.text.layout import Layout, styled
from dbt_rca.report.formats.text.summary import fact_lines, tag_of, then_of
from dbt_rca.report.pages import why as page

_MOST_NAMES = 4


def why_lines(why: Why, context: Context, layout: Layout) -> Iterator[Text]:
    colour = "yellow" if why.verdict is MetricVerdict.UNKNOWN else "green"
    tag = Text(why.verdict.replace("_", " "), colour)
    is_one = len(why.incidents) == 1
    yield layout.tagged(styled(why.statement, "bold"), tag_of(why.incidents[0]) if is_one else tag)
    yield Text()
    way = "drop" if (why.value or 0) < why.expected else "rise"
    for one in why.segments:
        figures = f": {figure(one.value)} against {figure(one.expected)}{page.mix_text(one)}"
        line = styled(f"{one.share:.0%} of the {way} is in {page.segment_text(one)}{figures}")
        if home := page.upstream_text(one, context):
            line.append(styled(f"   {home}", "dim"))
        yield from layout.hanging("  ", line)
    if not why.incidents:
        yield from layout.hanging("  ", Text(page.verdict_text(why)))
    for number, incident in enumerate(why.incidents, start=1):
        if not is_one:
            yield Text()
            yield layout.tagged(
                Text(f"Incident {number} of {len(why.incidents)}"), tag_of(incident)
            )
        for clause in incident.because:
            yield from layout.hanging(styled("    because ", "dim"), styled(clause))
        yield from () if is_one else fact_lines(_facts(incident, context), layout)
    closing = [
        (page.without_label(why), page.without_text(why)),
        ("Ruled out", " · ".join(one.hypothesis for one in why.ruled_out)),
        *(_facts(why.incidents[0], context) if is_one else ()),
        *then_of(context),
        *(("Note", note) for note in why.notes),
    ]
    yield from fact_lines([fact for fact in closing if fact[1]], layout)


def _facts(incident: Incident, context: Context) -> list[tuple[str, str]]:
    facts = [
        (phrases.origin_label(incident), phrases.origin_text(incident.origin, context)),
        ("SQL", (incident.origin.sql or "").strip()),
        ("Trigger", incident.trigger.summary if incident.trigger else ""),
        *phrases.impact_facts(incident, context, _MOST_NAMES),
        ("Or", "\n".join(phrases.other_stories(incident))),
        ("Next", phrases.next_text(incident)),
    ]
    return [fact for fact in facts if fact[1]]
