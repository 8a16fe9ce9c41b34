"""`dbt-rca why`."""

import click

from dbt_rca.cli.options import location_options, output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.why import Asked


@click.command()
@click.argument("model")
@click.option("--metric", required=True, metavar="SQL", help="One aggregate, such as sum(amount).")
@click.option("--where", metavar="SQL", help="Which rows. One period is set against its usual.")
@click.option("--against", metavar="SQL", help="Compare with these rows.")
@click.option("--since", metavar="WHEN", help="Compare with the rows as of a date or a git ref.")
@click.option("--by", multiple=True, metavar="COLUMN", help="Search only this column. Repeatable.")
@location_options
@output_options
def command(
    model: str,
    metric: str,
    where: str | None,
    against: str | None,
    since: str | None,
    by: tuple[str, ...],
    flags: Flags,
    output: Output,
) -> None:
    """Explain a number that looks wrong while every test passes.

    \b
    Example: dbt-rca why daily_revenue --metric "sum(revenue)" --where "day = '2026-06-01'"
    """
    from dbt_rca.workflows.why import explain_metric
    from dbt_rca.workflows.workspace import Workspace

    asked = Asked(metric=metric, where=where, against=against, since=since, by=by)
    output.emit(*explain_metric(Workspace.open(flags, output.terminal), model, asked))
