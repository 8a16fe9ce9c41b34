import pytest

from support.diagnosing import BY_FILE, errored, incidents, only, refs, shop, verdict

RESENT = """insert into {orders} select id, customer_id, status, cents + (id = 31)::int, typed,
    'fix.csv', timestamp '2026-06-05' from {orders} where id in (30, 31, 32)"""
STAGED = "with s as (select * from {orders}) select id as order_id, * exclude (id) from s"
ENRICHED = "select o.*, c.email from {staged} o left join {customers} c on c.id = o.customer_id"


def built(sql, *changes, key="order_id"):
    w = shop(*changes)
    w.model("staged", STAGED, "ephemeral")
    w.model("mart", sql)
    w.test("unique", "mart", key)
    return w


def test_a_batch_that_came_again_is_named_with_how_its_copies_differ():
    found = only(built(ENRICHED, RESENT))
    assert verdict(found) == ("redelivered-batch", "raw.orders", "proven")
    assert found.statement == "mart has 3 duplicated order_id"
    assert refs(found) == {("fix.csv",): 3, ("day3.csv",): 3}
    assert "2 are exact copies, 1 differs in cents" in found.because[-1]
    assert "join fan-out" in [item.hypothesis for item in found.ruled_out]
    assert found.timeline.began.day == 5


def test_a_copy_that_is_removed_on_the_way_is_not_blamed():
    voided = "insert into {orders} values (1, 1, 'void', 1, '1', 'void.csv', '2026-06-06')"
    found = only(built("select * from {staged} where status <> 'void'", RESENT, voided))
    assert refs(found) == {("fix.csv",): 3, ("day3.csv",): 3}


def test_distinct_lets_only_the_conflicting_copy_through():
    found = only(built("select distinct order_id, cents from {staged}", RESENT))
    assert verdict(found) == ("redelivered-batch", "raw.orders", "proven")
    assert refs(found) == {("fix.csv",): 1, ("day3.csv",): 1}


def test_a_second_lookup_row_is_found_in_its_source():
    found = only(built(ENRICHED, "insert into {customers} values (3, 'new@x')"))
    assert verdict(found) == ("duplicate-lookup-row", "raw.customers", "proven")
    assert refs(found) == {(3,): 2}


@pytest.mark.parametrize(
    "sql",
    [
        "select o.order_id, p.paid from {staged} o\nleft join {payments} p using (order_id)",
        "select o.order_id from {payments} p\njoin {staged} o on p.order_id = o.order_id",
    ],
)
def test_a_join_at_the_wrong_grain_is_blamed_though_most_keys_match_once(sql):
    found = only(built(sql))
    assert verdict(found) == ("join-fan-out", "mart", "proven")
    assert (found.origin.file, found.origin.line) == ("models/mart.sql", 2)
    assert found.source_refs == ()


def test_a_grouping_that_is_too_wide_is_blamed():
    found = only(built("select customer_id, file from {staged} group by 1, 2", key="customer_id"))
    assert verdict(found) == ("wrong-grain", "mart", "proven")


def test_branches_that_are_clean_alone_can_overlap():
    sql = """select order_id from {staged} where order_id <= 20
        union all select order_id from {staged} where order_id >= 20"""
    found = only(built(sql))
    assert verdict(found) == ("union-overlap", "mart", "proven")
    assert found.origin.sql.startswith("SELECT ... FROM staged")


def test_a_duplicate_inside_one_branch_is_not_an_overlap():
    sql = """select order_id from {staged} where order_id < 20
        union all select order_id from {staged} where order_id >= 20"""
    assert verdict(only(built(sql, RESENT))) == ("redelivered-batch", "raw.orders", "proven")


def test_a_derived_key_is_followed_to_its_ingredients():
    w = built("select md5(order_id || '-' || customer_id) as k from {staged}", RESENT, key="k")
    assert verdict(only(w)) == ("redelivered-batch", "raw.orders", "proven")


def test_a_derived_key_that_collides_is_blamed():
    w = built("select order_id % 39 as k from {staged}", key="k")
    assert verdict(only(w)) == ("wrong-expression", "mart", "proven")


def test_two_faults_behind_one_test_stay_apart():
    w = built(ENRICHED, RESENT, "insert into {customers} values (9, 'new@x')")
    assert sorted(map(verdict, incidents(w))) == [
        ("duplicate-lookup-row", "raw.customers", "proven"),
        ("redelivered-batch", "raw.orders", "proven"),
    ]


def test_failures_with_one_cause_are_one_incident_and_are_traced_once():
    w = built(ENRICHED, RESENT)
    only(w)
    alone = len(w.statements)
    for n in range(10):
        w.model(f"copy_{n}", "select * from {mart}", "view")
        w.test("unique", f"copy_{n}", "order_id")
    w.singular("counts", "select 1 from {mart} having count(*) <> 40")
    w.statements.clear()
    assert len(only(w).symptoms) == 12
    # The walk starts one view later. Each other failure takes a replay and its control.
    assert len(w.statements) <= alone + 1 + 2 * 11


@pytest.mark.parametrize(
    ("increment", "cause"),
    [(">=", "watermark-overlap"), ("> -interval 1 day +", "missing-unique-key")],
)
def test_an_incremental_model_that_reads_rows_again(increment, cause):
    w, full = shop(), "select * from {orders}"
    sql = f"{full} where loaded_at {increment} (select max(loaded_at) from {{this}})"
    w.model("events", full, "incremental", sql)
    w.append("events")
    w.test("unique", "events", "id")
    assert verdict(only(w)) == (cause, "events", "proven")


def test_a_null_part_of_a_unique_key_is_named():
    w = shop("update {orders} set status = null where id = 39")
    w.model(
        "events", "select * from {orders}", "incremental", config={"unique_key": ["id", "status"]}
    )
    w.execute("insert into {events} select * from {events} where status is null")
    w.test("unique", "events", "id")
    incident = only(w)
    assert verdict(incident) == ("null-unique-key", "events", "proven")
    assert incident.origin.column == "status"


def test_a_merge_that_fails_on_copies_which_the_first_load_let_in():
    w = shop(RESENT)
    events = w.model("events", "select * from {orders}", "incremental", config={"unique_key": "id"})
    incident = errored(w, events.name, "MERGE command cannot affect row a second time")
    assert verdict(incident) == ("redelivered-batch", "raw.orders", "proven")
    assert refs(incident) == {("fix.csv",): 3, ("day3.csv",): 3}


def test_a_table_built_before_its_source_was_mended_is_only_outdated():
    w = built(ENRICHED, RESENT)
    w.execute("delete from {orders} where file = 'fix.csv'")
    assert verdict(only(w)) == ("outdated-table", "mart", "proven")


def test_keys_that_differ_only_in_case_are_a_fault_of_the_source_and_no_collision():
    w = built(
        "select md5(lower(email)) as k from {customers}",
        "insert into {customers} values (11, 'C3@x')",
        key="k",
    )
    assert verdict(only(w)) == ("duplicate-in-source", "raw.customers", "proven")


@pytest.mark.parametrize(("every", "resent"), [(100, 30), (2, 1500)])
def test_the_walk_is_narrowed_to_the_failing_keys(every, resent):
    w = shop()
    w.source(
        "events",
        "select i as id, 'a.csv' as file, now() as loaded_at from range(3000) t(i)",
        **BY_FILE,
    )
    w.execute(
        f"insert into {{events}} select id, 'b.csv', now() from {{events}} where id % {every} = 0"
    )
    w.model("mart", "select e.id, c.email from {events} e left join {customers} c using (id)")
    w.test("unique", "mart", "id")
    found = only(w)
    assert verdict(found) == ("redelivered-batch", "raw.events", "proven")
    assert refs(found) == {("a.csv",): resent, ("b.csv",): resent}
    narrowed = (" IN (0, ", " BETWEEN 0 AND 2998", '"id" IN (')
    whole = [sql for sql in w.statements if not any(part in sql for part in narrowed)]
    assert len(whole) == 2  # One finds the keys, and one is the control of the proof.


def test_keys_that_only_a_stale_table_repeats_are_not_blamed_on_their_file():
    w = built("select order_id from {staged}", RESENT)
    w.execute("insert into {mart} values (5)")
    found = only(w)
    assert refs(found) == {("fix.csv",): 3, ("day3.csv",): 3}
    assert "holds id 30, 31 and 32 twice" in found.because[0]


def test_a_tie_in_load_time_does_not_say_which_file_came_again():
    same_time = RESENT.replace("timestamp '2026-06-05'", "loaded_at")
    found = only(built(ENRICHED, same_time))
    assert "in day3.csv and fix.csv" in found.because[-1]


@pytest.mark.parametrize(("is_meant", "confidence"), [(False, "likely"), (True, "proven")])
def test_of_two_joins_that_repeat_most_keys_the_later_is_proven_only_by_a_declared_grain(
    is_meant, confidence
):
    w = shop("insert into {payments} select id + 100, order_id, paid from {payments}")
    w.model(
        "paid",
        "select o.id as order_id, p.id as entry from {orders} o"
        " join {payments} p on p.order_id = o.id",
    )
    w.model("mart", "select o.id, p.entry from {orders} o join {paid} p on p.order_id = o.id")
    w.test("unique", "mart", "id")
    if is_meant:
        w.test("unique", "paid", "entry")
    found = only(w)
    assert verdict(found) == ("join-fan-out", "mart", confidence)
    assert any("paid joins raw.payments" in other.story for other in found.alternatives) != is_meant


def test_a_total_that_two_faults_move_joins_both():
    w = built(ENRICHED, RESENT, "insert into {customers} values (9, 'new@x')")
    w.singular("counts", "select 1 from {mart} having count(*) <> 40")
    assert [len(found.symptoms) for found in incidents(w)] == [2, 2]
