"""Text for a terminal or a log.

Strings reach rich only inside `Text`, so that nothing in them is read as its markup.
"""

from collections.abc import Iterable
from typing import IO

from rich.console import Console
from rich.text import Text

from dbt_rca.domain.diff import Diff
from dbt_rca.domain.incident import Incident
from dbt_rca.domain.report import Report
from dbt_rca.domain.why import Why
from dbt_rca.report.context import Context, Document
from dbt_rca.report.formats.text.blocks import page_lines
from dbt_rca.report.formats.text.diff import diff_lines
from dbt_rca.report.formats.text.layout import Layout
from dbt_rca.report.formats.text.summary import incident_lines, summary_lines
from dbt_rca.report.formats.text.why import why_lines
from dbt_rca.report.pages import page_of

_WIDEST = 110


def render(document: Document, context: Context) -> str:
    return _plain(_lines(document, context, Layout()))


def render_incident(incident: Incident, context: Context) -> str:
    return _plain(incident_lines(incident, context, Layout()))


def show(document: Document, context: Context, file: IO[str] | None) -> None:
    console = Console(file=file)
    layout = Layout(min(console.width, _WIDEST) if console.is_terminal else None)
    text = Text("\n").join(_lines(document, context, layout))
    console.print(text, soft_wrap=True)


def _lines(document: Document, context: Context, layout: Layout) -> Iterable[Text]:
    if isinstance(document, Report):
        return summary_lines(document, context, layout)
    if isinstance(document, Diff):
        return diff_lines(document, context, layout)
    if isinstance(document, Why):
        return why_lines(document, context, layout)
    return page_lines(page_of(document, context), layout, context.verbose)


def _plain(lines: Iterable[Text]) -> str:
    return "\n".join(line.plain for line in lines)
