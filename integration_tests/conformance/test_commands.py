"""One shop on each engine: asked about, compared with a branch, broken, held and repaired."""

import json
import re
from collections import Counter

import pytest

from dbt_rca.domain.holds import SOURCE_MACRO, can_hold
from dbt_rca.warehouse.engines import engine_for
from support import warm
from support.repositories import commit, git

pytestmark = [pytest.mark.conformance, pytest.mark.services, pytest.mark.slow_on_trino]

SALES = """
    {{ config(materialized='table') }}
    select o.id, o.customer_id, o.amount, o.is_gift, c.region
    from {{ source('raw', 'orders') }} as o
    join {{ source('raw', 'customers') }} as c on c.id = o.customer_id
    where o.status <> 'void'
"""
FILES = {
    ".gitignore": "target\nlogs\ndbt_packages\n*.duckdb\n",
    "macros/source.sql": SOURCE_MACRO,
    "models/schema.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            tables:
              - {name: orders, config: {meta: {rca: {source_ref: file_name}}}}
              - {name: customers}
        models:
          - {name: sales, columns: [{name: id, data_tests: [unique]}]}
          - {name: events, columns: [{name: amount, data_tests: [not_null]}]}
    """,
    "models/sales.sql": SALES,
    "models/totals.sql": """
        select region, is_gift, sum(amount) as total from {{ ref('sales') }} group by 1, 2
    """,
    "models/events.sql": """
        {{ config(materialized='incremental') }}
        select id, amount, is_gift, loaded_at from {{ source('raw', 'orders') }}
        {% if is_incremental() %}
        where loaded_at > (select max(loaded_at) from {{ this }})
        {% endif %}
    """,
}
FIRST = [(1, 10, "paid", 5.5), (2, 10, "void", 7), (3, 20, "paid", 9), (4, 99, "paid", 1)]
ODD_FILE = "it's ${odd} 100%.csv"


def orders(day, file, rows):
    name = file.replace("'", "''")
    return " union all ".join(
        f"select {id_} as id, {customer} as customer_id, cast('{status}' as varchar) as status,"
        f" cast({amount} as decimal(8, 2)) as amount, {id_ == 3} as is_gift,"
        f" replace('{name.replace('$', '#')}', '#', '$') as file_name,"
        f" timestamp '2026-06-0{day} 02:00:00' as loaded_at"
        for id_, customer, status, amount in rows
    )


def deliver(shop, *query):
    """The source's whole table, since Parquet has no update."""
    cascade = " cascade" * (shop.db.engine in ("postgres", "redshift"))
    shop.db.execute(
        f"drop table if exists {{schema}}.orders{cascade}",
        f"create table {{schema}}.orders as {' union all '.join(query)}",
    )


def open_shop(project):
    git(project.root, "init", "--initial-branch=main")
    project.write(FILES)
    git(project.root, "add", "--all")
    git(project.root, "commit", "--message", "Add the project")
    deliver(project, orders(1, "1.csv", FIRST))
    project.db.execute(
        "create table {schema}.customers as"
        " select 10 as id, 'north' as region union all select 20, 'south'"
    )
    project.rca("build", exits=0)
    return project


@pytest.fixture(scope="module")
def shop(new_project, engine):
    """The tests run in this order: those that write come last."""
    return open_shop(new_project(engine, with_package=True))


def ask(project, *args, exits=0):
    return json.loads(warm.rca(project, *args, "--format", "json", exits=exits).stdout)


def lowered(record):
    return {name.lower(): value for name, value in record.items()}


def amounts(shop, table):
    rows = shop.db.execute(f"select id, amount from {{schema}}.{table}")
    return Counter((row["id"], row["amount"] and float(row["amount"])) for row in rows)


def test_trace_finds_the_source_rows_behind_a_total(shop):
    customers, placed = ask(shop, "trace", "totals", "--where", "total = 9")["sources"]
    assert [lowered(row)["id"] for row in customers["rows"]] == [20]
    assert [lowered(row)["id"] for row in placed["rows"]] == [3]
    assert len(shop.db.send(placed["sql"])) == 1


@pytest.mark.parametrize(
    ("where", "verdict", "sql"),
    [
        ("id = 1", "present", ""),
        ("id = 2", "dropped", "void"),
        ("id = 4", "dropped", "customer_id"),
    ],
)
def test_why_missing_names_what_dropped_a_row(shop, where, verdict, sql):
    answer = ask(shop, "why-missing", "totals", "--from", "source:raw.orders", "--where", where)
    assert answer["verdict"] == verdict
    assert sql in (answer["sql"] or "").lower()


def test_diff_counts_the_rows_that_a_branch_changes(shop):
    git(shop.root, "checkout", "-b", "edit")
    edited = SALES.replace("<> 'void'", "<> 'lost'").replace("o.amount,", "o.amount * 2 as amount,")
    commit(shop.root, {"models/sales.sql": edited})
    try:
        found = ask(shop, "diff", "--base", "main")
    finally:
        git(shop.root, "checkout", "main")
    rows = {one["node"].split(".")[-1]: one["rows"] for one in found["models"]}
    counts = {name: (one["added"], one["removed"], one["changed"]) for name, one in rows.items()}
    assert counts["sales"] == (1, 0, 2)
    assert set(counts) == {"sales", "totals"}


def test_a_bad_load_is_proven_and_repaired_or_its_sql_is_printed(shop, engine):
    first = orders(1, "1.csv", FIRST)
    deliver(shop, first, orders(2, "2.csv", [(5, 10, "paid", "null"), (6, 20, "paid", 2)]))
    (incident,) = shop.rca_json("build", exits=1)["incidents"]
    assert (incident["cause"], incident["confidence"]) == ("null-in-source", "proven")
    assert [lowered(ref["values"]) for ref in incident["source_refs"]] == [{"file_name": "2.csv"}]

    deliver(shop, first, orders(2, "2.csv", [(5, 10, "paid", 4), (6, 20, "paid", 2)]))
    if not engine_for(engine).can_write:
        before = amounts(shop, "events")
        problem = ask(shop, "resume", "--yes", exits=1)["resumed"]["problems"][0]
        assert "no atomic repair was ever run" in problem
        assert amounts(shop, "events") == before
        script = problem.partition(":\n")[2].removesuffix(";").split(";\n")
        shop.db.send(*script)
        copy = re.search(r"create (transient )?table (\S+)", script[0])[2]
        assert len(shop.db.send(f"select id from {copy} where amount is null")) == 1
    warm.rca(shop, "resume", "--yes", exits=0)
    assert amounts(shop, "events") == Counter([(1, 5.5), (2, 7), (3, 9), (4, 1), (5, 4), (6, 2)])


def test_held_rows_stay_out_until_they_are_released_or_the_hold_is_refused(shop, engine):
    again = orders(3, ODD_FILE, [(7, 10, "paid", 3)])
    shop.db.execute(f"insert into {{schema}}.orders {again}")
    hold = ("quarantine", "source:raw.orders", "--where", "id = 7", "--reason", "it's \\ odd")
    if not can_hold(engine):
        assert "can be held only on" in warm.rca(shop, *hold, "--yes", exits=2).stderr
        return
    warm.rca(shop, *hold, "--yes", exits=0)
    shop.db.execute("alter table {schema}.orders add column added integer")
    shop.dbt("build", "--select", "sales", exits=0)
    assert (7, 3) not in amounts(shop, "sales") and (6, 2) in amounts(shop, "sales")
    (held,) = ask(shop, "quarantine")["holds"]
    assert (held["rows"], held["reason"]) == (1, hold[-1])

    warm.rca(shop, "release", held["id"], "--yes", exits=0)
    warm.rca(shop, "resume", "--yes", exits=0)
    assert (7, 3) in amounts(shop, "sales") and (7, 3) in amounts(shop, "events")
    (traced, *_) = ask(shop, "trace", "events", "--where", "id = 7")["sources"]
    assert traced["rows"][0]["file_name"] == ODD_FILE
