"""`dbt-rca pause`."""

import click

from dbt_rca.cli.options import at_option, job_option, location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.option("--reason", metavar="TEXT", help="Why, for the audit trail.")
@job_option
@location_options
@at_option
@output_options
def command(reason: str | None, job: str | None, flags: Flags, output: Output) -> None:
    """Refuse every run of a job on one target until it is enabled.

    \b
    Example: dbt-rca pause --job nightly -t prod --reason "vendor is reloading"
    """
    from dbt_rca.workflows.locks import pause
    from dbt_rca.workflows.workspace import Workspace

    output.emit(pause(Workspace.open(flags, output.terminal), job, reason))
