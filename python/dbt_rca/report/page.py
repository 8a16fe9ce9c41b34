"""Content that is laid out once and rendered as text, Markdown or HTML.

Strings here are plain text. Each renderer escapes it for its own format.
"""

from typing import Literal

from msgspec import Struct

from dbt_rca.domain.incident import Value


class Paragraph(Struct, frozen=True, tag=True):
    text: str


class Bullets(Struct, frozen=True, tag=True):
    items: tuple[str, ...]


class Facts(Struct, frozen=True, tag=True):
    """Labelled values. A pair without a value is not shown."""

    pairs: tuple[tuple[str, str | None], ...]

    @property
    def known(self) -> list[tuple[str, str]]:
        return [(label, value) for label, value in self.pairs if value]


class Table(Struct, frozen=True, tag=True):
    columns: tuple[str, ...]
    rows: tuple[tuple[Value, ...], ...]


class Code(Struct, frozen=True, tag=True):
    """Shown whole and never wrapped, so that it can be copied and run."""

    text: str
    language: Literal["sql", "yaml", "bash", "text"] = "sql"


class Prose(Struct, frozen=True, tag=True):
    """Markdown, shown as it is. Any value in it has been escaped already."""

    markdown: str


Block = Paragraph | Bullets | Facts | Table | Code | Prose


class Section(Struct, frozen=True, kw_only=True):
    title: str = ""
    blocks: tuple[Block, ...] = ()
    sections: tuple["Section", ...] = ()
    folded: bool = False
    """Closed at first. Text shows only its title, unless it is verbose."""


class Page(Struct, frozen=True, kw_only=True):
    title: str
    markdown: str | None = None
    """The whole page, heading included, when it is written in Markdown instead of sections."""
    sections: tuple[Section, ...] = ()
    data: object = None
    """What the page says, as the record to write when JSON is asked for."""
