from datetime import timedelta

import pytest

from support.check_cases import FROM_FILE, TIMESTAMP, YESTERDAY, Cases, files_of, noon

pytestmark = pytest.mark.slow_on_trino


def payments(age, batch, *amounts):
    return [(noon(age), batch, amount, amount, f"{age}.csv") for amount in amounts]


EQUAL = payments(0, "equal", 0.1, 0.2, 0.7) + payments(0, None, 1)
cases = Cases()
cases.source(
    "sent",
    {
        "at": TIMESTAMP,
        "batch": "varchar",
        "amount": "decimal(18, 2)",
        "weight": "real",
        "file": "varchar",
    },
    EQUAL
    + payments(-1, "still_loading", 1)
    + payments(1, "a_cent_off", 1000, 1000)
    + payments(2, "short", 5, 0)
    + payments(3, "lost", 5),
    **FROM_FILE,
)
cases.source(
    "booked",
    {
        "day": "date",
        "batch": "varchar",
        "amount": "decimal(18, 2)",
        "weight": "double precision",
        "file": "varchar",
    },
    [
        (at.date(), *rest)
        for at, *rest in EQUAL
        + payments(1, "a_cent_off", 1000, 1000.01)
        + payments(2, "short", 5)
        + payments(4, "invented", 5)
    ],
    **FROM_FILE,
)
SENT = {"upstream": "source('raw', 'sent')", "sum_columns": ["amount", "weight"]}
DAILY = SENT | {"timestamp_column": "day", "upstream_columns": {"day": "at"}}
cases.check("daily", "booked", "reconciliation", **DAILY, group_by="batch")
cases.check("recent", "booked", "reconciliation", **DAILY, periods=3, tolerance=0.001)
cases.check("totals", "booked", "reconciliation", {"where": "batch in ('equal', 'lost')"}, **SENT)


def test_each_difference_is_reported_once_for_its_batch(outcomes):
    assert outcomes.table("daily", "batch", "rca_reason", "rca_column", "rca_difference") == [
        ("a_cent_off", "sum_mismatch", "amount", 0.01),
        ("a_cent_off", "sum_mismatch", "weight", pytest.approx(0.01)),
        ("invented", "extra", None, 1),
        ("lost", "missing", None, -1),
        ("short", "count_mismatch", None, -1),
    ]


def test_a_failure_holds_its_period_and_the_files_of_the_side_that_has_rows(outcomes):
    lost, invented = outcomes.row("daily", batch="lost"), outcomes.row("daily", batch="invented")
    start = YESTERDAY - timedelta(days=3)
    assert (lost["rca_period_start"], lost["rca_period_end"]) == (start, start + timedelta(days=1))
    assert (files_of(lost), files_of(invented)) == ({"3.csv": 1}, {"4.csv": 1})
    assert invented["rca_source_refs"][0]["node"] == "source.shop.raw.booked"


def test_small_differences_and_old_periods_can_be_let_pass(outcomes):
    assert outcomes.table("recent", "rca_reason", "rca_model_value", "rca_upstream_value") == [
        ("count_mismatch", 1, 2)
    ]


def test_without_a_period_the_whole_tables_are_compared(outcomes):
    assert outcomes.table(
        "totals", "rca_reason", "rca_column", "rca_model_value", "rca_upstream_value"
    ) == [
        ("count_mismatch", None, 3, 4),
        ("sum_mismatch", "amount", 1, 6),
        ("sum_mismatch", "weight", pytest.approx(1), pytest.approx(6)),
    ]
