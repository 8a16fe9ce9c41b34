"""What every incident about a DAG or one of its tasks has in common."""

from typing import Any

from msgspec.structs import replace

from dbt_rca.diagnose.airflow.view import DagView
from dbt_rca.diagnose.judge import Ground, Trial, judge
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.dags import dag_node, task_node
from dbt_rca.domain.incident import Incident, incident_id
from dbt_rca.domain.runbook import runbook_for

AS_AIRFLOW_SAYS = judge(Trial(ground=Ground.NAMED_BY_ENGINE))
"""The confidence of what Airflow's own records state, such as a pool's size."""


def finding(cause: Cause, category: Category, statement: str, **fields: Any) -> Incident:
    """An incident that `placed` has yet to give its id and origin."""
    fields.setdefault("confidence", Confidence.LIKELY)
    return Incident(id="", cause=cause, category=category, statement=statement, **fields)


def placed(incident: Incident, view: DagView, task_id: str | None = None) -> Incident:
    """In a task, or in the DAG as a whole. One that began in another DAG keeps that origin."""
    node = task_node(view.id, task_id) if task_id else dag_node(view.id)
    origin = incident.origin
    return replace(
        incident,
        id=incident_id("airflow", node, incident.cause),
        origin=replace(origin, node=origin.node or node, file=origin.file or view.dag.file or None),
        symptoms=(node,),
        runbook=runbook_for(incident.cause, incident.category),
    )
