"""Tasks that run or wait for too long, and pools with no slot left."""

from datetime import datetime
from functools import partial

from msgspec.structs import replace

from dbt_rca.diagnose.airflow.failures import task_failure
from dbt_rca.diagnose.airflow.incidents import AS_AIRFLOW_SAYS, finding, placed
from dbt_rca.diagnose.airflow.sensors import beyond_sensor
from dbt_rca.diagnose.airflow.view import DagView
from dbt_rca.domain.causes import Category, Cause
from dbt_rca.domain.incident import Evidence, Incident, Row, Timeline
from dbt_rca.domain.wording import counted, lasting, listed
from dbt_rca.external.airflow.api import ANY
from dbt_rca.external.airflow.records import DagRun, Pool, TaskInstance

_STARTED = ("running", "deferred", "up_for_reschedule", "restarting")
UNDER_WAY = ("scheduled", "queued", *_STARTED)


def task_holdup(view: DagView, run: DagRun, task: TaskInstance) -> Incident | None:
    """A full pool is a warning at once. All else is normal until the task counts as stuck."""
    since = _since(view, run, task)
    is_stuck = view.now - since > view.stuck_after
    incident = _without_slot(view, task) if task.state == "scheduled" else None
    if incident is None and is_stuck:
        incident = _hanging(view, task) if task.state in _STARTED else _not_taken_up(view, task)
    if incident is None:
        return None
    state = "waiting" if task.state == "up_for_reschedule" else task.state
    waited = f"{task.label} has been {state} for {lasting(view.now - since)}"
    incident = replace(
        incident,
        statement=f"{waited} in run {run.dag_run_id}: {incident.statement}",
        severity="error" if is_stuck else "warning",
        timeline=Timeline(began=since, detected=view.now),
    )
    return placed(incident, view, task.task_id)


def _since(view: DagView, run: DagRun, task: TaskInstance) -> datetime:
    own = {"scheduled": task.scheduled_when, "queued": task.queued_when}
    if known := own.get(task.state or "", task.start_date):
        return known
    # Airflow 2 does not say when it scheduled a task, which was not before those above it ended.
    above = (
        each.end_date for each in view.instances(run) if task.task_id in view.below(each.task_id)
    )
    return max(filter(None, (run.start_date, task.end_date, *above)), default=view.now)


def _without_slot(view: DagView, task: TaskInstance) -> Incident | None:
    pools = view.optional("pools", lambda: iter([view.airflow.pool(task.pool)]))
    if pools == [None]:
        return finding(
            Cause.BAD_CONFIGURATION,
            Category.CONFIGURATION,
            f"its pool {task.pool} does not exist",
            confidence=AS_AIRFLOW_SAYS,
            next_step="Create the pool, or correct the task's pool.",
        )
    full = [pool for pool in pools if pool and not pool.has_room_for(task.pool_slots)]
    return _exhausted(view, task, full[0]) if full else None


def _exhausted(view: DagView, task: TaskInstance, pool: Pool) -> Incident:
    size = counted(pool.slots, "slot")
    if pool.slots < task.pool_slots:
        return finding(
            Cause.POOL_EXHAUSTED,
            Category.CONFIGURATION,
            f"the pool {pool.name} has {size}, and the task needs {task.pool_slots}",
            confidence=AS_AIRFLOW_SAYS,
            next_step="Give the pool more slots, or lower the task's pool_slots.",
        )
    holders = view.optional(
        "other DAGs",
        lambda: view.airflow.instances(ANY, pool=pool.name, state=["running", "queued"]),
    )
    ages = {each.label: view.now - (each.start_date or view.now) for each in holders}
    oldest_first = sorted(ages, key=ages.__getitem__, reverse=True)
    held = listed((f"{name} (for {lasting(ages[name])})" for name in oldest_first), 3)
    rows: list[Row] = [
        {"task": each.label, "run": each.dag_run_id, "slots": each.pool_slots} for each in holders
    ]
    return finding(
        Cause.POOL_EXHAUSTED,
        Category.CONCURRENCY,
        f"the pool {pool.name} is full",
        because=(f"it has {size}" + (f", held by {held}" if held else ""),),
        confidence=AS_AIRFLOW_SAYS,
        transient=True,
        evidence=(Evidence(claim=f"The tasks that hold {pool.name}", result=tuple(rows)),),
        next_step="Stop the task that holds a slot too long, or give the pool more slots.",
    )


def _hanging(view: DagView, task: TaskInstance) -> Incident:
    record = view.records.get(task.task_id)
    seconds = record.usual_seconds if record else None
    usual = () if seconds is None else (f"it usually takes {lasting(seconds)}",)
    if not task.is_sensor:
        return finding(
            Cause.STUCK_TASK,
            Category.INFRASTRUCTURE,
            f"that is past the limit of {lasting(view.stuck_after)}",
            because=usual,
            next_step=f"See what it waits for on {task.hostname or 'its worker'}, such as a lock.",
        )
    waiting = finding(
        Cause.STUCK_TASK,
        Category.DEPENDENCY,
        "what it waits for has not arrived",
        because=usual,
        next_step="Find out why what the sensor waits for is late.",
    )
    log = view.log(task, task.try_number)
    return beyond_sensor(waiting, view, task, log, partial(task_failure, hops=1))


def _not_taken_up(view: DagView, task: TaskInstance) -> Incident:
    if task.state == "queued":
        return finding(
            Cause.STUCK_TASK,
            Category.INFRASTRUCTURE,
            f"no worker of the queue {task.queue} has taken it up",
            next_step="Check that workers are running, listen on that queue, and have room.",
        )
    if view.dag.is_paused:
        advice = f"Unpause {view.id}."
        return finding(
            Cause.STUCK_TASK, Category.CONFIGURATION, "its DAG is paused", next_step=advice
        )
    return finding(
        Cause.STUCK_TASK,
        Category.CONCURRENCY,
        "the scheduler has not queued it",
        next_step="Check that a scheduler is running, then max_active_tasks and parallelism.",
    )
