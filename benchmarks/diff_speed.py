"""The time of `diff` for a one-model edit, beside building what it reaches in a second schema."""

import json
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from textwrap import dedent

import click

from benchmarks import diagnosis_speed
from benchmarks.measuring import cost_of, in_turns, ratio
from support.projects import DbtProject
from support.repositories import commit, git

TABLE = "{{ config(materialized='table') }}"
FILES = {
    "macros/generate_schema_name.sql": """
        {% macro generate_schema_name(name, node) -%}
        {{ target.schema }}{{ var('suffix', '') }}
        {%- endmacro %}
    """,
    "models/by_region.sql": TABLE
    + "select region, sum(amount) as revenue from {{ ref('sales') }} group by region",
    "models/by_customer.sql": TABLE
    + "select customer_id, count(*) as orders from {{ ref('sales') }} group by customer_id",
}
SALES = """
    {{{{ config(materialized='table') }}}}
    select o.order_id, o.customer_id, {amount} as amount, c.region from {{{{ ref('staged') }}}} o
    left join {{{{ source('raw', 'customers') }}}} c on c.id = o.customer_id {where}
"""
# The new amount, a new filter, and how many rows of a million differ.
EDITS = {
    "none": ("o.amount + 0", "", 0),
    "few": ("case when o.order_id % 100000 = 0 then -1 else o.amount end", "", 10),
    "filter": ("o.amount", "where o.order_id % 100000 <> 0", 10),
    "all": ("o.amount + 1", "", 1_000_000),
}


def compare(project: DbtProject, edit: str, rows: int, rounds: int) -> str:
    amount, where, share = EDITS[edit]
    project.write({"models/sales.sql": SALES.format(amount=amount, where=where)})
    second = ("--vars", "{suffix: _second}", "--target-path", "second")
    deferring = ("--select", "state:modified.body+", "--defer", "--state", "production")
    builds, diffs = in_turns(
        rounds,
        partial(cost_of, project, "dbt", "build", *second, *deferring, exits=0),
        partial(cost_of, project, "dbt-rca", "diff", "--base", "HEAD", "--format", "json", exits=0),
    )
    counts = json.loads(diffs[-1].output)["models"][0]["rows"]
    changed = counts["changed"] + counts["removed"]
    built, diffed = ([cost.wall for cost in costs] for costs in (builds, diffs))
    return (
        f"| {edit} | {median(built):.1f} s | {median(diffed):.1f} s | {ratio(diffed, built)}"
        f" | {ratio((c.cpu for c in diffs), (c.cpu for c in builds))}"
        f" | {'right' if changed == rows * share // 1_000_000 else f'WRONG: {changed}'} |"
    )


@click.command(help=__doc__)
@click.argument("edits", nargs=-1, type=click.Choice(list(EDITS)))
@click.option("--engine", type=click.Choice(["duckdb", "postgres"]), default="duckdb")
@click.option("--rows", default=10_000_000, show_default=True)
@click.option("--rounds", default=1, show_default=True)
def main(edits: list[str], engine: str, rows: int, rounds: int) -> None:
    click.echo("| rows that change | build | diff | ratio | CPU, without a server's | count |")
    with TemporaryDirectory() as folder:
        project = DbtProject.create(Path(folder), engine, cold=True)
        try:
            diagnosis_speed.load(project, rows)
            project.db.execute("analyze {schema}.orders")
            project.write(FILES)
            git(project.root, "init", "--quiet")
            git(project.root, "add", "dbt_project.yml", "macros", "models")
            commit(
                project.root,
                {"models/sales.sql": dedent(SALES.format(amount="o.amount", where=""))},
            )
            project.dbt("run", "--select", "staged", exits=0)
            (project.root / "production").mkdir()
            (project.root / "target/manifest.json").rename(
                project.root / "production/manifest.json"
            )
            for edit in edits or EDITS:
                click.echo(compare(project, edit, rows, rounds))
        finally:
            project.db.drop()


if __name__ == "__main__":
    main()
