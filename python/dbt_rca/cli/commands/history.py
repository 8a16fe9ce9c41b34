"""`dbt-rca history`."""

import click

from dbt_rca.cli.options import location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.option(
    "--days", type=click.IntRange(1, 36_500), default=30, help="How far to look back (default 30)."
)
@click.option("--notify", is_flag=True, help="Alert on what is overdue, and retry unsent alerts.")
@location_options
@output_options
def command(days: int, notify: bool, flags: Flags, output: Output) -> None:
    """Show past incidents, failure rates and durations.

    \b
    Example: dbt-rca history --target prod --days 7
    """
    from dbt_rca.report.pages.history import history_page
    from dbt_rca.workflows.history import history
    from dbt_rca.workflows.workspace import Workspace

    workspace = Workspace.open(flags, output.terminal)
    output.emit(history_page(history(workspace, days, notify=notify)))
