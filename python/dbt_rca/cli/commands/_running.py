"""The commands that stand in for dbt's own."""

import click

from dbt_rca.cli.options import job_option, lock_option, output_options
from dbt_rca.cli.output import Output


def running(name: str, example: str) -> click.Command:
    @click.command(
        name,
        context_settings={"ignore_unknown_options": True},
        help=f"""Run `dbt {name}`, then explain what failed.

        Every other argument goes to dbt untouched; `dbt {name} --help` lists them.

        \b
        Example: dbt-rca {name} {example}
        """,
    )
    @job_option
    @lock_option
    @output_options
    @click.argument("dbt_arguments", nargs=-1, type=click.UNPROCESSED)
    def command(
        dbt_arguments: tuple[str, ...], job: str | None, lock: str | None, output: Output
    ) -> int:
        from dbt_rca.workflows.build import build

        done = build((name, *dbt_arguments), job=job, lock=lock, terminal=output.terminal)
        output.emit(done.report, done.context(output.formats))
        return done.report.status.exit_code

    return command
