"""Fits text to a terminal's width."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from rich.console import Console
from rich.text import Text

from dbt_rca.domain.wording import printable
from dbt_rca.report.ci_commands import defused

_NARROWEST = 20
_TAG_COLUMN = 84


def styled(text: str, style: str = "") -> Text:
    return Text(defused(printable(text)).expandtabs(4), style)


class Layout(Struct, frozen=True):
    width: int | None = None
    """None for a log, where a phrase kept on one line can be searched for."""

    def hanging(self, lead: Text | str, body: Text, wrap: bool = True) -> Iterator[Text]:
        """The body after the lead, with its further lines indented to match."""
        first = Text.assemble(lead)
        if self.width and wrap:
            lines = body.wrap(Console(), max(self.width - first.cell_len, _NARROWEST))
        else:
            lines = body.split(allow_blank=True)
        for number, line in enumerate(lines):
            joined = Text.assemble(" " * first.cell_len if number else first, line)
            joined.rstrip()
            yield joined

    def labelled(self, pairs: Sequence[tuple[str, Text]], indent: str) -> Iterator[Text]:
        widest = max((len(label) for label, _ in pairs), default=0)
        for label, body in pairs:
            yield from self.hanging(styled(f"{indent}{label:{widest + 2}}", "dim"), body)

    def tagged(self, line: Text, tag: Text) -> Text:
        """The line with the tag set against the right margin."""
        margin = min(self.width or _TAG_COLUMN, _TAG_COLUMN)
        return Text.assemble(line, " " * max(margin - line.cell_len - tag.cell_len, 2), tag)
