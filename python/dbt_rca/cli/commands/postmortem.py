"""`dbt-rca postmortem`."""

from pathlib import Path

import click

from dbt_rca.cli.options import location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.argument("incident", required=False)
@click.option(
    "--template",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A Jinja template of your own. Default: dbt_rca_postmortem.md.j2, if the project has one.",
)
@location_options
@output_options
def command(incident: str | None, template: Path | None, flags: Flags, output: Output) -> None:
    """Write a blameless analysis of an incident, in Markdown.

    INCIDENT is an id from `dbt-rca history`. Without one, the latest is analysed.

    \b
    Example: dbt-rca postmortem 3f9a01bc --report postmortem.md
    """
    from dbt_rca.workflows.postmortem import postmortem
    from dbt_rca.workflows.workspace import Workspace

    workspace = Workspace.open(flags, output.terminal)
    document, context = postmortem(workspace, incident, template)
    output.emit(document, context)
