"""The clock's macros, which need no table: a model renders what they return."""

import pytest

from support.check_cases import Cases

pytestmark = pytest.mark.slow_on_trino

SPELLINGS = {
    "2024-06-01": "2024-06-01 00:00:00+00:00",
    "2024-06-01 6:30": "2024-06-01 06:30:00+00:00",
    "2024-06-01T06:30:15.5Z": "2024-06-01 06:30:15.500000+00:00",
    "2024-06-01 06:30:00-05:30": "2024-06-01 12:00:00+00:00",
    "2024-06-01 06:30:00 utc": "2024-06-01 06:30:00+00:00",
    "2023-02-29": "None",
    "2024-06-01 24:00": "None",
    "01/06/2024": "None",
}
# In New York: (the time in UTC, the period) gives the judged period's start and end.
CLOCK_CHANGES = {
    ("2024-03-10 07:30", "hour"): "2024-03-10 01:00:00-05:00 2024-03-10 03:00:00-04:00",
    ("2024-03-11 12:00", "day"): "2024-03-10 00:00:00-05:00 2024-03-11 00:00:00-04:00",
    ("2024-11-04 12:00", "day"): "2024-11-03 00:00:00-04:00 2024-11-04 00:00:00-05:00",
    ("2024-01-01 04:00", "month"): "2023-11-01 00:00:00-04:00 2023-12-01 00:00:00-05:00",
}

cases = Cases()
cases.model(
    "clock_readings",
    f"""
    {{% set zone = modules.pytz.timezone('America/New_York') %}}
    select 1 as one /*
    {{% for text in {list(SPELLINGS)} %}}
    [{{{{ text }}}} is {{{{ dbt_rca._parse_time(text) }}}}]
    {{% endfor %}}
    {{% for now, unit in {list(CLOCK_CHANGES)} %}}
    {{% set table = {{'now': dbt_rca._parse_time(now), 'zone': zone}} %}}
    {{% set periods = dbt_rca._periods(table, {{'kind': 'timestamptz'}}, unit, 7) %}}
    [{{{{ now }}}} judges {{{{ periods.start }}}} {{{{ periods.end }}}}]
    {{% endfor %}} */
    """,
)


@pytest.mark.parametrize("text", SPELLINGS)
def test_times_are_read_as_people_write_them(outcomes, text):
    assert f"[{text} is {SPELLINGS[text]}]" in outcomes.results["clock_readings"]["compiled_code"]


@pytest.mark.parametrize("case", CLOCK_CHANGES)
def test_periods_follow_the_local_calendar(outcomes, case):
    rendered = outcomes.results["clock_readings"]["compiled_code"]
    assert f"[{case[0]} judges {CLOCK_CHANGES[case]}]" in rendered
