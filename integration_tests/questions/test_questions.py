"""trace, why-missing and impact, through the command line, on a project that dbt built."""

import json
from dataclasses import replace

import pytest

from support import warm

SOURCES = """
    sources:
      - name: raw
        schema: "{{ target.schema }}"
        tables:
          - name: orders
            config: {meta: {rca: {source_ref: file_name}}}
          - name: customers
            columns: [{name: email, config: {tags: [pii]}}]
    exposures:
      - {name: revenue, type: dashboard, owner: {name: Finance}, depends_on: ["ref('totals')"]}
"""
MODELS = {
    "models/sources.yml": SOURCES,
    "models/latest.sql": """
        {{ config(materialized='ephemeral') }}
        select id, customer_id, amount, placed_at from (
            select *, row_number() over (partition by id order by placed_at desc) as "order"
            from {{ source('raw', 'orders') }}
            where status <> 'void'
        ) ranked where "order" = 1
    """,
    "models/sales.sql": """
        {{ config(materialized='table') }}
        select o.*, c.email as contact
        from {{ ref('latest') }} o
        join {{ source('raw', 'customers') }} c on c.id = o.customer_id
    """,
    "models/totals.sql": """
        select customer_id, sum(amount) as total, max(placed_at) as last_at
        from {{ ref('sales') }} group by 1
    """,
    "models/stacked.sql": """
        {{ config(materialized='ephemeral') }}
        select 'whole' as kind, id from {{ source('raw', 'customers') }}
        union all
        select 'halved' as kind, id * 0.5 as id from {{ source('raw', 'customers') }} where id = 10
    """,
    "models/known.sql": """
        with copied as (select t.* from {{ ref('stacked') }} t)
        select t.* from copied t join (values (5), (20)) wanted (id) using (id)
    """,
    "models/events.sql": """
        {{ config(materialized='incremental') }}
        select id, placed_at from {{ source('raw', 'orders') }}
        {% if is_incremental() %}
        where placed_at > (select max(placed_at) from {{ this }})
        {% endif %}
    """,
}


def orders(*rows):
    values = ", ".join(
        f"({id}, {customer}, '{status}', {amount}, '{file}', timestamp '2026-06-{day:02} 12:00:00')"
        for id, customer, status, amount, file, day in rows
    )
    return f"insert into {{schema}}.orders values {values}"


@pytest.fixture(scope="module")
def shop(new_project, engine):
    project = new_project(engine)
    project.write(MODELS)
    project.db.execute(
        "create table {schema}.orders (id int, customer_id int, status varchar,"
        " amount decimal(8, 2), file_name varchar, placed_at timestamp(6))",
        "create table {schema}.customers as"
        " select * from (values (10, 'a@example.com'), (20, 'b@example.com')) t(id, email)",
        orders(
            (1, 10, "paid", 5.5, "a.csv", 1),
            (2, 10, "void", 7, "a.csv", 1),
            (3, 20, "paid", 9, "a.csv", 1),
            (3, 20, "paid", 8, "b.csv", 5),
            (4, 99, "paid", 1, "b.csv", 5),
        ),
    )
    project.dbt("build", exits=0)
    project.db.execute(orders((5, 99, "paid", 1, "c.csv", 2), (6, 99, "paid", 1, "c.csv", 9)))
    return project


def ask(project, *args):
    return json.loads(warm.rca(project, *args, "--format", "json", exits=0).stdout)


def test_trace_goes_through_an_aggregate_a_join_and_a_deduplication(shop):
    customers, placed = ask(shop, "trace", "totals", "--where", "total = 8")["sources"]
    assert (customers["rows"], customers["precision"]) == ([{"id": 20}], "exact")
    assert [row["file_name"] for row in placed["rows"]] == ["b.csv", "a.csv"]
    assert placed["precision"] == "superset"
    assert len(shop.db.execute(placed["sql"])) == 2


@pytest.mark.parametrize(
    ("model", "where", "verdict", "node", "sql"),
    [
        ("totals", "id = 1", "present", "totals", ""),
        ("totals", "id = 2", "dropped", "latest", "void"),
        ("totals", "id = 4", "dropped", "sales", "customer_id"),
        ("totals", "id = 3 and file_name = 'a.csv'", "superseded", "latest", "row_number"),
        ("events", "id = 5", "behind_watermark", "events", "max(placed_at)"),
        ("events", "id = 6", "not_built_yet", "events", ""),
    ],
)
def test_why_missing(shop, model, where, verdict, node, sql):
    answer = ask(shop, "why-missing", model, "--from", "source:raw.orders", "--where", where)
    assert (answer["verdict"], answer["node"]) == (verdict, f"model.shop.{node}")
    assert sql in (answer["sql"] or "").replace("events.", "")


def test_rows_are_followed_through_a_union_that_changes_their_type(shop):
    answer = ask(shop, "why-missing", "known", "--from", "source:raw.customers", "--where", "true")
    assert (answer["verdict"], answer["row_count"]) == ("present", 2)


def test_a_column_reaches_only_what_uses_it(shop):
    by_value = ask(shop, "impact", "source:raw.customers", "--column", "EMAIL")
    assert (by_value["nodes"], by_value["exposures"]) == (["model.shop.sales"], [])
    by_filter = ask(shop, "impact", "source:raw.orders", "--column", "status")
    assert by_filter["nodes"] == [f"model.shop.{name}" for name in ("latest", "sales", "totals")]
    assert [exposure["owner"] for exposure in by_filter["exposures"]] == ["Finance"]


def test_a_column_is_followed_without_dbt_unless_the_artifacts_leave_a_doubt(shop):
    question = ("impact", "source:raw.orders", "--format", "json", "--column")
    done = replace(shop, cold=True).rca(
        *question, "placed_at", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert len(json.loads(done.stdout)["nodes"]) == 4
    imported = {line.split()[-1] for line in done.stderr.splitlines() if line}
    assert imported & {"sqlglot", "dbt"} == {"sqlglot"}
    # No SQL names it, so only the warehouse knows that it is there.
    assert json.loads(warm.rca(shop, *question, "file_name", exits=0).stdout)["nodes"] == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("trace", "totls", "--where", "true"), "Did you mean totals"),
        (("trace", "totals", "--where", "totl = 1"), "Did you mean total"),
        (("trace", "totals", "--where", "true; drop table x"), "one expression"),
        (("trace", "totals", "--where", "no_such_function(total)"), "refused --where"),
        (("why-missing", "events", "--from", "sales", "--where", "true"), "not upstream"),
        (("impact", "sales", "--column", "contct"), "Did you mean contact"),
    ],
)
def test_bad_input_says_what_to_do(shop, args, message):
    assert message in warm.rca(shop, *args, exits=2).stderr
