"""A passing run does not resolve an incident while a table still holds its rows."""

import pytest

from support.channels import Slack

pytestmark = [pytest.mark.not_on_trino, pytest.mark.spared_on("duckdb")]

FILES = {
    "models/sources.yml": """
        sources: [{name: raw, schema: "{{ target.schema }}", tables: [{name: raw_orders}]}]
        """,
    "models/sales.sql": """
        {{ config(materialized='incremental', unique_key='id') }}
        select id, amount from {{ source('raw', 'raw_orders') }}
        {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
        """,
    "models/sibling.sql": """
        {{ config(materialized='table') }} select * from {{ source('raw', 'raw_orders') }}
        """,
    "tests/no_refunds.sql": "select * from {{ ref('sibling') }} where amount < 0",
}


def test_an_incident_stays_open_until_the_resume(engine, new_project):
    shop = new_project(engine)
    shop.write(FILES)
    shop.db.execute(
        "create table {schema}.raw_orders as"
        " select * from (values (1, 10), (2, 10), (3, 10), (4, -10)) as v (id, amount)"
    )
    with Slack() as slack:
        env = {"DBT_RCA_SLACK_WEBHOOK": slack.url, "NO_PROXY": "*"}
        [first] = shop.rca_json("build", env=env, exits=1)["incidents"]
        shop.db.execute("update {schema}.raw_orders set amount = 10")
        green = shop.rca_json("build", env=env, exits=0)
        told_before_the_resume = len(slack.texts)
        shop.rca("resume", "--yes", env=env, exits=0)

    [still] = green["incidents"]
    assert (green["status"], still["id"]) == ("warned", first["id"])
    assert still["impact"]["wrong"] == ["model.shop.sales"]
    assert (told_before_the_resume, "1 resolved incident" in slack.texts[-1]) == (1, True)
    assert shop.db.execute("select min(amount) as least from {schema}.sales") == [{"least": 10}]
