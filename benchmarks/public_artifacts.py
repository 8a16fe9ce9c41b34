"""Explains other projects' dbt artifacts with no warehouse, and checks that no failure is lost.

    python -m benchmarks.public_artifacts FOLDER

Each folder within holds one run's run_results.json or sources.json, and perhaps its manifest.json.
"""

import json
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from click.testing import CliRunner

from dbt_rca.cli.group import cli

FINE = {"success", "pass", "skipped", "no-op", "reused"}


def failures_in(folder):
    """Read without dbt-rca."""
    files = (folder / name for name in ("run_results.json", "sources.json"))
    results = (r for f in files if f.exists() for r in json.loads(f.read_bytes())["results"])
    return {result["unique_id"] for result in results if result["status"].lower() not in FINE}


def explained(folder):
    options = ["--no-warehouse", "--target-path", str(folder.resolve()), "--format", "json"]
    with TemporaryDirectory() as empty, chdir(empty):
        return json.loads(CliRunner().invoke(cli, ["explain", *options]).stdout)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder):
    runs = [each for each in sorted(folder.iterdir()) if each.is_dir()]
    wrong = []
    for run in runs:
        report = explained(run)
        causes = ", ".join(each["cause"] for each in report["incidents"])
        click.echo(f"{run.name:<32}{report['status']:<13}{causes}")
        if {node for each in report["incidents"] for node in each["symptoms"]} != failures_in(run):
            wrong.append(run.name)
    click.echo(f"In {len(runs) - len(wrong)} of {len(runs)} runs, the incidents hold each failure.")
    if wrong or not runs:
        raise click.ClickException(f"Not in: {', '.join(wrong)}." if wrong else "It has no runs.")


if __name__ == "__main__":
    main()
