"""`build`, `run`, `test`, `snapshot` and `seed`: run dbt under a lock, then explain it."""

from collections.abc import Callable, Sequence

from dbt_rca.dbt_io.arguments import flags_in
from dbt_rca.domain.invocation import Invocation
from dbt_rca.domain.report import Report
from dbt_rca.domain.run import Status
from dbt_rca.domain.terminal import Terminal
from dbt_rca.workflows.diagnosis import FootprintRequest, report_on
from dbt_rca.workflows.finished import Finished
from dbt_rca.workflows.lingering import lingering_after
from dbt_rca.workflows.locked_run import LockedRun, locked
from dbt_rca.workflows.recording import record_run
from dbt_rca.workflows.workspace import Workspace


def build(
    argv: Sequence[str],
    *,
    job: str | None = None,
    lock: str | None = None,
    terminal: Terminal | None = None,
) -> Finished:
    """`argv` is everything after `dbt`."""
    workspace = Workspace.open(flags_in(argv), terminal)
    return run_job(
        workspace,
        argv,
        lambda hold: workspace.run_dbt(argv, job=hold.job, stop=hold.lost),
        job=job,
        lock=lock,
    )


def run_job(
    workspace: Workspace,
    argv: Sequence[str],
    work: Callable[[LockedRun], Invocation],
    *,
    job: str | None,
    lock: str | None,
) -> Finished:
    """The diagnosis stays under the lock, so that the next run cannot change its evidence."""
    with locked(workspace, argv, job=job, kind=lock) as hold:
        invocation = work(hold)
        request = FootprintRequest(hold.earlier)
        report = report_on(workspace, invocation, request)
        settled = hold.settle(invocation, report, request.footprint)
    if _may_hold_by_itself(invocation, report):
        from dbt_rca.workflows.holding_unattended import hold_and_resume

        report = hold_and_resume(workspace, invocation, report)
        if not report.status.exit_code:
            return Finished(workspace, invocation, record_run(workspace, invocation, report))
    lingering = lingering_after(workspace, invocation, report)
    if settled.sentence:
        report = report.noting(settled.sentence)
    report = record_run(workspace, invocation, report, lingering, lock=settled.sentence)
    return Finished(workspace, invocation, report, settled.plan)


def _may_hold_by_itself(invocation: Invocation, report: Report) -> bool:
    if (
        invocation.run.command != "build"
        or invocation.signalled
        or report.status is not Status.FAILED
    ):
        return False
    origins = (
        invocation.project.nodes.get(one.origin.node or "")
        for one in report.incidents
        if one.severity == "error"
    )
    return any(node and node.is_auto_held for node in origins)
