"""What a walk has learnt so far, and what it concludes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from dbt_rca.diagnose.judge import UNTRIED, Ground, Trial, judge
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.incident import (
    Alternative,
    Evidence,
    Metric,
    Origin,
    Prevention,
    RuledOut,
    Trigger,
)
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Answer


@dataclass(frozen=True)
class Trail:
    because: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    ruled_out: tuple[RuledOut, ...] = ()
    contributing: tuple[str, ...] = ()
    tables: tuple[tuple[Rows, int | None], ...] = ()
    """The bad rows in each table on the way, from the symptom upward."""
    forks: tuple[Alternative, ...] = ()
    """The other side of each step that was chosen on a hint."""
    hides_sql: bool = False
    """Its queries have a private value written into them."""

    def saying(self, clause: str) -> "Trail":
        return replace(self, because=(*self.because, clause))

    def showing(self, *evidence: Evidence) -> "Trail":
        return replace(self, evidence=(*self.evidence, *evidence))

    def counting(self, answer: Answer, claim: str) -> "Trail":
        return self if answer.is_partial else self.showing(answer.evidence(claim))

    def clearing(self, hypothesis: str, because: str) -> "Trail":
        cleared = RuledOut(hypothesis=hypothesis, because=because)
        return replace(self, ruled_out=(*self.ruled_out, cleared))

    def noting(self, factor: str) -> "Trail":
        return replace(self, contributing=(*self.contributing, factor))

    def passing(self, rows: Rows, count: int | None) -> "Trail":
        return replace(self, tables=(*self.tables, (rows, count)))

    def hiding_sql(self) -> "Trail":
        return replace(self, hides_sql=True)

    def forking(self, other: Alternative, *, when: bool = True) -> "Trail":
        return replace(self, forks=(*self.forks, other)) if when else self


@dataclass(frozen=True)
class Rival:
    told: Alternative
    trial: Trial = UNTRIED


@dataclass(frozen=True, kw_only=True)
class Candidate:
    cause: Cause
    category: Category
    origin: Origin
    trail: Trail
    next_step: str
    """It leaves the machine in alerts, so it holds no row values."""
    rows: Rows | None = None
    """The rows at fault, in any relation. They are traced to their files or batches."""
    columns: tuple[str, ...] = ()
    """Which columns of those rows matter."""
    named_by: tuple[str, ...] = ()
    """The columns to name those rows by, where their source has no file or batch."""
    are_copies: bool = False
    """They repeat other rows exactly, or a key that is their table's own."""
    misheld: tuple[Rows, ...] = ()
    """Where the origin's table is wrong: rows that it holds, and rows that its SQL gives."""
    at_the_table: Trail | None = None
    """For such a table, the trail before anything was made of it."""
    misheld_columns: tuple[str, ...] = ()
    repeats: tuple[str, ...] = ()
    """The key, if those rows are wrong in being there several times."""
    cure: Mapping[Relation, Relation] = field(default_factory=dict)
    """Relations as they would be without the fault. The failure must go with them in place."""
    cure_claim: str = "without the rows at fault"
    second_cure: Mapping[Relation, Relation] = field(default_factory=dict)
    """Good values in place of the bad ones, for when leaving the rows out fails the test too."""
    ground: Ground | None = None
    """Only where the walk itself has shown one. Otherwise `verdicts/grounds.py` looks for it."""
    trial: Trial = UNTRIED
    rivals: tuple[Rival, ...] = ()
    if_always_so: Alternative | None = None
    """The rival if the source was always like this. A good run of the same code defeats it."""
    trigger: Trigger | None = None
    began: datetime | None = None
    metric: Metric | None = None
    prevention: Prevention | None = None
    is_new_code: bool = False
    is_an_outlier: bool = False
    """No test rejects its values. They only stand out from the others."""
    is_a_guess: bool = False
    """Its rows are only those behind the failure, so nothing may be done to them."""
    rows_are_unusual: bool = False
    """The code is at fault, but only because these rows are unlike any before."""

    @property
    def confidence(self) -> Confidence:
        if self.cause is Cause.UNKNOWN:
            return Confidence.UNKNOWN
        return judge(self._story, (rival.trial for rival in self._all_rivals))

    @property
    def is_proven(self) -> bool:
        return self.confidence is Confidence.PROVEN

    @property
    def is_unexplained(self) -> bool:
        return self.cause is Cause.UNKNOWN or self.is_a_guess

    @property
    def is_cured(self) -> bool:
        return self.trial.cures

    @property
    def alternatives(self) -> tuple[Alternative, ...]:
        left = (r.told for r in self._all_rivals if r.trial.survives_beside(self._story))
        return () if self.cause is Cause.UNKNOWN else tuple({o.story: o for o in left}.values())

    @property
    def _story(self) -> Trial:
        return replace(self.trial, ground=self.ground)

    @property
    def _all_rivals(self) -> list[Rival]:
        return [*self.rivals, *map(Rival, self.trail.forks)]

    def or_else(self, story: str, settled_by: str) -> "Candidate":
        """Another story fits the same evidence, and no query can choose."""
        return self.against(Rival(Alternative(story=story, settled_by=settled_by)))

    def against(self, rival: Rival) -> "Candidate":
        return replace(self, rivals=(*self.rivals, rival))

    def as_rival(self, story: str, settled_by: str) -> Rival:
        told = Alternative(
            story=story,
            settled_by=settled_by,
            cause=self.cause,
            category=self.category,
            origin=self.origin,
        )
        return Rival(told, self._story)

    def with_second_cure(self) -> "Candidate":
        if not self.second_cure:
            return self
        claim = "with ordinary values in the rows at fault"
        return replace(self, cure=self.second_cure, second_cure={}, cure_claim=claim)

    @property
    def blames_rows(self) -> bool:
        """Otherwise the rows are only what the fault happened to, and their files are innocent."""
        return self.category is Category.DATA or (self.rows_are_unusual and not self.is_new_code)

    @property
    def is_open(self) -> bool:
        """Something else may explain the failure better."""
        vague = self.cause in (Cause.UNKNOWN, Cause.WRONG_EXPRESSION) or self.trail.forks
        is_shown = self.is_cured and not self.trail.forks
        return bool(vague) and not (self.rivals or is_shown)


def dead_end(origin: Origin, trail: Trail, why: str, rows: Rows | None = None) -> Candidate:
    """The walk got this far, and cannot name a cause."""
    place = f" of {origin.file}" if origin.file and origin.file.endswith(".sql") else ""
    return Candidate(
        cause=Cause.UNKNOWN,
        category=Category.UNKNOWN,
        origin=origin,
        trail=trail.saying(why),
        rows=rows,
        next_step=f"Compare the failing rows with the inputs{place}."
        " --format markdown shows the queries so far.",
    )
