"""A join or predicate that loses rows which are needed later."""

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted
from dbt_rca.sql.build import Expr
from dbt_rca.sql.columns import copies
from dbt_rca.sql.relations import Select, Stored
from dbt_rca.trace.losses import Loss, without_operator
from dbt_rca.trace.models import snapshot_columns
from dbt_rca.trace.tracer import Tracer

_A_FEW = 3


def dropped_by(tracer: Tracer, loss: Loss, trail: Trail) -> Candidate:
    step, model = loss.step, tracer.name_of(loss.step)
    on_dates = loss.kind == "filter" and _compares_times(tracer, step, loss.operator)
    is_unusual = loss.count <= _A_FEW and not on_dates
    lost, written = counted(loss.count, "row"), tracer.show(loss.operator)
    why = f"{model} loses {lost} at {written}"
    if loss.operator in step.filters:
        why = f"{model} keeps only rows where {written}, which leaves out {lost}"
    fix = f"Correct the {loss.kind} in {model}."
    if on_dates:
        fix += " Check its bounds: inclusive or not, date or timestamp, and the time zone."
    elif is_unusual:
        fix = f"Check why those rows fail the {loss.kind} in {model}."
    fix += "" if on_dates else " If they should be left out, leave out what refers to them too."
    return Candidate(
        cause=Cause.DATE_BOUNDARY if on_dates else Cause.ROWS_DROPPED,
        category=Category.LOGIC,
        origin=tracer.origin(step, loss.operator),
        trail=trail.showing(loss.evidence)
        .saying(why)
        .forking(hints.CLOSED_VERSIONS, when=_keeps_current_versions(tracer, loss)),
        rows=loss.lost(tracer.graph),
        cure={step: tracer.graph.rewrite(step, without_operator(step, loss.item, loss.operator))},
        cure_claim=f"without that {loss.kind}",
        rows_are_unusual=is_unusual,
        next_step=fix,
    )


def _keeps_current_versions(tracer: Tracer, loss: Loss) -> bool:
    """`dbt_valid_to is null`, on a snapshot that marks them so."""
    node = tracer.node_of(loss.rows.relation)
    if node is None or node.kind != "snapshot" or node.config.get("dbt_valid_to_current"):
        return False
    end = snapshot_columns(node)["dbt_valid_to"].lower()
    return any(each.name.lower() == end for each in loss.step.columns_in(loss.operator))


def _compares_times(tracer: Tracer, step: Select, predicate: Expr) -> bool:
    if not predicate.find(exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between):
        return False
    kinds = [cast.to for cast in predicate.find_all(exp.Cast)]
    for found in step.columns_in(predicate):
        if relation := step.input(found.table).relation:
            stored = copies((relation, found.name), lambda _: None)
            kinds += filter(
                None, (tracer.type_of(r, n) for r, n in stored if isinstance(r, Stored))
            )
    return any(kind.is_type(*exp.DataType.TEMPORAL_TYPES) for kind in kinds)
