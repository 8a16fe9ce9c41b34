"""How a DAG's tasks have fared, which `dbt-rca airflow` prints above its report."""

from collections.abc import Sequence

from dbt_rca.domain.dags import TaskRecord
from dbt_rca.domain.incident import Row
from dbt_rca.domain.wording import lasting
from dbt_rca.report.page import Page
from dbt_rca.report.pages import parts


def tasks_page(dag_id: str, tasks: Sequence[TaskRecord]) -> Page:
    table = parts.section("", *parts.table(list(map(_row, tasks)), limit=None))
    return Page(title=f"{dag_id} in the last 30 days", sections=tuple(table))


def _row(record: TaskRecord) -> Row:
    usual = record.usual_seconds
    return {
        "Task": record.task,
        "Runs": record.runs,
        "Failed": f"{record.failure_rate:.0%}",
        "Needed a retry": record.retried,
        "Usually takes": "" if usual is None else lasting(usual),
    }
