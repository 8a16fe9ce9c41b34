"""`dbt-rca airflow`."""

from pathlib import Path

import click

from dbt_rca.cli.options import output_options
from dbt_rca.cli.output import Output
from dbt_rca.domain.flags import Flags


@click.command()
@click.argument("dag_id")
@click.option("--run", "run_id", metavar="RUN_ID", help="Default: the last run, and any under way.")
@click.option("--url", metavar="URL", help="Airflow's address. Default: the setting airflow.url.")
@click.option("--stuck-after", metavar="DURATION", help='Default: "2 hours".')
@click.option(
    "--project-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of dbt_rca.yml.",
)
@output_options
def command(
    dag_id: str,
    run_id: str | None,
    url: str | None,
    stuck_after: str | None,
    project_dir: Path | None,
    output: Output,
) -> int:
    """Explain why an Airflow DAG failed or hangs.

    Only reads, through the REST API of Airflow 3 or 2. Log in with DBT_RCA_AIRFLOW_TOKEN, or with
    DBT_RCA_AIRFLOW_USERNAME and DBT_RCA_AIRFLOW_PASSWORD. Exits 1 if a task failed or is stuck.

    \b
    Example: dbt-rca airflow load_orders --url https://airflow.example.com
    """
    from dbt_rca.report import render
    from dbt_rca.report.pages.dag import tasks_page
    from dbt_rca.workflows.airflow import diagnose_dag
    from dbt_rca.workflows.workspace import Workspace

    workspace = Workspace.open(Flags(project_dir=project_dir), output.terminal, need_project=False)
    report = diagnose_dag(workspace, dag_id, run_id=run_id, url=url, stuck_after=stuck_after)
    if report.tasks and output.format == "text":
        output.terminal.say(render(tasks_page(dag_id, report.tasks), "text"))
    output.emit(report)
    return report.status.exit_code
