"""Rows that `freshness` finds, but at the wrong time: loaded late, or dated in the future."""

from dataclasses import replace
from datetime import timedelta

from sqlglot import exp

from dbt_rca.diagnose.candidates.candidate import Candidate
from dbt_rca.diagnose.candidates.phrases import from_batches
from dbt_rca.diagnose.monitors.alarm import Alarm
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.wording import counted
from dbt_rca.sql.build import column
from dbt_rca.sql.columns import copies
from dbt_rca.sql.variants import without
from dbt_rca.trace.homes import homes_of

# As in the tests, which allow for clocks that differ a little.
SKEW = timedelta(minutes=1)


def future_rows(alarm: Alarm) -> list[Candidate]:
    name = alarm.named("timestamp_column")[0]
    clock = alarm.clock(name)
    rows = alarm.failing_rows().where(clock.time > clock.at(alarm["rca_now"] + SKEW))
    return alarm.bad_values(rows, name, Cause.BAD_VALUE_IN_SOURCE)


def late_rows(alarm: Alarm) -> list[Candidate]:
    """The source is late if both times are its own. Else the delay may be in the models' runs."""
    tracer, name = alarm.tracer, alarm.named("timestamp_column")[0]
    loaded = alarm.column(
        alarm.arguments.get("loaded_at_column") or alarm.node.loaded_at_field or ""
    )
    lag = exp.TimeToUnix(this=column(loaded)) - exp.TimeToUnix(this=column(name))
    now, span = alarm["rca_now"], timedelta(seconds=float(alarm["rca_max_age_seconds"]))
    late = alarm.failing_rows().where(alarm.clock(loaded).between(now - span, now + SKEW))
    late = late.where(lag > float(alarm["rca_max_lag_seconds"] or 0))
    trail = alarm.trail.passing(late, tracer.count(late))
    times, loads = (
        dict(copies((alarm.table, n), tracer.models.definition)) for n in (name, loaded)
    )
    homes = [
        home
        for home in homes_of(tracer, late, [name])
        if home.relation in times and home.relation in loads and tracer.count(home)
    ]
    if not homes:
        why = f"{loaded} does not come from the source, so the delay may be in dbt's own runs"
        return [replace(alarm, trail=trail).stuck(why)]
    return [
        Candidate(
            cause=Cause.LATE_DATA,
            category=Category.DATA,
            origin=tracer.origin(home.relation, column=times[home.relation]),
            trail=trail.saying(
                f"{counted(tracer.count(home), 'row')} reached {home.relation.label} that late"
                f"{from_batches(tracer, home)}"
            ),
            rows=home,
            cure={home.relation: without(tracer.graph, home)},
            cure_claim="without the late rows",
            next_step=f"Find out where rows wait on their way to {home.relation.label}.",
        )
        for home in homes
    ]
