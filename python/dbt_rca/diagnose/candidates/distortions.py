"""One thing that was done to every value of some rows, and can be undone."""

from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.prevention import distribution_test
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Alternative, Evidence
from dbt_rca.sql.build import Expr, column
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer


@dataclass(frozen=True, kw_only=True)
class Distortion:
    cause: Cause
    rows: Rows
    name: str
    words: str
    """What the column is like in those rows: `has the opposite sign`."""
    undone: Expr
    evidence: Evidence
    doubt: Alternative | None = None

    def finding(self, tracer: Tracer, trail: Trail) -> Candidate:
        """Its cure converts the values. Leaving the rows out would cure any fault in them."""
        table, name = self.rows.relation, self.name
        why = f"{name} in {table.label} {self.words}{from_batches(tracer, self.rows)}"
        trail = trail.showing(self.evidence).saying(why)
        found = Candidate(
            cause=self.cause,
            category=Category.DATA,
            origin=tracer.origin(table, column=name),
            trail=trail.forking(self.doubt) if self.doubt else trail,
            rows=self.rows,
            columns=(name,),
            cure={table: corrected(tracer, self.rows, name, self.undone)},
            cure_claim=f"with {name} converted back in those rows",
            next_step=(
                f"Ask the sender of {table.label} what changed in {name},"
                " then reload or convert those rows."
            ),
        )
        return replace(found, prevention=distribution_test(tracer, table, name))


def corrected(tracer: Tracer, rows: Rows, name: str, value: Expr) -> Relation:
    """The table, with another value for one column of these rows."""
    table = rows.relation
    kind = tracer.type_of(table, name) if isinstance(table, Stored) else None
    typed = exp.Cast(this=value.copy(), to=kind) if kind else value
    either = exp.case().when(rows.condition, typed).else_(column(name))
    return tracer.graph.rewrite(table, Rows(table).select({**table.every_column(), name: either}))
