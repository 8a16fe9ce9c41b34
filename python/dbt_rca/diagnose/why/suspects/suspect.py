"""A fault that may have moved the number, and what the searches for one start from."""

from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dbt_rca.diagnose.attribution.comparison import Comparison
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.run_context import RunContext
from dbt_rca.diagnose.why.question import Question
from dbt_rca.diagnose.why.scopes import Scope, Upstream, columns_read, made_of, upstream_of
from dbt_rca.sql.build import all_of, column_names, fails
from dbt_rca.sql.columns import Place
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer


@dataclass(frozen=True, eq=False)
class Suspect:
    found: Candidate
    evens: bool = False
    """Rows that never came cannot be put back, so the cure takes their like out of the baseline."""
    is_old: bool = False
    """The earlier rows have the defect too, as they are read today."""


@dataclass(frozen=True)
class Feed:
    """The rows of a source on each side."""

    table: Stored
    compared: Comparison
    scope: Scope

    @property
    def is_joined(self) -> bool:
        return self.scope.is_joined

    @property
    def now(self) -> Rows:
        return self.compared.judged

    @property
    def before(self) -> Rows:
        return self.compared.before


@dataclass(frozen=True)
class Search:
    scene: RunContext
    question: Question
    is_blind: bool
    """As in `Trials`."""

    @property
    def tracer(self) -> Tracer:
        return self.question.tracer

    @cached_property
    def upstream(self) -> Upstream:
        question, sides = self.question, self.question.sides
        if question.past:
            timed = question.period.timed if question.period else exp.true()
            return upstream_of(self.tracer, Scope(question.table, timed, timed))
        both = (sides.ages[0], sides.any_earlier)
        now, before = reversed(both) if question.looks_ahead else both
        return upstream_of(self.tracer, Scope(question.table, now, before))

    @cached_property
    def feeds(self) -> list[Feed]:
        """For `--since`, the judged rows are those that were loaded since."""
        past, feeds = self.question.past, []
        for scope in self.upstream.sources:
            table = scope.relation
            assert isinstance(table, Stored)
            if past is None:
                compared = scope.compared(len(self.question.sides.earlier))
                feeds.append(Feed(table, compared, scope))
            elif later := past.later.get(table):
                compared = Comparison(Rows(table, all_of(scope.now, later)), fails(later))
                feeds.append(Feed(table, compared, scope))
        return feeds

    @cached_property
    def read(self) -> set[Place]:
        question, sides = self.question, self.question.sides
        names = [*question.gauge.measure.columns, *column_names(sides.now, sides.before)]
        return columns_read(self.tracer, question.table, names)

    @cached_property
    def measured(self) -> set[Place]:
        table, names = self.question.table, self.question.gauge.measure.columns
        return made_of(self.tracer, [(table, name) for name in names])
