"""Values that come from another row, another column or no column at all."""

import pytest

from support.diagnosing import incidents, only, refs, shop, verdict


def windowed(call, *changes):
    w = shop(*changes)
    w.model(
        "mart",
        f"select id, {call} over (partition by customer_id order by id) as v from {{orders}}",
    )
    return w


@pytest.mark.parametrize(
    ("call", "order", "file"), [("first_value", 3, "day0.csv"), ("last_value", 33, "day3.csv")]
)
def test_a_null_is_followed_through_a_window_that_picks_a_row(call, order, file):
    w = windowed(f"{call}(status)", f"update {{orders}} set status = null where id = {order}")
    w.test("not_null", "mart", "v")
    found = only(w)
    assert verdict(found) == ("null-in-source", "raw.orders", "proven")
    assert refs(found) == {(file,): 1}


@pytest.mark.parametrize("call", ["max(status)", "lag(status)"])
def test_a_bad_value_is_followed_through_a_window_that_picks_a_row(call):
    w = windowed(call, "update {orders} set status = 'void' where id = 13")
    w.test("accepted_values", "mart", "v", values="'paid'")
    found = only(w)
    assert verdict(found) == ("bad-value-in-source", "raw.orders", "proven")
    assert refs(found) == {("day1.csv",): 1}


def test_the_edge_of_a_partition_is_not_blamed_on_the_source():
    w = windowed("lag(status)")
    w.test("not_null", "mart", "v")
    assert verdict(only(w)) == ("unknown", "mart", "unknown")


def united(second, *changes):
    w = shop(*changes)
    w.model(
        "mart",
        "select customer_id, cents from {orders} where id < 20"
        f" union all select {second} from {{orders}} where id >= 20",
    )
    return w


def test_a_union_branch_with_its_columns_in_another_order():
    w = united("cents, customer_id")
    w.singular("large", "select * from {mart} where cents < 50")
    found = only(w)
    assert verdict(found) == ("wrong-expression", "mart", "proven")
    assert found.because == ("branch 2 of the union in mart has customer_id in the place of cents",)
    assert refs(found) == {}


def test_columns_that_are_crossed_on_purpose_do_not_hide_a_bad_row():
    w = united("cents, customer_id", "update {orders} set customer_id = null where id = 33")
    w.test("not_null", "mart", "cents")
    found = only(w)
    assert verdict(found) == ("null-in-source", "raw.orders", "proven")
    assert refs(found) == {("day3.csv",): 1}


CASES = "sum(case when status = '{0}' then cents else 0 end) as {0}"
SIMPLE = "sum(case status when '{0}' then cents else 0 end) as {0}"
FILTERS = "coalesce(sum(cents) filter (where status = '{0}'), 0) as {0}"


def pivoted(part, *changes):
    w = shop("update {orders} set status = 'sent' where id % 2 = 0", *changes)
    parts = ", ".join(map(part.format, ("paid", "sent")))
    w.model("mart", f"select customer_id, {parts}, sum(cents) as total from {{orders}} group by 1")
    w.singular("adds_up", "select * from {mart} where paid + sent <> total")
    return w


@pytest.mark.parametrize("part", [CASES, SIMPLE, FILTERS], ids=["case", "simple-case", "filter"])
def test_a_new_value_that_a_pivot_has_no_column_for(part):
    w = pivoted(part, "update {orders} set status = 'held' where id in (31, 35)")
    assert verdict(only(w)) == ("unhandled-case", "mart", "likely")
    w.model("waiting", "select id from {orders} where status = 'held'")
    found = only(w)
    assert verdict(found) == ("unhandled-case", "mart", "proven")
    assert found.because == ("mart has a column for each status, but none for 'held'",)
    assert refs(found) == {("day3.csv",): 2}


def test_a_value_that_a_pivot_always_lacked_blames_no_file():
    found = only(pivoted(CASES, "update {orders} set status = 'held' where id % 2 = 1"))
    assert (verdict(found), refs(found)) == (("unhandled-case", "mart", "proven"), {})


def test_a_pivot_is_not_blamed_if_the_missing_column_would_not_help():
    w = pivoted(CASES.replace("else 0", "else 1"), "update {orders} set status = 'x' where id = 31")
    assert [found.cause for found in incidents(w)] == ["unknown"]


@pytest.mark.parametrize(
    ("span", "change", "expected"),
    [
        ("min(id) - max(id)", "select 1", ("wrong-expression", "mart", "likely")),
        (
            "count(*) - count(distinct cents) - 1",
            "update {orders} set cents = 1 where customer_id > 1",
            ("unknown", "mart", "unknown"),
        ),
    ],
    ids=["every-group", "one-group"],
)
def test_an_expression_over_aggregates_is_blamed_if_most_groups_are_bad(span, change, expected):
    w = shop(change)
    w.model("mart", f"select customer_id, {span} as span from {{orders}} group by 1")
    w.singular("positive", "select * from {mart} where span < 0")
    assert verdict(only(w)) == expected


@pytest.mark.parametrize(
    ("days", "factor", "expected"),
    [(3, 1, ("rows-dropped", "mart", "likely")), (4, 2, ("unknown", "mart", "unknown"))],
    ids=["short-spine", "whole-spine"],
)
def test_a_left_join_from_a_spine_loses_the_days_past_its_end(days, factor, expected):
    w = shop()
    w.model("spine", f"select date '2026-06-01' + i::int as day from range({days}) t(i)")
    w.model(
        "mart",
        "with sums as (select loaded_at::date as day, sum(cents) as cents from {orders} group by 1)"
        f" select s.day, sums.cents * {factor} as cents from {{spine}} s"
        " left join sums on sums.day = s.day",
    )
    w.singular(
        "ties_out",
        "select * from (select sum(cents) as n from {mart}) a,"
        " (select sum(cents) as n from {orders}) b where a.n <> b.n",
    )
    assert verdict(only(w))[::2] == expected[::2]
