"""Fills the shipped post-mortem template, or a team's own. Every value is escaped for Markdown."""

from collections.abc import Callable, Iterable
from importlib.resources import files

from jinja2 import StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup
from msgspec.structs import asdict

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.postmortem import Postmortem
from dbt_rca.domain.wording import counted, lasting, listed, utc
from dbt_rca.report import phrases
from dbt_rca.report.context import Context
from dbt_rca.report.markdown_blocks import block_text, escape
from dbt_rca.report.page import Block, Code
from dbt_rca.report.pages import parts
from dbt_rca.report.runbooks import runbook_of

_TO_FILL_IN = Markup("_To fill in_")


def fill(postmortem: Postmortem, context: Context) -> str:
    source = context.template
    if source is None:
        source = (files("dbt_rca.report.postmortem") / "default.md.j2").read_text(encoding="utf-8")
    if not source.strip():
        raise RcaError("The template is empty. Remove it to use the default one.")
    runbook = runbook_of(postmortem.incident)
    steps = {step: Markup(text) for step, text in runbook.steps.items()} if runbook else None
    environment = _environment(context)
    try:
        return environment.from_string(source).render(asdict(postmortem), runbook=steps)
    except TemplateSyntaxError as error:
        raise RcaError(f"The template is invalid at line {error.lineno}: {error.message}") from None
    except Exception as error:  # A template is a program, and can raise anything.
        names = listed([*postmortem.__struct_fields__, "runbook"], limit=20)
        raise RcaError(f"The template failed: {error}. Its variables are {names}.") from None


def _environment(context: Context) -> SandboxedEnvironment:
    # With autoescape on, `Markup` marks what is Markdown already, also through macros and `safe`.
    environment = SandboxedEnvironment(
        autoescape=True,
        finalize=_as_markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Callable[..., object]] = {
        "utc": lambda moment: moment and utc(moment),
        "lasting": lasting,
        "counted": counted,
        "listed": listed,
        "label": lambda node: node and context.label(node),
        "origin": lambda origin: phrases.origin_text(origin, context) or None,
        "exposure": lambda exposure: exposure.label,
        "code": lambda text, language="sql": _blocks([Code(text, language)]),
        "table": lambda rows, limit=parts.MOST_ROWS: _blocks(parts.result(rows, limit)),
        "refs": lambda refs: _blocks(parts.refs_table(refs, context)),
    }
    environment.filters.update(filters)
    return environment


def _as_markdown(value: object) -> Markup:
    if value is None:
        return _TO_FILL_IN
    return value if isinstance(value, Markup) else Markup(escape(str(value)))


def _blocks(blocks: Iterable[Block]) -> Markup:
    return Markup("\n\n".join(map(block_text, blocks)))
