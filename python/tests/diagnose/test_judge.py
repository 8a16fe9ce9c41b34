"""Each of the judge's four conditions has a case that only it decides."""

from dataclasses import replace

import pytest

from dbt_rca.diagnose.judge import UNTRIED, Ground, Trial, judge

SOUND = Trial(ground=Ground.EARLIER_STATE, reproduces=True, ends_it=True)


def test_a_story_that_meets_all_four_conditions_is_proven():
    assert judge(SOUND) == "proven"


@pytest.mark.parametrize(
    "lack", [{"reproduces": False}, {"ends_it": False}, {"ends_it": None}, {"ground": None}]
)
def test_one_unmet_condition_leaves_it_likely(lack):
    assert judge(replace(SOUND, **lack)) == "likely"


@pytest.mark.parametrize(
    ("rival", "verdict"),
    [
        (UNTRIED, "likely"),
        (SOUND, "likely"),
        (replace(SOUND, ground=Ground.BROKEN_CONSTRAINT), "likely"),
        (replace(SOUND, ground=Ground.ONLY_OPERATOR), "proven"),
        (replace(SOUND, ground=Ground.BROKEN_CONSTRAINT, ends_it=False), "proven"),
    ],
)
def test_a_rival_survives_if_untried_or_as_well_grounded(rival, verdict):
    assert judge(SOUND, [rival]) == verdict


@pytest.mark.parametrize("ground", [Ground.COUNTS, Ground.NAMED_BY_ENGINE])
def test_counts_and_an_engine_s_words_replace_the_replay_but_not_the_rivals(ground):
    assert judge(Trial(ground=ground)) == "proven"
    assert judge(Trial(ground=ground), [UNTRIED]) == "likely"
