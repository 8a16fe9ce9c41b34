"""A page in GitHub-flavoured Markdown."""

from collections.abc import Iterable, Iterator

from dbt_rca.report.context import Context, Document
from dbt_rca.report.markdown_blocks import as_html, block_text, escape
from dbt_rca.report.page import Section
from dbt_rca.report.pages import page_of


def render(document: Document, context: Context) -> str:
    page = page_of(document, context)
    if page.markdown is not None:
        return page.markdown
    return "\n\n".join([f"# {escape(page.title)}", *_sections(page.sections, level=2)])


def _sections(sections: Iterable[Section], level: int) -> Iterator[str]:
    for section in sections:
        body = [*map(block_text, section.blocks), *_sections(section.sections, level + 1)]
        if section.folded:
            summary = as_html(section.title)
            yield from [f"<details><summary>{summary}</summary>", *body, "</details>"]
        elif section.title:
            yield from [f"{'#' * level} {escape(section.title)}", *body]
        else:
            yield from body
