"""Rows that a filter or a join leaves out. Is the SQL at fault, or are the rows?"""

from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.bad_input import arrived_bad
from dbt_rca.diagnose.candidates.candidate import Candidate, Rival, Trail
from dbt_rca.diagnose.candidates.complaints import failed_lookup, plainly
from dbt_rca.diagnose.candidates.dangling import Reference
from dbt_rca.diagnose.candidates.dropping import dropped_by
from dbt_rca.diagnose.candidates.lack import Orphans
from dbt_rca.diagnose.candidates.loads import came_later, is_confined
from dbt_rca.diagnose.candidates.outliers import odd_one_out
from dbt_rca.diagnose.candidates.phrases import from_batches, some_values
from dbt_rca.diagnose.candidates.spelling import Oddity, oddity
from dbt_rca.diagnose.candidates.value_walk import ValueWalk
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import (
    column,
    is_null,
    not_null,
)
from dbt_rca.sql.columns import copies
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import Relation, Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of, rows_in
from dbt_rca.trace.losses import Loss, losing_operator
from dbt_rca.trace.refs import bookkeeping
from dbt_rca.trace.tracer import Tracer


def why_lost(
    tracer: Tracer, loss: Loss, trail: Trail, orphans: Orphans | None, values: type[ValueWalk]
) -> list[Candidate]:
    """`orphans` are the rows that refer to the lost ones."""
    dropped = dropped_by(tracer, loss, trail)
    # A join may be written in the where clause.
    if isinstance(loss.operator, exp.Join) or _is_a_join(loss):
        return _lacking_partner(tracer, loss, dropped, orphans, values) or [dropped]
    if dropped.cause is not Cause.ROWS_DROPPED or loss.operator not in loss.step.filters:
        return [dropped]
    if nulls := _for_a_new_null(tracer, loss, dropped):
        return [nulls]
    if listed_nulls := _for_a_listed_null(tracer, loss, dropped, values):
        return listed_nulls
    everything = Rows(loss.rows.relation)
    left_out = losing_operator(tracer, loss.step, loss.item, everything, loss.operator) or loss
    found = _new_to_the_filter(tracer, left_out, dropped)
    if found is None:
        is_standing = loss.count * 2 <= left_out.count
        standing = (
            _standing(tracer, loss, left_out, orphans, trail) if orphans and is_standing else None
        )
        if standing and standing.category is Category.DATA:
            return [standing]
        found = _new_to_the_filter(tracer, loss, standing or dropped) or standing or dropped
    is_few = dropped.rows_are_unusual
    return [_from_tested_table(tracer, orphans, found) if orphans and is_few else found]


def _from_tested_table(tracer: Tracer, orphans: Orphans, found: Candidate) -> Candidate:
    """The filter may well be right, and then it is the orphans' table that holds bad rows."""
    asker, asking = tracer.node_of(orphans.joined.step), orphans.rows(tracer)
    if asker is None or asker.kind != "test" or asking is None:
        return found
    rows, columns = asking
    behind = copies((rows.relation, columns[0]), lambda _: None)
    tables = (rows_in(tracer, rows, table) for table, _ in behind if isinstance(table, Stored))
    held = [(each, tracer.count(each)) for each in tables if each]
    return replace(found, trail=replace(found.trail, tables=(*held, *found.trail.tables)))


def _lacking_partner(
    tracer: Tracer, loss: Loss, dropped: Candidate, orphans: Orphans | None, values: type[ValueWalk]
) -> list[Candidate]:
    step, operator = loss.step, loss.operator
    is_written_out = isinstance(operator, exp.Join)
    sides = [step.input(operator.this.alias)] if is_written_out else step.inputs_in(operator)
    other = max(
        (side for side in sides if side is not loss.item), key=step.inputs.index, default=None
    )
    if other is None or other.relation is None:
        return []
    if short := _spine_that_ends(tracer, loss, other.relation, dropped):
        return [short]
    if reference := Reference.between(tracer, step, loss.item, other):
        cure = orphans.cure(tracer) if orphans else dropped.cure
        if found := reference.dangling(loss.rows, dropped.trail, values, cure):
            return [_or_the_join(tracer, each, dropped) for each in found]
    # A row needs no children, and no parent where its key may be null.
    if reference.is_optional() if reference else Reference.between(tracer, step, other, loss.item):
        return []
    name = other.relation.label
    story = f"Or the join is right, and each of those rows should have its {name}."
    return [dropped.or_else(story, f"May a row have no {name}?")]


def _or_the_join(tracer: Tracer, found: Candidate, dropped: Candidate) -> Candidate:
    """A seed is kept by hand, so it lags behind any new key, and SQL may have to allow for that."""
    node = tracer.project.nodes.get(found.origin.node or "")
    if not (node and node.kind == "seed" and found.cause.is_an_absence):
        return found
    story = f"Or the join should keep the rows that {node.label} does not know yet."
    return found.against(Rival(dropped.as_rival(story, f"Must {node.label} list them all?").told))


def _spine_that_ends(
    tracer: Tracer, loss: Loss, partner: Relation, dropped: Candidate
) -> Candidate | None:
    """A series that reads no table is there to cover every row, so the join is not at fault."""
    flow = Flow(tracer.graph, partner, tracer.models.definition)
    series = (s for s in flow.steps if s.body.find(exp.GenerateSeries, exp.GenerateDateArray))
    if flow.leaves or (spine := next(series, None)) is None:
        return None
    read = [c.name for c in loss.step.columns_in(loss.operator) if c.table == loss.item.alias]
    lost = loss.lost(tracer.graph)
    beyond = (odd_one_out(tracer, lost, [column(name)]) for name in read)
    if not all(beyond):
        return None  # Rows that are not lost reach as far.
    name = tracer.name_of(spine)
    return replace(
        dropped,
        cause=Cause.DATE_BOUNDARY,
        origin=tracer.origin(spine),
        trail=dropped.trail.saying(f"{name} is a fixed series, which does not reach them"),
        next_step=f"Make the bounds of {name} follow the data.",
    ).or_else("Or those rows are wrong to lie outside it.", "Are their values real?")


def _is_a_join(loss: Loss) -> bool:
    sides = loss.step.inputs_in(loss.operator) if loss.operator in loss.step.filters else []
    return len(sides) > 1 and not any(side.conditions for side in sides[1:])


def _for_a_new_null(tracer: Tracer, loss: Loss, dropped: Candidate) -> Candidate | None:
    """The filter loses them to a null, in a column that is filled in all but a few loads."""
    read, table = loss.step.columns_in(loss.operator), loss.rows.relation
    if len(read) != 1 or read[0].table != loss.item.alias:
        return None
    lost, name = loss.lost(tracer.graph), read[0].name
    if tracer.count(lost.where(not_null(column(name)))):
        return None
    homes = homes_of(tracer, lost, [name])
    names = dict(copies((table, name), tracer.models.definition))
    if len(homes) != 1 or (own := names.get(homes[0].relation)) is None:
        return None
    empty = is_null(column(own))
    rows = homes[0].where(empty)
    if not (tracer.count(rows) and is_confined(tracer, Rows(rows.relation, empty))):
        return None
    found = arrived_bad(tracer, rows, [own], Cause.NULL_IN_SOURCE, (), dropped.trail)
    rival = f"Or the filter in {tracer.name_of(loss.step)} should keep rows with a null {name}."
    return replace(found, cure=dropped.cure, cure_claim=dropped.cure_claim, second_cure={}).or_else(
        rival, f"May {name} be null?"
    )


def _for_a_listed_null(
    tracer: Tracer, loss: Loss, dropped: Candidate, values: type[ValueWalk]
) -> list[Candidate]:
    """`not in` is true of no row once its list holds a null."""
    test = plainly(loss.operator)
    is_not_in = isinstance(test, exp.Not) and isinstance(test.this, exp.In)
    lookup = failed_lookup(tracer.graph, test) if is_not_in else None
    if lookup is None or not isinstance(key := lookup[2][0], exp.Column):
        return []
    nulls = Rows(lookup[1], is_null(key))
    if not tracer.count(nulls):
        return []
    trail = dropped.trail.saying(f"its list holds a null {key.name}, so that no row passes")
    walk = values(tracer=tracer, rows=nulls, trail=replace(trail, tables=()), columns=(key.name,))
    story = f"Or a null is valid there, and {tracer.name_of(loss.step)} must use not exists."
    found = walk.seeking(Cause.NULL_IN_SOURCE).follow()
    return [one.or_else(story, f"May {key.name} be null?") for one in found]


def _new_to_the_filter(tracer: Tracer, left_out: Loss, dropped: Candidate) -> Candidate | None:
    """Rows that a filter leaves out in only a few batches are unusual, and so are named."""
    read = left_out.step.columns_in(left_out.operator)
    # A bound, or a condition on the load itself, cuts off whole batches of ordinary rows.
    is_bound = left_out.operator.find(exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
    if is_bound or not read or any(each.table != left_out.item.alias for each in read):
        return None
    lost, names = left_out.lost(tracer.graph), [each.name for each in read]
    homes = homes_of(tracer, lost, names)
    if len(homes) != 1 or bookkeeping(tracer, homes[0].relation) & set(names):
        return None
    if not is_confined(tracer, homes[0]):
        return None
    values = f"{listed(names)} {some_values(tracer, lost, names)}"
    model = tracer.name_of(left_out.step)
    is_odd = oddity(tracer, lost, [column(names[0])], [left_out.operator]) if not read[1:] else None
    trail = dropped.trail.forking(hints.BAD_ROWS, when=is_odd in (Oddity.RESPELLED, Oddity.GARBLED))
    return replace(
        dropped,
        trail=trail.saying(f"those rows have {values}{from_batches(tracer, homes[0])}"),
        columns=tuple(names),
        rows_are_unusual=True,
        next_step=f"Correct {listed(names)} in {homes[0].relation.label}, or let the filter in"
        f" {model} keep those rows. If they should be left out, leave out what refers to them too.",
    )


def _standing(
    tracer: Tracer, needed: Loss, left_out: Loss, orphans: Orphans, trail: Trail
) -> Candidate | None:
    """Most of what the filter leaves out is missed by nothing. Are the rows that miss it new?"""
    asking = orphans.rows(tracer)
    homes = homes_of(tracer, *asking) if asking else []
    if asking is None or len(homes) != 1:
        return None
    (rows, columns), home = asking, homes[0]
    source, model = home.relation, tracer.name_of(needed.step)
    if [each.relation for each in homes_of(tracer, needed.lost(tracer.graph))] == [source]:
        return None  # They are the lost rows themselves, and refer to nothing.
    referring = (
        f"{needed.count:,} of them ({some_values(tracer, rows, columns)})"
        f" {'is' if needed.count == 1 else 'are'} referred to by"
        f" {counted(tracer.count(home), 'row')} of {source.label}{from_batches(tracer, home)}"
    )
    trail = dropped_by(tracer, left_out, trail).trail.saying(referring)
    if not came_later(tracer, home, needed.lost(tracer.graph)):
        story = "Or the filter is right, and rows that are still in use should not fail it."
        dropped = replace(dropped_by(tracer, needed, trail), trail=trail)
        return dropped.or_else(story, f"Were those rows meant to leave {model}?")
    names = dict(copies((rows.relation, columns[0]), tracer.models.definition))
    rival = f"Or the filter in {model} is the mistake, if those rows should count."
    return Candidate(
        cause=Cause.BAD_VALUE_IN_SOURCE,
        category=Category.DATA,
        origin=tracer.origin(source, column=names.get(source)),
        trail=replace(trail, tables=()),
        rows=home,
        cure=orphans.cure(tracer),
        next_step=f"Correct those rows of {source.label}, or leave them out as {model} leaves out"
        " what they refer to.",
    ).or_else(rival, "May new rows refer to those that the filter leaves out?")
