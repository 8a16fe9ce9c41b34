"""Whether some rows of a source belong to a few of its loads, or are all over it."""

from collections.abc import Sequence
from datetime import timedelta

from sqlglot import exp

from dbt_rca.sql.build import column, column_names, count_distinct, greatest, least, row_key
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Tracer
from dbt_rca.trace.values import as_utc

# Tables that are loaded together come in no fixed order.
ONE_LOAD = timedelta(hours=6)
ORDINARY_SHARE = 0.3


def came_later(tracer: Tracer, asking: Rows, lost: Rows) -> bool:
    """They are of a few loads, and the rows that they refer to have not changed since."""
    if not is_confined(tracer, asking):
        return False
    asked_at = loading_of(tracer, asking.relation).time
    for home in homes_of(tracer, lost):
        if asked_at and (loaded_at := loading_of(tracer, home.relation).time):
            answer = tracer.counts(
                asked=asking.select({"t": least(asked_at)}),
                changed=home.select({"t": greatest(loaded_at)}),
            )
            asked, changed = as_utc(answer["asked"]), as_utc(answer["changed"])
            if asked and changed and changed > asked + ONE_LOAD:
                return False
    return True


def is_ordinary(tracer: Tracer, rows: Rows, columns: Sequence[str]) -> bool:
    """They are a large part of their relation, and no few loads brought them."""
    answer = tracer.counts(theirs=rows.count(), ever=Rows(rows.relation).count())
    if answer["theirs"] <= max(answer["ever"] * ORDINARY_SHARE, 1):
        return False
    return not any(is_confined(tracer, home) for home in homes_of(tracer, rows, columns))


def is_one_load(tracer: Tracer, rows: Rows) -> bool:
    """They came in a single batch, and the table has others."""
    batch = row_key(map(column, loading_of(tracer, rows.relation).batch))
    return tracer.ask(rows.select({"n": count_distinct(batch)}))["n"] == 1 and is_confined(
        tracer, rows
    )


def is_confined(tracer: Tracer, rows: Rows) -> bool:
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


def of_the_latest_load(tracer: Tracer, home: Rows) -> Rows | None:
    """Those of a source's rows that its latest load brought, if it has had earlier ones."""
    time = loading_of(tracer, home.relation).time
    if time is None:
        return None
    newest, whole = home.select({"t": greatest(time)}), Rows(home.relation)
    answer = tracer.counts(
        first=whole.select({"t": least(time)}),
        theirs=newest,
        last=whole.select({"t": greatest(time)}),
    )
    first, theirs, last = map(as_utc, answer.records[0].values())
    if not (first and theirs and last) or theirs == first or last - theirs >= ONE_LOAD:
        return None
    return home.where(time.eq(exp.Subquery(this=newest)))
