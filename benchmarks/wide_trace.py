"""`trace` and `why-missing` on wide models, in the style of the packages that ship with loaders.

Three sources are cast column by column, stacked by an ephemeral union, and widened by joins.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.measuring import cost_of, in_turns
from support.projects import DbtProject

SHOPS = ("north", "south", "west")
ROWS = 10_000
KINDS = ("decimal(18, 2)", "varchar", "bigint")
QUESTIONS = {
    "trace report --where id=7": "exact",
    "why-missing report --from source:raw.north --where id=7": "present",
    "why-missing report --from source:raw.north --where id=10": "dropped",
}


def models(width: int) -> Iterator[tuple[str, str, str]]:
    """Each one's name, materialization and SQL."""
    cast = ", ".join(f"cast(c{n} as {KINDS[n % 3]}) as c{n}" for n in range(width))
    for shop in SHOPS:
        yield (
            f"stg_{shop}",
            "view",
            f"with base as (select * from {{{{ source('raw', '{shop}') }}}}),"
            f" fields as (select id, account_id, {cast} from base) select * from fields",
        )
    branches = (f"select '{shop}' as shop, * from {{{{ ref('stg_{shop}') }}}}" for shop in SHOPS)
    yield "stacked", "ephemeral", " union all ".join(branches)
    below = "stacked"
    for name in ("orders", "enriched", "scored", "report"):
        yield (
            name,
            "table",
            f"with below as (select * from {{{{ ref('{below}') }}}}),"
            f" accounts as (select account_id, tier as {name}_tier"
            " from {{ source('raw', 'accounts') }}),"
            f" joined as (select t.*, a.{name}_tier from below t"
            " left join accounts a using (account_id)),"
            " final as (select t.* from joined t where id % 10 <> 0) select * from final",
        )
        below = name


def sources(width: int) -> Iterator[tuple[str, str]]:
    values = ", ".join(f"(i * {n + 1}) % 1000 as c{n}" for n in range(width))
    for number, shop in enumerate(SHOPS):
        ids = f"range({number * ROWS}, {(number + 1) * ROWS}) t(i)"
        yield shop, f"select i as id, i % 100 as account_id, {values} from {ids}"
    yield "accounts", "select i as account_id, i % 3 as tier from range(100) t(i)"


def built(folder: Path, width: int) -> DbtProject:
    project = DbtProject.create(folder, "duckdb", cold=True)
    tables = dict(sources(width))
    listed = ", ".join(f"{{name: {name}}}" for name in tables)
    loads = [f"create table raw.{name} as {sql}" for name, sql in tables.items()]
    project.db.execute("create schema raw", *loads)
    project.write(
        {"models/sources.yml": f"sources: [{{name: raw, tables: [{listed}]}}]"}
        | {
            f"models/{name}.sql": f"{{{{ config(materialized='{how}') }}}} {sql}"
            for name, how, sql in models(width)
        }
    )
    project.dbt("build", exits=0)
    return project


@click.command(help=__doc__)
@click.option("--columns", default=200, show_default=True)
@click.option("--rounds", default=3, show_default=True)
def main(columns: int, rounds: int) -> None:
    with TemporaryDirectory() as folder:
        project = built(Path(folder), columns)
        click.echo("| question | answer | wall | CPU |")
        for question, answer in QUESTIONS.items():
            words = [*question.split(), "--format", "json"]
            [costs] = in_turns(rounds, partial(cost_of, project, "dbt-rca", *words, exits=0))
            if not all(f'"{answer}"' in cost.output for cost in costs):
                raise click.ClickException(f"{question} is not {answer}:\n{costs[0].output}")
            wall, cpu = median(c.wall for c in costs), median(c.cpu for c in costs)
            click.echo(f"| `{question}` | {answer} | {wall:.1f} s | {cpu:.1f} s |")


if __name__ == "__main__":
    main()
