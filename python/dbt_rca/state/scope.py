"""History is kept apart by project and target, so that a pass in dev resolves nothing in prod."""

import sqlalchemy as sa
from msgspec import Struct


class Scope(Struct, frozen=True):
    project: str
    target: str
    place: str = ""
    """Where the target leads. Empty for wherever it does, and in rows that do not say."""

    def of(self, table: sa.Table) -> sa.ColumnElement[bool]:
        named = self.anywhere(table)
        return named & table.c.place.in_((self.place, "")) if self.place else named

    def anywhere(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.project == self.project) & (table.c.target == self.target)
