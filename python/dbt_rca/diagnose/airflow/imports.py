"""DAG files that Airflow cannot load."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from dbt_rca.diagnose.airflow.incidents import AS_AIRFLOW_SAYS
from dbt_rca.diagnose.logs.verdicts import classify_trace
from dbt_rca.domain.causes import Category, Cause, Confidence
from dbt_rca.domain.dags import dag_node
from dbt_rca.domain.incident import Evidence, Incident, Origin, Timeline, incident_id
from dbt_rca.external.airflow.records import Dag, FileError
from dbt_rca.external.logs.credentials import mask_credentials
from dbt_rca.external.logs.traces import root_exception


def import_incidents(errors: Iterable[FileError], dag_id: str, dag: Dag | None) -> list[Incident]:
    """A DAG that has never loaded has no known file, so its id is looked for in the errors."""
    if dag:
        files = (dag.fileloc, dag.relative_fileloc)
        # In Airflow 3, a file's name is relative to its bundle.
        bundled = (it for it in errors if not dag.bundle_name or it.bundle_name == dag.bundle_name)
        return [_incident(it, dag_id, AS_AIRFLOW_SAYS) for it in bundled if it.filename in files]
    quoted = re.compile(rf"""["']{re.escape(dag_id)}["']""")
    return [
        _incident(error, dag_id, Confidence.LIKELY)
        for error in errors
        if PurePath(error.filename).stem in (dag_id, f"{dag_id}_dag", f"dag_{dag_id}")
        or quoted.search(error.stack_trace)
    ]


def _incident(error: FileError, dag_id: str, confidence: Confidence) -> Incident:
    trace = mask_credentials(error.stack_trace).strip()
    root, verdict, node = root_exception(trace), classify_trace(trace), dag_node(dag_id)
    is_known = verdict.category is not Category.UNKNOWN
    in_file = root and root.file and root.file.endswith(error.filename)
    return Incident(
        id=incident_id("airflow", node, Cause.DAG_IMPORT_ERROR),
        statement=f"{dag_id} cannot run, since Airflow cannot import {error.filename}",
        because=(str(root or trace).partition("\n")[0],),
        cause=Cause.DAG_IMPORT_ERROR,
        category=verdict.category if is_known else Category.LOGIC,
        confidence=confidence,
        origin=Origin(node=node, file=error.filename, line=root.line if root and in_file else None),
        symptoms=(node,),
        evidence=(Evidence(claim="Airflow's import error", result=({"text": trace},)),),
        timeline=Timeline(detected=error.timestamp),
        next_step=f"Correct {error.filename}, or install what it needs where Airflow runs.",
        runbook=Cause.DAG_IMPORT_ERROR.value,
    )
