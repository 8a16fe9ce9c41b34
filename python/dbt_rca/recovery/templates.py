"""What a node's Jinja shows of its SQL, without starting dbt."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NoReturn

from jinja2 import TemplateError, Undefined, UndefinedError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import SandboxedEnvironment

from dbt_rca.domain.project import Node, Project

_UNKNOWN = "unknown_"
_CALLED = "called_"


class _Unknown(Undefined):
    """Prints as a name that is the same for the same expression. Nothing may branch on it."""

    __slots__ = ()

    def __str__(self) -> str:
        name = str(self._undefined_name)
        is_macro = "(" in name and not name.startswith(("var(", "env_var(", "ref(", "source("))
        digest = hashlib.sha256(name.encode()).hexdigest()[:8]
        return (_CALLED if is_macro else _UNKNOWN) + digest

    def __repr__(self) -> str:
        return str(self._undefined_name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("unsafe_callable", "alters_data", "jinja_pass_arg"):
            raise AttributeError(name)
        return _Unknown(name=f"{self!r}.{name}")

    def __call__(self, *arguments: object, **named: object) -> Any:
        return _Unknown(name=f"{self!r}({arguments}{named})")

    def _refuse(self, *_: object) -> NoReturn:
        raise UndefinedError

    __bool__ = __iter__ = __len__ = __eq__ = __ne__ = __contains__ = _refuse
    __hash__ = Undefined.__hash__


class _DbtBlocks(Extension):
    """dbt's own blocks, read as their bodies."""

    tags = {"snapshot", "materialization", "test"}  # noqa: RUF012 (Jinja's own attribute)

    def parse(self, parser: Parser) -> list[nodes.Node]:
        name = next(parser.stream).value
        while parser.stream.current.type != "block_end":
            next(parser.stream)
        return parser.parse_statements((f"name:end{name}",), drop_needle=True)


_JINJA = SandboxedEnvironment(
    undefined=_Unknown, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", _DbtBlocks]
)


def as_increment(node: Node, text: str) -> str | None:
    """As a later run renders it, with a name for whatever only dbt knows. None if that decides."""
    known = {"this": node.relation, "is_incremental": lambda: True, "execute": True}
    with suppress(TemplateError, LookupError, TypeError, ValueError, ArithmeticError):
        return _JINJA.from_string(text).render(known, config=lambda *_, **__: "")
    return None


def names_in(text: str) -> set[str]:
    """The variables that its Jinja reads."""
    try:
        return {one.name for one in _JINJA.parse(text).find_all(nodes.Name)}
    except TemplateError:
        return set()


def calls_a_macro(rendered: str) -> bool:
    return _CALLED in rendered


def texts_behind(project: Project, text: str, skip: str = "") -> Iterator[str]:
    """All that it could send: its text and its strings, and those of the macros that it calls.

    The arguments of calls to `skip` are left out.
    """
    pending, seen = [text], {text}
    while pending:
        texts, names = _read(pending.pop(), skip)
        yield from texts
        called = {code for name in names for code in _macros_named(project, name)} - seen
        pending += called
        seen |= called


@lru_cache(maxsize=4096)
def _read(source: str, skip: str) -> tuple[list[str], set[str]]:
    """Its texts, and the names that it calls."""
    try:
        template = _JINJA.parse(source)
    except TemplateError:
        return [source], set()
    names = set()
    for call in template.find_all(nodes.Call):
        name = getattr(call.node, "name", None) or getattr(call.node, "attr", None)
        if name in (skip, "log", "print"):
            call.args, call.kwargs = [], []
        elif name == "dispatch" and call.args:
            name = getattr(call.args[0], "value", None)
        names.add(str(name))
    strings = (one.value for one in template.find_all(nodes.Const) if isinstance(one.value, str))
    return [
        " x ".join(part.data for part in template.find_all(nodes.TemplateData)),
        *strings,
    ], names


def _macros_named(project: Project, name: str) -> Iterator[str]:
    built_in = ("macro.dbt.", f"macro.dbt_{project.adapter}.")
    for spelling in (name, f"default__{name}", f"{project.adapter}__{name}"):
        macros = project.macros_by_name.get(spelling, ())
        yield from (macro.code for macro in macros if not macro.id.startswith(built_in))
