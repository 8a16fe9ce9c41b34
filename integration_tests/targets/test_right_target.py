"""Locks, failures and resumes belong to the target that dbt resolves."""

import json
import shlex

import pytest

from support.two_targets import ids, printed, rca, with_two_targets

pytestmark = pytest.mark.not_on_trino

RAW = "{{ env_var('RCA_TEST_SCHEMA') }}.raw"
FILES = {
    "models/orders.sql": f"{{{{ config(materialized='table') }}}} select * from {RAW}",
    "models/schema.yml": "models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]",
}
WRONG, RIGHT = [1, 1, 2], [1, 2]


@pytest.fixture
def shop(new_project, engine):
    project = with_two_targets(new_project(engine))
    project.write(FILES)
    project.db.execute("create table {schema}.raw as select unnest(array[1, 1, 2]) as id")
    return project


def mend(shop):
    shop.db.execute("delete from {schema}.raw", "insert into {schema}.raw values (1), (2)")


def locked(shop):
    locks = json.loads(rca(shop, "locks", "--format", "json", exits=0))["locks"]
    return sorted(lock["target"] for lock in locks)


@pytest.mark.spared_on("postgres")
def test_dev_neither_blocks_nor_unlocks_nor_builds_prod(shop):
    rca(shop, "build", "--target", "dev", "--lock", "hard", exits=1)
    said = rca(shop, "build", "--lock", "hard", exits=1)
    assert locked(shop) == ["dev", "prod"]
    mend(shop)

    rca(shop, "resume", "--yes", "--unlock", "--reason", "mended", exits=0, DBT_TARGET="dev")

    assert (ids(shop, "dev.orders"), ids(shop, "prod.orders")) == (RIGHT, WRONG)
    resume = ("resume", "--yes", "--unlock", "--reason", "mended")
    for flags, variables in [
        (("--target", "dev"), {}),
        ((), {"DBT_TARGET": "dev"}),
        ((), {"STAGE": "dev"}),
        ((), {"DBT_PROFILE": "sandbox"}),
        (("--profile", "sandbox", "--target", "prod"), {}),
        (("--target", "prod"), {"TENANT": "_ann"}),
    ]:
        for command in (resume, ("plan",)):
            stopped = rca(shop, *command, *flags, exits=2, **variables)
            assert "The failure is on target prod" in stopped
        assert "is not locked" in rca(shop, "unlock", "--reason", "x", *flags, exits=2, **variables)
    assert (locked(shop), ids(shop, "prod.orders")) == (["prod"], WRONG)

    rca(shop, *printed(said, "resume"), "--yes", exits=0, DBT_TARGET="dev")

    assert (locked(shop), ids(shop, "prod.orders")) == ([], RIGHT)


@pytest.mark.spared_on("duckdb")
def test_one_name_that_leads_to_two_schemas_is_two_targets(shop):
    rca(shop, "build", "--lock", "hard", exits=1, TENANT="_ann")
    said = rca(shop, "build", "--lock", "hard", exits=1, TENANT="_bob")
    mend(shop)

    assert "--at names" in rca(shop, *printed(said, "resume"), "--yes", exits=2, TENANT="_ann")
    rca(shop, *printed(said, "unlock"), exits=0, TENANT="_ann")
    rca(shop, "build", exits=3, TENANT="_ann")
    # The artifacts in the folder are now of the other schema.
    rca(shop, "resume", "--yes", "--unlock", "--reason", "mended", exits=0, TENANT="_ann")

    assert (ids(shop, "prod_ann.orders"), ids(shop, "prod_bob.orders")) == (RIGHT, WRONG)
    incidents = json.loads(rca(shop, "history", "--format", "json", exits=0))["incidents"]
    assert [incident["closed_as"] for incident in incidents] == [None, "resolved"]


@pytest.mark.spared_on("duckdb")
def test_a_failure_of_plain_dbt_keeps_the_target_that_its_variables_gave_it(shop):
    here = {"DBT_PROFILES_DIR": str(shop.root)}
    shop.dbt("build", env=here | {"STAGE": "dev"}, exits=1)
    mend(shop)

    for variables in ({"DBT_TARGET": "prod"}, {"STAGE": "prod"}, {"TENANT": "_ann"}):
        assert "failure is on target dev" in rca(shop, "resume", "--yes", exits=2, **variables)
    plan = json.loads(rca(shop, "plan", "--format", "json", exits=0, STAGE="dev"))
    for step in plan["steps"]:
        shop.dbt(*shlex.split(step["command"])[1:], env=here, exits=0)

    assert (plan["target"], ids(shop, "dev.orders")) == ("dev", RIGHT)
    schemas = "select schema_name from information_schema.schemata where schema_name like"
    assert shop.db.execute(schemas + " '{schema}_prod%'") == []


@pytest.mark.spared_on("duckdb")
def test_a_restart_that_would_double_a_day_is_not_called_safe(shop):
    appends = "{{ config(materialized='incremental') }}"
    new = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    shop.write(
        {
            "models/daily.sql": f"{appends} select id, '{{{{ var('day') }}}}' as day from {RAW}",
            "models/log.sql": f"{appends} select id from {RAW} {new}",
            "models/late.sql": "select * from {{ env_var('RCA_TEST_SCHEMA') }}.needed",
        }
    )
    mend(shop)
    run = ("run", "--lock", "auto", "--vars", "{day: monday}", "--select", "late", "log")

    assert "safe to restart" in rca(shop, *run, exits=1)
    assert "lock was kept" in rca(shop, *run, "daily", exits=1)
    shop.db.execute("create table {schema}.needed as select 1 as id")
    plan = json.loads(rca(shop, "plan", "--format", "json", exits=0))
    assert (plan["safe_from_top"], "daily has run" in plan["why"]) == (False, True)
    rca(shop, "resume", "--yes", "--unlock", "--reason", "created it", exits=0)

    assert [ids(shop, f"prod.{name}") for name in ("daily", "log", "late")] == [RIGHT, RIGHT, [1]]
