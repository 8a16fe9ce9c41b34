"""What a test stored or counted is used only as far as it can be trusted."""

import pytest
from msgspec.structs import replace

from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.run import Outcome
from support.diagnosing import shop, verdict

# dbt shortens a long name with a hash, so only the artifacts know it.
STORED = '"memory"."marts"."not_null_mart_a_very_long_col_5e1f0a9c"'


def with_nulls():
    w = shop("update {orders} set status = null where id in (1, 2, 3)")
    w.model("mart", "select * from {orders}")
    return w, w.test("not_null", "mart", "status")


def diagnosed(w, **result):
    run = w.run_tests()
    run = replace(run, results=(replace(run.results[0], **result),))
    [incident] = diagnose(RunContext(project=w.project, run=run, reader=w, compiler=w)).incidents
    return incident


@pytest.mark.parametrize(
    ("stored_rows", "is_used"),
    [(3, True), (0, False), (5, False), (None, False)],
    ids=["the run's own", "emptied by a later run", "replaced by a later run", "dropped"],
)
def test_stored_rows_are_evidence_only_while_they_are_the_runs(stored_rows, is_used):
    w, _ = with_nulls()
    if stored_rows is not None:
        w.execute(f"create table {STORED} as select 'kept' as status from range({stored_rows})")

    incident = diagnosed(w, relation=STORED)

    assert verdict(incident) == ("null-in-source", "raw.orders", "proven")
    assert any({"status": "kept"} in one.result for one in incident.evidence) == is_used


@pytest.mark.parametrize(("limit", "said"), [(2, "at least 2 null"), (4, "has 3 null")])
def test_a_count_that_a_limit_capped_is_a_lower_bound(limit, said):
    w, test = with_nulls()
    w.nodes[test.name] = replace(test, config={"limit": limit})

    incident = diagnosed(w, failures=min(limit, 3))

    assert said in incident.statement
    assert sum(ref.rows for ref in incident.source_refs) == 3


def test_a_test_that_may_not_store_its_failures_is_a_fault_of_the_setup():
    w, test = with_nulls()
    message = "Database Error\n  permission denied for schema marts_dbt_test__audit"

    incident = diagnosed(w, status="error", outcome=Outcome.ERRORED, failures=None, message=message)

    assert (incident.category, incident.cause) == ("configuration", "access-denied")
    assert (incident.symptoms, incident.source_refs) == ((test.id,), ())
