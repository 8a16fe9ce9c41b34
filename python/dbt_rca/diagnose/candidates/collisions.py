"""A derived key that gives different rows the same value."""

from collections.abc import Sequence

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import Expr, as_text, column_names, count, count_distinct, named, row_key
from dbt_rca.sql.columns import plain_column
from dbt_rca.sql.relations import Relation, Select
from dbt_rca.sql.rows import Joined
from dbt_rca.trace.tracer import Tracer


def ingredients(step: Select, key: Sequence[Expr]) -> list[Expr]:
    """The columns that a key is made from, trimmed and folded as the key has them."""
    nodes = (node for part in key for node in part.walk(prune=lambda n: bool(plain_column(n))))
    return list(dict.fromkeys(n for n in nodes if plain_column(n) and step.columns_in(n)))


def colliding_key(
    tracer: Tracer, joined: Joined, key: Sequence[Expr], trail: Trail
) -> Candidate | None:
    step = joined.step
    derived = [part for part in key if not plain_column(part)]
    parts = ingredients(step, key)
    measures = {
        "keys": count_distinct(row_key(key)),
        "different_inputs": count_distinct(row_key(parts)),
        "all_rows": count(),
    }
    answer = tracer.ask(joined.select(measures))
    merges = answer["different_inputs"] > answer["keys"] or not parts
    if not merges or answer["all_rows"] == answer["keys"] or set(key) <= set(step.group_keys or ()):
        return None
    model, names = tracer.name_of(step), listed(column_names(*derived)) or "no column"
    claim = f"The repeated keys in {step.label}, and the different inputs that they were made from"
    apart = answer["different_inputs"] == answer["all_rows"]
    name = next((name for name, value in step.outputs.items() if value == derived[0]), None)
    item = next((one for one in step.inputs_in(*parts) if one.relation), None)
    return Candidate(
        cause=Cause.WRONG_EXPRESSION,
        category=Category.LOGIC,
        origin=tracer.origin(step, derived[0], name),
        trail=trail.showing(answer.evidence(claim)).saying(
            f"{model} derives the key from {names}, and different rows get the same value"
        ),
        rows=joined.rows_of(tracer.graph, item) if item else None,
        cure=_kept_apart(tracer, step, name, parts) if apart and name else {},
        cure_claim=f"with a key that keeps {names} apart",
        next_step=(
            f"Make the key in {model} keep all of {names} apart, with a separator and no rounding."
        ),
    )


def _kept_apart(
    tracer: Tracer, step: Select, name: str, parts: Sequence[Expr]
) -> dict[Relation, Relation]:
    whole = {**step.outputs, name: as_text(row_key(parts))}
    return {step: tracer.graph.rewrite(step, step.body.select(*named(whole), append=False))}
