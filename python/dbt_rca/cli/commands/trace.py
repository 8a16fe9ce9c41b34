"""`dbt-rca trace`."""

import click

from dbt_rca.cli.options import location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.argument("model")
@click.option("--where", required=True, metavar="SQL", help="Which rows of MODEL.")
@location_options
@output_options
def command(model: str, where: str, flags: Flags, output: Output) -> None:
    """Find the source rows behind rows of a model.

    \b
    Example: dbt-rca trace fct_orders --where "order_id = 42"
    """
    from dbt_rca.workflows.questions import trace
    from dbt_rca.workflows.workspace import Workspace

    output.emit(trace(Workspace.open(flags, output.terminal), model, where))
