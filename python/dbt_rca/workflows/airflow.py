"""`airflow`, and the step from a dbt source into the task that loads it."""

from contextlib import ExitStack
from functools import cache

from msgspec.structs import replace

from dbt_rca.config.durations import duration
from dbt_rca.diagnose.airflow.loads import into_load, loader_behind
from dbt_rca.diagnose.airflow.report import dag_report
from dbt_rca.domain.dags import DagReport
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.project import Project
from dbt_rca.domain.report import Report
from dbt_rca.external.airflow.api import Airflow, open_airflow
from dbt_rca.external.server import ServerError
from dbt_rca.workflows.workspace import Workspace


def diagnose_dag(
    workspace: Workspace,
    dag_id: str,
    *,
    run_id: str | None = None,
    url: str | None = None,
    stuck_after: str | None = None,
) -> DagReport:
    settings = workspace.settings.airflow
    try:
        settings = replace(
            settings, url=url or settings.url, stuck_after=stuck_after or settings.stuck_after
        )
        settings.__post_init__()
    except ValueError as error:
        raise RcaError(f"{error}.") from None
    if not settings.url:
        raise RcaError(
            "Airflow's address is not set. Give --url, set DBT_RCA_AIRFLOW_URL, "
            "or put airflow.url in dbt_rca.yml."
        )
    if not dag_id.strip(".~ "):
        raise RcaError("Give the id of one DAG.")
    workspace.terminal.progress("Reading Airflow")
    with open_airflow(settings) as airflow:
        return dag_report(airflow, dag_id, duration(settings.stuck_after), run_id)


def with_loads(workspace: Workspace, project: Project, report: Report) -> Report:
    """What cannot be read only shortens the chain, with a note."""
    settings = workspace.settings.airflow
    incidents, notes = list(report.incidents), []
    with ExitStack() as stack:

        @cache
        def airflow() -> Airflow:
            workspace.terminal.progress("Reading Airflow")
            return stack.enter_context(open_airflow(settings))

        for index, incident in enumerate(incidents):
            origin = project.nodes.get(incident.origin.node or "")
            try:
                if origin and (loader := loader_behind(incident, origin)):
                    limit = duration(settings.stuck_after)
                    incidents[index] = into_load(incident, loader, airflow(), limit)
            except ServerError as error:
                notes.append(f"The loads were not followed into Airflow. {error}")
                break
            except RcaError as error:
                source = project.label(incident.origin.node or "")
                notes.append(f"The load of {source} was not followed into Airflow. {error}")
            except (Exception, KeyboardInterrupt) as error:  # It never changes the exit code.
                notes.append(f"The loads were not followed into Airflow: {error!r}")
                break
    return replace(report, incidents=tuple(incidents)).noting(*notes)
