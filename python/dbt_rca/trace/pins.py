"""Keys that were fetched once, so that later statements list them instead of computing them."""

from collections import Counter
from dataclasses import replace

from sqlglot import exp

from dbt_rca.domain.reading import Reader
from dbt_rca.sql.build import Expr, column, count_if, greatest, is_null, least, select
from dbt_rca.sql.graph import Graph, Keys, Pinned
from dbt_rca.sql.key_lists import as_number
from dbt_rca.sql.relations import Relation

_MOST_KEYS = 1000


class Pins:
    def __init__(self, graph: Graph, reader: Reader) -> None:
        self._graph, self._reader = graph, reader
        self._pinned = Pinned()
        self._first: dict[Relation, list[tuple[str, ...]]] = {}
        """Some of the keys, where there are too many."""
        self._too_many: set[Relation] = set()
        self._uses: Counter[Relation] = Counter()

    def exactly(self, query: exp.Query) -> Pinned:
        """Each step's keys are computed from the last step's, so a long walk would redo it all.

        Keys that are needed again, or rest on others, are fetched once if they are few.
        """
        for keys in self._unpinned(query):
            earlier = set(self._unpinned(keys.body))
            self._uses[keys] += 1
            if keys in self._too_many or earlier & self._too_many:
                self._too_many.add(keys)
            elif self._uses[keys] > 1 or earlier:
                self._fetch(keys)
        return self._pinned

    def partly(self, query: exp.Query) -> Pinned:
        """For a query that any of the keys will do for."""
        for keys in self._unpinned(query):
            if keys not in self._too_many:
                self._fetch(keys)
        direct = set(self._graph.read_by(query))
        first = {keys: some for keys, some in self._first.items() if keys in direct}
        return replace(self._pinned, lists={**self._pinned.lists, **first})

    def sampled(self, query: exp.Query) -> Pinned | None:
        """With the first of the keys in place of too many. None if it reads no such keys."""
        first = {keys: self._first[keys] for keys in self._unpinned(query) if keys in self._first}
        return replace(self._pinned, lists={**self._pinned.lists, **first}) if first else None

    def _unpinned(self, query: Expr) -> list[Relation]:
        needed = self._graph.needed_by(query, self._pinned)
        return [k for k in needed if isinstance(k, Keys) and k not in self._pinned.lists]

    def _fetch(self, keys: Relation) -> None:
        sql = self._graph.sql(self._survey(keys), self._pinned)
        records = self._reader.query(sql, _MOST_KEYS + 1)
        rows = sorted(tuple(record[name] for name in keys.columns) for record in records)
        if len(rows) <= _MOST_KEYS:
            self._pinned.lists[keys] = rows
            return
        self._too_many.add(keys)
        self._first[keys] = rows
        record = records[0]
        if record.get("nulls") == 0 and record["lowest"] is not None:
            self._pinned.spans[keys] = range(int(record["lowest"]), int(record["highest"]) + 1)

    def _survey(self, keys: Relation) -> exp.Select:
        """The first keys, and for whole numbers the span of them all."""
        few = select(keys.every_column(), keys.name).limit(_MOST_KEYS + 1)
        if self._graph.number_behind(keys) is None:
            return few
        number = as_number(column(keys.columns[0]))
        ends = {"lowest": least(number), "highest": greatest(number)}
        span = select(ends | {"nulls": count_if(is_null(number))}, keys.name)
        return (
            exp.select("*")
            .from_(few.subquery("few"))
            .join(span.subquery("span"), join_type="cross")
        )
