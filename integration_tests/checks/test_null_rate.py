import pytest

from support.check_cases import FROM_FILE, TODAY, YESTERDAY, Cases, files_of

pytestmark = pytest.mark.slow_on_trino

# For each column, the rows of a day in which it is null. A day has 200 rows, and 6 in `small`.
NULL_WHEN = {
    "jumped": "i < case when age = 0 then 31 else 20 end",
    "at_the_limit": "i < case when age = 0 then 30 else 20 end",
    "fell": "i < case when age = 0 then 0 else 90 end",
    "high_on_that_weekday": "age % 7 = 0 and i < 100",
    "broke_again": "age < 3",
    "two_stray_nulls": "age = 0 and i < 2",
    "broke_today": "age < 0",
}
COLUMNS = [f"case when not ({when}) then 1 end as {name}" for name, when in NULL_WHEN.items()]

cases = Cases()
cases.source_from(
    "sparse",
    f"""select
      {", ".join(COLUMNS)},
      size, cast(timestamp '{YESTERDAY}' - age * interval '1' day as date) as day,
      case when i < 31 then 'a.csv' else 'b.csv' end as file
    from (select i - 1 as age from {{schema}}.numbers where i < 30) days, {{schema}}.numbers,
      (values ('large', 200), ('small', 6)) as sizes(size, size_rows)
    where i < size_rows""",
    loaded_at_field="day",
    **FROM_FILE,
)
cases.check("nulls", "sparse", "null_rate", group_by="size")
cases.check("nulls_short", "sparse", "null_rate", {"where": "day > date '2024-06-04'"})
cases.check(
    "nulls_capped",
    "sparse",
    "null_rate",
    {"where": "size = 'large'"},
    columns=["at_the_limit", "high_on_that_weekday"],
    max_rate=0.15,
)
cases.model("timeless", "select fell, jumped from {{ source('raw', 'sparse') }}")
cases.check("nulls_timeless", "timeless", "null_rate", max_rate=0.2)


def test_only_a_jump_of_over_five_points_fails(outcomes):
    assert outcomes.table("nulls", "size", "rca_column", "rca_reason", "rca_rows") == [
        ("large", "broke_again", "jump", 200),
        ("large", "jumped", "jump", 31),
        ("small", "broke_again", "jump", 6),
    ]


def test_a_failure_holds_the_rates_and_the_files_of_the_null_rows(outcomes):
    row = outcomes.row("nulls", rca_column="jumped")
    assert (row["rca_period_start"], row["rca_period_end"]) == (YESTERDAY, TODAY)
    assert (row["rca_rate"], row["rca_expected"], row["rca_upper"]) == pytest.approx(
        (0.155, 0.1, 0.15)
    )
    assert files_of(row) == {"a.csv": 31}
    assert row["rca_detail"] == (
        "jumped is null in 15.5% of 200 rows on 2024-06-11;"
        " the limit is 15.0% and the usual rate 10.0%."
    )


def test_short_history_shows_no_jump(outcomes):
    assert outcomes.table("nulls_short", "rca_column", "rca_reason") == [
        ("broke_again", "all_null")
    ]


def test_max_rate_is_a_ceiling_whatever_is_usual(outcomes):
    assert outcomes.table("nulls_capped", "rca_column", "rca_reason") == [
        ("high_on_that_weekday", "above_max")
    ]


def test_without_a_timestamp_the_whole_table_is_judged(outcomes):
    assert outcomes.table(
        "nulls_timeless", "rca_column", "rca_period_start", "rca_period_rows"
    ) == [("fell", None, 6180)]
