"""Union branches that each hold the same key."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs
from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.loads import is_one_load
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import Expr, column, column_names, count, row_key, select
from dbt_rca.sql.graph import keyed
from dbt_rca.sql.relations import Relation, Select, SetOperation
from dbt_rca.sql.rows import Rows
from dbt_rca.sql.variants import without
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.tracer import Tracer

Branch = tuple[Rows, Sequence[Expr]]


def overlapping_branches(
    tracer: Tracer,
    step: SetOperation,
    key: Sequence[Expr],
    branches: Sequence[Branch],
    trail: Trail,
    suspect: Candidate | None,
) -> Candidate | None:
    """`suspect` is the SQL further down that takes the key to be unique."""
    graph = tracer.graph
    each = [rows.select({"k": row_key(own)}).distinct() for rows, own in branches]
    together = select({"k": column("k")}, exp.union(*each, distinct=False))
    shared = graph.keys(together.group_by(column("k")).having(count() > 1))
    in_shared = [rows.where(keyed(own, shared)) for rows, own in branches]
    sizes = {f"branch_{n}": rows.count() for n, rows in enumerate(in_shared, 1)}
    answer = tracer.counts(shared_keys=Rows(shared).count(), **sizes)
    if not answer["shared_keys"]:
        return None
    involved = [n for n, name in enumerate(sizes) if answer[name]]
    abouts = [_about(branches[n][0].relation) for n in involved]
    names = [
        f"{n + 1} ({about})" if len(set(abouts)) > 1 else f"{n + 1}"
        for n, about in zip(involved, abouts, strict=True)
    ]
    model, outline = tracer.name_of(step), _outline([in_shared[n].relation for n in involved])
    claim = f"Keys that are in several branches of {step.label}, and their rows in each"
    how_many = counted(answer["shared_keys"], "key")
    clause = f"branches {listed(names)} of the union in {model} share {how_many}"
    line = tracer.origin(step, in_shared[involved[-1]].relation.body).line
    found = Candidate(
        cause=Cause.UNION_OVERLAP,
        category=Category.LOGIC,
        origin=structs.replace(tracer.origin(step, outline), line=line),
        trail=trail.showing(answer.evidence(claim)).saying(clause),
        rows=Rows(step, keyed(key, shared)),
        columns=tuple(column_names(*key)),
        cure={in_shared[n].relation: without(graph, in_shared[n]) for n in involved[1:]},
        cure_claim="with each key taken from only one branch",
        next_step=f"Make the branches in {model} exclude each other, or deduplicate the union.",
    )
    sharing = [in_shared[n] for n in involved]
    if suspect and suspect.cause is Cause.WRONG_EXPRESSION and (tag := _tag(step, sharing)):
        why = f"{clause}, and only {tag} tells them apart"
        told = replace(suspect.trail, evidence=found.trail.evidence).saying(why)
        return replace(suspect, trail=told).or_else(
            f"Or the branches in {model} must not overlap.",
            f"May two branches hold the same key, with another {tag}?",
        )
    return _unless_misdelivered(tracer, found, sharing)


def _tag(step: SetOperation, branches: Sequence[Rows]) -> str | None:
    """A column that is another constant in each branch, such as the region."""
    for name in step.columns:
        values = {
            rows.relation.expand(step.outputs_of(rows.relation).get(name, exp.null()))
            for rows in branches
            if isinstance(rows.relation, Select)
        }
        if len(values) == len(branches) and all(v.unnest().is_string for v in values):
            return name
    return None


def _unless_misdelivered(tracer: Tracer, found: Candidate, branches: Sequence[Rows]) -> Candidate:
    """One load may go to the wrong source. Sources that overlap load after load are meant to."""
    homes = [home for rows in branches for home in homes_of(tracer, rows)]
    if not len({home.relation for home in homes}) == len(homes) == len(branches):
        return found
    if not any(is_one_load(tracer, home) for home in homes):
        return found
    places = listed(f"{home.relation.label}{from_batches(tracer, home)}" for home in homes)
    return found.or_else(
        f"Or the rows were delivered to the wrong table: they are in {places}.",
        "Which of those tables should hold them?",
    )


def _about(branch: Relation) -> str:
    return listed(dict.fromkeys(read.label for read in branch.reads)) or "values"


def _outline(branches: Sequence[Relation]) -> Expr:
    """The union, without its lists of columns."""
    parts = [
        b.body.select(exp.Var(this="..."), append=False) for b in branches if isinstance(b, Select)
    ]
    return exp.union(*parts, distinct=False) if len(parts) > 1 else exp.Var(this="UNION ALL")
