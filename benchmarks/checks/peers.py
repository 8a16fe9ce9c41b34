"""Times the generic tests beside Soda and Great Expectations, on Postgres.

Only checks that all three have are compared. The figure is wall time with every tool already
imported, so it leaves out their start-up and dbt's.
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import click

from benchmarks.checks.compiling import FROM_FILE, Cases, compiled, scratch_project
from benchmarks.checks.speed import FOLDER
from benchmarks.measuring import ratio
from dbt_rca.domain.project import Node
from dbt_rca.domain.run import Outcome
from dbt_rca.external.findings import Finding
from dbt_rca.external.gx.run import run_suite
from dbt_rca.external.soda.contracts import verify
from support.engines import Database

FEW_NULLS = {"missing": {"threshold": {"metric": "percent", "must_be_less_than": 20}}}
# The test's arguments, Soda's contract, and the expectation with its arguments.
CHECKS = {
    "duplicates": (
        {"key": "id"},
        {"columns": [{"name": "id", "checks": [{"duplicate": None}]}]},
        ("expect_column_values_to_be_unique", {"column": "id"}),
    ),
    "null_rate": (
        {"columns": ["coupon"], "max_rate": 0.2},
        {"columns": [{"name": "coupon", "checks": [FEW_NULLS]}]},
        ("expect_column_values_to_not_be_null", {"column": "coupon", "mostly": 0.8}),
    ),
    "row_count": (
        {"min_rows": 1},
        {"columns": [], "checks": [{"row_count": None}]},
        ("expect_table_row_count_to_be_between", {"min_value": 1}),
    ),
    "freshness": (
        {"timestamp_column": "event_at", "max_age": "1 day"},
        {
            "columns": [],
            "checks": [
                {
                    "freshness": {
                        "column": "event_at",
                        "threshold": {"unit": "day", "must_be_less_than": 100_000},
                    }
                }
            ],
        },
        ("expect_column_max_to_be_between", {"column": "event_at", "min_value": "2024-06-11"}),
    ),
}


def seconds(passes: Callable[[], bool]) -> float:
    started = time.perf_counter()
    if not passes():
        raise click.ClickException(f"A check did not pass on the healthy table: {passes}")
    return time.perf_counter() - started


def finds_nothing(db: Database, sql: str) -> bool:
    """As under dbt, where the test turns JIT off."""
    return not db.execute(f"set jit = off; {sql}")


def all_pass(check: Callable[..., list[Finding]], *arguments: object) -> bool:
    return {finding.outcome for finding in check(*arguments)} == {Outcome.OK}


@click.command(help=__doc__)
@click.option("--rows", default=5_000_000, show_default=True)
@click.option("--rounds", default=3, show_default=True)
def main(rows: int, rounds: int) -> None:
    cases = Cases()
    cases.declare("raw_events", **FROM_FILE)
    for test, (arguments, _, _) in CHECKS.items():
        cases.check(test, "raw_events", test, **arguments)
    with scratch_project("postgres") as project:
        db, env = project.db, project.db.env
        create = (FOLDER / "healthy.sql").read_text().partition(";")[0]
        db.execute(create.replace("{rows}", str(rows)), "analyze {schema}.raw_events")
        queries = compiled(cases, project)
        profile = {name: env[f"RCA_TEST_{name.upper()}"] for name in ("host", "user", "password")}
        profile |= {"type": "postgres", "port": int(env["RCA_TEST_PORT"])}
        profile |= {"dbname": env["RCA_TEST_DATABASE"]}
        place = {"database": profile["dbname"], "schema": db.schema, "identifier": "raw_events"}
        node = Node(id="source.shop.raw.raw_events", kind="source", name="raw_events", **place)
        click.echo("| test | time | to Soda's | to GX's |")
        for test, (_, contract, (kind, kwargs)) in CHECKS.items():
            suite = {"expectations": [{"type": kind, "kwargs": kwargs}]}
            sides = (
                partial(finds_nothing, db, queries[test]),
                partial(all_pass, verify, contract, node, profile),
                partial(all_pass, run_suite, suite, node, profile, "postgres"),
            )
            # The first round imports the tools, and is left out.
            _, *times = ([seconds(side) for side in sides] for _ in range(rounds + 1))
            ours, soda, gx = zip(*times, strict=True)
            click.echo(
                f"| {test} | {median(ours):.2f} s | {ratio(ours, soda)} | {ratio(ours, gx)} |"
            )


if __name__ == "__main__":
    main()
