"""`dbt-rca quarantine`."""

from collections.abc import Callable

import click

from dbt_rca.cli.options import at_option, job_option, location_options, output_options
from dbt_rca.cli.output import Output, agrees
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.holds import Quarantine
from dbt_rca.report import render
from dbt_rca.report.pages.holds import holds_page


@click.command()
@click.argument("subject", metavar="[INCIDENT | source:NAME.TABLE]", required=False)
@click.option("--where", metavar="SQL", help="With a source: the condition of the rows to hold.")
@click.option("--reason", metavar="TEXT", help="Why they are held. Every run shows it.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@job_option
@location_options
@at_option
@output_options
def command(
    subject: str | None,
    where: str | None,
    reason: str | None,
    yes: bool,
    job: str | None,
    flags: Flags,
    output: Output,
) -> int:
    """Hold bad source rows out of dbt, or list what is held.

    The source is not written to. Afterwards, `resume` repairs what the rows reached.

    \b
    Example: dbt-rca quarantine 4f2a9c01 --reason "the file came twice"
    """
    from dbt_rca.workflows.quarantine.by_hand import list_holds, quarantine
    from dbt_rca.workflows.workspace import Workspace

    if subject is None and (where is not None or reason is not None):
        raise RcaError("Say what to hold: an incident's id, or source:NAME.TABLE with --where.")
    if subject is not None and not (reason or "").strip():
        raise RcaError("Say why the rows are held, with --reason TEXT.")
    workspace = Workspace.open(flags, output.terminal)
    if subject is None:
        done = list_holds(workspace)
    else:
        confirm = confirming(output, "Hold them?", yes=yes)
        done = quarantine(workspace, subject, where, reason or "", confirm, job)
    output.emit(holds_page(done))
    return 0


def confirming(output: Output, question: str, *, yes: bool) -> Callable[[Quarantine], None]:
    def confirm(shown: Quarantine) -> None:
        output.terminal.say(render(holds_page(shown), "text"))
        if not (yes or agrees(question)):
            if output.formats != {"text"}:
                output.emit(holds_page(shown))
            raise RcaError("Nothing was done. To go ahead without being asked, add --yes.")

    return confirm
