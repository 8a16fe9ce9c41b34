"""Which commands and options an agent may use. Their names and help are the command line's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import cleandoc
from typing import Any

import click
import msgspec

from dbt_rca.domain.errors import RcaError

# No option here sends, writes, names a file or leads to another target.
_OFFERED = {
    "explain": ("no_warehouse",),
    "trace": ("model", "where"),
    "why_missing": ("model", "from", "where"),
    "why": ("model", "metric", "where", "against", "since", "by"),
    "diff": ("base", "select"),
    "impact": ("node", "column"),
    "plan": ("job", "from"),
}


@dataclass(frozen=True)
class Tool:
    name: str
    command: click.Command
    parameters: Mapping[str, click.Parameter]

    @property
    def description(self) -> str:
        return cleandoc(self.command.help or "").replace("\b\n", "")

    @property
    def schema(self) -> dict[str, Any]:
        described = {
            name: {
                **msgspec.json.schema(_type_of(one)),
                "description": getattr(one, "help", None) or "As dbt names it.",
            }
            for name, one in self.parameters.items()
        }
        return {
            "type": "object",
            "properties": described,
            "required": [name for name, one in self.parameters.items() if one.required],
            "additionalProperties": False,
        }

    def argv(self, given: Mapping[str, object], own: Sequence[str]) -> list[str]:
        """`own` are the server's options. No value can pass for one more."""
        if unknown := sorted(given.keys() - self.parameters.keys()):
            raise RcaError(f"{self.name} takes {', '.join(self.parameters)}, not {unknown[0]}.")
        options, arguments = list(own), list[str]()
        for name, one in self.parameters.items():
            if given.get(name) is not None:
                words = options if isinstance(one, click.Option) else arguments
                words += _words(name, one, given[name])
        return [self.name.replace("_", "-"), *options, "--", *arguments]


def offered(group: click.Group) -> dict[str, Tool]:
    tools = {}
    for name, allowed in _OFFERED.items():
        _, command, _ = group.resolve_command(click.Context(group), [name.replace("_", "-")])
        assert command
        named = {one.opts[0].lstrip("-").replace("-", "_"): one for one in command.params}
        tools[name] = Tool(name, command, {each: named[each] for each in allowed})
    return tools


def _type_of(parameter: click.Parameter) -> Any:
    if getattr(parameter, "is_flag", False):
        return bool
    return list[str] if parameter.multiple else str


def _words(name: str, parameter: click.Parameter, value: object) -> Iterator[str]:
    try:
        typed = msgspec.convert(value, _type_of(parameter))
    except msgspec.ValidationError as error:
        raise RcaError(f"{name}: {error}.") from None
    if isinstance(typed, bool):
        yield from parameter.opts[:1] if typed else ()
        return
    for text in typed if parameter.multiple else [typed]:
        yield f"{parameter.opts[0]}={text}" if isinstance(parameter, click.Option) else text
