"""Past 1,000 bad keys, a walk is steered by some of them, and confirmed on all."""

from support.diagnosing import BY_FILE, incidents, only, refs, verdict
from support.memory import MemoryWarehouse


def resent(*changes):
    w = MemoryWarehouse()
    w.source(
        "orders",
        "select i as id, i as customer_id, 'a.csv' as file, timestamp '2026-06-01' as loaded_at"
        " from range(9000) t(i)"
        " union all select i, i, 'b.csv', timestamp '2026-06-02' from range(3000) t(i)",
        **BY_FILE,
    )
    w.source("customers", "select i as id, 'north' as region from range(9000) t(i)")
    for change in changes:
        w.execute(change)
    w.model("staged", "select id, customer_id from {orders}", "view")
    w.model(
        "mart", "select o.id, c.region from {staged} o join {customers} c on c.id = o.customer_id"
    )
    w.test("unique", "mart", "id")
    return w


def test_what_is_reported_counts_every_key():
    found = only(resent())
    assert verdict(found) == ("redelivered-batch", "raw.orders", "proven")
    assert (found.bad_rows, refs(found)) == (3000, {("a.csv",): 3000, ("b.csv",): 3000})
    assert {step.rows for step in found.path} <= {3000, None}
    assert not any(1001 in row.values() for shown in found.evidence for row in shown.result)


def test_a_cause_of_only_the_last_key_is_found_too():
    found = incidents(resent("insert into {customers} values (8999, 'north')"))
    assert sorted(map(verdict, found)) == [
        ("duplicate-lookup-row", "raw.customers", "proven"),
        ("redelivered-batch", "raw.orders", "proven"),
    ]
