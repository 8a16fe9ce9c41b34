"""The time, memory and statements of a diagnosis, beside the build that failed."""

import json
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.measuring import cost_of, in_turns, ratio
from support.projects import DbtProject

FILES = {
    "dbt_rca.yml": "budget: {seconds: 1200}",  # So that a slow one is timed, and not cut short.
    "models/schema.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            tables: [{name: orders, config: {meta: {rca: {source_ref: file}}}}, {name: customers}]
        models:
          - name: sales
            columns:
              - {name: order_id, data_tests: [unique]}
              - {name: amount, data_tests: [not_null]}
              - {name: region, data_tests: [not_null]}
    """,
    "models/staged.sql": """
        with source as (select * from {{ source('raw', 'orders') }})
        select id as order_id, customer_id, cents / 100.0 as amount from source where id > 0
    """,
    "models/sales.sql": """
        {{ config(materialized='table') }}
        select o.*, c.region from {{ ref('staged') }} o
        left join {{ source('raw', 'customers') }} c on c.id = o.customer_id
    """,
}
# What the bad file holds, made from some good rows, and the cause that must be proven.
FAULTS = {
    "resent": ("id, customer_id, cents", "redelivered-batch"),
    "null": ("id + {rows}, customer_id, null", "null-in-source"),
    "unmatched": ("id + {rows}, customer_id + 100000, cents", "missing-parent"),
}


def load(project: DbtProject, rows: int) -> None:
    project.write(FILES)
    project.db.execute(
        "create table {schema}.orders as select i as id, i % 100000 as customer_id,"
        " i % 9973 as cents, 'file_' || (i / 100000)::int as file"
        f" from generate_series(1, {rows}) t(i)",
        "create table {schema}.customers as select i as id, i % 7 as region"
        " from generate_series(0, 99999) t(i)",
        "analyze {schema}.customers",
    )


def compare(
    project: DbtProject, fault: str, rows: int, bad_rows: int, rounds: int, *, newest: bool
) -> str:
    columns, cause = FAULTS[fault]
    chosen = f"id > {rows - bad_rows}" if newest else f"id % {rows // bad_rows} = 0"
    project.db.execute(
        "delete from {schema}.orders where file = 'bad'",
        f"insert into {{schema}}.orders select {columns.format(rows=rows)}, 'bad'"
        f" from {{schema}}.orders where {chosen}",
        "analyze {schema}.orders",
    )
    builds, diagnoses = in_turns(
        rounds,
        partial(cost_of, project, "dbt", "build", exits=1),
        partial(cost_of, project, "python", "-m", "benchmarks.counted_explain", exits=0),
    )
    answer = json.loads(diagnoses[-1].output)
    found = [(found, confidence) for found, _, confidence in answer["verdicts"]]
    built, diagnosed = ([cost.wall for cost in costs] for costs in (builds, diagnoses))
    return (
        f"| {fault} | {rows:,} | {bad_rows:,} | {median(built):.1f} s | {median(diagnosed):.1f} s"
        f" | {ratio(diagnosed, built)} | {answer['statements']}"
        f" | {max(cost.peak_mib for cost in diagnoses):.0f} MiB"
        f" | {'proven' if found == [(cause, 'proven')] else f'MISSED: {found}'} |"
    )


@click.command(help=__doc__)
@click.argument("faults", nargs=-1, type=click.Choice(list(FAULTS)))
@click.option("--engine", type=click.Choice(["duckdb", "postgres"]), default="duckdb")
@click.option("--rows", default=10_000_000, show_default=True)
@click.option("--bad-rows", default=[100], multiple=True, show_default=True)
@click.option("--rounds", default=3, show_default=True)
@click.option("--newest", is_flag=True, help="The bad keys are the last ones, not spread evenly.")
def main(
    faults: list[str], engine: str, rows: int, bad_rows: list[int], rounds: int, newest: bool
) -> None:
    click.echo("| fault | rows | bad rows | build | diagnosis | ratio | statements | peak | |")
    with TemporaryDirectory() as folder:
        project = DbtProject.create(Path(folder), engine, cold=True)
        try:
            load(project, rows)
            project.dbt("parse", exits=0)
            for fault in faults or FAULTS:
                for count in bad_rows:
                    click.echo(compare(project, fault, rows, count, rounds, newest=newest))
        finally:
            project.db.drop()


if __name__ == "__main__":
    main()
