"""`dbt-rca plan`."""

import click

from dbt_rca.cli.options import at_option, job_option, location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags
from dbt_rca.report import Context

from_option = click.option(
    "--from", "start", metavar="NODE", help="Start at this node, and leave out what comes before."
)


@click.command()
@job_option
@from_option
@location_options
@at_option
@output_options
def command(job: str | None, start: str | None, flags: Flags, output: Output) -> None:
    """Show the steps that put the warehouse right after a failure.

    It changes nothing in the warehouse, and also works after a plain dbt run.

    \b
    Example: dbt-rca plan --job nightly
    """
    from dbt_rca.workflows.planning import plan
    from dbt_rca.workflows.workspace import Workspace

    planned = plan(Workspace.open(flags, output.terminal), job, start)
    output.emit(planned.plan, Context(project=planned.project))
