from support.check_cases import FROM_FILE, TIMESTAMP, TIMESTAMPTZ, Cases, ago, files_of

WATERMARK = ago(hours=2)
COLUMNS = {"id": "integer", "at": TIMESTAMP, "seq": "integer", "file": "varchar"}
LOADED = [
    (1, WATERMARK, 50, "a.csv"),
    (2, ago(hours=9), 10, "a.csv"),
    (3, ago(hours=9), 11, "a.csv"),
    (None, ago(hours=9), 12, "a.csv"),
]
cases = Cases()
cases.source(
    "changes",
    COLUMNS,
    [
        *LOADED,
        (1, ago(hours=20), 1, "older_version.csv"),
        (2, ago(hours=3), 45, "update.csv"),
        (3, ago(hours=3), 46, "overtaken.csv"),
        (3, ago(hours=1), 51, "waiting.csv"),
        (4, ago(hours=7), 20, "late.csv"),
        (5, WATERMARK, 50, "tie.csv"),
        (6, ago(hours=1), 52, "waiting.csv"),
        (7, None, None, "no_time.csv"),
    ],
    **FROM_FILE,
)
cases.source("loaded", COLUMNS, LOADED, **FROM_FILE)
cases.model(
    "merged",
    "select * from {{ source('raw', 'loaded') }}",
    materialized="incremental",
    unique_key="id",
)
UPSTREAM = {"upstream": "source('raw', 'changes')"}
TEST = "incremental_watermark"
cases.check("behind", "merged", TEST, **UPSTREAM, watermark_column="at")
cases.check("behind_lookback", "merged", TEST, **UPSTREAM, watermark_column="at", lookback="1 hour")
cases.check("behind_number", "merged", TEST, **UPSTREAM, watermark_column="seq", lookback=4)
cases.check(
    "behind_filtered",
    "merged",
    TEST,
    {"where": "id in (1, 3, 6)"},
    **UPSTREAM,
    watermark_column="at",
)
cases.check(
    "behind_keyless",
    "loaded",
    TEST,
    **UPSTREAM,
    watermark_column="at",
    upstream_where="id <> 7 or id is null",
)


def test_skipped_rows_and_updates_fail_and_waiting_ones_pass(outcomes):
    assert outcomes.table("behind", "id", "rca_reason", "rca_lookback_needed") == [
        (2, "stale", 3600),
        (4, "missing", 5 * 3600),
        (5, "missing", 0),
        (7, "missing", None),
    ]


def test_a_failure_holds_both_versions_the_file_and_the_lookback(outcomes):
    row = outcomes.row("behind", id=2)
    times = row["rca_model_value"], row["rca_upstream_value"], row["rca_watermark"]
    assert times == (ago(hours=9), ago(hours=3), WATERMARK)
    assert files_of(row) == {"update.csv": 1}
    assert (
        "lookback of 60 minutes would have caught it, and one of 5 hours all" in row["rca_detail"]
    )
    assert outcomes.row("behind", id=4)["rca_detail"].endswith("5 hours would have caught it.")


def test_rows_within_the_models_lookback_are_waiting(outcomes):
    assert outcomes.table("behind_lookback", "id") == [(4,), (7,)]


def test_the_watermark_may_be_a_number(outcomes):
    assert outcomes.table("behind_number", "id", "rca_lookback_needed") == [
        (2, 5),
        (4, 30),
        (7, None),
    ]


def test_where_filters_the_upstream_too(outcomes):
    assert outcomes.rows("behind_filtered") == []


def test_without_a_key_rows_are_counted_by_their_watermark_value(outcomes):
    assert outcomes.table("behind_keyless", "at", "rca_reason", "rca_rows") == [
        (ago(hours=20), "missing", 1),
        (ago(hours=7), "missing", 1),
        (ago(hours=3), "missing", 2),
        (WATERMARK, "missing", 1),
    ]


cases.source(
    "thrown",
    {"order_id": "varchar", "changed": TIMESTAMPTZ, "day": "date", "file": "varchar"},
    [
        ("1", f"{WATERMARK}+00:00", "2024-06-12", "a.csv"),
        ("8", f"{ago(seconds=-30)}+00:00", "2024-06-12", "skew.csv"),
        ("9", "2042-01-01 00:00:00+00:00", "2042-01-01", "typo.csv"),
    ],
    **FROM_FILE,
)
RENAMED = UPSTREAM | {
    "key": "order_id",
    "upstream_columns": {"order_id": "id", "changed": "at", "day": "at"},
    "upstream_where": "id in (1, 6)",
}
cases.check("future_mark", "thrown", TEST, **RENAMED, watermark_column="changed")
cases.check(
    "date_mark",
    "thrown",
    TEST,
    {"where": "order_id <> '9'"},
    **RENAMED,
    watermark_column="day",
    lookback="0 days",
)
cases.check("no_target", "thrown", TEST, {"where": "false"}, **RENAMED, watermark_column="changed")
cases.check("nothing_yet", "merged", TEST, {"where": "false"}, **UPSTREAM, watermark_column="at")


def test_a_future_watermark_names_the_row_that_threw_it_and_those_it_hides(outcomes):
    rows = {
        row["order_id"]: (row["rca_reason"], files_of(row)) for row in outcomes.rows("future_mark")
    }
    assert rows == {
        "9": ("future_watermark", {"typo.csv": 1}),
        "6": ("missing", {"waiting.csv": 1}),
    }


def test_a_date_watermark_is_compared_by_day(outcomes):
    assert outcomes.rows("date_mark") == []


def test_an_empty_model_is_one_failure_unless_the_upstream_is_empty_too(outcomes):
    row = outcomes.row("no_target")
    assert (row["order_id"], row["rca_reason"], row["rca_rows"]) == (None, "empty_target", 3)
    assert files_of(row) == {"a.csv": 1, "older_version.csv": 1, "waiting.csv": 1}
    assert outcomes.rows("nothing_yet") == []
