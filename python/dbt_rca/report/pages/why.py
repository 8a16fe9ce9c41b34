"""The page of `why`."""

from dbt_rca.domain.incident import Row, Value
from dbt_rca.domain.why import MetricVerdict, Segment, Why, figure
from dbt_rca.domain.wording import listed
from dbt_rca.report.context import Context
from dbt_rca.report.page import Facts, Page, Paragraph, Section
from dbt_rca.report.pages import parts
from dbt_rca.report.pages.run import incident_section, plan_section
from dbt_rca.report.phrases import value_text

_VERDICTS = {
    MetricVerdict.FAULT: "A fault moved it.",
    MetricVerdict.REAL_CHANGE: "No fault was found, so the change looks real.",
    MetricVerdict.USUAL: "That is within its usual range.",
    MetricVerdict.UNKNOWN: "No fault was found, but some could not be ruled out.",
}
_NEXT_TO_NOTHING = 0.1


def why_page(why: Why, context: Context) -> Page:
    return Page(
        title=why.statement,
        sections=(
            Section(blocks=(Paragraph(verdict_text(why)), *_facts(why))),
            *segments_section(why, context),
            *(incident_section(incident, context) for incident in why.incidents),
            *plan_section(context),
            *closing_sections(why),
        ),
    )


def _facts(why: Why) -> list[Facts]:
    return [Facts(((without_label(why), without_text(why)),))] if why.incidents else []


def segments_section(why: Why, context: Context) -> list[Section]:
    rows: list[Row] = [
        {
            "Segment": f"{segment_text(segment)} {upstream_text(segment, context)}".strip(),
            "Value": figure(segment.value),
            "Expected": figure(segment.expected),
            "Share of the change": f"{segment.share:.0%}{mix_text(segment)}",
        }
        for segment in why.segments
    ]
    return parts.section("Where", *parts.table(rows))


def closing_sections(why: Why) -> list[Section]:
    """An incident lists what was ruled out itself."""
    cleared = [f"{one.hypothesis}: {one.because}" for one in why.ruled_out if not why.incidents]
    return [
        *parts.section("Ruled out", *parts.bullets(cleared)),
        *parts.notes_section(why.notes),
        *parts.evidence_section(why.evidence),
    ]


def verdict_text(why: Why) -> str:
    is_spread = why.verdict is MetricVerdict.REAL_CHANGE and not why.segments
    return _VERDICTS[why.verdict] + " No segment stands out." * is_spread


def segment_text(segment: Segment) -> str:
    return " and ".join(_equality(name, value) for name, value in segment.values.items())


def upstream_text(segment: Segment, context: Context) -> str:
    nodes = listed(dict.fromkeys(context.labels(segment.upstream.values())))
    if len(segment.values) == 1:
        return nodes and f"(a column of {nodes})"
    return nodes and f"({listed(segment.upstream)} from {nodes})"


def mix_text(segment: Segment) -> str:
    if abs(segment.mix) < _NEXT_TO_NOTHING:
        return ""
    return f" ({segment.mix:.0%} by its weight, {segment.share - segment.mix:.0%} by its rate)"


def without_label(why: Why) -> str:
    return "Without them" if why.incidents[1:] else "Without it"


def without_text(why: Why) -> str:
    if why.unexplained is None or why.without is None:
        return ""
    if abs(why.unexplained) < _NEXT_TO_NOTHING:
        return f"{figure(why.without)}, as expected"
    if why.unexplained < 0:
        return f"{figure(why.without)}, which is off the other way"
    return f"{figure(why.without)}; {why.unexplained:.0%} of the change is not explained"


def _equality(name: str, value: Value) -> str:
    if value is None:
        return f"{name} is null"
    return (
        f"{name} = '{value_text(value)}'"
        if isinstance(value, str)
        else f"{name} = {value_text(value)}"
    )
