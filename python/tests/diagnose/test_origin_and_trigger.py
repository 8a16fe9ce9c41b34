"""A change to the code and a load on one day: which is the origin, and which only the trigger?"""

import pytest

from dbt_rca.domain.project import label_of
from dbt_rca.worlds import replay as worlds
from support.diagnosing import BY_FILE, incidents, only, shop, verdict

PLAIN = "select o.id from {orders} o"
JOINED = "select o.id, r.name from {orders} o join {regions} r on r.id = o.customer_id"
RESENT = "insert into {regions} values (3, 'r3', 'again.csv', '2026-06-04')"


def with_regions():
    w = shop()
    rows = (
        "select i as id, 'r' || i as name, 'all.csv' as file, timestamp '2026-06-01' as loaded_at"
    )
    w.source("regions", f"{rows} from range(1, 11) t(i)", **BY_FILE)
    return w


def diagnosed(before, after, *changes):
    w = with_regions()
    w.model("mart", before)
    w.test("unique", "mart", "id")
    good = w.project
    for change in changes:
        w.execute(change)
    w.model("mart", after)
    return only(w, good)


def test_a_sound_change_that_meets_a_resent_row_is_the_trigger():
    found = diagnosed(PLAIN, JOINED, RESENT)
    assert verdict(found) == ("duplicate-lookup-row", "raw.regions", "proven")
    assert found.trigger.node == "model.shop.mart"


def test_a_resent_row_alone_has_no_trigger():
    found = diagnosed(JOINED, JOINED, RESENT)
    assert (verdict(found), found.trigger) == (
        ("duplicate-lookup-row", "raw.regions", "proven"),
        None,
    )


def test_a_change_that_breaks_on_sound_rows_is_the_origin():
    found = diagnosed(PLAIN, f"{PLAIN} join {{payments}} p on p.order_id = o.id")
    assert (verdict(found), found.trigger) == (("join-fan-out", "mart", "proven"), None)


def test_valid_new_rows_that_wake_an_old_mistake_are_the_trigger():
    w = shop("update {orders} set status = 'held' where id >= 35")
    w.model("mart", "select id, case when status = 'paid' then 1 end as stage from {orders}")
    w.test("not_null", "mart", "stage")
    w.test("accepted_values", "orders", "status", values="'paid', 'held'")
    found = only(w)
    assert (verdict(found), found.category) == (("unhandled-case", "mart", "proven"), "logic")
    assert (found.trigger.node, "day3.csv" in found.trigger.summary) == (
        "source.shop.raw.orders",
        True,
    )


@pytest.mark.parametrize("status", list(worlds.Status))
def test_a_replay_that_always_ends_alike_proves_no_change_to_the_code(monkeypatch, status):
    real = worlds.replay

    def stubbed(world, symptom):
        return worlds.Replayed(status, symptom, real(world, symptom).answer)

    edited = "select o.id // 2 as id from {orders} o"
    credit = "the SQL from before passes on today's data"
    assert credit in diagnosed(PLAIN, edited).because[-1]
    monkeypatch.setattr(worlds, "replay", stubbed)
    assert credit not in diagnosed(PLAIN, edited).because[-1]


def test_a_change_that_drops_a_guard_is_the_origin_though_the_rows_are_new():
    w = shop()
    w.model("mart", "select id, coalesce(cents, 0) as cents from {orders}")
    w.test("not_null", "mart", "cents")
    good = w.project
    w.execute("update {orders} set cents = null where id = 35")
    w.model("mart", "select id, cents from {orders}")
    found = only(w, good)
    assert verdict(found) == ("code-change", "mart", "likely")
    assert [other.cause for other in found.alternatives] == ["null-in-source"]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("on hold", ("unhandled-case", "mart", "proven")),
        ("held", ("unhandled-case", "mart", "likely")),
        ("PAID ", ("bad-value-in-source", "raw.orders", "likely")),
        ("#REF!", ("bad-value-in-source", "raw.orders", "likely")),
    ],
)
def test_a_case_is_only_proven_short_of_a_branch_for_a_sound_new_label(status, expected):
    w = shop(f"update {{orders}} set status = '{status}' where id >= 35")
    w.model("mart", "select id, case when status = 'paid' then 1 end as stage from {orders}")
    w.model("waiting", "select id from {orders} where status = 'on hold'")
    w.test("not_null", "mart", "stage")
    assert verdict(only(w)) == expected


def test_a_wrong_factor_is_found_though_some_of_its_rows_pass():
    w = shop("update {orders} set cents = 1 where id = 3")
    w.source("rates", "select i as id, 1 + i / 10 as rate from range(1, 11) t(i)")
    w.execute("update {rates} set rate = 140 where id = 4")
    w.model(
        "mart",
        "select o.id, o.cents * r.rate as euros from {orders} o"
        " left join {rates} r on r.id = o.customer_id",
    )
    w.singular("in_range", "select * from {mart} where euros > 1000")
    found = only(w)
    assert (verdict(found), found.origin.column) == (
        ("bad-value-in-source", "raw.rates", "proven"),
        "rate",
    )


@pytest.mark.parametrize(("hour", "expected"), [(2, [("raw.regions",)]), (20, [(), ()])])
def test_a_load_that_came_again_in_two_tables_is_one_incident(hour, expected):
    w = with_regions()
    w.execute(f"insert into {{regions}} values (3, 'r3', 'again.csv', '2026-06-05 {hour}:00')")
    w.execute(
        "insert into {orders} select * replace ('twice.csv' as file,"
        " timestamp '2026-06-05 02:10' as loaded_at) from {orders} where id = 5"
    )
    for name in ("orders", "regions"):
        w.model(f"stg_{name}", f"select * from {{{name}}}")
        w.test("unique", f"stg_{name}", "id")
    found = incidents(w)
    assert [tuple(map(label_of, one.other_sources)) for one in found] == expected
    assert {label_of(n) for one in found for n in one.impact.wrong} == {"stg_orders", "stg_regions"}


def test_a_new_join_by_what_old_rows_share_is_the_origin():
    w = shop()
    rows = "select 'b' || i as bin_code, i // 2 + 1 as zone, 'all.csv' as file from range(2) t(i)"
    w.source("bins", rows, meta={"rca": {"source_ref": "file"}})
    w.model("mart", PLAIN)
    w.test("unique", "mart", "id")
    good = w.project
    w.model("mart", f"{PLAIN} left join {{bins}} b on b.zone = o.customer_id")
    assert verdict(only(w, good)) == ("join-fan-out", "mart", "proven")


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("held", ("join-fan-out", "mart", "proven")),
        ("paid", ("duplicate-lookup-row", "raw.fees", "proven")),
    ],
)
def test_a_join_lacks_a_column_only_if_that_tells_the_rows_apart(status, expected):
    w = shop()
    w.source("fees", "select id as customer_id, 'paid' as status, 1 as fee from raw.customers")
    w.execute(f"insert into {{fees}} values (3, '{status}', 2)")
    w.model("mart", "select o.id, f.fee from {orders} o join {fees} f using (customer_id)")
    w.test("unique", "mart", "id")
    assert verdict(only(w)) == expected


@pytest.mark.parametrize(("loaded", "first"), [("2026-06-04", ["all.csv"]), ("2026-06-01", [])])
def test_the_first_copy_is_told_apart_only_from_a_later_one(loaded, first):
    found = diagnosed(JOINED, JOINED, RESENT.replace("2026-06-04", loaded))
    assert [ref.values["file"] for ref in found.source_refs if ref.is_first_copy] == first


@pytest.mark.parametrize(
    ("day", "confidence"), [("2026-06-01", "proven"), ("2026-06-04", "likely")]
)
def test_a_second_lookup_row_with_a_date_of_its_own_may_be_sound(day, confidence):
    w = shop()
    rows = "select id as customer_id, date '2026-06-01' as agreed_on, 1 as fee from raw.customers"
    w.source("fees", rows)
    w.execute(f"insert into {{fees}} values (3, '{day}', 2)")
    w.model("mart", "select o.id, f.fee from {orders} o join {fees} f using (customer_id)")
    w.test("unique", "mart", "id")
    assert verdict(only(w)) == ("duplicate-lookup-row", "raw.fees", confidence)


def test_a_change_is_undone_though_it_added_a_column_that_others_read():
    w = shop()
    w.model("staged", "select id, cents from {orders}")
    w.model("mart", "select * from {staged}")
    w.singular("in_range", "select * from {mart} where cents > 1000")
    good = w.project
    w.model("staged", "select id, status, sum(cents) over (order by id) as cents from {orders}")
    w.model("mart", "select * from {staged}")
    assert verdict(only(w, good)) == ("code-change", "staged", "proven")
