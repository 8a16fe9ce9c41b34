"""What moved a number: each kind of fault, and the real change that looks most like it."""

import os

import pytest

from dbt_rca.domain.reading import Budget
from support.metrics import APP, DAY, MODELS, TODAY, ask, causes, segments, shop

EXAMPLES = int(os.environ.get("RCA_TEST_EXAMPLES", 0))
APP_FILE = "orders_app_20260601.csv"
AGAIN = "'again.csv' as file, loaded_at + interval 1 hour as loaded_at"
NOON = "hour(ordered_at) >= 12"


def update(values, rows=APP):
    return f"update {{orders}} set {values} where {rows}"


def delete(rows):
    return f"delete from {{orders}} where {rows}"


def copy(values, rows=APP):
    return f"insert into {{orders}} select * replace ({values}) from {{orders}} where {rows}"


def more(rows, values="region as region"):
    """Other orders, at other times."""
    other = "id + 100000 as id, ordered_at + interval 7 second as ordered_at, cents + 1 as cents"
    return copy(f"{other}, {values}", rows)


@pytest.mark.parametrize(
    ("change", "cause", "confidence", "words"),
    [
        (update("status = upper(status)"), "bad-value-in-source", "proven", "'PAID' for 'paid'"),
        (delete(APP), "missing-data", "proven", "like orders_app_20260525.csv"),
        (copy(f"id + 100000 as id, {AGAIN}"), "redelivered-batch", "proven", "new values of id"),
        (update("cents = cents // 100"), "unit-change", "proven", APP_FILE),
        (update("cents = -cents"), "sign-flip", "proven", APP_FILE),
        (update("cents = null"), "null-in-source", "proven", APP_FILE),
        (
            update("status = 'settled'", f"{APP} and status = 'paid'"),
            "bad-value-in-source",
            "likely",
            "'settled' for 'paid'",
        ),
        (update("ordered_at = ordered_at + interval 12 hour"), "time-shift", "proven", APP_FILE),
        (delete(f"{APP} and {NOON}"), "missing-data", "likely", "no row in 10 hours"),
        (delete(f"{APP} and id % 5 > 0"), "missing-data", "likely", f"{APP_FILE} has 16 rows"),
        (copy(AGAIN), "redelivered-batch", "proven", "again.csv"),
    ][: max(EXAMPLES, 3)],
)
def test_a_fault_in_one_file_is_found_with_its_segment(change, cause, confidence, words):
    why = ask(shop(change))
    assert (why.verdict, causes(why)) == ("fault", [(cause, "raw.orders", confidence)])
    assert words in " ".join(why.incidents[0].because)
    assert segments(why) == [{"channel": "app"}]
    assert why.without == pytest.approx(why.expected, rel=0.06)


@pytest.mark.parametrize(
    ("change", "segment"),
    [
        (more(APP), [{"channel": "app"}]),
        (delete(f"{TODAY} and region = 'north' and id % 5 > 0"), [{"region": "north"}]),
        (delete(f"{TODAY} and id % 5 < 2"), []),
        (more(f"{TODAY} and id % 4 = 0", "'abroad' as region"), [{"region": "abroad"}]),
        (update("cents = cents * 1.8"), [{"channel": "app"}]),
        (update("status = 'cancelled'", f"{TODAY} and sku = 'P1'"), [{"sku": "P1"}]),
    ][: max(EXAMPLES, 3)],
)
def test_a_real_change_is_no_fault(change, segment):
    why = ask(shop(change))
    assert (why.verdict, causes(why), segments(why)) == ("real_change", [], segment)
    assert {"missing rows", "resent rows", "joins"} <= {one.hypothesis for one in why.ruled_out}


def test_a_fault_that_does_not_reach_the_metric_is_not_blamed():
    w = shop(more(APP), update("cents = cents * 100", f"{TODAY} and channel = 'web'"))
    assert ask(w, "sum(orders)").verdict == "real_change"


def test_an_ordinary_day_is_usual():
    why = ask(shop())
    assert (why.verdict, why.segments, why.incidents) == ("usual", (), ())
    assert "the last 5 Mondays had about" in why.statement


def test_an_empty_day_is_missing_data():
    why = ask(shop(delete(TODAY)))
    assert (why.value, causes(why)) == (0, [("missing-data", "raw.orders", "proven")])


def test_two_faults_are_two_incidents():
    web = f"{TODAY} and channel = 'web' and region < 'o'"
    why = ask(shop(update("status = 'PAID'"), update("cents = null", web)))
    assert {cause for cause, _, _ in causes(why)} == {"null-in-source", "bad-value-in-source"}


def test_a_fault_that_leaves_much_unexplained_is_only_likely():
    why = ask(shop(update("cents = null"), update("cents = cents * 0.5", TODAY)))
    assert causes(why) == [("null-in-source", "raw.orders", "likely")]


def test_a_join_that_falls_to_its_default_blames_the_lookup():
    why = ask(shop(update("sku = 'P7'", f"{TODAY} and id % 2 = 0")), "sum(profit)")
    assert [found[:2] for found in causes(why)] == [("missing-parent", "raw.products")]


def test_keys_in_another_case_blame_their_batch():
    why = ask(shop(update("sku = lower(sku)")), "sum(profit)")
    assert causes(why) == [("bad-value-in-source", "raw.orders", "proven")]


def last_day_rebuilt(w):
    w.execute(f"delete from {{sales}} where day = '{DAY}'")
    w.execute(f"insert into {{sales}} select * from ({MODELS['sales']}) where day = '{DAY}'")
    w.model("daily", MODELS["daily"])
    return w


def test_a_lookup_row_that_came_twice_is_found_where_history_was_built_without_it():
    w = shop()
    w.execute("insert into {products} select * from {products} where sku in ('P1', 'P2')")
    assert causes(ask(last_day_rebuilt(w))) == [("duplicate-lookup-row", "raw.products", "proven")]


def test_history_that_today_does_not_give_is_not_called_a_real_change():
    w = shop()
    w.execute("update {products} set margin = 0.5")
    why = ask(last_day_rebuilt(w), "sum(profit)")
    assert why.verdict == "unknown"
    assert "built from other data or code" in why.notes[-1]


def test_the_stale_table_is_the_one_furthest_down_that_matters():
    w = shop("create table later as from {orders}", delete(APP))
    w.execute(f"insert into {{orders}} from later where {APP}")
    w.model("daily", MODELS["daily"])
    assert causes(ask(w)) == [("outdated-table", "sales", "proven")]


def test_since_finds_an_old_file_that_came_again():
    late = "id + 100000 as id, 'again.csv' as file, timestamp '2026-06-03' as loaded_at"
    why = ask(shop(copy(late)), since="2026-06-02")
    assert causes(why) == [("redelivered-batch", "raw.orders", "proven")]
    assert why.without == pytest.approx(why.expected)


def test_since_calls_new_loads_real():
    why = ask(shop(), where=None, since="2026-05-25")
    assert (why.verdict, why.value > why.expected) == ("real_change", True)


def test_a_spent_budget_is_not_a_real_change():
    w = shop(more(APP))
    w.budget = Budget(statements=2)
    why = ask(w)
    assert why.verdict == "unknown"
    assert any("budget ran out" in note for note in why.notes)


def test_one_rate_of_a_day_in_another_unit_is_found():
    w = shop()
    w.source(
        "rates",
        "select distinct ordered_at::date as day, region, 1.0 + length(region) as rate"
        " from raw.orders",
    )
    w.execute(f"update {{rates}} set rate = rate * 100 where day = '{DAY}' and region = 'east'")
    joined = "select day, amount * rate as revenue from {sales} join {rates} using (day, region)"
    w.model("daily", joined)
    assert causes(ask(w)) == [("unit-change", "raw.rates", "likely")]


def test_files_that_all_stop_at_noon_are_one_fault():
    why = ask(shop(delete(f"{TODAY} and {NOON}")))
    assert causes(why) == [("missing-data", "raw.orders", "likely")]
    assert why.incidents[0].because[0].startswith("raw.orders has no row in 10 hours")


def test_against_a_later_day_the_fault_is_in_the_baseline():
    w = shop(update("cents = cents // 100"))
    why = ask(w, where="day = '2026-05-25'", against=f"day = '{DAY}'")
    assert APP_FILE in why.incidents[0].because[-1]
    assert why.without is None


def test_a_month_that_has_only_begun_is_no_real_change():
    why = ask(
        shop(delete("ordered_at < '2026-05-01'")), where="date_trunc('month', day) = '2026-06-01'"
    )
    assert why.verdict == "unknown"
    assert "has 1 day of the period" in why.notes[0]
