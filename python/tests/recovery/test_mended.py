"""A fault leaves "Fix first" once its source is mended, while the tables below still hold it."""

import pytest
from msgspec.structs import replace

from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from dbt_rca.recovery.ledger import with_footprint
from dbt_rca.recovery.reasons import fix_first
from dbt_rca.recovery.repairs.recording import take_footprint
from dbt_rca.recovery.survey import surveyed
from support.diagnosing import errored, shop
from support.failures import LOCATION, debts, incident


def seen(w, run, found):
    failed = Invocation(project=w.project, run=replace(run, argv=("build",)), location=LOCATION)
    owed = debts(failed, *found)
    owed = replace(owed, aftermath=with_footprint(owed.aftermath, getattr(w, "footprint", None)))
    owed, _, warnings = surveyed(owed, w, w, lambda _: None)
    assert warnings == []
    return owed


def incidents(w):
    run = w.run_tests()
    diagnosis = diagnose(RunContext(project=w.project, run=run, reader=w, compiler=w))
    w.footprint = take_footprint(diagnosis.traces, run, None)
    return diagnosis.incidents


def to_fix(w, run, found):
    return fix_first(seen(w, run, found))


def with_built(w, run):
    models = (one.id for one in w.nodes.values() if one.kind == "model")
    built = (NodeResult(node=one, status="success", outcome=Outcome.OK) for one in models)
    return replace(run, results=(*built, *run.results))


def rebuilt(w, run, found):
    return {node.split(".")[2] for node in seen(w, with_built(w, run), found).to_build}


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


@pytest.mark.parametrize(
    ("mend", "is_in_orders"),
    [
        ("delete from {orders} where id = 31", True),
        ("update {orders} set customer_id = 1 where id = 31", True),
        ("insert into {customers} values (11, 'new@x')", False),
    ],
)
def test_the_tables_of_an_orphan_are_rebuilt_only_if_it_was_the_one_mended(mend, is_in_orders):
    w = shop("update {orders} set customer_id = 11 where id = 31")
    w.model("facts", "select * from {orders}")
    w.model("totals", "select customer_id, sum(cents) as cents from {orders} group by 1")
    w.model("people", "select * from {customers}")
    w.model("mail", "select email from {facts} f left join {people} p on p.id = f.customer_id")
    w.test("not_null", "mail", "email")
    run, found = w.run_tests(), incidents(w)
    w.execute(mend)
    w.execute("insert into {orders} (id, customer_id, file) values (50, 1, 'day4.csv')")

    others = {"facts", "totals"} if is_in_orders else set()
    assert rebuilt(w, run, found) == {"people", "mail"} | others


@pytest.mark.parametrize("is_mended", [True, False])
def test_a_fault_of_the_code_may_be_mended_in_the_data_above_it(is_mended):
    w = shop()
    w.model("paid", "select * from {payments}")
    joined = w.model("joined", "select o.id from {orders} o join {paid} p on p.order_id = o.id")
    test = w.test("unique", "joined", "id")
    fan_out = incident(joined.id, test.id, cause=Cause.JOIN_FAN_OUT, category=Category.LOGIC)
    run = w.run_tests()
    w.execute(f"delete from {{payments}} where id >= {40 if is_mended else 43}")

    assert rebuilt(w, run, [fan_out]) == ({"paid", "joined"} if is_mended else {"joined"})


def test_an_unexplained_failure_is_listed_until_its_test_would_pass():
    w = shop("update {orders} set cents = 9000 where id = 31")
    w.model("total", "select sum(cents) as cents from {orders}")
    test = w.singular("is_sane", "select * from {total} where cents > 9000")
    run, found = w.run_tests(), [incident(None, test.id, confidence=Confidence.UNKNOWN)]
    assert len(to_fix(w, run, found)) == 1
    w.execute("update {orders} set cents = 90 where id = 31")
    assert to_fix(w, run, found) == ()


def with_a_snapshot():
    w = shop(
        "alter table {customers} add column deleted boolean default false",
        "alter table {customers} add column changed timestamp default '2026-06-01'",
    )
    w.model("live", "select id, email, changed from {customers} where not deleted")
    config = {"strategy": "timestamp", "unique_key": "id", "updated_at": "changed"}
    w.model("history", "select * from {live}", "snapshot", config=config)
    w.execute("""create or replace table {history} as select *, changed as dbt_updated_at,
        changed as dbt_valid_from, null::timestamp as dbt_valid_to from {live}""")
    w.execute("update {customers} set deleted = true where id = 3")
    w.execute("delete from {live} where id = 3")
    w.test("relationships", "orders", "customer_id", to="live", field="id")
    return w


def test_once_a_parent_is_undeleted_its_snapshot_is_only_run():
    w = with_a_snapshot()
    run, found = with_built(w, w.run_tests()), incidents(w)
    history = w.nodes["history"].id
    run = replace(
        run, results=(*run.results, NodeResult(node=history, status="success", outcome=Outcome.OK))
    )
    before = seen(w, run, found)
    w.execute("update {customers} set deleted = false")

    after = seen(w, run, found)

    assert (len(fix_first(before)), before.to_repair) == (1, {history})
    assert (fix_first(after), history in after.to_build) == ((), True)
    assert after.to_repair == set()
