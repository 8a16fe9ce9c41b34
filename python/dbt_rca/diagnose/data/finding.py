"""What a walk has learnt so far, and what it concludes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.incident import Evidence, Metric, Origin, Prevention, RuledOut
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows


@dataclass(frozen=True)
class Trail:
    because: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    ruled_out: tuple[RuledOut, ...] = ()
    contributing: tuple[str, ...] = ()
    tables: tuple[tuple[Rows, int | None], ...] = ()
    """The bad rows in each table on the way, from the symptom upward."""
    is_sure: bool = True
    """False once a step was chosen on a hint, after which nothing counts as proven."""
    hides_sql: bool = False
    """Its queries have a private value written into them."""

    def saying(self, clause: str) -> "Trail":
        return replace(self, because=(*self.because, clause))

    def showing(self, *evidence: Evidence) -> "Trail":
        return replace(self, evidence=(*self.evidence, *evidence))

    def clearing(self, hypothesis: str, because: str) -> "Trail":
        cleared = RuledOut(hypothesis=hypothesis, because=because)
        return replace(self, ruled_out=(*self.ruled_out, cleared))

    def noting(self, factor: str) -> "Trail":
        return replace(self, contributing=(*self.contributing, factor))

    def passing(self, rows: Rows, count: int | None) -> "Trail":
        return replace(self, tables=(*self.tables, (rows, count)))

    def hiding_sql(self) -> "Trail":
        return replace(self, hides_sql=True)

    def unsure(self, doubtful: bool = True) -> "Trail":
        return replace(self, is_sure=self.is_sure and not doubtful)


@dataclass(frozen=True, kw_only=True)
class Finding:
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
    misheld: tuple[Rows, ...] = ()
    """Where the origin's table is wrong: rows that it holds, and rows that its SQL gives."""
    misheld_columns: tuple[str, ...] = ()
    repeats: tuple[str, ...] = ()
    """The key, if those rows are wrong in being there several times."""
    cure: Mapping[Relation, Relation] = field(default_factory=dict)
    """Relations as they would be without the fault. If the failure then goes, it is proven."""
    cure_claim: str = "without the rows at fault"
    second_cure: Mapping[Relation, Relation] = field(default_factory=dict)
    """Good values in place of the bad ones, for when leaving the rows out fails the test too."""
    confidence: Confidence = Confidence.LIKELY
    began: datetime | None = None
    metric: Metric | None = None
    prevention: Prevention | None = None
    is_new_code: bool = False
    has_rival: bool = False
    """Mending another place would end the failure too, and no query can choose between them."""
    rows_are_unusual: bool = False
    """The code is at fault, but only because these rows are unlike any before."""
    unless_new: str | None = None
    """The rival story if the source was always like this, which only a good run rules out."""

    def or_else(self, rival: str) -> "Finding":
        """Another story fits the same evidence, so this one is at most likely."""
        return replace(self, trail=self.trail.noting(rival).unsure(), has_rival=True)

    def with_second_cure(self) -> "Finding":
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
        vague = self.cause in (Cause.UNKNOWN, Cause.WRONG_EXPRESSION) or not self.trail.is_sure
        return vague and not self.has_rival and self.confidence is not Confidence.PROVEN


def dead_end(origin: Origin, trail: Trail, why: str, rows: Rows | None = None) -> Finding:
    """The walk got this far, and cannot name a cause."""
    place = f" of {origin.file}" if origin.file and origin.file.endswith(".sql") else ""
    return Finding(
        cause=Cause.UNKNOWN,
        category=Category.UNKNOWN,
        confidence=Confidence.UNKNOWN,
        origin=origin,
        trail=trail.saying(why),
        rows=rows,
        next_step=f"Compare the failing rows with the inputs{place}."
        " --format markdown shows the queries so far.",
    )
