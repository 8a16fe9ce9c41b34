"""The load that woke a mistake which had been in the code all along."""

from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from dbt_rca.diagnose.data.finding import Finding
from dbt_rca.diagnose.data.phrases import from_batches
from dbt_rca.diagnose.data.symptom import Symptom
from dbt_rca.diagnose.verdicts.grounds import ONE_LOAD
from dbt_rca.domain.causes import Category
from dbt_rca.domain.incident import Trigger
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.build import greatest, least
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.homes import homes_of
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.values import as_utc

_MOST_SOURCES = 3


def with_its_load(symptom: Symptom, found: Finding) -> Finding:
    """The trigger is the source whose latest load holds rows that met the mistake."""
    is_in_code = found.category in (Category.LOGIC, Category.CONFIGURATION)
    if not is_in_code or found.trigger or found.origin.commit or found.is_new_code:
        return found
    tracer = symptom.tracer
    met = found.rows or next((rows for rows, _ in reversed(found.trail.tables)), None)
    with suppress(ReadError, Untraceable):
        for home in homes_of(tracer, met, found.columns)[:_MOST_SOURCES] if met else ():
            if new := _of_the_latest_load(symptom, home):
                summary = f"new rows in {home.relation.label}{from_batches(tracer, new)}"
                return replace(found, trigger=Trigger(summary=summary, node=home.relation.node))
    return found


def _of_the_latest_load(symptom: Symptom, home: Rows) -> Rows | None:
    tracer, time = symptom.tracer, loading_of(symptom.tracer, home.relation).time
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
