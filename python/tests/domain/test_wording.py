from datetime import datetime, timedelta

import pytest

from dbt_rca.domain.wording import counted, lasting, listed, printable, utc


def test_counts_agree_with_their_noun():
    assert [counted(n, "batch", "batches") for n in (0, 1, 1200)] == [
        "0 batches",
        "1 batch",
        "1,200 batches",
    ]


@pytest.mark.parametrize(
    ("names", "text"),
    [("", ""), ("a", "a"), ("abc", "a, b and c"), ("abcde", "a, b, c and 2 more")],
)
def test_lists_say_what_they_leave_out(names, text):
    assert listed(names, limit=3) == text


@pytest.mark.parametrize("moment", ["2026-06-01T02:14", "2026-05-31T22:14-04:00"])
def test_times_are_shown_in_utc(moment):
    assert utc(datetime.fromisoformat(moment)) == "2026-06-01 02:14 UTC"


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.2, "0 s"), (194, "3 min 14 s"), (7205, "2 h"), (90061, "1 d 1 h")]
)
def test_durations_keep_their_two_largest_units(seconds, text):
    assert lasting(timedelta(seconds=seconds)) == lasting(seconds) == text


def test_control_characters_are_spelled_out_and_other_scripts_kept():
    assert printable("\x1b[2J\u202e\ud800 注文\r\né") == "\\x1b[2J\\u202e\\ud800 注文\né"
