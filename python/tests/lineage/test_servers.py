"""`impact` and incidents past dbt, against the stand-ins for Marquez and DataHub."""

import json
from pathlib import Path

import pytest

from dbt_rca import RcaError, impact_of, render
from dbt_rca.config.secrets import SECRETS
from dbt_rca.domain.incident import Impact, Incident, Origin
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Run, Status
from dbt_rca.external.lineage.naming import namespace_of
from dbt_rca.workflows.lineage import incidents_beyond_dbt
from dbt_rca.workflows.workspace import Workspace
from support.channels import HANG, TOKEN
from support.lineage_servers import DataHub, Marquez

RAW, ORDERS, REVENUE, CUSTOMERS = (
    ("postgres://db:5432", f"dw.{name}")
    for name in ("raw.orders", "mart.orders", "mart.revenue", "mart.customers")
)
FEATURES, SCORES, LEADS, MAILS = (("s3://lake", name) for name in "abcd")
JOBS = {
    "load": ([("kafka://bus", "orders")], [RAW]),
    "audit_raw": ([RAW], []),
    "dw.mart.shop.orders": ([RAW], [ORDERS]),
    "dw.mart.shop.orders.test": ([ORDERS], []),
    "dbt-rca.shop.default": ([ORDERS, CUSTOMERS], []),
    "dw.mart.shop.revenue": ([ORDERS, CUSTOMERS], [REVENUE]),
    "crm_sync": ([CUSTOMERS], [("s3://lake", "crm")]),
    "ledger_export": ([REVENUE], []),
    "features": ([ORDERS, CUSTOMERS, SCORES], [FEATURES]),
    "score": ([FEATURES], [SCORES]),
    "leads": ([SCORES], [LEADS]),
    "mail": ([LEADS], [MAILS]),
}


def dataset(name, platform="postgres", env="PROD"):
    return f"urn:li:dataset:(urn:li:dataPlatform:{platform},{name},{env})"


JOB = "urn:li:dataJob:(urn:li:dataFlow:(airflow,ml,prod),train)"
CHART, BOARD = "urn:li:chart:(looker,7)", "urn:li:dashboard:(looker,9)"
EDGES = [
    (dataset("dw.raw.orders"), dataset("shop.dw.raw.orders", "dbt")),
    (dataset("shop.dw.raw.orders", "dbt"), dataset("shop.dw.mart.orders", "dbt")),
    (dataset("shop.dw.mart.orders", "dbt"), dataset("dw.mart.orders")),
    (dataset("dw.mart.orders"), dataset("shop.dw.mart.revenue", "dbt")),
    (dataset("shop.dw.mart.revenue", "dbt"), dataset("dw.mart.revenue")),
    (dataset("dw.mart.revenue"), "urn:li:dashboard:(dbt,shop.exposure.shop.board)"),
    (dataset("dw.mart.revenue"), CHART),
    (CHART, BOARD),
    (dataset("dw.mart.orders"), JOB),
    (dataset("dw.mart.customers"), JOB),
    (JOB, dataset("lake/features", "s3")),
    # Another dbt project, which declares the table as a source.
    (dataset("dw.mart.orders"), dataset("risk.dw.mart.orders", "dbt")),
    (dataset("risk.dw.mart.orders", "dbt"), dataset("dw.risk.fraud", "dbt")),
    (dataset("dw.risk.fraud", "dbt"), dataset("dw.risk.fraud")),
]
DETAILS = {
    JOB: {"properties": {"name": "train"}},
    CHART: {"properties": None},
    BOARD: {
        "properties": {"name": "Sales"},
        "ownership": {"owners": [{"owner": {"name": "Finance"}}, {"owner": {"username": "bi"}}]},
    },
}


@pytest.fixture
def marquez(shop):
    with Marquez(JOBS) as server:
        shop(marquez={"url": server.root})
        yield server


@pytest.fixture
def datahub(shop):
    with DataHub(EDGES, DETAILS) as server:
        server.settings = {"url": server.root, "token": TOKEN}
        shop(datahub=server.settings)
        yield server


def reached(answer):
    return {one.name: (one.kind, one.via.split(".")[-1], one.hops) for one in answer.beyond_dbt}


def diagnosed(*incidents):
    workspace = Workspace.open()
    invocation = Invocation(
        location=workspace.location, project=workspace.project(), run=Run(status=Status.FAILED)
    )
    return incidents_beyond_dbt(
        workspace, invocation, Report(status=Status.FAILED, incidents=incidents)
    )


WRONG_ORDERS = Incident(id="1", statement="", impact=Impact(wrong=("model.shop.orders",)))


def test_marquez_is_followed_only_downstream_and_through_a_cycle(marquez):
    answer = impact_of("model.shop.orders")
    assert reached(answer) == {
        "features": ("job", "orders", 1),
        "a": ("dataset", "orders", 1),
        "ledger_export": ("job", "revenue", 1),
        "score": ("job", "orders", 2),
        "b": ("dataset", "orders", 2),
        "leads": ("job", "orders", 3),
        "c": ("dataset", "orders", 3),
    }
    assert answer.notes == (
        f"Marquez at {marquez.root} has more beyond 3 hops. To follow it, raise lineage.depth.",
    )


@pytest.mark.parametrize(("depth", "farthest", "is_cut"), [(1, 1, True), (4, 4, False)])
def test_depth_bounds_the_answer(shop, marquez, depth, farthest, is_cut):
    shop(marquez={"url": marquez.root + "/"}, depth=depth)
    answer = impact_of("model.shop.orders")
    assert (answer.beyond_dbt[-1].hops, bool(answer.notes)) == (farthest, is_cut)


def test_dbts_own_jobs_are_known_under_their_parents_name(marquez):
    own = (
        "dbt-run-shop.test.shop.unique_orders_id.1",
        "dbt-run-shop.dw.mart.shop.orders.test",
    )
    marquez.jobs = {job: ([ORDERS], []) for job in (*own, "dag.test.shop.smoke", "dag.test")}
    assert set(reached(impact_of("model.shop.orders"))) == {"dag.test.shop.smoke", "dag.test"}


def test_a_dataset_whose_id_marquez_cannot_split_is_followed_through_its_writer(marquez):
    export = ("s3://lake", "2026/orders")
    marquez.jobs = {"export": ([ORDERS], [export]), "ledger": ([export], [])}
    assert set(reached(impact_of("model.shop.orders"))) == {"export", "2026/orders", "ledger"}


@pytest.mark.parametrize(
    ("profile", "namespace"),
    [
        ({"type": "snowflake", "account": "acme-dw.privatelink"}, "snowflake://acme-dw"),
        ({"type": "snowflake", "account": "ab123"}, "snowflake://ab123.us-west-1.aws"),
        ({"type": "snowflake", "account": "ab123.eu-west-1"}, "snowflake://ab123.eu-west-1.aws"),
        (
            {"type": "snowflake", "account": "ab123.westeurope.azure"},
            "snowflake://ab123.westeurope.azure",
        ),
        ({"type": "spark", "method": "thrift", "host": "h"}, "spark://h:10001"),
        ({"type": "spark", "method": "http", "host": "h", "port": 8443}, "spark://h:8443"),
        ({"type": "spark", "method": "session", "host": "h"}, "spark://h"),
    ],
)
def test_a_warehouse_is_named_as_openlineages_dbt_integration_names_it(profile, namespace):
    assert namespace_of(profile) == namespace


def test_datahub_is_not_answered_from_its_cache(datahub):
    impact_of("revenue")
    datahub.edges = [*EDGES, (dataset("dw.mart.revenue"), JOB)]
    assert "train" in reached(impact_of("revenue"))


def test_a_busy_server_is_waited_for(datahub):
    datahub.faults = [(429, 1), (503, 0)]
    assert (set(reached(impact_of("revenue"))), datahub.too_early) == ({CHART, "Sales"}, 0)


def test_datahub_leaves_out_dbts_twins_and_exposures(datahub):
    answer = impact_of("source:raw.orders")
    assert reached(answer) == {
        "train": ("job", "orders", 1),
        "lake/features": ("dataset", "orders", 1),
        "dw.risk.fraud": ("dataset", "orders", 1),
        CHART: ("chart", "revenue", 1),
        "Sales": ("dashboard", "revenue", 2),
    }
    assert (answer.beyond_dbt[-1].owner, answer.notes) == ("Finance, bi", ())
    assert set(reached(impact_of("revenue"))) == {CHART, "Sales"}


def test_datahub_is_paged_and_an_incident_lists_only_the_nearest(datahub):
    datahub.edges = [(dataset("dw.mart.orders"), f"urn:li:chart:(bi,{n})") for n in range(205)]
    assert len(impact_of("model.shop.orders").beyond_dbt) == 205
    report = diagnosed(WRONG_ORDERS)
    assert len(report.incidents[0].impact.beyond_dbt) == 100
    assert "more than the 100 nearest" in report.notes[0]


@pytest.mark.parametrize(
    ("settings", "urn"),
    [
        ({}, dataset("dw.mart.net %28eu%2C 2%29")),
        (
            {"platform": "trino", "platform_instance": "EU", "env": "dev", "lowercase": False},
            dataset("EU.dw.mart.Net %28EU%2C 2%29", "trino", "DEV"),
        ),
    ],
)
def test_a_table_is_named_as_datahubs_ingestion_names_it(shop, datahub, settings, urn):
    shop(datahub=datahub.settings | settings)
    datahub.edges = [(urn, BOARD)]
    assert set(reached(impact_of("odd"))) == {"Sales"}


def test_a_server_that_knows_none_of_the_tables_does_not_pass_for_no_impact(shop, marquez, datahub):
    datahub_settings = datahub.settings | {"env": "QA"}
    shop(marquez={"url": marquez.root}, datahub=datahub_settings, namespace="duckdb://a b")
    answer = impact_of("customers")
    assert "such as dataset:duckdb://a_b:dw.mart.customers" in answer.notes[0]
    assert "check platform, platform_instance, env" in answer.notes[1]
    assert render(answer).startswith("Nothing in dbt depends on customers")


def test_an_incident_does_not_reach_through_a_model_that_was_spared(marquez):
    in_source = Incident(id="2", statement="", origin=Origin(node="source.shop.raw.orders"))
    impacts = [each.impact for each in diagnosed(WRONG_ORDERS, in_source, WRONG_ORDERS).incidents]
    assert set(reached(impacts[0])) == {"features", "a", "score", "b", "leads", "c"}
    assert set(reached(impacts[1])) == {"audit_raw"}
    assert impacts[2] == impacts[0]
    asked = [query["nodeId"] for query, _ in marquez.exchanges]
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize(
    ("settings", "trouble", "message"),
    [
        ({"token": "not-the-right-one"}, {}, "refused the credentials"),
        ({}, {"faults": [(503, 0)] * 6}, "answered HTTP 503"),
        ({}, {"faults": [(429, {"Retry-After": 60}, "")] * 2}, "limits the rate of requests"),
        ({}, {"failing_field": "entityExists"}, "entityExists failed"),
        ({}, {"faults": [200, 200]}, "not of its API"),
        ({"timeout_seconds": 0.05}, {"faults": [HANG, HANG]}, "did not answer in 0.05 s"),
        ({}, {"error": f"Unauthorized for {TOKEN}"}, "did not answer the lineage query"),
        ({}, {"never_ends": True}, "over 50 pages"),
    ],
)
def test_a_failing_server_stops_impact_but_not_a_diagnosis(
    shop, datahub, settings, trouble, message
):
    shop(datahub=datahub.settings | settings)
    vars(datahub).update(trouble)
    with pytest.raises(RcaError, match=message):
        impact_of("revenue")
    report = diagnosed(WRONG_ORDERS)
    assert report.incidents == (WRONG_ORDERS,)
    assert message in report.notes[0]
    assert TOKEN not in render(SECRETS.scrub(report), "json")


def test_one_server_still_answers_a_diagnosis_when_the_other_is_down(shop, datahub):
    with Marquez(JOBS) as stopped:
        shop(marquez={"url": stopped.root}, datahub=datahub.settings)
    with pytest.raises(RcaError, match=r"Cannot reach Marquez.*Check lineage\.marquez\.url"):
        impact_of("revenue")
    report = diagnosed(WRONG_ORDERS)
    assert "train" in reached(report.incidents[0].impact)
    assert "Cannot reach Marquez" in report.notes[0]


def test_a_spent_budget_is_said(shop, marquez):
    shop(marquez={"url": marquez.root}, budget={"seconds": 0})
    assert "budget.seconds" in impact_of("revenue").notes[0]
    assert marquez.requests == 0


def test_an_adapter_with_no_known_namespace_asks_for_one(marquez):
    profiles = Path("profiles.yml")
    profiles.write_text(profiles.read_text().replace("target: prod", "target: other"))
    with pytest.raises(RcaError, match=r"Set lineage\.namespace"):
        impact_of("revenue")


@pytest.mark.parametrize("output_format", ["text", "markdown", "html", "json"])
def test_every_format_shows_them(datahub, output_format):
    for record in (impact_of("model.shop.orders"), diagnosed(WRONG_ORDERS)):
        output = render(record, output_format)
        assert "lake/features" in output
        assert "beyond dbt" in output.lower().replace("_", " ")


def test_the_json_of_a_dependent(datahub):
    assert json.loads(render(impact_of("revenue"), "json"))["beyond_dbt"][-1] == {
        "id": BOARD,
        "name": "Sales",
        "kind": "dashboard",
        "owner": "Finance, bi",
        "found_by": "datahub",
        "via": "model.shop.revenue",
        "hops": 2,
    }
