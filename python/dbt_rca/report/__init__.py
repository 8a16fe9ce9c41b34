"""Renders what a command found. Nothing here queries, and each format loads on first use."""

from importlib import import_module
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from dbt_rca.domain.errors import RcaError
from dbt_rca.report.context import Context, Document

__all__ = ["FORMATS", "Context", "Document", "format_of", "render", "show"]

FORMATS = ("text", "json", "markdown", "html", "junit")

_EXTENSIONS = {
    ".txt": "text",
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".xml": "junit",
}
_NO_CONTEXT = Context()


def render(document: Document, format: str, context: Context = _NO_CONTEXT) -> str:
    """The document in one of `FORMATS`, ending in a newline."""
    if format not in FORMATS:
        raise RcaError(f"There is no format named {format}. Use one of: {', '.join(FORMATS)}.")
    context = context if format == "text" else replace(context, verbose=True)
    rendered: str = import_module(f"dbt_rca.report.formats.{format}").render(document, context)
    return rendered.rstrip("\n") + "\n"


def show(document: Document, context: Context = _NO_CONTEXT, file: IO[str] | None = None) -> None:
    """Prints the text format: coloured and wrapped on a terminal, plain anywhere else."""
    from dbt_rca.report.formats import text

    text.show(document, context, file)


def format_of(path: Path) -> str:
    """The format that a file's extension asks for."""
    if format := _EXTENSIONS.get(path.suffix.lower()):
        return format
    raise RcaError(
        f"Cannot tell which format to write to {path}. End its name in {', '.join(_EXTENSIONS)}."
    )
