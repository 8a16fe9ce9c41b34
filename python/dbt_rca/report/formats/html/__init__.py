"""One self-contained page, which needs neither a network nor its script to be read."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

import pygments
from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers.sql import SqlLexer
from pygments.token import Token, is_token_subtype

from dbt_rca.domain import wording
from dbt_rca.domain.report import Report
from dbt_rca.domain.why import Why
from dbt_rca.report import phrases
from dbt_rca.report.context import Context, Document
from dbt_rca.report.formats.html.chart import chart_of
from dbt_rca.report.formats.html.layout import draw
from dbt_rca.report.formats.html.lineage import lineage_of
from dbt_rca.report.formats.html.waterfall import waterfall_of
from dbt_rca.report.page import Code
from dbt_rca.report.pages import page_of, plan, recent, run, why

_COLOURED = (Token.Keyword, Token.String.Single, Token.Number, Token.Comment)


def render(document: Document, context: Context) -> str:
    if isinstance(document, Report):
        return _environment().get_template("run.html").render(report=document, context=context)
    if isinstance(document, Why):
        return _environment().get_template("why.html").render(report=document, context=context)
    return _environment().get_template("page.html").render(page=page_of(document, context))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    script = _asset("report.js")
    environment.globals.update(
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        wording=wording,
        phrases=phrases,
        pages={"run": run, "plan": plan, "recent": recent, "why": why},
        Code=Code,
        lineage_of=lineage_of,
        draw=draw,
        chart_of=chart_of,
        waterfall_of=waterfall_of,
    )
    environment.filters.update(highlighted=_highlighted, markdown=_markdown)
    environment.tests.update(web_address=_is_web_address)
    return environment


def _asset(name: str) -> Markup:
    return Markup(files(__name__).joinpath("templates", name).read_text(encoding="utf-8"))


def _printable(value: object) -> object:
    return wording.printable(value) if type(value) is str else value


def _highlighted(code: Code) -> Markup:
    text = wording.printable(code.text).strip()
    if code.language != "sql":
        return Markup.escape(text)
    # Names and punctuation have no colour, and a span around each would triple the page.
    tokens = (
        (kind if any(is_token_subtype(kind, one) for one in _COLOURED) else Token.Text, value)
        for kind, value in SqlLexer().get_tokens(text)
    )
    spans = pygments.format(tokens, HtmlFormatter(nowrap=True))
    return Markup(spans.removesuffix("\n"))


def _markdown(text: str) -> Markup:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    return Markup(parser.render(text))


def _is_web_address(text: str | None) -> bool:
    """Only these become links: a `javascript:` address in a manifest stays text."""
    return text is not None and text.lower().startswith(("https://", "http://"))
