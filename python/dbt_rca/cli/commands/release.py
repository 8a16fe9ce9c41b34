"""`dbt-rca release`."""

import click

from dbt_rca.cli.commands.quarantine import confirming
from dbt_rca.cli.options import at_option, job_option, location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags
from dbt_rca.report.pages.holds import holds_page


@click.command()
@click.argument("name", metavar="ID")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@job_option
@location_options
@at_option
@output_options
def command(name: str, yes: bool, job: str | None, flags: Flags, output: Output) -> int:
    """Let held rows through to dbt again.

    ID is the incident's, or one that `quarantine` lists. Afterwards, `resume` brings the rows in.

    \b
    Example: dbt-rca release 4f2a9c01
    """
    from dbt_rca.workflows.quarantine.by_hand import release
    from dbt_rca.workflows.workspace import Workspace

    confirm = confirming(output, "Release them?", yes=yes)
    output.emit(holds_page(release(Workspace.open(flags, output.terminal), name, confirm, job)))
    return 0
