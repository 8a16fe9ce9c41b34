"""The red build of a seed."""

from dataclasses import dataclass
from itertools import count
from random import Random

from dbt_rca.diagnose import diagnose
from dbt_rca.diagnose.run_context import GoodRun, RunContext
from support.mutants import faults
from support.mutants.builds import Nights
from support.mutants.designs import Design
from support.mutants.faults import Truth

# The planters of each kind, and whether a harmless commit lands on the same day.
_DATA = (faults.bad_value, faults.resent_rows, faults.missing_rows)
KINDS = {
    "bad value": ([faults.bad_value], False),
    "bad edit": ([faults.bad_edit], False),
    "latent bug": ([faults.latent_bug], False),
    "resent rows": ([faults.resent_rows], False),
    "bad data, harmless commit": (_DATA, True),
    "missing rows": ([faults.missing_rows], False),
    "latent bug, harmless commit": ([faults.latent_bug], True),
    "bad data and a bad edit": (_DATA, False),
}
_TURNS = (*KINDS, "bad value", "bad edit", "latent bug", "bad data, harmless commit", "bad edit")


@dataclass(frozen=True)
class Case:
    seed: int
    kind: str
    truths: tuple[Truth, ...]
    nights: Nights
    has_good_run: bool

    def diagnosis(self):
        nights, w = self.nights, self.nights.warehouse
        good = GoodRun(project=nights.good_project, run=nights.good_run)
        w.renew()
        last_good = good if self.has_good_run else None
        return diagnose(
            RunContext(project=w.project, run=nights.run, reader=w, compiler=w, last_good=last_good)
        )


def red_build(seed: int) -> Case:
    kind = _TURNS[seed % len(_TURNS)]
    attempts = (_attempt(Random(f"{seed}/{number}"), seed, kind) for number in count())
    return next(filter(None, attempts))


def _attempt(rng, seed, kind):
    planters, has_commit = KINDS[kind]
    design, stops = Design(rng), rng.random() < 0.5
    if (fault := rng.choice(planters)(rng, design)) is None:
        return None
    if has_commit:
        fault = faults.with_harmless_commit(rng, design, fault)

    def play(night, tests=None):
        return Nights(design, night, stops_at_failures=stops, tests=tests)

    nights, truths = play(fault.night), (fault.truth,)
    if not nights.was_green or not nights.red:
        return None
    if play(fault.mended, nights.tests).red:
        return None
    if kind == "bad data and a bad edit":
        edit = faults.bad_edit(rng, design)
        alone = play(edit.night, nights.tests).red
        if not alone or alone & nights.red:
            return None
        both = play(fault.night + edit.night)
        # Each must show in tests of its own, or one could hide the other.
        if both.red != alone | nights.red:
            return None
        nights, truths = both, (fault.truth, edit.truth)
    return Case(
        seed, kind, truths, nights, has_good_run=rng.random() < (0.85 if has_commit else 0.55)
    )
