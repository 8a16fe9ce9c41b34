"""One fault of each kind, diagnosed by the real command. Each project takes many in one build."""

from dataclasses import replace

import pytest

from benchmarks.incidents.catalog import FAULTS
from benchmarks.incidents.records import Incident
from benchmarks.incidents.scoring import SURPLUS, judge
from benchmarks.incidents.stage import Stage

pytestmark = [
    pytest.mark.slow_on_trino,
    pytest.mark.conformance,
    pytest.mark.only_on("duckdb", "postgres", "trino", "spark", "snowflake"),
]

SEED = 1

# No fault may lie downstream of a failure, or dbt would skip the test that shows it.
BUILDS = {
    "shop": (
        "old-items-resent-with-corrections",
        "orders-joined-to-each-payment",
        "new-category-has-no-branch",
        "unknown-order-status",
        "one-customer-never-arrived",
        "watermark-on-event-time",
        "one-device-loses-its-referrer",
        "snapshot-misses-a-backward-updated-at",
        "contract-type-changed",
    ),
    "billing": (
        "plan-has-two-prices",
        "cutover-day-in-both-branches",
        "null-rate-behind-a-product",
        "invoices-arrive-negative",
        "source-column-renamed-behind-ephemeral",
        "cast-fails-in-an-incremental-model",
        "syntax-error",
    ),
}
# Nothing in the project says that the new category is valid.
IN_DOUBT = {"new-category-has-no-branch"}


def incident_in(project, engine):
    faults = {name: FAULTS[name] for name in BUILDS[project]}
    if engine == "snowflake" and (fault := faults.get("contract-type-changed")):
        # To dbt's contracts there, integers and decimals are one type, so the build would pass.
        faults[fault.name] = replace(fault, plant=(replace(fault.plant[0], new="as real"),))
    return Incident.of(*faults.values())


@pytest.fixture(scope="module")
def scores(engine, tmp_path_factory):
    found = {}
    for project in BUILDS:
        incident = incident_in(project, engine)
        stage = Stage.green(tmp_path_factory.mktemp(project), engine, incident, SEED)
        try:
            stage.set_scene()
            found[project] = judge(incident, SEED, stage.project.rca_json("build", exits=1))
        finally:
            stage.project.db.drop()
    return found


@pytest.mark.parametrize("name", [name for names in BUILDS.values() for name in names])
def test_origin_cause_and_references_are_right_and_proven(scores, name):
    score = scores[FAULTS[name].project][name]

    assert score.misses == []
    assert score.proven == (name not in IN_DOUBT)


@pytest.mark.parametrize("project", BUILDS)
def test_each_fault_is_one_incident(scores, project):
    assert scores[project][SURPLUS].misses == []
