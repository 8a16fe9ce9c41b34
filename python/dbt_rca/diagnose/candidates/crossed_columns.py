"""A union branch that lists its columns in another order. A union goes by position."""

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.sql.build import column
from dbt_rca.sql.relations import Select, SetOperation
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.tracer import Tracer


def crossed_in_branch(
    tracer: Tracer, step: SetOperation, bad: Rows, names: tuple[str, ...], trail: Trail
) -> Candidate | None:
    """Columns may be crossed on purpose, but then most of the branch's rows are not bad."""
    branch = bad.relation
    own = dict(zip(step.columns, branch.columns, strict=False))
    moved = {name for name, given in own.items() if given != name and name in branch.columns}
    crossed = next((name for name in names if name in moved), None)
    if crossed is None or step.body.args.get("by_name") or not isinstance(branch, Select):
        return None
    answer = tracer.counts(bad_rows=bad.count(), all_rows=Rows(branch).count())
    if answer["bad_rows"] * 2 <= answer["all_rows"]:
        return None
    model, number = tracer.name_of(step), step.reads.index(branch) + 1
    by_name = {given: column(name if name in moved else given) for name, given in own.items()}
    why = f"branch {number} of the union in {model} has {own[crossed]} in the place of {crossed}"
    return Candidate(
        cause=Cause.WRONG_EXPRESSION,
        category=Category.LOGIC,
        origin=tracer.origin(step, branch.outputs[own[crossed]], crossed),
        trail=trail.showing(answer.evidence(f"How much of branch {number} is affected")).saying(
            why
        ),
        cure={branch: tracer.graph.rewrite(branch, Rows(branch).select(by_name))},
        cure_claim="with that branch's columns matched by name",
        next_step=f"List the columns in the same order in each branch of the union in {model}.",
    )
