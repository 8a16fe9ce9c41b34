"""Tables that hold more than their SQL gives. Each gets one bad row, and loses nothing else.

All stand in one project, each on a source of its own, so that they share their dbt starts.
"""

import shlex
from collections import Counter
from datetime import date, timedelta
from types import SimpleNamespace

import pytest

# Twelve tables take Trino several hundred statements. test_resume.py always runs there.
pytestmark = [pytest.mark.slow_on_trino, pytest.mark.timeout(3600)]

HEAD = "{{ config(materialized='incremental', unique_key='order_id'%s) }}"
NEWER = """
    {% if is_incremental() %} where o.order_id > (select max(order_id) from {{ this }}) {% endif %}
"""
ORDER = "o.order_id, o.buyer_id, o.amount, o.email"
NOW = "cast(current_timestamp as timestamp(6))"
ZONE = {"duckdb": "set TimeZone = 'Asia/Tokyo';", "postgres": "set timezone = 'Asia/Tokyo';"}


def orders(case):
    return f"{{{{ source('raw', '{case}') }}}} as o"


def sales(case, more="", join="", config=""):
    return f"{HEAD % config} select {ORDER}{more} from {orders(case)} {join} {NEWER}"


def buyers(side):
    return f"{side} join {{{{ source('raw', 'buyers') }}}} as b on b.buyer_id = o.buyer_id"


def models(engine):
    header = f', sql_header="{ZONE[engine]}"' if engine in ZONE else ""
    return {
        "yearly": f"""{{{{ config(materialized='incremental', unique_key='day') }}}}
            select o.day, sum(o.amount) as amount from {orders("yearly")}
            {{% if is_incremental() %}} where o.day > (select max(day) from {{{{ this }}}})
            {{% endif %}} group by o.day""",
        "staged": f"select * from {orders('skipped')}",
        "skipped": f"""{HEAD % ", full_refresh=false"} select {ORDER}, b.price, {NOW} as first_seen
            from {{{{ ref('staged') }}}} as o {buyers("inner")} {NEWER}""",
        "purged": sales("purged"),
        "joined": sales("joined", f", b.price, {NOW} as first_seen", buyers("inner")),
        "outer_joined": sales("outer_joined", ", b.price", buyers("left")),
        "erased": sales("erased"),
        "running": sales(
            "running",
            """, sum(o.amount) over (order by o.order_id) {% if is_incremental() %}
            + (select max(total) from {{ this }}) {% endif %} as total""",
        ),
        "retired": sales("retired", ", o.day", config=", on_schema_change='append_new_columns'"),
        "zoned": sales("zoned", ", cast(o.placed_at as date) as local_day", config=header),
        "booked": f"""{HEAD % ""} select o.order_id, o.email,
            case when o.day <= current_date then o.amount else 0 end as amount
            from {orders("booked")} {NEWER}""",
        "booked_too": f"{{{{ config(materialized='table') }}}} select * from {orders('booked')}",
        "batched": """{{ config(materialized='incremental', incremental_strategy='microbatch',
            event_time='day', batch_size='month', begin='2025-06-01', lookback=0,
            unique_key=('order_id' if target.type == 'postgres' else none)) }}
            select order_id, amount, email, day from {{ source('raw', 'batched') }}""",
        "in_doubt": sales("in_doubt", ", o.amount * b.price as worth", buyers("inner")),
    }


CASES = [name for name in models("duckdb") if name not in ("staged", "booked_too")]
TESTED = [name for name in models("duckdb") if name not in ("skipped", "booked", "booked_too")]
MONTH = ("--event-time-start", "2025-06-01", "--event-time-end", "2025-07-01")


def row(order_id, day, amount):
    at = f"cast('{day} 20:00:00+00:00' as timestamp with time zone)"
    return f"({order_id}, {order_id % 3}, {amount}, 'u{order_id}@x', date '{day}', {at})"


def files(engine):
    tables = ", ".join(
        f"{{name: {name}, identifier: raw_{name}, config: {{event_time: day}}}}" for name in CASES
    )
    tests = (
        f"  - {{name: {n}, columns: [{{name: amount, data_tests: [not_null]}}]}}" for n in TESTED
    )
    return {f"models/{name}.sql": sql for name, sql in models(engine).items()} | {
        "models/sources.yml": f"""
            sources:
              - name: raw
                schema: "{{{{ target.schema }}}}"
                tables: [{{name: buyers}}, {tables}]
            """,
        "dbt_rca.yml": "budget: {seconds: 1800}",  # No outcome may depend on the machine's speed.
        "models/tests.yml": "models:\n" + "\n".join(tests),
        "tests/no_refunds.sql": "select * from {{ ref('booked_too') }} where amount < 0",
    }


def rows_of(shop, name):
    return shop.db.execute(f"select * from {{schema}}.{name}")


def bag(rows):
    return Counter(tuple(sorted(one.items())) for one in rows)


def fail(engine, new_project, program):
    """Up to the mend. Gives the project, and each table as the last green build left it."""
    shop, first = new_project(engine), date(2025, 6, 1)
    shop.write(files(engine))
    columns = "order_id, buyer_id, amount, email, day, placed_at"
    sixty = ", ".join(row(n, first + timedelta((n - 1) // 12), 10) for n in range(1, 61))
    year = ", ".join(row(n, first + timedelta(n - 360), 10) for n in range(1, 366))
    shop.db.execute(
        "create table {schema}.buyers as select * from (values (0, 5), (1, 5), (2, 5))"
        " as v (buyer_id, price)",
        *(
            f"create table {{schema}}.raw_{name} as select * from"
            f" (values {year if name == 'yearly' else sixty}) as v ({columns})"
            for name in CASES
        ),
    )
    shop.dbt("run", *MONTH, exits=0)
    shop.write({"models/retired.sql": models(engine)["retired"].replace(", o.day", "")})
    shop.db.execute(
        "delete from {schema}.raw_yearly where order_id between 2 and 335",
        "update {schema}.buyers set price = 6",
        "delete from {schema}.buyers where buyer_id = 2",
        "delete from {schema}.raw_purged where order_id between 50 and 57",
        "delete from {schema}.erased where order_id = 59",
        "update {schema}.erased set email = null where order_id = 58",
        "delete from {schema}.raw_running where order_id <= 48",
    )
    before = {name: rows_of(shop, name) for name in CASES}
    for name in CASES:
        day = first + timedelta(6 if name == "yearly" else 4)
        bad = row(366 if name == "yearly" else 61, day, -5 if name == "booked" else "null")
        shop.db.execute(f"insert into {{schema}}.raw_{name} values {bad}")
    shop.run(program, "build", *MONTH, exits=1)
    shop.db.execute(
        *(
            f"update {{schema}}.raw_{n} set amount = 7 where amount is null or amount < 0"
            for n in CASES
        ),
        "update {schema}.buyers set price = 9",
        "delete from {schema}.raw_batched where order_id = 60",
    )
    return shop, before


@pytest.fixture(scope="module")
def resumed(engine, new_project):
    shop, before = fail(engine, new_project, "dbt-rca")
    faulty = {name: rows_of(shop, name) for name in CASES}
    plan = shop.rca_json("resume", "--yes", env={"DBT_FULL_REFRESH": "true"}, exits=1)
    after = {name: rows_of(shop, name) for name in CASES}
    return SimpleNamespace(shop=shop, before=before, faulty=faulty, plan=plan, after=after)


def new_row(before, after):
    """The one row that was added, if no other has changed."""
    assert not bag(before) - bag(after)
    [added] = (bag(after) - bag(before)).elements()
    return dict(added)


@pytest.mark.parametrize("name", [name for name in CASES if name != "in_doubt"])
def test_the_bad_row_is_put_right_and_no_other_is_touched(resumed, name):
    assert new_row(resumed.before[name], resumed.after[name])["amount"] == 7


def test_the_mended_row_keeps_what_was_true_when_it_was_written(resumed):
    new = {name: new_row(resumed.before[name], resumed.after[name]) for name in CASES}
    assert new["joined"] == new_row(resumed.before["joined"], resumed.faulty["joined"]) | {
        "amount": 7
    }
    assert (new["joined"]["price"], new["running"]["total"]) == (6, 607)
    assert new["zoned"]["local_day"] == date(2025, 6, 5 + (resumed.shop.db.engine in ZONE))


def test_the_plan_counts_the_rows_and_only_runs_what_was_skipped(resumed):
    steps = resumed.plan["steps"]
    counts = {node.split(".")[2]: rows for step in steps for node, rows in step["rows"].items()}
    assert counts["purged"] == counts["yearly"] == {"added": 0, "changed": 1, "removed": 0}
    assert counts["skipped"] == {"added": 1, "changed": 0, "removed": 0}
    assert {s["action"] for s in steps if "model.shop.skipped" in s["nodes"]} == {"build"}
    assert "refresh" not in {step["action"] for step in steps}


def test_a_value_that_both_the_mend_and_a_new_price_change_is_asked_about(resumed):
    [question] = resumed.plan["questions"]
    assert (question["node"], question["rows"]["changed"]) == ("model.shop.in_doubt", 1)
    assert bag(resumed.after["in_doubt"]) == bag(resumed.faulty["in_doubt"])
    assert [one["order_id"] for one in resumed.shop.db.execute(question["query"])] == [61]
    history = resumed.shop.rca_json("history", exits=0)["incidents"]
    still_open = [one["incident"]["origin"]["node"] for one in history if not one["closed_at"]]
    assert still_open == ["source.shop.raw.in_doubt"]


@pytest.mark.spared_on("duckdb")
def test_the_narrow_answer_changes_only_that_row_and_can_be_undone(resumed):
    shop, narrow = resumed.shop, resumed.plan["questions"][0]["choices"][0]["command"]
    shop.rca(*shlex.split(narrow)[1:], "--yes", exits=0)
    assert new_row(resumed.before["in_doubt"], rows_of(shop, "in_doubt"))["worth"] == 63
    shop.db.execute("update {schema}.in_doubt set email = 'by hand' where order_id = 1")
    assert "was written after" in shop.rca("undo", "--yes", exits=2).stderr
    shop.db.execute("update {schema}.in_doubt set email = 'u1@x' where order_id = 1")
    assert "--yes" in shop.rca("undo", exits=2).stderr
    shop.rca("undo", "--yes", exits=0)
    assert bag(rows_of(shop, "in_doubt")) == bag(resumed.faulty["in_doubt"])
    assert len(shop.rca_json("plan", exits=0)["questions"]) == 1


@pytest.fixture(scope="module")
def resumed_late(new_project):
    """Nothing looked at the fault before it was mended."""
    shop, before = fail("duckdb", new_project, "dbt")
    plan = shop.rca_json("resume", "--yes", exits=1)
    return SimpleNamespace(shop=shop, before=before, plan=plan)


@pytest.mark.parametrize("name", CASES)
def test_after_plain_dbt_the_failed_test_names_the_row(resumed_late, name):
    asked = {one["node"].split(".")[2] for one in resumed_late.plan["questions"]}
    added = new_row(resumed_late.before[name], rows_of(resumed_late.shop, name))
    assert asked == {"in_doubt", "batched", "booked"}
    assert added["amount"] == ((-5 if name == "booked" else None) if name in asked else 7)
