"""`dbt-rca undo`."""

import click

from dbt_rca.cli.options import job_option, location_options, output_options
from dbt_rca.cli.output import Output, agrees
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.plan import Undone
from dbt_rca.report import Context, render
from dbt_rca.report.pages.plan import undone_page


@click.command()
@job_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--unlock", is_flag=True, help="Take over a lock that was kept. Needs --reason.")
@click.option("--reason", metavar="TEXT", help="Why the lock can go, for the audit trail.")
@location_options
@output_options
def command(
    job: str | None, yes: bool, unlock: bool, reason: str | None, flags: Flags, output: Output
) -> int:
    """Put back the tables that the last resume repaired.

    It refuses if one of them was written since.

    \b
    Example: dbt-rca undo --job nightly
    """
    from dbt_rca.workflows.undoing import undo
    from dbt_rca.workflows.workspace import Workspace

    def confirm(undone: Undone) -> None:
        output.terminal.say(render(undone_page(undone, Context()), "text"))
        if not (yes or agrees("Put them back?")):
            raise RcaError("Nothing was done. To undo without being asked, add --yes.")

    workspace = Workspace.open(flags, output.terminal)
    output.emit(
        undone_page(undo(workspace, job, confirm, (reason or "") if unlock else None), Context())
    )
    return 0
