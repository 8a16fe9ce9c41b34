"""`dbt-rca locks`."""

import click

from dbt_rca.cli.options import at_option, job_option, location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@job_option
@location_options
@at_option
@output_options
def command(job: str | None, flags: Flags, output: Output) -> None:
    """Show locks, paused jobs, and who changed them.

    \b
    Example: dbt-rca locks --job nightly --target prod
    """
    from dbt_rca.workflows.locks import list_locks
    from dbt_rca.workflows.workspace import Workspace

    output.emit(list_locks(Workspace.open(flags, output.terminal), job))
