"""`dbt-rca diff`."""

from pathlib import Path

import click

from dbt_rca.cli.options import location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags
from dbt_rca.report import Context


@click.command()
@click.option(
    "--base", metavar="REF", help="A git ref. Default: the merge base with the default branch."
)
@click.option(
    "--state",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder whose manifest.json is the base.",
)
@click.option(
    "--select", "-s", metavar="NODES", multiple=True, help="Report only these, as dbt selects them."
)
@click.argument("more", nargs=-1, metavar="")
@location_options
@output_options
def command(
    base: str | None,
    state: Path | None,
    select: tuple[str, ...],
    more: tuple[str, ...],
    flags: Flags,
    output: Output,
) -> int:
    """Show what a change to the code does to the data.

    It replays the base and the working tree on the same rows, and builds nothing.
    Exits 1 if a test would start to fail or a model would not run.

    \b
    Example: dbt-rca diff --base main --select fct_orders+
    """
    from dbt_rca.workflows.diff import diff, publish
    from dbt_rca.workflows.workspace import Workspace

    if more and not select:
        raise click.UsageError(f"Put --base or --select before {more[0]}.")
    workspace = Workspace.open(flags, output.terminal)
    compared = diff(workspace, base, state, (*select, *more))
    output.emit(compared.diff, Context(project=compared.project))
    for problem in publish(workspace, compared):
        output.terminal.warn(problem)
    return compared.diff.exit_code
