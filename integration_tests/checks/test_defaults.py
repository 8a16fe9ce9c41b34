"""Every check with only the arguments it requires, on healthy, empty and unbuilt tables."""

from datetime import UTC, datetime

import pytest

from support.check_cases import FROM_FILE, TIMESTAMPTZ, Cases, ago

pytestmark = pytest.mark.slow_on_trino

UPSTREAM = {"upstream": "source('raw', 'healthy')"}
REQUIRED = {
    "duplicates": {"key": "id"},
    "row_count": {"timestamp_column": "at"},
    "freshness": {"timestamp_column": "at", "max_age": "24 hours"},
    "incremental_watermark": UPSTREAM | {"watermark_column": "at"},
    "snapshot_key": {"key": "id"},
    "snapshot_history": {"key": "id"},
    "null_rate": {},
    "distribution": {"columns": ["id", "file", "dbt_valid_from"]},
    "schema": {"columns": ["id"], "allow_added": True},
    "reconciliation": UPSTREAM,
    "backlog": UPSTREAM | {"key": "file"},
    "rescued_rows": {},
}
WHEN_EMPTY = {
    "row_count": "empty",
    "freshness": "missing",
    "incremental_watermark": "empty_target",
    "null_rate": "empty",
    "distribution": "empty",
    "reconciliation": "missing",
    "backlog": "files",
}

cases = Cases()
cases.source(
    "healthy",
    {"id": "bigint", "at": TIMESTAMPTZ, "file": "varchar", "_rescued_data": "varchar"},
    [(n, f"{ago(hours=6 * n)}+00:00", "a.csv", None) for n in range(80)],
    **FROM_FILE,
)
SELECT = (
    'select id, cast("at" as {0}) as "at", file, _rescued_data, "at" as dbt_valid_from,'
    ' nullif("at", "at") as dbt_valid_to'
    " from {{{{ source('raw', 'healthy') }}}} where {1}"
)
CONFIG = FROM_FILE | {"event_time": "at"}
cases.model(
    "zoned_cte",
    SELECT.format("timestamp with time zone", "true"),
    materialized="ephemeral",
    **CONFIG,
)
cases.model("dated_empty", SELECT.format("date", "false"), **CONFIG)
for test, arguments in REQUIRED.items():
    cases.check(f"healthy_{test}", "zoned_cte", test, {"where": "id >= 0"}, **arguments)
    cases.check(f"empty_{test}", "dated_empty", test, **arguments)


@pytest.mark.parametrize("test", REQUIRED)
def test_healthy_data_passes(outcomes, test):
    assert outcomes.rows(f"healthy_{test}") == []


@pytest.mark.parametrize("test", REQUIRED)
def test_an_empty_table_fails_the_checks_that_expect_rows(outcomes, test):
    expected = [(WHEN_EMPTY[test],)] if test in WHEN_EMPTY else []
    assert outcomes.table(f"empty_{test}", "rca_reason") == expected


def test_a_project_compiles_before_its_tables_exist_and_by_the_real_clock(new_project, engine):
    days = {str(datetime.now(UTC).date())}
    compiled = cases.run(new_project(engine, with_package=True), "compile", now=None).results
    days.add(str(datetime.now(UTC).date()))
    assert {result["status"] for result in compiled.values()} == {"success"}
    assert any(day in compiled["empty_freshness"]["compiled_code"] for day in days)
