"""SQL that takes a source to have one row for each key, where it was never meant to."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import Expr, column, column_names, conjuncts, count, count_distinct, row_key
from dbt_rca.sql.columns import copies, places_in, plain_column, steady_columns
from dbt_rca.sql.relations import Relation, Select, Stored, sources_of
from dbt_rca.sql.rows import Joined, Rows, equalities, joined_behind
from dbt_rca.sql.variants import one_per_key
from dbt_rca.trace.refs import bookkeeping, is_own_key
from dbt_rca.trace.tracer import Tracer

_RANKINGS = (exp.RowNumber, exp.Rank, exp.DenseRank)


def key_taken_as_unique(
    tracer: Tracer, step: Select, key: Sequence[Expr], trail: Trail
) -> Candidate:
    """What is at fault if the source proves to have several rows for most keys."""
    model, names = tracer.name_of(step), listed(column_names(*key))
    derived = _derived(step, key)
    if derived is None:
        found = Candidate(
            cause=Cause.WRONG_GRAIN,
            category=Category.LOGIC,
            origin=tracer.origin(step),
            trail=trail.saying(f"{model} does not reduce its rows to one for each {names}"),
            cure=_one_each(tracer, step, key),
            cure_claim=f"with {step.label} at the grain of the key",
            next_step=f"Keep one row for each {names} in {model}, or test a wider key.",
        )
        if reduces(tracer, step) or keeps_the_unbeaten(tracer, step, key):
            return found
        return found.or_else(
            "Or the model is right, and the test's key is too narrow.",
            f"Is {model} meant to have one row for each {names}?",
        )
    name = next((name for name, value in step.outputs.items() if value == derived), None)
    return Candidate(
        cause=Cause.WRONG_EXPRESSION,
        category=Category.LOGIC,
        origin=tracer.origin(step, derived, name),
        trail=trail.saying(f"{model} derives the key from {names} alone"),
        cure=_one_each(tracer, step, key),
        cure_claim=f"with {step.label} at the grain of the key",
        next_step=f"Add the columns that tell the rows apart to the key in {model}.",
    )


def replaces(suspect: Candidate | None, step: Select, key: Sequence[Expr]) -> bool:
    """This select makes the key, and not just one part of a key that a later one makes."""
    if suspect is None:
        return True
    is_a_part = suspect.cause is Cause.WRONG_EXPRESSION and len(key) > 1
    return _derived(step, key) is not None and not is_a_part


def reduces(tracer: Tracer, step: Select) -> bool:
    """It keeps the rows that rank first, or that equal an extreme of other rows."""
    extremes = (r.body for r in tracer.graph.read_by(*step.filters) if isinstance(r, Select))
    return step.picks_rows or any(body.find(exp.Min, exp.Max) for body in extremes)


def keeps_the_unbeaten(tracer: Tracer, step: Select, key: Sequence[Expr]) -> bool:
    """A subquery compares each row with the others of its key, in its own table."""
    for query in (inner for each in step.filters for inner in each.find_all(exp.Select)):
        sources = list(sources_of(query))
        if len(sources) == 1 and [tracer.graph.get(sources[0])] == [
            i.relation for i in step.inputs
        ]:
            pairs = equalities(conjuncts(query.args.get("where")), sources[0].alias)
            if pairs and {other for _, other in pairs} == set(key):
                return True
    return False


def too_wide_a_partition(
    tracer: Tracer, rows: Rows, joined: Joined, key: Sequence[Expr], trail: Trail
) -> Candidate | None:
    """A deduplication keeps a key's rows apart, though its order would choose between them."""
    step = joined.step
    for ranking in _deduplications(rows):
        partition, order = step.partition_of(ranking), ranking.args.get("order")
        extra = [part for part in partition if part not in key]
        if not (order and extra and set(key) <= set(partition)):
            continue
        sizes = {
            "keys": key,
            "partitions": partition,
            "places_in_the_order": [*key, *(each.this for each in order.expressions)],
        }
        answer = tracer.ask(
            joined.select({n: count_distinct(row_key(k)) for n, k in sizes.items()})
        )
        if not answer["keys"] < answer["partitions"] <= answer["places_in_the_order"]:
            continue
        model, names = tracer.name_of(step), listed(column_names(*extra))
        why = f"{model} keeps one row for each {names} too, which differs between a key's versions"
        trail = trail.showing(answer.evidence(f"The repeated keys in {step.label}")).saying(why)
        return Candidate(
            cause=Cause.WRONG_GRAIN,
            category=Category.LOGIC,
            origin=tracer.origin(step, ranking),
            trail=trail,
            next_step=f"Take {names} out of the partition in {model}, or add it to the key.",
        ).or_else("Or the source is at fault.", f"May {names} change between versions?")
    return None


def unused_ranking(
    tracer: Tracer, rows: Rows, key: Sequence[Expr], trail: Trail
) -> Candidate | None:
    """The SQL numbers each key's rows, so it expects several, and yet nothing picks one."""
    step = rows.relation
    assert isinstance(step, Select)
    read = (tracer.node_of(table) for table in step.reads if isinstance(table, Stored))
    if step.picks_rows or not key or any(node and node.kind == "snapshot" for node in read):
        return None
    for name, value in step.outputs.items():
        ranking = value.unnest()
        if not (isinstance(ranking, exp.Window) and isinstance(ranking.this, _RANKINGS)):
            continue
        if set(step.partition_of(ranking)) != set(key) or name in column_names(rows.condition):
            continue
        model, names = tracer.name_of(step), listed(column_names(*key))
        why = f"{model} numbers the rows of each {names} as {name}, but all of them are kept"
        found = Candidate(
            cause=Cause.WRONG_GRAIN,
            category=Category.LOGIC,
            origin=tracer.origin(step, ranking, name),
            trail=trail.saying(why),
            next_step=f"Keep only the rows of {model} where {name} = 1.",
        )
        return found.or_else(
            f"Or a model that reads {model} should pick one of them.",
            f"Is {model} meant to keep every version?",
        )
    return None


def tied_on(rows: Rows, key: Sequence[Expr]) -> list[Expr]:
    """What a key's rows have in common too, if they all came first in a `rank` by that key."""
    step = rows.relation
    assert isinstance(step, Select)
    for ranking in _deduplications(rows):
        order, keeps_ties = ranking.args.get("order"), not isinstance(ranking.this, exp.RowNumber)
        if order and keeps_ties and set(step.partition_of(ranking)) == set(key):
            return [each.this for each in order.expressions if plain_column(each.this)]
    return []


def kept_ties(tracer: Tracer, rows: Rows, key: Sequence[Expr], trail: Trail) -> Candidate | None:
    """A ranking keeps different rows that tie. Copies of one row are the fault of their source."""
    step = rows.relation
    assert isinstance(step, Select)
    graph, definition = tracer.graph, tracer.models.definition
    places = [p for at in places_in(graph, step, *key) for p in copies(at, definition)]
    is_own = any(isinstance(r, Stored) and is_own_key(name, r.label) for r, name in places)
    if is_own or step.inputs[0].relation is None:
        return None
    tied = joined_behind(graph, rows).rows_of(graph, step.inputs[0])
    skipped = bookkeeping(tracer, tied.relation)
    content = [column(n) for n in steady_columns(graph, tied.relation) if n not in skipped]
    ids = [each for each in content if each.name.lower().endswith(("id", "_key", "_no"))]
    kinds = {"different": count_distinct(row_key(content)), "ids": count_distinct(row_key(ids))}
    answer = tracer.ask(tied.select({"tied": count(), **kinds}))
    if answer["different"] < answer["tied"]:
        return None
    model, ranking = tracer.name_of(step), _deduplications(rows)[0]
    body = step.body.copy()
    for same in [node for node in body.find_all(exp.Window) if node == ranking]:
        same.set("this", exp.RowNumber())
    found = Candidate(
        cause=Cause.WRONG_GRAIN,
        category=Category.LOGIC,
        origin=tracer.origin(step, ranking),
        trail=trail.showing(answer.evidence(f"The rows that tie in {step.label}")),
        rows=rows,
        cure={step: graph.rewrite(step, body)},
        cure_claim="with row_number in its place",
        next_step=f"Use row_number in {model}, with an order that leaves no ties.",
    )
    if answer["ids"] == answer["tied"]:
        return found
    return found.or_else(
        "Or the source must not hold two rows that tie, as no id tells them apart.",
        "Are both of the rows that tie real?",
    )


def at_its_grain(suspect: Candidate, trail: Trail, why: str) -> Candidate:
    """The suspect, with what was learnt further up."""
    told = replace(suspect.trail, evidence=trail.evidence).saying(why)
    return replace(suspect, trail=told.clearing("bad source rows", "several rows are normal there"))


def _derived(step: Select, key: Sequence[Expr]) -> Expr | None:
    return next((part for part in key if step.columns_in(part) and not plain_column(part)), None)


def _deduplications(rows: Rows) -> list[exp.Window]:
    """The rankings that these rows came first in, by a `qualify` or by a later filter."""
    step = rows.relation
    assert isinstance(step, Select)
    conditions = [*conjuncts(step.body.args.get("qualify")), *conjuncts(rows.condition)]
    conditions = [step.expand(each).unnest() for each in conditions]
    first = (c.this for c in conditions if isinstance(c, exp.EQ) and c.expression.name == "1")
    ranks = (value.unnest() for value in first)
    return [r for r in ranks if isinstance(r, exp.Window) and isinstance(r.this, _RANKINGS)]


def _one_each(tracer: Tracer, step: Select, key: Sequence[Expr]) -> dict[Relation, Relation]:
    outputs = [column(name) for name, value in step.outputs.items() if value in key]
    return (
        {step: one_per_key(tracer.graph, Rows(step), outputs)} if len(outputs) >= len(key) else {}
    )
