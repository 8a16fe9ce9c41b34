"""SQL that takes something for granted which then stops being so."""

import pytest

from dbt_rca.domain.project import Check
from support.diagnosing import errored, only, shop, verdict


@pytest.mark.parametrize(
    ("jinja", "expected"),
    [
        (
            "{{ fill(adapter.get_columns_in_relation(s)) }}",
            ("schema-change", "raw.orders", "likely"),
        ),
        ("select id, null as channel", ("wrong-expression", "staged", "proven")),
    ],
)
def test_a_null_that_jinja_writes_for_a_missing_column_is_the_sources(jinja, expected):
    w = shop()
    w.model("staged", "select id, cast(null as text) as channel from {orders}", raw_code=jinja)
    w.test("not_null", "staged", "channel")
    assert verdict(only(w)) == expected


def test_a_series_that_ends_too_soon_is_blamed_and_not_the_join_to_it():
    w = shop()
    days = "generate_series(timestamp '2026-06-01', timestamp '2026-06-03', interval 1 day)"
    w.model("calendar", f"select day from {days} as t(day)")
    w.model("mart", "select o.id from {orders} as o join {calendar} as c on c.day = o.loaded_at")
    w.test("relationships", "payments", "order_id", to="mart", field="id")
    assert verdict(only(w)) == ("date-boundary", "calendar", "likely")


def test_a_count_of_distinct_ids_is_a_count_of_rows():
    again = "select * replace (id + 100 as id, 'again.csv' as file) from {orders} where id >= 30"
    w = shop(f"insert into {{orders}} {again}")
    w.singular("once", "select cents from {orders} group by 1 having count(distinct id) > 1")
    assert verdict(only(w))[:2] == ("redelivered-batch", "raw.orders")


def test_stale_values_under_a_sound_unique_key_are_not_blamed_on_that_key():
    w = shop(
        "create table raw.later as select * from {orders} where id >= 30",
        "delete from {orders} where id >= 30",
    )
    sql = """select id, customer_id, loaded_at,
        lead(id) over (partition by customer_id order by id) is null as is_last from {orders}"""
    newer = sql + " where loaded_at > (select max(loaded_at) from {this})"
    w.model("visits", sql, "incremental", newer, config={"unique_key": "id"})
    w.execute("insert into {orders} select * from raw.later")
    w.append("visits")
    w.singular(
        "one", "select customer_id from {visits} where is_last group by 1 having count(*) > 1"
    )
    assert verdict(only(w))[:2] == ("partial-increment", "visits")


@pytest.mark.parametrize(
    ("cents", "expected"),
    [
        (2_200_000_000, ("wrong-expression", "mart")),
        (9 * 10**12, ("unparsable-value", "raw.orders")),
    ],
)
def test_a_number_that_outgrows_a_cast_is_told_from_a_wild_one(cents, expected):
    w = shop("update {orders} set cents = id * 50000000")
    w.model("mart", "select id, cast(cents as int) as cents from {orders}")
    w.execute(f"update {{orders}} set cents = {cents} where id = 39")
    message = (
        f"Conversion Error: Type INT64 with value {cents} can't be cast because the value"
        " is out of range for the destination type INT32"
    )
    assert verdict(errored(w, "mart", message)) == (*expected, "likely")


@pytest.mark.parametrize(
    ("active", "expected"),
    [("false", ("join-fan-out", "mart")), ("true", ("duplicate-lookup-row", "raw.lines"))],
)
def test_a_key_that_is_only_unique_among_some_rows_is_no_key_to_join_on(active, expected):
    w = shop()
    lines = "select i as number, 'a' as plan, true as active from range(1, 11) t(i)"
    source = w.source("lines", f"{lines} union all select 4, 'b', {active}")
    check = Check(name="unique", column="number")
    fields = {"check": check, "tested_node": source.id, "config": {"where": "active"}}
    w.singular("its_key", "select 1 from {lines} where false", **fields)
    w.model(
        "mart", "select o.id, l.plan from {orders} o join {lines} l on l.number = o.customer_id"
    )
    w.test("unique", "mart", "id")
    assert verdict(only(w))[:2] == expected


@pytest.mark.parametrize(("status", "confidence"), [("refund", "likely"), ("paid", "proven")])
def test_bad_rows_that_are_all_the_rows_of_a_new_kind_may_be_valid(status, confidence):
    w = shop(f"update {{orders}} set cents = null, status = '{status}' where id in (33, 37)")
    w.test("not_null", "orders", "cents")
    assert verdict(only(w)) == ("null-in-source", "raw.orders", confidence)


def test_columns_that_a_change_put_in_another_order_under_a_union():
    w = shop()
    w.model("late", "select id, customer_id from {orders} where id >= 20")
    w.model(
        "mart", "select id, customer_id from {orders} where id < 20 union all select * from {late}"
    )
    w.test("relationships", "mart", "customer_id", to="customers", field="id")
    good = w.project
    w.model("late", "select customer_id, id from {orders} where id >= 20", checksum="edited")
    w.model("mart", w.nodes["mart"].raw_code)
    assert verdict(only(w, good))[1:] == ("late", "proven")
