"""One redelivered file reaches every kind of table. One resume puts them all right."""

import json
import shlex
from collections import Counter
from types import SimpleNamespace

import pytest

from support import warm

NEW_ROWS = """
        {% if is_incremental() %}
        where loaded_at > (select max(loaded_at) from {{ this }})
        {% endif %}
        """
ALL_ORDERS = "select id, amount, loaded_at from {{ ref('stg_orders') }}"
TABLE, APPENDS = "{{ config(materialized='table') }}", "{{ config(materialized='incremental') }}"
FILES = {
    "models/schema.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            tables: [{name: orders, identifier: raw_orders}, {name: people, identifier: raw_people}]
        models:
          - name: fct_orders
            columns: [{name: id, data_tests: [unique]}]
          - {name: protected, config: {full_refresh: false}}
          - {name: widened, config: {on_table_exists: replace}}
          - {name: daily, config: {unique_key: loaded_at, incremental_strategy: delete+insert}}
        """,
    "models/stg_orders.sql": """
        {{ config(event_time='loaded_at') }}
        select id, amount * {{ var('scale') }} as amount, loaded_at
        from {{ source('raw', 'orders') }}
        """,
    "models/fct_orders.sql": TABLE + ALL_ORDERS,
    "models/revenue.sql": "select sum(amount) as total from {{ ref('fct_orders') }}",
    "models/people.sql": TABLE + "select * from {{ source('raw', 'people') }}",
    "models/appended.sql": APPENDS + ALL_ORDERS + NEW_ROWS,
    "models/protected.sql": APPENDS + ALL_ORDERS + NEW_ROWS,
    "models/widened.sql": APPENDS + ALL_ORDERS + NEW_ROWS,
    "models/daily.sql": APPENDS
    + "select loaded_at, sum(amount) as total from {{ ref('appended') }}"
    + NEW_ROWS
    + "group by 1",
    "models/batched.sql": """
        {{ config(
            materialized='incremental', incremental_strategy='microbatch', event_time='loaded_at',
            batch_size='day', begin='2026-06-01', concurrent_batches=false,
            unique_key=('id' if target.type == 'postgres' else none),
        ) }}
        """
    + ALL_ORDERS,
    "snapshots/history.sql": """
        {% snapshot history %}
        {{ config(unique_key='id', strategy='timestamp', updated_at='loaded_at') }}
        select id, amount, loaded_at from {{ ref('stg_orders') }}
        {% endsnapshot %}
        """,
}
FLAGS = (
    "--vars",
    "{scale: 10}",
    "--event-time-start",
    "2026-06-01",
    "--event-time-end",
    "2026-06-04",
)
GOOD = Counter([(1, 10), (2, 20), (3, 30)])


def day(number, hour=12):
    return f"timestamp '2026-06-0{number} {hour}:00:00'"


def pairs(shop, name):
    rows = shop.db.execute(f"select id, amount from {{schema}}.{name}")
    return Counter((row["id"], row["amount"]) for row in rows)


def names(nodes):
    return {node.split(".")[2] for node in nodes}


@pytest.fixture(scope="module")
def recovery(engine, new_project):
    shop = new_project(engine)
    shop.write(FILES)
    shop.db.execute(
        "create table {schema}.raw_people as select 1 as id",
        "create table {schema}.raw_orders (id integer, amount integer, loaded_at timestamp(6),"
        " file_name varchar)",
        f"insert into {{schema}}.raw_orders values (1, 1, {day(1)}, 'a'), (2, 2, {day(2)}, 'a'),"
        f" (3, 3, {day(3)}, 'a'), (3, 99, {day(3, 13)}, 'b'), (4, 99, {day(3, 13)}, 'b')",
    )
    shop.rca("build", *FLAGS, exits=1)
    shop.db.execute(
        "delete from {schema}.raw_orders where amount = 99",
        f"create {'view' if engine == 'trino' else 'table'} {{schema}}.history__dbt_tmp"
        " as select 1 as id",
    )
    shop.write(
        {"models/widened.sql": FILES["models/widened.sql"].replace("id,", "id, 1 as extra,")}
    )
    done = warm.rca(shop, "resume", "--yes", "--format", "json", exits=0)
    plan = json.loads(done.stdout)
    repairs = {one["node"].split(".")[2]: one for one in plan["resumed"]["repairs"]}
    return SimpleNamespace(shop=shop, plan=plan, repairs=repairs)


@pytest.mark.parametrize("name", ["fct_orders", "appended", "protected", "widened", "batched"])
def test_each_model_equals_a_clean_rebuild(recovery, name):
    assert pairs(recovery.shop, name) == GOOD


def test_totals_downstream_follow(recovery):
    execute = recovery.shop.db.execute

    assert execute("select total from {schema}.revenue") == [{"total": 60}]
    assert sorted(row["total"] for row in execute("select * from {schema}.daily")) == [10, 20, 30]


def test_the_snapshot_has_one_version_a_key_and_none_of_the_withdrawn_file(recovery):
    assert pairs(recovery.shop, "history") == GOOD


def test_each_repair_is_the_narrowest_and_has_its_copy(recovery):
    methods = {name: repair["method"] for name, repair in recovery.repairs.items()}

    patched = dict.fromkeys(("appended", "protected", "daily", "history", "batched"), "rows")
    assert methods == patched | {"widened": "full_refresh"}
    copy = recovery.repairs["appended"]["copy"]
    assert recovery.shop.db.execute(f"select count(*) as n from {copy}") == [{"n": 5}]


def test_no_temporary_or_work_table_is_left(recovery):
    listing = "select table_name from information_schema.tables where table_schema = '{schema}'"
    tables = [row["table_name"] for row in recovery.shop.db.execute(listing)]

    # Before 1.11, dbt-duckdb leaves a backup of its own after a full refresh.
    kept = ("__rca_copy_", "__dbt_backup")
    assert [name for name in tables if "__" in name and not any(k in name for k in kept)] == []


def test_the_unaffected_model_is_left_alone_and_the_failed_test_is_verified(recovery):
    planned = names(node for step in recovery.plan["steps"] for node in step["nodes"])

    assert "people" not in planned | names(recovery.plan["resumed"]["built"])
    assert names(recovery.plan["resumed"]["verified"]) == {"unique_fct_orders_id"}


def test_every_command_carries_the_vars(recovery):
    assert recovery.plan["steps"]
    for step in recovery.plan["steps"]:
        words = shlex.split(step["command"])
        assert json.loads(words[words.index("--vars") + 1]) == {"scale": 10}


def test_a_second_resume_finds_nothing_to_do(recovery):
    done = warm.rca(recovery.shop, "resume", "--yes", "--format", "json", exits=0)

    assert json.loads(done.stdout)["steps"] == []


@pytest.mark.slow_on_trino
def test_undo_puts_back_the_rows_and_the_columns(recovery):
    shop = recovery.shop
    undone = shop.rca_json("undo", "--yes", exits=0)
    assert names(undone["rows"]) == recovery.repairs.keys()
    for name in ("appended", "widened", "history"):
        assert pairs(shop, name) == GOOD + Counter([(3, 990), (4, 990)])
    assert "extra" not in shop.db.execute("select * from {schema}.widened")[0]
    assert "No resume" in shop.rca("undo", "--yes", exits=2).stderr
