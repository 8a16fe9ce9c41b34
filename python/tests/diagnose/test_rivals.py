"""Where two stories end a failure equally well, neither is proven without more evidence."""

import pytest

from support.diagnosing import BY_FILE, only, refs, shop, verdict

AGAIN = """insert into {orders} select * replace
    ('again.csv' as file, timestamp '2026-06-09' as loaded_at, %s) from {orders} where id < 8"""
LATER = AGAIN % "updated_at + interval 1 day as updated_at"


def staged(sql, change):
    w = shop()
    w.source("orders", "select *, loaded_at as updated_at from raw.orders", **BY_FILE)
    w.execute(change)
    w.model("staged", sql)
    w.test("unique", "staged", "id")
    return w


@pytest.mark.parametrize(
    ("change", "ran_before", "confidence"),
    [(LATER, False, "likely"), (LATER, True, "proven"), (AGAIN % "1 as cents", False, "proven")],
    ids=["versions", "new-versions", "corrections"],
)
def test_a_source_may_always_have_kept_versions(change, ran_before, confidence):
    w = staged("select id from {orders}", change)
    found = only(w, w.project if ran_before else None)
    assert verdict(found) == ("redelivered-batch", "raw.orders", confidence)


@pytest.mark.parametrize(
    ("partition", "expected"),
    [("id", ("wrong-grain", "staged")), ("customer_id", ("redelivered-batch", "raw.orders"))],
)
def test_a_ranking_of_the_key_that_nothing_uses_is_blamed(partition, expected):
    ranking = f"row_number() over (partition by {partition} order by updated_at desc)"
    w = staged(f"select id, {ranking} as n from {{orders}}", LATER)
    assert verdict(only(w)) == (*expected, "likely")


BY_KIND = "select order_id, {} sum(paid) as paid from {{payments}} group by order_id, kind"
LATEST = """select * from {payments}
    qualify row_number() over (partition by order_id, kind order by id desc) = 1"""


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (BY_KIND.format(""), ("wrong-grain", "paid", "proven")),
        (BY_KIND.format("kind,"), ("join-fan-out", "mart", "likely")),
        (LATEST.replace("*", "order_id, kind, paid"), ("join-fan-out", "mart", "likely")),
        ("select order_id, kind, paid from {payments}", ("join-fan-out", "mart", "proven")),
    ],
    ids=["hidden-group", "shown-group", "deduplication", "not-reduced"],
)
def test_a_join_to_rows_that_were_reduced_too_little(sql, expected):
    w = shop()
    w.source(
        "payments",
        "select i as id, i // 2 as order_id, i % 2 as kind, 5 as paid from range(80) t(i)",
    )
    w.model("paid", sql)
    w.model("mart", "select o.id, p.paid from {orders} o left join {paid} p on p.order_id = o.id")
    w.test("unique", "mart", "id")
    assert verdict(only(w)) == expected


@pytest.mark.parametrize(
    ("key", "change", "expected"),
    [
        ("cents", "update {orders} set cents = 101, status = 'x' where id = 2", "mart"),
        ("id", "update {orders} set id = 1, status = 'x' where id = 2", "raw.orders"),
    ],
)
def test_rows_that_a_grouping_sums_need_not_be_unique(key, change, expected):
    w = shop(change)
    w.model("mart", f"select {key} as k, status, count(*) as n from {{orders}} group by 1, 2")
    w.test("unique", "mart", "k")
    assert verdict(only(w))[1:] == (expected, "likely" if expected == "mart" else "proven")


@pytest.mark.parametrize(
    ("band", "expected"),
    [
        ("'a'", ("duplicate-lookup-row", "raw.rates", "likely")),
        ("'b'", ("join-fan-out", "mart", "proven")),
    ],
)
def test_a_lookup_that_came_again_with_other_amounts_has_no_finer_grain(band, expected):
    w = shop()
    w.source("rates", "select id as customer_id, 'a' as band, 1.5 as rate from raw.customers")
    w.execute(f"insert into {{rates}} select customer_id, {band}, 2.5 from {{rates}}")
    w.model("mart", "select o.id, r.rate from {orders} o join {rates} r using (customer_id)")
    w.test("unique", "mart", "id")
    assert verdict(only(w)) == expected


@pytest.mark.parametrize(
    ("west", "tag", "expected"),
    [
        ("id", "west", ("wrong-expression", "mart", "likely")),
        ("if(id > 15, id, id + 100)", "east", ("union-overlap", "regions", "proven")),
        ("if(id = 35, id, id + 100)", "east", ("union-overlap", "regions", "likely")),
    ],
    ids=["key-lacks-the-region", "several-loads-shared", "one-load-shared"],
)
def test_a_union_of_separate_sources(west, tag, expected):
    w = shop()
    w.source("west", f"select {west} as id, file, loaded_at from raw.orders", **BY_FILE)
    w.model(
        "regions",
        f"select 'east' as region, id from {{orders}} union all select '{tag}', id from {{west}}",
    )
    w.model("mart", "select md5(id::text) as k from {regions}")
    w.test("unique", "mart", "k")
    assert verdict(only(w)) == expected


@pytest.mark.parametrize(
    ("rows", "expected", "files"),
    [
        ("id = 35", ("null-in-source", "raw.orders", "likely"), {("day3.csv",): 1}),
        ("id % 5 = 0", ("rows-dropped", "staged", "proven"), {}),
    ],
)
def test_a_filter_that_loses_rows_to_a_null(rows, expected, files):
    w = shop(f"update {{orders}} set status = null where {rows}")
    w.model("staged", "select id from {orders} where status <> 'trial'")
    w.test("relationships", "payments", "order_id", to="staged", field="id")
    found = only(w)
    assert (verdict(found), refs(found)) == (expected, files)
