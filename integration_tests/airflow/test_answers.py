"""Answers that Airflow's source allows for, but that a small healthy server does not give."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from dbt_rca.diagnose.airflow import view
from dbt_rca.external.airflow import api
from support.airflow import MAJORS, diagnose

BROKEN_RUN = "/dags/load_orders/dagRuns/broken/taskInstances?"
REFUSED = "Could not read served logs: ConnectionError: [Errno 111] Connection refused"

only_on_3 = pytest.mark.parametrize("airflow", [3] if 3 in MAJORS else [], indirect=True)


def causes(report):
    return [incident.cause for incident in report.incidents]


def test_a_server_that_restarts_is_waited_for(airflow):
    airflow.refuse("/logs/", 503, times=1)
    report = diagnose("load_orders")
    assert (causes(report), report.notes) == (["access-denied"], ())


@only_on_3
def test_the_first_releases_of_airflow_3_give_logs_only_as_plain_text(airflow):
    airflow.version = "3.0.1"
    assert causes(diagnose("load_orders")) == ["access-denied"]


@only_on_3
def test_a_unicode_line_break_does_not_end_a_json_record(airflow):
    airflow.edit("/logs/", lambda log: log.replace("table orders", "table\u2028orders\x85"))
    (incident,) = diagnose("load_orders").incidents
    assert incident.because[0].startswith("PermissionError: permission denied for table")


def test_a_log_that_airflow_cannot_fetch_comes_with_status_200(airflow):
    lines = ["::group::Log message source details", REFUSED, "::endgroup::"]
    if airflow.major == 3:
        log = "".join(json.dumps({"event": line}) + "\n" for line in lines)
    else:
        log = "worker\n INFO - {}\n*** {}\n INFO - {}\n\n".format(*lines)
    airflow.edit("/logs/", lambda _: log)
    report = diagnose("load_orders")
    assert causes(report) == ["unknown"]
    assert "Airflow could not fetch the log of load_orders.load, try 2." in report.notes


def test_a_task_that_unordered_pages_pass_over_is_found(airflow):
    readings = []

    def shifted(page):
        readings.append(page)
        tasks = page["task_instances"]
        others = [each for each in tasks if each["state"] != "failed"]
        return page | {"task_instances": [*others, others[0]] if len(readings) == 1 else tasks}

    airflow.edit(BROKEN_RUN, shifted)
    report = diagnose("load_orders")
    assert causes(report) == ["access-denied"]
    assert report.run.counts == {"success": 2, "error": 1, "skipped": 2}


def test_a_failed_task_past_the_most_that_are_read_is_found(airflow, monkeypatch):
    for module in (api, view):
        monkeypatch.setattr(module, "MOST_ENTRIES", 2)
    answer = airflow.answer

    def failed_last(request, content):
        if BROKEN_RUN not in request.path:
            return answer(request, content)
        states = parse_qs(urlsplit(request.path).query).get("state")
        request.path = request.path.partition("?")[0] + "?limit=100&offset=0"
        status, page = answer(request, content)
        tasks = [each for each in page["task_instances"] if not states or each["state"] in states]
        tasks.sort(key=lambda each: each["state"] == "failed")
        return status, {"task_instances": tasks, "total_entries": len(tasks)}

    monkeypatch.setattr(airflow, "answer", failed_last)
    report = diagnose("load_orders")
    assert causes(report) == ["access-denied"]
    assert any("only the first 2 task runs" in note for note in report.notes)


@only_on_3
@pytest.mark.parametrize(("bundle", "found"), [("dags-folder", ["dag-import-error"]), ("ml", [])])
def test_an_import_error_counts_only_in_the_dags_own_bundle(airflow, bundle, found):
    airflow.change({"import_error_id": 1}, filename="pipelines.py", bundle_name=bundle)
    assert causes(diagnose("export")) == found


@only_on_3
def test_a_dot_in_a_tasks_name_clears_no_other_task(airflow):
    airflow.change({"task_id": "load"}, task_id="lo.d")
    airflow.change({"task_id": "extract"}, task_id="lord")
    airflow.refuse("/logs/", 404)
    (incident,) = diagnose("load_orders").incidents
    assert "rerun it: curl" in incident.next_step
