"""Rows that a filter or a join leaves out. Is the SQL at fault, or are the rows?"""

from dataclasses import replace
from datetime import timedelta

from sqlglot import exp

from dbt_rca.diagnose.data.dropping import dropped_by
from dbt_rca.diagnose.data.finding import Finding, Trail
from dbt_rca.diagnose.data.orphans import Orphans
from dbt_rca.diagnose.data.phrases import from_batches, some_values
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted, listed
from dbt_rca.sql.build import column, column_names, count_distinct, greatest, least, row_key
from dbt_rca.sql.columns import copies
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of, rows_in
from dbt_rca.trace.losses import Loss, losing_operator
from dbt_rca.trace.refs import bookkeeping, loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.trace.values import as_utc

# Tables that are loaded together come in no fixed order.
_ONE_NIGHT = timedelta(hours=6)


def why_lost(tracer: Tracer, loss: Loss, trail: Trail, orphans: Orphans | None) -> list[Finding]:
    """`orphans` are the rows that refer to the lost ones."""
    dropped = dropped_by(tracer, loss, trail)
    if isinstance(loss.operator, exp.Join):
        return _lacking_partner(tracer, loss, dropped, orphans) or [dropped]
    if dropped.cause is not Cause.ROWS_DROPPED or loss.operator not in loss.step.filters:
        return [dropped]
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


def _from_tested_table(tracer: Tracer, orphans: Orphans, found: Finding) -> Finding:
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
    tracer: Tracer, loss: Loss, dropped: Finding, orphans: Orphans | None
) -> list[Finding]:
    # Imported here, since that walk leads back to this one.
    from dbt_rca.diagnose.data.dangling import Reference

    step = loss.step
    reference = Reference.between(tracer, step, loss.item, step.input(loss.operator.this.alias))
    if reference is None:
        return []
    cure = orphans.cure(tracer) if orphans else dropped.cure
    return reference.dangling(loss.rows, dropped.trail, cure)


def _new_to_the_filter(tracer: Tracer, left_out: Loss, dropped: Finding) -> Finding | None:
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
    if not _is_confined(tracer, homes[0]):
        return None
    values = f"{listed(names)} {some_values(tracer, lost, names)}"
    model = tracer.name_of(left_out.step)
    return replace(
        dropped,
        trail=dropped.trail.saying(f"those rows have {values}{from_batches(tracer, homes[0])}"),
        columns=tuple(names),
        rows_are_unusual=True,
        next_step=f"Correct {listed(names)} in {homes[0].relation.label}, or let the filter in"
        f" {model} keep those rows. If they should be left out, leave out what refers to them too.",
    )


def _standing(
    tracer: Tracer, needed: Loss, left_out: Loss, orphans: Orphans, trail: Trail
) -> Finding | None:
    """Most of what the filter leaves out is missed by nothing. Are the rows that miss it new?"""
    asking = orphans.rows(tracer)
    homes = homes_of(tracer, *asking) if asking else []
    if asking is None or len(homes) != 1:
        return None
    (rows, columns), home = asking, homes[0]
    source, model = home.relation, tracer.name_of(needed.step)
    referring = (
        f"{needed.count:,} of them ({some_values(tracer, rows, columns)})"
        f" {'is' if needed.count == 1 else 'are'} referred to by"
        f" {counted(tracer.count(home), 'row')} of {source.label}{from_batches(tracer, home)}"
    )
    trail = dropped_by(tracer, left_out, trail).trail.saying(referring)
    if not _came_later(tracer, home, needed.lost(tracer.graph)):
        return replace(dropped_by(tracer, needed, trail), trail=trail)
    names = dict(copies((rows.relation, columns[0]), tracer.models.definition))
    rival = f"Or the filter in {model} is the mistake, if those rows should count."
    return Finding(
        cause=Cause.BAD_VALUE_IN_SOURCE,
        category=Category.DATA,
        origin=tracer.origin(source, column=names.get(source)),
        trail=replace(trail, tables=()).noting(rival).unsure(),
        rows=home,
        cure=orphans.cure(tracer),
        has_rival=True,
        next_step=f"Correct those rows of {source.label}, or leave them out as {model} leaves out"
        " what they refer to.",
    )


def _came_later(tracer: Tracer, asking: Rows, lost: Rows) -> bool:
    """They are of a few loads, and the rows that they refer to have not changed since."""
    if not _is_confined(tracer, asking):
        return False
    asked_at = loading_of(tracer, asking.relation).time
    for home in homes_of(tracer, lost):
        if asked_at and (loaded_at := loading_of(tracer, home.relation).time):
            answer = tracer.counts(
                asked=asking.select({"t": least(asked_at)}),
                changed=home.select({"t": greatest(loaded_at)}),
            )
            asked, changed = as_utc(answer["asked"]), as_utc(answer["changed"])
            if asked and changed and changed > asked + _ONE_NIGHT:
                return False
    return True


def _is_confined(tracer: Tracer, rows: Rows) -> bool:
    """They came in one batch, or within a quarter of the table's loading."""
    loading, whole = loading_of(tracer, rows.relation), Rows(rows.relation)
    # A load time may differ for each row, so it is its span that counts.
    if (time := loading.time) and set(loading.batch) <= set(column_names(time)):
        first, last = (
            exp.Subquery(this=rows.select({"t": end(time)})) for end in (least, greatest)
        )
        answer = tracer.counts(
            then=whole.where(time.between(first, last)).count(), ever=whole.count()
        )
        return bool(0 < answer["then"] <= answer["ever"] / 4)
    batches = {"n": count_distinct(row_key(map(column, loading.batch)))}
    answer = tracer.counts(theirs=rows.select(batches), ever=whole.select(batches))
    return bool(answer["ever"] > 1 and answer["theirs"] <= max(answer["ever"] / 4, 1))
