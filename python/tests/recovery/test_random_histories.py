"""After a resume, a table equals its twin that lived the same history without the fault.

It may ask instead, but only where something else changed in the fault's own rows.
RCA_TEST_EXAMPLES=500 runs the long search. `benchmarks.recovery.histories` counts its outcomes.
"""

import os

import pytest

from support.histories import KINDS, outcome

ONCE_WRONG = (37, 135, 140, 212, 285, 311, 341, 599, 770)
OTHER_KINDS = set(range(len(KINDS))) - {seed % len(KINDS) for seed in ONCE_WRONG}
SEEDS = {*ONCE_WRONG, *OTHER_KINDS, *range(int(os.environ.get("RCA_TEST_EXAMPLES", 0)))}


@pytest.mark.parametrize("seed", sorted(SEEDS))
def test_no_sound_row_is_lost_and_no_faulty_one_is_left_unreported(seed):
    assert outcome(seed) in ("mended", "asked")
