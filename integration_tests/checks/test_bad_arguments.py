import pytest

from support.check_cases import NOW, TIMESTAMP, Cases

pytestmark = pytest.mark.slow_on_trino

AT = {"timestamp_column": "at"}
OTHER = {"upstream": "source('raw', 'narrow')"}

# The test, its arguments, the argument at fault, and words of the fix.
MISTAKES = [
    ("duplicates", {}, "key", "is required"),
    (
        "duplicates",
        {"key": "idd"},
        "key",
        "'idd', which is not a column of plain. Choose from: id,",
    ),
    ("duplicates", {"key": "id", "source_ref": "file"}, "source_ref", "not a column"),
    ("row_count", AT | {"method": "mad"}, "method", "Use one of: robust, stddev"),
    ("row_count", AT | {"period": "daily"}, "period", "Use one of: hour, day, week, month"),
    ("row_count", {"period": "day"}, "period", "needs `timestamp_column`"),
    ("row_count", {"timestamp_column": "day", "period": "hour"}, "period", "holds dates"),
    ("row_count", {"min_rows": "1; drop table x"}, "min_rows", "Give a number of at least 0"),
    (
        "row_count",
        AT | {"exclude_dates": ["2024-02-30"]},
        "exclude_dates",
        "Write it as 2024-12-25",
    ),
    ("row_count", AT | {"timezone": "Mars/Olympus"}, "timezone", "such as Europe/Berlin"),
    ("freshness", AT, "max_age", "is required"),
    ("freshness", AT | {"max_age": 24}, "max_age", 'such as "24 hours"'),
    ("freshness", AT | {"max_age": "-1 day"}, "max_age", 'such as "24 hours"'),
    (
        "freshness",
        AT | {"max_age": "1 day", "max_lag": "1 hour"},
        "max_lag",
        "needs `loaded_at_column`",
    ),
    (
        "freshness",
        {"timestamp_column": "text_at", "max_age": "1 day"},
        "timestamp_column",
        "not as a date or timestamp. Cast it",
    ),
    (
        "incremental_watermark",
        {"upstream": "narrow", "watermark_column": "at"},
        "upstream",
        "Write ref('model')",
    ),
    (
        "incremental_watermark",
        OTHER | {"watermark_column": "at"},
        "watermark_column",
        "map it in `upstream_columns`",
    ),
    (
        "incremental_watermark",
        OTHER | {"watermark_column": "at", "upstream_columns": {"at": "id"}},
        "watermark_column",
        "of the same kind",
    ),
    (
        "snapshot_key",
        {"key": "id", "updated_at": ["at", "day"]},
        "updated_at",
        "Give the name of a column",
    ),
    ("snapshot_history", {"key": "id"}, "valid_from", "'dbt_valid_from', which is not a column"),
    ("null_rate", {}, "timestamp_column", "or give `max_rate`"),
    ("null_rate", AT | {"max_increase": 5}, "max_increase", "such as 0.05 for 5%"),
    ("distribution", AT, "columns", "is required"),
    ("schema", {}, "columns", "Write {name: type"),
    ("reconciliation", OTHER | {"sum_columns": "text_at"}, "sum_columns", "not as a number"),
    ("backlog", OTHER, "key", "is required"),
    ("backlog", OTHER | {"key": "id", "max_bytes": 1}, "max_bytes", "needs `size_column`"),
    ("rescued_rows", {}, "rescued_column", "not a column"),
]

cases = Cases()
cases.source(
    "plain",
    {"id": "integer", "at": TIMESTAMP, "day": "date", "text_at": "varchar"},
    [(1, NOW, NOW.date(), NOW)],
)
cases.source("narrow", {"id": "integer"}, [(1,)])
for number, (test, arguments, *_) in enumerate(MISTAKES):
    cases.check(f"mistake_{number}", "plain", test, **arguments)
cases.check("one_sided_where", "plain", "reconciliation", {"where": "day is not null"}, **OTHER)


@pytest.mark.parametrize("number", range(len(MISTAKES)))
def test_a_mistake_is_an_error_that_names_the_test_the_argument_and_the_fix(outcomes, number):
    test, _, argument, fix = MISTAKES[number]
    message = outcomes.error(f"mistake_{number}")
    assert f"dbt_rca.{test}: argument `{argument}`" in message
    assert fix in message


def test_a_where_that_cannot_filter_the_upstream_is_an_error(outcomes):
    assert "`upstream_where` is required" in outcomes.error("one_sided_where")
