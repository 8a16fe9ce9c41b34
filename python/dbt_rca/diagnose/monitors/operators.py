"""A filter or join that treats the judged period differently from the usual ones."""

import math
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.dropping import dropped_by
from dbt_rca.diagnose.candidates.duplicates import Duplicates
from dbt_rca.diagnose.candidates.phrases import some_values
from dbt_rca.diagnose.candidates.unmatched import unmatched_join
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.diagnose.monitors.headcount import Headcount
from dbt_rca.domain.causes import Category
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import Expr, all_of, column, count, is_null, substitute
from dbt_rca.sql.columns import steady_columns
from dbt_rca.sql.relations import Input, Select
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.trace.losses import Loss, losing_operator, without_operator


def losing_more(walk: Headcount, step: Select, item: Input) -> list[Candidate]:
    """`walk` stands in the input. A predicate is at fault only if it drops more than it used to."""
    tracer, before = walk.tracer, walk.compared.before
    joins = [other.join for other in step.inputs if other.join and other.conditions]
    losses: list[tuple[float, float, Loss]] = []
    shortfall = -walk.gap
    for operator in [*joins, *step.filters]:
        now, then = (losing_operator(tracer, step, item, r, operator) for r in (walk.rows, before))
        usually = then.count / walk.periods if then else 0
        shortfall += (now.count if now else 0) - usually
        if now:
            losses.append((now.count - usually, usually, now))
    if not losses:
        return []
    extra, usually, loss = max(losses, key=lambda each: each[0])
    if extra < shortfall / 2 or extra <= 2 * math.sqrt(usually):
        return []
    trail = walk.trail.clearing(
        "missing source rows", f"{tracer.name_of(step)} is given the rows {walk.when}"
    )
    found = dropped_by(tracer, loss, trail)
    if isinstance(loss.operator, exp.Join):
        # A join that has always dropped rows is meant to, and its partners are not missing.
        unmatched = _without_partner(walk, loss, found) if usually < extra / 10 else []
        return unmatched or [found]
    lost, read = loss.lost(tracer.graph), step.columns_in(loss.operator)
    names = [each.name for each in read if each.table == item.alias]
    if names and len(names) == len(read):
        why = f"those rows have {listed(names)} {some_values(tracer, lost, names)}"
        return [replace(found, trail=found.trail.saying(why))]
    return [found]


def multiplying_more(walk: Headcount, step: Select, item: Input) -> list[Candidate]:
    """`walk` stands in the input. A join is at fault if a row finds more partners than usual."""
    if len(step.inputs) == 1:
        return []
    tracer = walk.tracer
    now, before = (_joined(step, item, rows) for rows in (walk.rows, walk.compared.before))
    answer = tracer.counts(
        rows_in=walk.rows.count(),
        rows_out=now.select({"n": count()}),
        usual_rows_in=walk.compared.before.count(),
        usual_rows_out=before.select({"n": count()}),
    )
    factor = answer["usual_rows_out"] / answer["usual_rows_in"] if answer["usual_rows_in"] else 1
    multiplied = answer["rows_out"] - answer["rows_in"] * factor
    if multiplied <= max(walk.gap * factor, 0) or answer["rows_out"] <= answer["rows_in"]:
        return []
    key: list[Expr] = [
        column(name, item.alias) for name in steady_columns(tracer.graph, walk.rows.relation)
    ]
    # Where a row has always had several partners, nothing says which of them are too many.
    trail = walk.trail.showing(answer.evidence(f"Rows before and after the joins of {step.label}"))
    trail = trail.forking(hints.MEANT, when=factor > 1)
    return Duplicates(tracer=tracer, rows=Rows(step), key=(), trail=trail).among(now, key)


def _without_partner(walk: Headcount, loss: Loss, dropped: Candidate) -> list[Candidate]:
    """Makes the inner join an outer one, and asks why the rows find nothing there."""
    tracer, step, alias = walk.tracer, loss.step, loss.operator.this.alias
    node = tracer.node_of(step)
    if node is None or alias == loss.item.alias or step.input(alias).relation is None:
        return []
    outer = tracer.models.derive(node, without_operator(step, loss.item, loss.operator))
    if not isinstance(outer, Select):
        return []
    partner = outer.input(alias)
    alone = _joined(outer, outer.input(loss.item.alias), loss.rows)
    values = BadValues(tracer=tracer, rows=Rows(outer), trail=dropped.trail, columns=(alias,))
    claim = "if the join keeps the rows with no match"
    findings = unmatched_join(values, alone.where(is_null(partner.marker), partner), partner)
    return [
        replace(found, cure=dropped.cure, second_cure={}, cure_claim=claim)
        for found in findings
        if found.category is Category.DATA or found.origin.node != node.id
    ]


def _joined(step: Select, item: Input, rows: Rows) -> Joined:
    qualified = {name: column(name, item.alias) for name in rows.relation.columns}
    return Joined(step, all_of(substitute(rows.condition, qualified)))
