"""The incidents of one DAG run: the task that failed first leads."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dbt_rca.diagnose.airflow.clearing import clear_command
from dbt_rca.diagnose.airflow.failures import task_failure
from dbt_rca.diagnose.airflow.holdups import Holdups
from dbt_rca.diagnose.airflow.incidents import finding, placed
from dbt_rca.diagnose.airflow.view import DagView
from dbt_rca.diagnose.airflow.waiting import UNDER_WAY, task_holdup
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.incident import Impact, Incident, Timeline
from dbt_rca.domain.wording import counted, lasting, listed
from dbt_rca.external.airflow.records import DagRun, TaskInstance

_MOST_TASKS = 25


def run_incidents(view: DagView, run: DagRun) -> list[Incident]:
    instances = view.instances(run)
    failed = [each for each in instances if each.state in ("failed", "up_for_retry")]
    failed.sort(key=lambda each: (each.end_date or view.now, each.map_index))
    waiting = [each for each in instances if each.state in UNDER_WAY and not run.is_over]
    waiting.sort(key=lambda each: each.start_date or view.now)
    found = [(task, task_failure(view, run, task)) for task in _one_of_each(view, failed)]
    for task in _one_of_each(view, waiting):
        if incident := task_holdup(view, run, task):
            found.append((task, incident))
    if not found:
        return [placed(each, view) for each in _of_whole_run(view, run, instances)]
    holdups = Holdups(view, run)
    return [_completed(incident, view, run, task, holdups) for task, incident in found]


def _one_of_each(view: DagView, instances: Iterable[TaskInstance]) -> list[TaskInstance]:
    """The first index of a mapped task stands for the others in its state."""
    firsts: dict[tuple[str, str | None], TaskInstance] = {}
    for instance in instances:
        firsts.setdefault((instance.task_id, instance.state), instance)
    if len(firsts) > _MOST_TASKS:
        view.notes.append(f"Of {len(firsts):,} tasks, only the first {_MOST_TASKS} were examined.")
    return list(firsts.values())[:_MOST_TASKS]


def _completed(
    incident: Incident, view: DagView, run: DagRun, task: TaskInstance, holdups: Holdups
) -> Incident:
    also = list(incident.contributing)
    siblings = [each for each in view.instances(run) if each.task_id == task.task_id]
    if len(alike := sorted(each.map_index for each in siblings if each.state == task.state)) > 1:
        also.append(
            f"Of its {len(siblings):,} mapped tasks, {listed(map(str, alike))} are {task.state}"
        )
    if run.state == "success":
        also.append("Airflow shows the run as a success, since it looks only at the last tasks")
    if record := view.records.get(task.task_id):
        usual = record.usual_seconds
        also.append(
            f"In 30 days it failed {record.failed:,} of {counted(record.runs, 'run')}"
            + ("" if usual is None else f", and usually took {lasting(usual)}")
        )
    can_clear = task.state not in ("up_for_retry", "scheduled")
    rerun = f" Then rerun it: {clear_command(view, run, task)}" if can_clear else ""
    return replace(
        incident,
        contributing=tuple(also),
        impact=Impact(stale=holdups.behind(task.task_id)),
        next_step=incident.next_step + rerun,
    )


def _of_whole_run(view: DagView, run: DagRun, tasks: Sequence[TaskInstance]) -> list[Incident]:
    """For a run in trouble although none of its tasks is."""
    name = f"Run {run.dag_run_id} of {view.id}"
    if run.state == "failed":
        cut_off = [each.task_id for each in tasks if each.state == "skipped" and each.hostname]
        return [_failed_by_itself(name, run, cut_off)]
    due = max(filter(None, (run.queued_at, run.run_after)), default=run.logical_date)
    moved = max(
        filter(None, (run.start_date or due, *(t.end_date for t in tasks))), default=view.now
    )
    is_busy = any(each.state in UNDER_WAY for each in tasks)
    if run.is_over or is_busy or view.now - moved <= view.stuck_after:
        return []
    stuck = finding(
        Cause.STUCK_TASK,
        Category.CONFIGURATION if view.dag.is_paused else Category.INFRASTRUCTURE,
        f"{name} is {run.state}, and has started no task for {lasting(view.now - moved)}",
        because=("the DAG is paused",) if view.dag.is_paused else (),
        timeline=Timeline(began=moved, detected=view.now),
        next_step=f"Unpause {view.id}."
        if view.dag.is_paused
        else "Check that a scheduler is running, and whether a task has depends_on_past.",
    )
    return [stuck]


def _failed_by_itself(name: str, run: DagRun, cut_off: Sequence[str]) -> Incident:
    return finding(
        Cause.TIMEOUT if cut_off else Cause.UNKNOWN,
        Category.INFRASTRUCTURE if cut_off else Category.UNKNOWN,
        f"{name} failed, although none of its tasks did",
        because=(f"{listed(cut_off)} started and then got skipped, as at a dagrun_timeout",)
        if cut_off
        else (),
        confidence=Confidence.LIKELY if cut_off else Confidence.UNKNOWN,
        timeline=Timeline(began=run.start_date, detected=run.end_date),
        next_step="Compare its duration with dagrun_timeout, and look in Airflow's audit log.",
    )
