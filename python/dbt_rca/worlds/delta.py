"""How one set of rows differs from another. Copies count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from dbt_rca.domain.plan import RowCounts
from dbt_rca.sql.build import Expr, choice, column, greatest, select, total, union_all
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer
from dbt_rca.worlds.values import Digests

KEY, LOST, GAINED = column("rca_key"), column("rca_lost"), column("rca_gained")


@dataclass(frozen=True)
class Delta:
    tracer: Tracer
    before: Rows
    after: Rows
    values: Sequence[Expr]
    """What is compared."""
    key: Sequence[Expr] = ()
    """A row that goes and one that comes under the same key are one changed row."""
    digests: Digests | None = None
    carried: Mapping[str, Expr] = field(default_factory=dict)
    """Further values, of which `keys` gives the greatest in each key's differing rows."""

    def keys(self) -> exp.Select:
        """Each `KEY` that differs, with how many rows it has `LOST` and `GAINED`."""
        digests = self.digests or Digests.of(self.tracer)
        row = digests.identity(self.values)
        marks = {KEY.name: digests.identity(self.key) if self.key else row, "rca_row": row}
        sides = ((self.before, -1), (self.after, 1))
        both = union_all(
            *(rows.select({**marks, "rca_n": exp.convert(n), **self.carried}) for rows, n in sides)
        )
        carried = {name: greatest(column(name)) for name in self.carried}
        n = column("rca_n")
        rows = select({KEY.name: KEY, n.name: total(n), **carried}, both)
        rows = rows.group_by(KEY, column("rca_row")).having(total(n).neq(0))
        sums = {
            LOST.name: total(choice([(n < 0, -n)], 0)),
            GAINED.name: total(choice([(n > 0, n)], 0)),
        }
        return select({KEY.name: KEY, **sums, **carried}, rows).group_by(KEY)

    def counts(self, where: Expr | None = None) -> RowCounts:
        changed = choice([(LOST < GAINED, LOST)], GAINED)
        sums = {"added": GAINED - changed, "changed": changed, "removed": LOST - changed}
        answer = self.tracer.ask(
            select({name: total(value) for name, value in sums.items()}, self.keys(), where)
        )
        return RowCounts(**{name: int(answer[name] or 0) for name in sums})
