"""`dbt-rca init`."""

import sys

import click

from dbt_rca.cli.options import location_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Make the change without asking.")
@location_options
def command(yes: bool, flags: Flags) -> None:
    """Install the dbt package, and add the tests that fit.

    Shows the change, then asks. With no terminal and no --yes, it only shows.

    \b
    Example: dbt-rca init --target dev
    """
    from dbt_rca.workflows.init import init
    from dbt_rca.workflows.workspace import Workspace

    def agrees() -> bool:
        return yes or (sys.stdin.isatty() and click.confirm("Make these changes?"))

    with Output() as output:
        init(Workspace.open(flags, output.terminal), agrees)
