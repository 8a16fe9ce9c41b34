"""The operator of one select that loses given input rows."""

from dataclasses import dataclass

from sqlglot import exp

from dbt_rca.domain.incident import Evidence, Row
from dbt_rca.sql.build import (
    Expr,
    all_of,
    column,
    count_distinct,
    fails,
    identifier,
    row_key,
    row_number,
    select,
    unqualified,
)
from dbt_rca.sql.columns import places_in
from dbt_rca.sql.graph import Graph, keyed
from dbt_rca.sql.relations import Input, Relation, Select, Stored, sources_of, windows
from dbt_rca.sql.rows import Joined, Rows, joined_behind
from dbt_rca.trace.samples import ROWS_SHOWN, needed_columns, sample
from dbt_rca.trace.tracer import Tracer

_LATE_CLAUSES = ("having", "qualify", "distinct", "limit", "offset")


@dataclass(frozen=True)
class Loss:
    step: Select
    item: Input
    rows: Rows
    """The rows of that input that were followed."""
    operator: Expr
    """A join, one part of the where clause, or a having, qualify, distinct on or limit."""
    count: int
    evidence: Evidence

    @property
    def kind(self) -> str:
        if isinstance(self.operator, exp.Join):
            return "join"
        return "limit" if isinstance(self.operator, exp.Limit | exp.Offset) else "filter"

    def lost(self, graph: Graph) -> Rows:
        """Those of the followed rows that no joined row is made from."""
        if self.operator.arg_key in _LATE_CLAUSES:
            return self.rows
        return self.rows.where(
            fails(Joined(self.step, exp.true()).rows_of(graph, self.item).condition)
        )


def without_operator(step: Select, item: Input, operator: Expr) -> exp.Select:
    """The select, changed so that this operator keeps every row of the input."""
    body = step.body.copy()
    same = next(node for node in body.walk(bfs=True) if node == operator)
    if isinstance(same, exp.Join):
        same.set("side", "LEFT" if same.this.alias != item.alias and not same.side else "FULL")
        same.set("kind", None)
    elif same.parent is body:
        same.pop()
    else:
        same.replace(exp.true())
    return body


def losing_operator(
    tracer: Tracer, step: Select, item: Input, rows: Rows, suspect: Expr | None = None
) -> Loss | None:
    """Counts the rows after each join and predicate. The answer is the suspect, else the one
    that loses most.
    """
    position = step.inputs.index(item)
    stages: list[tuple[Expr, exp.Select]] = []

    def survivors(where: Expr | None, through: int) -> exp.Select:
        query = step.joined({"n": count_distinct(item.marker)}, where, through=through)
        source = next(s for s in sources_of(query) if s.alias == item.alias)
        chosen = rows.select({**rows.relation.every_column(), item.marker.name: row_number()})
        source.replace(chosen.subquery(identifier(item.alias)))
        return query

    for through, joined in enumerate(step.inputs[position:], position):
        if joined.join and joined.conditions:
            stages.append((joined.join, survivors(None, through)))
    for kept, predicate in enumerate(step.filters, 1):
        stages.append((predicate, survivors(all_of(*step.filters[:kept]), len(step.inputs))))
    named = {f"after_{n}": query for n, (_, query) in enumerate(stages, 1)}
    answer = tracer.counts(followed=rows.count(), **named)
    left = [int(value) for value in answer.records[0].values()]
    drops = [
        (before - after, op) for before, after, (op, _) in zip(left, left[1:], stages, strict=False)
    ]
    drops = [drop for drop in drops if suspect is None or drop[1] is suspect]
    lost, operator = max(drops, key=lambda drop: drop[0], default=(0, None))
    if not lost and suspect is None:
        lost, operator = left[-1], _late_operator(step)
    if operator is None or not lost:
        return None
    steps = "; ".join(f"{n}: {tracer.show(op)}" for n, (op, _) in enumerate(stages, 1))
    claim = f"Rows left after each step of {step.label}" + (f" ({steps})" if steps else "")
    return Loss(step, item, rows, operator, lost, answer.evidence(claim))


def winners_over(tracer: Tracer, loss: Loss) -> tuple[Expr, tuple[Row, ...]] | None:
    """If the loss is a deduplication: its SQL, and the rows that it kept instead."""
    step, graph = loss.step, tracer.graph
    ranking = next(iter(windows(loss.operator)), None)
    if ranking or isinstance(loss.operator, exp.Distinct):
        partition = step.partition_of(ranking) if ranking else step.distinct_on
        mine = [column(name, loss.item.alias) for name in loss.rows.relation.columns]
        lost = Joined(step, keyed(mine, loss.rows.keys(graph, list(map(unqualified, mine)))))
        return loss.operator, _kept(tracer, step, loss.operator, partition, lost, exp.true())
    is_own = step.inputs_in(loss.operator) == [loss.item] and loss.kind == "filter"
    found = _ranked_earlier(tracer, loss.rows, unqualified(loss.operator)) if is_own else None
    return found or _beaten_by_extreme(tracer, loss)


def _ranked_earlier(tracer: Tracer, rows: Rows, keeps: Expr) -> tuple[Expr, tuple[Row, ...]] | None:
    """`where rn = 1`, with the window in an earlier select."""
    step = rows.relation
    if isinstance(step, Stored) and (defined := tracer.models.definition(step)):
        return _ranked_earlier(tracer, tracer.behind_table(rows, defined), keeps)
    if not isinstance(step, Select):
        return None
    expanded, lost = step.expand(keeps), joined_behind(tracer.graph, rows)
    if ranking := next(iter(windows(expanded)), None):
        return expanded, _kept(tracer, step, expanded, step.partition_of(ranking), lost, keeps)
    feeding = step.inputs_in(expanded)
    if len(feeding) != 1 or feeding[0].relation is None or step.group_keys is not None:
        return None
    return _ranked_earlier(tracer, lost.rows_of(tracer.graph, feeding[0]), unqualified(expanded))


def _beaten_by_extreme(tracer: Tracer, loss: Loss) -> tuple[Expr, tuple[Row, ...]] | None:
    """A row compared with the newest of its own table, by a subquery or a join."""
    mine, graph = loss.rows.relation, tracer.graph
    compared: list[Relation] = [*graph.read_by(loss.operator)]
    bodies = [loss.operator, *(r.body for r in compared if isinstance(r, Select))]
    extreme = any(body.find(exp.Max, exp.Min) for body in bodies)
    if not extreme or not any(mine in graph.read_by(body) for body in bodies):
        return None
    picked = {
        c.name
        for body in bodies
        for m in body.find_all(exp.Max, exp.Min)
        for c in m.find_all(exp.Column)
    }
    used = loss.step.columns_in(loss.operator)
    partition = [c for c in used if c.table == loss.item.alias and c.name not in picked]
    if not partition:
        return None
    keys = loss.rows.keys(graph, list(map(unqualified, partition)))
    kept = Joined(loss.step, keyed(partition, keys)).rows_of(graph, loss.item)
    deciding = [(mine, name) for name in {*picked, *(c.name for c in used)} if name in mine.columns]
    return loss.operator, sample(tracer, kept, deciding)


def _kept(
    tracer: Tracer, step: Select, operator: Expr, partition: list[Expr], lost: Joined, keeps: Expr
) -> tuple[Row, ...]:
    keys = tracer.graph.keys(lost.select({"k": row_key(partition)}))
    rivals = step.with_outputs({"rca_partition": row_key(partition)})
    same = column("rca_partition").isin(query=select(keys.every_column(), keys.name))
    order = step.body.args.get("order") if isinstance(operator, exp.Distinct) else None
    ranking = [operator, *partition, *([step.expand(order)] if order else [])]
    names = needed_columns(tracer, step, places_in(tracer.graph, step, *ranking))
    outputs: dict[str, Expr] = {name: column(name) for name in names}
    outputs = outputs or {"rca_kept": exp.true()}
    answer = tracer.ask(select(outputs, rivals, all_of(same, keeps)).limit(ROWS_SHOWN))
    return tracer.privacy.masked(step, answer.records)


def _late_operator(step: Select) -> Expr | None:
    clauses = [clause for clause in _LATE_CLAUSES if clause != "distinct" or step.distinct_on]
    return next(filter(None, map(step.body.args.get, clauses)), None)
