"""For a failure that points at no rows, such as two totals that differ: try the usual suspects.

Each experiment undoes one thing upstream. Unlike removing the failing rows, none of them can make
a failure go away by itself. Each yields its findings, or none if the failure stays.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, permutations

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.dangling import Reference
from dbt_rca.diagnose.candidates.defect import outdated_table
from dbt_rca.diagnose.candidates.differences import differences
from dbt_rca.diagnose.candidates.duplicates import Duplicates
from dbt_rca.diagnose.candidates.latest_loads import changes_in_the_latest_loads
from dbt_rca.diagnose.candidates.loose_joins import with_an_open_end
from dbt_rca.diagnose.candidates.lost_rows import why_lost
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.diagnose.candidates.unlisted_values import unlisted_values
from dbt_rca.diagnose.candidates.values import BadValues
from dbt_rca.diagnose.snapshots import into_snapshots, snapshot_fault
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.reading import ReadError
from dbt_rca.domain.wording import listed
from dbt_rca.sql.build import Expr, column, column_names, descending, row_key, unqualified
from dbt_rca.sql.columns import steady_columns
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.graph import in_order
from dbt_rca.sql.relations import Input, Relation, Select, Stored
from dbt_rca.sql.rows import Joined, Rows, equalities, repeated
from dbt_rca.sql.variants import one_per_key, reading_instead
from dbt_rca.trace.losses import losing_operator, without_operator
from dbt_rca.trace.refs import bookkeeping, declared_keys, is_own_key, row_identity
from dbt_rca.trace.tracer import Tracer

_MOST_EXPERIMENTS = 24

Trials = Iterator[list[Candidate]]


def by_experiment(symptom: Symptom, trail: Trail) -> list[Candidate]:
    """The one thing whose undoing cures the failure, or nothing."""
    found: list[Candidate] = []
    with suppress(ReadError, Untraceable):
        behind = in_order([symptom.failing], symptom.tracer.models.behind)
        steps = [step for step in behind if step.node != symptom.node.id]
        kinds = (_rebuilds, _repeats, _pivots, _joins, _required_children, _filters)
        trials = (trial for kind in kinds for s in steps for trial in kind(symptom, s, trail))
        new = list(changes_in_the_latest_loads(symptom, trail))
        # What is only guessed at gives way to a step that ends the failure.
        shown = (_cured(symptom, [one]) for one in new if not one.trail.forks)
        guessed = (_cured(symptom, [one]) for one in new if one.trail.forks)
        tried = chain(_stale_tables(symptom, steps, trail), shown, trials)
        found = _first(tried)
        if all(each.cause is Cause.ROWS_DROPPED and not each.rows_are_unusual for each in found):
            # What a filter leaves out may only matter for the few rows that refer to it.
            found = _first(t for s in steps for t in _references(symptom, s, trail)) or found
        found = found or _first(guessed)
        found = found or _first(t for s in steps for t in _left_joins(symptom, s, trail))
    return found


def _stale_tables(symptom: Symptom, steps: list[Relation], trail: Trail) -> Trials:
    """A plain table may have been built before its inputs changed."""
    tracer = symptom.tracer
    tables = {
        step: (node, defined)
        for step in steps
        if isinstance(step, Stored)
        and (node := tracer.node_of(step))
        and not (node.keeps_history or node.materialized == "view")
        and (defined := tracer.models.definition(step))
    }
    if not (tables and symptom.replay({table: sql for table, (_, sql) in tables.items()}).ends_it):
        return
    for table, (node, defined) in reversed(tables.items()):
        found = outdated_table(tracer, node, Rows(table), defined, trail.passing(Rows(table), None))
        yield _cured(symptom, [found]) if symptom.cured_by(found.cure) else []


def _rebuilds(symptom: Symptom, step: Relation, trail: Trail) -> Trials:
    """A table that keeps history may differ from what its SQL gives."""
    tracer, node = symptom.tracer, symptom.tracer.node_of(step)
    if not isinstance(step, Stored) or node is None or not node.keeps_history:
        return
    defined, passed = tracer.models.definition(step), trail.passing(Rows(step), None)
    if defined is None or not symptom.cured_by({step: defined}):
        yield []
    elif node.kind == "snapshot":
        yield symptom.tried(snapshot_fault(tracer, node, passed))
    else:
        yield symptom.tried(differences(tracer, node, step, defined, passed))


def _repeats(symptom: Symptom, step: Relation, trail: Trail) -> Trials:
    """A source may hold rows twice."""
    tracer, node = symptom.tracer, symptom.tracer.node_of(step)
    if not isinstance(step, Stored) or node is None or not node.is_input:
        return
    names = row_identity(tracer, step)
    content = tuple(name for name in step.columns if name not in bookkeeping(tracer, step))
    has_a_key = declared_keys(tracer.project, node.id) or is_own_key(names[0], step.label)
    key = list(map(column, names if has_a_key else content))
    singles = _either_copy(tracer, repeated(tracer.graph, Rows(step), key), key)
    is_cured = all(symptom.cured_by({step: single}) for single in singles)
    yield _cured(symptom, _copies(tracer, step, column_names(*key), trail)) if is_cured else []
    if has_a_key and len(rest := [name for name in content if name not in names]) > 1:
        story, question = "Or those rows are alike by chance.", "Is each of them real?"
        again = [found.or_else(story, question) for found in _copies(tracer, step, rest, trail)]
        yield _cured(symptom, again)


def _copies(tracer: Tracer, source: Stored, names: Sequence[str], trail: Trail) -> list[Candidate]:
    key = tuple(map(column, names))
    rows = repeated(tracer.graph, Rows(source), key)
    return Duplicates(tracer=tracer, rows=rows, key=key, trail=trail).follow()


def _pivots(symptom: Symptom, step: Relation, trail: Trail) -> Trials:
    """A pivot may have no column for some of its rows."""
    if isinstance(step, Select):
        yield from (_cured(symptom, [f]) for f in unlisted_values(symptom.tracer, step, trail))


def _joins(symptom: Symptom, step: Relation, trail: Trail) -> Trials:
    """A join may multiply rows."""
    if not isinstance(step, Select) or not step.inputs or step.inputs[0].relation is None:
        return
    tracer, first = symptom.tracer, step.inputs[0]
    steady = steady_columns(tracer.graph, step.inputs[0].relation)
    key: list[Expr] = [column(name, first.alias) for name in steady]
    for item in step.inputs[1:]:
        if _one_match_cures(symptom, step, item):
            walk = Duplicates(tracer=tracer, rows=Rows(step), key=(), trail=trail)
            yield _cured(symptom, walk.among(Joined(step, exp.true()), key))
        else:
            yield []
    yield from (_cured(symptom, [found]) for found in with_an_open_end(tracer, step, trail))


def _one_match_cures(symptom: Symptom, step: Select, item: Input) -> bool:
    graph = symptom.tracer.graph
    key = [unqualified(own) for own, _ in equalities(item.conditions, item.alias)]
    if item.relation is None or not key:
        return False
    singles = _either_copy(symptom.tracer, Rows(item.relation), key)
    return all(symptom.cured_by({step: reading_instead(graph, step, item, s)}) for s in singles)


def _either_copy(tracer: Tracer, rows: Rows, key: Sequence[Expr]) -> Iterator[Relation]:
    """The first of each key, and the last, since dropping a bad row by luck is no cure."""
    content = row_key(rows.relation.every_column().values())
    return (one_per_key(tracer.graph, rows, key, [by]) for by in (content, descending(content)))


def _required_children(symptom: Symptom, step: Relation, trail: Trail) -> Trials:
    """A row needs no children. An inner join to them is at fault before any filter on them is."""
    if not isinstance(step, Select):
        return
    for child in step.inputs[1:]:
        join = child.join
        if (
            join
            and not join.side
            and Reference.between(symptom.tracer, step, child, step.inputs[0])
        ):
            yield _lifting(symptom, step, join, trail)


def _filters(symptom: Symptom, step: Relation, trail: Trail) -> Trials:
    """A predicate or an inner join may drop rows that should count."""
    if not isinstance(step, Select) or not step.inputs or step.inputs[0].relation is None:
        return
    joins = [other.join for other in step.inputs if other.join and other.conditions]
    for operator in [*step.filters, *(join for join in joins if not join.side)]:
        yield _lifting(symptom, step, operator, trail)


def _lifting(symptom: Symptom, step: Select, operator: Expr, trail: Trail) -> list[Candidate]:
    tracer, item = symptom.tracer, step.inputs[0]
    lifted = tracer.graph.rewrite(step, without_operator(step, item, operator))
    if item.relation is None or not symptom.cured_by({step: lifted}):
        return []
    loss = losing_operator(tracer, step, item, Rows(item.relation), operator)
    return _cured(symptom, why_lost(tracer, loss, trail, None, BadValues)) if loss else []


def _references(symptom: Symptom, step: Relation, trail: Trail) -> Trials:
    """A join may lose rows that refer to something which is not there."""
    if not isinstance(step, Select):
        return
    for child, parent in permutations(step.inputs, 2):
        may_be_lost = child.optional or not parent.optional
        reference = Reference.between(symptom.tracer, step, child, parent) if may_be_lost else None
        if reference and child.relation:
            yield _cured(symptom, reference.dangling(Rows(child.relation), trail, BadValues))


def _left_joins(symptom: Symptom, step: Relation, trail: Trail) -> Trials:
    """A left join loses the rows on its right that find no partner, as past a date spine's end."""
    if not isinstance(step, Select):
        return
    tracer = symptom.tracer
    for position, item in enumerate(step.inputs[1:]):
        if not (item.join and item.join.side == "LEFT" and item.relation):
            continue
        body, model, right = step.body.copy(), tracer.name_of(step), item.relation.label
        body.args["joins"][position].set("side", "FULL")
        left = listed(each.relation.label for each in step.inputs[: position + 1] if each.relation)
        found = Candidate(
            cause=Cause.ROWS_DROPPED,
            category=Category.LOGIC,
            origin=tracer.origin(step, item.join),
            trail=trail.saying(f"the left join in {model} loses rows of {right} that {left} lacks"),
            cure={step: tracer.graph.rewrite(step, body)},
            cure_claim="with a full join in its place",
            next_step=f"Make {left} cover all of {right} in {model}, or keep the other rows too.",
        )
        yield _cured(
            symptom,
            [
                found.or_else(
                    f"Or {left} is incomplete, or {right} is wrong.",
                    f"Should {left} cover all of {right}?",
                )
            ],
        )


def _first(trials: Iterable[list[Candidate]]) -> list[Candidate]:
    return next(filter(None, islice(trials, _MOST_EXPERIMENTS)), [])


def _cured(symptom: Symptom, findings: list[Candidate]) -> list[Candidate]:
    tried = symptom.tried(into_snapshots(symptom.tracer, findings))
    return tried if any(found.is_cured for found in tried) else []
