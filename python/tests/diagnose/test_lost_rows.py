"""A filter or a join that leaves rows out is not at fault just because lifting it passes."""

import pytest

from dbt_rca.domain.project import label_of
from support.diagnosing import BY_FILE, only, refs, shop, verdict

SAME_COUNT = "select 1 where (select count(*) from {mart}) <> (select count(*) from {orders})"
SAME_TOTAL = "select 1 where (select sum(paid) from {mart}) <> (select sum(paid) from {receipts})"


def inner_join(join, *changes):
    w = shop(*changes)
    w.model("mart", f"select o.id from {{orders}} o join {join}")
    w.singular("same", SAME_COUNT)
    return only(w)


CUSTOMERS = "{customers} c on c.id = o.customer_id"


def test_an_inner_join_is_not_blamed_for_a_parent_that_never_came():
    found = inner_join(CUSTOMERS, "update {orders} set customer_id = 11 where id = 35")
    assert verdict(found) == ("missing-parent", "raw.customers", "proven")
    assert refs(found) == {("day3.csv",): 1}


@pytest.mark.parametrize(
    ("join", "change", "confidence"),
    [
        (CUSTOMERS, "update {orders} set customer_id = null where id % 10 = 5", "proven"),
        (CUSTOMERS, "update {orders} set customer_id = null where id = 35", "likely"),
        (CUSTOMERS, "delete from {customers} where id > 5", "likely"),
        ("{payments} p on p.order_id = o.id", "delete from {payments} where id >= 38", "proven"),
    ],
    ids=["optional", "newly-optional", "partial", "child"],
)
def test_an_inner_join_to_what_a_row_need_not_have_is_blamed(join, change, confidence):
    assert verdict(inner_join(join, change)) == ("rows-dropped", "mart", confidence)


def test_a_parent_is_followed_through_the_join_that_builds_its_dimension():
    w = shop("delete from {customers} where id = 4")
    w.model("dim", f"select o.id, c.email from {{orders}} o join {CUSTOMERS}")
    w.test("relationships", "payments", "order_id", to="dim", field="id")
    assert verdict(only(w)) == ("missing-parent", "raw.customers", "proven")


def with_receipts(*changes):
    """Every fifth order is a trial, which the staging model leaves out and nobody pays for."""
    w = shop("update {orders} set status = 'trial' where id % 5 = 0")
    w.source(
        "receipts",
        "select id, id as order_id, 5 as paid, file, loaded_at from raw.orders where id % 5 > 0",
        **BY_FILE,
    )
    for change in changes:
        w.execute(change)
    w.model("staged", "select id from {orders} where status <> 'trial'")
    w.model(
        "mart", "select o.id, r.paid from {staged} o left join {receipts} r on r.order_id = o.id"
    )
    w.singular("same", SAME_TOTAL)
    return only(w)


def test_new_rows_that_meet_a_standing_filter_are_named():
    found = with_receipts("insert into {receipts} values (90, 5, 1, 'new.csv', '2026-06-09')")
    assert verdict(found) == ("bad-value-in-source", "raw.receipts", "likely")
    assert refs(found) == {("new.csv",): 1}
    assert any("filter in staged" in other.story for other in found.alternatives)


def test_old_rows_are_not_blamed_when_what_they_refer_to_has_changed():
    found = with_receipts(
        "update {orders} set status = 'trial', file = 'new.csv', loaded_at = '2026-06-09'"
        " where id = 1"
    )
    assert verdict(found) == ("rows-dropped", "staged", "likely")
    assert refs(found) == {("new.csv",): 1}
    assert found.alternatives[0].story.startswith("Or the filter is right")


def test_a_total_that_lacks_rows_with_no_parent_names_them():
    found = with_receipts("insert into {receipts} values (90, 40, 1, 'new.csv', '2026-06-09')")
    assert verdict(found) == ("late-data", "raw.orders", "proven")
    assert refs(found) == {("new.csv",): 1}


def filtered(where):
    w = shop(f"update {{orders}} set status = 'PAID' where {where}")
    w.model("staged", "select id from {orders} where status = 'paid'")
    w.model("history", "select id from {staged}")
    w.model("paid", "select * from {payments}")
    w.test("relationships", "paid", "order_id", to="staged", field="id")
    return only(w)


@pytest.mark.parametrize(
    ("where", "named"), [("file = 'day2.csv'", {("day2.csv",): 10}), ("id % 4 = 0", {})]
)
def test_a_filter_that_drops_one_batch_names_it(where, named):
    found = filtered(where)
    # A batch that spells a known value otherwise may be the fault itself.
    confidence = "likely" if named else "proven"
    assert (verdict(found), refs(found)) == (("rows-dropped", "staged", confidence), named)


@pytest.mark.parametrize(
    ("where", "wrong"), [("id in (7, 27)", ["paid"]), ("id % 4 = 0", ["staged", "history"])]
)
def test_where_a_filter_drops_a_few_parents_the_table_with_the_orphans_is_wrong(where, wrong):
    assert list(map(label_of, filtered(where).impact.wrong)) == wrong


def test_an_inner_join_to_children_is_blamed_before_the_filter_on_them():
    paid = "(select order_id from {payments} where paid > 0 group by 1) p on p.order_id = o.id"
    found = inner_join(paid, "update {payments} set paid = 0 where id in (20, 21)")
    assert verdict(found) == ("rows-dropped", "mart", "proven")
    assert found.origin.sql.startswith("JOIN")


def test_of_all_that_a_filter_drops_the_batch_that_is_missed_is_named():
    found = with_receipts(
        "update {orders} set status = 'trial', loaded_at = '2026-06-09' where id between 31 and 34"
    )
    assert verdict(found) == ("rows-dropped", "staged", "likely")
    assert refs(found) == {("day3.csv",): 4}


@pytest.mark.parametrize(("where", "named"), [("id >= 35", 5), ("id % 8 = 0", 0)])
def test_with_a_load_time_for_each_row_only_a_short_span_is_one_load(where, named):
    w = shop(f"update {{orders}} set status = 'PAID' where {where}")
    timed = "select id, status, loaded_at + to_minutes(id) as synced from raw.orders"
    w.source("synced", timed, loaded_at_field="synced")
    w.model("staged", "select id from {synced} where status = 'paid'")
    w.test("relationships", "payments", "order_id", to="staged", field="id")
    assert len(refs(only(w))) == named


@pytest.mark.parametrize(
    ("last", "expected"),
    [(34, ("missing-parent", "raw.periods", "likely")), (9, ("rows-dropped", "mart", "likely"))],
)
def test_a_range_join_in_the_where_clause_may_lack_its_last_range(last, expected):
    w = shop()
    w.source("periods", f"select 0 as first_id, {last} as last_id")
    w.source("waived", "select 1 as id")
    w.model(
        "mart", "select o.id from {orders} o, {periods} p where o.id between first_id and last_id"
    )
    w.singular(
        "complete",
        "select id from {orders} o where not exists (select 1 from {waived} x where x.id = o.id)"
        " and not exists (select 1 from {mart} m where m.id = o.id)",
    )
    assert verdict(only(w)) == expected
