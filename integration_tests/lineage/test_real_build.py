"""One real dbt build, with stand-ins for Marquez and for the endpoint that takes its events."""

import json
import logging
from datetime import datetime
from uuid import UUID

import pytest

from dbt_rca.config.servers import EventSettings
from dbt_rca.domain.errors import RcaError
from dbt_rca.external.lineage import events
from support import warm
from support.lineage_servers import Marquez
from support.openlineage import problems_of

FILES = {
    "models/orders.sql": "select * from (values (1, 'a@x'), (2, 'a@x')) as t (id, email)",
    "models/totals.sql": "select count(*) as n from {{ ref('orders') }}",
    "tests/has_rows.sql": "select 1 from {{ ref('orders') }} having count(*) = 0",
    "models/schema.yml": """
        models:
          - name: orders
            columns:
              - {name: email, data_tests: [unique, not_null]}
              - name: id
                data_tests:
                  - accepted_values: {arguments: {values: [1]}, config: {severity: warn}}
          - name: totals
            columns: [{name: n, data_tests: [not_null]}]
    """,
}


@pytest.fixture(scope="module")
def built(new_project):
    project = new_project()
    project.write(FILES)
    with Marquez({}) as server:
        targets = {"url": f"{server.root}/api/v1/lineage", "file": "out/events.jsonl"}
        settings = {"lineage": {"marquez": {"url": server.root}, "events": targets}}
        project.write({"dbt_rca.yml": json.dumps(settings)})
        warm.rca(project, "build", exits=1)
        yield project, server, list(server.accepted)


def explained(project, *flags):
    return json.loads(warm.rca(project, "explain", "--format", "json", *flags, exits=1).stdout)


def test_the_events_hold_each_test_that_ran_and_no_row_value(built):
    project, _, (start, end) = built
    assert (start["eventType"], end["eventType"]) == ("START", "FAIL")
    assert UUID(start["run"]["runId"]) == UUID(end["run"]["runId"])
    assert datetime.fromisoformat(start["eventTime"]) < datetime.fromisoformat(end["eventTime"])
    (table,) = end["inputs"]
    relation = project.artifact("manifest.json")["nodes"]["model.shop.orders"]["relation_name"]
    assert table["name"] == relation.replace('"', "")
    assert table["namespace"].startswith("duckdb://")
    assert {
        (one["assertion"], one.get("column"), one["success"], one["severity"], one["actual"])
        for one in table["inputFacets"]["dataQualityAssertions"]["assertions"]
    } == {
        ("unique", "email", False, "error", "1"),
        ("not_null", "email", True, "error", "0"),
        ("accepted_values", "id", False, "warn", "1"),
        ("custom_sql", None, True, "error", "0"),
    }
    lines = (project.root / "out/events.jsonl").read_text()
    assert list(map(json.loads, lines.splitlines()[:2])) == [start, end]
    assert "a@x" not in lines


def test_the_events_have_openlineages_shape(built):
    _, _, (start, end) = built
    assert problems_of(start) == problems_of(end) == []
    (problem,) = problems_of(end | {"eventTime": "2026-06-01T02:00:00"})
    assert "eventTime" in problem


def test_an_incident_reaches_the_reader_of_the_table_in_the_events(built):
    project, server, (start, _) = built
    (table,) = start["inputs"]
    server.jobs = {"export": ([(table["namespace"], table["name"])], [])}
    for incident in explained(project)["incidents"]:
        assert [one["name"] for one in incident["impact"]["beyond_dbt"]] == ["export"]
    assert len(server.accepted) == 2


def test_an_endpoint_that_fails_is_a_note_and_the_file_is_still_written(built):
    project, server, (start, _) = built
    server.faults = [400]
    notes = explained(project, "--no-warehouse", "--notify")["notes"]
    assert any("events were not delivered" in note and "HTTP 400" in note for note in notes)
    lines = (project.root / "out/events.jsonl").read_text().splitlines()
    assert json.loads(lines[2])["run"] == start["run"]


def test_events_outlast_a_busy_endpoint_and_its_address_is_used_as_it_is(built, caplog):
    caplog.set_level(logging.DEBUG)
    sent = built[2]
    with Marquez({}) as server:
        server.faults = [(429, 0), (307, {"Location": "/api/v1/lineage"}, ""), (503, 0)]
        url = server.root.replace("//", "//bot:a-password@") + "/api/v1/lineage"
        events.post(EventSettings(url=url), sent)
        assert server.accepted == sent
        with pytest.raises(RcaError, match="404"):
            events.post(EventSettings(url=f"{url}/"), sent)
    assert "a-password" not in caplog.text
