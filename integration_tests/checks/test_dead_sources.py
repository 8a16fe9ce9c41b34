"""The checks that read the clock fail on a source that has stopped, and not on one that rests."""

from datetime import datetime, timedelta

import pytest

from support.check_cases import FROM_FILE, TIMESTAMP, TIMESTAMPTZ, Cases, ago, files_of, noon

pytestmark = pytest.mark.slow_on_trino

# For each feed: its days with rows (0 is the judged Tuesday), rows a day, and whether its group
# fails. One that has left the history has no group.
FEEDS = {
    "seven_weeks": (range(49, 60), 10, True),
    "three_days": (range(3, 60), 8, True),
    "trickle": (range(21, 60), 1, True),
    "died_young": (range(20, 25), 5, True),
    "weekly_stopped": (range(24, 60, 7), 9, True),
    "dead_but_for_a_future_row": ([*range(30, 60), -400], 5, True),
    "daily": (range(60), 5, False),
    "trickle_two_days_off": ([age for age in range(2, 60) if age % 7], 1, False),
    "weekdays_after_a_long_weekend": ([age for age in range(4, 60) if age % 7 > 1], 5, False),
    "weekly": (range(6, 60, 7), 9, False),
    "monthly": ([30], 9, False),
    "rare": ([20, 21, 23], 1, False),
    "new": ([2, 3, 4], 30, False),
    "began_today": ([-1], 5, False),
    "ten_weeks": ([*range(70, 75), -400], 5, None),
    "six_weeks_once": ([42], 5, False),
    "undated": ([None], 5, None),
}
cases = Cases()
cases.source(
    "rhythms",
    {"feed": "varchar", "at": TIMESTAMP, "amount": "integer", "_rescued_data": "varchar"},
    [
        (feed, None if age is None else noon(age), 1, None)
        for feed, (ages, rows, _) in FEEDS.items()
        for age in ages
        for _ in range(rows)
    ],
)
AT = {"timestamp_column": "at"}
CHECKS = {
    "row_count": ("row_count", AT),
    "stddev": ("row_count", AT | {"method": "stddev"}),
    "null_rate": ("null_rate", AT | {"columns": "amount"}),
    "distribution": ("distribution", AT | {"columns": "amount"}),
    "reconciliation": ("reconciliation", AT | {"upstream": "source('raw', 'rhythms')"}),
    "rescued_rows": ("rescued_rows", AT | {"window": "1 day"}),
}
GROUPED = list(CHECKS)[:4]
for name in GROUPED:
    test, arguments = CHECKS[name]
    cases.check(f"rhythm_{name}", "rhythms", test, group_by="feed", **arguments)


@pytest.mark.parametrize("name", GROUPED)
def test_the_groups_that_stopped_fail(outcomes, name):
    dead = sorted((feed, "empty") for feed, (*_, is_dead) in FEEDS.items() if is_dead)
    assert outcomes.table(f"rhythm_{name}", "feed", "rca_reason") == dead


# A check, the one feed that it sees, further arguments, and whether it fails.
ALONE = [
    *[(name, "seven_weeks", {}, True) for name in CHECKS if name != "stddev"],
    ("row_count", "ten_weeks", {}, True),
    ("row_count", "six_weeks_once", {}, True),
    ("row_count", "seven_weeks", {"min_rows": 0, "method": "stddev"}, False),
    ("null_rate", "undated", {}, True),
    ("null_rate", "monthly", {}, False),
    ("null_rate", "began_today", {}, False),
    ("null_rate", "three_days", {"exclude_dates": ["2024-06-10", "2024-06-11"]}, False),
    ("null_rate", "seven_weeks", {"period": "week"}, True),
    ("reconciliation", "ten_weeks", {"periods": 2}, True),
    ("reconciliation", "weekly", {"periods": 2}, False),
    ("rescued_rows", "weekly", {}, False),
]
for number, (name, feed, more, _) in enumerate(ALONE):
    test, arguments = CHECKS[name]
    cases.check(
        f"alone_{number}", "rhythms", test, {"where": f"feed = '{feed}'"}, **arguments | more
    )


@pytest.mark.parametrize("number", range(len(ALONE)), ids=[f"{a}-{b}" for a, b, *_ in ALONE])
def test_a_whole_table_that_stopped_fails(outcomes, number):
    expected = [("empty", 0)] if ALONE[number][-1] else []
    assert outcomes.table(f"alone_{number}", "rca_reason", "rca_rows") == expected


def test_the_failure_says_for_how_long(outcomes):
    assert outcomes.row("alone_1")["rca_detail"] == (
        "The last 49 days had no rows by at, so there was nothing new to judge."
    )


cases.source(
    "fridays",
    {"at": TIMESTAMP, "amount": "integer", "note": "varchar", "file": "varchar"},
    [
        (
            noon(age),
            (10 + n % 5) * (100 if age == 4 else 1),
            None if age == 4 and n < 20 else "x",
            f"{age}.csv",
        )
        for age in range(4, 40, 7)
        for n in range(40)
    ],
    **FROM_FILE,
)
cases.check("friday_nulls", "fridays", "null_rate", **AT)
cases.check("friday_amounts", "fridays", "distribution", columns="amount", **AT)


@pytest.mark.parametrize(
    ("name", "reason", "rows"),
    [("friday_nulls", "jump", 20), ("friday_amounts", "unit_change", 40)],
)
def test_a_weekly_load_is_judged_on_any_day(outcomes, name, reason, rows):
    row = outcomes.row(name)
    assert (row["rca_reason"], files_of(row)) == (reason, {"4.csv": rows})
    assert (row["rca_period_start"], row["rca_period_end"]) == (
        datetime(2024, 6, 7),
        datetime(2024, 6, 8),
    )
    assert "on 2024-06-07" in row["rca_detail"]


def in_office(time):
    return time.weekday() < 5 and 9 <= time.hour < 17


HOURS = [ago(minutes=30) - timedelta(hours=age) for age in range(24 * 15)]
cases.source(
    "hours",
    {"feed": "varchar", "at": TIMESTAMP, "amount": "integer"},
    [("office", time, 1) for time in HOURS if in_office(time)] * 5
    + [("new_office", time, 1) for time in HOURS[:24] if in_office(time)] * 5
    + [("stopped", time, 1) for time in HOURS[5:]] * 5,
)
cases.check("by_hour", "hours", "null_rate", group_by="feed", period="hour", **AT)


def test_a_night_is_no_outage(outcomes):
    assert outcomes.table("by_hour", "feed", "rca_reason") == [("stopped", "empty")]


def test_the_hour_that_comes_twice_is_expected_to_hold_twice_the_rows(new_project, engine):
    now = datetime(2024, 11, 3, 7, 30)
    turned = Cases()
    turned.source(
        "steady",
        {"at": TIMESTAMPTZ},
        [(f"{now - timedelta(hours=age)}+00:00",) for age in range(1, 400)] * 50,
    )
    arguments = AT | {"period": "hour", "timezone": "America/New_York", "min_rows": 101}
    turned.check("turned_back", "steady", "row_count", **arguments)
    project = new_project(engine, with_package=True)
    turned.load(project.db)
    row = turned.run(project, "test", "--store-failures", now=now).row("turned_back")
    assert (row["rca_rows"], row["rca_expected"]) == (100, pytest.approx(100))
    assert row["rca_upper"] > 100
