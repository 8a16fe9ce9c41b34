"""A subquery that looks a value up, and one that lists rows to leave out."""

import pytest

from dbt_rca.domain.project import Check
from support.diagnosing import errored, only, refs, shop, verdict

EMAIL = """select o.id, (select %s from {customers} as c where c.id = o.customer_id) as email
    from {orders} as o"""


@pytest.mark.parametrize("picked", ["c.email", "max(c.email)"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("delete from {customers} where id = 4", "missing-parent"),
        ("update {customers} set email = null where id = 4", "null-in-source"),
    ],
)
def test_a_null_is_a_key_that_is_missing_or_a_value_that_is(picked, change, cause):
    w = shop(change)
    w.model("mart", EMAIL % picked)
    w.test("not_null", "mart", "email")
    assert verdict(only(w)) == (cause, "raw.customers", "proven")


def test_a_bad_value_is_followed_into_it():
    w = shop("update {customers} set email = 'none' where id = 4")
    w.model("mart", EMAIL % "c.email")
    w.singular("mailable", "select * from {mart} where email not like '%@%'")
    assert verdict(only(w)) == ("bad-value-in-source", "raw.customers", "proven")


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        (["id", "since", "step"], ("join-fan-out", "mart")),
        (["id", "since"], ("duplicate-lookup-row", "raw.rates")),
    ],
)
def test_a_declared_key_says_whether_a_second_row_of_the_same_date_is_valid(declared, expected):
    w = shop()
    rates = (
        "select i as id, date '2026-01-01' as since, 0 as step, 1.5 as rate from range(1, 11) t(i)"
    )
    source = w.source("rates", f"{rates} union all select 4, date '2026-01-01', 1, 2.5")
    check = Check(name="unique_together", arguments={"columns": declared})
    w.singular("its_key", "select 1 from {rates} where false", check=check, tested_node=source.id)
    w.model(
        "mart",
        """select o.id, r.rate from {orders} as o, {rates} as r where r.id = o.customer_id
        and r.since = (select max(since) from {rates} as q where q.id = r.id)""",
    )
    w.test("unique", "mart", "id")
    assert verdict(only(w))[:2] == expected


def test_the_error_of_one_that_finds_several_rows_is_traced_to_them():
    w = shop()
    w.model("mart", EMAIL % "c.email")
    w.execute("insert into {customers} values (4, 'other@x')")
    found = errored(w, "mart", "More than one row returned by a subquery used as an expression")
    assert verdict(found) == ("duplicate-lookup-row", "raw.customers", "proven")


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ("null", ("null-in-source", "raw.holds", "likely")),
        ("7", ("rows-dropped", "mart", "proven")),
    ],
)
def test_a_null_in_the_list_of_a_not_in(listed, expected):
    w = shop()
    w.source("holds", f"select * from (values (1, 99), (2, {listed})) as t(id, order_id)")
    w.model("mart", "select * from {orders} where id not in (select order_id from {holds})")
    w.test("relationships", "payments", "order_id", to="mart", field="id")
    found = only(w)
    assert verdict(found) == expected
    assert listed != "null" or refs(found) == {(2,): 1}
