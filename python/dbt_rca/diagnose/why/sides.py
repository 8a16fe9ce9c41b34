"""The rows that are asked about, and those that they are compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.sql.build import Expr, all_of, any_of, choice, column, one_of, select, union_all
from dbt_rca.sql.relations import Relation
from dbt_rca.sql.rows import Rows

AGE = column("rca_age")


@dataclass(frozen=True)
class Sides:
    """A condition for each age. Age 0 is what is asked about."""

    ages: Mapping[int, Expr]
    shared: Expr | None = None
    may_overlap: bool = False

    @property
    def now(self) -> Expr:
        return all_of(self.ages[0], self.shared)

    @property
    def earlier(self) -> list[int]:
        return [age for age in self.ages if age]

    @property
    def before(self) -> Expr:
        return all_of(self.any_earlier, self.shared)

    @property
    def any_earlier(self) -> Expr:
        return either([self.ages[age] for age in self.earlier])

    def rows(
        self, relation: Relation, outputs: Mapping[str, Expr], then: Relation | None = None
    ) -> exp.Query:
        """Each row with its `AGE`. The earlier ones are read from `then`, if that is given."""
        if then or self.may_overlap:
            parts = (
                Rows(then if then and age else relation, all_of(own, self.shared)).select(
                    {AGE.name: exp.convert(age), **outputs}
                )
                for age, own in self.ages.items()
            )
            return union_all(*parts)
        age = choice(((own, age) for age, own in self.ages.items()), None)
        chosen = all_of(either(list(self.ages.values())), self.shared)
        return select({AGE.name: age, **outputs}, relation.name, chosen)


def either(conditions: Sequence[Expr]) -> Expr:
    """As one list where it can be, which an engine tests faster."""
    first = conditions[0] if conditions else None
    if first and all(isinstance(c, exp.EQ) and c.this == first.this for c in conditions):
        values = [c.expression.copy() for c in conditions]
        if not any(value.find(exp.Column) for value in values):
            return one_of(first.this, values)
    return any_of(*conditions)
