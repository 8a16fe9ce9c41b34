"""Any `Page`, as lines of text."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from dbt_rca.report.formats.text.layout import Layout, styled
from dbt_rca.report.page import Block, Bullets, Code, Facts, Page, Paragraph, Prose, Section, Table
from dbt_rca.report.phrases import value_text

_GAP = "  "
_FOLD = "▸"


def page_lines(page: Page, layout: Layout, verbose: bool) -> Iterator[Text]:
    if page.markdown is not None:
        yield Text(page.markdown.rstrip())
        return
    yield from layout.hanging("", styled(page.title, "bold"))
    sections = _opened(page.sections) if verbose else page.sections
    yield from _sections(sections, layout, "  ")
    if _any_folded(sections):
        yield Text()
        hint = f"Lines marked {_FOLD} open with --verbose."
        yield from layout.hanging("  ", Text(hint, "dim"))


def _opened(sections: Iterable[Section]) -> tuple[Section, ...]:
    return tuple(replace(one, folded=False, sections=_opened(one.sections)) for one in sections)


def _any_folded(sections: Iterable[Section]) -> bool:
    return any(section.folded or _any_folded(section.sections) for section in sections)


def _sections(sections: Iterable[Section], layout: Layout, indent: str) -> Iterator[Text]:
    for section in sections:
        if section.folded:
            yield from layout.hanging(f"{indent}{_FOLD} ", styled(section.title))
            continue
        yield Text()
        inner = indent + "  " if section.title else indent
        if section.title:
            yield from layout.hanging(indent, styled(section.title, "bold"))
        for previous, block in zip((None, *section.blocks), section.blocks, strict=False):
            if isinstance(previous, Table | Code):
                yield Text()
            yield from _block(block, layout, inner)
        yield from _sections(section.sections, layout, inner)


def _block(block: Block, layout: Layout, indent: str) -> Iterator[Text]:
    match block:
        case Paragraph():
            yield from layout.hanging(indent, styled(block.text))
        case Bullets():
            for item in block.items:
                yield from layout.hanging(f"{indent}- ", styled(item))
        case Facts():
            yield from layout.labelled([(name, styled(text)) for name, text in block.known], indent)
        case Table():
            yield from _table(block, layout, indent)
        case Prose():
            yield from layout.hanging(indent, styled(block.markdown))
        case Code():
            yield from layout.hanging(indent, styled(block.text.strip(), "cyan"), wrap=False)


def _table(table: Table, layout: Layout, indent: str) -> Iterator[Text]:
    header, *rows = [
        [styled(value_text(cell)).plain.replace("\n", " ") for cell in row]
        for row in (table.columns, *table.rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    if layout.width and len(indent) + sum(widths) + len(_GAP) * (len(widths) - 1) > layout.width:
        yield from _records(header, rows, layout, indent)
        return
    for row in (header, *rows):
        line = _GAP.join(map(set_cell_size, row, widths))
        yield from layout.hanging(indent, Text(line, "dim" if row is header else ""), wrap=False)


def _records(
    header: list[str], rows: list[list[str]], layout: Layout, indent: str
) -> Iterator[Text]:
    """A table too wide for the terminal, one wrapped paragraph a row."""
    for row in rows:
        fields = [
            Text.assemble((f"{column} ", "dim"), cell)
            for column, cell in zip(header, row, strict=True)
            if cell
        ]
        yield from layout.hanging(f"{indent}- ", Text(" · ").join(fields))
