"""`dbt-rca spark`."""

from pathlib import Path

import click

from dbt_rca.cli.options import output_options
from dbt_rca.cli.output import Output


@click.command()
@click.argument("event_log", type=click.Path(path_type=Path))
@output_options
def command(event_log: Path, output: Output) -> int:
    """Explain a Spark application from its event log.

    EVENT_LOG is a file, or the folder of a rolling log. Exits 1 if a job or a query failed,
    whatever the application's own exit code.

    \b
    Example: dbt-rca spark spark-events/eventlog_v2_app-20260601-0001
    """
    from dbt_rca.workflows.spark import read_event_log

    output.terminal.progress("Reading the event log")
    report = read_event_log(event_log)
    output.emit(report)
    return report.status.exit_code
