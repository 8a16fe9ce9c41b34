"""Output often ends up in a CI log, whose runner takes some lines for commands."""

import re

_COMMAND_LINE = re.compile(r"^([^\S\n]*)(?=::.*::)", re.MULTILINE)
_COMMAND_MARK = re.compile(r"##(?=(vso)?\[)")


def defused(text: str) -> str:
    """The text, with any GitHub Actions or Azure Pipelines command in it broken."""
    return _COMMAND_MARK.sub("## ", _COMMAND_LINE.sub(r"\1> ", text))
