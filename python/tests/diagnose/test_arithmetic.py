"""Arithmetic that sound values break, and loads that changed behind SQL which hides them."""

import pytest

from support.diagnosing import only, refs, shop, verdict


def test_a_total_of_zero_is_the_fault_of_the_division():
    w = shop("update {orders} set status = 'void' where customer_id = 3")
    w.model(
        "mart",
        """select *, fees / sales as rate from (select customer_id, 40 as fees,
        sum(case when status = 'paid' then cents else 0 end) as sales from {orders} group by 1)""",
    )
    w.singular("rates", "select * from {mart} where rate > 1")
    assert verdict(only(w)) == ("division-by-zero", "mart", "proven")


def test_a_zero_that_a_source_sent_is_its_fault():
    w = shop("update {orders} set cents = 0 where id = 33")
    w.model("mart", "select id, id / cents as rate from {orders}")
    w.singular("rates", "select * from {mart} where rate > 1")
    found = only(w)
    assert (verdict(found)[:2], refs(found)) == (
        ("division-by-zero", "raw.orders"),
        {("day3.csv",): 1},
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("began = began + interval 12 hour, ended = ended + interval 12 hour", "mart"),
        ("began = ended, ended = began", "raw.shifts"),
    ],
)
def test_hours_that_run_past_midnight_are_no_fault_of_the_source(change, expected):
    w = shop()
    w.source(
        "shifts",
        """select i as id, timestamp '2026-06-01 08:00' + to_days(i::int) as began,
        timestamp '2026-06-01 16:00' + to_days(i::int) as ended from range(30) t(i)""",
    )
    w.execute(f"update {{shifts}} set {change} where id = 20")
    w.model(
        "mart",
        """select id, last - first as hours from (select id, extract(hour from began) as first,
        extract(hour from ended) as last from {shifts})""",
    )
    w.singular("positive", "select * from {mart} where hours < 0")
    assert verdict(only(w))[1:] == (expected, "proven" if expected == "mart" else "likely")


def test_a_running_total_is_followed_to_the_row_that_throws_it():
    w = shop("update {orders} set cents = 90000 where id = 23")
    w.model(
        "mart",
        "select id, sum(cents) over (partition by customer_id order by id) as due from {orders}",
    )
    w.singular("small", "select * from {mart} where due > 1000")
    found = only(w)
    assert (verdict(found)[:2], refs(found)) == (
        ("bad-value-in-source", "raw.orders"),
        {("day2.csv",): 1},
    )


@pytest.mark.parametrize(
    ("rows", "value", "expected"),
    [
        ("id >= 30", "cents * 100", ("unit-change", "raw.orders", "proven")),
        ("id >= 30", "-cents", ("sign-flip", "raw.orders", "proven")),
        ("id in (31, 32)", "null", ("null-in-source", "raw.orders", "likely")),
    ],
)
def test_what_is_new_in_the_latest_load_is_tried_where_no_walk_gets_through(rows, value, expected):
    w = shop(f"update {{orders}} set cents = {value} where {rows}")
    w.model("mart", "select list_sum(list(coalesce(cents, -9000))) as sales from {orders}")
    w.singular("plausible", "select * from {mart} where sales not between 4000 and 6000")
    assert verdict(only(w)) == expected


def test_a_load_that_is_like_the_others_is_not_blamed():
    w = shop()
    w.model("mart", "select list_sum(list(cents)) as sales from {orders}")
    w.singular("plausible", "select * from {mart} where sales > 4000")
    assert verdict(only(w))[1] == "mart"


@pytest.mark.parametrize(
    ("value", "cause"), [("cents * 100", "unit-change"), ("12000", "bad-value-in-source")]
)
def test_a_few_rows_in_another_unit_are_told_from_a_placeholder(value, cause):
    w = shop(f"update {{orders}} set cents = {value} where id in (31, 33, 35)")
    w.singular("small", "select * from {orders} where cents > 1000")
    found = only(w)
    assert (found.cause, refs(found)) == (cause, {("day3.csv",): 3})
