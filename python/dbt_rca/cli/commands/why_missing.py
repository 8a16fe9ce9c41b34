"""`dbt-rca why-missing`."""

import click

from dbt_rca.cli.options import location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.argument("model")
@click.option(
    "--from", "start", required=True, metavar="NODE", help="A model, or source:NAME.TABLE."
)
@click.option("--where", required=True, metavar="SQL", help="Which rows of that node.")
@location_options
@output_options
def command(model: str, start: str, where: str, flags: Flags, output: Output) -> None:
    """Find the filter, join or watermark that loses rows.

    \b
    Example: dbt-rca why-missing fct_orders --from source:raw.orders --where "id = 42"
    """
    from dbt_rca.workflows.questions import why_missing
    from dbt_rca.workflows.workspace import Workspace

    output.emit(why_missing(Workspace.open(flags, output.terminal), model, start, where))
