"""`dbt-rca logs`."""

from pathlib import Path

import click

from dbt_rca.cli.options import output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.logs import FollowedReport


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--follow", metavar="ID", help="Only the entries of this correlation or run id.")
@click.option("--timezone", metavar="ZONE", help="The zone of times that name none. Default: UTC.")
@output_options
def command(
    paths: tuple[Path, ...], follow: str | None, timezone: str | None, output: Output
) -> int:
    """Find the real errors in dbt, Airflow, Spark and other logs.

    Reads text or JSON lines, from files or folders, gzip too. Exits 1 if they hold an error.

    \b
    Example: dbt-rca logs airflow/logs driver.log.gz --follow scheduled__2026-06-01
    """
    from dbt_rca.report.formats.text.trail import trail_text
    from dbt_rca.workflows.logs import read_logs

    output.terminal.progress("Reading the logs")
    report = read_logs(paths, follow=follow, timezone=timezone)
    if isinstance(report, FollowedReport) and output.format == "text":
        output.terminal.say(trail_text(report.trail))
    output.emit(report)
    return report.status.exit_code
