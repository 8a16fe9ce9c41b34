"""Rows that are in no range of a lookup."""

import pytest

from support.diagnosing import only, shop, verdict

INSIDE = "o.cents >= b.low and o.cents < b.high"
BANDS = "select 100 + 5 * i as low, 105 + 5 * i as high, i as band from range(8) t(i)"


def banded(on, *changes, bands=BANDS):
    w = shop()
    w.source("bands", bands)
    for change in changes:
        w.execute(change)
    w.model("mart", f"select o.id, b.band from {{orders}} o left join {{bands}} b on {on}")
    w.test("not_null", "mart", "band")
    return verdict(only(w))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            "update {orders} set cents = null where id = 35",
            ("null-in-source", "raw.orders", "proven"),
        ),
        (
            "update {orders} set cents = -1 where id = 35",
            ("bad-value-in-source", "raw.orders", "likely"),
        ),
        ("delete from {bands} where band = 3", ("missing-parent", "raw.bands", "likely")),
    ],
)
def test_a_sound_join_is_not_blamed(change, expected):
    assert banded(INSIDE, change) == expected


@pytest.mark.parametrize(
    "on", ["o.cents > b.low and o.cents < b.high", "o.cents < b.low and o.cents >= b.high"]
)
def test_a_join_with_a_wrong_bound_is_blamed(on):
    assert banded(on) == ("join-mismatch", "mart", "proven")


def test_a_gap_in_the_versions_of_one_key_is_in_the_source():
    versions = f"select c.id, b.* from raw.customers c, ({BANDS}) b"
    gap = "delete from {bands} where id = 4 and band = 2"
    found = banded(f"b.id = o.customer_id and {INSIDE}", gap, bands=versions)
    assert found == ("missing-parent", "raw.bands", "likely")


@pytest.mark.parametrize("on", [INSIDE, "o.cents between b.low and b.high - 1"])
def test_a_join_that_rejects_an_open_range_is_blamed(on):
    open_ended = "update {bands} set high = null where band = 7"
    assert banded(on, open_ended) == ("join-mismatch", "mart", "likely")
