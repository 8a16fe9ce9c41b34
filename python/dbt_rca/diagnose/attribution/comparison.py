"""Two sets of rows of one relation."""

from dataclasses import dataclass

from dbt_rca.sql.build import Expr, any_of
from dbt_rca.sql.rows import Rows


@dataclass(frozen=True)
class Comparison:
    """The rows in the judged period, and in some usual ones."""

    judged: Rows
    usual: Expr
    periods: int = 1
    """How many periods the usual rows span."""

    @property
    def before(self) -> Rows:
        return Rows(self.judged.relation, self.usual)

    @property
    def both(self) -> Rows:
        return Rows(self.judged.relation, any_of(self.judged.condition, self.usual))
