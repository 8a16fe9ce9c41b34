"""History and alerts with real dbt, and with the state in Postgres as a CI job would keep it."""

from datetime import timedelta

import pytest

from dbt_rca.domain.project import Node, Project
from dbt_rca.workflows.history import history
from support.channels import TOKEN, Slack, Webhook
from support.engines import empty_postgres_url
from support.pipeline import ORDERS, incident

pytestmark = pytest.mark.services

FILES = {
    "models/orders.sql": "select * from {{ source('raw', 'raw_orders') }}",
    "models/schema.yml": """
        sources:
          - name: raw
            schema: "{{ target.schema }}"
            tables:
              - name: raw_orders
                config: {meta: {rca: {source_ref: [file_name]}}}
        models:
          - name: orders
            columns:
              - {name: id, data_tests: [unique]}
        exposures:
          - {name: revenue, type: dashboard, owner: {name: Finance}, depends_on: ["ref('orders')"]}
    """,
}


@pytest.fixture
def state_url():
    with empty_postgres_url() as url:
        yield url


def test_failing_failing_mended_gives_two_messages(new_project, state_url):
    project = new_project("postgres")
    project.write(FILES)
    project.db.execute(
        "create table {schema}.raw_orders as select 770000 + n as id, 'a.csv' as file_name"
        " from generate_series(1, 50) n",
        "insert into {schema}.raw_orders"
        " select 770000 + n, '<!channel>.csv' from generate_series(1, 5) n",
    )
    with Slack() as slack:
        env = {"DBT_RCA_SLACK_WEBHOOK": slack.url, "DBT_RCA_STATE_URL": state_url, "NO_PROXY": "*"}
        first = project.rca("build", env=env, exits=1)
        project.rca("explain", "--notify", "--no-warehouse", env=env, exits=1)
        project.rca("build", env=env, exits=1)
        project.db.execute("delete from {schema}.raw_orders where file_name <> 'a.csv'")
        project.rca("build", env=env, exits=0)

    new, resolved = slack.texts
    assert "1 new incident" in new and "1 resolved incident" in resolved
    assert "&lt;!channel&gt;.csv" in new and "revenue (Finance)" in new
    assert "77000" not in new + resolved
    assert TOKEN not in first.stdout + first.stderr

    past = project.rca_json("history", env=env, exits=0)
    assert [run["status"] for run in past["runs"]] == ["passed", "failed", "failed"]
    assert [(each["sightings"], each["closed_as"]) for each in past["incidents"]] == [
        (2, "resolved")
    ]
    assert (past["nodes"][0]["runs"], past["nodes"][0]["failures"]) == (3, 2)


def test_every_part_of_history_works_on_postgres(pipeline, state_url):
    pipeline.setenv("DBT_RCA_STATE_URL", state_url)
    pipeline.configure("{history: {retention: 7 days}, jobs: {default: {every: 30 days}}}")
    nodes = [
        Node(id=ORDERS, kind="model", name="orders"),
        Node(
            id="exposure.shop.revenue",
            kind="exposure",
            name="revenue",
            parents=(ORDERS,),
            meta={"rca": {"max_duration": "5 minutes"}},
        ),
    ]
    pipeline.project = Project(nodes={node.id: node for node in nodes})
    with Webhook() as webhook:
        pipeline.setenv("DBT_RCA_WEBHOOK", webhook.url)
        assert pipeline.fail(incident("a\0b", samples=({"id": "\0"},))).notes == ()
        pipeline.succeed()
        pipeline.clock += timedelta(days=8)
        for _ in range(5):
            pipeline.succeed()
        slow = pipeline.succeed(seconds={ORDERS: 600})

    assert [[alert["news"] for alert in message["alerts"]] for message in webhook.accepted] == [
        ["new"],
        ["resolved"],
        ["new", "new"],
    ]
    past = history(pipeline.workspace())
    assert {each.incident.id for each in past.incidents} == {each.id for each in slow.incidents}
    assert [run.status for run in past.runs] == ["warned"] + ["passed"] * 5
    assert past.runs[0].finished_at == pipeline.clock
