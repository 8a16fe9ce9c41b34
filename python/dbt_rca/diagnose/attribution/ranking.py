"""The segments of a stored table that hold a change, as a clause of a diagnosis."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.diagnose.attribution.cells import BOTTOM, IS_NOW, TOP, Cell, Facts
from dbt_rca.diagnose.attribution.columns import few_valued, labels_of
from dbt_rca.diagnose.attribution.comparison import Comparison
from dbt_rca.diagnose.attribution.search import Attribution, Search, Segment
from dbt_rca.diagnose.candidates.candidate import Trail
from dbt_rca.domain.incident import Row
from dbt_rca.domain.wording import clipped, listed
from dbt_rca.sql.build import Expr, as_double, column, holds, not_null, union_all, when
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import batch_column
from dbt_rca.trace.tracer import Tracer

_LEAST_SHARE = 0.7


@dataclass(frozen=True)
class Ranking:
    found: Attribution
    table: str

    @property
    def condition(self) -> Expr:
        return self.found.condition

    @property
    def share(self) -> float:
        return sum(segment.share for segment in self.found.segments)

    @property
    def cell(self) -> Cell:
        return sum((segment.cell for segment in self.found.segments), Cell())

    @property
    def columns(self) -> set[str]:
        return {name for segment in self.found.segments for name, _ in segment.key}

    @property
    def words(self) -> str:
        return listed(map(_words, self.found.segments), last="or")

    def told(self, trail: Trail) -> Trail:
        segments = self.found.segments
        shown: list[Row] = [{"segment": _words(s), "share": round(s.share, 2)} for s in segments]
        claim = f"Segments of {self.table} that hold the change, best first"
        why = f"{min(self.share, 1):.0%} of the change is in the rows with {self.words}"
        return trail.showing(self.found.answer.evidence(claim, shown)).saying(why)


def rank_segments(
    tracer: Tracer, compared: Comparison, measure: Expr | None = None, skip: Collection[str] = ()
) -> Ranking | None:
    """Of the number of rows, or of a measure's mean. None if the change is everywhere."""
    table, is_now = compared.judged.relation, holds(compared.judged.condition)
    labels = [name for name in labels_of(tracer, table) if name not in skip]
    columns: dict[str, Expr] = {
        name: column(name) for name in few_valued(tracer, compared.both, labels)
    }
    rows, sums = compared.both, {TOP.name: as_double(exp.convert(1))}
    batch: Sequence[str] = ()
    if measure is not None:
        rows = rows.where(not_null(measure))
        sums = {TOP.name: as_double(measure), BOTTOM.name: sums[TOP.name]}
        name = batch_column(tracer, table)
        batch = [name] if name and not tracer.privacy.is_private(table, name) else []
    # Files of the past have no bearing on today's, and there are many of them.
    columns |= {name: when(is_now, column(name)) for name in batch}
    facts = rows.select({IS_NOW.name: is_now, **sums, **columns})
    return _ranked(tracer, facts, list(columns), compared.periods, table.label, batch)


def rank_differences(
    tracer: Tracer, ours: Rows, theirs: Rows, their_names: Mapping[str, str], summed: str | None
) -> Ranking | None:
    """Of two tables' counts or sums. `their_names` has the columns that both hold."""
    labels = labels_of(tracer, theirs.relation)
    shared = [n for n in labels_of(tracer, ours.relation) if their_names.get(n) in labels]
    names = few_valued(tracer, ours, [name for name in shared if name != summed])

    def side(rows: Rows, spelling: Mapping[str, str]) -> exp.Select:
        top = column(spelling.get(summed, summed)) if summed else exp.convert(1)
        # The two tables may give one column different types.
        columns = {name: exp.cast(column(spelling.get(name, name)), "text") for name in names}
        return rows.select(
            {IS_NOW.name: exp.convert(rows is ours), TOP.name: as_double(top), **columns}
        )

    facts = union_all(side(ours, {}), side(theirs, their_names))
    return _ranked(tracer, facts, names, 1, ours.relation.label)


def _ranked(
    tracer: Tracer,
    query: exp.Query,
    names: Sequence[str],
    periods: int,
    table: str,
    keep: Collection[str] = (),
) -> Ranking | None:
    if not names:
        return None
    facts = Facts(Rows(tracer.graph.define("rca_facts", query)), names, periods)
    ranking = Ranking(Search(tracer, facts, keep).attribution(), table)
    return ranking if ranking.share >= _LEAST_SHARE else None


def _words(segment: Segment) -> str:
    pairs = sorted(segment.key, key=lambda pair: pair[0])
    return " and ".join(f"{name} {quoted(value)}" for name, value in pairs)


def quoted(value: object) -> str:
    return (
        "null" if value is None else clipped(repr(value if type(value) is int else str(value)), 60)
    )
