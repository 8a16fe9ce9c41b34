"""The time and memory of `why`, beside one `dbt build` of the model and its ancestors."""

import json
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.measuring import cost_of, in_turns, ratio
from support.projects import DbtProject

DAYS, LAST = 365, "date '2026-06-01'"
# With `region` of the lookup, eight columns may hold the change.
LABELS = {"channel": 3, "device": 5, "plan": 4, "country": 31, "category": 53, "payment": 7}
FILES = {
    "dbt_rca.yml": "budget: {seconds: 1200}",
    "models/schema.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            tables: [{name: orders, config: {loaded_at_field: loaded_at}}, {name: shops}]
    """,
    "models/staged.sql": f"""
        select id, cast(placed_at as date) as day, shop_id, {", ".join(LABELS)},
            cents / 100.0 as amount
        from {{{{ source('raw', 'orders') }}}}
    """,
    "models/sales.sql": """
        {{ config(materialized='table') }}
        select o.*, s.region from {{ ref('staged') }} o
        left join {{ source('raw', 'shops') }} s on s.id = o.shop_id
    """,
    "models/daily.sql": """
        {{ config(materialized='table') }}
        select day, sum(amount) as revenue from {{ ref('sales') }} group by 1
    """,
}
BAD = f"placed_at >= {LAST} and channel = 'c1'"
# What is done to the last day, how it is undone, and the answer.
CASES = {
    "unit": (f"cents * 100 where {BAD}", f"cents / 100 where {BAD}", ["unit-change"]),
    "real": (
        f"cents * 4 where {BAD} and plan = 'p1'",
        f"cents / 4 where {BAD} and plan = 'p1'",
        [],
    ),
}
ASK = ("why", "daily", "--metric", "sum(revenue)", "--where", f"day = {LAST}", "--format", "json")


def load(project: DbtProject, rows: int) -> None:
    project.write(FILES)
    each = rows // DAYS + 1
    prices = min(9973, each // 2)  # Every day has them all, so its revenue is steady.
    labels = ", ".join(f"'{name[0]}' || (i % {size}) as {name}" for name, size in LABELS.items())
    project.db.execute(
        f"create table {{schema}}.orders as select i as id, {labels}, i % 211 as shop_id,"
        f" 1000 + i % {prices} as cents, day + (i % 86399) * interval '1 second' as placed_at,"
        " 'c' || (i % 3) || '_' || day || '.csv' as file_name,"
        " day + interval '26 hour' as loaded_at"
        f" from (select i, {LAST} - cast(floor(({rows} - i) / {each}) as int) as day"
        f" from generate_series(1, {rows}) t(i)) days",
        "create table {schema}.shops as select i as id, 'r' || (i % 11) as region"
        " from generate_series(0, 210) t(i)",
        "analyze {schema}.orders",
        "analyze {schema}.shops",
    )


def compare(project: DbtProject, case: str, rows: int, rounds: int) -> str:
    change, undoing, causes = CASES[case]
    project.db.execute(f"update {{schema}}.orders set cents = {change}")
    builds, answers = in_turns(
        rounds,
        partial(cost_of, project, "dbt", "build", "--select", "+daily", exits=0),
        partial(cost_of, project, "dbt-rca", *ASK, exits=0),
    )
    project.db.execute(f"update {{schema}}.orders set cents = {undoing}")
    why = json.loads(answers[-1].output)
    found = [incident["cause"] for incident in why["incidents"]]
    is_right = found == causes and why["segments"] and not why["notes"]
    built, answered = ([cost.wall for cost in costs] for costs in (builds, answers))
    return (
        f"| {case} | {rows:,} | {median(built):.1f} s | {median(answered):.1f} s"
        f" | {ratio(answered, built)} | {ratio([c.cpu for c in answers], [c.cpu for c in builds])}"
        f" | {max(cost.peak_mib for cost in answers):.0f} MiB"
        f" | {why['verdict']}{'' if is_right else ', MISSED'} |"
    )


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--engine", type=click.Choice(["duckdb", "postgres"]), default="duckdb")
@click.option("--rows", default=10_000_000, show_default=True)
@click.option("--rounds", default=3, show_default=True)
def main(cases: list[str], engine: str, rows: int, rounds: int) -> None:
    click.echo("| case | rows | build | why | ratio | in the process's CPU time | peak | |")
    with TemporaryDirectory() as folder:
        project = DbtProject.create(Path(folder), engine, cold=True)
        try:
            load(project, rows)
            project.dbt("parse", exits=0)
            for case in cases or CASES:
                click.echo(compare(project, case, rows, rounds))
        finally:
            project.db.drop()


if __name__ == "__main__":
    main()
