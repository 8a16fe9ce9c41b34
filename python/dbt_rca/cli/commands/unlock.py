"""`dbt-rca unlock`."""

import click

from dbt_rca.cli.options import at_option, job_option, location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.option("--reason", metavar="TEXT", required=True, help="Why, for the audit trail.")
@click.option("--force", is_flag=True, help="Remove the lock of a live run too, which stops it.")
@job_option
@location_options
@at_option
@output_options
def command(reason: str, force: bool, job: str | None, flags: Flags, output: Output) -> None:
    """Remove a job's lock on one target.

    \b
    Example: dbt-rca unlock --job nightly -t prod --reason "removed the second file"
    """
    from dbt_rca.workflows.locks import unlock
    from dbt_rca.workflows.workspace import Workspace

    output.emit(unlock(Workspace.open(flags, output.terminal), job, reason, force=force))
