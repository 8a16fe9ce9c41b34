"""The commands that need no warehouse, on projects of 500 to 10,000 nodes.

The artifacts are those of a real failed build, with one model and its test copied many times.
"""

import json
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.measuring import cost_of, in_turns, ratio
from support.projects import DbtProject

SIZES = (500, 10_000)
FAILING_SHARE = 50
COMMANDS = {
    "explain --no-warehouse": 1,
    "impact first": 0,
    "impact first --column id": 0,
    "--help": 0,
}
FILES = {
    "models/first.sql": "select 1 as id union all select 1",
    "models/copied.sql": "select id from {{ ref('first') }}",
    "models/schema.yml": "models: [{name: copied, columns: [{name: id, data_tests: [unique]}]}]",
}


def grown(folder: Path, seed: DbtProject, nodes: int) -> DbtProject:
    """A binary tree of models, of whose tests one in `FAILING_SHARE` fails."""
    folder.mkdir()
    project = DbtProject.create(folder, "duckdb", copy_of=seed.root, cold=True)
    manifest, run = seed.artifact("manifest.json"), seed.artifact("run_results.json")
    pattern = json.dumps(
        [
            {key: node for key, node in manifest["nodes"].items() if "copied" in key},
            [result for result in run["results"] if "copied" in result["unique_id"]],
        ]
    )
    for number in range(nodes // 2):
        parent = f"m{number // 2}" if number > 1 else "first"
        text = pattern.replace("copied", f"m{number}").replace("first", parent)
        copies, (model, test) = json.loads(text)
        if number % FAILING_SHARE:
            test |= {"status": "pass", "failures": 0, "message": None}
        manifest["nodes"] |= copies
        run["results"] += [model, test]
    project.write(
        {"target/manifest.json": json.dumps(manifest), "target/run_results.json": json.dumps(run)}
    )
    return project


@click.command(help=__doc__)
@click.option("--rounds", default=5, show_default=True)
def main(rounds: int) -> None:
    with TemporaryDirectory() as folder:
        Path(folder, "seed").mkdir()
        seed = DbtProject.create(Path(folder, "seed"), "duckdb")
        seed.write(FILES)
        seed.dbt("build", exits=1)
        projects = [grown(Path(folder, str(size)), seed, size) for size in SIZES]
        click.echo(f"| command | {SIZES[0]:,} nodes | {SIZES[1]:,} nodes | ratio | imports dbt |")
        for command, exits in COMMANDS.items():
            sides = [
                partial(cost_of, project, "dbt-rca", *command.split(), exits=exits)
                for project in projects
            ]
            small, large = ([cost.wall for cost in costs] for costs in in_turns(rounds, *sides))
            imports = projects[0].rca(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
            has_dbt = any(line.endswith(" dbt") for line in imports.splitlines())
            click.echo(
                f"| `{command}` | {median(small):.2f} s | {median(large):.2f} s"
                f" | {ratio(large, small)} | {'yes' if has_dbt else 'no'} |"
            )


if __name__ == "__main__":
    main()
