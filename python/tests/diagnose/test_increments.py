"""An incremental table that a rebuild mends: the model is at fault, and says if that will last."""

import pytest

from support.diagnosing import only, shop, verdict

ORDERS = "select id, status, loaded_at from {orders}"
NEWER = " where loaded_at > (select max(loaded_at) from {this})"
UPDATED = "update {orders} set status = 'late', loaded_at = '2026-06-09' where id = 5"


@pytest.mark.parametrize(
    ("predicate", "cause"), [("id >= 30", "merge-setting"), ("id >= 0", "outdated-table")]
)
def test_a_predicate_is_blamed_only_if_it_hides_the_stored_row(predicate, cause):
    w = shop()
    config = {
        "unique_key": "id",
        "incremental_strategy": "delete+insert",
        "incremental_predicates": [predicate],
    }
    w.model("facts", ORDERS, "incremental", ORDERS + NEWER, config=config)
    w.execute(UPDATED)
    w.append("facts")
    w.test("unique", "facts", "id")
    found = only(w)
    assert verdict(found)[:2] == (cause, "facts")
    if cause == "merge-setting":
        assert (found.category, found.confidence) == ("logic", "proven")
        assert "will not last" in found.next_step


def test_a_run_that_reads_part_of_a_group_is_blamed_and_not_the_late_rows():
    w = shop()
    totals = "select customer_id, sum(cents) as cents, max(loaded_at) as loaded_at from {orders}"
    config = {"unique_key": "customer_id", "incremental_strategy": "delete+insert"}
    w.model(
        "totals",
        f"{totals} group by 1",
        "incremental",
        f"{totals}{NEWER} group by 1",
        config=config,
    )
    w.execute("insert into {orders} values (40, 3, 'paid', 7, '7', 'day4.csv', '2026-06-05')")
    w.execute("update {totals} set cents = 7, loaded_at = '2026-06-05' where customer_id = 3")
    w.singular(
        "totals_agree",
        "select 1 as off"
        " where (select sum(cents) from {totals}) <> (select sum(cents) from {orders})",
    )
    found = only(w)
    assert (verdict(found), found.category) == (("partial-increment", "totals", "proven"), "logic")
    assert found.trigger.node == "source.shop.raw.orders"


def with_a_column_added(on_schema_change):
    w = shop()
    config = {"unique_key": "id", "on_schema_change": on_schema_change}
    w.model("facts", ORDERS, "incremental", ORDERS + NEWER, config=config)
    w.execute("update {facts} set status = null where id < 30")
    w.test("not_null", "facts", "status")
    return only(w)


def test_a_column_that_dbt_added_needs_a_backfill_and_no_revert():
    found = with_a_column_added("append_new_columns")
    assert (verdict(found), found.category) == (("outdated-table", "facts", "proven"), "logic")
    assert "dbt does not fill old rows" in found.because[-1]
    assert "for good; keep the change" in found.next_step


def test_nulls_that_no_setting_explains_may_come_from_an_edit_by_hand():
    found = with_a_column_added("ignore")
    assert verdict(found) == ("outdated-table", "facts", "likely")
    assert "by hand" in found.alternatives[0].story


@pytest.mark.parametrize(
    ("config", "confidence"), [({}, "proven"), ({"unique_key": "id"}, "likely")]
)
def test_a_table_that_appends_may_be_a_log_if_another_merges_its_rows(config, confidence):
    w = shop()
    w.model("log", ORDERS, "incremental", ORDERS + NEWER)
    w.execute(UPDATED)
    w.append("log")
    w.model("facts", "select * from {log}", config=config)
    w.test("unique", "facts", "id")
    assert verdict(only(w)) == ("missing-unique-key", "log", confidence)


@pytest.mark.parametrize(("join", "confidence"), [("left join", "proven"), ("join", "likely")])
def test_rows_that_its_sql_no_longer_gives_may_have_lost_their_partner(join, confidence):
    w = shop()
    rows = f"select o.id, loaded_at from {{orders}} o {join} {{customers}} c on c.id = customer_id"
    w.model("facts", rows, "incremental", rows + NEWER, config={"unique_key": "id"})
    w.execute("delete from {orders} where id = 5")
    w.test("relationships", "facts", "id", to="orders", field="id")
    assert verdict(only(w)) == ("outdated-table", "facts", confidence)


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [("2026-09-01", "future-watermark"), ("2026-06-06", "late-rows-behind-watermark")],
)
def test_a_watermark_that_leapt_was_in_the_future_though_it_is_not_now(stamp, cause):
    w = shop(f"update {{orders}} set loaded_at = '{stamp}' where id = 39")
    w.model("facts", ORDERS, "incremental", ORDERS + NEWER, config={"unique_key": "id"})
    w.execute("insert into {orders} values (40, 3, 'paid', 7, '7', 'day4.csv', '2026-06-05')")
    w.test("relationships", "orders", "id", to="facts", field="id")
    assert only(w).cause == cause
