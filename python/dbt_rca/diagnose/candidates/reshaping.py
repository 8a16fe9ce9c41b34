"""`pivot` and `unpivot`, spelled as the grouping and the union that a walk can follow.

Engines differ in the labels and types that they give, so these never stand in for the real SQL.
"""

from sqlglot import exp

from dbt_rca.sql.build import Expr, column, not_null, select, union_all, when
from dbt_rca.sql.relations import Relation, sources_of
from dbt_rca.trace.tracer import Tracer


def spelled_out(tracer: Tracer, step: Relation) -> Relation | None:
    body, node = step.body.copy(), tracer.node_of(step)
    if not isinstance(body, exp.Select) or node is None:
        return None
    turned = [source for source in sources_of(body) if source.args.get("pivots")]
    for source in turned:
        (pivot, *more), read = source.args["pivots"], tracer.graph.get(source)
        if more or read is None or len(pivot.fields) != 1:
            return None
        plain = _union(pivot, read) if pivot.unpivot else _grouping(pivot, read)
        if plain is None:
            return None
        source.replace(plain.subquery(pivot.alias or source.alias_or_name))
    other = tracer.models.derive(node, body) if turned else None
    return other if other and {*other.columns} == {*step.columns} else None


def _union(pivot: exp.Pivot, read: Relation) -> exp.Query | None:
    labels = pivot.fields[0]
    listed = {each.unalias().name: each for each in labels.expressions}
    if pivot.expressions[1:] or not listed or not set(listed) <= set(read.columns):
        return None
    kept = {name: column(name) for name in read.columns if name not in listed}
    branches = []
    for name, written in listed.items():
        label = exp.Literal.string(written.alias or read.spell(name))
        outputs = {**kept, labels.this.name: label, pivot.expressions[0].name: column(name)}
        present = None if pivot.args.get("include_nulls") else not_null(column(name))
        branches.append(select(outputs, read.name, present))
    return union_all(*branches)


def _grouping(pivot: exp.Pivot, read: Relation) -> exp.Query | None:
    labels, names = pivot.fields[0], [each.name for each in pivot.args.get("columns") or ()]
    cells = [
        (v.unalias(), call.unalias()) for v in labels.expressions for call in pivot.expressions
    ]
    if not cells or len(names) != len(cells) or not all(call.this for _, call in cells):
        return None
    used = {each.name for each in pivot.find_all(exp.Column)}
    outputs: dict[str, Expr] = {name: column(name) for name in read.columns if name not in used}
    keys = list(outputs.values())
    for name, (value, call) in zip(names, cells, strict=True):
        counted = exp.convert(1) if isinstance(call.this, exp.Star) else call.this
        outputs[name] = call.copy()
        outputs[name].set("this", when(column(labels.this.name).eq(value), counted))
    return select(outputs, read.name).group_by(*keys)
