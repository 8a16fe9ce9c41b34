"""The load that woke a mistake which had been in the code all along."""

from contextlib import suppress
from dataclasses import replace

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.loads import of_the_latest_load
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.domain.causes import Category
from dbt_rca.domain.incident import Trigger
from dbt_rca.domain.reading import ReadError
from dbt_rca.sql.flatten import Untraceable
from dbt_rca.trace.homes import homes_of

_MOST_SOURCES = 3


def with_its_load(symptom: Symptom, found: Candidate) -> Candidate:
    """The trigger is the source whose latest load holds rows that met the mistake."""
    is_in_code = found.category in (Category.LOGIC, Category.CONFIGURATION)
    if not is_in_code or found.trigger or found.origin.commit or found.is_new_code:
        return found
    tracer = symptom.tracer
    met = found.rows or next((rows for rows, _ in reversed(found.trail.tables)), None)
    with suppress(ReadError, Untraceable):
        homes = homes_of(tracer, met, found.columns)[:_MOST_SOURCES] if met else []
        for home in homes:
            if new := of_the_latest_load(tracer, home):
                summary = f"new rows in {home.relation.label}{from_batches(tracer, new)}"
                return replace(found, trigger=Trigger(summary=summary, node=home.relation.node))
    return found
