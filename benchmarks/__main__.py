"""Runs the benchmarks one after another, each in a process of its own."""

import subprocess
import sys
from tempfile import TemporaryDirectory

import click

SCALE = "diagnosis_speed resent --rounds 1"
COMMANDS = {
    "green": ["green_build"],
    "checks": ["checks.speed", "checks.speed --engine postgres", "checks.peers"],
    "row-count": ["checks.accuracy"],
    "diagnosis": ["diagnosis_speed", "diagnosis_speed --engine postgres"],
    "scale": [
        f"{SCALE} --engine postgres --rows 1000000 --bad-rows 100 --bad-rows 100000",
        f"{SCALE} --engine postgres --bad-rows 1000000",
        f"{SCALE} --bad-rows 1000000",
    ],
    "diff": ["diff_speed", "diff_speed few --engine postgres --rows 1000000"],
    "why": ["why_speed", "why_speed --engine postgres"],
    "projects": ["large_projects", "one_cause"],
    "trace": ["wide_trace"],
    "cluster": ["trino_cluster"],
    "logs": ["log_memory"],
    "incidents": [
        command
        for engine in ("duckdb", "postgres")
        for command in (
            f"incidents prepare WORK --engine {engine}",
            "incidents score WORK",
            "incidents drop WORK",
        )
    ],
    "mutants": ["mutants 0-999"],
    "recovery": ["recovery WORK", "recovery.histories", "recovery.cost WORK"],
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(COMMANDS)))
def main(names: tuple[str, ...]) -> None:
    for name in names or COMMANDS:
        with TemporaryDirectory() as work:
            for command in COMMANDS[name]:
                click.echo(f"\n$ python -m benchmarks.{command}")
                module, *words = (work if word == "WORK" else word for word in command.split())
                if subprocess.call([sys.executable, "-m", f"benchmarks.{module}", *words]):
                    raise click.ClickException(f"benchmarks.{module} failed.")


if __name__ == "__main__":
    main()
