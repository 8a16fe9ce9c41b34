"""The command that would rerun a task and what is below it, in one run. It is never run here."""

import json
import re
import shlex

from dbt_rca.diagnose.airflow.view import DagView
from dbt_rca.external.airflow.records import DagRun, TaskInstance


def clear_command(view: DagView, run: DagRun, task: TaskInstance) -> str:
    """Airflow 3's command line picks runs by date, and --task-regex finds parts of names."""
    # Some of its releases take the pattern literally. In the others, a dot is any character.
    part = re.compile(".".join(map(re.escape, task.task_id.split("."))))
    is_ambiguous = any(map(part.search, view.tasks.keys() - {task.task_id}))
    if run.logical_date is None or (view.airflow.major >= 3 and is_ambiguous):
        return _request(view, run, task)
    pattern = task.task_id if view.airflow.major >= 3 else f"^{re.escape(task.task_id)}$"
    date = run.logical_date.isoformat()
    # The other indexes of a mapped task have done their work.
    only_failed = ["--only-failed"] if task.map_index >= 0 and task.state == "failed" else []
    options = ["--task-regex", pattern, "--downstream", *only_failed, "-s", date, "-e", date]
    return shlex.join(["airflow", "tasks", "clear", view.id, *options])


def _request(view: DagView, run: DagRun, task: TaskInstance) -> str:
    body = {
        "dag_run_id": run.dag_run_id,
        "task_ids": [task.task_id],
        "include_downstream": True,
        "only_failed": task.map_index >= 0 and task.state == "failed",
        "dry_run": False,
    }
    url = f"{view.airflow.address}/api/v2/dags/{view.id}/clearTaskInstances"
    call = shlex.join(["curl", url, "-H", "Content-Type: application/json", "-d", json.dumps(body)])
    return f'{call} -H "Authorization: Bearer $AIRFLOW_TOKEN"'
