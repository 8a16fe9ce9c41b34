"""`dbt-rca nightly`."""

import click

from dbt_rca.cli.options import job_option, location_options, lock_option, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@job_option
@lock_option
@location_options
@output_options
def command(job: str | None, lock: str | None, flags: Flags, output: Output) -> int:
    """Run every quality check, then explain what failed.

    Runs dbt's tests with stored failures, source freshness, and the Great Expectations and Soda
    checks that dbt_rca.yml lists. It builds nothing.

    \b
    Example: dbt-rca nightly --job quality --target prod --report nightly.html
    """
    from dbt_rca.workflows.nightly import nightly

    done = nightly(flags, job=job, lock=lock, terminal=output.terminal)
    output.emit(done.report, done.context(output.formats))
    return done.report.status.exit_code
