"""Artifacts in the shapes that other releases of dbt write, explained with no warehouse."""

import pytest

from benchmarks.public_artifacts import explained, failures_in
from support.artifacts import FIRST, SECOND, read_artifacts, results, write_json

MODEL, BELOW, SOURCE = "model.shop.a", "model.shop.b", "source.shop.raw.events"
TEST = "test.shop.unique_a_id.1"
FILE = "models/core/a.sql"
ERROR = f'Database Error in model a ({FILE})\n  syntax error at or near "form"'


def old_manifest():
    """Before 1.3: code is `raw_sql`, and neither the project nor a test's model is named."""

    def node(name, kind, *parents, **more):
        return {
            "name": name,
            "resource_type": kind,
            "package_name": "shop",
            "database": None,
            "schema": "mart",
            "raw_sql": "select 1",
            "original_file_path": f"models\\core\\{name}.sql",
            "depends_on": {"nodes": list(parents)},
            **more,
        }

    given = {"column_name": "id", "model": "{{ get_where_subquery(ref('a')) }}"}
    unique = {"name": "unique", "namespace": None, "kwargs": given}
    nodes = {
        MODEL: node("a", "model"),
        BELOW: node("b", "model", MODEL),
        TEST: node("unique_a_id", "test", MODEL, test_metadata=unique, column_name="id"),
    }
    return {"metadata": {"invocation_id": FIRST, "dbt_version": "1.0.0"}, "nodes": nodes}


def new_manifest():
    """As dbt 2 writes it: with fields that we do not know, and a test that has no namespace."""
    manifest = old_manifest()
    manifest["metadata"] |= {"dbt_version": "2.0.0-beta.2", "project_name": "shop", "quoting": {}}
    for node in manifest["nodes"].values():
        node |= {"raw_code": node.pop("raw_sql"), "classifiers": [], "functions": []}
    manifest["nodes"][TEST]["attached_node"] = MODEL
    del manifest["nodes"][TEST]["test_metadata"]["namespace"]
    return manifest


def run(statuses, **args):
    document = results(statuses, **args)
    for result in document["results"]:
        result["message"] = ERROR if result["status"] == "error" else None
        result["failures"] = 2 if result["status"] in ("fail", "warn") else None
    return document


def freshness(statuses):
    return results(statuses, generated_at="2026-06-01T03:00:00Z") | {"args": {}}


BROKEN = run({MODEL: "error", BELOW: "skipped"}, which="run", rpc_method="run")
CASES = {
    "a failed test": ({"run_results": run({MODEL: "success", TEST: "fail"})}, "failed", {TEST}),
    "a model that errors": ({"run_results": BROKEN}, "failed", {MODEL}),
    "a skipped ephemeral": (
        {"run_results": run({MODEL: "skipped", BELOW: "success"})},
        "passed",
        set(),
    ),
    "no arguments": ({"run_results": run({TEST: "fail"}) | {"args": {}}}, "failed", {TEST}),
    "an error in docs": (
        {"run_results": run({MODEL: "error"}, which="generate")},
        "did_not_run",
        {MODEL},
    ),
    "an empty freshness check": (
        {"run_results": run({TEST: "warn"}), "sources": freshness({})},
        "warned",
        {TEST},
    ),
    "only freshness": ({"sources": freshness({SOURCE: "warn"})}, "warned", {SOURCE}),
    "a capitalised status": ({"sources": freshness({SOURCE: "Pass"})}, "passed", set()),
}


@pytest.mark.parametrize("manifest", [old_manifest, new_manifest, None])
@pytest.mark.parametrize("case", CASES)
def test_no_failure_is_left_out_of_an_incident(tmp_path, case, manifest):
    files, status, failures = CASES[case]
    for name, document in (files | ({"manifest": manifest()} if manifest else {})).items():
        write_json(tmp_path / f"{name}.json", document)

    symptoms = {node for each in explained(tmp_path)["incidents"] for node in each["symptoms"]}
    assert symptoms == failures_in(tmp_path) == failures
    assert read_artifacts(tmp_path).run.status == status


@pytest.mark.parametrize("manifest", [old_manifest, new_manifest])
@pytest.mark.parametrize("invocation", [FIRST, SECOND])
def test_an_error_has_its_file_and_a_test_its_model(tmp_path, manifest, invocation):
    document = manifest()
    document["metadata"]["invocation_id"] = invocation
    write_json(tmp_path / "manifest.json", document)
    write_json(tmp_path / "run_results.json", BROKEN)

    (incident,) = explained(tmp_path)["incidents"]
    assert (incident["cause"], incident["origin"]["file"]) == ("sql-error", FILE)
    nodes = read_artifacts(tmp_path).project.nodes
    assert (nodes[TEST].tested_node, nodes[MODEL].raw_code) == (MODEL, "select 1")
