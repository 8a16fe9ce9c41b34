"""After a resume, a table equals its twin that lived the same history without the fault.

It may ask instead, but only where something else changed in the fault's own rows.
RCA_TEST_EXAMPLES=500 runs the long search. `benchmarks.recovery.histories` counts its outcomes.
"""

import os

import pytest

from support.histories import KINDS, outcome

EXAMPLES = int(os.environ.get("RCA_TEST_EXAMPLES", len(KINDS)))
ONCE_WRONG = (37, 135, 140, 212, 285, 311, 341, 599, 770)


@pytest.mark.parametrize("seed", sorted({*range(EXAMPLES), *ONCE_WRONG}))
def test_no_sound_row_is_lost_and_no_faulty_one_is_left_unreported(seed):
    assert outcome(seed) in ("mended", "asked")
