"""Takes a node's compiled SQL apart into relations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema
from sqlglot.transforms import eliminate_semi_and_anti_joins

from dbt_rca.domain.project import EPHEMERAL_PREFIX
from dbt_rca.sql.build import Expr, column, identifier, select, table
from dbt_rca.sql.graph import Graph, everything_in
from dbt_rca.sql.relations import Input, Opaque, Relation, Select, SetOperation, sources_of

LONGEST_SQL = 2_000_000
TOO_DEEP = "its SQL is nested too deeply, or its rows pass through too many steps"


class Untraceable(Exception):
    """Rows cannot be followed through here. The message says why, as a clause."""


def why_opaque(relation: Relation) -> str:
    return f"{relation.label} is recursive, a pivot, or picks its columns as it runs"


def parse_query(sql: str, graph: Graph) -> exp.Query:
    if len(sql) > LONGEST_SQL:
        raise Untraceable(f"its SQL is longer than {LONGEST_SQL:,} characters")
    try:
        statements = [s for s in sqlglot.parse(sql, read=graph.dialect) if s]
    except (SqlglotError, RecursionError) as error:
        is_deep = isinstance(error.__cause__ or error, RecursionError)
        raise Untraceable(TOO_DEEP if is_deep else "its SQL could not be parsed") from error
    queries = [s for s in statements if isinstance(s, exp.Query)]
    if len(queries) != 1:
        raise Untraceable("its SQL is not one query")
    # sqlglot reads every cast of Spark's as a `TryCast`, though since Spark 4 a plain one raises.
    for cast in reversed(list(queries[0].find_all(exp.TryCast))):
        if not cast.args.get("safe"):
            cast.replace(exp.Cast(**cast.args))
    return queries[0]


def outside_tables(query: exp.Query) -> list[exp.Table]:
    """References to the warehouse, as opposed to CTEs."""
    ctes = {cte.alias.lower() for cte in query.find_all(exp.CTE)}
    return [t for t in query.find_all(exp.Table) if t.db or t.name.lower() not in ctes]


@dataclass(frozen=True)
class Flattener:
    graph: Graph
    node: str
    stored: Callable[[exp.Table], Relation | None]
    """Finds what a reference to the warehouse reads. None for a table function."""
    ephemeral: Mapping[str, str]
    """The node behind each CTE that dbt injects."""
    describe: Callable[[exp.Query], Sequence[str]]
    """Asks the engine for a query's columns."""
    ctes: Mapping[str, Relation]

    def flatten(self, query: exp.Query, label: str) -> Relation:
        try:
            return self._lift(normalize_identifiers(query, self.graph.dialect), label)
        except RecursionError:
            raise Untraceable(TOO_DEEP) from None

    def _lift(self, query: Expr, label: str, names: Sequence[str] = ()) -> Relation:
        inner = self._with_ctes_of(query)
        if isinstance(query, exp.Subquery) and not _is_modified(query):
            return inner._lift(query.this, label, names)
        if isinstance(query, exp.SetOperation) and not _is_modified(query):
            return inner._set_operation(query, label, names)
        if isinstance(query, exp.Select):
            return inner._select(query, label, names)
        return inner._opaque(inner._resolved(query), label, names)

    def _with_ctes_of(self, query: Expr) -> "Flattener":
        clause, inner = query.args.get("with_"), self
        query.set("with_", None)
        if clause is None:
            return self
        for cte in clause.expressions:
            name, body = cte.alias, cte.this
            node = self.ephemeral.get(name.lower(), self.node)
            owner = replace(inner, node=node)
            if clause.args.get("recursive") and _reads(body, name):
                self.graph.reserve(name)
                whole = exp.select("*").from_(table(name))
                whole.set("with_", exp.With(expressions=[cte.copy()], recursive=True))
                relation = owner._opaque(owner._resolved(whole), name)
            else:
                label = name[len(EPHEMERAL_PREFIX) :] if name.lower() in self.ephemeral else name
                relation = owner._lift(body.copy(), label, cte.alias_column_names)
            inner = replace(inner, ctes={**inner.ctes, name: relation})
        return inner

    def _set_operation(self, query: exp.SetOperation, label: str, names: Sequence[str]) -> Relation:
        sides: list[Expr] = []
        first: Expr = query
        while _same_operation(first, query):
            sides.insert(0, first.expression)
            first = first.this
        branches = [self._lift(first.copy(), label, names)]
        branches += [self._lift(side.copy(), label) for side in sides]
        by_name = query.args.get("by_name")
        columns = [name for branch in branches[: None if by_name else 1] for name in branch.columns]
        body = type(query)(distinct=query.args.get("distinct"), by_name=by_name)
        return self._add(SetOperation, label, list(dict.fromkeys(columns)), body, branches)

    def _select(self, query: exp.Select, label: str, names: Sequence[str]) -> Relation:
        _unbracket_joins(query)
        for source in list(sources_of(query)):
            if isinstance(source, exp.Subquery) and self._stands_alone(source, query):
                lifted = self._lift(
                    source.this.copy(), source.alias or label, source.alias_column_names
                )
                source.replace(_reference(lifted, source.alias or lifted.name, source))
        resolved = self._resolved(query)
        reads = self.graph.read_by(resolved)
        schema = {r.name: dict.fromkeys(r.columns, "unknown") for r in reads}
        try:
            body = qualify(
                _with_own_stars(resolved.copy(), self.graph),
                schema=MappingSchema(dict(schema), dialect=self.graph.dialect, normalize=False),
                dialect=self.graph.dialect,
                validate_qualify_columns=False,
                allow_partial_qualification=True,
                quote_identifiers=False,
            )
        except SqlglotError:
            return self._opaque(resolved, label, names)
        assert isinstance(body, exp.Select)
        if not _is_plain(body):
            return self._opaque(resolved, label, names)
        eliminate_semi_and_anti_joins(body)
        columns = _name_outputs(body, names)
        relation = self._add(Select, label, columns, body, reads)
        assert isinstance(relation, Select)
        relation.inputs = _inputs(body, self.graph)
        return relation

    def _stands_alone(self, source: exp.Subquery, query: exp.Select) -> bool:
        """DuckDB lets a subquery use its neighbours' columns without the word lateral."""
        if not isinstance(source.this, exp.Query) or _is_modified(source):
            return False
        inside = {t.alias_or_name for t in source.find_all(exp.Table, exp.Subquery)}
        neighbours = {s.alias_or_name for s in sources_of(query)} - inside
        return not any(c.table in neighbours for c in source.find_all(exp.Column))

    def _resolved(self, query: Expr) -> Expr:
        """Points every reference at its relation."""
        local = {cte.alias for cte in query.find_all(exp.CTE)}
        for name in local:
            self.graph.reserve(name)
        for reference in list(query.find_all(exp.Table)):
            if reference.meta.get("resolved") or (not reference.db and reference.name in local):
                continue
            relation = None if reference.db else self.ctes.get(reference.name)
            if relation := relation or self.stored(reference):
                alias = reference.alias_or_name or relation.name
                pointed = _reference(relation, alias, reference)
                for clause in ("pivots", "sample", "joins"):
                    pointed.set(clause, reference.args.get(clause))
                if reference.alias_column_names:
                    pointed.set("alias", reference.args["alias"])
                reference.replace(pointed)
        return query

    def _opaque(self, query: Expr, label: str, names: Sequence[str] = ()) -> Relation:
        if not isinstance(query, exp.Select):
            query = exp.select("*").from_(exp.Subquery(this=query, alias=_alias("q")))
        relation = self._add(Opaque, label, (), query, self.graph.read_by(query))
        relation.columns = tuple(map(self.graph.fold, self.describe(everything_in(relation))))
        if not names:
            return relation
        renamed = dict(zip(names, relation.every_column().values(), strict=False))
        return self._add(Opaque, label, list(renamed), select(renamed, relation.name), [relation])

    def _add(
        self,
        kind: type[Relation],
        label: str,
        columns: Sequence[str],
        body: Expr,
        reads: Sequence[Relation],
    ) -> Relation:
        relation = kind(
            name=self.graph.new_name(label),
            columns=tuple(columns),
            body=body,
            node=self.node,
            label=label,
            reads=tuple(reads),
        )
        self.graph.register(relation)
        return relation


def _alias(name: str) -> exp.TableAlias:
    return exp.TableAlias(this=identifier(name))


def _reference(relation: Relation, alias: str, written: Expr) -> exp.Table:
    reference = table(relation.name, alias)
    lines = [i.meta["line"] for i in written.find_all(exp.Identifier) if "line" in i.meta]
    reference.this.meta.update({"line": min(lines)} if lines else {})
    reference.meta.update(resolved=True, label=relation.label)
    return reference


def _unbracket_joins(query: exp.Select) -> None:
    """`from (a join b) join c` means the same without the brackets."""
    first = next(sources_of(query), None)
    # Where `from` comes before `select`, sqlglot hangs the joins on the first table.
    if first is not None and first.args.get("joins"):
        query.set("joins", [*first.args["joins"], *(query.args.get("joins") or ())])
        first.set("joins", None)
    if (
        isinstance(first, exp.Subquery)
        and not first.alias
        and first.this.args.get("joins")
        and not isinstance(first.this, exp.Select)
    ):
        inner = first.this
        query.set("joins", [*inner.args["joins"], *(query.args.get("joins") or ())])
        inner.set("joins", None)
        first.replace(inner)
        _unbracket_joins(query)


def _with_own_stars(query: Expr, graph: Graph) -> Expr:
    """`t.*` has t's own join columns. sqlglot would give it those that `using` merges."""
    assert isinstance(query, exp.Select)
    joins = query.args.get("joins") or ()
    if not any(join.args.get("using") or join.method == "NATURAL" for join in joins):
        return query
    inputs = {source.alias: graph.get(source) for source in sources_of(query)}
    renamed = {source.alias for source in sources_of(query) if source.alias_column_names}
    outputs: list[Expr] = []
    for item in query.expressions:
        is_plain = (
            isinstance(item, exp.Column) and item.is_star and not any(item.this.args.values())
        )
        read = inputs.get(item.table) if is_plain and item.table not in renamed else None
        outputs += [column(name, item.table) for name in read.columns] if read else [item]
    query.set("expressions", outputs)
    return query


def _reads(query: Expr, name: str) -> bool:
    return any(not t.db and t.name == name for t in query.find_all(exp.Table))


def _is_modified(query: Expr) -> bool:
    return any(query.args.get(clause) for clause in ("limit", "offset", "pivots", "sample"))


def _same_operation(part: Expr, whole: exp.SetOperation) -> bool:
    alike = all(part.args.get(flag) == whole.args.get(flag) for flag in ("distinct", "by_name"))
    bare = part is whole or not (_is_modified(part) or part.args.get("with_"))
    return type(part) is type(whole) and alike and bare


def _is_plain(query: exp.Select) -> bool:
    """Its columns are all known, and its inputs are a flat list."""
    if any(item.is_star or item.find(exp.Columns) for item in query.expressions):
        return False
    nested = any(
        source.args.get("pivots") or source.args.get("joins") or isinstance(source.this, exp.Table)
        for source in sources_of(query)
    )
    return not nested and not query.args.get("laterals")


def _name_outputs(query: exp.Select, names: Sequence[str]) -> list[str]:
    """Gives each output a name of its own, and quotes what may be a reserved word."""
    columns: list[str] = []
    for position, item in enumerate(query.expressions):
        name = names[position] if position < len(names) else item.alias_or_name
        while name in columns:
            name += "_1"
        columns.append(name)
    values = zip(query.expressions, columns, strict=True)
    query.set("expressions", [exp.Alias(this=v.unalias(), alias=identifier(n)) for v, n in values])
    for found in query.find_all(exp.Column):
        if found.table or found.name in columns:
            for part in found.parts:
                part.set("quoted", True)
    for alias in query.find_all(exp.TableAlias):
        for part in alias.find_all(exp.Identifier):
            part.set("quoted", True)
    return columns


def _inputs(query: exp.Select, graph: Graph) -> tuple[Input, ...]:
    joins: list[exp.Join | None] = [None, *(query.args.get("joins") or ())]
    inputs: list[Input] = []
    for source, join in zip(sources_of(query), joins, strict=False):
        side = join.side if join else ""
        if side in ("RIGHT", "FULL"):
            for earlier in inputs:
                earlier.optional = True
        hidden = bool(join and join.kind in ("SEMI", "ANTI")) or bool(source.alias_column_names)
        inputs.append(
            Input(
                alias=source.alias_or_name,
                relation=None if hidden else graph.get(source),
                join=join,
                optional=side in ("LEFT", "FULL"),
            )
        )
    return tuple(inputs)
