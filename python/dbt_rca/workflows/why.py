"""`why`: explains a number, and puts any fault on record as a failure of the job `why`."""

from datetime import UTC, datetime
from uuid import uuid4

from msgspec.structs import replace

from dbt_rca.config.secrets import SECRETS
from dbt_rca.dbt_io.git import current_commit
from dbt_rca.domain.errors import RcaError
from dbt_rca.domain.footprints import Footprint
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.project import Node
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import NodeResult, Outcome, Run, Status
from dbt_rca.domain.why import Asked, Why
from dbt_rca.report import Context
from dbt_rca.workflows.diagnosis import FootprintRequest, summary_of
from dbt_rca.workflows.questions import tracing
from dbt_rca.workflows.workspace import Workspace

JOB = "why"


def explain_metric(workspace: Workspace, model: str, asked: Asked) -> tuple[Why, Context]:
    from dbt_rca.diagnose.run_context import RunContext
    from dbt_rca.diagnose.why.answer import answer
    from dbt_rca.recovery.repairs.recording import take_footprint
    from dbt_rca.sql.flatten import Untraceable

    project, progress = workspace.project(), workspace.terminal.progress
    node = project.find(model)
    run = _as_a_run(workspace, node)
    with tracing(workspace, project, node) as tracer:
        project, reader, compiler = tracer.project, tracer.reader, tracer.models.compiler
        scene = RunContext(
            project=project, run=run, reader=reader, compiler=compiler, progress=progress
        )
        try:
            why, traces = answer(scene, tracer, project.find(node.id), asked)
        except Untraceable as error:
            raise RcaError(f"{error}. Build it first.") from error
        why = SECRETS.scrub(why)
        if not why.incidents:
            return why, Context(project=project)
        footprint = take_footprint(traces, run, _salt(workspace), progress)
    invocation = Invocation(project=project, run=run, location=workspace.location, job=JOB)
    return _recorded(workspace, invocation, why, footprint)


def _as_a_run(workspace: Workspace, node: Node) -> Run:
    """One check, of the model, which found it wrong although it was built."""
    now = datetime.now(UTC)
    return Run(
        status=Status.FAILED,
        command=JOB,
        invocation_id=str(uuid4()),
        started_at=now,
        finished_at=now,
        results=(NodeResult(node=node.id, status="warn", outcome=Outcome.WARNED),),
        commit=current_commit(workspace.location.project_dir),
    )


def _salt(workspace: Workspace) -> int | None:
    from dbt_rca.workflows.jobs import Job

    try:
        return FootprintRequest(Job.open(workspace, JOB).aftermath()).salt
    except RcaError:
        return None


def _recorded(
    workspace: Workspace, invocation: Invocation, why: Why, footprint: Footprint | None
) -> tuple[Why, Context]:
    from dbt_rca.recovery.ledger import after_question
    from dbt_rca.workflows.jobs import Job
    from dbt_rca.workflows.recording import record_run
    from dbt_rca.workflows.sketching import plan_from_artifacts

    report = Report(status=Status.FAILED, run=summary_of(invocation), incidents=why.incidents)
    report, plan = record_run(workspace, invocation, report, notify=False), None
    try:
        job = Job.open(workspace, JOB)
        if not job.locks.find(JOB):  # A resume of an earlier answer owns the record.
            aftermath = after_question(job.aftermath(), invocation, why.incidents, footprint)
            job.remember(aftermath)
            sketched = plan_from_artifacts(JOB, invocation, aftermath)
            plan = sketched and job.addressed(sketched, invocation.location)
    except RcaError as error:
        report = report.noting(f"There is no plan for it. {error}")
    why = replace(why, incidents=report.incidents, notes=(*why.notes, *report.notes))
    return why, Context(project=invocation.project, plan=plan)
