"""The type of a value, where the SQL plainly shows it: a cast, or a stored column passed on."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from dbt_rca.sql.build import Expr
from dbt_rca.sql.relations import Relation, SetOperation, Stored, sources_of

Lookup = Callable[[Expr], Relation | None]


def stored_type(stored: Stored, name: str, dialect: Dialect) -> exp.DataType | None:
    kind = _parsed(stored.types[name], dialect) if name in stored.types else None
    return kind and kind.copy()


@lru_cache(maxsize=256)
def _parsed(spelled: str, dialect: Dialect) -> exp.DataType | None:
    try:
        return exp.DataType.build(spelled, dialect=dialect)
    except SqlglotError:
        return None


def _boolean_among(kinds: Iterable[exp.DataType | None]) -> exp.DataType | None:
    """Of a union's branches. Other types may widen to that of a branch which is not known."""
    return next((kind for kind in kinds if kind and kind.sql().lower() == "boolean"), None)


class PlainTypes:
    def __init__(self, relation_at: Lookup, dialect: Dialect) -> None:
        self._relation_at, self._dialect = relation_at, dialect
        self._known: dict[tuple[Relation, str], exp.DataType | None] = {}

    def of(self, value: Expr) -> exp.DataType | None:
        """The value must still be in its place in a query."""
        value = value.unalias().unnest()
        if isinstance(value, exp.Cast):
            return value.to
        if isinstance(value, exp.Window) and isinstance(value.this, exp.RowNumber):
            return exp.DataType.build("bigint")
        query = value.find_ancestor(exp.Select)
        if not isinstance(value, exp.Column) or query is None:
            return None
        sources = [s for s in sources_of(query) if value.table in ("", s.alias_or_name)]
        if len(sources) != 1 or sources[0].alias_column_names or sources[0].args.get("pivots"):
            return None
        if relation := self._relation_at(sources[0]):
            return self._in_relation(relation, value.name)
        return self._in_query(sources[0], value.name)

    def _in_relation(self, relation: Relation, name: str) -> exp.DataType | None:
        if (relation, name) not in self._known:
            self._known[relation, name] = self._find(relation, name)
        return self._known[relation, name]

    def _find(self, relation: Relation, name: str) -> exp.DataType | None:
        if isinstance(relation, Stored):
            return stored_type(relation, name, self._dialect)
        if not isinstance(relation, SetOperation):
            return self._in_query(relation.body, name)
        each = ((branch, relation.outputs_of(branch).get(name)) for branch in relation.reads)
        kinds = {
            self._in_relation(b, v.name) if isinstance(v, exp.Column) else None for b, v in each
        }
        return kinds.pop() if len(kinds) == 1 else _boolean_among(kinds)

    def _in_query(self, query: Expr, name: str) -> exp.DataType | None:
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            return _boolean_among(self._in_query(side, name) for side in (query.left, query.right))
        if not isinstance(query, exp.Select) or query.args.get("with_"):
            return None
        output = next((item for item in query.expressions if item.alias_or_name == name), None)
        return None if output is None else self.of(output)
