"""A cure recomputes the tables on its way. That alone must not pass for a proof."""

import pytest

from support.diagnosing import incidents, only, shop, verdict

TOTALS = """select a.total, b.total as expected
    from (select sum(paid) as total from {daily}) a, (select sum(paid) as total from {payments}) b
    where a.total <> b.total"""
REVENUE = """select o.id, c.email, p.paid from {facts} o
    left join (select order_id, sum(paid) as paid from {payments} group by 1) p on p.order_id = o.id
    left join {customers} c on c.id = o.customer_id"""


def revenue():
    w = shop()
    w.model("facts", "select id, customer_id from {orders}", "incremental")
    w.model("revenue", REVENUE)
    w.model("daily", "select id % 4 as day, sum(paid) as paid from {revenue} group by 1")
    w.singular("totals_agree", TOTALS)
    return w


def test_the_stale_table_is_blamed_and_not_the_incremental_model_above_it():
    w = revenue()
    w.execute("delete from {payments} where id >= 40")
    assert verdict(only(w)) == ("outdated-table", "revenue", "proven")


def test_an_incremental_model_that_lacks_rows_is_still_blamed():
    w = revenue()
    w.execute("delete from {facts} where id = 7")
    w.model("revenue", REVENUE)
    w.model("daily", "select id % 4 as day, sum(paid) as paid from {revenue} group by 1")
    assert verdict(only(w))[1:] == ("facts", "likely")


def with_a_customer_twice(*changes, rebuilt):
    w = revenue()
    for change in ("insert into {customers} values (3, 'again@x')", *changes):
        w.execute(change)
    w.model("people", "select * from {customers}")
    w.test("unique", "people", "id")
    if rebuilt:
        w.model("revenue", REVENUE)
        w.model("daily", "select id % 4 as day, sum(paid) as paid from {revenue} group by 1")
    return incidents(w)


def test_a_stale_table_does_not_join_a_fault_that_came_after_it_was_built():
    found = with_a_customer_twice("insert into {payments} values (99, 1, 5)", rebuilt=False)
    [proven] = [incident for incident in found if incident.confidence == "proven"]
    assert proven.symptoms == ("test.shop.unique_people_id",)
    assert len(found) == 2


def test_a_table_that_was_built_from_the_fault_joins_it():
    [found] = with_a_customer_twice(rebuilt=True)
    assert verdict(found) == ("duplicate-in-source", "raw.customers", "proven")
    assert len(found.symptoms) == 2


@pytest.mark.parametrize(
    ("is_purged", "expected"),
    [
        (True, ("outdated-table", "facts", "proven")),
        (False, ("missing-parent", "raw.customers", "proven")),
    ],
)
def test_an_orphan_that_only_a_table_still_holds_needs_no_parent(is_purged, expected):
    w = shop("update {orders} set customer_id = 11 where id = 35")
    w.model("facts", "select id, customer_id from {orders}", "incremental")
    w.test("relationships", "facts", "customer_id", to="customers", field="id")
    w.execute(f"delete from {{orders}} where id = 35 and {is_purged}")
    assert verdict(only(w)) == expected


@pytest.mark.parametrize(
    ("days", "cause", "confidence"),
    [(9, "wrong-watermark-column", "proven"), (0, "outdated-table", "likely")],
)
def test_a_watermark_is_only_told_to_use_a_column_that_moved(days, cause, confidence):
    w = shop("update {orders} set cents = null where id = 5")
    w.execute("alter table {orders} add column updated_at timestamp")
    w.execute("update {orders} set updated_at = loaded_at")
    full = "select id, cents, loaded_at from {orders}"
    since = f"{full} where loaded_at > (select max(loaded_at) from {{this}})"
    w.model("facts", full, "incremental", since, config={"unique_key": "id"})
    w.test("not_null", "facts", "cents")
    mended = f"cents = 1, updated_at = updated_at + to_days({days})"
    w.execute(f"update {{orders}} set {mended} where id = 5")
    assert verdict(only(w)) == (cause, "facts", confidence)
