"""`why` through the command line, on a project that dbt built, and on to its repair."""

import json

import pytest

import dbt_rca
from support import warm

pytestmark = pytest.mark.conformance

FILES = {
    "models/sources.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            tables:
              - {name: orders, config: {loaded_at_field: loaded_at}}
              - {name: shops}
    """,
    "models/sales.sql": """
        {{ config(materialized='table') }}
        select cast(o.placed_at as date) as day, o.channel, s.region, o.cents / 100.0 as amount
        from {{ source('raw', 'orders') }} o
        left join {{ source('raw', 'shops') }} s on s.id = o.shop_id
        where o.status = 'paid'
    """,
    "models/daily.sql": """
        {{ config(materialized='table') }}
        select day, sum(amount) as revenue from {{ ref('sales') }} group by 1
    """,
}
MONDAYS = ("2026-05-11", "2026-05-18", "2026-05-25", "2026-06-01")
ASK = ("why", "daily", "--metric", "sum(revenue)", "--where", "day = date '2026-06-01'")
BAD_FILE = "app_2026-06-01.csv"


def orders():
    for week, day in enumerate(MONDAYS):
        for n in range(24):
            channel = ("app", "web")[n % 2]
            file = f"{channel}_{day}.csv"
            cents = (3000 + 100 * n + 20 * week) // (100 if file == BAD_FILE else 1)
            times = f"timestamp '{day} 10:{n:02}:00', timestamp '{day} 23:00:00'"
            yield f"({week * 100 + n}, {n % 3}, '{channel}', 'paid', {cents}, '{file}', {times})"


@pytest.fixture(scope="module")
def shop(new_project, engine):
    project = new_project(engine)
    project.write(FILES)
    project.db.execute(
        "create table {schema}.orders (id int, shop_id int, channel varchar, status varchar,"
        " cents int, file_name varchar, placed_at timestamp(6), loaded_at timestamp(6))",
        f"insert into {{schema}}.orders values {', '.join(orders())}",
        "create table {schema}.shops as"
        " select * from (values (0, 'north'), (1, 'south'), (2, 'east')) t(id, region)",
    )
    project.dbt("build", exits=0)
    return project


def as_json(project, *args):
    return json.loads(warm.rca(project, *args, "--format", "json", exits=0).stdout)


def test_a_fault_is_found_and_then_planned_resumed_and_written_up(shop, engine):
    why = as_json(shop, *ASK, "--report", "why.html")
    assert (why["verdict"], why["notes"]) == ("fault", [])
    spelled = str.upper if engine == "snowflake" else str
    assert [one["values"] for one in why["segments"]] == [{spelled("channel"): "app"}]
    assert len(why["ruled_out"]) == 5
    (incident,) = why["incidents"]
    assert (incident["cause"], incident["confidence"]) == ("unit-change", "proven")
    assert {ref["values"][spelled("file_name")] for ref in incident["source_refs"]} == {BAD_FILE}
    assert why["without"] == pytest.approx(why["expected"], rel=0.02)
    page = (shop.root / "why.html").read_text(encoding="utf-8")
    assert 'class="chart"' in page and 'class="waterfall"' in page
    if engine != "duckdb":
        return

    assert BAD_FILE in warm.rca(shop, "postmortem", incident["id"], exits=0).stdout
    assert "raw.orders" in as_json(shop, "plan")["fix_first"][0]
    shop.db.execute(
        f"update {{schema}}.orders set cents = cents * 100 where file_name = '{BAD_FILE}'"
    )
    resumed = as_json(shop, "resume", "--job", "why", "--yes")["resumed"]
    assert resumed["built"] == ["model.shop.sales", "model.shop.daily"]
    with warm.inside(shop):
        assert dbt_rca.why("daily", "sum(revenue)", where=ASK[-1]).verdict == "usual"
    assert as_json(shop, "plan")["steps"] == []
    assert [one["closed_at"] is None for one in as_json(shop, "history")["incidents"]] == [False]
