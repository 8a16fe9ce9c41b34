"""One DAG as Airflow has it now. Each part is fetched once, and only when a rule needs it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from statistics import median
from typing import TypeVar

from dbt_rca.domain.dags import TaskRecord
from dbt_rca.domain.logs import LogRecord
from dbt_rca.external.airflow.api import MOST_ENTRIES, Airflow, LogNotFound
from dbt_rca.external.airflow.records import Dag, DagRun, Task, TaskInstance
from dbt_rca.external.server import ServerError

T = TypeVar("T")

HISTORY = timedelta(days=30)
_MOST_ACTIVE_RUNS = 20
_TELLING = ["failed", "up_for_retry", "running", "deferred", "up_for_reschedule", "queued"]


@dataclass
class DagView:
    airflow: Airflow
    dag: Dag
    now: datetime
    stuck_after: timedelta
    notes: list[str] = field(default_factory=list)
    _instances: dict[str, list[TaskInstance]] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.dag.dag_id

    @cached_property
    def tasks(self) -> Mapping[str, Task]:
        tasks = self.optional("tasks", lambda: iter(self.airflow.tasks(self.id)))
        return {task.task_id: task for task in tasks}

    @cached_property
    def history(self) -> Sequence[TaskInstance]:
        since = self.now - HISTORY
        found = self.optional("history", lambda: self.airflow.instances_since(self.id, since))
        if len(found) == MOST_ENTRIES:
            self.notes.append(f"The 30-day figures come from {MOST_ENTRIES:,} task runs, not all.")
        return found

    @cached_property
    def records(self) -> Mapping[str, TaskRecord]:
        ended: dict[str, list[TaskInstance]] = {}
        for instance in self.history:
            if instance.state in ("success", "failed"):
                ended.setdefault(instance.task_id, []).append(instance)
        return {name: _record(name, ended[name]) for name in sorted(ended)}

    def current_runs(self) -> list[DagRun]:
        """The last run that ended, then those under way, oldest first."""
        ended = islice(self.airflow.runs(self.id, state=["success", "failed"]), 1)
        running = list(islice(self.airflow.runs(self.id, state="running"), _MOST_ACTIVE_RUNS))
        # Runs that queue behind a running one are its symptom.
        queued = () if running else islice(self.airflow.runs(self.id, state="queued"), 1)
        return [*ended, *reversed(running), *queued]

    def instances(self, run: DagRun) -> Sequence[TaskInstance]:
        if run.dag_run_id not in self._instances:
            self._instances[run.dag_run_id] = self._read_instances(run.dag_run_id)
        return self._instances[run.dag_run_id]

    def _read_instances(self, run_id: str) -> list[TaskInstance]:
        found = list(self.airflow.instances(self.id, run_id))
        if len(found) < MOST_ENTRIES:
            return found
        self.notes.append(
            f"Of run {run_id}, only the first {MOST_ENTRIES:,} task runs were read, "
            "and those that failed or have started."
        )
        found += self.airflow.instances(self.id, run_id, state=_TELLING)
        return list({each.label: each for each in found}.values())

    def log(self, task: TaskInstance, attempt: int) -> Sequence[LogRecord]:
        try:
            return self.optional("task logs", lambda: self.airflow.log(task, attempt))
        except LogNotFound:
            self.notes.append(f"Airflow could not fetch the log of {task.label}, try {attempt}.")
            return []

    def below(self, task_id: str) -> list[str]:
        """The tasks downstream, nearest first."""
        found = [task_id]
        for name in found:
            children = self.tasks[name].downstream_task_ids if name in self.tasks else ()
            found += sorted(set(children or ()) - set(found))
        return found[1:]

    def other(self, dag_id: str) -> "DagView | None":
        if (dag := self.airflow.dag(dag_id)) is None:
            return None
        return DagView(self.airflow, dag, self.now, self.stuck_after, self.notes)

    def optional(self, what: str, read: Callable[[], Iterator[T]]) -> list[T]:
        """A part that this account may not read makes the diagnosis poorer, not impossible."""
        try:
            return list(read())
        except ServerError as error:
            if error.status is None:
                raise
            self.notes.append(f"Airflow's {what} could not be read (HTTP {error.status}).")
            return []


def _record(name: str, ended: Sequence[TaskInstance]) -> TaskRecord:
    good = [each for each in ended if each.state == "success"]
    durations = [each.duration for each in good if each.duration is not None]
    return TaskRecord(
        task=name,
        runs=len(ended),
        failed=len(ended) - len(good),
        failure_rate=round(1 - len(good) / len(ended), 4),
        retried=sum(each.try_number > 1 for each in good),
        usual_seconds=round(median(durations), 1) if durations else None,
    )
