"""`dbt-rca explain`."""

import click

from dbt_rca.cli.options import location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.option("--no-warehouse", is_flag=True, help="Use only the artifacts, and run no query.")
@click.option("--notify", is_flag=True, help="Also send alerts, as `build` does.")
@location_options
@output_options
def command(no_warehouse: bool, notify: bool, flags: Flags, output: Output) -> int:
    """Explain the latest run, also after plain dbt.

    Exits as that run did.

    \b
    Example: dbt build; dbt-rca explain --report incident.html
    """
    from dbt_rca.workflows.explain import explain

    done = explain(flags, warehouse=not no_warehouse, notify=notify, terminal=output.terminal)
    output.emit(done.report, done.context(output.formats))
    return done.report.status.exit_code
