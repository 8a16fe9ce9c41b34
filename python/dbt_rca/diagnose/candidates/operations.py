"""The rows that a cast or a division cannot take."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.outliers import odd_one_out
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.domain.causes import Cause
from dbt_rca.domain.reading import QueryFailed
from dbt_rca.sql.build import Expr, column_names, count, row_key
from dbt_rca.sql.columns import places_in
from dbt_rca.sql.graph import in_order, keyed
from dbt_rca.sql.relations import Relation, Select, aggregates, windows
from dbt_rca.sql.rows import Joined, Rows
from dbt_rca.sql.unreadable import unreadable
from dbt_rca.trace.tracer import Tracer

_TOO_LARGE = re.compile(r"out of range|overflow", re.IGNORECASE)
_ON_THE_CALENDAR = exp.DataType.TEMPORAL_TYPES - {exp.DType.TIME, exp.DType.TIMETZ}


@dataclass(frozen=True)
class _Risk:
    step: Select
    operation: Expr
    operand: Expr
    offends: Expr
    """True of the rows on which the operation raises the error."""

    @property
    def column(self) -> str:
        outputs = self.step.outputs.items()
        holding = (name for name, value in outputs if self.operation in value.walk())
        return next(holding, column_names(self.operand)[0])


def computed_by(tracer: Tracer, root: Relation) -> list[Relation]:
    """What running the SQL computes, views included. Inputs come first, as they would raise too."""

    def reads(step: Relation) -> tuple[Relation, ...]:
        node = tracer.node_of(step)
        return tracer.models.behind(step) if node and node.materialized == "view" else step.reads

    return in_order([root], reads)


def offending_rows(tracer: Tracer, root: Relation, cause: Cause, message: str) -> list[Candidate]:
    overflows = cause is Cause.UNPARSABLE_VALUE and bool(_TOO_LARGE.search(message))
    for step in computed_by(tracer, root):
        for risk in _risks(tracer, step, cause, message) if isinstance(step, Select) else ():
            with suppress(QueryFailed):
                if findings := _offenders(tracer, risk, cause, overflows):
                    return findings
    return []


def _risks(tracer: Tracer, step: Select, cause: Cause, message: str) -> Iterator[_Risk]:
    own = (n for n in step.body.walk(bfs=True) if n.find_ancestor(exp.Select) is step.body)
    for node in dict.fromkeys(reversed(list(own))):
        risk = None
        if cause is Cause.DIVISION_BY_ZERO and isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
            risk = _Risk(step, node, node.expression, exp.paren(node.expression).eq(0))
        elif cause is Cause.UNPARSABLE_VALUE:
            offends = unreadable(node, tracer.graph.dialect, message)
            risk = _Risk(step, node, node.this, offends) if offends else None
        if risk and step.columns_in(risk.operand) and not windows(risk.operand):
            yield risk


def _offenders(tracer: Tracer, risk: _Risk, cause: Cause, overflows: bool) -> list[Candidate]:
    step, operand, written = risk.step, risk.operand, tracer.show(risk.operation)
    totals, joined = aggregates(operand), Joined(step, risk.offends)
    if totals:
        # The operand is a total, so whole groups offend.
        keys = step.group_keys or []
        groups = step.joined({"k": row_key(keys)}).group_by(*keys).having(risk.offends)
        joined = Joined(step, keyed(keys, tracer.graph.keys(groups)))
    answer = tracer.ask(joined.select({"n": count()}))
    if not answer["n"]:
        return []
    trail = Trail().saying(f"{tracer.name_of(step)} computes {written}")
    trail = trail.showing(answer.evidence(f"Rows of {step.label} that {written} cannot take"))
    walk = BadValues(
        tracer=tracer, rows=Rows(step), trail=trail, columns=(risk.column,), cause=cause
    )
    why = "a whole group makes it fail" if totals else "ordinary values make it fail"
    suspect = walk.blaming(joined, risk.operation, why, cause if totals else Cause.WRONG_EXPRESSION)
    suspect = replace(suspect, cure={step: joined.without(tracer.graph)})
    if totals and not (isinstance(totals[0], exp.Sum) and isinstance(totals[0].this, exp.Column)):
        return [suspect]
    odd = odd_one_out(tracer, joined, [operand]) if overflows and not totals else None
    if odd and not odd.is_far:  # A number that has merely outgrown its type is sound.
        why = f"the type in {written} is too narrow for numbers that are near the others"
        trail = trail.showing(odd.evidence).saying(why).forking(hints.BAD_ROWS)
        return [replace(suspect, trail=trail)]
    # A day that no calendar has is never right, but a large number or a late hour may be.
    if overflows and not risk.operation.is_type(*_ON_THE_CALENDAR):
        walk = walk.on(trail.forking(hints.RIGHT_VALUES))
    findings = replace(walk, suspects=(suspect,)).explain(
        joined, totals[0].this if totals else operand
    )
    if any(tracer.privacy.is_private(*place) for place in places_in(tracer.graph, step, operand)):
        return [replace(found, trail=found.trail.hiding_sql()) for found in findings]
    return findings
