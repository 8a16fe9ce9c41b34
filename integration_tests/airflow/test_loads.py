"""From a stale dbt source into the Airflow task that loads it."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from dbt_rca.domain.causes import Cause
from dbt_rca.domain.flags import Flags
from dbt_rca.domain.incident import Incident, Origin, Timeline
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Status
from dbt_rca.workflows.airflow import with_loads
from dbt_rca.workflows.workspace import Workspace
from support import warm
from support.airflow import PASSWORD, USER
from support.memory import MemoryWarehouse

LOAD = {"dag": "load_orders", "task": "load"}
SOURCES = """
sources:
  - name: raw
    schema: "{{ target.schema }}"
    tables:
      - name: orders
        config:
          loaded_at_field: loaded_at
          freshness: {error_after: {count: 1, period: day}}
          meta: {rca: {loaded_by: {dag: load_orders, task: load}}}
"""


@pytest.fixture(scope="module")
def stale_project(new_project):
    project = new_project()
    project.db.execute("create table {schema}.orders as select timestamp '2025-06-01' as loaded_at")
    project.write({"models/sources.yml": SOURCES})
    project.dbt("source", "freshness", exits=1)
    return project


def explain(project, url, *options):
    settings = {"URL": url, "USERNAME": USER, "PASSWORD": PASSWORD}
    env = {f"DBT_RCA_AIRFLOW_{name}": value for name, value in settings.items()}
    done = warm.rca(project, "explain", "--format", "json", *options, env=env, exits=1)
    return json.loads(done.stdout)


def test_the_chain_runs_from_dbts_freshness_check_to_the_exception(airflow, stale_project):
    (incident,) = explain(stale_project, airflow.url)["incidents"]
    assert (incident["cause"], incident["origin"]["node"]) == (
        "missing-data",
        "source.shop.raw.orders",
    )
    assert incident["because"][-2:] == [
        "in Airflow, load_orders.load failed in run broken: access was denied",
        "PermissionError: permission denied for table orders at postgres://etl:*****@db/shop",
    ]
    assert "airflow tasks clear load_orders" in incident["next_step"]


def test_an_unreachable_airflow_only_shortens_the_chain(airflow, stale_project):
    airflow.stop()
    report = explain(stale_project, airflow.url)
    assert [incident["cause"] for incident in report["incidents"]] == ["missing-data"]
    assert report["notes"][-1].startswith("The loads were not followed into Airflow. Cannot reach")


def test_artifacts_alone_do_not_ask_airflow(airflow, stale_project):
    assert explain(stale_project, airflow.url, "--no-warehouse")["status"] == "failed"
    assert airflow.requests == []


def followed(loaded_by, cause=Cause.MISSING_DATA, due=timedelta(days=1)):
    """The incident of a source whose check failed now, and the report's notes."""
    warehouse, now = MemoryWarehouse(), datetime.now(UTC)
    warehouse.source("orders", "select 1 as id", meta={"rca": {"loaded_by": loaded_by}})
    incident = Incident(
        id="1",
        statement="raw.orders is stale",
        cause=cause,
        origin=Origin(node=warehouse.nodes["orders"].id),
        timeline=Timeline(began=now - due, detected=now),
    )
    report = Report(status=Status.FAILED, incidents=(incident,))
    report = with_loads(Workspace.open(Flags(), need_project=False), warehouse.project, report)
    return report.incidents[0], report.notes


@pytest.mark.parametrize(
    ("loaded_by", "starts"),
    [
        ("load_orders", ["in Airflow, load_orders.load failed", "PermissionError"]),
        (
            {"dag": "load_orders", "task": "publish"},
            [
                "its load task load_orders.publish has not run",
                "in Airflow, load_orders.load",
                "Per",
            ],
        ),
        ("load_refunds", ["in Airflow, load_refunds cannot run", "ModuleNotFoundError"]),
        ("starved", ["in Airflow, starved.waits has been scheduled", "it has 1 slot"]),
        ("marts", ["in Airflow, marts has not loaded it", "the DAG marts is paused"]),
    ],
)
def test_whatever_holds_up_the_load_joins_the_chain(airflow, loaded_by, starts):
    incident, notes = followed(loaded_by)
    assert notes == ()
    assert [text[: len(it)] for text, it in zip(incident.because, starts, strict=True)] == starts


def test_a_load_that_succeeded_is_ruled_out_although_another_task_failed(airflow):
    incident, _ = followed({"dag": "load_orders", "task": "extract"})
    assert incident.because == ()
    assert incident.ruled_out[0].because.startswith("load_orders.extract succeeded in run broken")


def test_a_load_that_has_not_run_since_the_data_was_due_is_blamed(airflow):
    incident, _ = followed("export", due=timedelta(0))
    assert incident.because[0].startswith("in Airflow, export has not loaded it since")


@pytest.mark.parametrize(
    ("loaded_by", "cause"), [(None, Cause.MISSING_DATA), (LOAD, Cause.DUPLICATE_IN_SOURCE)]
)
def test_airflow_is_not_asked_without_a_loader_or_about_another_fault(airflow, loaded_by, cause):
    incident, notes = followed(loaded_by, cause)
    assert (incident.because, notes, airflow.requests) == ((), (), [])


@pytest.mark.parametrize(
    ("loaded_by", "note"),
    [
        ("load_order", "Did you mean load_orders?"),
        ({"dag": "load_orders", "task": "lod"}, "Did you mean load?"),
        ({"job": "load_orders"}, "meta.rca.loaded_by must be"),
    ],
)
def test_a_wrong_loader_is_a_note(airflow, loaded_by, note):
    incident, (found,) = followed(loaded_by)
    assert incident.because == ()
    assert note in found
