"""Which rows a hold takes, and what its replay says first."""

import pytest

from dbt_rca.domain.errors import RcaError
from dbt_rca.quarantine import conditions
from dbt_rca.trace.forward import why_missing
from support.holding import HoldingShop

# Ids 1 to 4 came on the 1st, and 5 to 8 on the 2nd.
ORDERS = """select i::int as id, 10 * i::int as amount, 'u' || i || '@x' as email %s
    from range(1, 9) t(i)"""
LOADS = ", (i + 3) // 4 || '.csv' as file, date '2026-06-01' + ((i - 1) // 4)::int as loaded_at"
BY_FILE = {"meta": {"rca": {"source_ref": "file"}}}


def failing_shop(*arrivals, loads=LOADS, **fields):
    shop = HoldingShop()
    shop.w.source("orders", ORDERS % loads, **(BY_FILE if loads else {}), **fields)
    shop.sql(f"insert into {{orders}} values {', '.join(arrivals)}")
    shop.model("fct", "select * from {orders}")
    shop.test("unique", "fct", "id")
    shop.test("not_null", "fct", "amount")
    assert not shop.build(diagnosed=False)
    return shop


def amounts(shop):
    return [row[:2] for row in shop.seen("orders")]


GOOD = [(i, 10 * i) for i in range(1, 9)]


def test_a_resent_file_is_held_by_name_and_its_corrections_are_counted():
    shop = failing_shop(
        "(5, 50, 'u5@x', 'fix.csv', '2026-06-03')", "(6, 61, 'u6@x', 'fix.csv', '2026-06-03')"
    )
    effect, rule = shop.hold_incident()
    assert rule.hold.where == "file = 'fix.csv'"
    assert (effect.rows, effect.sound_rows, effect.corrections) == (2, 0, 1)
    assert effect.ends_failure
    assert amounts(shop) == GOOD


def test_new_rows_beside_the_resent_ones_pass_and_so_does_a_later_load():
    shop = failing_shop(
        "(5, 50, 'u5@x', '3.csv', '2026-06-03')", "(9, 90, 'u9@x', '3.csv', '2026-06-03')"
    )
    assert shop.hold_incident()[0].rows == 1
    shop.sql("insert into {orders} values (5, 55, 'u5@x', '4.csv', '2026-06-04')")
    assert amounts(shop) == sorted([*GOOD, (9, 90), (5, 55)])


def test_a_file_that_keeps_its_name_is_told_from_its_first_load_by_time():
    shop = failing_shop("(5, 51, 'u5@x', '2.csv', '2026-06-03')")
    shop.hold_incident()
    shop.sql("insert into {orders} values (9, 90, 'u9@x', '2.csv', '2026-06-04')")
    assert amounts(shop) == [*GOOD, (9, 90)]


def test_one_of_rows_that_nothing_tells_apart_stays():
    shop = failing_shop("(5, 50, 'u5@x')", "(5, 50, 'u5@x')", loads="")
    effect, _ = shop.hold_incident()
    assert (effect.rows, effect.sound_rows, effect.ends_failure) == (2, 0, True)
    assert amounts(shop) == GOOD


def test_of_differing_rows_that_came_together_none_is_taken_for_the_right_one():
    shop = failing_shop("(5, 51, 'u5@x')", loads="")
    effect, _ = shop.hold_incident()
    assert (effect.rows, effect.sound_rows) == (2, 2)
    assert amounts(shop) == [row for row in GOOD if row[0] != 5]


def test_a_private_key_is_stored_as_a_digest_and_a_corrected_row_waits_for_its_release():
    shop = failing_shop("(91234, null, 'u9@x', '2.csv', '2026-06-02')", pii=["id"])
    effect, rule = shop.hold_incident()
    assert effect.rows == 1 and "91234" not in f"{rule.hold.where} {rule.filter}"
    shop.sql("update {orders} set amount = 1 where id = 91234")
    assert amounts(shop) == GOOD


def test_rows_too_many_to_list_take_the_sound_rows_of_their_file_along(monkeypatch):
    monkeypatch.setattr(conditions, "MOST_LISTED", 1)
    again = [f"({i}, {10 * i}, 'u{i}@x', '3.csv', '2026-06-03')" for i in (5, 6, 9)]
    effect, _ = failing_shop(*again).hold_incident()
    assert (effect.rows, effect.sound_rows) == (3, 1)


@pytest.fixture
def shop():
    return failing_shop("(9, null, null, '3.csv', '2026-06-03')", pii=["email"])


def test_a_condition_that_is_null_holds_nothing_and_a_wrong_one_ends_no_failure(shop):
    effect, rule = shop.hold_where("orders", "EMAIL = 'u1@x' -- the first")
    assert (effect.rows, effect.ends_failure) == (1, False)
    assert rule.hold.where == "email = '***'"
    assert amounts(shop) == [*GOOD[1:], (9, None)]


def test_it_says_which_test_a_held_parent_would_break(shop):
    shop.w.source("refunds", "select 2 as order_id")
    shop.test("relationships", "refunds", "order_id", to="fct", field="id")
    assert shop.hold_where("orders", "id = 9")[0].breaking == ()
    effect, _ = shop.hold_where("orders", "id = 2")
    assert effect.breaking == ("test.shop.relationships_refunds_order_id",)


def test_a_condition_must_be_about_one_row_and_mean_the_same_tomorrow(shop):
    refused = {
        "id in (select 1)": "no subquery",
        "loaded_at = current_date": "fixed date",
        "id = 1; drop table raw.orders": "one expression",
        "amuont = 1": "Did you mean amount",
    }
    for where, message in refused.items():
        with pytest.raises(RcaError, match=message):
            shop.hold_where("orders", where)


def test_why_missing_names_the_hold_and_does_not_say_that_the_row_never_came(shop):
    _, rule = shop.hold_where("orders", "id = 9")
    shop.build(diagnosed=False)

    def ask(where):
        return why_missing(shop.w.tracer(), shop.w.nodes["fct"], shop.w.nodes["orders"], where)

    for where, chosen in (("id = 9", 1), ("id >= 8", 2)):
        answer = ask(where)
        assert (answer.verdict, answer.sql, answer.row_count) == ("dropped", "id = 9", chosen)
        assert rule.hold.id in answer.statement
    assert (ask("id = 8").verdict, ask("id = 10").verdict) == ("present", "never_arrived")
