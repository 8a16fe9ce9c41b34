"""Text and blocks as Markdown, in which no value can become markup, a link or a mention."""

import re
from collections.abc import Iterable

from dbt_rca.domain.wording import printable
from dbt_rca.report.ci_commands import defused
from dbt_rca.report.page import Block, Bullets, Code, Facts, Paragraph, Prose, Table
from dbt_rca.report.phrases import value_text

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})
_MARKUP = re.compile(
    r"""
      [\\`*\[\]|~$\#]
    | (?<!\w)_+ | _+(?!\w)      # inside a word, as in fct_orders, an underscore is only text
    | :(?=//) | (?<=www)\.      # addresses, which would become links
    | ^[-+=:]                   # the start of a list, a rule or a CI command
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NUMBERED = re.compile(r"^(\d+)(?=[.)]( |$))")


def as_html(text: str) -> str:
    """The text on one line, for a place where only HTML is read."""
    return defused(" ".join(printable(text).split())).translate(_ENTITIES)


def escape(text: str) -> str:
    """The text on one line, to be read as text wherever in a document it is put."""
    line = " ".join(printable(text).split())
    line = _MARKUP.sub(lambda found: "".join(f"\\{mark}" for mark in found[0]), line)
    return _NUMBERED.sub(r"\1\\", line).translate(_ENTITIES)


def block_text(block: Block) -> str:
    match block:
        case Paragraph():
            return escape(block.text)
        case Bullets():
            return "\n".join(f"- {escape(item)}" for item in block.items)
        case Facts():
            # Another marker than that of bullets, or two lists in a row would merge.
            return "\n".join(f"* **{escape(name)}:** {escape(text)}" for name, text in block.known)
        case Table():
            rows = (_table_row(map(value_text, row)) for row in block.rows)
            return "\n".join([_table_row(block.columns), "|---" * len(block.columns) + "|", *rows])
        case Prose():
            return block.markdown
        case Code():
            longest = max(map(len, re.findall("`+", block.text)), default=0)
            fence = "`" * max(3, longest + 1)
            return f"{fence}{block.language}\n{defused(printable(block.text).strip())}\n{fence}"


def _table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"
