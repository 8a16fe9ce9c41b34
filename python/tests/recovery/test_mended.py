"""A fault leaves "Fix first" once its source is mended, while the tables below still hold it."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from dbt_rca.recovery.reasons import fix_first
from dbt_rca.recovery.survey import surveyed
from support.diagnosing import errored, incidents, shop
from support.failures import LOCATION, debts


def to_fix(w, run, found):
    failed = Invocation(project=w.project, run=replace(run, argv=("build",)), location=LOCATION)
    clean = SimpleNamespace(full=lambda nodes: w.compile(list(nodes), full_refresh=True))
    owed, warnings = surveyed(debts(failed, *found), w, clean, lambda _: None)
    assert warnings == []
    return fix_first(owed)


@pytest.mark.parametrize(
    ("column", "bad", "good", "test", "arguments"),
    [
        ("cents", "null", "5", "not_null", {}),
        ("status", "'piad'", "'paid'", "accepted_values", {"values": "'paid'"}),
        ("id", "id - 10", "id + 10", "unique", {}),
        ("customer_id", "99", "1", "relationships", {"to": "customers", "field": "id"}),
    ],
)
def test_a_fault_is_listed_until_its_last_row_is_corrected(column, bad, good, test, arguments):
    w = shop(f"update {{orders}} set {column} = {bad}, typed = typed || '!' where id in (31, 32)")
    w.model("staged", "select * from {orders}")
    w.model("log", "select * from {staged}", "incremental", "select * from {staged} where false")
    w.test(test, "log", column, **arguments)
    run, found = w.run_tests(), incidents(w)
    listed = []
    for row in ("131!", "132!"):
        listed.append(len(to_fix(w, run, found)))
        w.execute(f"update {{orders}} set {column} = {good} where typed = '{row}'")

    assert (listed, to_fix(w, run, found)) == ([1, 1], ())


def test_a_missing_parent_may_be_added_instead():
    w = shop("update {orders} set customer_id = 99 where id = 31")
    w.model("people", "select * from {customers}")
    w.test("relationships", "orders", "customer_id", to="people", field="id")
    run, found = w.run_tests(), incidents(w)
    w.execute("insert into {customers} values (99, 'new@x')")
    assert (len(found), to_fix(w, run, found)) == (1, ())


def test_a_value_that_broke_a_model_is_listed_until_it_is_corrected():
    w = shop()
    model = w.model("amounts", "select id, cast(typed as int) as amount from {orders}")
    w.execute("update {orders} set typed = 'n/a' where id = 31")
    found = [errored(w, "amounts", "Conversion Error: Could not convert string 'n/a' to INT32")]
    result = NodeResult(node=model.id, status="error", outcome=Outcome.ERRORED)
    run = Run(status=Status.FAILED, results=(result,))
    assert len(to_fix(w, run, found)) == 1
    w.execute("update {orders} set typed = '131' where id = 31")
    assert to_fix(w, run, found) == ()


def test_a_fault_in_an_incremental_models_code_stays_although_a_rebuild_would_pass():
    w = shop()
    newer = "select * from {orders} where loaded_at >= (select max(loaded_at) from {this})"
    w.model("log", "select * from {orders}", "incremental", newer)
    w.append("log")
    w.test("unique", "log", "id")
    assert len(to_fix(w, w.run_tests(), incidents(w))) == 1
