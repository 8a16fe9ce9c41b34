"""Rows that are unlike any before, and may be right all the same."""

import pytest

from support.diagnosing import BY_FILE, errored, incidents, only, refs, shop, verdict


@pytest.mark.parametrize(
    ("label", "value", "expected"),
    [
        ("op", "delete", ("unhandled-case", "mart", "likely")),
        ("till", "second", ("null-in-source", "raw.log", "likely")),
        ("op", "usual", ("null-in-source", "raw.log", "proven")),
    ],
)
def test_nulls_in_the_first_rows_of_a_kind(label, value, expected):
    w = shop()
    w.source(
        "log",
        f"select id, if(id > 36, '{value}', 'usual') as {label}, if(id > 37, null, cents) as cents,"
        " file, loaded_at from raw.orders",
        **BY_FILE,
    )
    w.model("mart", "select id, cents from {log}")
    w.test("not_null", "mart", "cents")
    found = only(w)
    assert (verdict(found), refs(found)) == (expected, {("day3.csv",): 2})


def test_a_load_that_comes_again_under_new_ids_is_no_grain():
    w = shop(
        "insert into {orders} select * replace (id + 100 as id, 'again.csv' as file,"
        " loaded_at + interval 1 day as loaded_at) from {orders} where file = 'day3.csv'"
    )
    w.model(
        "mart",
        "select o.id, o.cents, c.email from {orders} o join {customers} c on c.id = o.customer_id",
    )
    w.singular("once", "select email, cents from {mart} group by 1, 2 having count(*) > 1")
    assert verdict(only(w))[:2] == ("redelivered-batch", "raw.orders")


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("'m9', 3, 'ann'", ("join-fan-out", "mart")),
        ("'m3', 3, 'u3'", ("duplicate-lookup-row", "raw.logins")),
    ],
    ids=["another-event", "the-same-event"],
)
def test_events_with_ids_of_their_own_may_share_a_key(second, expected):
    w = shop()
    w.source(
        "logins",
        "select 'm' || i as message_id, i as customer_id, 'u' || i as name from range(1, 9) t(i)",
    )
    w.execute(f"insert into {{logins}} values ({second})")
    w.model("mart", "select o.id, l.name from {orders} o left join {logins} l using (customer_id)")
    w.test("unique", "mart", "id")
    assert verdict(only(w))[:2] == expected


@pytest.mark.parametrize(
    ("ran_before", "expected"),
    [(True, ("schema-change", "raw.prices")), (False, ("sql-error", "mart"))],
)
def test_a_field_that_a_struct_has_lost(ran_before, expected):
    w = shop()
    w.source("prices", "select {'net': 1} as price")
    w.model("mart", "select price.amount from {prices}", built=False)
    message = 'Binder Error: Could not find key "amount" in struct'
    assert verdict(errored(w, "mart", message, ran_before=ran_before))[:2] == expected


@pytest.mark.parametrize(
    ("kind", "usual", "odd", "confidence"),
    [("time", "23:00:00", "25:20:00", "likely"), ("date", "2026-02-03", "2026-02-30", "proven")],
)
def test_a_late_hour_may_be_right_and_a_day_that_does_not_exist_is_not(
    kind, usual, odd, confidence
):
    w = shop(f"update {{orders}} set typed = if(id = 35, '{odd}', '{usual}')")
    w.model("mart", f"select typed::{kind} as due from {{orders}}", built=False)
    found = errored(w, "mart", f'Conversion Error: {kind} field value out of range: "{odd}"')
    assert verdict(found) == ("unparsable-value", "raw.orders", confidence)


@pytest.mark.parametrize(("rows", "confidence"), [("id > 36", "likely"), ("id % 9 = 0", "proven")])
def test_a_key_that_only_the_last_load_uses_may_be_the_wrong_one(rows, confidence):
    w = shop(f"update {{orders}} set status = 'held' where {rows}")
    w.source("statuses", "select 'paid' as status")
    w.test("relationships", "orders", "status", to="statuses", field="status")
    assert verdict(only(w)) == ("missing-parent", "raw.statuses", confidence)


@pytest.mark.parametrize(("odd", "causes"), [(100, 1), (7, 2)], ids=["its-own", "another"])
def test_a_part_of_a_split_delivery_is_no_odd_value(odd, causes):
    w = shop()
    rows = "select id, id as order_id, cents, file, loaded_at from raw.orders"
    w.source("receipts", f"{rows} union all select 100, 35, 135, 'z', '2026-06-05'", **BY_FILE)
    w.execute(f"update {{receipts}} set cents = 9 where id = {odd}")
    w.model(
        "mart",
        "select o.id, o.cents, r.cents as paid from {orders} o"
        " join {receipts} r on r.order_id = o.id",
    )
    w.test("unique", "mart", "id")
    w.singular("paid_up", "select * from {mart} where paid < cents")
    found = incidents(w)
    assert len(found) == causes
    assert ("join-fan-out", "mart") in [verdict(each)[:2] for each in found]


def test_a_join_to_versions_by_their_start_alone_is_at_fault():
    w = shop()
    w.source(
        "tiers",
        "select id, 'a' as tier, date '2020-01-01' as valid_from,"
        " if(id = 3, date '2026-01-01', null) as valid_to from raw.customers"
        " union all select 3, 'b', date '2026-01-01', null",
    )
    w.model(
        "mart",
        "select o.id, t.tier from {orders} o"
        " join {tiers} t on t.id = o.customer_id and o.loaded_at >= t.valid_from",
    )
    w.test("unique", "mart", "id")
    assert verdict(only(w)) == ("join-fan-out", "mart", "proven")


@pytest.mark.parametrize(
    ("earlier", "confidence"), [("2026-03-01", "proven"), ("2026-02-28", "likely")]
)
def test_a_join_that_takes_both_ends_is_proven_wrong_only_if_ranges_usually_touch(
    earlier, confidence
):
    w = shop()
    w.source(
        "rates",
        "select 'paid' as status, rate, since::date as since, till::date as till from (values"
        f" (1, '2026-01-01', '{earlier}'), (2, '2026-03-01', '2026-06-03'),"
        " (3, '2026-06-03', '2027-01-01')) t(rate, since, till)",
    )
    w.model(
        "mart",
        "select o.id, r.rate from {orders} o join {rates} r"
        " on r.status = o.status and o.loaded_at::date between r.since and r.till",
    )
    w.test("unique", "mart", "id")
    assert verdict(only(w)) == ("join-fan-out", "mart", confidence)


@pytest.mark.parametrize(
    ("kind", "day", "expected"),
    [
        ("time", "", ("wrong-expression", "mart")),
        ("timestamp", "2026-06-01 ", ("bad-value-in-source", "raw.shifts")),
    ],
)
def test_an_end_before_its_start_is_overnight_only_for_times_of_day(kind, day, expected):
    w = shop()
    w.source(
        "shifts",
        f"select id, {kind} '{day}08:00:00' as began, file, loaded_at,"
        f" if(id = 35, '{day}02:00:00', '{day}16:00:00')::{kind} as ended from raw.orders",
        **BY_FILE,
    )
    w.model("mart", "select id, date_diff('minute', began, ended) as minutes from {shifts}")
    w.singular("positive", "select * from {mart} where minutes < 0")
    assert verdict(only(w))[:2] == expected


@pytest.mark.parametrize(("loaded", "confidence"), [("06-04", "likely"), ("06-01", "proven")])
def test_the_first_rows_to_share_a_key_may_be_the_fault(loaded, confidence):
    w = shop()
    w.source(
        "refunds",
        "select id, id as order_id, 'r' || id as reason, file, loaded_at from raw.orders"
        f" union all select 100, 3, 'other', 'more.csv', '2026-{loaded}'",
        **BY_FILE,
    )
    w.model("mart", "select o.id, r.reason from {orders} o join {refunds} r on r.order_id = o.id")
    w.test("unique", "mart", "id")
    assert verdict(only(w)) == ("join-fan-out", "mart", confidence)


@pytest.mark.parametrize(("factor", "cause"), [(1000, "unit-change"), (20, "bad-value-in-source")])
def test_numbers_that_come_as_text_can_change_their_unit(factor, cause):
    w = shop(f"update {{orders}} set typed = (cents * {factor})::text where id > 29")
    w.model("mart", "select id, typed::int as cents from {orders}")
    w.singular("small", "select * from {mart} where cents > 1000")
    found = only(w)
    assert (verdict(found)[:2], refs(found)) == ((cause, "raw.orders"), {("day3.csv",): 10})
