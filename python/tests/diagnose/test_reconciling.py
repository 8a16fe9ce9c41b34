"""Two values that should fit together, where neither stands out."""

import pytest

from support.diagnosing import BY_FILE, incidents, only, refs, shop, verdict

BY_JOIN = (
    "select t.day, t.pounds, d.cents from {tills} t join {daily} d using (day)"
    " where abs(t.pounds * 100 - d.cents) > 1"
)
BY_HAVING = (
    "select t.day from {tills} t join {orders} o on o.loaded_at::date = t.day"
    " group by t.day, t.pounds having sum(o.cents) <> round(t.pounds * 100)"
)


def with_tills(test, change):
    w = shop()
    w.source(
        "tills",
        "select loaded_at::date as day, sum(cents) / 100 as pounds, 'z' || file as file, loaded_at"
        " from raw.orders group by all",
        **BY_FILE,
    )
    w.execute(change)
    w.model("daily", "select loaded_at::date as day, sum(cents) as cents from {orders} group by 1")
    w.singular("ties_out", test)
    return w


@pytest.mark.parametrize("test", [BY_JOIN, BY_HAVING], ids=["join", "having"])
def test_a_total_below_its_control_lacks_rows(test):
    found = only(with_tills(test, "delete from {orders} where id = 37"))
    assert verdict(found) == ("missing-data", "raw.orders", "likely")
    assert refs(found) == {("day3.csv",): 9}
    assert "source.shop.raw.tills" in [other.origin.node for other in found.alternatives]


def test_a_total_above_its_control_lacks_none():
    found = only(with_tills(BY_JOIN, "update {orders} set cents = cents + 5 where id = 31"))
    assert verdict(found) == ("bad-value-in-source", "raw.orders", "likely")


def test_two_ways_from_the_same_values_blame_the_one_that_rounds():
    w = shop("update {orders} set cents = cents * 3 + (id = 36)::int")
    w.model("parts", "select id, round(cents / 3) as part from {orders}, range(3)")
    w.singular(
        "adds_up",
        "select o.id from {orders} o join (select id, sum(part) as n from {parts} group by 1) p"
        " using (id) where p.n <> o.cents",
    )
    assert verdict(only(w)) == ("wrong-expression", "parts", "likely")


@pytest.mark.parametrize(
    ("first_ends", "cause"), [("2026-06-03", "join-fan-out"), ("2026-06-02", None)]
)
def test_a_range_that_takes_both_ends_inflates_a_total(first_ends, cause):
    w = shop()
    w.source(
        "shares",
        "select 'paid' as status, holder, 0.5 as share, since::date as since, till::date as till"
        f" from (values (1, '2026-01-01', '{first_ends}'), (2, '2026-06-03', '2027-01-01'),"
        " (3, '2026-01-01', '2027-01-01')) t(holder, since, till)",
    )
    w.model(
        "paid",
        "select o.id, o.cents * s.share as cents from {orders} o join {shares} s"
        " on s.status = o.status and o.loaded_at::date between s.since and s.till",
    )
    w.singular(
        "paid_out",
        "select 1 from (select sum(cents) as n from {paid}) p, (select sum(cents) as n"
        " from {orders}) o where p.n <> o.n",
    )
    assert [verdict(f) for f in incidents(w)] == ([(cause, "paid", "likely")] if cause else [])


def test_a_share_of_a_total_is_followed_by_its_own_operand():
    w = shop("update {orders} set cents = cents * 100 where file = 'day3.csv'")
    w.model("mart", "select id, cents / count(*) over (partition by file) as each from {orders}")
    w.singular("sane", "select * from {mart} where each > 100")
    found = only(w)
    assert (verdict(found), refs(found)) == (
        ("unit-change", "raw.orders", "proven"),
        {("day3.csv",): 10},
    )


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("(select id, cents, cents as tip from {orders}) unpivot (v for k in (cents, tip))", "v"),
        (
            "(select id, status, cents from {orders}) pivot (sum(cents) for status in ('paid'))",
            "paid",
        ),
    ],
    ids=["unpivot", "pivot"],
)
def test_a_value_is_followed_through_a_table_that_is_turned(sql, value):
    w = shop("update {orders} set cents = -5 where id = 33")
    w.model("mart", f"select * from {sql}")
    w.singular("positive", f"select * from {{mart}} where {value} < 0")
    found = only(w)
    assert verdict(found)[:2] == ("bad-value-in-source", "raw.orders")
    assert refs(found) == {("day3.csv",): 1}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("delete from {taps} where id > 51", ("missing-data", "raw.taps", "likely")),
        ("update {taps} set fare = 1 where id > 49", ("unknown", "days", "unknown")),
    ],
    ids=["short", "whole"],
)
def test_a_low_total_is_put_down_to_a_load_only_if_that_is_short(change, expected):
    w = shop()
    w.source(
        "taps",
        "select i as id, i % 10 + 1 as fare, 'day' || (i // 10) as file,"
        " timestamp '2026-06-01' + to_days((i // 10)::int) as loaded_at from range(60) t(i)",
        **BY_FILE,
    )
    w.execute(change)
    w.model("days", "select file, sum(fare) as takings from {taps} group by 1")
    w.singular("busy", "select * from {days} where takings < 20")
    assert verdict(only(w)) == expected


def test_of_two_totals_the_one_with_values_in_another_unit_is_blamed():
    w = shop()
    w.source(
        "paid",
        "select id, if(id > 29, 100, 1) * cents as n, file, loaded_at from raw.orders",
        **BY_FILE,
    )
    w.model("mart", "select id, o.cents, p.n from {orders} o join {paid} p using (id)")
    w.singular("paid_up", "select id from {mart} group by id having max(cents) <> sum(n)")
    assert verdict(only(w))[:2] == ("unit-change", "raw.paid")
