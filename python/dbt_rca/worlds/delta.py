"""How one set of rows differs from another. Copies count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from dbt_rca.domain.plan import RowCounts
from dbt_rca.sql.build import (
    Expr,
    choice,
    column,
    greatest,
    is_null,
    named,
    numbered,
    select,
    total,
    union_all,
    when,
)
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
    followed: Sequence[Expr] = ()
    """`keys` gives each one's greatest in the lost rows as `old0`..., in the gained as `new0`..."""

    def keys(self) -> exp.Select:
        """Each `KEY` that differs, with how many rows it has `LOST` and `GAINED`."""
        digests = self.digests or Digests.of(self.tracer)
        row = digests.identity(self.values)
        marks = {KEY.name: digests.identity(self.key) if self.key else row, "rca_row": row}
        sides = ((self.before, -1), (self.after, 1))
        followed = numbered(self.followed, "rca_followed")
        marks |= {**self.carried, **followed}
        both = union_all(*(rows.select({**marks, "rca_n": exp.convert(n)}) for rows, n in sides))
        kept = {name: greatest(column(name)) for name in followed}
        carried = {name: greatest(column(name)) for name in self.carried}
        n = column("rca_n")
        rows = select({KEY.name: KEY, n.name: total(n), **carried, **kept}, both)
        rows = rows.group_by(KEY, column("rca_row")).having(total(n).neq(0))
        sums = {
            LOST.name: total(choice([(n < 0, -n)], 0)),
            GAINED.name: total(choice([(n > 0, n)], 0)),
        }
        for at, name in enumerate(followed):
            # By the net count, since a row that only loses a copy is on both sides.
            carried[f"old{at}"] = greatest(when(n < 0, column(name)))
            carried[f"new{at}"] = greatest(when(n > 0, column(name)))
        return select({KEY.name: KEY, **sums, **carried}, rows).group_by(KEY)

    def joined(self) -> exp.Select:
        """As `keys` if no side repeats one, but with those that do not differ too."""
        key = (self.digests or Digests.of(self.tracer)).identity(self.key)
        marks = {KEY.name: key, **self.carried, **numbered(self.followed, "rca_followed")}
        outputs: dict[str, Expr] = {
            name: exp.func("coalesce", column(name, "a"), column(name, "b"))
            for name in (KEY.name, *self.carried)
        }
        for side, alias, age in ((LOST, "a", "old"), (GAINED, "b", "new")):
            outputs[side.name] = choice([(is_null(column(KEY.name, alias)), 0)], 1)
            for at in range(len(self.followed)):
                outputs[f"{age}{at}"] = column(f"rca_followed{at}", alias)
        same = column(KEY.name, "a").eq(column(KEY.name, "b"))
        query = exp.select(*named(outputs)).from_(self.before.select(marks).subquery("a"))
        return query.join(self.after.select(marks).subquery("b"), on=same, join_type="full")

    def counts(self, where: Expr | None = None) -> RowCounts:
        changed = choice([(LOST < GAINED, LOST)], GAINED)
        sums = {"added": GAINED - changed, "changed": changed, "removed": LOST - changed}
        answer = self.tracer.ask(
            select({name: total(value) for name, value in sums.items()}, self.keys(), where)
        )
        return RowCounts(**{name: int(answer[name] or 0) for name in sums})
