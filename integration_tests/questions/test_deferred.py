"""Questions after a run that took most of its tables from another target."""

import json
import shutil

import pytest

from support import warm

TABLE = "{{ config(materialized='table') }}"
FILES = {
    "models/sources.yml": """
        sources: [{name: raw, schema: "{{ env_var('RAW') }}", tables: [{name: orders}]}]
    """,
    "models/paid.sql": TABLE + "select id from {{ source('raw', 'orders') }} where id <> 2",
    "models/doubled.sql": TABLE + "select id * 2 as twice from {{ ref('paid') }}",
    "models/report.sql": TABLE + "select twice from {{ ref('doubled') }}",
}


@pytest.fixture(scope="module")
def ask(new_project):
    shop = new_project()
    shop.write(FILES)
    shop.db.execute("create table {schema}.orders as select unnest([1, 2, 3]) as id")
    shop.dbt("run", env={"RAW": shop.db.schema}, exits=0)
    shutil.copytree(shop.root / "target", shop.root / "prod")
    shop.db.execute("insert into {schema}.orders values (4)")
    dev = {"RAW": shop.db.schema, "RCA_TEST_SCHEMA": f"{shop.db.schema}_dev"}
    shop.dbt("run", "-s", "report", "--defer", "--state", "prod", env=dev, exits=0)

    def answer(*args, exits=0):
        done = warm.rca(shop, *args, "--format", "json", env=dev, exits=exits)
        return done.stderr if exits else json.loads(done.stdout)

    answer.root = shop.root
    return answer


def test_a_model_that_only_the_other_target_has_is_traced(ask):
    (source,) = ask("trace", "doubled", "--where", "twice = 6")["sources"]
    assert (source["rows"], source["precision"]) == ([{"id": 3}], "exact")


@pytest.mark.parametrize(
    ("model", "start", "where", "verdict"),
    [
        ("report", "paid", "id = 3", "present"),
        ("report", "source:raw.orders", "id = 4", "not_built_yet"),
    ],
)
def test_rows_are_followed_through_the_other_targets_tables(ask, model, start, where, verdict):
    answer = ask("why-missing", model, "--from", start, "--where", where)
    assert answer["verdict"] == verdict
    assert verdict == "present" or answer["node"] == "model.shop.paid"


def test_without_the_state_the_table_is_not_guessed(ask):
    (ask.root / "prod").rename(ask.root / "moved")
    try:
        assert "doubled" in ask("trace", "doubled", "--where", "true", exits=2)
    finally:
        (ask.root / "moved").rename(ask.root / "prod")
