"""Names the relations, and writes a query over them as one statement."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, cast

from sqlglot import Dialect, exp
from sqlglot.dialects import DuckDB, Postgres

from dbt_rca.sql.build import (
    Expr,
    all_of,
    among,
    column,
    identifier,
    row_key,
    select,
    table,
    written,
)
from dbt_rca.sql.key_lists import (
    TypeOf,
    can_be_a_join,
    count_without_texts,
    hashed,
    in_list,
    whole_number_in,
    within,
)
from dbt_rca.sql.relations import Opaque, Relation, Select, SetOperation, Stored
from dbt_rca.sql.stored_types import PlainTypes

Step = TypeVar("Step")
_NUMBER = "rca_number"


@dataclass(frozen=True)
class Pinned:
    """What has been fetched of some keys."""

    lists: dict[Relation, Sequence[Sequence[str]]] = field(default_factory=dict)
    spans: dict[Relation, range] = field(default_factory=dict)
    """Where whole numbers are too many to list. Those of one load tend to lie close together."""


@dataclass(eq=False, kw_only=True)
class Settled(Relation):
    """It goes on reading the data that it was written for, in every variant of its readers."""


@dataclass(eq=False, kw_only=True)
class Keys(Settled):
    """Distinct texts that stand for rows. Being text, they can be fetched and written back."""


class Graph:
    def __init__(
        self, dialect: str, respell: Callable[[Expr, TypeOf], None] = lambda *_: None
    ) -> None:
        """`respell` is the engine's last word on each part of a statement."""
        self._respell = respell
        self.dialect = Dialect.get_or_raise(dialect)
        self._relations: dict[str, Relation] = {}
        self._taken: set[str] = set()
        self._keys: dict[str, Relation] = {}
        self._texts: dict[Relation, tuple[str, list[Relation]] | None] = {}
        self._types = PlainTypes(self.get, self.dialect)

    def fold(self, name: str, *, quoted: bool = True) -> str:
        """A name as the engine compares it."""
        return self.dialect.normalize_identifier(exp.to_identifier(name, quoted=quoted)).name

    def new_name(self, hint: str) -> str:
        stem = name = self.fold(hint[:40].lower(), quoted=False)
        suffix = 1
        while name in self._taken:
            suffix += 1
            name = f"{stem}_{suffix}"
        self._taken.add(name)
        return name

    def reserve(self, name: str) -> None:
        """Keeps a name that users' SQL needs for itself from being given to a relation."""
        self._taken.add(name)

    def register(self, relation: Relation) -> None:
        self._relations[relation.name] = relation

    def get(self, reference: Expr) -> Relation | None:
        plain = isinstance(reference, exp.Table) and not reference.args.get("db")
        return self._relations.get(reference.name) if plain else None

    def read_by(self, *expressions: Expr) -> tuple[Relation, ...]:
        found = (self.get(t) for e in expressions for t in e.find_all(exp.Table))
        return tuple(dict.fromkeys(relation for relation in found if relation))

    def define(self, hint: str, query: exp.Query, kind: type[Relation] = Opaque) -> Relation:
        """Names a query of our own, so that others can read it."""
        relation = kind(
            name=self.new_name(hint),
            columns=tuple(query.named_selects),
            body=query,
            reads=self.read_by(query),
        )
        self.register(relation)
        return relation

    def rewrite(self, relation: Relation, body: exp.Query) -> Relation:
        """A relation to stand in for this one, with another body."""
        return self.define(f"{relation.label}_if", body)

    def keys(self, query: exp.Select) -> Relation:
        """Names the distinct rows of a query whose columns are all `row_key`s."""
        if (text := self.text_of(query)) not in self._keys:
            self._keys[text] = self.define("rca_keys", query.distinct(), Keys)
        return self._keys[text]

    def number_behind(self, keys: Relation) -> Expr | None:
        """The value that the keys are made of, if that is one whole number."""
        outputs = keys.body.expressions if isinstance(keys.body, exp.Select) else []
        return whole_number_in(outputs[0].unalias(), self._types.of) if len(outputs) == 1 else None

    def text_of(self, query: exp.Query) -> str:
        """Queries with the same text give the same rows, since a name is never given twice."""
        return query.sql(self.dialect, comments=False)

    def sql(self, query: exp.Query, pinned: Pinned | None = None, *, pretty: bool = False) -> str:
        """The query, with all that it reads. Pinned keys are written out instead of computed."""
        pinned = pinned or Pinned()
        statement = query.copy()
        ctes, still_read = {}, set[Relation]()
        for relation in self.needed_by(query, pinned):
            written = None if pretty else self._written_once(relation)
            body, reads = written or self._completed(self._body(relation, pinned), pinned)
            ctes[relation] = self._cte(relation, body)
            still_read.update(reads)
        still_read.update(self._completed(statement, pinned)[1])
        kept = [cte for relation, cte in ctes.items() if relation in still_read]
        statement.set("with_", exp.With(expressions=kept) if kept else None)
        return statement.sql(self.dialect, copy=False, pretty=pretty, comments=False)

    def _completed(self, part: Expr, pinned: Pinned) -> tuple[Expr, list[Relation]]:
        """Changes it into what the engine is sent, and lists the relations that it still reads."""
        self._tune_key_tests(part, pinned)
        count_without_texts(part, self._types.of, has_rows=type(self.dialect) is DuckDB)
        self._respell(part, self._types.of)
        read = [(t, relation) for t in part.find_all(exp.Table) if (relation := self.get(t))]
        for reference, stored in read:
            if isinstance(stored, Stored):
                written = stored.body.copy()
                written.set("alias", reference.args.get("alias") or written.args.get("alias"))
                reference.replace(written)
        return part, [relation for _, relation in read]

    def _written_once(self, relation: Relation) -> tuple[Expr, list[Relation]] | None:
        """A model's steps are the same in every statement, and wide ones are slow to write."""
        if relation not in self._texts:
            self._texts[relation] = None
            if not isinstance(relation, Keys):
                body = _inlined(relation).copy()
                reads_keys = any(isinstance(read, Keys) for read in self.read_by(body))
                # Some dialects move an inner `with` up, which takes the whole statement.
                if not reads_keys and not body.find(exp.With):
                    reads = self._completed(body, Pinned())[1]
                    text = body.sql(self.dialect, copy=False, comments=False)
                    self._texts[relation] = text, reads
        known = self._texts[relation]
        return known and (exp.Var(this=known[0]), known[1])

    def needed_by(self, query: Expr, pinned: Pinned) -> list[Relation]:
        """The relations to define before the query, each after those that it reads."""

        def reads(relation: Relation) -> Iterable[Relation]:
            if isinstance(relation, SetOperation):  # Its branches are written in place.
                return [read for branch in relation.reads for read in reads(branch)]
            return () if relation in pinned.lists else relation.reads

        return [r for r in in_order(self.read_by(query), reads) if not isinstance(r, Stored)]

    def _tune_key_tests(self, part: Expr, pinned: Pinned) -> None:
        """An engine can push a list of literals into views and groupings, unlike a subquery."""
        for test in reversed(list(part.find_all(exp.In))):
            query = test.args.get("query")
            keys = next(iter(self.read_by(query)), None) if query else None
            if query is None or not isinstance(keys, Keys) or len(query.selects) > 1:
                continue
            subject = test.this.unnest()
            is_all_of_them = len(keys.columns) == 1 and not query.this.args.get("where")
            if is_all_of_them and pinned.lists.get(keys):
                texts = [key for (key,) in pinned.lists[keys]]
                test.replace(in_list(subject, texts, self._types.of))
                continue
            number = whole_number_in(subject, self._types.of) if keys in pinned.spans else None
            if number and is_all_of_them:
                number = number.copy()
                test.set("this", number.copy())
                query.this.set("expressions", [column(_NUMBER)])
            if type(self.dialect) is Postgres and not can_be_a_join(test):
                query.set("this", hashed(query.this))
            if number:
                test.replace(exp.Paren(this=all_of(within(number, pinned.spans[keys]), test)))

    def _body(self, relation: Relation, pinned: Pinned) -> Expr:
        if relation in pinned.lists:
            return _written(relation, pinned.lists[relation])
        body = _inlined(relation)
        if relation in pinned.spans and (number := self.number_behind(relation)):
            numbers = cast(exp.Select, body).where(within(number, pinned.spans[relation]))
            numbers.set("expressions", [number.copy().as_(identifier(_NUMBER))])
            both = {relation.columns[0]: row_key([column(_NUMBER)]), _NUMBER: column(_NUMBER)}
            body = select(both, numbers)
        return body.copy()

    def _cte(self, relation: Relation, body: Expr) -> exp.CTE:
        cte = exp.CTE(this=body, alias=exp.TableAlias(this=identifier(relation.name)))
        is_cheap = (
            isinstance(relation, Select)
            and len(relation.inputs) == 1
            and relation.group_keys is None
        )
        if is_cheap and type(self.dialect) in (Postgres, DuckDB):
            # Read twice, it would be copied whole before any filter is applied.
            cte.set("materialized", False)
        return cte


def in_order(starts: Iterable[Step], reads: Callable[[Step], Iterable[Step]]) -> list[Step]:
    """Everything reachable, each after what it reads."""
    done: dict[Step, None] = {}
    seen: set[Step] = set()
    stack = [(relation, False) for relation in reversed(list(starts))]
    while stack:
        relation, ready = stack.pop()
        if ready:
            done[relation] = None
        elif relation not in seen:
            seen.add(relation)
            stack.append((relation, True))
            stack.extend((read, False) for read in reversed(list(reads(relation))))
    return list(done)


def keyed(values: Iterable[Expr], keys: Relation) -> Expr:
    """The values' `row_key` is one of the keys."""
    return among([row_key(values)], select(keys.every_column(), keys.name))


def everything_in(relation: Relation) -> exp.Select:
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=table(relation.name)))


def _inlined(relation: Relation) -> Expr:
    """Branches are written in place, since Postgres types a bare literal only there."""
    if not isinstance(relation, SetOperation):
        return relation.body
    branches = [exp.Subquery(this=_inlined(branch).copy()) for branch in relation.reads]
    combined: Expr = branches[0]
    for branch in branches[1:]:
        combined = type(relation.body)(
            this=combined,
            expression=branch,
            distinct=relation.body.args.get("distinct"),
            by_name=relation.body.args.get("by_name"),
        )
    return combined


def _written(relation: Relation, rows: Sequence[Sequence[str]]) -> Expr:
    tuples = [tuple(row) for row in rows] or [("",) * len(relation.columns)]
    query = written(tuples, relation.columns)
    return query if rows else query.where(exp.false())
