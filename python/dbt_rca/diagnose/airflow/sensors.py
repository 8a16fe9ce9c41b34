"""What became of the run that an external-task sensor waits for."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import islice

from msgspec.structs import replace

from dbt_rca.diagnose.airflow.holdups import awaited_tasks
from dbt_rca.diagnose.airflow.incidents import AS_AIRFLOW_SAYS
from dbt_rca.diagnose.airflow.view import DagView
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Evidence, Incident, Row
from dbt_rca.domain.logs import LogRecord
from dbt_rca.domain.wording import in_utc, lasting, utc
from dbt_rca.external.airflow.records import DagRun, TaskInstance

Explain = Callable[[DagView, DagRun, TaskInstance], Incident]

# The API does not show execution_delta or execution_date_fn, but each poke logs their result.
_POKE = re.compile(r"Poking for .* on (\d{4}-\d\d-\d\d[T ][^ ]+)")
_NEARBY_RUNS = 25


def beyond_sensor(
    incident: Incident,
    view: DagView,
    sensor: TaskInstance,
    log: Sequence[LogRecord],
    explain: Explain,
) -> Incident:
    """The incident, carried on into the other DAG. `explain` diagnoses a failed task there."""
    dag_id = sensor.argument("external_dag_id")
    if not dag_id:
        return incident
    if (upstream := view.other(str(dag_id))) is None:
        why = f"it waits for the DAG {dag_id}, which Airflow does not have"
        return _missing(incident, why, "Correct its external_dag_id, or deploy that DAG.")
    for date in _awaited_dates(log):
        if (run := view.airflow.run_dated(upstream.id, date)) is None:
            return _no_run(incident, upstream, date)
        if found := _in_run(incident, sensor, upstream, run, explain):
            return found
    return incident


def _awaited_dates(log: Sequence[LogRecord]) -> list[datetime]:
    poke = next(filter(None, (_POKE.search(record.text) for record in reversed(log))), None)
    try:
        return [in_utc(datetime.fromisoformat(each)) for each in poke[1].split(",")] if poke else []
    except ValueError:
        return []


def _no_run(incident: Incident, upstream: DagView, date: datetime) -> Incident:
    why = f"it waits for the run of {upstream.id} dated {utc(date)}, which does not exist"
    runs = islice(upstream.airflow.runs(upstream.id), _NEARBY_RUNS)
    dated = {run.logical_date: run for run in runs if run.logical_date}
    if upstream.dag.is_paused:
        why, advice = f"{why}: that DAG is paused", f"Unpause {upstream.id}."
    else:
        advice = f"Match execution_delta to the schedule of {upstream.id}, or start that run."
        if nearest := min(dated, key=lambda each: abs(each - date), default=None):
            side = "later" if nearest > date else "earlier"
            why += f"; the nearest is dated {lasting(abs(nearest - date))} {side}"
    rows: list[Row] = [
        {"run": run.dag_run_id, "logical_date": when.isoformat(), "state": run.state}
        for when, run in dated.items()
    ]
    shown = Evidence(claim=f"The latest runs of {upstream.id}", result=tuple(rows))
    return _missing(replace(incident, evidence=(*incident.evidence, shown)), why, advice)


def _in_run(
    incident: Incident, sensor: TaskInstance, upstream: DagView, run: DagRun, explain: Explain
) -> Incident | None:
    names, instances = awaited_tasks(sensor), upstream.instances(run)
    if absent := sorted(set(names) - {each.task_id for each in instances}):
        why = f"it waits for the task {absent[0]}, which {upstream.id} does not have"
        return _missing(incident, why, "Correct its external_task_id.")
    awaited: Sequence[TaskInstance | DagRun] = [i for i in instances if i.task_id in names] or [run]
    what = f"{upstream.id}.{names[0]}" if len(names) == 1 else upstream.id
    waits = f"it waits for {what} in run {run.dag_run_id}"
    pending = next((each for each in awaited if each.state != "success"), None)
    if pending is None:
        ended = max(filter(None, (each.end_date for each in awaited)), default=None)
        if not (ended and sensor.end_date and ended > sensor.end_date):
            return None
        late = f"{waits}, which succeeded {lasting(ended - sensor.end_date)} after it gave up"
        advice = "Raise the sensor's timeout, or start it later."
        return replace(incident, because=(*incident.because, late), next_step=advice)
    because = (*incident.because, f"{waits}, whose state is {pending.state or 'not started'}")
    culprits = [
        each
        for each in instances
        if each.state == "failed"
        and (not names or {each.task_id, *upstream.below(each.task_id)} & set(names))
    ]
    if not culprits or pending.state not in ("failed", "upstream_failed"):
        return replace(incident, because=because, next_step=f"Run dbt-rca airflow {upstream.id}.")
    first = explain(upstream, run, min(culprits, key=lambda each: each.end_date or upstream.now))
    return replace(
        incident,
        because=(*because, first.statement, *first.because),
        cause=Cause.UPSTREAM_FAILED,
        category=Category.DEPENDENCY,
        transient=False,
        origin=first.origin,
        evidence=(*incident.evidence, *first.evidence),
        next_step=f"Repair {upstream.id} first: dbt-rca airflow {upstream.id} says how.",
    )


def _missing(incident: Incident, why: str, advice: str) -> Incident:
    return replace(
        incident,
        because=(*incident.because, why),
        cause=Cause.MISSING_DEPENDENCY,
        category=Category.DEPENDENCY,
        confidence=AS_AIRFLOW_SAYS,
        transient=False,
        next_step=advice,
    )
