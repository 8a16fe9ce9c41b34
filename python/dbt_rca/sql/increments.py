"""Proves that an increment leaves out the rows which its table already holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, build_scope

Key = list[tuple[str, exp.Expr]]
"""Columns of the table, each with the value that the query compares it with."""


def skips_stored_rows(query: exp.Expr, table: exp.Table, before: Sequence[exp.Expr] = ()) -> bool:
    """By a strict watermark, an anti-join, or a statement `before` that deletes the same rows.

    The value that is compared must be the one that is stored. False means not proven.
    """
    scope = build_scope(query)
    if scope is None:
        return False
    names = {one.name.lower() for tree in (query, *before) for one in tree.find_all(exp.Identifier)}
    deletes = (one for one in before if isinstance(one, exp.Delete) and _is(one.this, table))
    cleared = [key for delete in deletes if (key := _deleted(delete))]
    return empties(before, table) or _is_guarded(scope, table, {n: n for n in names}, cleared)


def empties(statements: Iterable[exp.Expr], table: exp.Table) -> bool:
    for one in statements:
        if isinstance(one, exp.Delete) and not one.args.get("where") and _is(one.this, table):
            return True
        if isinstance(one, exp.TruncateTable) and any(_is(t, table) for t in one.expressions):
            return True
    return False


def _is_guarded(
    scope: Scope, table: exp.Table, names: Mapping[str, str], cleared: Sequence[Key]
) -> bool:
    """`names` says which of the scope's columns becomes each column of the table."""
    select = scope.expression
    if isinstance(select, exp.Union):
        sides = {id(one.expression.unnest()): one for one in scope.traverse()}
        left, right = (sides[id(side.unnest())] for side in (select.left, select.right))
        first, second = (_columns(side) for side in (left, right))
        position = dict(zip(first, second, strict=False))
        if "*" in (*first, *second):
            position = {name: name for name in names.values()} if first == second else {}
        renamed = {stored: position[name] for stored, name in names.items() if name in position}
        return _is_guarded(left, table, names, cleared) and _is_guarded(
            right, table, renamed, cleared
        )
    if not isinstance(select, exp.Select) or _can_vary(select):
        return False
    values = {stored: value for stored, name in names.items() if (value := _value(select, name))}
    for key in (*cleared, *_keys(scope, table)):
        if all(stored in values and _same(values[stored], value) for stored, value in key):
            return True
    for alias in _kept_sources(select):
        source = scope.sources.get(alias)
        passed = {
            stored: value.name.lower()
            for stored, value in values.items()
            if isinstance(value, exp.Column) and value.table.lower() in ("", alias.lower())
        }
        if isinstance(source, Scope) and passed and _is_guarded(source, table, passed, cleared):
            return True
    return False


def _can_vary(select: exp.Select) -> bool:
    """Rolled-up rows have nulls in place of the values that were compared."""
    group = select.args.get("group")
    return bool(group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets))


def _columns(scope: Scope) -> list[str]:
    query = scope.expression
    return (
        [one.output_name.lower() for one in query.selects] if isinstance(query, exp.Query) else []
    )


def _value(select: exp.Select, name: str) -> exp.Expr | None:
    for one in select.selects:
        if one.output_name.lower() == name:
            return one.unalias().unnest()
    for one in select.selects:
        star = one.this if isinstance(one, exp.Column) else one
        if isinstance(star, exp.Star) and name not in _named_in(star):
            return exp.column(name, one.table if isinstance(one, exp.Column) else None)
    return None


def _named_in(star: exp.Star) -> set[str]:
    """What it excludes, replaces or renames."""
    return {one.name.lower() for one in star.find_all(exp.Identifier)}


def _kept_sources(select: exp.Select) -> list[str]:
    """Those that every row of the result has a row of."""
    joins, first = select.args.get("joins") or [], select.args.get("from_")
    if first is None or any(join.side in ("RIGHT", "FULL") for join in joins):
        return []
    inner = (join for join in joins if not join.side and join.kind not in ("ANTI", "SEMI"))
    return [one.this.alias_or_name for one in (first, *inner)]


def _keys(scope: Scope, table: exp.Table) -> Iterator[Key]:
    """Each says that no row of the table has these values in these columns."""
    select = scope.expression
    conditions = _conjuncts(select.args.get("where"))
    for condition in conditions:
        if isinstance(condition, exp.GT | exp.LT):
            sides = (condition.this, condition.expression)
            value, bound = sides if isinstance(condition, exp.GT) else reversed(sides)
            if column := _highest(bound, scope, table):
                yield [(column, value)]
        elif isinstance(condition, exp.Not):
            yield from _absent(condition.this.unnest(), table)
    nulls = [one.this for one in conditions if isinstance(one, exp.Is) and one.find(exp.Null)]
    for join in select.args.get("joins") or []:
        alias = join.this.alias_or_name.lower()
        is_unmatched = any(isinstance(n, exp.Column) and n.table.lower() == alias for n in nulls)
        is_anti = join.kind == "ANTI" or (join.side == "LEFT" and is_unmatched)
        if is_anti and _is(join.this, table):
            using = [
                (one.name.lower(), exp.column(one.name)) for one in join.args.get("using") or []
            ]
            if key := using or _equalities(_conjuncts(join.args.get("on")), {alias}):
                yield list(key)


def _highest(bound: exp.Expr, scope: Scope, table: exp.Table) -> str | None:
    """The column, if the bound is its largest value in the whole table."""
    bound = bound.unnest()
    if isinstance(bound, exp.Coalesce | exp.Alias):
        return _highest(bound.this, scope, table)
    if isinstance(bound, exp.Column):
        for alias, (_, source) in scope.selected_sources.items():
            is_meant = bound.table in ("", alias)
            if is_meant and isinstance(source, Scope) and bound.name.lower() in _columns(source):
                return _highest(source.expression, source, table)
        return None
    if not isinstance(bound, exp.Select) or len(bound.selects) != 1:
        return None
    value, read = bound.selects[0].unalias().unnest(), _only_source(bound)
    if read is None or bound.args.get("where") or bound.args.get("group"):
        return None
    if not read.db and isinstance(cte := scope.cte_sources.get(read.name), Scope):
        return _highest(cte.expression, cte, table) if isinstance(value, exp.Column) else None
    value = value.this if isinstance(value, exp.Coalesce) else value
    is_highest = isinstance(value, exp.Max) and isinstance(value.this, exp.Column)
    return value.this.name.lower() if is_highest and _is(read, table) else None


def _absent(denied: exp.Expr, table: exp.Table) -> Iterator[Key]:
    inner = denied.this if isinstance(denied, exp.Exists) else denied.args.get("query")
    inner = inner.unnest() if inner and isinstance(denied, exp.Exists | exp.In) else None
    if not isinstance(inner, exp.Select) or not (read := _only_source(inner)):
        return
    if not _is(read, table) or inner.args.get("limit") or inner.args.get("having"):
        return
    conditions = _conjuncts(inner.args.get("where"))
    if isinstance(denied, exp.Exists):
        if key := _equalities(conditions, {"", read.alias_or_name.lower()}):
            yield key
        return
    values = denied.this.expressions if isinstance(denied.this, exp.Tuple) else [denied.this]
    columns = [one.unalias() for one in inner.selects]
    if not conditions and all(isinstance(one, exp.Column) for one in columns):
        yield [(one.name.lower(), value) for one, value in zip(columns, values, strict=False)]


def _deleted(delete: exp.Delete) -> Key:
    key = _equalities(_conjuncts(delete.args.get("where")), {"", delete.this.alias_or_name.lower()})
    return [] if any(value.find(exp.Column) for _, value in key) else key


def _equalities(conditions: Sequence[exp.Expr], own: set[str]) -> Key:
    """Nothing, unless each sets a column of the table equal to something else."""
    key = []
    for condition in conditions:
        if not isinstance(condition, exp.EQ | exp.NullSafeEQ):
            return []
        sides = (condition.this.unnest(), condition.expression.unnest())
        stored = [isinstance(one, exp.Column) and one.table.lower() in own for one in sides]
        if sum(stored) != 1:
            return []
        key.append((sides[stored.index(True)].name.lower(), sides[stored.index(False)]))
    return key


def _conjuncts(clause: exp.Expr | None) -> list[exp.Expr]:
    if clause is None:
        return []
    condition = (clause.this if isinstance(clause, exp.Where) else clause).unnest()
    if isinstance(condition, exp.And):
        return [*_conjuncts(condition.this), *_conjuncts(condition.expression)]
    return [condition]


def _same(stored: exp.Expr, compared: exp.Expr) -> bool:
    compared = compared.unnest()
    if isinstance(stored, exp.Column) and isinstance(compared, exp.Column):
        tables = {stored.table.lower(), compared.table.lower()} - {""}
        return stored.name.lower() == compared.name.lower() and len(tables) < 2
    # The engine casts a literal to the column's type.
    if isinstance(stored, exp.Cast) and isinstance(compared, exp.Literal):
        stored = stored.this
    is_steady = not stored.find(exp.CurrentTimestamp, exp.Rand, exp.Uuid, exp.Window, exp.Anonymous)
    return is_steady and stored == compared


def _only_source(select: exp.Select) -> exp.Table | None:
    first = select.args.get("from_")
    is_plain = first and isinstance(first.this, exp.Table) and not select.args.get("joins")
    return first.this if first and is_plain else None


def _is(found: exp.Expr | None, table: exp.Table) -> bool:
    """A bare name may be a CTE's, or a table's in another schema."""
    if not isinstance(found, exp.Table) or bool(found.db) != bool(table.db):
        return False
    parts = zip(reversed(found.parts), reversed(table.parts), strict=False)
    return all(one.name.lower() == other.name.lower() for one, other in parts)
