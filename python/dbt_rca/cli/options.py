"""The options that commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from dbt_rca.cli.output import Output
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import DBT_FLAGS, Flags
from dbt_rca.domain.locks import LockKind
from dbt_rca.report import FORMATS

Command = Callable[..., Any]

_FOLDER = click.Path(file_okay=False, path_type=Path)

job_option = click.option(
    "--job", metavar="NAME", help="The job's name. Each job has its own lock and history."
)
lock_option = click.option(
    "--lock",
    type=click.Choice([kind.value for kind in LockKind], case_sensitive=False),
    help="After a failure, soft releases the lock, hard keeps it, and auto decides. Default: soft.",
)


def location_options(function: Command) -> Command:
    """dbt's own flags, passed to the command as `flags`."""

    @click.option("--project-dir", type=_FOLDER, help="The folder of dbt_project.yml.")
    @click.option("--profiles-dir", type=_FOLDER, help="The folder of profiles.yml.")
    @click.option("--profile", metavar="NAME", help="The profile, as for dbt.")
    @click.option("--target", "-t", metavar="NAME", help="The profile's target, as for dbt.")
    @click.option("--target-path", type=_FOLDER, help="The folder of dbt's artifacts.")
    @click.option("--vars", metavar="YAML", help="Project variables, as for dbt.")
    @wraps(function)
    def with_flags(**options: Any) -> Any:
        typed = {name: options.pop(name) for name in DBT_FLAGS}
        return function(flags=Flags(**typed), **options)

    return with_flags


def at_option(function: Command) -> Command:
    """Goes below `location_options`, and adds to its `flags`."""

    @click.option(
        "--at", metavar="PLACE", help="Where the target must lead, as `dbt-rca locks` shows it."
    )
    @wraps(function)
    def with_place(flags: Flags, at: str | None, **options: Any) -> Any:
        return function(flags=replace(flags, at=at), **options)

    return with_place


def output_options(function: Command) -> Command:
    """`--format`, `--report` and `--verbose`, passed to the command as `output`."""

    @click.option(
        "--format",
        "output_format",
        type=click.Choice(FORMATS, case_sensitive=False),
        default="text",
        help="What goes to standard output. With any but text, nothing else goes there.",
    )
    @click.option(
        "--report",
        "reports",
        multiple=True,
        type=click.Path(dir_okay=False, path_type=Path),
        help="Also write this file, in the format of its extension. Repeatable.",
    )
    @click.option("--verbose", is_flag=True, help="In text, leave nothing out.")
    @wraps(function)
    def with_output(
        output_format: str, reports: tuple[Path, ...], verbose: bool, **options: Any
    ) -> Any:
        with Output(output_format, reports, verbose) as output:
            exit_code = function(output=output, **options)
        return exit_code or (RcaError.exit_code if output.is_cut_short else 0)

    return with_output
