from datetime import datetime, timedelta

import pytest

from support.check_cases import (
    FROM_FILE,
    TIMESTAMP,
    TIMESTAMPTZ,
    TODAY,
    YESTERDAY,
    Cases,
    ago,
    files_of,
    noon,
)

pytestmark = pytest.mark.slow_on_trino


def steady(age):
    return 200 + age * 7 % 11 - 5


def series(judged, history=steady, days=28, **changed):
    """Counts by age. The judged day is a Tuesday, so ages 2 and 3 are a weekend."""
    counts = {age: history(age) for age in range(1, days + 1)} | {0: judged}
    return counts | {int(name.removeprefix("age_")): n for name, n in changed.items()}


def quiet_tuesdays(age):
    return 40 if age % 7 == 0 else steady(age)


def growing(age):
    return round(600 * 0.97**age)


SERIES = {
    "empty": (series(0), "empty"),
    "low": (series(120), "low"),
    "high": (series(290), "high"),
    "slightly_low": (series(165), None),
    "slightly_high": (series(235), None),
    "quiet_weekday": (series(40, quiet_tuesdays), None),
    "busy_on_a_quiet_weekday": (series(200, quiet_tuesdays), "high"),
    "shut_on_that_weekday": (series(0, lambda age: steady(age) if age % 7 else 0), None),
    "growing": (series(600, growing), None),
    "growth_reversed": (series(380, growing), "low"),
    "halved_for_days": (series(100, lambda age: steady(age) // (2 if age < 4 else 1)), "low"),
    "doubled_again": (series(400, age_1=400), "high"),
    "after_a_doubled_day": (series(200, age_1=400), None),
    "new_level": (series(400, lambda age: steady(age) * (2 if age < 10 else 1)), None),
    "outage_repeated": (series(0, age_7=0, age_14=0), "empty"),
    "after_outages": (series(200, age_1=0, age_2=0, age_7=0, age_14=0), None),
    "after_a_thin_week": (series(200, lambda age: 20 if age < 9 else steady(age)), None),
    "dead_for_weeks": (series(0, lambda age: steady(age) if age > 20 else 0, days=42), "empty"),
    "few_rows": (series(1, lambda age: 2 + age % 3), None),
    "short_history": (series(0, days=6), None),
    "a_week_without_a_miss": (series(0, days=7), "empty"),
    "too_new_to_be_low": (series(100, days=13), None),
    "just_enough_history": (series(100, days=14), "low"),
    "one_row_after_seven_weeks": (series(1, lambda age: 200 * (age > 48), days=56), "low"),
    "began_today": ({-1: 5}, None),
    None: (series(100), "low"),
}

cases = Cases()
cases.source(
    "counted",
    {"feed": "varchar", "at": TIMESTAMP, "file": "varchar"},
    [
        (feed, noon(age), f"{age}.csv")
        for feed, (counts, _) in SERIES.items()
        for age, count in counts.items()
        for _ in range(count)
    ],
    **FROM_FILE,
)


def count_check(name, feeds=None, **arguments):
    listed = ", ".join(f"'{feed}'" for feed in feeds or ())
    config = {"where": f"feed in ({listed})"} if feeds else None
    cases.check(name, "counted", "row_count", config, timestamp_column="at", **arguments)


count_check("by_feed", group_by="feed")


@pytest.mark.parametrize("feed", SERIES)
def test_verdict(outcomes, feed):
    assert dict(outcomes.table("by_feed", "feed", "rca_reason")).get(feed) == SERIES[feed][1]


def test_a_failure_holds_the_period_the_limits_and_the_files(outcomes):
    row = outcomes.row("by_feed", feed="low")
    assert (row["rca_period_start"], row["rca_period_end"]) == (YESTERDAY, TODAY)
    limits = row["rca_lower"], row["rca_expected"], row["rca_upper"]
    assert limits == pytest.approx((160, 205, 260), rel=0.01)
    assert (row["rca_rows"], files_of(row)) == (120, {"0.csv": 120})
    assert row["rca_detail"] == "120 rows on 2024-06-11; expected at least 161 and about 205."


count_check(
    "floor",
    ["short_history", "began_today", "slightly_low", "few_rows"],
    group_by="feed",
    min_rows=165,
)
count_check("holiday", ["empty"], exclude_dates=[YESTERDAY.date()], min_rows=1)
count_check("no_rows", ["none such"], group_by="feed")


def test_min_rows_needs_no_history(outcomes):
    assert outcomes.table("floor", "feed", "rca_reason", "rca_lower") == [
        ("began_today", "empty", 165),
        ("few_rows", "low", 165),
        ("short_history", "empty", 165),
    ]


def test_an_excluded_date_is_not_judged(outcomes):
    assert outcomes.rows("holiday") == []


def test_a_table_without_rows_fails(outcomes):
    assert outcomes.table("no_rows", "feed", "rca_reason", "rca_rows") == [(None, "empty", 0)]


# The last seven days have a mean of 100 and a standard deviation of 10.
CLASSIC = [110, 90, 110, 90, 110, 90, 100]
cases.source(
    "classic",
    {"judged": "integer", "day": "date"},
    [
        (judged, noon(age).date())
        for judged in (69, 79, 81, 121, 131)
        for age, count in enumerate([judged, *CLASSIC, 900])
        for _ in range(count)
    ],
)
STDDEV = {"timestamp_column": "day", "group_by": "judged", "method": "stddev"}
cases.check("three_sigmas", "classic", "row_count", **STDDEV)
cases.check("two_sigmas", "classic", "row_count", **STDDEV, sigmas=2)
cases.check("without_a_date", "classic", "row_count", **STDDEV, exclude_dates="2024-06-10")
cases.check("whole_table", "classic", "row_count", group_by="judged", min_rows=1679)
cases.check("whole_table_empty", "classic", "row_count", {"where": "judged = 0"})
cases.check("whole_table_filled", "classic", "row_count")


def test_the_classic_rule(outcomes):
    columns = "judged", "rca_reason", "rca_lower", "rca_upper"
    assert outcomes.table("three_sigmas", *columns) == [
        (69, "low", pytest.approx(70), pytest.approx(130)),
        (131, "high", pytest.approx(70), pytest.approx(130)),
    ]
    assert outcomes.table("two_sigmas", "judged") == [(69,), (79,), (121,), (131,)]


def test_an_excluded_date_is_left_out_of_the_baseline(outcomes):
    assert outcomes.row("without_a_date", judged=131)["rca_expected"] == pytest.approx(590 / 6)


def test_without_a_timestamp_the_whole_table_is_counted(outcomes):
    assert outcomes.table("whole_table", "judged", "rca_reason", "rca_rows") == [(69, "low", 1669)]
    assert outcomes.table("whole_table_empty", "rca_reason", "rca_rows") == [("empty", 0)]
    assert outcomes.rows("whole_table_filled") == []


# Ten rows in every hour of 300 days, up to 19:00 on Tuesday, UTC.
cases.source_from(
    "hourly",
    f"""select cast(t as {TIMESTAMP}) as naive,
      cast(cast(t as varchar) || '+00:00' as {TIMESTAMPTZ}) as zoned
    from (
      select timestamp '{ago(minutes=30)}' - (d.i * 24 + h.i) * interval '1' hour as t
      from {{schema}}.numbers d, {{schema}}.numbers h, {{schema}}.numbers r
      where d.i < 300 and h.i < 24 and r.i < 10 and d.i * 24 + h.i > 10
    ) hours""",
)
PERIODS = {
    "hour": ({"period": "hour"}, ago(hours=1), timedelta(hours=1), 0),
    "week": ({"period": "week"}, datetime(2024, 6, 3), timedelta(weeks=1), 1680),
    "month": ({"period": "month"}, datetime(2024, 5, 1), timedelta(days=31), 7440),
    "tokyo": ({"timezone": "Asia/Tokyo"}, YESTERDAY, timedelta(days=1), 240),
    "new_york": ({"timezone": "America/New_York"}, YESTERDAY, timedelta(days=1), 150),
}
for name, (arguments, *_) in PERIODS.items():
    cases.check(
        f"cut_{name}", "hourly", "row_count", timestamp_column="zoned", min_rows=9999, **arguments
    )
cases.check("cut_naive", "hourly", "row_count", timestamp_column="naive", timezone="Asia/Tokyo")


@pytest.mark.parametrize("name", PERIODS)
def test_periods_are_cut_in_the_time_zone(outcomes, name):
    _, start, length, count = PERIODS[name]
    row = outcomes.row(f"cut_{name}")
    assert (row["rca_period_start"], row["rca_period_end"]) == (start, start + length)
    assert row["rca_rows"] == count
    assert row["rca_expected"] == pytest.approx(length / timedelta(hours=1) * 10, rel=0.05)


def test_a_time_without_a_zone_is_local_time(outcomes):
    assert outcomes.table("cut_naive", "rca_reason", "rca_rows") == [("low", 190)]


JIT = "current_setting('jit')"
cases.check(
    "without_jit",
    "counted",
    "row_count",
    {"where": f"""{{{{ "{JIT} = 'off'" if target.type == 'postgres' else 'true' }}}}"""},
    min_rows=1,
)


def test_postgres_runs_a_check_without_jit(outcomes):
    assert outcomes.rows("without_jit") == []
