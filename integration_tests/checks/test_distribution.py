import pytest

from support.check_cases import FROM_FILE, TIMESTAMP, TODAY, YESTERDAY, Cases, files_of

pytestmark = pytest.mark.slow_on_trino

AMOUNT = "(10 + (i * 37 + age * 11) % 90)"  # from 10 to 99, with a deviation of 26
STATUS = "case when i % 10 < 6 then 'paid' when i % 10 < 9 then 'open' else 'void' end"
EVENT = "day + (8 * 60 + (i * 7 + age) % 480) * interval '1' minute"  # office hours


def judged(then, usually):
    return f"case when age = 0 then {then} else {usually} end"


def hours_later(hours):
    return f"cast({EVENT} + {judged(round(hours * 60), 0)} * interval '1' minute as {TIMESTAMP})"


# For each column: its SQL, and the reason and rca_change that it must give.
QUANTITIES = {
    "shifted": (judged(f"{AMOUNT} + 30", AMOUNT), ("shift", 30)),
    "nudged": (judged(f"{AMOUNT} + 8", AMOUNT), None),
    "in_cents": (judged(f"{AMOUNT} * 100", AMOUNT), ("unit_change", 100)),
    "in_kilos": (judged(f"{AMOUNT} / 1000e0", AMOUNT), ("unit_change", 0.001)),
    "tripled": (judged(f"{AMOUNT} * 3", AMOUNT), ("shift", 109)),
    "added_not_scaled": (judged(f"{AMOUNT} + 440", AMOUNT), ("shift", 440)),
    "negated": (judged(f"-{AMOUNT}", AMOUNT), ("sign_flip", -1)),
    "half_negated": (judged(f"{AMOUNT} * (1 - 2 * (i % 2))", AMOUNT), ("sign_flip", -1)),
    "a_few_refunds": (f"case when age = 0 and i < 5 then -{AMOUNT} else {AMOUNT} end", None),
    "one_outlier": (f"case when age = 0 and i = 0 then 1000000 else {AMOUNT} end", None),
    "one_nan": (f"case when i = 0 then cast('NaN' as double precision) else {AMOUNT} end", None),
    "high_on_that_weekday": (f"{AMOUNT} + case when age % 7 = 0 then 50 else 0 end", None),
    "counting_up": ("(100 - age) * 200 + i", None),
    "constant": ("cast(0.1 as double precision)", None),
    "local_time": (hours_later(2), ("time_shift", 2)),
    "winter_time": (hours_later(-1), ("time_shift", -1)),
    "a_bit_later": (hours_later(0.3), None),
    "days_later": (hours_later(72), ("shift", 72)),
}
CATEGORIES = {
    "steady": STATUS,
    "gained": f"case when age = 0 and i = 0 then 'chargeback' else {STATUS} end",
    "lost": judged(f"replace({STATUS}, 'void', 'open')", STATUS),
    "tilted": judged("i % 10 < 2", "i % 10 < 6"),
    "leaning": judged("i % 100 < 52", "i % 10 < 6"),
    "rare_one_absent": f"case when age > 0 and i = 0 then 'rare' else {STATUS} end",
    "ever_new": "'order ' || cast(age * 200 + i as varchar)",
    "code": judged("case when i < 3 then 500 else 200 end", 200),
}
SQL = {name: sql for name, (sql, _) in QUANTITIES.items()} | CATEGORIES

cases = Cases()
cases.source_from(
    "measured",
    f"""select {", ".join(f"{sql} as {name}" for name, sql in SQL.items())},
      cast(day + interval '23' hour as {TIMESTAMP}) as loaded_at, i % 2 as half,
      case when i < 3 then 'a.csv' else 'b.csv' end as file
    from (
      select i as age, timestamp '{YESTERDAY}' - i * interval '1' day as day
      from {{schema}}.numbers where i < 29
    ) days, {{schema}}.numbers
    where i < 200""",
    loaded_at_field="loaded_at",
    **FROM_FILE,
)
cases.check("moved", "measured", "distribution", columns=list(QUANTITIES))
cases.check(
    "mixed", "measured", "distribution", columns=list(CATEGORIES), categorical_columns="code"
)
cases.check(
    "clock",
    "measured",
    "distribution",
    columns=["local_time", "gained"],
    timestamp_column="local_time",
    group_by="half",
)
cases.check(
    "clock_near_miss",
    "measured",
    "distribution",
    column="a_bit_later",
    timestamp_column="a_bit_later",
)
cases.check(
    "moved_short",
    "measured",
    "distribution",
    {"where": "loaded_at > date '2024-06-05'"},
    columns=["in_cents", "gained"],
)


@pytest.mark.parametrize("column", QUANTITIES)
def test_a_moved_quantity_is_named(outcomes, column):
    found = {
        row["rca_column"]: (row["rca_reason"], row["rca_change"]) for row in outcomes.rows("moved")
    }
    expected = QUANTITIES[column][1]
    assert found.get(column) == (expected and (expected[0], pytest.approx(expected[1], rel=0.03)))


def test_a_failure_holds_the_period_the_means_and_the_files(outcomes):
    row = outcomes.row("moved", rca_column="in_cents")
    assert (row["rca_period_start"], row["rca_period_end"], row["rca_rows"]) == (
        YESTERDAY,
        TODAY,
        200,
    )
    assert (row["rca_observed"], row["rca_expected"]) == pytest.approx((5450, 54.5), rel=0.02)
    assert files_of(row) == {"a.csv": 3, "b.csv": 197}
    assert (
        row["rca_detail"]
        == "in_cents is 100 times larger than usual on 2024-06-11, as if its unit had changed."
    )


def test_categories_that_appear_vanish_or_change_share(outcomes):
    assert outcomes.table("mixed", "rca_column", "rca_category", "rca_reason", "rca_rows") == [
        ("code", "500", "new_category", 3),
        ("gained", "chargeback", "new_category", 1),
        ("lost", "void", "missing_category", 0),
        ("tilted", "false", "share_change", 160),
        ("tilted", "true", "share_change", 40),
    ]
    assert files_of(outcomes.row("mixed", rca_column="code")) == {"a.csv": 3}
    row = outcomes.row("mixed", rca_category="true")
    assert (row["rca_observed"], row["rca_expected"]) == pytest.approx((0.2, 0.6))


def test_the_timestamp_itself_is_judged_by_its_time_of_day(outcomes):
    assert outcomes.table("clock", "half", "rca_column", "rca_reason", "rca_change") == [
        (0, "gained", "new_category", 0.01),
        (0, "local_time", "time_shift", 2),
        (1, "local_time", "time_shift", 2),
    ]
    assert outcomes.rows("clock_near_miss") == []


def test_short_history_is_silent(outcomes):
    assert outcomes.rows("moved_short") == []
