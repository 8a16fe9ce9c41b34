import json
from datetime import UTC, datetime

import pytest

from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.run import Outcome, Status
from support.artifacts import FIRST, SECOND, manifest, read_artifacts, results, write_json

MODEL, TEST, HOOK = "model.shop.a", "test.shop.unique_a_id.1", "operation.shop.shop-on-run-end-0"


def read(folder, **files):
    for name, document in files.items():
        write_json(folder / f"{name}.json", document)
    return read_artifacts(folder)


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ({MODEL: "success", TEST: "pass"}, Status.PASSED),
        ({MODEL: "reused", "exposure.shop.e": "no-op"}, Status.PASSED),
        ({MODEL: "Success", "model.shop.ephemeral": "skipped"}, Status.PASSED),
        ({MODEL: "success", TEST: "warn"}, Status.WARNED),
        ({}, Status.WARNED),
        ({HOOK: "success"}, Status.WARNED),
        ({MODEL: "success", TEST: "fail"}, Status.FAILED),
        ({MODEL: "partial success"}, Status.FAILED),
        ({MODEL: "success", HOOK: "error"}, Status.FAILED),
        ({MODEL: "teleported"}, Status.FAILED),
        ({MODEL: None}, Status.FAILED),
    ],
)
def test_the_status_of_a_run(tmp_path, statuses, expected):
    assert read(tmp_path, run_results=results(statuses)).run.status is expected


@pytest.mark.parametrize("command", ["compile", "generate", "show", "run-operation"])
def test_results_of_a_command_that_builds_nothing_are_not_green(tmp_path, command):
    run = read(tmp_path, run_results=results({MODEL: "success"}, which=command)).run
    assert (run.status, run.results) == (Status.DID_NOT_RUN, ())
    assert command in run.error


def test_no_results_are_not_green(tmp_path):
    assert read(tmp_path).run.status is Status.DID_NOT_RUN


@pytest.mark.parametrize(("checked_at", "status"), [("01:00", "passed"), ("03:00", "failed")])
def test_only_a_later_freshness_check_joins_the_run(tmp_path, checked_at, status):
    sources = results({"source.shop.raw.a": "error"}, SECOND, f"2026-06-01T{checked_at}:00Z")
    found = read(tmp_path, run_results=results({MODEL: "success"}), sources=sources)
    assert found.run.status == status


def test_stale_data_is_told_from_a_broken_freshness_check(tmp_path):
    sources = results({"source.shop.raw.a": "Error", "source.shop.raw.b": "runtime error"})
    sources["results"][0] |= {
        "max_loaded_at": "2026-05-29T04:00:00+02:00",
        "max_loaded_at_time_ago_in_s": 3 * 86400,
        "criteria": {"error_after": {"count": 1, "period": "day"}},
    }
    stale, broken = read(tmp_path, sources=sources).run.results
    assert (stale.outcome, broken.outcome) == (Outcome.FAILED, Outcome.ERRORED)
    assert stale.message == (
        "was last loaded at 2026-05-29 02:00 UTC, 3 days before the check (error_after: 1 day)"
    )


def test_a_result_keeps_its_times_batches_and_sql(tmp_path):
    document = results({MODEL: "partial success"})
    document["results"][0] |= {
        "compiled_code": "select 'as it ran'",
        "timing": [{"started_at": "2026-06-01T01:00:00", "completed_at": None}],
        "adapter_response": {"rows_affected": -1},
        "batch_results": {"failed": [["2026-05-30T00:00:00+00:00", "2026-05-31T00:00:00+00:00"]]},
    }
    later = manifest({MODEL: {"compiled_code": "select 'later'"}}, SECOND)
    found = read(tmp_path, run_results=document, manifest=later)
    [result] = found.run.results
    assert (result.started_at, result.rows_affected) == (datetime(2026, 6, 1, 1, tzinfo=UTC), None)
    assert [(start.day, end.day) for start, end in result.failed_batches] == [(30, 31)]
    assert found.project.nodes[MODEL].compiled_code == "select 'as it ran'"
    assert "another invocation" in found.notes[0]


def test_a_manifest_of_other_nodes_is_ignored(tmp_path):
    other = manifest({"model.bank.loans": {}}, SECOND, "bank")
    found = read(tmp_path, run_results=results({MODEL: "error"}), manifest=other)
    assert not found.project.nodes
    assert "ignored" in found.notes[0]


@pytest.mark.parametrize(
    ("column", "is_pii"),
    [
        ({"tags": ["PII"]}, True),
        ({"config": {"tags": "pii"}}, True),
        ({"meta": {"pii": True}}, True),
        ({"config": {"meta": {"pii": "email"}}}, True),
        ({"meta": {"pii": False}}, False),
        ({"tags": ["not_pii"], "meta": None}, False),
    ],
)
def test_pii_columns(tmp_path, column, is_pii):
    project = read(tmp_path, manifest=manifest({MODEL: {"columns": {"c": column}}})).project
    assert [(each.name, each.pii) for each in project.nodes[MODEL].columns] == [("c", is_pii)]


def test_a_test_on_a_source_names_it_and_not_the_model_that_it_refers_to(tmp_path):
    source = "source.shop.raw.a"
    kwargs = {"model": "{{ get_where_subquery(source('raw', 'a')) }}", "column_name": "id"}
    test = {
        "depends_on": {"nodes": [source, MODEL], "macros": [None]},
        "test_metadata": {"name": "relationships", "kwargs": kwargs},
    }
    document = manifest(
        {MODEL: {"name": "a"}, TEST: test}, sources={source: {"name": "a", "source_name": "raw"}}
    )
    node = read(tmp_path, manifest=document).project.nodes[TEST]
    assert (node.tested_node, node.check.column, node.macros) == (source, "id", ())


def test_a_node_has_its_groups_owner_and_portable_paths(tmp_path):
    model = {"group": "money", "original_file_path": "models\\a.sql", "patch_path": "shop://s.yml"}
    groups = {"group.shop.money": {"name": "money", "owner": {"email": ["a@x.org", "b@x.org"]}}}
    node = read(tmp_path, manifest=manifest({MODEL: model}, groups=groups)).project.nodes[MODEL]
    assert (node.file, node.properties_file) == ("models/a.sql", "s.yml")
    assert node.owner.email == "a@x.org, b@x.org"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"results": [{"uniq', "cut short"),
        (b"", "cut short"),
        (b"\xff\xfe{\x00", "not UTF-8"),
        (b'{"nodes": {}}', "not a run_results.json"),
    ],
)
def test_a_damaged_artifact_is_named(tmp_path, content, message):
    (tmp_path / "run_results.json").write_bytes(content)
    with pytest.raises(RcaError, match=message):
        read_artifacts(tmp_path)


def test_an_infinite_bound_does_not_make_the_manifest_unreadable(tmp_path):
    test = {"test_metadata": {"name": "accepted_range", "kwargs": {"max_value": float("inf")}}}
    project = read(tmp_path, manifest=manifest({TEST: test})).project
    assert project.nodes[TEST].check.arguments == {"max_value": float("inf")}


def test_an_artifact_saved_by_a_windows_editor(tmp_path):
    text = json.dumps(results({TEST: "fail"}), indent=2).replace("\n", "\r\n")
    (tmp_path / "run_results.json").write_bytes(text.encode("utf-8-sig"))
    run = read_artifacts(tmp_path).run
    assert (run.status, run.invocation_id) == (Status.FAILED, FIRST)
