import pytest
from msgspec import json
from msgspec.structs import replace

from dbt_rca.domain.reading import Budget
from support.diagnosing import errored, incidents, only, refs, shop, verdict


def nulls_in(expression, *changes):
    w = shop(*changes)
    w.model("staged", f"select id, customer_id, {expression} as x from {{orders}}", "view")
    w.model("mart", "select id, x as amount from {staged}")
    w.test("not_null", "mart", "amount")
    return w


def setting(assignment, where="id = 35"):
    return f"update {{orders}} set {assignment} where {where}"


@pytest.mark.parametrize(
    ("expression", "change", "expected"),
    [
        ("cents / 100.0", "cents = null", ("null-in-source", "raw.orders")),
        ("try_cast(typed as int) * 2", "typed = 'N/A'", ("unparsable-value", "raw.orders")),
        ("nullif(trim(status), '')", "status = ' '", ("bad-value-in-source", "raw.orders")),
        ("case status when 'paid' then 1 end", "status = 'new'", ("unhandled-case", "staged")),
        ("case status when 'paid' then 1 end", "status = null", ("null-in-source", "raw.orders")),
    ],
)
def test_a_null_is_traced_to_what_made_it(expression, change, expected):
    found = only(nulls_in(expression, setting(change)))
    # One row with a new label may be a slip.
    assert verdict(found) == (*expected, "likely" if "'new'" in change else "proven")
    assert refs(found) == {("day3.csv",): 1}


def test_a_cast_that_fits_no_row_is_at_fault_itself():
    found = only(nulls_in("try_cast(status as int)"))
    assert verdict(found) == ("wrong-expression", "staged", "proven")
    assert found.source_refs == ()


def joined(*changes, customers="select * from {customers}"):
    w = shop(*changes)
    w.model("people", customers, "view")
    w.model(
        "mart", "select o.id, c.email from {orders} o left join {people} c on c.id = o.customer_id"
    )
    w.test("not_null", "mart", "email")
    return w


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("update {customers} set email = null where id = 4", ("null-in-source", "raw.customers")),
        ("delete from {customers} where id = 4", ("missing-parent", "raw.customers")),
        (setting("customer_id = null"), ("null-in-source", "raw.orders")),
    ],
)
def test_an_outer_join_says_which_side_is_at_fault(change, expected):
    assert verdict(only(joined(change))) == (*expected, "proven")


def test_a_placeholder_key_points_at_the_child_but_is_not_proven():
    found = only(joined(setting("customer_id = -1")))
    assert verdict(found) == ("bad-value-in-source", "raw.orders", "likely")


def test_a_parent_that_a_filter_dropped_names_the_predicate():
    found = only(joined(customers="select * from {customers} where id > 0 and id % 2 = 0"))
    assert verdict(found) == ("rows-dropped", "people", "proven")
    assert found.origin.sql == "id % 2 = 0"


@pytest.mark.parametrize(
    "sql",
    [
        (
            "select * from {orders} o where not exists (select 1 from {customers} c"
            " where c.id = o.customer_id)"
        ),
        "select * from {orders} where customer_id not in (select id from {customers})",
    ],
)
def test_a_hand_written_lookup_is_read_as_a_relationship(sql):
    w = shop("delete from {customers} where id = 4")
    w.singular("orphans", sql)
    assert verdict(only(w)) == ("missing-parent", "raw.customers", "proven")


def test_only_the_winner_of_a_deduplication_is_blamed():
    w = shop(
        "insert into {orders} values (1, 1, 'odd', 1, '1', 'new.csv', '2026-06-09')",
        "insert into {orders} values (2, 1, 'odd', 1, '1', 'old.csv', '2026-05-01')",
    )
    latest = "qualify row_number() over (partition by id order by loaded_at desc) = 1"
    w.model("mart", f"select id, lower(status) as state from {{orders}} {latest}")
    w.test("accepted_values", "mart", "state", values="'paid'")
    found = only(w)
    assert verdict(found) == ("bad-value-in-source", "raw.orders", "proven")
    assert (found.origin.column, refs(found)) == ("status", {("new.csv",): 1})


def test_an_expression_that_spoils_ordinary_values_is_blamed():
    w = shop()
    w.model("mart", "select upper(status) as state from {orders}")
    w.test("accepted_values", "mart", "state", values="'paid'")
    assert verdict(only(w))[:2] == ("wrong-expression", "mart")


def test_the_row_that_stands_out_in_a_total_is_found():
    w = shop(setting("cents = -9000"))
    w.model("totals", "select customer_id, sum(cents) as total from {orders} group by 1")
    w.singular("positive", "select * from {totals} where total < 0")
    found = only(w)
    assert verdict(found) == ("bad-value-in-source", "raw.orders", "proven")
    assert [row["id"] for row in found.samples] == [35]


def test_totals_that_differ_are_explained_by_the_filter_whose_removal_mends_them():
    w = shop()
    w.model("mart", "select * from {orders} where cents > 0 and loaded_at < date '2026-06-04'")
    w.singular(
        "same",
        "select 1 where (select sum(cents) from {mart}) <> (select sum(cents) from {orders})",
    )
    found = only(w)
    assert verdict(found) == ("date-boundary", "mart", "proven")
    assert "loaded_at <" in found.origin.sql


def test_an_edit_is_blamed_only_when_the_earlier_sql_passes():
    w = shop()
    w.model("staged", "select id, cents from {orders}", "view", checksum="1")
    w.model("mart", "select id, cents from {staged}", checksum="1")
    w.singular("small", "select * from {mart} where cents > 1000")
    before = w.project
    w.model("staged", "select id, cents * 8 as cents from {orders}", "view", checksum="2")
    w.model("mart", "select id, cents, 1 as one from {staged}", checksum="2")
    assert verdict(only(w, before))[1:] == ("staged", "proven")


def test_an_unrelated_edit_is_ruled_out():
    w = nulls_in("cents", setting("cents = null"))
    before = w.project
    w.model("mart", "select id, x as amount, 1 as one from {staged}", checksum="2")
    found = only(w, before)
    assert verdict(found) == ("null-in-source", "raw.orders", "proven")
    assert any("mart" in item.hypothesis for item in found.ruled_out)


def test_pii_is_masked_upstream_and_downstream_of_where_it_is_marked():
    w = shop("insert into {customers} values (11, 'c3@x')")
    w.model("people", "select id, email as contact from {customers}", "view", pii=["contact"])
    w.model("mart", "select id, upper(contact) as shout from {people}")
    w.test("unique", "mart", "shout")
    found = only(w)
    assert verdict(found) == ("duplicate-in-source", "raw.customers", "proven")
    assert "c3@x" not in json.encode(found).decode().lower()


def test_a_spent_budget_degrades_one_incident_and_not_the_next():
    w = joined("delete from {customers} where id = 4", setting("status = null"))
    w.test("not_null", "orders", "status")
    w.budget = Budget(statements=8)
    found = {incident.statement: incident for incident in incidents(w)}
    assert found["raw.orders has 1 null status"].confidence == "proven"
    assert found["mart has 4 null email"].confidence != "proven"


@pytest.mark.parametrize(
    "fields", [{"language": "python"}, {"compiled_code": "select from from ("}]
)
def test_a_model_that_cannot_be_followed_is_where_the_trail_ends(fields):
    w = shop(setting("cents = null"))
    w.model("scored", "select * from {orders}", **fields)
    w.test("not_null", "scored", "cents")
    found = only(w)
    assert verdict(found) == ("unknown", "scored", "unknown")
    assert "was not followed" in found.because[-1]


def test_data_that_changed_since_the_run_is_said_to_have():
    w = shop(setting("cents = null"))
    w.test("not_null", "orders", "cents")
    run = w.run_tests()
    w.execute(setting("cents = 1"))
    w.run_tests = lambda: run
    assert "changed since the run" in only(w).because[0]


@pytest.mark.parametrize(
    "rate",
    [
        "sum(case when cents is null then 1 else 0 end) * 1.0 / count(*) > 0.01",
        "sum(case when cents is null then 0 else 1 end) * 1.0 / count(*) < 0.99",
        "count(*) filter (where cents is null) > 0",
        "count(cents) < count(*)",
    ],
)
def test_behind_a_rate_are_the_rows_that_it_counts(rate):
    w = shop(setting("cents = null"))
    w.model("mart", "select * from {orders}")
    w.singular("mostly_filled", f"select 1 from {{mart}} having {rate}")
    found = only(w)
    assert (verdict(found), refs(found)) == (
        ("null-in-source", "raw.orders", "proven"),
        {("day3.csv",): 1},
    )


def test_a_counted_anti_join_is_read_as_a_relationship():
    w = shop("delete from {customers} where id = 4")
    w.singular(
        "complete",
        """with lost as (select o.id from {orders} o left join {customers} c
            on c.id = o.customer_id where c.id is null)
        select 1 from lost having count(distinct id) > 0""",
    )
    assert verdict(only(w)) == ("missing-parent", "raw.customers", "proven")


def test_rows_that_a_test_only_counts_are_not_proven_bad():
    w = shop()
    w.singular("few", "select 1 from {orders} where status = 'paid' having count(*) > 30")
    assert only(w).confidence != "proven"


def null_and_odd_status(null_in, odd_in):
    w = shop(setting("cents = null", null_in), setting("status = 'odd'", odd_in))
    w.model("mart", "select id, cents, status from {orders}")
    w.test("not_null", "mart", "cents")
    w.test("accepted_values", "mart", "status", values="'paid'")
    return w


@pytest.mark.parametrize("null_in", ["file = 'day3.csv'", "true"])
def test_a_second_fault_among_the_rows_of_the_first_stays_apart(null_in):
    found = {
        each.origin.column: each for each in incidents(null_and_odd_status(null_in, "id = 35"))
    }
    assert verdict(found["cents"])[:2] == ("null-in-source", "raw.orders")
    assert verdict(found["status"]) == ("bad-value-in-source", "raw.orders", "proven")
    assert refs(found["status"]) == {("day3.csv",): 1}


def test_a_row_that_is_garbled_in_two_columns_is_one_fault():
    assert len(only(null_and_odd_status("id = 35", "id = 35")).symptoms) == 2


def test_rows_that_an_incremental_model_skipped_are_not_put_down_to_another_fault():
    w = shop(setting("cents = null"))
    since = " where loaded_at > (select max(loaded_at) from {this})"
    w.model("log", "select * from {orders}", "incremental", "select * from {orders}" + since)
    w.execute("delete from {log} where id = 12")
    w.test("not_null", "log", "cents")
    w.singular("complete", "select id from {orders} where id not in (select id from {log})")
    origins = {each.symptoms: each.origin.node for each in incidents(w)}
    assert origins == {
        ("test.shop.not_null_log_cents",): "source.shop.raw.orders",
        ("test.shop.complete",): "model.shop.log",
    }


def test_a_column_that_is_bad_in_two_ways_tells_both():
    w = shop(
        "update {orders} set status = null where id = 1",
        "update {orders} set status = 'paid ' where id in (2, 3)",
    )
    w.source("statuses", "select 'paid' as code, 'Paid' as label")
    w.model("mart", "select s.label from {orders} o left join {statuses} s on s.code = o.status")
    w.test("not_null", "mart", "label")
    found = only(w)
    assert verdict(found) == ("null-in-source", "raw.orders", "proven")
    assert any("2 rows" in factor and "'paid '" in factor for factor in found.contributing)


def test_values_that_only_clash_with_each_other_are_followed_to_their_rows():
    w = shop(setting("typed = '110'"))
    w.model("mart", "select id, typed::int - cents + 1 as margin from {orders}")
    w.singular("positive", "select * from {mart} where margin <= 0")
    found = only(w)
    assert verdict(found) == ("bad-value-in-source", "raw.orders", "likely")
    assert refs(found) == {("day3.csv",): 1}


@pytest.mark.parametrize(("ran_before", "confidence"), [(False, "likely"), (True, "proven")])
def test_a_source_is_bad_in_every_row_only_if_the_same_code_once_passed(ran_before, confidence):
    w = shop()
    w.model("mart", "select id, cents as dollars from {orders}")
    w.singular("small", "select * from {mart} where dollars > 50")
    found = only(w, w.project if ran_before else None)
    assert verdict(found) == ("bad-value-in-source", "raw.orders", confidence)


def test_two_causes_of_one_failure_each_say_their_share():
    w = joined("delete from {customers} where id = 4", setting("customer_id = null"))
    assert {found.statement for found in incidents(w)} == {
        "mart has 5 null email, 4 of them from raw.customers",
        "mart has 5 null email, 1 of them from raw.orders",
    }


def test_a_try_cast_that_the_csv_reader_took_over_is_traced_to_its_file(tmp_path):
    (tmp_path / "a.csv").write_text("id,cost\n1,1.5\n2,2.5\n")
    (tmp_path / "b.csv").write_text('id,cost\n3,1.5\n4,"12,50"\n')
    files = f"read_csv('{tmp_path}/*.csv', filename=true, all_varchar=true)"
    w = shop()
    source = w.source("repairs", "select 1", meta={"rca": {"source_ref": "filename"}})
    w.nodes["repairs"] = replace(source, relation=files)
    w.model("mart", "select id, try_cast(cost as decimal(8, 2)) as cost from {repairs}", "view")
    message = (
        'Conversion Error: CSV Error on Line: 3\nOriginal Line: 4,"12,50"\n'
        'Error when converting column "cost". Could not convert string "12,50" to \'DECIMAL\''
    )
    found = errored(w, "mart", message)
    assert verdict(found)[:2] == ("unparsable-value", "raw.repairs")
    assert refs(found) == {(str(tmp_path / "b.csv"),): 1}


@pytest.mark.parametrize(
    ("factor", "first", "cause"),
    [(1000, 34, "bad-value-in-source"), (3, 34, "bad-value-in-source"), (3, 4, "unknown")],
)
def test_where_every_total_is_too_high_the_rows_that_dwarf_the_rest_are_found(factor, first, cause):
    w = shop(setting(f"cents = cents * {factor}", f"id in ({first}, {first + 1})"))
    w.source("rates", "select 'paid' as status, 2 as rate")
    charges = "select id, cents / 100.0 * rate as charge from {orders} join {rates} using (status)"
    w.model("charges", charges, "incremental")
    w.model("totals", "select id % 2 as zone, sum(charge) as charge from {charges} group by 1")
    w.singular("sane", "select * from {totals} where charge > 50")
    found = only(w)
    assert (found.cause, found.confidence == "proven") == (cause, False)
    assert refs(found) == ({("day3.csv",): 2} if first == 34 else {})
