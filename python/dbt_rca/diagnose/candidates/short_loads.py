"""A source whose latest load is short, or never came, behind a failure that nothing explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from sqlglot import exp

from dbt_rca.diagnose.candidates import hints
from dbt_rca.diagnose.candidates.candidate import Candidate, Trail
from dbt_rca.diagnose.candidates.loads import ONE_LOAD
from dbt_rca.diagnose.candidates.symptom import Symptom
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted, utc
from dbt_rca.sql.build import Expr, column, count, descending, greatest, not_null
from dbt_rca.sql.flow import Flow
from dbt_rca.sql.relations import Stored
from dbt_rca.sql.rows import Rows
from dbt_rca.trace.refs import loading_of
from dbt_rca.trace.tracer import Answer, Tracer
from dbt_rca.trace.values import as_utc

_MOST_SOURCES = 6
_DAYS_READ = 8
_FEWEST_DAYS = 4
_SHORT = 0.75


@dataclass(frozen=True)
class _Days:
    """The last days on which a source was loaded, newest first."""

    source: Stored
    answer: Answer
    sizes: Sequence[int]
    times: Sequence[datetime]


def short_load(symptom: Symptom, trail: Trail) -> Candidate | None:
    tracer = symptom.tracer
    flow = Flow(tracer.graph, symptom.failing, tracer.models.definition)
    timed = [(leaf, time) for leaf in flow.leaves if (time := loading_of(tracer, leaf).time)]
    read = (_days(tracer, *each) for each in timed[:_MOST_SOURCES])
    regular = [days for days in read if len(days.times) >= _FEWEST_DAYS]
    for days in regular:
        label, latest, fewest = days.source.label, days.sizes[0], min(days.sizes[1:])
        longest_wait = max(later - earlier for later, earlier in pairwise(days.times))
        behind = max(other.times[0] for other in regular) - days.times[0]
        if behind > max(longest_wait - ONE_LOAD, ONE_LOAD):
            why = f"{label} was last loaded {utc(days.times[0])}, unlike the other sources"
        elif latest < fewest * _SHORT:
            why = f"{label} got {counted(latest, 'row')} on its last day, against {fewest:,} before"
        else:
            continue
        shown = days.answer.evidence(f"The rows of {label} by the day of their load")
        return Candidate(
            cause=Cause.MISSING_DATA,
            category=Category.DATA,
            origin=tracer.origin(days.source),
            trail=trail.showing(shown).saying(why).forking(hints.NEVER_DUE),
            is_a_guess=True,
            next_step=f"Find out whether a load of {label} is missing or cut short, and run it.",
        )
    return None


def _days(tracer: Tracer, source: Stored, time: Expr) -> _Days:
    query = Rows(source, not_null(time)).select({"rca_last": greatest(time), "rca_rows": count()})
    newest = query.group_by(exp.cast(time, "date")).order_by(descending(column("rca_last")))
    answer = tracer.ask(newest.limit(_DAYS_READ))
    times = [moment for record in answer.records if (moment := as_utc(record["rca_last"]))]
    return _Days(source, answer, [int(record["rca_rows"]) for record in answer.records], times)
