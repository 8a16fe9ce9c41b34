"""The one place that grants `proven`. Everything else proposes stories, and tries them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from dbt_rca.domain.causes import Confidence


class Ground(IntEnum):
    """Why the blame lies here, since deleting the failing rows always passes. Weakest first."""

    ONLY_OPERATOR = 1
    """Sound rows go into this step, and no other step on their way makes the defect."""
    EARLIER_STATE = 2
    """The cure is the code or the data as they really were."""
    BROKEN_CONSTRAINT = 3
    """The origin breaks a rule that is declared, or that was true of every earlier load."""
    COUNTS = 4
    """Rows that never came cannot be replayed, and the counts at each step show where they lack."""
    NAMED_BY_ENGINE = 5
    """The engine's or the scheduler's own words name the spot."""

    @property
    def needs_no_replay(self) -> bool:
        return self >= Ground.COUNTS


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What was found when one story was tried."""

    ground: Ground | None = None
    """Its strongest."""
    reproduces: bool = False
    """With the same tables recomputed and nothing cured, the failure is still there."""
    ends_it: bool | None = None
    """Its cure ends the failure by dbt's own rule. None if that could not be tried."""

    @property
    def cures(self) -> bool:
        return bool(self.reproduces and self.ends_it)

    def survives_beside(self, story: "Trial") -> bool:
        """As a rival: it was left untried, or it passes on grounds that are as strong."""
        if self.ends_it is None:
            return True
        return self.ends_it and (self.ground or 0) >= (story.ground or 0)


UNTRIED = Trial()


def judge(story: Trial, rivals: Iterable[Trial] = ()) -> Confidence:
    if story.ground is None or any(rival.survives_beside(story) for rival in rivals):
        return Confidence.LIKELY
    is_shown = story.ground.needs_no_replay or story.cures
    return Confidence.PROVEN if is_shown else Confidence.LIKELY
