"""Sources that are meant to have several rows for a key, and the SQL that reads them."""

import pytest

from support.diagnosing import BY_FILE, only, refs, shop, verdict


def with_lines(sql, *changes):
    """Each of 12 parcels has the steps 0, 1 and 2, an hour apart."""
    w = shop()
    w.source(
        "scans",
        """select i // 3 as parcel, i % 3 as step, 'depot' as place,
            timestamp '2026-06-01' + to_hours(i) as seen,
            'day' || (i // 9) || '.csv' as file, timestamp '2026-06-05' as loaded_at
        from range(36) t(i)""",
        **BY_FILE,
    )
    for change in changes:
        w.execute(change)
    w.model("mart", sql)
    return w


def duplicated(sql, *changes):
    w = with_lines(sql, *changes)
    w.test("unique", "mart", "k")
    return only(w)


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("md5(parcel::text)", ("wrong-expression", "mart", "proven")),
        ("parcel", ("wrong-grain", "mart", "likely")),
    ],
)
def test_a_key_that_is_coarser_than_its_source_is_blamed(key, expected):
    found = duplicated(f"select {key} as k from {{scans}}")
    assert (verdict(found), refs(found)) == (expected, {})


def test_a_whole_source_that_came_again_with_changes_is_still_blamed():
    again = "insert into {scans} select parcel, step, 'van', seen, 'all.csv', now() from {scans}"
    found = duplicated("select md5(parcel || '-' || step) as k from {scans}", again)
    assert verdict(found) == ("redelivered-batch", "raw.scans", "proven")


def latest(ranking, partition):
    return f"""with ranked as (
            select *, {ranking}() over (partition by {partition} order by seen desc) as n
            from {{scans}})
        select parcel as k from ranked where n = 1"""


def test_a_deduplication_by_a_column_that_changes_is_blamed():
    moved = "update {scans} set place = 'van' where parcel = 4 and step = 2"
    found = duplicated(latest("row_number", "parcel, place"), moved)
    assert verdict(found) == ("wrong-grain", "mart", "likely")
    assert "place" in found.origin.sql


@pytest.mark.parametrize(
    ("ranking", "partition"), [("rank", "parcel"), ("row_number", "parcel, place")]
)
def test_rows_that_tie_with_no_id_of_their_own_leave_two_stories(ranking, partition):
    tie = "insert into {scans} select * replace ('van' as place) from {scans} where hour(seen) = 14"
    found = duplicated(latest(ranking, partition), tie)
    assert verdict(found) == ("wrong-grain", "mart", "likely")
    assert found.alternatives[0].settled_by.endswith("?")


@pytest.mark.parametrize(
    ("new_id", "expected"),
    [
        ("99", ("wrong-grain", "mart", "proven")),
        ("scan_id", ("duplicate-in-source", "raw.scans", "proven")),
    ],
)
def test_a_ranking_is_at_fault_for_a_tie_only_between_rows_of_their_own(new_id, expected):
    found = duplicated(
        latest("rank", "parcel"),
        "alter table {scans} add column scan_id int",
        "update {scans} set scan_id = parcel * 3 + step",
        f"insert into {{scans}} select * replace ({new_id} as scan_id) from {{scans}}"
        " where scan_id = 14",
    )
    assert verdict(found) == expected


PIVOTS = ["min(case when step = {} then seen end)", "min(seen) filter (where step = {})"]


@pytest.mark.parametrize("pivot", PIVOTS)
@pytest.mark.parametrize(
    ("step", "change", "expected"),
    [
        (1, "delete from {scans}", ("missing-data", "raw.scans", "likely")),
        (1, "update {scans} set step = 11", ("bad-value-in-source", "raw.scans", "likely")),
        (1, "update {scans} set seen = null", ("null-in-source", "raw.scans", "proven")),
        (7, "update {scans} set step = 1", ("wrong-expression", "mart", "likely")),
    ],
)
def test_a_null_in_a_pivot_is_no_missing_branch(pivot, step, change, expected):
    sql = f"select parcel, {pivot.format(step)} as sent from {{scans}} group by 1"
    w = with_lines(sql, f"{change} where parcel = 4 and step = 1")
    w.test("not_null", "mart", "sent")
    assert verdict(only(w)) == expected


def test_a_time_that_stands_out_in_a_pivot_is_found():
    sent, came = (pivot.format(step) for step, pivot in enumerate(PIVOTS, 1))
    w = with_lines(
        f"select parcel, {sent} as sent, {came} as came from {{scans}} group by 1",
        "update {scans} set seen = '2020-01-01' where parcel = 4 and step = 2",
    )
    w.singular("in_order", "select * from {mart} where came < sent")
    found = only(w)
    assert verdict(found) == ("bad-value-in-source", "raw.scans", "proven")
    assert refs(found) == {("day1.csv",): 1}
