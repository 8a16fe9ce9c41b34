"""Recognises what a test's condition says, however it is spelled."""

from sqlglot import exp

from dbt_rca.diagnose.candidates.branches import branches_of
from dbt_rca.sql.build import Expr, conjuncts, is_null, own_columns, unqualified
from dbt_rca.sql.graph import Graph
from dbt_rca.sql.relations import Relation, Select, aggregates, sources_of, windows
from dbt_rca.sql.rows import equalities

_MORE_THAN_ONE = {(exp.GT, 1), (exp.GTE, 2), (exp.NEQ, 1)}
_AT_MOST_ONE = {(exp.EQ, 1), (exp.LTE, 1), (exp.LT, 2)}


def plainly(condition: Expr) -> Expr:
    """Without brackets, `= true` and double negation, and with `not` moved inward."""
    condition = condition.unnest()
    if isinstance(condition, exp.EQ | exp.Is) and isinstance(condition.expression, exp.Boolean):
        return plainly(condition.this if condition.expression.this else exp.not_(condition.this))
    if isinstance(condition, exp.Is) and condition.args.get("negate"):
        return exp.not_(exp.Is(this=condition.this.copy(), expression=condition.expression.copy()))
    if not isinstance(condition, exp.Not):
        return condition
    inner = plainly(condition.this)
    if isinstance(inner, exp.Not):
        return plainly(inner.this)
    if isinstance(inner, exp.And | exp.Or):
        combine = exp.or_ if isinstance(inner, exp.And) else exp.and_
        return combine(*(exp.not_(part) for part in inner.flatten()))
    return exp.not_(inner)


def null_in(complaint: Expr) -> Expr | None:
    """The `x` of `x is null`."""
    says_null = isinstance(complaint, exp.Is) and complaint.expression == exp.null()
    return complaint.this if says_null else None


def only_scopes(step: Select, part: Expr) -> bool:
    """`x is not null` and a join written in the where clause only say which rows are tested."""
    is_join = isinstance(part, exp.EQ) and len(step.inputs_in(part)) > 1
    return is_join or null_in(plainly(exp.not_(part))) is not None


def repeated_key(step: Select, complaint: Expr) -> list[Expr] | None:
    """The key, if the complaint is `count(*) > 1` over a group or a window."""
    negated = isinstance(complaint, exp.Not)
    comparison = complaint.this.unnest() if negated else complaint
    if not isinstance(comparison, exp.Binary) or not comparison.expression.is_int:
        return None
    wanted = _AT_MOST_ONE if negated else _MORE_THAN_ONE
    if (type(comparison), int(comparison.expression.to_py())) not in wanted:
        return None
    call = comparison.this.unnest()
    if isinstance(call, exp.Window) and isinstance(call.this, exp.Count | exp.RowNumber):
        return step.partition_of(call)
    is_count = isinstance(call, exp.Count) and not isinstance(call.this, exp.Distinct)
    return step.group_keys or None if is_count else None


def failed_lookup(graph: Graph, complaint: Expr) -> tuple[list[Expr], Relation, list[Expr]] | None:
    """For `not exists` and `not in`: what is asked for, in which relation, and its key there."""
    test = complaint.this.unnest() if isinstance(complaint, exp.Not) else None
    query = test.find(exp.Select) if isinstance(test, exp.Exists | exp.In) else None
    sources = list(sources_of(query)) if query else []
    parent = graph.get(sources[0]) if len(sources) == 1 else None
    if test is None or query is None or parent is None:
        return None
    if isinstance(test, exp.In):
        return [test.this], parent, [unqualified(query.expressions[0].unalias())]
    pairs = equalities(conjuncts(query.args.get("where")), sources[0].alias)
    return [other for _, other in pairs], parent, [unqualified(own) for own, _ in pairs]


def counted_condition(complaint: Expr) -> Expr | None:
    """For a count or a rate of rows that meet a condition: that condition."""
    calls = aggregates(complaint)
    for call in calls:
        if isinstance(call.parent, exp.Filter):
            return plainly(call.parent.expression.this)
        value = call.this
        while isinstance(value, exp.Cast | exp.Paren):
            value = value.this
        if isinstance(call, exp.CountIf) or isinstance(value, exp.Predicate | exp.Not):
            return plainly(value)
        first = branches_of(value)[0] if isinstance(value, exp.Case | exp.If) else None
        if first and first.value and not own_columns(first.value):
            return plainly(first.taken)
    counted = [call.this for call in calls if isinstance(call, exp.Count)]
    columns = [value for value in counted if isinstance(value, exp.Column)]
    return is_null(columns[0]) if columns and exp.Star() in counted else None


def subjects_of(complaint: Expr) -> list[Expr]:
    """What a complaint is about: its windows or aggregates, else its columns."""
    found = windows(complaint) or aggregates(complaint) or own_columns(complaint)
    return list(dict.fromkeys(found))
