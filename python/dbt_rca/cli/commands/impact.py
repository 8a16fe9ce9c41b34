"""`dbt-rca impact`."""

from pathlib import Path

import click

from dbt_rca.cli.options import location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.argument("node")
@click.option("--column", metavar="NAME", help="Only what this column reaches.")
@click.option(
    "--search",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Also list the SQL and DAG files in this folder that name an affected table. Repeatable.",
)
@location_options
@output_options
def command(
    node: str, column: str | None, search: tuple[Path, ...], flags: Flags, output: Output
) -> None:
    """List what is downstream of a node or a column.

    NODE is a model, seed or snapshot, or source:NAME.TABLE. The list holds models, exposures,
    and what a lineage server knows.

    \b
    Example: dbt-rca impact source:raw.orders --column amount
    """
    from dbt_rca.workflows.questions import impact
    from dbt_rca.workflows.workspace import Workspace

    output.emit(impact(Workspace.open(flags, output.terminal), node, column, search))
