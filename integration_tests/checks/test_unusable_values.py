"""NaN, infinity and nulls in place of the values that a check compares."""

import pytest

from support.check_cases import FROM_FILE, NOW, TIMESTAMP, YESTERDAY, Cases, ago, files_of

pytestmark = pytest.mark.slow_on_trino

DOUBLE = "double precision"
NAN, INF, NULL = (f"cast({text} as {DOUBLE})" for text in ("'NaN'", "'Infinity'", "null"))

# For each column: the rows that hold the value, and the reasons of null_rate and distribution.
VALUES = {
    "sound": ("false", NAN, None, None),
    "day_of_nan": ("age = 0", NAN, "jump", "not_finite"),
    "day_of_infinity": ("age = 0", f"-{INF}", "jump", "not_finite"),
    "day_of_float_max": ("age = 0", "3.4e38", None, "not_finite"),
    "one_new_nan": ("age = 0 and i = 0", NAN, None, "not_finite"),
    "nan_for_missing": ("i < 5", NAN, None, None),
    "more_nan_than_usual": ("i < 5 or (age = 0 and i < 50)", NAN, "jump", "not_finite"),
    "always_nan": ("true", NAN, "all_null", "not_finite"),
    "nan_today": ("age < 0", NAN, None, None),
    "day_of_nulls": ("age = 0", NULL, "jump", "all_null"),
    "null_for_weeks": ("age < 22", NULL, "all_null", "all_null"),
    "always_null": ("true", NULL, "all_null", "all_null"),
    "rare_and_gone": ("age = 0 or i >= 8", NULL, "all_null", "all_null"),
    "very_rare": ("age = 0 or i > 0", NULL, None, None),
    "null_on_that_weekday": ("age % 7 = 0", NULL, None, None),
    "added_today": ("age >= 0", NULL, None, None),
    "_spare": ("true", NULL, None, "all_null"),
}
SQL = ", ".join(
    f"case when {rows} then {value} else cast(10 + i % 7 as {DOUBLE}) end as {name}"
    for name, (rows, value, *_) in VALUES.items()
)
cases = Cases()
cases.source_from(
    "readings",
    f"""select {SQL}, i % 2 as half, case when i % 2 = 0 then 'x' end as of_one_half,
      case when age > 0 then 'x' end as label, case when age > 0 then day end as read_at,
      cast(day as {TIMESTAMP}) as loaded_at, case when i >= 20 then day end as mostly_dated
    from (
      select i - 1 as age, timestamp '{YESTERDAY}' - (i - 1) * interval '1' day as day
      from {{schema}}.numbers where i < 30
    ) days, {{schema}}.numbers
    where i < 200""",
    loaded_at_field="loaded_at",
)
OTHERS = ["label", "read_at"]
cases.check("unusable_rates", "readings", "null_rate")
cases.check("unusable_means", "readings", "distribution", columns=[*VALUES, *OTHERS])
NEW = {"where": "loaded_at >= date '2024-06-10'"}
IN_HALVES = {"columns": ["of_one_half", "day_of_nulls", "day_of_nan"], "group_by": "half"}
cases.check("new_rates", "readings", "null_rate", NEW, **IN_HALVES)
cases.check("new_means", "readings", "distribution", NEW, **IN_HALVES)
cases.check("nulls_allowed", "readings", "null_rate", columns="always_null", max_rate=1)
cases.check(
    "own_time", "readings", "null_rate", columns="mostly_dated", timestamp_column="mostly_dated"
)
cases.check(
    "all_of_time", "readings", "null_rate", columns="nan_today", timestamp_column=[], max_rate=0.01
)


@pytest.mark.parametrize(("name", "place"), [("unusable_rates", 2), ("unusable_means", 3)])
def test_each_kind_of_unusable_column(outcomes, name, place):
    expected = {column: case[place] for column, case in VALUES.items() if case[place]}
    expected |= dict.fromkeys(OTHERS, VALUES["day_of_nulls"][place])
    assert outcomes.table(name, "rca_column", "rca_reason") == sorted(expected.items())


def test_the_sentences_say_which(outcomes):
    details = dict(outcomes.table("unusable_means", "rca_column", "rca_detail"))
    assert (
        details["one_new_nan"] == "one_new_nan is NaN or infinite in 1 of 200 rows on 2024-06-11."
    )
    assert details["label"] == "label is null in all of 200 rows on 2024-06-11."
    assert outcomes.row("unusable_rates", rca_column="always_nan")["rca_detail"] == (
        "always_nan is null, NaN or infinite in 100.0% of 200 rows on 2024-06-11."
    )


@pytest.mark.parametrize(("name", "nan"), [("new_rates", "all_null"), ("new_means", "not_finite")])
def test_they_need_no_history_and_a_group_may_never_fill_a_column(outcomes, name, nan):
    assert outcomes.table(name, "half", "rca_column", "rca_reason") == [
        (half, *found)
        for half in (0, 1)
        for found in [("day_of_nan", nan), ("day_of_nulls", "all_null")]
    ]


def test_null_rate_can_allow_a_blank_column_and_judge_the_whole_table(outcomes):
    assert outcomes.rows("nulls_allowed") == []
    assert outcomes.table("all_of_time", "rca_reason", "rca_rows") == [("above_max", 200)]


def test_null_rate_sees_the_nulls_of_its_own_time_column(outcomes):
    assert outcomes.table("own_time", "rca_reason", "rca_rows") == [("undated", 600)]


# For each batch: the amounts upstream and in the model, and the reason.
SUMS = {
    "nan_upstream": (["NaN", 5], [1, 1], "not_finite"),
    "nan_in_model": ([1, 1], ["NaN", 5], "not_finite"),
    "infinite_upstream": (["Infinity", 5], [1, 1], "not_finite"),
    "infinite_in_both": (["Infinity"], ["Infinity"], "not_finite"),
    "balanced_and_blanked": ([5, -5], [None, None], "all_null"),
    "null_in_this_batch": ([None], [None], None),
    "defaulted": ([None], [0], None),
    "equal": ([1, None], [1, None], None),
}
for side, name in enumerate(["owed", "paid"]):
    cases.source(
        name,
        {"batch": "varchar", "amount": DOUBLE, "blank": "integer"},
        [(batch, amount, None) for batch, case in SUMS.items() for amount in case[side]],
    )
OWED = {"upstream": "source('raw', 'owed')"}
cases.check(
    "odd_sums",
    "paid",
    "reconciliation",
    **OWED,
    sum_columns="amount",
    group_by="batch",
    tolerance=0.5,
)
cases.check("blank_sums", "paid", "reconciliation", **OWED, sum_columns="blank")
cases.check("no_sides", "paid", "reconciliation", {"where": "false"}, **OWED)


def test_sums_that_cannot_be_compared_fail(outcomes):
    assert outcomes.table("odd_sums", "batch", "rca_reason") == sorted(
        (batch, reason) for batch, (*_, reason) in SUMS.items() if reason
    )
    assert outcomes.row("odd_sums", batch="nan_upstream")["rca_detail"] == (
        "The sum of amount is NaN or infinite upstream."
    )
    assert outcomes.table("blank_sums", "rca_reason") == [("all_null",)]
    assert outcomes.table("no_sides", "rca_reason") == [("empty",)]


def exact_and_timeless(engine):
    """Only Postgres has NaN among exact numbers, and Trino has no infinite times."""
    sized, unsized = ("numeric(9, 2)", "numeric") if engine == "postgres" else (DOUBLE, DOUBLE)
    never, always = ("9999-12-31", "1000-01-01") if engine == "trino" else ("infinity", "-infinity")
    return f"""select id, cast(n as {sized}) as sized, cast(t as {TIMESTAMP}) as t,
        cast(replace(n, 'NaN', 'Infinity') as {unsized}) as unsized,
        cast(null as {TIMESTAMP}) as until, cast('{YESTERDAY}' as {TIMESTAMP}) as day
      from (values (1, '1', '{always}'), (2, 'NaN', '{never}')) as v(id, n, t)"""


cases.source_from("endless", exact_and_timeless)
cases.check(
    "exact_means",
    "endless",
    "distribution",
    columns=["sized", "unsized", "t"],
    timestamp_column="day",
)
cases.check(
    "exact_sums",
    "endless",
    "reconciliation",
    upstream="source('raw', 'endless')",
    sum_columns=["sized", "unsized"],
)
cases.check("endless_age", "endless", "freshness", timestamp_column="t", max_age="1 day")
cases.check("endless_update", "endless", "snapshot_key", key="id", updated_at="t")
cases.check(
    "endless_start", "endless", "snapshot_history", key="id", valid_from="t", valid_to="until"
)


def test_exact_numbers_and_times_can_be_endless_too(outcomes, engine):
    numbers = [("sized", "not_finite"), ("unsized", "not_finite")]
    times = [("t", "not_finite")] * (engine != "trino")
    assert outcomes.table("exact_sums", "rca_column", "rca_reason") == numbers
    assert outcomes.table("exact_means", "rca_column", "rca_reason") == sorted(numbers + times)
    assert outcomes.table("endless_age", "rca_reason") == [("future",), ("missing",)]
    if times:
        assert outcomes.table("endless_update", "id", "rca_reason") == [
            (1, "not_finite"),
            (2, "not_finite"),
        ]
        assert outcomes.table("endless_start", "id", "rca_reason") == [(2, "frozen")]


cases.source(
    "floating",
    {"k": DOUBLE, "v": DOUBLE},
    [("NaN", 1), ("NaN", 1), (0, 1), (None, 1), (5, "NaN"), (5, 1), (6, "NaN"), (6, "NaN")],
)
cases.check("nan_repeats", "floating", "duplicates", key="k")
cases.check("nan_keys", "floating", "snapshot_key", {"where": "v = 1"}, key="k")


def test_nan_equals_itself_and_nothing_else(outcomes):
    assert sorted(
        (str(k), *rest) for k, *rest in outcomes.table("nan_repeats", "k", "rca_reason", "rca_rows")
    ) == [
        ("5.0", "conflicting", 2),
        ("6.0", "exact_copy", 2),
        ("nan", "exact_copy", 2),
    ]
    assert outcomes.table("nan_keys", "rca_reason", "rca_rows") == [
        ("duplicate_key", 2),
        ("not_finite", 2),
        ("null_key", 1),
    ]


cases.source(
    "unstamped",
    {"feed": "varchar", "at": TIMESTAMP, "loaded_at": TIMESTAMP},
    [
        ("never", ago(hours=1), None),
        ("in_the_future", ago(hours=1), ago(hours=-5)),
        ("once", ago(hours=1), None),
        ("once", ago(hours=1), NOW),
    ],
)
LAG = {"max_age": "1 day", "loaded_at_column": "loaded_at", "max_lag": "2 hours"}
cases.check("unknown_lag", "unstamped", "freshness", timestamp_column="at", group_by="feed", **LAG)


def test_a_lag_that_cannot_be_measured_fails(outcomes):
    assert outcomes.table("unknown_lag", "feed", "rca_reason") == [
        ("in_the_future", "no_load_time"),
        ("never", "no_load_time"),
    ]


MARKED = {"id": "integer", "seq": DOUBLE, "blank": "integer"}
HELD = [(1, 10, None), (None, 9, None), (2, "NaN", None)]
cases.source("marks_in", MARKED, [*HELD, (None, 3, None), (None, 11, None)])
cases.source("marks", MARKED, HELD)
MARKS = {"upstream": "source('raw', 'marks_in')", "key": "id", "watermark_column": "seq"}
TEST = "incremental_watermark"
cases.check("keyless_rows", "marks", TEST, {"where": "id is distinct from 2"}, **MARKS)
cases.check("nan_mark", "marks", TEST, **MARKS)
cases.check("blank_mark", "marks", TEST, **MARKS | {"watermark_column": "blank"})
cases.check("emptied_upstream", "marks", TEST, {"where": "id = 1"}, **MARKS, upstream_where="false")


def test_a_row_without_a_key_is_no_version_of_another(outcomes):
    assert outcomes.table("keyless_rows", "id", "rca_reason", "rca_upstream_value") == [
        (None, "missing", 3)
    ]


def test_a_watermark_that_is_no_value_or_has_no_upstream_fails(outcomes):
    assert outcomes.row("nan_mark", rca_reason="future_watermark")["id"] == 2
    assert outcomes.table("blank_mark", "rca_reason", "rca_rows") == [("all_null", 3)]
    assert outcomes.table("emptied_upstream", "rca_reason") == [("empty",)]


LISTED = {"file": "varchar", "part": "integer", "n": DOUBLE, "at": TIMESTAMP}
cases.source(
    "odd_listing",
    LISTED,
    [
        (None, 0, None, None),
        ("ahead.csv", 1, None, ago(days=-9)),
        ("done.csv", 2, 50, None),
        ("done.csv", 3, 5, None),
    ],
)
cases.source(
    "odd_loads",
    LISTED,
    [(None, 0, 1, None), ("done.csv", 2, "NaN", None), ("done.csv", 3, 5, None)],
)
LISTING = {"upstream": "source('raw', 'odd_listing')"}
GRACE = {"timestamp_column": "at", "grace": "1 hour"}
cases.check(
    "odd_files",
    "odd_loads",
    "backlog",
    **LISTING,
    **GRACE,
    key="file",
    size_column="n",
    max_files=1,
    max_bytes=9,
)
cases.check("odd_offsets", "odd_loads", "backlog", **LISTING, key="part", offset_column="n")
cases.check("no_listing", "odd_loads", "backlog", **LISTING, key="file", upstream_where="false")


def test_files_without_a_name_a_size_or_a_past_are_outstanding(outcomes):
    assert outcomes.table("odd_files", "rca_reason", "rca_detail") == [
        ("bytes", "2 files of unknown size not loaded yet; the limit is 9."),
        ("files", "2 files not loaded yet; the limit is 1."),
    ]
    assert outcomes.table("no_listing", "rca_reason") == [("empty",)]


def test_only_a_partition_that_was_never_read_may_lack_an_offset(outcomes):
    assert outcomes.table("odd_offsets", "part", "rca_reason") == [
        (0, "no_offset"),
        (2, "offset_lag"),
    ]


cases.source(
    "garbled",
    {"_corrupt_record": "varchar", "_rescued_data": "varchar", "at": TIMESTAMP, "file": "varchar"},
    [
        (None, "x", None, "undated.csv"),
        (None, "x", ago(days=9), "old.csv"),
        (None, None, None, "a.csv"),
        (None, None, NOW, "a.csv"),
    ],
    **FROM_FILE,
)
cases.check("undated_rescue", "garbled", "rescued_rows", timestamp_column="at", window="1 day")


def test_a_rescued_row_counts_without_a_time_and_in_either_column(outcomes):
    row = outcomes.row("undated_rescue")
    assert (row["rca_column"], row["rca_rate"]) == ("_rescued_data", 0.5)
    assert files_of(row) == {"undated.csv": 1}


for name, deletes in [("closing", "invalidate"), ("keeping", "ignore")]:
    cases.source(f"{name}_in", {"id": "integer"}, [])
    cases.check(f"{name}_input", f"{name}_in", "snapshot_key", key="id")
    cases.files[f"snapshots/{name}.yml"] = f"""
        snapshots:
          - name: {name}
            relation: source('raw', '{name}_in')
            config: {{unique_key: id, strategy: check, check_cols: all, hard_deletes: {deletes}}}
        """


def test_an_empty_input_fails_where_the_snapshot_would_close_every_row(outcomes):
    assert outcomes.table("closing_input", "rca_reason") == [("empty",)]
    assert outcomes.rows("keeping_input") == []
