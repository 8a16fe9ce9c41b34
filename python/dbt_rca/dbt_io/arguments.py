"""Reads and writes dbt's command line."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from dbt_rca.domain.flags import DBT_FLAGS, Flags
from dbt_rca.domain.project import Node
from dbt_rca.domain.run import Location


def option_value(argv: Sequence[str], *names: str) -> str | None:
    """The last value given as `--name value`, `--name=value`, `-n value` or `-nvalue`."""
    value = None
    for word, following in zip(argv, [*argv[1:], None], strict=False):
        for name in names:
            prefix = f"{name}=" if name.startswith("--") else name
            if word == name:
                value = following
            elif word.startswith(prefix):
                value = word.removeprefix(prefix)
    return value


def flags_in(argv: Sequence[str]) -> Flags:
    def path(name: str) -> Path | None:
        value = option_value(argv, name)
        return Path(value) if value else None

    return Flags(
        project_dir=path("--project-dir"),
        profiles_dir=path("--profiles-dir"),
        profile=option_value(argv, "--profile"),
        target=option_value(argv, "--target", "-t"),
        target_path=path("--target-path"),
        vars=option_value(argv, "--vars"),
    )


def location_arguments(location: Location) -> list[str]:
    """The flags that send dbt to this location, wherever it starts."""
    options = {
        "--project-dir": location.project_dir,
        "--profiles-dir": location.profiles_dir,
        "--profile": location.profile,
        "--target": location.target,
        "--target-path": location.target_path,
        "--vars": vars_argument(location) if location.vars else None,
    }
    return [word for name, value in options.items() if value for word in (name, str(value))]


def vars_argument(location: Location) -> str:
    return json.dumps(dict(location.vars), default=str, ensure_ascii=False)


def selector(node: Node) -> str:
    """A `--select` term for the node."""
    # A space, comma or plus in a folder's name would be read as an operator.
    name = re.sub(r"[^\w.-]", "?", ".".join(node.fqn or (node.name,)))
    return f"fqn:{name},resource_type:{node.kind}"


def with_vars(argv: Sequence[str], location: Location) -> tuple[str, ...]:
    """The same command line, with the location's vars in place of its own."""
    value = vars_argument(location)
    return tuple(
        value if before == "--vars" else f"--vars={value}" if word.startswith("--vars=") else word
        for before, word in zip(["", *argv], argv, strict=False)
    )


def flag_arguments(flags: Flags) -> list[str]:
    typed = {f"--{name.replace('_', '-')}": getattr(flags, name) for name in DBT_FLAGS}
    return [word for name, value in typed.items() if value for word in (name, str(value))]
