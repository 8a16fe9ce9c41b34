"""`dbt-rca resume`."""

from typing import TYPE_CHECKING

import click

from dbt_rca.cli.commands.plan import from_option
from dbt_rca.cli.options import at_option, job_option, location_options, output_options
from dbt_rca.cli.output import Output, agrees
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.flags import Flags
from dbt_rca.report import Context, render

if TYPE_CHECKING:
    from dbt_rca.workflows.planning import Planned


@click.command()
@job_option
@from_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--unlock", is_flag=True, help="Take over a lock that was kept. Needs --reason.")
@click.option("--reason", metavar="TEXT", help="Why the lock can go, for the audit trail.")
@click.option(
    "--allow-loss", is_flag=True, help="Make a table what its SQL gives today, losing history."
)
@click.option(
    "--only-in-doubt",
    is_flag=True,
    help="With --allow-loss: only the rows that resume asked about.",
)
@click.option(
    "--keep-rows", is_flag=True, help="Leave the rows that resume asked about as they are."
)
@click.option(
    "--table", "tables", metavar="NODE", multiple=True, help="The answer is only for this table."
)
@location_options
@at_option
@output_options
def command(
    job: str | None,
    start: str | None,
    yes: bool,
    unlock: bool,
    reason: str | None,
    allow_loss: bool,
    only_in_doubt: bool,
    keep_rows: bool,
    tables: tuple[str, ...],
    flags: Flags,
    output: Output,
) -> int:
    """Rebuild, repair and retest what a failure left wrong.

    Mend the cause first. A table that keeps history is copied before it is changed.

    \b
    Example: dbt-rca resume --unlock --reason "removed the second file"
    """
    from dbt_rca.recovery.decision import Answers
    from dbt_rca.recovery.repairs.assessment import Answer
    from dbt_rca.workflows.resuming import resume
    from dbt_rca.workflows.workspace import Workspace

    if (only_in_doubt and not allow_loss) or (keep_rows and allow_loss):
        raise RcaError("Choose one of: --allow-loss --only-in-doubt, --keep-rows, or --allow-loss.")
    losing = Answer.TAKE if only_in_doubt else Answer.TAKE_ALL
    answer = losing if allow_loss else Answer.KEEP if keep_rows else None
    if tables and answer is None:
        raise RcaError(
            "--table says which table an answer is for. Add --allow-loss or --keep-rows."
        )

    def confirm(planned: "Planned") -> None:
        context = Context(project=planned.project, verbose=output.verbose)
        output.terminal.say(render(planned.plan, "text", context))
        if not (yes or agrees("Run these steps?")):
            raise RcaError("Nothing was done. To resume without being asked, add --yes.")

    done = resume(
        Workspace.open(flags, output.terminal),
        job,
        start,
        confirm=confirm,
        unlock_reason=(reason or "") if unlock else None,
        answers=Answers(answer, tables),
    )
    output.emit(done.plan, Context(project=done.project))
    return done.status.exit_code
