"""`dbt-rca demo`."""

from pathlib import Path

import click

from dbt_rca.cli.output import Output


@click.command()
@click.argument(
    "folder",
    metavar="[DIR]",
    default="dbt-rca-demo",
    type=click.Path(file_okay=False, path_type=Path),
)
def command(folder: Path) -> None:
    """Build a small project, break it, explain it and repair it.

    DIR (default: dbt-rca-demo) must be new, empty, or an earlier demo, which is replaced.

    \b
    Example: dbt-rca demo /tmp/shop
    """
    from dbt_rca.workflows.demo import demo

    demo(folder, Output().terminal)
