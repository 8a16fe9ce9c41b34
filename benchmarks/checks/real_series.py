"""Scores `row_count` on real daily counts, with the last day as it was, halved and doubled.

FOLDER holds a folder for each kind of series, and in it a CSV for each series, with a header and
two columns: the ISO date and the count. A date that is left out had no rows. Each of a series' last
730 days is judged, if 56 days precede it. Every series counts alike within its kind, and every kind
in the total.
"""

import csv
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from statistics import mean

import click
import sqlglot
from sqlglot import exp

from benchmarks.checks.compiling import YESTERDAY, Cases, compiled, scratch_project

HISTORY, MOST_JUDGED = 56, 730
TRIALS = f"""
    create or replace table {{schema}}.arrivals as
    with counts as (select unnest(range(len($1::bigint[]))) as place, unnest($1::bigint[]) as n)
    select
      judged.place, factor,
      date '{YESTERDAY.date()}' - cast(judged.place - counts.place as int) as day,
      cast(floor(counts.n * if(counts.place = judged.place, factor, 1)) as bigint) as n
    from counts as judged, counts, (values (0.5), (1), (2)) as factors(factor)
    where judged.place >= {HISTORY} and judged.place - counts.place between 0 and {HISTORY}
"""


def daily_counts(file: Path) -> list[int]:
    _, *lines = filter(None, csv.reader(file.read_text(encoding="utf-8-sig").splitlines()))
    counts = {date.fromisoformat(day): int(count) for day, count in lines}
    days = range((max(counts) - min(counts)).days + 1)
    return [counts.get(min(counts) + timedelta(days=n), 0) for n in days][-MOST_JUDGED - HISTORY :]


def weighted(sql: str) -> str:
    """The test, reading one row for each day with its count: some series have millions a day."""
    query = sqlglot.parse_one(sql, "duckdb")
    (counting,) = (
        alias for alias in query.find_all(exp.Alias) if alias.alias == "rca_n"
        and isinstance(alias.this, exp.Count)
    )  # fmt: skip
    counting.set("this", sqlglot.parse_one("cast(sum(n) as bigint)"))
    rows = counting.parent_select.args["from_"].this.this  # type: ignore[union-attr]
    rows.select("n", copy=False).where("n > 0", copy=False)
    return query.sql("duckdb")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--each", is_flag=True, help="Print every series too.")
def main(folder: Path, each: bool) -> None:
    cases = Cases()
    cases.declare("arrivals")
    cases.check(
        "judge", "arrivals", "row_count", timestamp_column="day", group_by=["place", "factor"]
    )
    scores: dict[str, list[tuple[float, float]]] = {}
    with scratch_project("duckdb") as project:
        test = weighted(compiled(cases, project)["judge"])
        with closing(project.db.connect()) as connection:
            for file in sorted(folder.glob("*/*.csv")):
                counts = daily_counts(file)
                connection.execute(TRIALS.replace("{schema}", project.db.schema), [counts])
                found = connection.execute(
                    f"select place, factor, rca_reason from ({test})"
                ).fetchall()
                caught = [
                    counts[place] > 0 and factor != 1 and (reason == "high") == (factor > 1)
                    for place, factor, reason in found
                ]
                score = (
                    sum(caught) / 2 / sum(n > 0 for n in counts[HISTORY:]),
                    sum(factor == 1 for _, factor, _ in found) / len(counts[HISTORY:]),
                )
                scores.setdefault(file.parent.name, []).append(score)
                if each:
                    click.echo(f"{file.stem}: {score[0]:.1%} / {score[1]:.1%}")
    if not scores:
        raise click.UsageError(f"{folder} holds no KIND/SERIES.csv.")
    kinds = {kind: [*map(mean, zip(*found, strict=True))] for kind, found in scores.items()}
    click.echo("| kind | series | caught | false alarms |")
    for kind, (hits, alarms) in kinds.items():
        click.echo(f"| {kind} | {len(scores[kind])} | {hits:.1%} | {alarms:.2%} |")
    hits, alarms = map(mean, zip(*kinds.values(), strict=True))
    click.echo(f"| all | {sum(map(len, scores.values()))} | {hits:.1%} | {alarms:.2%} |")


if __name__ == "__main__":
    main()
