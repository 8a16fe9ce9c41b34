"""What is true of much of every load is no proof against those loads."""

import pytest

from support.diagnosing import incidents, only, refs, shop, verdict


@pytest.mark.parametrize(
    ("key", "change", "ran_before", "confidence"),
    [
        ("id", "select 1", False, "likely"),
        ("customer_id", "delete from {customers} where id > 2", True, "proven"),
        ("customer_id", "delete from {customers} where id = 2", False, "proven"),
    ],
    ids=["another-column", "parents-lost-since", "one-parent"],
)
def test_most_rows_having_no_parent_may_be_the_wrong_column(key, change, ran_before, confidence):
    w = shop(change)
    w.model("staged", f"select {key} as customer from {{orders}}")
    w.test("relationships", "staged", "customer", to="customers", field="id")
    found = only(w, w.project if ran_before else None)
    assert verdict(found) == ("missing-parent", "raw.customers", confidence)


@pytest.mark.parametrize(("every", "confidence"), [(2, "likely"), (9, "likely"), (35, "proven")])
def test_a_value_in_every_load_may_be_misread(every, confidence):
    w = shop(f"update {{orders}} set status = 'sent' where id % {every} = 0")
    w.model("staged", "select id, status from {orders}")
    w.test("accepted_values", "staged", "status", values="'paid'")
    assert verdict(only(w)) == ("bad-value-in-source", "raw.orders", confidence)


@pytest.mark.parametrize(
    ("rows", "files"), [("id % 2 = 0", {}), ("id >= 30", {("day3.csv",): 10})], ids=["old", "new"]
)
def test_a_case_that_always_lacked_a_branch_blames_no_file(rows, files):
    w = shop(f"update {{orders}} set status = 'sent' where {rows}")
    w.model("mart", "select case when status = 'paid' then 1 end as is_paid from {orders}")
    w.test("not_null", "mart", "is_paid")
    w.test("accepted_values", "orders", "status", values="'paid', 'sent'")
    found = only(w)
    assert (verdict(found), refs(found)) == (("unhandled-case", "mart", "proven"), files)
    assert ("in the source" in found.next_step) == bool(files)


@pytest.mark.parametrize(
    ("rows", "confidence"), [("id % 2 = 0", "likely"), ("id < 8", "proven")], ids=["each", "one"]
)
def test_a_source_that_restates_load_after_load_may_be_meant_to(rows, confidence):
    w = shop(
        "insert into {orders} select * replace ('late_' || file as file, cents + 1 as cents,"
        f" loaded_at + interval 9 day as loaded_at) from {{orders}} where {rows}"
    )
    w.model("staged", "select id from {orders}")
    w.test("unique", "staged", "id")
    found = only(w)
    assert verdict(found) == ("redelivered-batch", "raw.orders", confidence)
    assert ("repeats keys from" in found.because[-1]) == (confidence == "proven")


def test_of_two_compared_columns_the_origin_is_the_odd_one():
    w = shop("update {orders} set cents = 0 where id = 33")
    w.model("staged", "select customer_id, cents from {orders}")
    w.singular("larger", "select * from {staged} where customer_id > cents")
    assert only(w).origin.column == "cents"


def test_a_row_is_not_named_by_a_column_that_is_no_key():
    w = shop()
    w.source("rates", "select 'x' as day, nullif(i, 3) as rate from range(9) t(i)")
    w.test("not_null", "rates", "rate")
    assert only(w).because == ("raw.rates has 1 row with a null rate",)


def test_a_constant_in_a_derived_key_does_not_move_the_blame_up():
    w = shop()
    w.model("staged", "select 'web' as channel, customer_id, cents from {orders}")
    w.model("mart", "select md5(channel || '-' || customer_id) as key, cents from {staged}")
    w.test("unique", "mart", "key")
    assert verdict(only(w)) == ("wrong-expression", "mart", "proven")


def test_a_constant_in_a_join_key_leaves_no_doubt():
    w = shop("delete from {customers} where id = 4")
    w.model("people", "select *, 'eu' as region from {customers}")
    w.model("staged", "select *, 'eu' as region from {orders}")
    w.model(
        "mart",
        "select o.id, c.email from {staged} o"
        " left join {people} c on c.id = o.customer_id and c.region = o.region",
    )
    w.test("not_null", "mart", "email")
    assert verdict(only(w)) == ("missing-parent", "raw.customers", "proven")


PRICES = """select i + 1 as id, i // 2 + 1 as customer_id, i as price, i % 2 * 20 as valid_from,
    20 + i % 2 * 20 as valid_to from range(20) t(i)"""


@pytest.mark.parametrize(
    ("bounds", "change", "expected", "advice"),
    [
        ("between p.valid_from and p.valid_to", "select 1", "join-fan-out", "Make the ranges"),
        (
            ">= p.valid_from and o.id < p.valid_to",
            "update {prices} set valid_to = 99 where id = 1",
            "duplicate-lookup-row",
            "End the earlier version",
        ),
    ],
    ids=["inclusive", "not-closed"],
)
def test_the_advice_for_overlapping_versions_keeps_them(bounds, change, expected, advice):
    w = shop("update {orders} set id = 20 where id < 5")
    w.source("prices", PRICES)
    w.execute(change)
    w.model(
        "mart",
        "select o.cents from {orders} o"
        f" join {{prices}} p on p.customer_id = o.customer_id and o.id {bounds}",
    )
    w.test("unique", "mart", "cents")
    found = only(w)
    assert (found.cause, found.next_step[: len(advice)]) == (expected, advice)


def test_a_proof_that_needs_two_cures_says_so():
    w = shop(
        "insert into {orders} select * from {orders} where id = 1",
        "insert into {customers} select * from {customers} where id = 7",
    )
    w.model("mart", "select o.id from {orders} o join {customers} c on c.id = o.customer_id")
    w.test("unique", "mart", "id")
    claims = [e.claim for found in incidents(w) for e in found.evidence if " passes " in e.claim]
    assert [claim.endswith("its other causes are mended too") for claim in claims] == [True, True]
